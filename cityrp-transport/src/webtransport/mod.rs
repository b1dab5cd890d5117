//! Messages on one stream of a WebTransport session, and datagrams beside it.

mod certificate;
mod client;
mod http3;
mod lobby;
mod server;
mod session;
mod worker;

pub use self::certificate::{Certificate, CertificateHash};
pub use self::client::WebTransportClient;
pub use self::server::WebTransportServer;
