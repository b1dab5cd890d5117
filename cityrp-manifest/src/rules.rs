//! What seal refuses, and what it warns of.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use cityrp_wire::{Bits, Descriptor, Layout, limits};

use crate::members::with_members;
use crate::rounding::first_rounded;
use crate::var::{Declaration, DefaultValue, encode};
use crate::{Audience, Registry, Schema, Scope, Var, real_time};

/// A day. A longer debounce is surely a mistake of units.
const LONGEST_DEBOUNCE: f64 = 86_400.0;

/// A mistake in the declarations, or something suspect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    origin: Option<String>,
    var: Option<String>,
    message: String,
}

impl Finding {
    /// The var that it concerns, if it concerns one.
    pub fn var(&self) -> Option<&str> {
        self.var.as_deref()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.origin.iter().try_for_each(|origin| write!(f, "{origin}: "))?;
        self.var.iter().try_for_each(|var| write!(f, "var {var:?}: "))?;
        f.write_str(&self.message)
    }
}

/// Every mistake in a registry. It displays one to a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SealError(Vec<Finding>);

impl SealError {
    /// The mistakes, at least one.
    pub fn mistakes(&self) -> &[Finding] {
        &self.0
    }
}

impl fmt::Display for SealError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl core::error::Error for SealError {}

#[derive(Default)]
pub(crate) struct Findings {
    mistakes: Vec<Finding>,
    warnings: Vec<Finding>,
}

fn finding(declaration: Option<&Declaration>, message: impl Into<String>) -> Finding {
    let (origin, var) = (declaration.and_then(|d| d.origin.clone()), declaration.map(|d| d.name.clone()));
    Finding { origin, var, message: message.into() }
}

fn is_good_name(name: &str) -> bool {
    (1..=limits::NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control)
}

const NAME_RULE: &str = "a name must have 1 to 255 bytes and no control characters";

impl Findings {
    pub(crate) fn check_counts(&mut self, registry: &Registry) {
        if registry.vars.len().max(registry.classes.len()) > limits::VARS {
            self.mistakes.push(finding(None, format!("there are more than {} vars or classes", limits::VARS)));
        }
        let bad_names = registry.classes.iter().filter(|class| !is_good_name(class));
        self.mistakes.extend(bad_names.map(|class| finding(None, format!("class {class:?}: {NAME_RULE}"))));
    }

    pub(crate) fn check_inputs(&mut self, registry: &Registry) {
        let mut inputs = registry.vars.values().filter(|var| var.real_time.input);
        if let Some(first) = inputs.next() {
            let message = format!("a schema has one input, and {:?} is it: join the two in a struct", first.name);
            self.mistakes.extend(inputs.map(|var| finding(Some(var), message.clone())));
        }
    }

    pub(crate) fn check_added_members(&mut self, registry: &Registry) {
        for (target, _) in &registry.added_members {
            if !matches!(target, Descriptor::Enum(_) | Descriptor::Variant(_)) {
                self.mistakes.push(finding(None, format!("members were added to {target}, which is no enum")));
            } else if !registry.vars.values().any(|var| var.codec.contains(&|codec| codec == target)) {
                self.warnings.push(finding(None, format!("members were added to {target}, which no var holds")));
            }
        }
    }

    pub(crate) fn add_members(&mut self, var: &Declaration, registry: &Registry) -> Declaration {
        with_members(var, &registry.added_members).unwrap_or_else(|mistake| {
            self.mistakes.push(finding(Some(var), mistake));
            var.clone()
        })
    }

    /// Returns the encoded default.
    pub(crate) fn check(&mut self, var: &Declaration, layout: Layout) -> Option<Bits> {
        let about = |(applies, message): (bool, &str)| applies.then(|| finding(Some(var), message));
        self.mistakes
            .extend(mistakes(var, layout).into_iter().chain(real_time::mistakes(var, layout)).filter_map(about));
        self.warnings.extend(warnings(var).into_iter().chain(real_time::warnings(var)).filter_map(about));
        let codec = &var.codec;
        if let Some(mistake) = var.codec_mistake {
            self.mistakes.push(finding(Some(var), mistake.to_string()));
            return None;
        }
        let default = match (codec.check(), &var.default) {
            (Err(error), _) => Err(format!("codec {codec}: {error}")),
            (_, DefaultValue::Zero { .. }) if codec.zero().is_none() => {
                Err("a custom codec has no zero: give the var a default, or make it optional".into())
            }
            _ => (var.default_value().and_then(|value| encode(codec, layout, &value)))
                .map_err(|error| format!("the default does not fit {codec}: {error}")),
        };
        default.map_err(|message| self.mistakes.push(finding(Some(var), message))).ok()?
    }

    pub(crate) fn check_reads(&mut self, var: &Declaration, registry: &Registry) {
        for name in &var.reads {
            let cause = match registry.vars.get(name) {
                None => "which is not declared",
                Some(read) if read.no_sync => "which is an event and has no value",
                Some(_) => continue,
            };
            self.mistakes.push(finding(Some(var), format!("its filter reads {name:?}, {cause}")));
        }
    }

    pub(crate) fn check_classes(&mut self, var: &Declaration, registry: &Registry) {
        let unknown = var.classes.iter().filter(|class| !registry.classes.contains(*class));
        self.mistakes.extend(unknown.map(|class| finding(Some(var), format!("its class {class:?} is not declared"))));
    }

