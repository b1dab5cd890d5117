//! Filling a struct's fields from their vars.

use std::any::{Any, type_name};
use std::time::Duration;

use bevy_ecs::prelude::Entity;
use cityrp_net::{Client, Field, FieldVisitor, Input, Key, MappedField, NetVars, Schema, Server, Var, World};

use crate::EntityMap;
use crate::entities::Handle;

/// Where values are read.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// With what waits in a debounce window, as the component must have it.
    Server(&'a Server, &'a EntityMap),
    Rewound(&'a Server, &'a EntityMap, &'a Input),
    Client(&'a Client, &'a EntityMap),
    Sampled(&'a Client, &'a EntityMap, Duration),
}

impl<'a> Source<'a> {
    pub(crate) fn world(self) -> &'a World {
        match self {
            Self::Server(server, _) | Self::Rewound(server, ..) => server,
            Self::Client(client, _) | Self::Sampled(client, ..) => client,
        }
    }

    fn map(self) -> &'a EntityMap {
        let (Self::Server(_, map) | Self::Rewound(_, map, _) | Self::Client(_, map) | Self::Sampled(_, map, _)) = self;
        map
    }

    /// A var that the two ends disagree on counts as unset, and costs no other.
    fn get<T>(self, target: Option<Handle>, key: Key<T>) -> Option<T> {
        let value = match self {
            Self::Server(server, _) => server.latest(target, key),
            Self::Rewound(server, _, input) => server.rewind(input, target, key),
            Self::Client(client, _) => client.get(target, key),
            Self::Sampled(client, _, now) => client.sample(target, key, now),
        };
        value.ok().flatten()
    }
}

/// Which fields to fill.
#[derive(Clone, Copy)]
pub(crate) enum Fields<'a> {
    All,
    Mapped,
    Smooth,
    /// By position among the struct's stored vars.
    These(&'a [usize]),
}

pub(crate) fn fill<S: NetVars>(whole: &mut S, source: Source<'_>, target: Option<Handle>, fields: Fields<'_>) {
    S::visit_fields(&mut Filler { whole, source, target, fields, position: 0 });
}

struct Filler<'a, S> {
    whole: &'a mut S,
    source: Source<'a>,
    target: Option<Handle>,
    fields: Fields<'a>,
    position: usize,
}

impl<S> Filler<'_, S> {
    fn wants<T>(&mut self, key: Key<T>, is_mapped: bool) -> bool {
        self.position += 1;
        match self.fields {
            Fields::All => true,
            Fields::Mapped => is_mapped,
            Fields::Smooth => self.source.world().schema().var(key).is_some_and(|var| var.smooth().is_some()),
            Fields::These(positions) => positions.contains(&(self.position - 1)),
        }
    }
}

impl<S> FieldVisitor<S> for Filler<'_, S> {
    fn field<T>(&mut self, field: Field<S, T>) {
        if self.wants(field.key(), false) {
            // It fails only for a field that has nothing to fall back on, and that keeps its value.
            field.set(self.whole, self.source.get(self.target, field.key())).ok();
        }
    }

    fn mapped_field<E: 'static>(&mut self, field: MappedField<S, E>) {
        if self.wants(field.key(), true)
            && let Some(entity) = (field.get_mut(self.whole) as &mut dyn Any).downcast_mut::<Option<Entity>>()
        {
            *entity = self.source.get(self.target, field.key()).and_then(|handle| self.source.map().entity(handle));
        }
    }
}

#[inline]
pub(crate) fn mapped<S, E: 'static>(field: &MappedField<S, E>, whole: &S) -> Option<Entity> {
    *(field.get(whole) as &dyn Any).downcast_ref()?
}

/// A struct's stored vars, and whether the field of each can leave it unset.
///
/// # Panics
///
/// If a mapped field holds anything but Bevy's `Entity`.
pub(crate) fn survey<S: NetVars>(schema: &Schema) -> Vec<(Var, bool)> {
    struct Survey<'a>(&'a Schema, Vec<(Var, bool)>);

    impl<S> FieldVisitor<S> for Survey<'_> {
        fn field<T>(&mut self, field: Field<S, T>) {
            self.1.extend(self.0.var(field.key()).map(|var| (var.clone(), field.is_optional())));
        }

        fn mapped_field<E: 'static>(&mut self, field: MappedField<S, E>) {
            let is_entity = (&None::<E> as &dyn Any).is::<Option<Entity>>();
            assert!(
                is_entity,
                "a mapped field of `{}` holds `{}`, not Bevy's `Entity`",
                type_name::<S>(),
                type_name::<E>()
            );
            self.1.extend(self.0.var(field.key()).map(|var| (var.clone(), true)));
        }
    }

    let mut survey = Survey(schema, Vec::new());
    S::visit_fields(&mut survey);
    survey.1
}
