//! Files that are full, locked, read-only, foreign or damaged.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cityrp_net::{Value, VarErrorKind};
use cityrp_store::{Reader, Store, StoreConfig, StoreError, StoreErrorKind, StoreEvent};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::game::{Game, account, new_file, registry, saved, server};

pub fn impatient() -> StoreConfig {
    StoreConfig::default().lock_timeout(Duration::ZERO).save_interval(Duration::ZERO)
}

pub fn file_with_money() -> (TempDir, PathBuf) {
    let (folder, path) = new_file();
    let mut game = Game::open(&path);
    for key in ["7", "8"] {
        let player = game.log_in(key);
        game.set(player, "money", 100);
    }
    game.sync();
    (folder, path)
}

#[track_caller]
pub fn assert_says(error: &StoreError, kind: StoreErrorKind, words: &str) {
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words) && error.to_string().contains("city.db"), "{error}");
}

#[track_caller]
fn assert_refused_untouched(path: &Path, kind: StoreErrorKind, words: &str) {
    let before = fs::read(path).unwrap();
    assert_says(&Store::with_config(path, &mut server(&registry()), impatient()).unwrap_err(), kind, words);
    assert_eq!(fs::read(path).unwrap(), before);
}

/// Has a transfer fail for want of room, and then succeed.
fn survives_being_full(path: &Path, config: StoreConfig, fill: impl FnOnce(&mut Game), free: impl FnOnce(&mut Game)) {
    let mut game = Game::with_config(path, &registry(), config);
    let (payer, payee) = (game.log_in("7"), game.log_in("8"));
    game.set(payer, "money", 100);
    game.set(payee, "money", 100);
    game.sync();
    fill(&mut game);

    game.set(payer, "money", 40);
    game.set(payee, "money", 160);
    game.set(payee, "clan", "r".repeat(60_000));
    assert_says(&game.store.sync(&mut game.server).unwrap_err(), StoreErrorKind::Full, "the disk is full");
    assert_eq!(["7", "8"].map(|key| saved(path, &account(key), "money")), [100.into(), 100.into()]);

    // The file has the payer's old money, which a reconnect must not bring back.
    game.server.leave(payer).unwrap();
    let payer = game.connect("7");
    game.update_until(|_, events| events.iter().any(|event| matches!(event, StoreEvent::LoadFailed { .. })));
    assert_eq!(game.refusal(payer, "money", 1), VarErrorKind::NotLoaded);

    game.set(payee, "money", 161);
    free(&mut game);
    game.update_until(|_, events| events.iter().any(|event| matches!(event, StoreEvent::SaveResumed)));
    game.bind(payer, account("7"));
    game.sync();
    assert_eq!((game.get(payer, "money"), saved(path, &account("8"), "money")), (40.into(), 161.into()));
    assert_eq!(saved(path, &account("8"), "clan"), "r".repeat(60_000).into());
}

#[test]
fn a_file_at_its_size_limit_loses_nothing() {
    let (_folder, path) = new_file();
    let fill = |game: &mut Game| {
        let hoarder = game.log_in("hoarder");
        game.set(hoarder, "clan", "h".repeat(60_000));
        game.server.leave(hoarder).unwrap();
        game.sync();
    };
    let free = |game: &mut Game| game.store.delete(&mut game.server, &account("hoarder")).unwrap();
    survives_being_full(&path, impatient().max_bytes(120_000), fill, free);
}

#[test]
#[ignore = "needs CITYRP_SMALL_DISK, a folder on a file system of at most 8 MiB"]
fn a_full_disk_loses_nothing() {
    let folder = tempfile::tempdir_in(std::env::var_os("CITYRP_SMALL_DISK").unwrap()).unwrap();
    let ballast = folder.path().join("ballast");
    let fill = |_: &mut Game| {
        let mut file = fs::File::create(&ballast).unwrap();
        let outcome = (0..=2048).try_for_each(|_| file.write_all(&[1; 4096]));
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::StorageFull));
    };
    survives_being_full(&folder.path().join("city.db"), impatient(), fill, |_| fs::remove_file(&ballast).unwrap());
}

#[test]
fn a_second_store_is_refused_until_the_first_is_dropped() {
    let (folder, path) = file_with_money();
    let first = Game::open(&path);
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut names = vec![path.clone(), folder.path().join(".").join("city.db")];
    #[cfg(unix)]
    {
        names.push(folder.path().join("link to city.db"));
        std::os::unix::fs::symlink(&path, &names[2]).unwrap();
    }
    for name in names {
        let error = Store::open(name, &mut server(&registry())).unwrap_err();
        assert_says(&error, StoreErrorKind::Locked, "another server");
    }
    drop(first);
    let mut second = Game::open(&path);
    let player = second.log_in("7");
    assert_eq!(second.get(player, "money"), 100.into());
}

