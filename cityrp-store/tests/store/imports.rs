//! Moving records between stores.

use std::collections::BTreeSet;
use std::path::Path;

use cityrp_net::{Descriptor, Session};
use cityrp_store::{Reader, SavedRecord, SavedValue, StoreError, import};

use crate::game::{Game, account, saved};
use crate::place::Backend;
use crate::schemas::{set_aside, to_cents};

fn record(key: u32) -> SavedRecord {
    let money = |amount: u8| SavedValue::from_bytes("money", Descriptor::UInteger(8), &[amount]).unwrap();
    let id = account(&key.to_string());
    SavedRecord::new(id, Session::new(u64::MAX, 1), vec![money(9)], vec![money(2), money(1)]).unwrap()
}

fn import_keys(path: &Path, history: &[&str], keys: impl IntoIterator<Item = u32>) -> Result<u64, StoreError> {
    let history = history.iter().map(|&name| name.into()).collect();
    import(path, &history, keys.into_iter().zip(1..).map(|(key, line)| Ok((format!("line {line}"), record(key)))))
}

fn count(path: &Path) -> usize {
    let mut count = 0;
    Reader::open(path).unwrap().for_each(|record| record.map(|_| count += 1)).unwrap();
    count
}

fn an_import_is_all_or_nothing(backend: Backend) {
    let path = backend.create();
    assert_eq!(import_keys(&path, &[], [7]), Ok(1));
    for (last, line) in [(7, "line 2401:"), (100, "line 2401:"), (2499, "line 2401:")] {
        let error = import_keys(&path, &[], (100..2500).chain([last])).unwrap_err();
        assert!(error.to_string().contains(line), "{error}");
    }
    let unreadable = (100..2500).map(|key| Ok((key, record(key)))).chain([Err("torn".into())]);
    let error: Box<dyn std::error::Error> = import(&path, &BTreeSet::new(), unreadable).unwrap_err();
    assert_eq!((error.to_string().as_str(), count(&path)), ("torn", 1));

    assert_eq!(import_keys(&path, &[], 100..2500), Ok(2400));
    assert_eq!((count(&path), set_aside(&path, "2499")), (2401, vec![2.into(), 1.into()]));
    // A migration has to go through more than one page of them.
    let mut game = Game::open(&path);
    game.store.migrate(&mut game.server, &[to_cents()]).unwrap();
    let is_in_cents = |record: SavedRecord| assert_eq!(record.values()[0].value(), 900.into());
    Reader::open(&path).unwrap().for_each(|record| record.map(is_in_cents)).unwrap();
}

fn migrations_move_with_their_records_and_do_not_run_again(backend: Backend) {
    let path = backend.create();
    import_keys(&path, &["cents"], [7]).unwrap();
    for (history, words) in
        [(&[][..], "it has had migration \"cents\""), (&["cents", "more"], "have had migration \"more\"")]
    {
        let error = import_keys(&path, history, [8]).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    let mut game = Game::open(&path);
    game.store.migrate(&mut game.server, &[to_cents()]).unwrap();
    assert_eq!((saved(&path, &account("7"), "money"), count(&path)), (9.into(), 1));
    assert_eq!(Reader::open(&path).unwrap().migrations(), Ok(["cents".into()].into()));
}

#[test]
fn only_sound_values_make_a_record() {
    let optional = Descriptor::optional(Descriptor::Bool);
    for (codec, bytes) in [(optional.clone(), &[0][..]), (optional.clone(), &[1, 0]), (Descriptor::UInteger(99), &[1])]
    {
        assert!(SavedValue::from_bytes("it", codec, bytes).is_err());
    }
    let value = SavedValue::from_bytes("it", optional, &[3]).unwrap();
    assert!(SavedRecord::new(account("7"), Session::default(), vec![value; 2], Vec::new()).is_err());
}

on_both_backends! {
    an_import_is_all_or_nothing,
    migrations_move_with_their_records_and_do_not_run_again,
}
