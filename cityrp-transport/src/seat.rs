//! The life of one connection on a server, whatever carries it.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use cityrp_net::{Announcement, Bytes, Goodbye, GoodbyeReason, Player, Server};

use crate::admission::not_waiting;
use crate::{Admission, Ticket, TransportConfig};

/// A client has nothing to say before its manifest, but to announce itself again or to leave.
const MOST_MESSAGES_WHILE_APPLYING: u32 = 16;

/// One reliable, ordered channel each way. An error says why it is of no more use.
pub(crate) trait Pipe {
    /// The next message that has arrived. It comes to `None` in bounded time, however fast the peer sends.
    fn take(&mut self) -> Result<Option<Bytes>, Goodbye>;
    /// Whether it can take a message of any size.
    fn has_room(&self) -> bool;
    fn put(&mut self, message: Bytes) -> Result<(), Goodbye>;

    /// The most that one datagram can hold, if there is a lane for them.
    fn datagram_bytes(&self) -> Option<usize> {
        None
    }

    /// As `take`.
    fn take_datagram(&mut self) -> Option<Bytes> {
        None
    }

    /// Sends it at once, or not at all.
    fn put_datagram(&mut self, _: Bytes) {}
}

#[derive(Debug)]
enum Stage {
    /// It has no player until it announces itself, so a silent connection takes no slot.
    Silent,
    /// The host has put off its answer.
    Applying(Application),
    Seated(Player),
    /// The server has closed it, and the game is having its chance to poll that.
    Leaving(Player),
    /// Only its last messages are left.
    Gone,
}

struct Application {
    ticket: Ticket,
    /// For the server, once there is a player. It holds the credentials.
    announcement: Box<[u8]>,
    dropped_messages: u32,
}

impl fmt::Debug for Application {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Application").field("ticket", &self.ticket).finish_non_exhaustive()
    }
}

impl Application {
    fn drop_message(&mut self, message: &[u8]) -> Result<(), Goodbye> {
        self.dropped_messages += 1;
        if self.dropped_messages > MOST_MESSAGES_WHILE_APPLYING {
            return Err(Goodbye::new(GoodbyeReason::Flood, "too many messages before being admitted"));
        }
        Goodbye::from_message(message).map_or(Ok(()), Err)
    }
}

#[derive(Debug)]
pub(crate) struct Seat {
    stage: Stage,
    /// For the announcement, the admission and the confirmation in turn, and in the end for the last messages.
    deadline: Option<Duration>,
    last_messages: VecDeque<Bytes>,
    has_sent_goodbye: bool,
    has_heard_goodbye: bool,
    /// The pipe's, for a player that is admitted between two calls of `receive`.
    datagram_bytes: Option<usize>,
}

