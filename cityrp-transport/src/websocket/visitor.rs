//! One connection to the server: a request, and then a file or a WebSocket.

use std::net::TcpStream;
use std::time::Duration;

use cityrp_net::{Bytes, Goodbye, GoodbyeReason};
use tokio_util::bytes::BufMut;
use tungstenite::Message;
use tungstenite::handshake::server::{Request, Response, write_response};
use tungstenite::http::StatusCode;
use tungstenite::protocol::Role;

use super::frames::{Frames, Socket};
use super::site::{Answer, Site};
use super::take_head;
use crate::TransportConfig;
use crate::seat::{Pipe, lost};
use crate::stream::Connection;

/// Often enough for a proxy that ends a connection after an idle minute.
const PING_PERIOD: Duration = Duration::from_secs(20);
const CHUNK_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub(super) struct Visitor {
    socket: Socket,
    stage: Stage,
    /// Whether the last read brought anything.
    has_spoken: bool,
}

#[derive(Debug)]
enum Stage {
    /// A browser opens connections that it may never use.
    Silent,
    Asking,
    /// The body is shared until the socket has room for it.
    Answered {
        unsent: Bytes,
        refusal: Option<Goodbye>,
    },
    Open {
        frames: Frames,
        next_ping: Duration,
        unanswered_since: Option<Duration>,
    },
}

impl Visitor {
    pub(super) fn new(socket: TcpStream, most_outgoing: usize) -> Self {
        Self { socket: Socket::new(socket, most_outgoing), stage: Stage::Silent, has_spoken: false }
    }

    /// Answers its request, or sees that it is still there.
    pub(super) fn attend(&mut self, site: &Site, config: &TransportConfig, now: Duration) {
        match &mut self.stage {
            Stage::Silent | Stage::Asking if self.has_spoken => {
                self.stage = match take_head::<Request>(self.socket.incoming()) {
                    Ok(None) => Stage::Asking,
                    Ok(Some(request)) => self.give(site.answer(&request, &config.origins), now),
                    Err(why) => self.give(Answer::refusal(StatusCode::BAD_REQUEST, why), now),
                }
            }
            Stage::Open { frames, next_ping, unanswered_since } => {
                unanswered_since.take_if(|_| self.has_spoken);
                // From the ping, since the server itself may have stood still.
                let patience = Some(config.stall_timeout).filter(|patience| !patience.is_zero());
                if unanswered_since.zip(patience).is_some_and(|(since, most)| now.saturating_sub(since) >= most) {
                    frames.end(&mut self.socket, Goodbye::new(GoodbyeReason::Timeout, "no ping was answered in time"));
                } else if now >= *next_ping && (unanswered_since.is_none() || self.socket.has_room()) {
                    frames.put(&mut self.socket, Message::Ping(Bytes::new()));
                    *next_ping = now.saturating_add(PING_PERIOD);
                    unanswered_since.get_or_insert(now);
                }
            }
            Stage::Silent | Stage::Asking | Stage::Answered { .. } => {}
        }
    }

    fn give(&mut self, answer: Answer, now: Duration) -> Stage {
        match answer {
            Answer::Upgrade(response) => {
                self.put_head(&response);
                let next_ping = now.saturating_add(PING_PERIOD);
                Stage::Open { frames: Frames::new(Role::Server), next_ping, unanswered_since: None }
            }
            Answer::Last(response, unsent, refusal) => {
                self.put_head(&response);
                self.socket.stop_listening();
                Stage::Answered { unsent, refusal }
            }
        }
    }

    fn put_head(&mut self, response: &Response) {
        // Its headers are ASCII, and a buffer takes them all.
        write_response(self.socket.outgoing().writer(), response).ok();
    }
}

impl Connection for Visitor {
    fn read(&mut self, most_bytes: usize) {
        self.has_spoken = self.socket.read(most_bytes) > 0;
    }

    fn write(&mut self) {
        self.socket.write();
        while let Stage::Answered { unsent, .. } = &mut self.stage
            && !unsent.is_empty()
            && self.socket.has_room()
        {
            self.socket.outgoing().extend_from_slice(&unsent.split_to(unsent.len().min(CHUNK_BYTES)));
            self.socket.write();
        }
    }

    fn finish(&mut self) -> bool {
        match &mut self.stage {
            Stage::Open { frames, .. } => frames.finish(&mut self.socket),
            Stage::Answered { unsent, .. } if !unsent.is_empty() => false,
            Stage::Answered { .. } => self.socket.finish(),
            Stage::Silent | Stage::Asking => true,
        }
    }

    fn is_client(&self) -> bool {
        !matches!(self.stage, Stage::Silent | Stage::Answered { refusal: None, .. })
    }
}

impl Pipe for Visitor {
    fn take(&mut self) -> Result<Option<Bytes>, Goodbye> {
        match &mut self.stage {
            Stage::Open { frames, .. } => frames.take(&mut self.socket),
            Stage::Answered { refusal: Some(why), .. } => Err(why.clone()),
            Stage::Answered { unsent, .. } if unsent.is_empty() => Err(lost("it has had its file")),
            Stage::Answered { .. } => Ok(None),
            Stage::Silent | Stage::Asking => self.socket.starved(),
        }
    }

    fn has_room(&self) -> bool {
        self.socket.has_room()
    }

    fn put(&mut self, message: Bytes) -> Result<(), Goodbye> {
        if let Stage::Open { frames, .. } = &mut self.stage {
            frames.put(&mut self.socket, Message::Binary(message));
        }
        Ok(())
    }
}
