//! The vars that a game has declared so far.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use cityrp_wire::{Layout, Member};

use crate::members::Addition;
use crate::var::Declaration;
use crate::{Audience, Schema, SealError, Var, VarBuilder, VarValue, rules};

/// Who tells clients that entities come and go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lifecycle {
    /// This library does, in the same stream as their vars.
    #[default]
    Managed,
    /// A game engine does, by snapshots that may overtake this library's messages or fall behind them.
    External,
}

/// Declarations, open to amendment until they are sealed.
#[derive(Clone, Default)]
pub struct Registry {
    pub(crate) layout: Layout,
    pub(crate) lifecycle: Lifecycle,
    pub(crate) classes: BTreeSet<String>,
    pub(crate) groups: BTreeSet<String>,
    pub(crate) vars: BTreeMap<String, Declaration>,
    pub(crate) added_members: Vec<Addition>,
    #[cfg(feature = "std")]
    pub(crate) files: Vec<std::path::PathBuf>,
}

impl Registry {
    /// No vars, the default layout and the managed lifecycle.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how many players and entities there can be. A client takes the server's.
    pub fn layout(&mut self, layout: Layout) -> &mut Self {
        self.layout = layout;
        self
    }

    /// Sets who tells clients of entities. A client takes the server's.
    pub fn lifecycle(&mut self, lifecycle: Lifecycle) -> &mut Self {
        self.lifecycle = lifecycle;
        self
    }

    /// Declares a class that entities can be spawned with, so that clients know what they are.
    pub fn class(&mut self, name: &str) -> &mut Self {
        self.classes.insert(name.into());
        self
    }

    /// Declares a group of players that hidden entities can be shown to. One that a var is sent to needs no such call.
    pub fn group(&mut self, name: &str) -> &mut Self {
        self.groups.insert(name.into());
        self
    }

    /// Declares a var, or returns the one of that name to amend.
    pub fn var(&mut self, name: &str) -> VarBuilder<'_> {
        let declaration = self.vars.entry(name.into()).or_insert_with(|| Declaration::new(name.into()));
        VarBuilder { declaration, layout: self.layout }
    }

    /// Adds members to the enum `T`, in every var that holds one at any depth when the registry is sealed.
    ///
    /// An enum is known by its members, so another that has the very same ones gets these too.
    pub fn add_members<T: VarValue>(&mut self, members: impl IntoIterator<Item: Into<Member>>) -> &mut Self {
        self.added_members.push((T::KEY_CODEC.descriptor.clone(), members.into_iter().map(Into::into).collect()));
        self
    }

    /// Checks every declaration and gives the vars ids, by sorted name. The registry can be amended and sealed again.
    pub fn seal(&self) -> Result<Schema, SealError> {
        let mut findings = rules::Findings::default();
        if self.vars.values().all(|var| var.reply.is_none()) {
            return self.seal_with(findings);
        }
        let mut whole = self.clone();
        for reply in self.vars.values().filter_map(Declaration::reply_declaration) {
            whole
                .vars
                .insert(reply.name.clone(), reply)
                .into_iter()
                .for_each(|taken| findings.refuse_reply_name(&taken));
        }
        whole.seal_with(findings)
    }

    fn seal_with(&self, mut findings: rules::Findings) -> Result<Schema, SealError> {
        findings.check_counts(self);
        findings.check_inputs(self);
        findings.check_added_members(self);
        let is_server_only = |declaration: &&Declaration| declaration.audience == Audience::ServerOnly;
        let (sent, kept) =
            (self.vars.values().filter(|d| !is_server_only(d)), self.vars.values().filter(is_server_only));
        let mut vars = Vec::new();
        for (slot, declaration) in sent.chain(kept).enumerate() {
            let declaration = findings.add_members(declaration, self);
            let default = findings.check(&declaration, self.layout);
            findings.check_reads(&declaration, self);
            findings.check_classes(&declaration, self);
            vars.push(Var::new(declaration, self.layout, slot as u16, default, None));
        }
        vars.iter().for_each(|var| findings.check_default(var));
        let mut schema = findings
            .into_schema(|| Schema::new(self.layout, self.lifecycle, self.classes.iter().cloned().collect(), vars))?;
        schema.groups = self.groups.iter().cloned().collect();
        Ok(schema)
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.vars.keys()).finish()
    }
}