pub(crate) fn lost(cause: impl fmt::Display) -> Goodbye {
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
            stage: Stage::Silent,
            deadline,
            last_messages: VecDeque::new(),
            has_sent_goodbye: false,
            has_heard_goodbye: false,
            datagram_bytes: None,
        }
    }

    pub(crate) fn player(&self) -> Option<Player> {
        match self.stage {
            Stage::Seated(player) | Stage::Leaving(player) => Some(player),
            Stage::Silent | Stage::Applying(_) | Stage::Gone => None,
        }
    }

    /// Its ticket, while it waits for the host's answer.
    pub(crate) fn ticket(&self) -> Option<Ticket> {
        if let Stage::Applying(application) = &self.stage { Some(application.ticket) } else { None }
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
    fn is_confirmed(&self, server: &Server) -> bool {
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
        ask: impl FnMut(&mut Server, Ticket, Announcement) -> Admission,
    ) -> Option<Goodbye> {
        if matches!(self.stage, Stage::Leaving(_) | Stage::Gone) {
            while let Ok(Some(_)) = self.take(pipe) {}
            self.take_datagrams(pipe, server, now);
            return None;
        }
        if self.player().is_none() {
            self.datagram_bytes = pipe.datagram_bytes();
        }
        let turned_away =
            self.take_messages(pipe, server, now, config, ask).err().and_then(|why| self.close(server, why));
        self.take_datagrams(pipe, server, now);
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

    fn take_datagrams(&self, pipe: &mut impl Pipe, server: &mut Server, now: Duration) {
        for datagram in std::iter::from_fn(|| pipe.take_datagram()) {
            if let Stage::Seated(player) = self.stage {
                // The server counts those that it drops.
                server.receive_datagram(player, &datagram, now).ok();
            }
        }
    }

    fn take_messages(
        &mut self,
        pipe: &mut impl Pipe,
        server: &mut Server,
        now: Duration,
        config: &TransportConfig,
        mut ask: impl FnMut(&mut Server, Ticket, Announcement) -> Admission,
    ) -> Result<(), Goodbye> {
        while let Some(message) = self.take(pipe)? {
            let player = match &mut self.stage {
                Stage::Seated(player) => *player,
                Stage::Applying(application) => {
                    application.drop_message(&message)?;
                    continue;
                }
                _ => {
                    let ticket = Ticket::issue();
                    match ask(server, ticket, Announcement::from_message(&message)?) {
                        Admission::Admit(player) => self.give(server, player, now, config),
                        Admission::TurnAway(goodbye) => return Err(goodbye),
                        Admission::Later => {
                            // A copy, since the message can be a slice of a larger buffer.
                            let announcement = message[..].into();
                            self.stage = Stage::Applying(Application { ticket, announcement, dropped_messages: 0 });
                            self.deadline = Some(now.saturating_add(config.admission_timeout));
                            continue;
                        }
                    }
                }
            };
            if server.receive(player, &message).is_err() {
                // The server has closed the connection, and reports why.
                return Ok(());
            }
        }
        if self.is_confirmed(server) {
            self.deadline = None;
        }
        let late = match self.stage {
            Stage::Applying(_) => "the server did not decide on admission in time",
            _ => "the handshake was not completed in time",
        };
        if self.is_overdue(now) { Err(Goodbye::new(GoodbyeReason::Timeout, late)) } else { Ok(()) }
    }

    fn give(&mut self, server: &mut Server, player: Player, now: Duration, config: &TransportConfig) -> Player {
        if let Some(bytes) = self.datagram_bytes {
            server.set_datagram_bytes(player, bytes).ok();
        }
        self.stage = Stage::Seated(player);
        self.deadline = Some(now.saturating_add(config.loading_timeout.max(config.handshake_timeout)));
        player
    }

    /// Ends the wait with what `join` gives. It is not called unless the connection is waiting.
    pub(crate) fn answer(
        &mut self,
        server: &mut Server,
        now: Duration,
        config: &TransportConfig,
        join: impl FnOnce(&mut Server) -> Result<Player, Goodbye>,
    ) -> Result<Player, Goodbye> {
        let Stage::Applying(application) = &mut self.stage else { return Err(not_waiting()) };
        match join(server) {
            Ok(player) => {
                let announcement = std::mem::take(&mut application.announcement);
                self.give(server, player, now, config);
                // After an error the server has closed the connection, and reports why.
                server.receive(player, &announcement).ok();
                Ok(player)
            }
            Err(goodbye) => {
                self.close(server, goodbye.clone());
                self.deadline = Some(now.saturating_add(config.linger));
                Err(goodbye)
            }
        }
    }

    /// Ends the connection. Returns the reason if there is no player for the server to report it with.
    pub(crate) fn close(&mut self, server: &mut Server, goodbye: Goodbye) -> Option<Goodbye> {
        match self.stage {
            Stage::Seated(player) => drop(server.close(player, goodbye)),
            Stage::Silent | Stage::Applying(_) => {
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
            std::iter::from_fn(|| server.poll_datagram(player)).for_each(|datagram| pipe.put_datagram(datagram));
        }
    }
}
