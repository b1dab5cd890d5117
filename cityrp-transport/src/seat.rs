//! The life of one connection on a server, whatever carries it.

use std::collections::VecDeque;
use std::time::Duration;

use cityrp_net::{Announcement, Bytes, Goodbye, GoodbyeReason, Player, Server};

use crate::TransportConfig;

/// One reliable, ordered channel each way. An error says why it is of no more use.
pub(crate) trait Pipe {
    /// The next message that has arrived. It comes to `None` in bounded time, however fast the peer sends.
    fn take(&mut self) -> Result<Option<Bytes>, Goodbye>;
    /// Whether it can take a message of any size.
    fn has_room(&self) -> bool;
    fn put(&mut self, message: Bytes) -> Result<(), Goodbye>;
}

#[derive(Debug)]
enum Stage {
    /// It has no player until it announces itself, so a silent connection takes no slot.
    Waiting,
    Seated(Player),
    /// The server has closed it, and the game is having its chance to poll that.
    Leaving(Player),
    /// Only its last messages are left.
    Gone,
}

#[derive(Debug)]
pub(crate) struct Seat {
    stage: Stage,
    /// For the announcement, then for the confirmation, and in the end for the last messages to get out.
    deadline: Option<Duration>,
    last_messages: VecDeque<Bytes>,
    has_sent_goodbye: bool,
    has_heard_goodbye: bool,
}

pub(crate) fn lost(cause: impl std::fmt::Display) -> Goodbye {
    Goodbye::new(GoodbyeReason::Other, format!("the connection was lost: {cause}"))
}

pub(crate) fn stopped_reading() -> Goodbye {
    Goodbye::new(GoodbyeReason::Timeout, "the server has stopped reading")
}

pub(crate) fn join_lowest_slot(server: &mut Server) -> Result<Player, Goodbye> {
    server.join().map_err(|_| Goodbye::new(GoodbyeReason::Other, "the server is full"))
}

impl Seat {
    pub(crate) fn new(now: Duration, config: &TransportConfig) -> Self {
        let deadline = Some(now.saturating_add(config.handshake_timeout));
        Self {
            stage: Stage::Waiting,
            deadline,
            last_messages: VecDeque::new(),
            has_sent_goodbye: false,
            has_heard_goodbye: false,
        }
    }

    pub(crate) fn player(&self) -> Option<Player> {
        match self.stage {
            Stage::Seated(player) | Stage::Leaving(player) => Some(player),
            Stage::Waiting | Stage::Gone => None,
        }
    }

