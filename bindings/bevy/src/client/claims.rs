//! A client claims or guesses a var by changing its field.

use bevy_ecs::prelude::*;
use cityrp_net::{Field, FieldVisitor, Key, MappedField, Value};

use super::NetClient;
use crate::entities::Handle;
use crate::{Failed, NetComponent, NetId, Owned, fields};

pub(crate) fn claim<T: NetComponent>(
    kind: usize,
) -> impl Fn(If<ResMut<NetClient>>, Query<(Entity, &NetId, &T), (Changed<T>, With<Owned>)>, Commands) {
    move |mut client, changed, mut commands| {
        if !client.protocol.kinds[kind].vars().iter().any(is_writable) {
            return;
        }
        for (entity, id, whole) in &changed {
            // The plugin's own changes are alike with this, and so are no claims.
            let Some(sent) = client.read::<T>(id.0) else { continue };
            let mut claimant = Claimant { client: &mut client, entity: id.0, whole, sent, errors: Vec::new() };
            T::visit_fields(&mut claimant);
            for error in claimant.errors {
                commands.queue(move |world: &mut World| Failed::new(Some(entity), error).report(world));
            }
        }
    }
}

fn is_writable(var: &cityrp_net::Var) -> bool {
    var.is_client_owned() || var.is_predictable()
}

struct Claimant<'a, S> {
    client: &'a mut NetClient,
    entity: Handle,
    whole: &'a S,
    sent: S,
    errors: Vec<cityrp_net::VarError>,
}

impl<S> Claimant<'_, S> {
    fn set<T>(&mut self, key: Key<T>, value: Option<&T>, is_alike: impl FnOnce(&cityrp_net::Var, &S) -> bool) {
        let core = &mut self.client.core;
        let Some(var) = core.schema().var(key).filter(|var| is_writable(var) && !is_alike(var, &self.sent)).cloned()
        else {
            return;
        };
        let outcome = match value {
            Some(value) => core.set_on(self.entity, key, value),
            None => core.set_on(self.entity, &var, Value::Nil),
        };
        self.errors.extend(outcome.err());
    }
}

impl<S> FieldVisitor<S> for Claimant<'_, S> {
    fn field<T>(&mut self, field: Field<S, T>) {
        let whole = self.whole;
        self.set(field.key(), field.get(whole), |var, sent| field.is_alike(var, whole, sent));
    }

    fn mapped_field<E: 'static>(&mut self, field: MappedField<S, E>) {
        let target = fields::mapped(&field, self.whole);
        let handle = target.and_then(|target| self.client.map.handle(target));
        self.set(field.key(), handle.as_ref(), |_, sent| fields::mapped(&field, sent) == target);
    }
}