#[test]
fn a_file_that_another_program_has_locked_loses_nothing() {
    let (_folder, path) = file_with_money();
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let error = Store::with_config(&path, &mut server(&registry()), impatient()).unwrap_err();
    assert_says(&error, StoreErrorKind::Locked, "another program");
    other.execute_batch("COMMIT").unwrap();

    let mut game = Game::with_config(&path, &registry(), impatient());
    let player = game.log_in("7");
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    game.set(player, "money", 1);
    assert_says(&game.store.sync(&mut game.server).unwrap_err(), StoreErrorKind::Locked, "another program");
    other.execute_batch("COMMIT").unwrap();
    game.sync();
    assert_eq!(saved(&path, &account("7"), "money"), 1.into());
}

#[test]
fn ticks_go_on_while_a_save_is_stuck() {
    let (_folder, path) = file_with_money();
    let mut game = Game::with_config(&path, &registry(), impatient().lock_timeout(Duration::from_secs(120)));
    let player = game.log_in("7");
    game.update();
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    for money in 0..=50 {
        game.set(player, "money", money);
        assert!(game.update().is_empty());
    }
    other.execute_batch("COMMIT").unwrap();
    game.update_until(|_, _| saved(&path, &account("7"), "money") == 50.into());
}

#[test]
fn a_read_only_file_is_refused_and_can_be_read() {
    let (_folder, path) = file_with_money();
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert_refused_untouched(&path, StoreErrorKind::ReadOnly, "read-only");
    assert_eq!(saved(&path, &account("7"), "money"), 100.into());
}

#[test]
fn a_foreign_file_is_refused_and_left_alone() {
    let makers: [fn(&Path); 4] = [
        |path| fs::write(path, "x").unwrap(),
        |path| fs::write(path, "cake: 5; ak47: 1\n".repeat(500)).unwrap(),
        |path| Connection::open(path).unwrap().execute_batch("CREATE TABLE records (id)").unwrap(),
        |path| Connection::open(path).unwrap().execute_batch("PRAGMA application_id = 7").unwrap(),
    ];
    for make in makers {
        let (folder, path) = new_file();
        make(&path);
        assert_refused_untouched(&path, StoreErrorKind::Foreign, "not a cityrp store");
        assert_says(&Reader::open(&path).unwrap_err(), StoreErrorKind::Foreign, "not a cityrp store");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_path_that_leads_to_no_file_is_refused() {
    let (_folder, path) = new_file();
    assert_says(&Reader::open(&path).unwrap_err(), StoreErrorKind::Io, "cannot open");
    let open = |path: &Path| Store::open(path, &mut server(&registry())).unwrap_err();
    assert_says(&open(&path.join("in no folder")), StoreErrorKind::Io, "cannot open");
    fs::create_dir(&path).unwrap();
    assert_says(&open(&path), StoreErrorKind::Foreign, "not a cityrp store");
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let (_folder, path) = file_with_money();
    Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    assert_refused_untouched(&path, StoreErrorKind::NewerFormat, "format 2");
    assert_says(&Reader::open(&path).unwrap_err(), StoreErrorKind::NewerFormat, "format 2");
}

#[test]
fn a_failed_load_is_an_error_and_writes_nothing() {
    let (_folder, path) = file_with_money();
    let sql = Connection::open(&path).unwrap();
    sql.execute_batch("UPDATE vars SET bits = x'01' WHERE record = 1").unwrap();
    let mut game = Game::open(&path);
    let (unlucky, lucky) = (game.connect("7"), game.connect("8"));
    assert_says(&game.store.sync(&mut game.server).unwrap_err(), StoreErrorKind::Damaged, "\"money\" is damaged");
    assert!(matches!(&game.update()[..], [StoreEvent::LoadFailed { .. }, StoreEvent::Loaded { .. }]));
    assert_eq!(game.refusal(unlucky, "money", 500), VarErrorKind::NotLoaded);
    assert_eq!(game.get(lucky, "money"), 100.into());
    game.server.leave(unlucky).unwrap();
    game.sync();
    let bits: Vec<u8> = sql.query_row("SELECT bits FROM vars WHERE record = 1", [], |row| row.get(0)).unwrap();
    assert_eq!(bits, [1]);
}

#[test]
fn damage_anywhere_gives_errors_and_no_panic() {
    let (_folder, path) = file_with_money();
    let sound = fs::read(&path).unwrap();
    let used: Vec<usize> = (0..sound.len()).filter(|&at| sound[at] != 0).collect();
    let (mut random, mut errors) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..60 {
        let (_folder, path) = new_file();
        let mut bytes = sound.clone();
        (0..3).for_each(|_| bytes[used[random.usize(..used.len())]] = random.u8(..));
        fs::write(&path, bytes).unwrap();
        let play = || {
            let mut server = server(&registry());
            let mut store = Store::open(&path, &mut server)?;
            let player = server.join().unwrap();
            store.bind(&mut server, player, account("7"))?;
            store.sync(&mut server)?;
            server.set(player, "money", Value::Int(1)).unwrap();
            store.sync(&mut server)?;
            Reader::open(&path)?.for_each(|record| record.map(drop))
        };
        errors += usize::from(play().is_err());
    }
    assert!(errors > 10, "the damage was too slight to test anything");
}
