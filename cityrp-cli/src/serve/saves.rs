//! `cityrp serve --store`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use cityrp_net::harness::Op;
use cityrp_net::marker::Unchecked;
use cityrp_net::{Globals, Player, Server, Target};
use cityrp_store::{RecordId, Store, StoreConfig, StoreError, StoreEvent};

use crate::process::log;

/// Longer than a lease.
const LONGEST_WAIT: Duration = Duration::from_secs(40);

/// With no store, every call does nothing.
#[derive(Default)]
pub(super) struct Saves {
    store: Option<Store>,
    /// A failing save is tried each second, and is worth one line.
    last_failure: Option<StoreError>,
}

impl Saves {
    /// Loads the globals.
    pub(super) fn open(path: Option<&Path>, name: Option<&str>, server: &mut Server) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        if !server.schema().vars().iter().any(|var| var.is_persistent()) {
            log("warning: no var is declared persist, so no value will be saved");
        }
        let mut store =
            Store::with_config(path, server, name.into_iter().fold(StoreConfig::default(), StoreConfig::server_name))?;
        for player in server.players().collect::<Vec<_>>() {
            store.unbind(server, player)?;
        }
        match load(&mut store, server, Globals, &RecordId::new("globals", name.unwrap_or_default())) {
            Err(error) if name.is_none() && error.holder().is_some() => {
                log(format_args!("warning: {error}, so the globals are not saved here; give each a --server-name"));
                store.unbind(server, Globals)?;
            }
            loaded => loaded?,
        }
        Ok(Self { store: Some(store), last_failure: None })
    }

    /// Nothing says who a client is, so it gets no record.
    pub(super) fn admit_guest(&mut self, server: &mut Server, player: Player) {
        if let Some(Err(error)) = self.store.as_mut().map(|store| store.unbind(server, player)) {
            log(format_args!("error: {error}"));
        }
    }

    /// Binds what an op has added. It waits for the load, since the next op may set a saved var.
    pub(super) fn follow(&mut self, server: &mut Server, op: &Op, record: Option<RecordId>) -> Result<()> {
        let (Op::Join { slot: index, .. } | Op::Spawn { entity: index, .. }) = op.unhidden() else { return Ok(()) };
        let (Some(store), Some(entity)) = (&mut self.store, server.entity(*index)) else { return Ok(()) };
        let Some(record) = record else { return Ok(store.unbind(server, entity)?) };
        Ok(load(store, server, entity, &record)?)
    }

    pub(super) fn sync(&mut self, server: &mut Server) -> Result<(), StoreError> {
        self.store.as_mut().map_or(Ok(()), |store| store.sync(server))
    }

    pub(super) fn update(&mut self, server: &mut Server) {
        let Some(store) = &mut self.store else { return };
        for event in store.update(server) {
            match event {
                StoreEvent::Misfit(misfit) => log(format_args!("warning: {misfit}")),
                // Whoever waited for a record that is live elsewhere has said so.
                StoreEvent::LoadFailed { record, error, .. } if error.holder().is_none() => {
                    log(format_args!("error: the saved vars of record {record} cannot be set: {error}"));
                }
                StoreEvent::SaveFailed(error) if self.last_failure.as_ref() != Some(&error) => {
                    log(format_args!("error: {error}; the changes are kept, and will be tried again"));
                    self.last_failure = Some(error);
                }
                StoreEvent::SaveResumed => {
                    log("saving works again");
                    self.last_failure = None;
                }
                StoreEvent::SaveDropped { records, error, .. } => {
                    log(format_args!("error: {error}; the unsaved changes are dropped, in {} records", records.len()));
                }
                StoreEvent::Lost { entity, record, error, .. } => {
                    log(format_args!("error: record {record} is lost, and must be loaded again: {error}"));
                    // No op can do that for the globals.
                    if let Some(Err(error)) = entity.is_none().then(|| store.bind(server, Globals, record)) {
                        log(format_args!("error: {error}"));
                    }
                }
                _ => {}
            }
        }
    }
}

/// It outwaits the lease of a server that has crashed, which may be this one's last run, but no server that is running.
fn load(
    store: &mut Store,
    server: &mut Server,
    target: impl Target<Unchecked> + Copy,
    record: &RecordId,
) -> Result<(), StoreError> {
    let start = Instant::now();
    loop {
        store.bind(server, target, record.clone())?;
        match store.sync(server) {
            Err(error)
                if error.holder().is_some_and(|holder| !holder.is_connected) && start.elapsed() < LONGEST_WAIT =>
            {
                log(format_args!("{error}, which has gone; waiting for its lease to lapse"));
            }
            loaded => return loaded,
        }
    }
}
