//! Readers, and what they cost a server.

use std::path::Path;

use cityrp_net::Player;
use cityrp_store::{Reader, StoreError};

use crate::bad_files::file_with_money;
use crate::game::{Game, account, saved};

const MIB: u64 = 1 << 20;

/// Writes 18 MB to the log, and returns its size then.
fn churn(game: &mut Game, players: &[Player], path: &Path) -> u64 {
    for round in 0..30 {
        players.iter().for_each(|&player| game.set(player, "clan", format!("{round:03}").repeat(20_000)));
        game.sync();
    }
    path.with_extension("db-wal").metadata().unwrap().len()
}

fn crowd(game: &mut Game) -> Vec<Player> {
    (0..10).map(|key| game.log_in(&key.to_string())).collect()
}

#[test]
fn reading_a_stopped_server_s_file_creates_nothing() {
    let (folder, path) = file_with_money();
    let odd = folder.path().join("a b%41#&=é.db");
    std::fs::rename(path, &odd).unwrap();
    let count = || folder.path().read_dir().unwrap().count();
    let (before, mut during) = (count(), Vec::new());
    let mut reader = Reader::open(&odd).unwrap();
    reader.for_each(|record| record.map(|_| during.push(count()))).unwrap();
    assert_eq!((during, count()), (vec![before; 2], before));

    // It still sees what a server saves later.
    let mut game = Game::open(&odd);
    let player = game.log_in("7");
    game.set(player, "money", 1);
    game.sync();
    assert_eq!(reader.record(&account("7")).unwrap().unwrap().values()[0].value(), 1.into());
}

#[test]
fn a_paused_export_sees_one_save_and_lets_the_log_be_emptied() {
    let (_folder, path) = file_with_money();
    let mut game = Game::open(&path);
    let (players, mut log_bytes) = (crowd(&mut game), None);
    let visit = |record: Result<cityrp_store::SavedRecord, _>| {
        assert!(record?.values().iter().all(|value| value.name() != "clan"));
        log_bytes.get_or_insert_with(|| churn(&mut game, &players, &path));
        Ok::<_, StoreError>(())
    };
    Reader::open(&path).unwrap().for_each(visit).unwrap();
    assert!(log_bytes.unwrap() <= 8 * MIB, "{log_bytes:?}");
}

#[test]
fn the_log_shrinks_once_another_program_stops_reading() {
    let (_folder, path) = file_with_money();
    let mut game = Game::open(&path);
    let players = crowd(&mut game);
    let other = rusqlite::Connection::open(&path).unwrap();
    other.execute_batch("BEGIN; SELECT count(*) FROM records").unwrap();
    assert!(churn(&mut game, &players, &path) > 16 * MIB);
    other.execute_batch("COMMIT").unwrap();
    assert!(churn(&mut game, &players, &path) <= 8 * MIB);
    assert_eq!(saved(&path, &account("7"), "money"), 100.into());
}
