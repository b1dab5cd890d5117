//! Saves the netvars that are declared `persist`, so that they survive restarts, crashes and new schemas: in an SQLite
//! file, or with the feature `postgres` in a PostgreSQL database that several servers share.
//!
//! Bind a player, an entity or the globals to a record, and call [`Store::update`] once a tick. The disk is used on
//! another thread.
//!
//! ```
//! use cityrp_net::{NetVars, Server};
//! use cityrp_store::{RecordId, Store};
//!
//! #[derive(NetVars)]
//! #[netvars(scope = local_player)]
//! struct Wallet {
//!     #[netvar(persist)]
//!     money: u32,
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("city.db");
//! for expected in [0, 100, 200] {
//!     let mut server = Server::new(Wallet::schema()?);
//!     let mut store = Store::open(&path, &mut server)?;
//!     let player = server.join()?;
//!     store.bind(&mut server, player, RecordId::new("account", "7"))?;
//!     store.sync(&mut server)?; // A running game waits for `StoreEvent::Loaded` instead.
//!
//!     assert_eq!(Wallet::get_money(&server, player)?, expected);
//!     Wallet::set_money(&mut server, player, expected + 100)?;
//!     store.sync(&mut server)?;
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod changes;
mod config;
mod database;
mod error;
mod event;
mod import;
mod migration;
mod reader;
mod record;
mod store;
mod worker;

pub use config::StoreConfig;
pub use error::{Holder, StoreError, StoreErrorKind};
pub use event::{Misfit, StoreEvent};
pub use import::import;
pub use migration::Migration;
pub use reader::Reader;
pub use record::{RecordId, SavedRecord, SavedValue};
pub use store::Store;
