//! Files that are deleted, moved or replaced under a server. Windows allows none of it.

use std::fs;
use std::path::{Path, PathBuf};

use cityrp_net::{Player, Value};
use cityrp_store::{Store, StoreError, StoreErrorKind, StoreEvent};
use tempfile::TempDir;

use crate::bad_files::{assert_says, file_with_money, impatient};
use crate::game::{Game, account, new_file, registry, saved, server};

/// A game whose last save, of 1 for money, is still in the log.
fn running() -> (TempDir, PathBuf, Game, Player) {
    let (folder, path) = new_file();
    let mut game = Game::with_config(&path, &registry(), impatient());
    let player = game.log_in("7");
    game.set(player, "money", 1);
    game.sync();
    (folder, path, game, player)
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    format!("{}{suffix}", path.display()).into()
}

fn money(path: &Path) -> Value {
    saved(path, &account("7"), "money")
}

#[track_caller]
fn failed_sync(game: &mut Game) -> StoreError {
    let error = game.store.sync(&mut game.server).unwrap_err();
    assert_eq!(error.kind(), StoreErrorKind::Moved, "{error}");
    error
}

#[track_caller]
fn assert_locked(path: &Path) {
    let error = Store::with_config(path, &mut server(&registry()), impatient()).unwrap_err();
    assert_says(&error, StoreErrorKind::Locked, "another server");
}

#[test]
fn a_moved_file_is_whole_and_saving_resumes_when_it_is_back() {
    let (_folder, path, mut game, player) = running();
    let moved = beside(&path, ".old");
    fs::rename(&path, &moved).unwrap();
    assert_locked(&moved);
    failed_sync(&mut game);
    game.set(player, "money", 2);
    game.update();
    game.update_until(|_, events| events.iter().any(|event| matches!(event, StoreEvent::SaveFailed(_))));
    assert_eq!(money(&moved), 1.into());

    fs::rename(&moved, &path).unwrap();
    game.update_until(|_, events| events.iter().any(|event| matches!(event, StoreEvent::SaveResumed)));
    drop(game);
    assert_eq!(money(&path), 2.into());
}

#[test]
fn a_deleted_file_is_rescued_and_saving_resumes_on_the_copy() {
    for suffixes in [&[""][..], &["", "-wal", "-shm", "-lock"]] {
        let (folder, path, mut game, player) = running();
        suffixes.iter().for_each(|suffix| fs::remove_file(beside(&path, suffix)).unwrap());
        game.set(player, "clan", "reds");
        let error = failed_sync(&mut game);
        let mut names = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        let copy = names.find(|name| name.to_str().unwrap().contains("rescued")).unwrap();
        assert_says(&error, StoreErrorKind::Moved, copy.to_str().unwrap());

        fs::rename(folder.path().join(copy), &path).unwrap();
        game.sync();
        assert_locked(&path);
        drop(game);
        assert_eq!((money(&path), saved(&path, &account("7"), "clan")), (1.into(), "reds".into()));
    }
}

#[test]
fn a_moved_folder_fails_saves_and_loads() {
    let (folder, _, mut game, player) = running();
    let elsewhere = tempfile::tempdir().unwrap();
    fs::rename(folder.path(), elsewhere.path().join("moved")).unwrap();
    game.set(player, "money", 2);
    game.connect("8");
    assert_says(&failed_sync(&mut game), StoreErrorKind::Moved, "no copy could be made");
    assert!(game.update().iter().any(|event| matches!(event, StoreEvent::LoadFailed { .. })));
    drop(game);
    assert_eq!(money(&elsewhere.path().join("moved/city.db")), 1.into());
}

#[test]
fn a_file_that_is_put_in_its_place_is_left_as_it_is() {
    let replacements: [fn(&Path, &Path); 2] =
        [|new, path| fs::rename(new, path).unwrap(), |new, path| _ = fs::copy(new, path).unwrap()];
    for (replace, is_own_backup) in replacements.into_iter().flat_map(|replace| [(replace, false), (replace, true)]) {
        let (_folder, path) = file_with_money();
        let (_other_folder, other) = file_with_money();
        if is_own_backup {
            fs::copy(&path, &other).unwrap();
        }
        // The first run's save reaches the main file, and the second's stays in the log.
        let run = |amount: u32| {
            let mut game = Game::open(&path);
            let player = game.log_in("7");
            game.set(player, "money", amount);
            game.sync();
            (game, player)
        };
        drop(run(1));
        let (mut game, player) = run(2);
        replace(&other, &path);
        game.set(player, "money", 3);
        failed_sync(&mut game);
        drop(game);
        let mut game = Game::open(&path);
        let player = game.log_in("7");
        assert_eq!(game.get(player, "money"), 100.into());
    }
}

#[test]
fn deleting_the_files_beside_it_lets_no_server_in_and_loses_nothing() {
    for suffixes in [&["-lock"][..], &["-wal"], &["-shm"], &["-lock", "-shm"], &["-lock", "-wal", "-shm"]] {
        let (_folder, path, mut game, player) = running();
        suffixes.iter().for_each(|suffix| fs::remove_file(beside(&path, suffix)).unwrap());
        // The first attempt must leave nothing that lets the second in.
        assert_locked(&path);
        assert_locked(&path);
        game.set(player, "clan", "reds");
        game.sync();
        assert_locked(&path);
        assert_eq!((money(&path), saved(&path, &account("7"), "clan")), (1.into(), "reds".into()), "{suffixes:?}");
    }
}

#[test]
fn a_hard_link_lets_no_server_in() {
    let (_folder, path, _game, _) = running();
    fs::hard_link(&path, beside(&path, ".link")).unwrap();
    assert_locked(&beside(&path, ".link"));
}

#[test]
fn what_other_programs_rightly_do_is_no_replacement() {
    let (_folder, path, mut game, player) = running();
    let other = rusqlite::Connection::open(&path).unwrap();
    for (amount, sql) in (2..).zip(["PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM", "PRAGMA wal_checkpoint", "ANALYZE"]) {
        other.execute_batch(sql).unwrap();
        game.set(player, "money", amount);
        game.sync();
    }
    assert_eq!(money(&path), 5.into());
}
