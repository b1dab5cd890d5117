//! Reading, which is the same on a server, on a client and in a callback.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use cityrp_net::{Entity, LifecycleError, Schema, Var, World};

use crate::arguments::{self, on, required, text, text_or_null, var};
use crate::client::CLIENTS;
use crate::handles::enter;
use crate::server::{SERVERS, with_question};
use crate::status::*;
use crate::value::{Lender, cityrp_value};

/// An entity or a player, on the server or the client that gave it out. It goes stale when its entity goes.
pub type cityrp_entity = u64;

/// No entity.
pub const CITYRP_NONE: cityrp_entity = 0;
/// As a target, the globals.
pub const CITYRP_GLOBALS: cityrp_entity = 0xFFFF_FFFF;
/// As a target on a client, its own player, even before the manifest has said which that is.
pub const CITYRP_ME: cityrp_entity = 0xFFFF_FFFE;

/// A var. It stands for the name, so it serves on every server and client, and across reloads. 0 is none.
pub type cityrp_key = u64;

/// What a server or a client holds, for reading. It is their member `world`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct cityrp_world {
    /// Opaque, and 0 for none.
    pub id: u64,
}

/// An array of entities.
#[repr(C)]
#[allow(missing_docs)]
pub struct cityrp_entities {
    pub items: *const cityrp_entity,
    pub len: usize,
}

/// What there is to know of an entity besides its vars.
#[repr(C)]
pub struct cityrp_entity_info {
    /// The same on the server and on every client.
    pub index: u32,
    /// A player's UserID.
    pub user_id: u32,
    /// Whether it is a player.
    pub is_player: bool,
    /// Null if it has none.
    pub class_name: *const c_char,
}

/// A var's declaration.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct cityrp_var {
    /// Its key.
    pub key: cityrp_key,
    /// Its name.
    pub name: *const c_char,
    /// As in a schema file.
    pub scope: *const c_char,
    /// For people.
    pub codec: *const c_char,
    /// It is an event, a command, a request or the input, and so has no value to read.
    pub is_no_sync: bool,
    /// A client claims or sends it.
    pub is_client_owned: bool,
    /// Its owner's client may guess it.
    pub is_predictable: bool,
    /// It is a command that gets a reply.
    pub is_request: bool,
    /// A client sends it once a tick.
    pub is_input: bool,
    /// It can be sampled and rewound.
    pub is_smooth: bool,
}

/// An array of declarations.
#[repr(C)]
#[allow(missing_docs)]
pub struct cityrp_vars {
    pub items: *const cityrp_var,
    pub len: usize,
}

impl cityrp_world {
    fn read(self, call: impl FnOnce(Lender<'_>) -> Result) -> cityrp_status {
        guard(|| {
            with_question(self, |question| match (question, CLIENTS.find(self.id)) {
                (Some(question), _) => call(question.lender()),
                (None, Some(client)) => enter(&client, |client| call(client.lender())),
                (None, None) => {
                    let missing = |error: Error| Error::new(error.status, "`world` is of no live server or client");
                    enter(&*SERVERS.get(self.id).map_err(missing)?, |server| call(server.lender()))
                }
            })
        })
    }
}

pub(crate) fn handle(entity: Option<impl Into<Entity>>) -> cityrp_entity {
    entity.map_or(CITYRP_NONE, |entity| entity.into().to_bits())
}

fn find<'s>(schema: &'s Schema, name: &str) -> Result<&'s Var> {
    schema.var(name).ok_or_else(|| Error::new(CITYRP_ERROR_UNKNOWN, format_args!("there is no var {name:?}")))
}

/// Looks a var up by name. A client has those of its own schema at once, and the server's once it is ready.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_find_key(
    world: cityrp_world,
    name: *const c_char,
    key: Option<&mut MaybeUninit<cityrp_key>>,
) -> cityrp_status {
    world.read(|it| required(key)?(find(it.world.schema(), unsafe { text(name, "name") }?)?.name_hash()))
}

