//! What only a shared database has.

mod connecting;
mod migrations;
mod outages;
mod relay;
mod sharing;

use std::path::Path;
use std::time::Duration;

use cityrp_net::Player;
use cityrp_store::{StoreConfig, StoreError, StoreEvent};

use crate::game::{Game, account, registry};

/// Long enough for a server that runs to keep its records on a busy machine.
const SHORT_LEASE: Duration = Duration::from_secs(2);

fn config(name: &str) -> StoreConfig {
    StoreConfig::default().server_name(name).save_interval(Duration::MAX).record_wait(Duration::ZERO)
}

fn start(path: &Path, config: StoreConfig) -> Game {
    Game::with_config(path, &registry(), config)
}

/// A server that outwaits any lease.
fn start_patient(path: &Path) -> Game {
    start(path, config("patient").record_wait(Duration::from_secs(120)))
}

impl Game {
    #[track_caller]
    fn failed_sync(&mut self) -> StoreError {
        self.store.sync(&mut self.server).unwrap_err()
    }

    fn log_in_with_money(&mut self, key: &str, money: u32) -> Player {
        let player = self.log_in(key);
        self.set(player, "money", money);
        self.sync();
        player
    }
}

fn is_lost(events: &[StoreEvent], key: &str) -> bool {
    events.iter().any(|event| matches!(event, StoreEvent::Lost { record, .. } if *record == account(key)))
}
