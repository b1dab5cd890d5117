//! Random schemas, and random changes to them.

use cityrp_net::{Audience, Descriptor, Features, Layout, Lifecycle, Registry, Schema, Scope, Value};
use fastrand::Rng;

use crate::random;

pub const CLASSES: [&str; 3] = ["crate", "door", "lamp"];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    State,
    Event,
    Predicted,
    Claimed,
    Command,
    Request,
}

const ROLES: [Role; 8] =
    [Role::State, Role::State, Role::State, Role::Event, Role::Predicted, Role::Claimed, Role::Claimed, Role::Command];

struct Declaration {
    name: String,
    role: Role,
    scope: Scope,
    audience: Audience,
    codec: Descriptor,
    default: Option<Value>,
}

pub struct Plan {
    lifecycle: Lifecycle,
    layout: Layout,
    classes: usize,
    vars: Vec<Declaration>,
    declared: usize,
    /// Most vars are lists, for a game with patches.
    has_lists: bool,
    /// Entities too have vars that a client writes, and there are requests.
    has_calls: bool,
}

impl Plan {
    /// Few indexes and narrow UserIDs, so that slots are reused and UserIDs wrap.
    pub fn new(rng: &mut Rng, lifecycle: Lifecycle, features: Features) -> Self {
        let (has_lists, has_calls) = (features.contains(Features::PATCHES), features.contains(Features::CALLS));
        let layout = Layout::new(rng.u32(2..=4), rng.u32(3..=4)).unwrap().with_user_id_bits(rng.u32(8..=32)).unwrap();
        let mut plan = Self {
            lifecycle,
            layout,
            classes: rng.usize(..=CLASSES.len()),
            vars: Vec::new(),
            declared: 0,
            has_lists,
            has_calls,
        };
        let more: &[Role] = if has_calls { &[Role::Request, Role::Request, Role::Predicted] } else { &[] };
        plan.vars = ROLES.iter().chain(more).map(|&role| plan.declare(rng, role)).collect();
        plan
    }

    fn declare(&mut self, rng: &mut Rng, role: Role) -> Declaration {
        let needs_bound = matches!(role, Role::Claimed | Role::Command | Role::Request);
        let codec = match rng.u8(..8) {
            0 => Descriptor::Entity,
            1 => Descriptor::Player,
            _ => std::iter::repeat_with(|| random::codec(rng))
                .find(|codec| !needs_bound || codec.max_bits(self.layout).is_some())
                .unwrap(),
        };
        let list = Descriptor::list(codec.clone(), 20);
        let codec = if self.has_lists && list.check().is_ok() && rng.u8(..4) != 0 { list } else { codec };
        let scope = match role {
            _ if self.has_calls && rng.bool() => Scope::Entity,
            Role::Predicted => Scope::LocalPlayer,
            Role::Claimed | Role::Command | Role::Request => [Scope::Player, Scope::LocalPlayer][rng.usize(..2)],
            Role::State | Role::Event => rng.choice(Scope::ALL).unwrap(),
        };
        let can_have_default = !matches!(codec, Descriptor::Entity | Descriptor::Player);
        let default = (can_have_default && rng.u8(..3) == 0).then(|| random::value(rng, &codec, self.layout));
        let audience = if role == Role::State && rng.bool() { Audience::Pvs } else { Audience::Broadcast };
        let audience = if role == Role::Predicted && scope == Scope::Entity { Audience::Owner } else { audience };
        self.declared += 1;
        // A random first letter makes a new var shift the ids of the others.
        Declaration { name: format!("{}{}", rng.lowercase(), self.declared), role, scope, audience, codec, default }
    }

    /// Adds a var, drops one, declares a state var afresh under its old name, or changes the classes.
    pub fn change(&mut self, rng: &mut Rng) {
        let (at, role) = (rng.usize(..self.vars.len()), rng.choice(ROLES).unwrap());
        match rng.u8(..4) {
            0 if self.vars.len() > 4 => drop(self.vars.remove(at)),
            1 if self.vars[at].role == Role::State => {
                self.vars[at] = Declaration { name: self.vars[at].name.clone(), ..self.declare(rng, Role::State) }
            }
            2 => self.classes = rng.usize(..=CLASSES.len()),
            _ => {
                let var = self.declare(rng, role);
                self.vars.push(var);
            }
        }
    }

    pub fn seal(&self) -> Schema {
        let mut registry = Registry::new();
        registry.layout(self.layout).lifecycle(self.lifecycle);
        for class in &CLASSES[CLASSES.len() - self.classes..] {
            registry.class(class);
        }
        for var in &self.vars {
            let builder = registry.var(&var.name).scope(var.scope).send(var.audience.clone()).codec(var.codec.clone());
            let builder = match var.role {
                Role::State => builder,
                Role::Event => builder.no_sync(),
                Role::Predicted => builder.predictable(),
                Role::Claimed => builder.client_owned().debounce(0.3),
                Role::Command => builder.no_sync().client_owned(),
                Role::Request => builder.request(Descriptor::UInteger(8)),
            };
            if let Some(default) = &var.default {
                builder.default(default.clone());
            }
        }
        registry.seal().unwrap()
    }
}
