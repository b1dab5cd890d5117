//! One client: its handshake and features, what it holds, what waits for it, and what it may send.

mod answers;
mod budget;
mod claims;
mod client;
mod form;
mod handshake;
mod inputs;
mod lane;
mod marks;
mod outbox;
mod packing;
mod real_time;
mod removals;
mod stillness;
mod table;
mod view;

pub(super) use self::answers::Ending;
pub(super) use self::claims::{Claim, Ticket};
pub use self::client::ConnectionInfo;
pub(super) use self::client::Peer;
pub(super) use self::form::{Form, Forms};
pub(super) use self::handshake::{Edition, Heard};
pub use self::inputs::Input;
pub(super) use self::lane::{Footing, Lane, Ledger, Room};
pub(super) use self::packing::{Packing, Warmth};
pub use self::real_time::RealTimeInfo;
pub(super) use self::table::Peers;
pub(super) use self::view::{Queue, Shift, View};
