//! URLs, passwords, TLS, and databases that are not as we left them.

use std::path::Path;

use cityrp_store::{Reader, Store, StoreError, StoreErrorKind, StoreEvent};

use super::relay::{Fault, Relay};
use super::{config, start};
use crate::game::{account, registry, server};
use crate::place::Backend::Postgres;

#[track_caller]
fn refusal(url: impl AsRef<Path>) -> StoreError {
    let error = Store::open(&url, &mut server(&registry())).unwrap_err();
    assert_eq!(Reader::open(url).unwrap_err().kind(), error.kind());
    assert!(!format!("{error:?}").contains("hunter"), "{error}");
    error
}

/// None of them gets as far as a connection.
#[test]
fn a_mistaken_url_is_refused_without_its_password() {
    for url in [
        "postgres://me:a@hunter@127.0.0.1/city",
        "postgres://me:a/hunter@127.0.0.1/city",
        "postgres://127.0.0.1:1/city?password=a@hunter",
        "postgres://127.0.0.1:1/city?password=a&hunter=b",
        "postgres://me:hunter@127.0.0.1:port/city",
        "postgres://me:hunter/city",
        "postgres://me:hunter@127.0.0.1:1/city?sslmode=hunter",
        "postgres:/me:hunter@127.0.0.1/city",
        " postgres://me:hunter@127.0.0.1/city",
        "mysql://me:hunter@127.0.0.1/city",
        "host=127.0.0.1 password=hunter",
    ] {
        assert_eq!(refusal(url).kind(), StoreErrorKind::Misuse, "{url}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_refused_connection_names_the_cause_and_not_the_password() {
    let path = Postgres.create();
    let (url, relay) = (path.to_str().unwrap(), Relay::to(&path));
    assert!(url.contains("hunter2"));
    relay.set(Fault::Down);
    for (url, words) in [
        (url.replace("hunter2", "hunter3"), "password authentication failed"),
        (url.replace("/postgres?", "/nowhere?"), "\"nowhere\" does not exist"),
        (relay.url.display().to_string(), "cannot open \"postgres://127.0.0.1:"),
    ] {
        let error = refusal(url);
        assert!(error.kind() == StoreErrorKind::Connection && error.to_string().contains(words), "{error}");
    }
    assert!(!format!("{:?} {:?}", start(&path, config("it")).store, Reader::open(&path).unwrap()).contains("hunter"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_used_and_certificates_are_checked() {
    let (path, folder) = (Postgres.create(), std::env::var("CITYRP_POSTGRES_FOLDER").unwrap());
    let url = |options: &str| {
        format!("{}&{}", path.display().to_string().replace("sslmode=disable&", ""), options.replace("FOLDER", &folder))
    };
    for (options, is_encrypted) in [
        ("", "t"),
        ("sslmode=disable", "f"),
        ("sslmode=require", "t"),
        ("sslmode=verify-full&sslrootcert=FOLDER/authority.crt&channel_binding=require", "t"),
        ("sslmode=verify-full&sslrootcert=FOLDER/server.crt", "t"),
    ] {
        let mut game = start(url(options).as_ref(), config("it"));
        game.log_in_with_money("7", 1);
        let encryption = path.psql("SELECT ssl FROM pg_stat_ssl JOIN cityrp_servers ON backend = pid");
        assert_eq!(encryption, is_encrypted, "{options}");
    }
    let by_another_name =
        url("hostaddr=127.0.0.1&sslrootcert=FOLDER/authority.crt").replace("@127.0.0.1", "@localhost");
    for (url, words) in [
        (url("sslmode=verify-full&sslrootcert=FOLDER/stranger.crt"), "UnknownIssuer"),
        (url("sslmode=require&sslrootcert=FOLDER/stranger.crt"), "UnknownIssuer"),
        (url("sslmode=verify-full"), "certificate"),
        (by_another_name, "not valid for name"),
        (url("sslrootcert=FOLDER/missing.crt"), "missing.crt"),
    ] {
        let error = refusal(url);
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_of_another_kind_or_format_is_refused() {
    let path = Postgres.create();
    path.psql("CREATE TABLE cityrp_vars (cake integer)");
    assert_eq!(refusal(&path).kind(), StoreErrorKind::Foreign);
    path.psql("DROP TABLE cityrp_vars");
    drop(start(&path, config("it")));
    path.psql("UPDATE cityrp_format SET version = 2");
    assert_eq!(refusal(&path).kind(), StoreErrorKind::NewerFormat);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_damaged_value_fails_only_its_own_record() {
    let path = Postgres.create();
    let mut game = start(&path, config("it"));
    let players = ["7", "8"].map(|key| game.log_in_with_money(key, 1));
    path.psql("UPDATE cityrp_vars SET bits = '' FROM cityrp_records WHERE id = record AND key = '7'");
    game.bind(players[0], account("7"));
    game.bind(players[1], account("8"));
    assert_eq!(game.failed_sync().kind(), StoreErrorKind::Damaged);
    assert!(matches!(&game.update()[..], [StoreEvent::LoadFailed { .. }, StoreEvent::Loaded { .. }]));
}
