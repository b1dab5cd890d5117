//! What a flush asks of the game.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use bumpalo::Bump;
use cityrp_net::{Entity, Host, Query, Verdict};

use super::cityrp_server;
use crate::arguments::{null, required, text};
use crate::status::*;
use crate::value::{Lender, cityrp_value};
use crate::world::{CITYRP_GLOBALS, cityrp_entity, cityrp_key, cityrp_world};

/// A question about one player and one value. It lasts until the callback returns, as does all that is read in that.
#[repr(C)]
pub struct cityrp_query {
    /// The server's. A callback can read it, and do nothing else to that server.
    pub world: cityrp_world,
    /// The player who would get the value, or who claims it.
    pub viewer: cityrp_entity,
    /// What the var is on, which can be `CITYRP_GLOBALS`.
    pub subject: cityrp_entity,
    /// The var.
    pub key: cityrp_key,
}

/// The game's answers during a flush. Each can be null. No exception or long jump may leave one.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct cityrp_host {
    /// Handed to each callback.
    pub context: *mut c_void,
    /// Whether the player may have this value of a `filter` var. Without it, nobody may.
    pub may_see: Option<unsafe extern "C" fn(context: *mut c_void, query: *const cityrp_query) -> bool>,
    /// Whether to spare the player this change of an `omit` var.
    pub omits: Option<unsafe extern "C" fn(context: *mut c_void, query: *const cityrp_query) -> bool>,
    /// Decides a claim, which is accepted unless it calls `cityrp_query_refuse` or `cityrp_query_rewrite`.
    pub judge: Option<unsafe extern "C" fn(context: *mut c_void, query: *const cityrp_query)>,
    /// Scales how fast an entity's unreliable changes become urgent for the player. Without it, that is 1.
    pub priority: Option<unsafe extern "C" fn(context: *mut c_void, query: *const cityrp_query) -> f32>,
}

/// What a callback that is running can get at.
pub(crate) struct Question<'a> {
    world: cityrp_world,
    query: &'a Query<'a>,
    arena: &'a Bump,
    /// Only for a claim.
    verdict: Option<&'a RefCell<Verdict>>,
}

impl Question<'_> {
    pub(crate) fn lender(&self) -> Lender<'_> {
        Lender { world: self.query, arena: self.arena }
    }
}

thread_local! {
    /// The question of the innermost callback on this thread, or null.
    static ASKED: Cell<*const Question<'static>> = const { Cell::new(ptr::null()) };
}

/// Gives `call` the question that this thread is being asked about `world`, if there is one.
pub(crate) fn with_question<T>(world: cityrp_world, call: impl FnOnce(Option<&Question<'_>>) -> T) -> T {
    // SAFETY: `Callbacks::ask` sets it only while it is further up this thread's stack, and `call` cannot keep it.
    call(unsafe { ASKED.get().as_ref() }.filter(|question| question.world.id == world.id))
}

pub(super) struct Callbacks {
    world: cityrp_world,
    host: cityrp_host,
    arena: Bump,
}

impl Callbacks {
    /// # Safety
    ///
    /// The host's functions can be called with its context for as long as this lives.
    pub(super) unsafe fn new(server: cityrp_server, host: Option<&cityrp_host>) -> Self {
        let none = cityrp_host { context: ptr::null_mut(), may_see: None, omits: None, judge: None, priority: None };
        Self { world: server.world, host: host.copied().unwrap_or(none), arena: Bump::new() }
    }

    fn ask<T>(
        &mut self,
        callback: Option<unsafe extern "C" fn(*mut c_void, *const cityrp_query) -> T>,
        query: &Query<'_>,
        verdict: Option<&RefCell<Verdict>>,
    ) -> Option<T> {
        let callback = callback?;
        let shown = cityrp_query {
            world: self.world,
            viewer: query.viewer().entity().to_bits(),
            subject: query.subject().map_or(CITYRP_GLOBALS, Entity::to_bits),
            key: query.var().name_hash(),
        };
        let question = Question { world: self.world, query, arena: &self.arena, verdict };
        let outer = ASKED.replace(ptr::from_ref(&question).cast());
        let answer = unsafe { callback(self.host.context, &shown) };
        ASKED.set(outer);
        self.arena.reset();
        Some(answer)
    }
}

impl Host for Callbacks {
    fn may_see(&mut self, query: &Query<'_>) -> bool {
        self.ask(self.host.may_see, query, None).unwrap_or(false)
    }

    fn omits(&mut self, query: &Query<'_>) -> bool {
        self.ask(self.host.omits, query, None).unwrap_or(false)
    }

    fn judge(&mut self, claim: &Query<'_>) -> Verdict {
        let verdict = RefCell::new(Verdict::Accept);
        self.ask(self.host.judge, claim, Some(&verdict));
        verdict.into_inner()
    }

    fn priority(&mut self, query: &Query<'_>) -> f32 {
        self.ask(self.host.priority, query, None).unwrap_or(1.0)
    }
}

fn answer(query: Option<&cityrp_query>, call: impl FnOnce(&Question<'_>) -> Result) -> cityrp_status {
    let over = || Error::new(CITYRP_ERROR_STALE, "no callback of this server is running on this thread");
    guard(|| with_question(query.ok_or_else(|| null("query"))?.world, |question| call(question.ok_or_else(over)?)))
}

fn decide(query: Option<&cityrp_query>, decide: impl FnOnce(&Query<'_>) -> Result<Verdict>) -> cityrp_status {
    answer(query, |question| {
        let verdict = question.verdict.ok_or_else(|| Error::new(CITYRP_ERROR_ROLE, "only `judge` decides a claim"))?;
        // A judge that meant to step in must not let the claim through by a mistake in doing so.
        verdict.replace(Verdict::Refuse("the server could not decide".into()));
        verdict.replace(decide(question.query)?);
        Ok(())
    })
}

/// In a callback, the value in question.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_query_value(
    query: Option<&cityrp_query>,
    value: Option<&mut MaybeUninit<cityrp_value>>,
) -> cityrp_status {
    answer(query, |it| required(value)?(it.lender().value_or_nil(it.query.value(it.query.var()))))
}

/// In `judge`, refuses the claim. It is refused even if this call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_query_refuse(query: Option<&cityrp_query>, reason: *const c_char) -> cityrp_status {
    decide(query, |_| Ok(Verdict::Refuse(unsafe { text(reason, "reason") }?.into())))
}

/// In `judge`, sets this in place of what was claimed. If this call fails, the claim is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_query_rewrite(query: Option<&cityrp_query>, value: cityrp_value) -> cityrp_status {
    decide(query, |query| Ok(Verdict::Rewrite(unsafe { value.read(query) }?)))
}
