//! Sealed declarations, with ids.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use cityrp_wire::Layout;
use cityrp_wire::frame::{Features, Format, VarFormat};

use crate::var::reply_name;
use crate::{Audience, Clash, Finding, Lifecycle, Scope, Var, VarKey};

/// Checked vars with their ids: what a server runs on, and what a client makes of a manifest.
///
/// The default has no vars, and suits a client that reads everything dynamically.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// Those in the manifest come first, by id.
    pub(crate) vars: Vec<Var>,
    pub(crate) classes: Vec<String>,
    pub(crate) groups: Vec<String>,
    pub(crate) format: Format,
    pub(crate) warnings: Vec<Finding>,
    /// A direct-mapped cache over `slots`. A manifest can choose names that defeat it, but not the tree behind it.
    quick_slots: Vec<u16>,
    slots: BTreeMap<u64, u16>,
}

impl Schema {
    /// `None` if two vars have the same name, or the same hash of it.
    pub(crate) fn new(layout: Layout, lifecycle: Lifecycle, classes: Vec<String>, vars: Vec<Var>) -> Option<Self> {
        let slots: BTreeMap<u64, u16> = vars.iter().map(|var| (var.name_hash(), var.slot())).collect();
        let mut quick_slots = vec![0; (16 * vars.len()).next_power_of_two()];
        let mask = quick_slots.len() - 1;
        slots.iter().for_each(|(&hash, &slot)| quick_slots[hash as usize & mask] = slot);
        let var_format = |var: &Var| VarFormat {
            scope: var.scope(),
            codec: var.codec().clone(),
            plain_bits: var.codec().plain_bits(layout),
            no_sync: var.is_no_sync(),
            client_owned: var.is_client_owned(),
            rides_datagrams: var.rides_datagrams(),
            smooth: var.smooth().is_some(),
        };
        let sent: Vec<_> = vars.iter().filter(|var| var.id().is_some()).map(var_format).collect();
        let (id_bits, external) = (Format::id_bits_for(sent.len()), lifecycle == Lifecycle::External);
        let has_motion = vars.iter().any(|var| var.smooth().is_some() && var.rides_datagrams());
        let input = vars.iter().filter(|var| var.is_input()).find_map(Var::id);
        let format = Format {
            layout,
            external,
            id_bits,
            class_count: classes.len(),
            vars: sent,
            input,
            has_motion,
            ..Format::default()
        };
        (slots.len() == vars.len()).then_some(Self {
            vars,
            classes,
            groups: Vec::new(),
            format,
            warnings: Vec::new(),
            quick_slots,
            slots,
        })
    }

    /// How many players and entities there can be.
    #[inline]
    pub fn layout(&self) -> Layout {
        self.format.layout
    }

    /// Who tells clients of entities.
    pub fn lifecycle(&self) -> Lifecycle {
        if self.format.external { Lifecycle::External } else { Lifecycle::Managed }
    }

    /// Every var: those in the manifest by id, then the others.
    #[inline]
    pub fn vars(&self) -> &[Var] {
        &self.vars
    }

    /// The var that a key or a name stands for.
    pub fn var(&self, key: impl VarKey) -> Option<&Var> {
        key.find(self)
    }

    /// The var that a client sends once a tick, if there is one.
    pub fn input(&self) -> Option<&Var> {
        self.format.input.map(|id| &self.vars[usize::from(id)])
    }

    /// The classes that entities can have.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The declarations that are allowed but cannot do what they seem to.
    pub fn warnings(&self) -> &[Finding] {
        &self.warnings
    }

    /// On a client, the vars that it declared in a way that does not fit the server's.
    pub fn clashes(&self) -> impl Iterator<Item = &Clash> {
        self.vars.iter().filter_map(Var::clash)
    }

    /// The groups that were declared by name. Those that vars are sent to need not be among them.
    #[doc(hidden)]
    pub fn groups(&self) -> &[String] {
        &self.groups
    }

    /// The event that describes a request's reply.
    #[doc(hidden)]
    pub fn reply_to(&self, request: &Var) -> Option<&Var> {
        self.var(&reply_name(request.name())).filter(|_| request.is_request())
    }

    /// The features without which a client could not use all that these vars declare.
    #[doc(hidden)]
    pub fn needed_features(&self) -> Features {
        let is_on_entities = |var: &Var| !matches!(var.scope(), Scope::Player | Scope::LocalPlayer);
        let needs_calls = |var: &Var| {
            var.is_request() || (is_on_entities(var) && (var.is_client_owned() || *var.audience() == Audience::Owner))
        };
        let needs_ticks = |var: &Var| var.smooth().is_some() || var.is_input();
        let only_if = |is_needed, feature| if is_needed { feature } else { Features::NONE };
        only_if(self.vars.iter().any(needs_calls), Features::CALLS)
            | only_if(self.vars.iter().any(needs_ticks), Features::TICKS)
            | only_if(self.vars.iter().any(|var| var.is_unreliable() || var.is_input()), Features::DATAGRAMS)
    }

    #[doc(hidden)]
    #[inline]
    pub fn format(&self) -> &Format {
        &self.format
    }

    /// The var that has this [`name_hash`](Var::name_hash), for a binding whose keys are plain numbers.
    #[inline]
    pub fn by_hash(&self, hash: u64) -> Option<&Var> {
        let quick = self.quick_slots.get(hash as usize & self.quick_slots.len().wrapping_sub(1));
        match quick.and_then(|&slot| self.vars.get(usize::from(slot))) {
            Some(var) if var.name_hash() == hash => Some(var),
            _ => self.by_hash_in_tree(hash),
        }
    }

    #[inline(never)]
    fn by_hash_in_tree(&self, hash: u64) -> Option<&Var> {
        self.slots.get(&hash).map(|&slot| &self.vars[usize::from(slot)])
    }
}
