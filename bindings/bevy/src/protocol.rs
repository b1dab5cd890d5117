//! The app's declarations, and what they come to once they are sealed.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::world::CommandQueue;
use bevy_platform::collections::HashMap;
use bevy_time::{Real, Time};
use cityrp_net::{Answer, Input, NetVars, Notice, Registry, Schema, Scope, Var, Verdict};

use crate::kind::Kind;
use crate::{Failed, NetError, Question, StaticKey};

/// It is given the sender and the target. `None` if the value is not of the type.
type CallReader = Arc<dyn Fn(&Notice, (Entity, Entity), &mut CommandQueue) -> Option<()> + Send + Sync>;

/// Turns what has arrived for a var into the game's own type, and queues its delivery.
#[derive(Clone)]
pub(crate) enum Reader {
    Event(Arc<dyn Fn(&Notice, Option<Entity>, &mut CommandQueue) + Send + Sync>),
    Command(CallReader),
    Request(CallReader, Arc<dyn Fn(&Answer, Option<Entity>, &mut CommandQueue) + Send + Sync>),
    Input(Arc<dyn Fn(Input, Entity, &mut CommandQueue) + Send + Sync>),
}

type Decides<T> = Arc<dyn Fn(&Question) -> T + Send + Sync>;

/// One of the game's answers about a var.
#[derive(Clone)]
pub(crate) enum Ruling {
    MaySee(Decides<bool>),
    Omits(Decides<bool>),
    Judge(Decides<Verdict>),
    Priority(Decides<f32>),
}

/// What the plugin does with one var.
#[derive(Default)]
pub(crate) struct Use {
    /// The kind that it belongs to, and its position among that kind's vars.
    pub(crate) field: Option<(usize, usize)>,
    pub(crate) reader: Option<Reader>,
    pub(crate) rulings: Vec<Ruling>,
}

/// Keys, by the type of the message that arrives.
type Keys = HashMap<TypeId, Arc<dyn Any + Send + Sync>>;

#[derive(Resource, Default)]
pub(crate) struct Declarations {
    registry: Registry,
    kinds: Vec<Kind>,
    readers: Vec<(&'static str, Reader)>,
    keys: Keys,
    rulings: Vec<(Box<dyn Fn(&Schema) -> Result<u64, NetError> + Send + Sync>, Ruling)>,
}

pub(crate) struct Protocol {
    pub(crate) schema: Schema,
    pub(crate) kinds: Vec<Kind>,
    uses: HashMap<u64, Use>,
    keys: Keys,
}

impl Declarations {
    pub(crate) fn registry(&mut self) -> &mut Registry {
        &mut self.registry
    }

    /// Its number, or `None` if it was added before.
    pub(crate) fn add_kind<T: NetVars + 'static>(&mut self, kind: Kind) -> Option<usize> {
        self.kinds.iter().all(|known| known.type_id != kind.type_id).then(|| {
            T::register(&mut self.registry);
            self.kinds.push(kind);
            self.kinds.len() - 1
        })
    }

    pub(crate) fn add_message<M: 'static>(&mut self, name: &'static str, key: impl Any + Send + Sync, reader: Reader) {
        let is_new = self.keys.insert(TypeId::of::<M>(), Arc::new(key)).is_none();
        assert!(is_new, "`{}` is declared twice: give {name:?} a type of its own", type_name::<M>());
        assert!(self.readers.iter().all(|(known, _)| *known != name), "two types are declared as {name:?}");
        self.readers.push((name, reader));
    }

    pub(crate) fn add_ruling(&mut self, key: impl StaticKey, ruling: Ruling) {
        let unknown =
            || NetError::Misuse("a filter, omission, judge or priority is for a var that is not declared".into());
        self.rulings.push((Box::new(move |schema| schema.var(key).map(Var::name_hash).ok_or_else(unknown)), ruling));
    }

    pub(crate) fn seal(world: &World) -> Result<Protocol, NetError> {
        match world.get_resource::<Self>() {
            Some(this) if world.contains_resource::<Messages<Failed>>() && world.contains_resource::<Time<Real>>() => {
                this.to_protocol()
            }
            _ => Err(NetError::Misuse("the app needs `NetPlugin` and Bevy's `TimePlugin`".into())),
        }
    }

    fn to_protocol(&self) -> Result<Protocol, NetError> {
        let (mut registry, mut kinds) = (self.registry.clone(), self.kinds.clone());
        let declared = registry.seal()?;
        let flags: Vec<_> = kinds.iter().map(|kind| kind.flag(&declared)).collect();
        for (kind, flag) in kinds.iter().zip(&flags) {
            if let Some(flag) = flag {
                registry.var(flag).scope(Scope::Entity).bool();
                if declared.var(flag).is_some() || flags.iter().flatten().filter(|other| *other == flag).count() > 1 {
                    return Err(NetError::Misuse(format!(
                        "{flag:?} is taken: give `{}` a prefix of its own",
                        kind.name
                    )));
                }
            }
        }
        let schema = registry.seal()?;

        let mut uses = HashMap::<u64, Use>::new();
        for (number, (kind, flag)) in kinds.iter_mut().zip(flags).enumerate() {
            kind.bind(&schema, flag.as_deref());
            for (position, var) in kind.vars().iter().enumerate() {
                if uses.entry(var.name_hash()).or_default().field.replace((number, position)).is_some() {
                    return Err(NetError::Misuse(format!("the var {:?} is a field of two structs", var.name())));
                }
            }
        }
        for (var, reader) in self.readers.iter().filter_map(|(name, reader)| Some((schema.var(*name)?, reader))) {
            uses.entry(var.name_hash()).or_default().reader = Some(reader.clone());
        }
        for (find, ruling) in &self.rulings {
            uses.entry(find(&schema)?).or_default().rulings.push(ruling.clone());
        }
        Ok(Protocol { schema, kinds, uses, keys: self.keys.clone() })
    }
}

impl Protocol {
    pub(crate) fn use_of(&self, var: u64) -> Option<&Use> {
        self.uses.get(&var)
    }

    pub(crate) fn reader(&self, var: &Var) -> Option<&Reader> {
        self.use_of(var.name_hash())?.reader.as_ref()
    }

    /// The key of the var whose values arrive as an `M`.
    pub(crate) fn key<M: 'static, K: Copy + 'static>(&self) -> Result<K, NetError> {
        let key = self.keys.get(&TypeId::of::<M>()).and_then(|key| key.downcast_ref().copied());
        key.ok_or_else(|| NetError::Misuse(format!("`{}` was not declared before the start", type_name::<M>())))
    }

    pub(crate) fn kind_of<T: 'static>(&self) -> Option<&Kind> {
        self.kinds.iter().find(|kind| kind.type_id == TypeId::of::<T>())
    }
}
