//! How a connection begins.

use cityrp_wire::frame::{Format, Kind, ToServer};

use crate::{Goodbye, GoodbyeReason, PeerError};

/// The first message of a client. A transport waits for it before it adds a player, so that silence takes no slot.
///
/// ```
/// use cityrp_net::{Announcement, Client, Goodbye, Schema, Server};
///
/// let mut server = Server::new(Schema::default());
/// let first = Client::new(Schema::default()).poll_message().unwrap();
/// assert!(Announcement::from_message(&first).is_ok());
/// let player = server.join()?;
/// server.receive(player, &first)?;
///
/// let refusal = Announcement::from_message(b"GET / HTTP/1.1").unwrap_err();
/// assert_eq!(Goodbye::from_message(&refusal.to_message()), Some(refusal));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Announcement {}

impl Announcement {
    /// Reads a message as an announcement, or gives the Goodbye for a connection that begins with it.
    ///
    /// The message must still go to [`Server::receive`](crate::Server::receive).
    pub fn from_message(message: &[u8]) -> Result<Self, Goodbye> {
        let malformed = |text| Err(Goodbye::new(GoodbyeReason::Malformed, text));
        if Kind::of(message) != Some(Kind::Sync) {
            return malformed("the first message is not a Sync");
        }
        match ToServer::read(&Format::default(), message, None) {
            Ok(ToServer::Sync(sync)) if sync.manifest == 0 => Ok(Self {}),
            Ok(_) => malformed("the first message confirms a manifest, and none was sent"),
            Err(fault) => Err(Goodbye::because_of(&PeerError::Malformed { error: fault.error, var: None })),
        }
    }
}
