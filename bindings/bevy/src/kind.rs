//! A replicated component or resource, with its type erased.

use std::any::{TypeId, type_name};

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::world::CommandQueue;
use cityrp_net::marker::{OnEntity, OnGlobals, OnPlayer};
use cityrp_net::{Globals, NetVars, Schema, Scope, Var};

use crate::entities::{Handle, edit};
use crate::fields::{self, Fields, Source};
use crate::server::NetServer;

/// A struct that derives `Component` and `NetVars`, and whose vars are on an entity or a player.
pub trait NetComponent: Component<Mutability = Mutable> + NetVars<On: OnEntities> {}

impl<T: Component<Mutability = Mutable> + NetVars<On: OnEntities>> NetComponent for T {}

/// The scopes that a component can have. It is not exported, so it is sealed.
#[diagnostic::on_unimplemented(message = "these vars are globals", note = "use `replicate_resource`")]
pub trait OnEntities {
    fn read<T: NetVars<On = Self>>(world: &cityrp_net::World, entity: Handle) -> Option<T>;
}

impl OnEntities for OnEntity {
    fn read<T: NetVars<On = Self>>(world: &cityrp_net::World, entity: Handle) -> Option<T> {
        T::read(world, entity).ok()
    }
}

impl OnEntities for OnPlayer {
    fn read<T: NetVars<On = Self>>(world: &cityrp_net::World, entity: Handle) -> Option<T> {
        T::read(world, entity.as_player(world.schema().layout())?).ok()
    }
}

/// A component as its vars have it, with its entities mapped.
pub(crate) fn read<T: NetComponent>(source: Source<'_>, entity: Handle) -> Option<T> {
    let mut whole = T::On::read(source.world(), entity)?;
    fields::fill(&mut whole, source, Some(entity), Fields::Mapped);
    Some(whole)
}

/// An entity in both worlds, or `None` for the globals.
pub(crate) type Place = Option<(Entity, Handle)>;

#[derive(Clone)]
pub(crate) struct Kind {
    pub(crate) type_id: TypeId,
    pub(crate) name: &'static str,
    pub(crate) class: Option<&'static str>,
    pub(crate) is_resource: bool,
    prefix: &'static str,
    survey: fn(&Schema) -> Vec<(Var, bool)>,
    /// Those of its fields in order, and then its flag if it has one.
    vars: Vec<Var>,
    has_flag: bool,
    /// Whether the entity has it, or for `None` the world.
    pub(crate) is_on: fn(&World, Option<Entity>) -> bool,
    /// Sets its vars from it, if the world has it there. It is given the kind's number.
    pub(crate) write: fn(&World, &mut NetServer, Place, usize),
    /// Sets some fields from their vars, or queues its insertion.
    pub(crate) update: fn(&mut World, Source<'_>, Place, Fields<'_>, &mut CommandQueue),
    pub(crate) remove: fn(&World, Entity, &mut CommandQueue),
}

impl Kind {
    pub(crate) fn component<T: NetComponent>() -> Self {
        Self {
            is_on: |world, entity| entity.is_some_and(|entity| world.get::<T>(entity).is_some()),
            write: |world, server, place, kind| {
                if let Some(whole) = place.and_then(|(entity, _)| world.get::<T>(entity)) {
                    server.write(whole, place, kind);
                }
            },
            update: |world, source, place, changed, queue| {
                let Some((entity, handle)) = place else { return };
                if let Some(mut whole) = world.get_mut::<T>(entity) {
                    fields::fill(&mut *whole, source, Some(handle), changed);
                } else if let Some(whole) = read::<T>(source, handle) {
                    queue.push(edit(entity, |mut entity| _ = entity.insert(whole)));
                }
            },
            is_resource: false,
            ..Self::of::<T>()
        }
    }

    pub(crate) fn resource<T: NetVars<On = OnGlobals> + Resource<Mutability = Mutable>>() -> Self {
        Self {
            is_on: |world, entity| entity.is_none() && world.contains_resource::<T>(),
            write: |world, server, _, kind| {
                world.get_resource::<T>().into_iter().for_each(|it| server.write(it, None, kind))
            },
            update: |world, source, _, changed, queue| {
                if let Some(mut whole) = world.get_resource_mut::<T>() {
                    fields::fill(&mut *whole, source, None, changed);
                } else if let Ok(mut whole) = T::read(source.world(), Globals) {
                    fields::fill(&mut whole, source, None, Fields::Mapped);
                    queue.push(|world: &mut World| world.insert_resource(whole));
                }
            },
            ..Self::of::<T>()
        }
    }

    fn of<T: NetVars + Component>() -> Self {
        Self {
            type_id: TypeId::of::<T>(),
            name: type_name::<T>(),
            class: T::CLASSES.first().copied(),
            is_resource: true,
            prefix: T::PREFIX,
            survey: fields::survey::<T>,
            vars: Vec::new(),
            has_flag: false,
            is_on: |_, _| false,
            write: |_, _, _, _| {},
            update: |_, _, _, _, _| {},
            remove: |world, entity, queue| {
                if world.get::<T>(entity).is_some() {
                    queue.push(edit(entity, |mut entity| _ = entity.remove::<T>()));
                }
            },
        }
    }

    /// A client has a component while any of its vars is set. This names one more var, if that would not show it to
    /// all who may know. One that is wholly secret gets none, since its presence is a secret too.
    pub(crate) fn flag(&self, schema: &Schema) -> Option<String> {
        let vars = (self.survey)(schema);
        let is_public =
            |var: &Var| !var.audience().is_secret() && var.scope() != Scope::LocalPlayer && var.id().is_some();
        let mut public = vars.iter().filter(|(var, _)| is_public(var)).peekable();
        let is_needed = vars.is_empty() || (public.peek().is_some() && public.all(|&(_, is_optional)| is_optional));
        (is_needed && !self.is_resource).then(|| format!("has.{}", self.prefix))
    }

    pub(crate) fn bind(&mut self, schema: &Schema, flag: Option<&str>) {
        let fields = (self.survey)(schema).into_iter().map(|(var, _)| var);
        self.vars = fields.chain(flag.and_then(|flag| schema.var(flag)).cloned()).collect();
        self.has_flag = flag.is_some();
    }

    pub(crate) fn vars(&self) -> &[Var] {
        &self.vars
    }

    /// Whether its vars say that an entity has it.
    pub(crate) fn is_set(&self, world: &cityrp_net::World, entity: Handle) -> bool {
        self.vars.iter().any(|var| world.is_set(entity, var) == Ok(true))
    }

    pub(crate) fn flag_var(&self) -> Option<&Var> {
        self.vars.last().filter(|_| self.has_flag)
    }
}
