//! Saving the vars that are declared `persist`.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use cityrp_net::Server;
use cityrp_store::{RecordId, Store, StoreEvent};

use super::cityrp_server;
use crate::arguments::{self, bad, required, text};
use crate::event::*;
use crate::status::*;
use crate::value::Lender;
use crate::world::cityrp_entity;

fn opened(store: &mut Option<Store>) -> Result<&mut Store> {
    store.as_mut().ok_or_else(|| bad("server", "it has no store"))
}

unsafe fn record(space: *const c_char, key: *const c_char) -> Result<RecordId> {
    unsafe { Ok(RecordId::new(text(space, "space")?, text(key, "key")?)) }
}

impl cityrp_server {
    fn with_store(self, call: impl FnOnce(&mut Server, &mut Store) -> Result) -> cityrp_status {
        self.call(|side| call(&mut side.server, opened(&mut side.store)?))
    }
}

/// `None` for what only a shared database or a search reports.
fn report(lender: Lender<'_>, event: StoreEvent) -> Option<cityrp_event> {
    Some(match event {
        StoreEvent::Loaded { entity, last_session, .. } => {
            cityrp_event { flag: last_session.is_none(), ..cityrp_event::on(CITYRP_EVENT_LOADED, entity) }
        }
        StoreEvent::LoadFailed { entity, error, .. } => {
            cityrp_event { text: lender.text(error.to_string()), ..cityrp_event::on(CITYRP_EVENT_LOAD_FAILED, entity) }
        }
        StoreEvent::Misfit(misfit) => cityrp_event {
            name: lender.text(&misfit.var),
            text: lender.text(misfit.to_string()),
            value: lender.value(&misfit.value),
            ..cityrp_event::new(CITYRP_EVENT_MISFIT)
        },
        StoreEvent::SaveFailed(error) => {
            cityrp_event { text: lender.text(error.to_string()), ..cityrp_event::new(CITYRP_EVENT_SAVE_FAILED) }
        }
        StoreEvent::SaveResumed => cityrp_event::new(CITYRP_EVENT_SAVE_RESUMED),
        _ => return None,
    })
}

/// Opens or creates an SQLite file. From now on, bind or unbind every player.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_store_open(server: cityrp_server, path: *const c_char) -> cityrp_status {
    server.call(|side| {
        if side.store.is_some() {
            return Err(bad("server", "it has a store already"));
        }
        side.store = Some(Store::open(unsafe { text(path, "path") }?, &mut side.server)?);
        Ok(())
    })
}

/// Ties a target to the record `key` in the namespace `space`. Its saved vars cannot be set until that has loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_store_bind(
    server: cityrp_server,
    target: cityrp_entity,
    space: *const c_char,
    key: *const c_char,
) -> cityrp_status {
    server
        .with_store(|server, store| Ok(store.bind(server, arguments::target(target)?, unsafe { record(space, key) }?)?))
}

/// Ties a target to a new record, whose `key` is `prefix` and a unique ending. Nothing has to load.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_store_create(
    server: cityrp_server,
    target: cityrp_entity,
    space: *const c_char,
    prefix: *const c_char,
    key: Option<&mut MaybeUninit<*const c_char>>,
) -> cityrp_status {
    server.call(|side| {
        let (give, target) = (required(key)?, arguments::target(target)?);
        let (space, prefix) = unsafe { (text(space, "space")?, text(prefix, "prefix")?) };
        let record = opened(&mut side.store)?.create(&mut side.server, target, space, prefix)?;
        give(side.lender().text(record.key()))
    })
}

/// Lets a target go unsaved, as for a guest or a bot.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_store_unbind(server: cityrp_server, target: cityrp_entity) -> cityrp_status {
    server.with_store(|server, store| Ok(store.unbind(server, arguments::target(target)?)?))
}

/// Removes a record that is not bound.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_store_delete(
    server: cityrp_server,
    space: *const c_char,
    key: *const c_char,
) -> cityrp_status {
    server.with_store(|server, store| Ok(store.delete(server, &unsafe { record(space, key) }?)?))
}

/// Takes the tick's changes, and applies the loads that have ended. Call it once a tick. It never waits.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_store_update(
    server: cityrp_server,
    events: Option<&mut MaybeUninit<cityrp_events>>,
) -> cityrp_status {
    server.call(|side| {
        let (give, events) = (required(events)?, opened(&mut side.store)?.update(&mut side.server));
        give(side.lender().events(events.into_iter().filter_map(|event| report(side.lender(), event))))
    })
}

/// Returns once every change is on the disk, and every load has ended. Call it before the server is freed.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_store_sync(server: cityrp_server) -> cityrp_status {
    server.with_store(|server, store| Ok(store.sync(server)?))
}
