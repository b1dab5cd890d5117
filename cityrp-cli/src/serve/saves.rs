//! `cityrp serve --store`.

use std::path::Path;

use anyhow::Result;
use cityrp_net::harness::Op;
use cityrp_net::{Globals, Player, Server};
use cityrp_store::{RecordId, Store, StoreError, StoreEvent};

use crate::process::log;

/// With no store, every call does nothing.
#[derive(Default)]
pub(super) struct Saves {
    store: Option<Store>,
    /// A failing save is tried each second, and is worth one line.
    last_failure: Option<StoreError>,
}

impl Saves {
    /// Loads the globals.
    pub(super) fn open(path: Option<&Path>, server: &mut Server) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        if !server.schema().vars().iter().any(|var| var.is_persistent()) {
            log("warning: no var is declared persist, so no value will be saved");
        }
        let mut store = Store::open(path, server)?;
        for player in server.players().collect::<Vec<_>>() {
            store.unbind(server, player)?;
        }
        store.bind(server, Globals, RecordId::new("globals", ""))?;
        store.sync(server)?;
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
        let (Op::Join { slot: index, .. } | Op::Spawn { entity: index, .. }) = op else { return Ok(()) };
        let (Some(store), Some(entity)) = (&mut self.store, server.entity(*index)) else { return Ok(()) };
        let Some(record) = record else { return Ok(store.unbind(server, entity)?) };
        store.bind(server, entity, record)?;
        Ok(store.sync(server)?)
    }

    pub(super) fn sync(&mut self, server: &mut Server) -> Result<(), StoreError> {
        self.store.as_mut().map_or(Ok(()), |store| store.sync(server))
    }

    pub(super) fn update(&mut self, server: &mut Server) {
        for event in self.store.as_mut().map(|store| store.update(server)).unwrap_or_default() {
            match event {
                StoreEvent::Misfit(misfit) => log(format_args!("warning: {misfit}")),
                StoreEvent::LoadFailed { record, error, .. } => {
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
                _ => {}
            }
        }
    }
}
