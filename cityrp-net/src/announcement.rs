//! How a connection begins.

use alloc::string::ToString;

use cityrp_wire::frame::credentials::Credentials;
use cityrp_wire::frame::{Format, Kind, ToServer};

use crate::{Features, Goodbye, GoodbyeReason, PeerError};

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
pub struct Announcement {
    credentials: Credentials,
    features: Features,
}

impl Announcement {
    /// Reads a message as an announcement, or gives the Goodbye for a connection that begins with it.
    ///
    /// The message must still go to [`Server::receive`](crate::Server::receive).
    pub fn from_message(message: &[u8]) -> Result<Self, Goodbye> {
        let malformed = |text: &str| Err(Goodbye::new(GoodbyeReason::Malformed, text));
        if Kind::of(message) != Some(Kind::Sync) {
            return malformed("the first message is not a Sync");
        }
        match ToServer::read(&Format::default(), message, None) {
            Ok(ToServer::Sync(sync)) if sync.manifest == 0 => match Credentials::of_sync(message) {
                Ok(credentials) => Ok(Self { credentials, features: Features::known(sync.features) }),
                Err(too_long) => malformed(&too_long.to_string()),
            },
            Ok(_) => malformed("the first message confirms a manifest, and none was sent"),
            Err(fault) => Err(Goodbye::because_of(&PeerError::Malformed { error: fault.error, var: None })),
        }
    }

    /// What the client presents in order to be admitted: at most 4,096 bytes, and empty if it presents nothing.
    pub fn credentials(&self) -> &[u8] {
        self.credentials.as_bytes()
    }

    /// The optional parts of the format that the client offers, of those that this crate knows.
    pub fn features(&self) -> Features {
        self.features
    }
}
