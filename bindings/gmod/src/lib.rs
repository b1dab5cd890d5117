//! The cityrp server as a binary module for Garry's Mod. `README.md` is the manual.
//!
//! Lua sees one function, which takes a list of atoms and gives another. Only the addon calls it.

mod atoms;
mod declarations;
mod game;
mod host;
#[allow(unsafe_code)]
mod lua;
mod pacing;
mod saving;
mod session;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, bail};

use crate::atoms::{Atom, Reply, Request};
use crate::game::Game;
use crate::host::Ask;

#[derive(Default)]
enum Module {
    #[default]
    Idle,
    Running(Box<Game>),
    /// A panic may have left the server in any state, so it sends and saves nothing more.
    Broken(String),
}

thread_local! {
    static MODULE: RefCell<Module> = RefCell::default();
}

impl Module {
    fn run(&mut self, mut request: Request, ask: Ask<'_>, reply: &mut Reply) -> Result<()> {
        match (request.text()?.as_str(), &mut *self) {
            (_, Self::Broken(cause)) => bail!("the module has stopped until the next map, after a panic: {cause}"),
            ("start", Self::Idle) => *self = Self::Running(Box::new(Game::start(request, reply)?)),
            (_, Self::Idle) => bail!("the module has not been started"),
            #[cfg(debug_assertions)]
            ("panic", _) => panic!("a test has asked for it"),
            (name, Self::Running(game)) => game.run(name, request, ask, reply)?,
        }
        Ok(())
    }

    fn run_guarded(&mut self, request: Request, ask: Ask<'_>, reply: &mut Reply) -> Result<()> {
        catch_unwind(AssertUnwindSafe(|| self.run(request, ask, reply))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<&str>().map(|&text| text.into());
            let cause: String = text.or_else(|| panic.downcast_ref().cloned()).unwrap_or_default();
            let error = anyhow!("the module has panicked: {cause}");
            *self = Self::Broken(cause);
            Err(error)
        })
    }
}

/// The reply is `true` and the results, or `false` and the reason.
fn call(request: Vec<Atom>, ask: Ask<'_>) -> Reply {
    let mut reply = Reply::from_iter([true.into()]);
    let outcome = MODULE.with(|module| match module.try_borrow_mut() {
        Ok(mut module) => module.run_guarded(Request::new(request), ask, &mut reply),
        Err(_) => bail!("a filter or a validator may only read vars"),
    });
    outcome.map_or_else(|error| Reply::from_iter([false.into(), format!("{error:#}").into()]), |()| reply)
}

/// The game closes its Lua state at each change of map, and at its own end.
fn close() {
    if let Module::Running(mut game) = MODULE.take()
        && let Err(error) = game.finish()
    {
        eprintln!("cityrp: the last save has failed: {error:#}");
    }
}