    pub(crate) fn refuse_reply_name(&mut self, var: &Declaration) {
        self.mistakes.push(finding(Some(var), "the reply to a request needs this name: rename one of the two"));
    }

    pub(crate) fn check_default(&mut self, var: &Var) {
        let is_given = matches!(var.declaration().default, DefaultValue::Given(_));
        if is_given && var.default_bits().is_some_and(|bits| !var.passes_validators(bits)) {
            self.mistakes.push(finding(Some(var.declaration()), "the default fails the validator"));
        }
        if let (Ok(given), Some(held)) = (var.declaration().default_value(), var.default())
            && let Some((given, held)) = first_rounded(var.codec(), &given, &held)
        {
            let message = format!(
                "while unset it reads as {held} and not {given}, which is none of its steps: \
                 quantize by a `step`, or give a default that is one"
            );
            self.warnings.push(finding(Some(var.declaration()), message));
        }
    }

    pub(crate) fn into_schema(self, build: impl FnOnce() -> Option<Schema>) -> Result<Schema, SealError> {
        if !self.mistakes.is_empty() {
            return Err(SealError(self.mistakes));
        }
        let fail = |message: String| SealError(alloc::vec![finding(None, message)]);
        let mut schema = build().ok_or_else(|| fail("two var names have the same hash: rename the newest".into()))?;
        if !schema.fits_a_manifest() {
            let (bytes, codecs) = (limits::MANIFEST_BYTES, limits::MANIFEST_CODECS);
            return Err(fail(format!("the manifest would exceed {bytes} bytes, or {codecs} codecs and enum members")));
        }
        schema.warnings = self.warnings;
        Ok(schema)
    }
}

fn mistakes(var: &Declaration, layout: Layout) -> [(bool, &'static str); 17] {
    let is_reference = |codec: &Descriptor| matches!(codec, Descriptor::Entity | Descriptor::Player);
    let is_duration = |seconds: f64| seconds > 0.0 && seconds <= LONGEST_DEBOUNCE;
    let has_default = !matches!(var.default, DefaultValue::None);
    [
        (!is_good_name(&var.name), NAME_RULE),
        (
            var.predictable && !var.client_owned && var.scope != Scope::LocalPlayer && var.audience != Audience::Owner,
            "predictable needs scope local_player, or send = owner",
        ),
        (
            var.client_owned && var.scope == Scope::Global,
            "client_owned needs scope player or local_player, or an entity that can have an owner",
        ),
        (var.audience == Audience::Owner && var.scope == Scope::Global, "a global has no owner to be sent to"),
        (var.reply.is_some() && !(var.no_sync && var.client_owned), "only a command can have a reply"),
        (
            !var.classes.is_empty() && matches!(var.scope, Scope::Global | Scope::Player | Scope::LocalPlayer),
            "only an entity has a class, and no player does",
        ),
        (
            var.client_owned && var.codec.max_bits(layout).is_none(),
            "client_owned needs a bounded codec: give strings a max, and use no auto or table",
        ),
        (var.client_owned && !var.no_sync && var.debounce.is_none(), "client_owned needs a debounce"),
        (
            (var.client_owned || var.predictable || var.no_sync) && var.audience == Audience::ServerOnly,
            "a var that stays on the server cannot be client_owned, predictable or no_sync",
        ),
        (
            var.debounce.into_iter().chain(var.debounce_ceiling).any(|seconds| !is_duration(seconds)),
            "a debounce must be above 0 and at most 86400 seconds",
        ),
        (
            var.debounce_ceiling.is_some_and(|ceiling| var.debounce.is_none_or(|floor| ceiling < floor)),
            "debounce_ceiling needs a debounce that is no longer than it",
        ),
        (var.no_sync && var.debounce.is_some(), "a no_sync var is never coalesced, so it cannot have a debounce"),
        (
            var.no_sync && (var.persist || var.predictable),
            "a no_sync var is never stored, so it cannot persist or be predictable",
        ),
        (
            var.persist && real_time::has_reference(&var.codec),
            "an entity or player cannot be saved: save an id of your own",
        ),
        (has_default && is_reference(&var.codec), "an entity or player cannot be a default"),
        (var.audience == Audience::Group(String::new()), "a group needs a name"),
        (
            !var.reads.is_empty() && var.audience != Audience::Filter,
            "only a filter reads other vars: use send = filter",
        ),
    ]
}

fn warnings(var: &Declaration) -> [(bool, &'static str); 7] {
    [
        (
            var.scope == Scope::LocalPlayer
                && !matches!(var.audience, Audience::Broadcast | Audience::ServerOnly | Audience::Owner),
            "a local_player var goes to its owner alone, so its audience is ignored",
        ),
        (
            var.scope == Scope::Global && matches!(var.audience, Audience::Pvs | Audience::Pas),
            "a global has no position, so pvs and pas send it to everyone",
        ),
        (var.predictable && var.client_owned, "client_owned wins over predictable"),
        (
            var.no_sync && !matches!(var.default, DefaultValue::None),
            "a no_sync var is never read, so its default is unused",
        ),
        (
            var.no_sync && var.client_owned && var.audience != Audience::Broadcast,
            "a command goes to the server, so its audience is ignored",
        ),
        (!var.no_sync && var.codec == Descriptor::Nil, "a var of codec nil can never be set; did you mean no_sync?"),
        (
            matches!(var.default, DefaultValue::Zero { ignores_default: true }),
            "while unset it reads as zero and the first variant, not as its type's default: \
             add `default = Default::default()`, or the value that you mean",
        ),
    ]
}
