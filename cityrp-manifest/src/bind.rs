//! Joining a server's manifest to a client's own declarations, by name.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use cityrp_wire::Bits;

use crate::{Audience, CodecChange, Schema, Scope, Var};

/// A var that the two ends declared in ways that do not fit. Typed access to it fails; all else works.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("var {var:?} is {server} on the server but {client} here")]
pub struct Clash {
    var: String,
    server: String,
    client: String,
}

impl Clash {
    /// The var's name.
    pub fn var(&self) -> &str {
        &self.var
    }

    fn between(server: &Var, client: &Var) -> Option<Self> {
        let shape = |var: &Var| (var.scope() == Scope::Global, var.is_no_sync());
        let describe = |var: &Var| {
            format!("{} ({} {})", var.codec(), var.scope().name(), if var.is_no_sync() { "event" } else { "var" })
        };
        let clashes = shape(server) != shape(client)
            || CodecChange::between(server.codec(), client.codec()) == CodecChange::Clash;
        clashes.then(|| Self { var: server.name().into(), server: describe(server), client: describe(client) })
    }
}

impl Schema {
    /// A received manifest with what `local` adds: change reports, validators, and vars that the server lacks.
    #[doc(hidden)]
    pub fn bind(mut self, local: &Self) -> Self {
        let layout = self.layout();
        let mut vars = Vec::new();
        for var in &self.vars {
            let Some(ours) = local.var(var) else {
                vars.push(var.clone());
                continue;
            };
            let (mut declaration, clash) = (var.declaration().clone(), Clash::between(var, ours));
            declaration.on_change = ours.reports_changes();
            let mut default = var.default_bits().map(Bits::from);
            if clash.is_none() {
                declaration.validators.clone_from(&ours.declaration().validators);
                default = default.or_else(|| var.encode(&ours.default()?).ok()?);
            }
            vars.push(Var::new(declaration, layout, var.slot(), default, clash));
        }
        let missing = local.vars.iter().filter(|ours| self.var(*ours).is_none());
        for (ours, slot) in missing.zip(vars.len() as u16..u16::MAX) {
            let mut declaration = ours.declaration().clone();
            declaration.audience = Audience::ServerOnly;
            let default = ours.default().and_then(|value| crate::var::encode(ours.codec(), layout, &value).ok()?);
            vars.push(Var::new(declaration, layout, slot, default, None));
        }
        // Every name was distinct in one of the two schemas, and was looked up in the other.
        let mut bound =
            Self::new(layout, self.lifecycle(), core::mem::take(&mut self.classes), vars).unwrap_or_default();
        (bound.format.id_bits, bound.format.features) = (self.format.id_bits, self.format.features);
        bound
    }
}
