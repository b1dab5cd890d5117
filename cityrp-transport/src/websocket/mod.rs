//! Messages over WebSocket, and a few files for the page that opens it.

mod client;
mod frames;
mod server;
mod site;
mod visitor;

use cityrp_net::{Goodbye, GoodbyeReason};
use tokio_util::bytes::{Buf, BytesMut};
use tungstenite::handshake::machine::TryParse;

pub use self::client::WebSocketClient;
pub use self::server::WebSocketServer;

/// A browser sends the cookies that any program on the same host has set.
const MOST_HEAD_BYTES: usize = 16 << 10;

/// Takes the head of a request or a response, once that is whole.
fn take_head<Head: TryParse>(bytes: &mut BytesMut) -> Result<Option<Head>, Goodbye> {
    let bad = |cause| Goodbye::new(GoodbyeReason::Malformed, format!("bad HTTP: {cause}"));
    match Head::try_parse(&bytes[..bytes.len().min(MOST_HEAD_BYTES)]).map_err(|error| bad(error.to_string()))? {
        Some((length, head)) => {
            bytes.advance(length);
            Ok(Some(head))
        }
        None if bytes.len() >= MOST_HEAD_BYTES => Err(bad(format!("the head is longer than {MOST_HEAD_BYTES} bytes"))),
        None => Ok(None),
    }
}
