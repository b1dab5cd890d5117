//! Setting vars from components and resources.

use bevy_app::App;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use cityrp_net::{Field, FieldVisitor, Key, MappedField, NetVars, VarErrorKind};

use super::{NetServer, Pending};
use crate::kind::Place;
use crate::{Failed, NetComponent, NetId, fields};

/// Ticks are tested this many at a time, which the compiler can do in vector registers.
const BLOCK: usize = 64;

pub(crate) fn watch<T: NetComponent>(app: &mut App, kind: usize) {
    app.add_observer(move |added: On<Add<T>>, pending: Option<ResMut<Pending>>| {
        pending.into_iter().for_each(|mut pending| pending.components.push((added.entity, kind)));
    })
    .add_observer(move |removed: On<Remove<T>>, pending: Option<ResMut<Pending>>| {
        pending.into_iter().for_each(|mut pending| pending.components.push((removed.entity, kind)));
    });
}

/// Calls `visit` for each component that has changed since the system last ran.
pub(super) fn for_changed<T: Component>(
    query: &Query<(Entity, &NetId, Ref<T>)>,
    mut visit: impl FnMut(Entity, NetId, &T),
) {
    let Ok(tables) = query.contiguous_iter() else {
        return query.iter().filter(|(.., it)| it.is_changed()).for_each(|(entity, id, it)| visit(entity, *id, &it));
    };
    for (entities, ids, column) in tables {
        let (values, ticks) = ContiguousRef::split(column);
        if ticks.summary_tick_is_changed() == Some(false) {
            continue;
        }
        let is_new = |tick: &Tick| tick.is_newer_than(ticks.last_run(), ticks.this_run());
        for (start, block) in (0..).step_by(BLOCK).zip(ticks.changed().chunks(BLOCK)) {
            if block.iter().fold(false, |any, tick| any | is_new(tick)) {
                let rows = (start..).zip(block).filter(|(_, tick)| is_new(tick));
                rows.for_each(|(row, _)| visit(entities[row], ids[row], &values[row]));
            }
        }
    }
}

pub(crate) fn write_components<T: NetComponent>(
    kind: usize,
) -> impl Fn(If<ResMut<NetServer>>, Query<(Entity, &NetId, Ref<T>)>) {
    move |server, query| {
        let server = server.0.into_inner();
        for_changed(&query, |entity, id, whole| server.write(whole, Some((entity, id.0)), kind));
    }
}

pub(crate) fn write_resource<T: NetVars + Resource>(
    kind: usize,
) -> impl Fn(If<ResMut<NetServer>>, Option<Res<T>>, Local<bool>) {
    move |mut server, resource, mut was_there| match (std::mem::replace(&mut *was_there, resource.is_some()), resource)
    {
        (_, Some(whole)) if whole.is_changed() => server.write(&*whole, None, kind),
        (true, None) => server.clear(None, kind),
        _ => {}
    }
}

impl NetServer {
    /// Sets each field's var. The server compares them once encoded, so only those that differ travel.
    #[inline]
    pub(crate) fn write<S: NetVars>(&mut self, whole: &S, place: Place, kind: usize) {
        S::visit_fields(&mut Writer { server: self, whole, place, kind });
    }

    pub(super) fn write_entity(&mut self, world: &World, entity: Entity) {
        for kind in 0..self.protocol.kinds.len() {
            if (self.protocol.kinds[kind].is_on)(world, Some(entity)) {
                self.write_kind(world, Some(entity), kind);
            }
        }
    }

    pub(super) fn write_presence(&mut self, world: &World, entity: Entity, kind: usize) {
        if (self.protocol.kinds[kind].is_on)(world, Some(entity)) {
            self.write_kind(world, Some(entity), kind);
        } else if let Some(handle) = self.map.handle(entity) {
            self.clear(Some((entity, handle)), kind);
        }
    }

    /// Sets the vars of a component or a resource, and its flag.
    pub(super) fn write_kind(&mut self, world: &World, holder: Option<Entity>, number: usize) {
        let (place, kind) =
            (holder.and_then(|entity| Some((entity, self.map.handle(entity)?))), &self.protocol.kinds[number]);
        if place.is_some() == holder.is_some() && (kind.is_on)(world, holder) {
            let write = kind.write;
            let flagged =
                kind.flag_var().map(|flag| self.core.set(place.map(|it| it.1), flag, cityrp_net::Value::from(true)));
            self.note(holder, flagged.and_then(Result::err));
            write(world, self, place, number);
        }
    }

    fn clear(&mut self, place: Place, kind: usize) {
        let (entity, target) = place.unzip();
        for var in self.protocol.clone().kinds[kind].vars() {
            // A var that could not be set here need not be cleared.
            if self.core.latest(target, var).is_ok() {
                let cleared = self.core.clear(target, var);
                self.note(entity, cleared.err());
            }
        }
    }

    /// A player who has left keeps its entity a little longer, and the game need not know.
    #[inline]
    fn note(&mut self, entity: Option<Entity>, error: Option<cityrp_net::VarError>) {
        if let Some(error) = error.filter(|error| error.kind() != VarErrorKind::StaleHandle) {
            self.failures.push(Failed::new(entity, error));
        }
    }
}

struct Writer<'a, S> {
    server: &'a mut NetServer,
    whole: &'a S,
    place: Place,
    kind: usize,
}

impl<S> Writer<'_, S> {
    #[inline(always)]
    fn set<T>(&mut self, key: Key<T>, value: Option<&T>) {
        let (entity, target) = self.place.unzip();
        let outcome = match value {
            Some(value) => self.server.core.set(target, key, value),
            None => self.server.core.clear(target, key),
        };
        self.server.note(entity, outcome.err());
    }
}

impl<S> FieldVisitor<S> for Writer<'_, S> {
    #[inline(always)]
    fn field<T>(&mut self, field: Field<S, T>) {
        self.set(field.key(), field.get(self.whole));
    }

    fn mapped_field<E: 'static>(&mut self, field: MappedField<S, E>) {
        let target = fields::mapped(&field, self.whole);
        let handle = target.and_then(|target| self.server.map.handle(target));
        target.into_iter().for_each(|target| self.server.references.note(target, self.place.map(|it| it.0), self.kind));
        self.set(field.key(), handle.filter(|&handle| self.server.core.contains(handle)).as_ref());
    }
}
