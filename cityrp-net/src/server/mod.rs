//! The side that owns the vars.

mod audience;
mod changes;
mod claims;
mod config;
mod connection;
mod debounce;
mod emit;
mod entities;
mod flush;
mod inbound;
mod ledger;
mod reload;
mod report;
mod resync;
mod saving;
mod sets;
mod view;

use alloc::vec::Vec;
use core::ops::Deref;
use core::time::Duration;

use cityrp_wire::frame::{Out, ResyncWriter};
use cityrp_wire::{BitWriter, Bits, Bytes};

use self::audience::Groups;
pub use self::audience::{Host, Query, Verdict};
pub use self::config::ServerConfig;
use self::connection::Connections;
pub use self::debounce::DebounceWindow;
use self::emit::Emissions;
use self::ledger::Ledger;
pub use self::reload::{DroppedValue, ReloadError};
pub use self::report::ConnectionInfo;
use self::saving::Bindings;
use crate::world::Writer;
use crate::{Change, Entity, Goodbye, LifecycleError, Notice, Player, Schema, World};

/// Holds the vars, and works out what each client is owed. It derefs to a [`World`] for reading.
///
/// Each tick, in this order:
///
/// 1. [`receive`](Self::receive) what the clients sent, and [`poll_event`](Self::poll_event).
/// 2. Run the game: [`join`](Self::join), [`spawn`](Self::spawn), [`set`](Self::set), [`emit`](Self::emit).
/// 3. [`flush`](Self::flush), which is the only call that is told the time or asks the [`Host`].
/// 4. Send what [`poll_message`](Self::poll_message) or [`drain_messages`](Self::drain_messages) gives.
///
/// The same calls always give the same bytes.
#[derive(Debug)]
pub struct Server {
    config: ServerConfig,
    ledger: Ledger,
    connections: Connections,
    groups: Groups,
    emissions: Emissions,
    bindings: Bindings,
    /// Since the last flush.
    spawned: Vec<Entity>,
    /// Where the search for a free index starts, so that a freed one rests for as long as it can.
    next_index: u32,
    next_user_id: u32,
    now: Duration,
    manifest_body: Bits,
    /// The player index at which the next round of resyncs starts.
    resync_cursor: usize,
    /// By slot.
    value_bits_sent: Vec<u64>,
    scratch: Writer,
    batch_buffer: Out,
    resync_writer: ResyncWriter,
}

/// What a [`Server`] reports to its host.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ServerEvent {
    /// The player's client has announced itself and was sent the manifest. Events reach it from now on.
    Ready(Player),
    /// The player's client has been sent every entity. This comes again for each new world.
    Bootstrapped(Player),
    /// A var declared `on_change` has changed.
    Changed(Change),
    /// A client has sent a command. It is a claim, never a fact.
    Command(Notice),
    /// The connection is over. Send what is queued for it, close it, and have the player [`leave`](Server::leave).
    Closed(Player, Goodbye),
}

impl Server {
    /// A server with the default limits and no entities.
    pub fn new(schema: Schema) -> Self {
        Self::with_config(schema, ServerConfig::default())
    }

    /// A server with no entities.
    pub fn with_config(schema: Schema, config: ServerConfig) -> Self {
        Self {
            connections: Connections::default(),
            groups: Groups::default(),
            emissions: Emissions::default(),
            bindings: Bindings::default(),
            spawned: Vec::new(),
            next_index: 0,
            next_user_id: 1,
            now: Duration::ZERO,
            manifest_body: schema.manifest_body(),
            resync_cursor: 0,
            value_bits_sent: alloc::vec![0; schema.vars().len()],
            scratch: BitWriter::growing().with_layout(schema.layout()),
            batch_buffer: Out::default(),
            resync_writer: ResyncWriter::default(),
            ledger: Ledger::new(World::new(schema, config.session, 1), config.event_queue_bytes),
            config,
        }
    }

    /// The next message for a player's client.
    pub fn poll_message(&mut self, player: Player) -> Option<Bytes> {
        self.connections.get_mut(player).ok()?.outbox.pop()
    }

    /// Every queued message, with the player that it is for. What is not taken stays queued.
    pub fn drain_messages(&mut self) -> impl Iterator<Item = (Player, Bytes)> {
        self.connections.iter_mut().flat_map(|link| core::iter::from_fn(|| Some((link.player, link.outbox.pop()?))))
    }

    /// The next thing to report.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        self.ledger.events.pop()
    }

    /// Says whether the transport can take more for this player.
    ///
    /// While it cannot, the server only notes which entities have changed, and afterwards sends their current state.
    /// Leaving messages unpolled has the same effect, past [`ServerConfig::backlog_bytes`].
    pub fn set_backed_up(&mut self, player: Player, backed_up: bool) -> Result<(), LifecycleError> {
        self.connections.get_mut(player).map(|link| link.transport_is_full = backed_up)
    }

    /// Ends a connection, and queues the reason as its last message. The player stays until it leaves.
    pub fn close(&mut self, player: Player, goodbye: Goodbye) -> Result<(), LifecycleError> {
        let link = self.connections.get_mut(player)?;
        if link.close() {
            link.outbox.push(goodbye.to_message());
            self.ledger.events.push(ServerEvent::Closed(player, goodbye));
        }
        Ok(())
    }
}

impl Deref for Server {
    type Target = World;

    #[inline]
    fn deref(&self) -> &World {
        &self.ledger.world
    }
}
