//! Puts the server's questions to the gamemode's functions.

use std::collections::HashMap;

use cityrp_net::{Entity, Host, Query, Verdict};

use crate::atoms::{Atom, Reply};

/// Calls Lua. A function that fails answers with an empty list.
pub type Ask<'a> = &'a mut dyn FnMut(&[Atom]) -> Vec<Atom>;

pub struct Gamemode<'a> {
    ask: Ask<'a>,
    /// A Lua filter names all its players at once, so it runs once in a flush for each value.
    named: HashMap<(Option<Entity>, Option<u16>), Vec<Atom>>,
}

fn question(kind: &str, query: &Query<'_>) -> Reply {
    let (mut question, value) = (Reply::default(), query.value(query.var()).unwrap_or_default());
    question.push(kind).push(query.subject()).push(query.var().name()).value(&value);
    question
}

impl<'a> Gamemode<'a> {
    pub fn new(ask: Ask<'a>) -> Self {
        Self { ask, named: HashMap::new() }
    }

    fn names_viewer(&mut self, query: &Query<'_>) -> bool {
        // Lua would take the index of an entity that has gone for its next occupant.
        if query.subject().is_some_and(|subject| query.entity(subject.index()) != Some(subject)) {
            return false;
        }
        let named = self.named.entry((query.subject(), query.var().id()));
        named.or_insert_with(|| (self.ask)(&question("recipients", query))).contains(&query.viewer().index().into())
    }
}

impl Host for Gamemode<'_> {
    fn may_see(&mut self, query: &Query<'_>) -> bool {
        self.names_viewer(query)
    }

    fn omits(&mut self, query: &Query<'_>) -> bool {
        self.names_viewer(query)
    }

    fn judge(&mut self, claim: &Query<'_>) -> Verdict {
        match (self.ask)(&question("claim", claim))[..] {
            [Atom::Flag(true)] => Verdict::Accept,
            _ => Verdict::Refuse("the value is not valid".into()),
        }
    }
}
