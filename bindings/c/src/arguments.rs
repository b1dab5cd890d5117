//! Checking what C passes.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::time::Duration;

use cityrp_net::{Entity, Features, Player, Var, World};

use crate::status::*;
use crate::world::{CITYRP_GLOBALS, CITYRP_ME, CITYRP_NONE, cityrp_entity, cityrp_key};

/// Far beyond any clock's time, and far within what can be added to one.
const MOST_SECONDS: f64 = 1e12;

pub(crate) fn null(name: &str) -> Error {
    Error::new(CITYRP_ERROR_NULL, format_args!("`{name}` is null"))
}

pub(crate) fn bad(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(CITYRP_ERROR_ARGUMENT, format_args!("`{name}`: {cause}"))
}

/// Where a result must go. Ask before acting, so that a null changes nothing.
pub(crate) fn required<T>(out: Option<&mut MaybeUninit<T>>) -> Result<impl FnOnce(T) -> Result> {
    let out = out.ok_or_else(|| Error::new(CITYRP_ERROR_NULL, "the pointer for the result is null"))?;
    Ok(|value| optional(Some(out), value))
}

/// Gives a result that the caller need not want.
pub(crate) fn optional<T>(out: Option<&mut MaybeUninit<T>>, value: T) -> Result {
    if let Some(out) = out {
        out.write(value);
    }
    Ok(())
}

pub(crate) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    unsafe { text_or_null(text, name) }?.ok_or_else(|| null(name))
}

pub(crate) unsafe fn text_or_null<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str().map_err(|error| bad(name, error))).transpose()
}

/// An empty array can be null.
pub(crate) unsafe fn slice<'a, T>(items: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    match len {
        0 => Ok(&[]),
        _ if items.is_null() => Err(null(name)),
        _ if len > isize::MAX as usize / size_of::<T>() => Err(bad(name, "no array is so long")),
        _ => Ok(unsafe { std::slice::from_raw_parts(items, len) }),
    }
}

pub(crate) fn seconds(seconds: f64, name: &str) -> Result<Duration> {
    match (0.0..=MOST_SECONDS).contains(&seconds) {
        true => Ok(Duration::from_secs_f64(seconds)),
        false => Err(bad(name, format_args!("{seconds} is not a time from 0 to 10^12 seconds"))),
    }
}

pub(crate) unsafe fn features(names: *const c_char) -> Result<Features> {
    let names = unsafe { text_or_null(names, "features") }?;
    names.map_or(Ok(Features::ALL), |names| names.parse().map_err(|error| bad("features", error)))
}

/// Applies a setting, unless it is zero and so stands for the default.
pub(crate) fn setting<C, T: Default + PartialEq>(config: C, value: T, set: fn(C, T) -> C) -> C {
    if value == T::default() { config } else { set(config, value) }
}

/// The var is a copy, so that the world can be changed with it.
pub(crate) fn var(world: &World, key: cityrp_key) -> Result<Var> {
    match world.schema().by_hash(key) {
        Some(var) => Ok(var.clone()),
        None if key == 0 => Err(null("key")),
        None => Err(Error::new(CITYRP_ERROR_UNKNOWN, "the schema has no var with this key")),
    }
}

pub(crate) fn entity(handle: cityrp_entity) -> Result<Entity> {
    match handle {
        CITYRP_NONE => Err(null("entity")),
        CITYRP_GLOBALS | CITYRP_ME => Err(Error::new(CITYRP_ERROR_TARGET, "this call needs an entity's own handle")),
        _ => {
            Entity::from_bits(handle).ok_or_else(|| Error::new(CITYRP_ERROR_STALE, "the number is no entity's handle"))
        }
    }
}

pub(crate) fn entity_or_none(handle: cityrp_entity) -> Result<Option<Entity>> {
    (handle != CITYRP_NONE).then(|| entity(handle)).transpose()
}

/// `None` is the globals.
pub(crate) fn target(handle: cityrp_entity) -> Result<Option<Entity>> {
    (handle != CITYRP_GLOBALS).then(|| entity(handle)).transpose()
}

pub(crate) fn live(world: &World, handle: cityrp_entity) -> Result<Entity> {
    let entity = entity(handle)?;
    if world.contains(entity) { Ok(entity) } else { Err(cityrp_net::LifecycleError::StaleHandle.into()) }
}

pub(crate) fn player(world: &World, handle: cityrp_entity) -> Result<Player> {
    let entity = live(world, handle)?;
    let not_one = || Error::new(CITYRP_ERROR_TARGET, format_args!("entity {} is no player", entity.index()));
    entity.as_player(world.schema().layout()).ok_or_else(not_one)
}

pub(crate) fn player_or_none(world: &World, handle: cityrp_entity) -> Result<Option<Player>> {
    (handle != CITYRP_NONE).then(|| player(world, handle)).transpose()
}

/// Evaluates `$body` with a target that can also be `CITYRP_ME`, which has a type of its own.
macro_rules! on {
    ($handle:expr, |$target:ident| $body:expr) => {
        if $handle == $crate::world::CITYRP_ME {
            let $target = cityrp_net::Me;
            $body
        } else {
            let $target = $crate::arguments::target($handle)?;
            $body
        }
    };
}
pub(crate) use on;