    /// Whether the player is gone and the pipe has been given everything.
    #[cfg(feature = "tcp")]
    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.stage, Stage::Gone) && self.last_messages.is_empty()
    }

    /// Whether the player is gone and the client has said Goodbye, after which it reads nothing.
    #[cfg(feature = "renet")]
    pub(crate) fn is_deserted(&self) -> bool {
        matches!(self.stage, Stage::Gone) && self.has_heard_goodbye
    }

    /// Whether the client holds the latest manifest.
    pub(crate) fn is_confirmed(&self, server: &Server) -> bool {
        self.player().is_some_and(|player| server.connection(player).is_ok_and(|info| info.is_confirmed))
    }

    /// Whether the player is gone and the last messages have had their time.
    pub(crate) fn has_expired(&self, now: Duration) -> bool {
        matches!(self.stage, Stage::Gone) && self.is_overdue(now)
    }

    #[cfg(feature = "tcp")]
    pub(crate) fn expire_by(&mut self, time: Duration) {
        self.deadline = Some(self.deadline.map_or(time, |deadline| deadline.min(time)));
    }

    fn is_overdue(&self, now: Duration) -> bool {
        self.deadline.is_some_and(|deadline| now >= deadline)
    }

    /// Gives the server what has arrived. Returns why, if that ends a connection that never had a player.
    pub(crate) fn receive(
        &mut self,
        pipe: &mut impl Pipe,
        server: &mut Server,
        now: Duration,
        config: &TransportConfig,
        admit: impl FnMut(&mut Server) -> Result<Player, Goodbye>,
    ) -> Option<Goodbye> {
        if matches!(self.stage, Stage::Leaving(_) | Stage::Gone) {
            while let Ok(Some(_)) = self.take(pipe) {}
            return None;
        }
        let turned_away =
            self.take_messages(pipe, server, now, config, admit).err().and_then(|why| self.close(server, why));
        if let Stage::Seated(player) = self.stage
            && !server.connection(player).is_ok_and(|info| !info.is_closed)
        {
            self.stage = Stage::Leaving(player);
            // Now, since the game may have the player leave as soon as it polls, which empties the queue.
            self.last_messages.extend(std::iter::from_fn(|| server.poll_message(player)));
            if !server.contains(player) && !self.has_sent_goodbye {
                self.last_messages.push_back(Goodbye::new(GoodbyeReason::Other, "the player was removed").to_message());
            }
        }
        if matches!(self.stage, Stage::Leaving(_) | Stage::Gone) {
            self.deadline = Some(now.saturating_add(config.linger));
        }
        turned_away
    }

    fn take(&mut self, pipe: &mut impl Pipe) -> Result<Option<Bytes>, Goodbye> {
        let message = pipe.take()?;
        self.has_heard_goodbye |= message.as_ref().is_some_and(|message| Goodbye::from_message(message).is_some());
        Ok(message)
    }

    fn take_messages(
        &mut self,
        pipe: &mut impl Pipe,
        server: &mut Server,
        now: Duration,
        config: &TransportConfig,
        mut admit: impl FnMut(&mut Server) -> Result<Player, Goodbye>,
    ) -> Result<(), Goodbye> {
        while let Some(message) = self.take(pipe)? {
            let player = match self.stage {
                Stage::Seated(player) => player,
                _ => {
                    Announcement::from_message(&message)?;
                    self.deadline = Some(now.saturating_add(config.loading_timeout.max(config.handshake_timeout)));
                    admit(server)?
                }
            };
            self.stage = Stage::Seated(player);
            if server.receive(player, &message).is_err() {
                // The server has closed the connection, and reports why.
                return Ok(());
            }
        }
        if self.is_confirmed(server) {
            self.deadline = None;
        }
        match self.is_overdue(now) {
            true => Err(Goodbye::new(GoodbyeReason::Timeout, "the handshake was not completed in time")),
            false => Ok(()),
        }
    }

    /// Ends the connection. Returns the reason if there is no player for the server to report it with.
    pub(crate) fn close(&mut self, server: &mut Server, goodbye: Goodbye) -> Option<Goodbye> {
        match self.stage {
            Stage::Seated(player) => drop(server.close(player, goodbye)),
            Stage::Waiting => {
                self.stage = Stage::Gone;
                self.last_messages.push_back(goodbye.to_message());
                return Some(goodbye);
            }
            Stage::Leaving(_) | Stage::Gone => {}
        }
        None
    }

    /// Gives the pipe what it has room for. The rest stays with the server, which stops adding to it.
    pub(crate) fn send(&mut self, pipe: &mut impl Pipe, server: &mut Server) {
        if let Stage::Leaving(player) = self.stage {
            // The flush since `receive` may have added to them.
            self.last_messages.extend(std::iter::from_fn(|| server.poll_message(player)));
            server.leave(player).ok();
            self.stage = Stage::Gone;
        }
        while pipe.has_room() {
            let message = match self.stage {
                Stage::Seated(player) => server.poll_message(player),
                _ => self.last_messages.pop_front(),
            };
            let Some(message) = message else { break };
            self.has_sent_goodbye |= Goodbye::from_message(&message).is_some();
            if let Err(goodbye) = pipe.put(message) {
                self.close(server, goodbye);
                break;
            }
        }
        if let Stage::Seated(player) = self.stage {
            server.set_backed_up(player, !pipe.has_room()).ok();
        }
    }
}