/// Every var.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_list_vars(world: cityrp_world, vars: Option<&mut MaybeUninit<cityrp_vars>>) -> cityrp_status {
    world.read(|it| {
        let (items, len) = it.array(it.world.schema().vars().iter().map(|var| cityrp_var {
            key: var.name_hash(),
            name: it.text(var.name()),
            scope: it.text(var.scope().name()),
            codec: it.text(var.codec().to_string()),
            is_no_sync: var.is_no_sync(),
            is_client_owned: var.is_client_owned(),
            is_predictable: var.is_predictable(),
            is_request: var.is_request(),
            is_input: var.is_input(),
            is_smooth: var.smooth().is_some(),
        }));
        required(vars)?(cityrp_vars { items, len })
    })
}

/// A var's value, or its default, or nil.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_get(
    world: cityrp_world,
    target: cityrp_entity,
    key: cityrp_key,
    value: Option<&mut MaybeUninit<cityrp_value>>,
) -> cityrp_status {
    world.read(|it| {
        let var = var(it.world, key)?;
        required(value)?(it.value_or_nil(on!(target, |target| it.world.get(target, &var))?))
    })
}

/// Whether a var has a value of its own, rather than its default.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_is_set(
    world: cityrp_world,
    target: cityrp_entity,
    key: cityrp_key,
    is_set: Option<&mut MaybeUninit<bool>>,
) -> cityrp_status {
    world.read(|it| {
        let var = var(it.world, key)?;
        required(is_set)?(on!(target, |target| it.world.is_set(target, &var))?)
    })
}

/// The entity or player at an index, or `CITYRP_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_entity_at(
    world: cityrp_world,
    index: u32,
    entity: Option<&mut MaybeUninit<cityrp_entity>>,
) -> cityrp_status {
    world.read(|it| required(entity)?(handle(it.world.entity(index))))
}

/// Describes an entity. One that has gone is `CITYRP_ERROR_STALE`, once it can no longer be read.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_describe(
    world: cityrp_world,
    entity: cityrp_entity,
    info: Option<&mut MaybeUninit<cityrp_entity_info>>,
) -> cityrp_status {
    world.read(|it| {
        let entity = arguments::entity(entity)?;
        if !it.world.is_readable(entity) {
            return Err(LifecycleError::StaleHandle.into());
        }
        let player = entity.as_player(it.world.schema().layout());
        required(info)?(cityrp_entity_info {
            index: entity.index(),
            user_id: player.and_then(|player| it.world.user_id(player)).unwrap_or(0),
            is_player: player.is_some(),
            class_name: it.world.class(entity).map_or(std::ptr::null(), |class| it.text(class)),
        })
    })
}

fn list(
    world: cityrp_world,
    out: Option<&mut MaybeUninit<cityrp_entities>>,
    entities: impl FnOnce(&World) -> Result<Vec<Entity>>,
) -> cityrp_status {
    world.read(|it| {
        let (items, len) = it.array(entities(it.world)?.into_iter().map(Entity::to_bits));
        required(out)?(cityrp_entities { items, len })
    })
}

/// The entities of a class, by index. With a null class it is every entity and player.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_list_entities(
    world: cityrp_world,
    class_name: *const c_char,
    entities: Option<&mut MaybeUninit<cityrp_entities>>,
) -> cityrp_status {
    list(world, entities, |world| {
        Ok(match unsafe { text_or_null(class_name, "class_name") }? {
            Some(class) => world.entities_of_class(class).collect(),
            None => world.entities().collect(),
        })
    })
}

/// Every player, by index.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_list_players(
    world: cityrp_world,
    players: Option<&mut MaybeUninit<cityrp_entities>>,
) -> cityrp_status {
    list(world, players, |world| Ok(world.players().map(Entity::from).collect()))
}
