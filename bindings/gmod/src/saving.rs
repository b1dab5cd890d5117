//! What Lua can ask of the store.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use cityrp_net::Server;
use cityrp_store::{Migration, RecordId, SavedRecord, Store, StoreConfig, StoreEvent};

use crate::atoms::{Reply, Request};
use crate::game::read_place;

pub struct Saving {
    store: Store,
    /// Those that Lua has been told of, and has not refunded.
    leftovers: BTreeMap<RecordId, SavedRecord>,
}

fn read_record(request: &mut Request) -> Result<RecordId> {
    Ok(RecordId::new(request.text()?, request.text()?))
}

fn push_record<'r>(reply: &'r mut Reply, record: &RecordId) -> &'r mut Reply {
    reply.push(record.namespace()).push(record.key())
}

/// The game lets Lua write only in its data folder, and this must not be a way around that.
fn location(name: String) -> Result<String> {
    if name.starts_with("postgres://") || name.starts_with("postgresql://") {
        return Ok(name);
    }
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    ensure!(!name.is_empty() && name.bytes().all(is_plain), "a store's name has only letters, digits, _ and -");
    Ok(format!("garrysmod/data/{name}.db"))
}

impl Saving {
    pub fn open(server: &mut Server, request: &mut Request) -> Result<Self> {
        let (location, mut config) = (location(request.text()?)?, StoreConfig::default());
        if let Some(server_name) = request.optional(Request::text)? {
            config = config.server_name(server_name);
        }
        Ok(Self { store: Store::with_config(location, server, config)?, leftovers: BTreeMap::new() })
    }

    pub fn sync(&mut self, server: &mut Server) -> Result<()> {
        Ok(self.store.sync(server)?)
    }

    pub fn run(&mut self, server: &mut Server, request: &mut Request, reply: &mut Reply) -> Result<()> {
        let store = &mut self.store;
        match request.text()?.as_str() {
            "update" => store.update(server).into_iter().for_each(|event| self.report(server, event, reply)),
            "sync" => self.sync(server)?,
            "bind" => {
                let place = read_place(server, request)?;
                store.bind(server, place, read_record(request)?)?;
            }
            "create" => {
                let place = read_place(server, request)?;
                reply.push(store.create(server, place, &request.text()?, &request.text()?)?.key());
            }
            "unbind" => {
                let place = read_place(server, request)?;
                store.unbind(server, place)?;
            }
            "loaded" => _ = reply.push(store.loaded(server, read_place(server, request)?).is_some()),
            "delete" => store.delete(server, &read_record(request)?)?,
            "find_leftovers" => store.find_leftovers(server, &request.text()?, &request.text()?)?,
            "refund" => _ = reply.push(self.refund(server, request)?),
            "rename" => {
                let history = request.rest(|it| Ok(Migration::rename(it.text()?, it.text()?, it.text()?)))?;
                for misfit in store.migrate(server, &history)? {
                    reply.push("problem").push(misfit.to_string());
                }
            }
            other => bail!("the store has no call {other:?}"),
        }
        Ok(())
    }

    fn refund(&mut self, server: &mut Server, request: &mut Request) -> Result<bool> {
        let (record, payee) = (read_record(request)?, read_place(server, request)?);
        let (name, value) = (request.text()?, request.value()?);
        let Some(leftover) = self.leftovers.get(&record) else { return Ok(false) };
        let is_paid = self.store.refund(server, leftover, |server| server.set(payee, &name, value).map(drop))?;
        self.leftovers.remove(&record);
        Ok(is_paid)
    }

    fn report(&mut self, server: &Server, event: StoreEvent, reply: &mut Reply) {
        let is_there = |place: Option<_>| place.is_none_or(|entity: cityrp_net::Entity| server.contains(entity));
        match event {
            StoreEvent::Loaded { entity, record, last_session, .. } if is_there(entity) => {
                push_record(reply.push("loaded").push(entity), &record);
                match last_session {
                    Some(session) => reply.push(session.world() as f64),
                    None => reply.push(false),
                };
            }
            StoreEvent::LoadFailed { entity, record, error, .. } | StoreEvent::Lost { entity, record, error, .. }
                if is_there(entity) =>
            {
                push_record(reply.push("failed").push(entity), &record).push(error.to_string());
            }
            StoreEvent::Leftover(leftover) => {
                push_record(reply.push("leftover"), leftover.id()).push(leftover.session().world() as f64);
                reply.push(leftover.values().len() as u32);
                leftover.values().iter().for_each(|saved| _ = reply.push(saved.name()).value(&saved.value()));
                self.leftovers.insert(leftover.id().clone(), leftover);
            }
            StoreEvent::Misfit(misfit) => _ = reply.push("problem").push(misfit.to_string()),
            StoreEvent::SaveFailed(error) | StoreEvent::SaveDropped { error, .. } => {
                reply.push("problem").push(format!("a save has failed: {error}"));
            }
            StoreEvent::SearchFailed(error) => {
                reply.push("problem").push(format!("a search for leftovers has failed: {error}"));
            }
            _ => {}
        }
    }
}
