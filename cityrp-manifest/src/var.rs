//! A var: as it was declared, and once it is sealed.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use cityrp_wire::__private::hash_name;
use cityrp_wire::{BitStr, BitWriter, Bits, Descriptor, DescriptorError, EncodeError, Layout, Member, Value};

use crate::real_time::{RealTime, rides_datagrams};
use crate::{Blend, Clash, Scope};

/// Who is sent a var. A `local_player` var goes to its owner alone, whatever this says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// Everyone.
    #[default]
    Broadcast,
    /// Players who can see the entity. It saves bandwidth and keeps no secret.
    Pvs,
    /// Players who can hear the entity. It saves bandwidth and keeps no secret.
    Pas,
    /// Everyone whom the host does not omit. It saves bandwidth and keeps no secret.
    Omit,
    /// Players whom the host lets see it. Others never learn of it.
    Filter,
    /// The members of this group. Others never learn of it.
    Group(String),
    /// Nobody: the var is not in the manifest.
    ServerOnly,
    /// The player who owns the entity. Others never learn of it.
    Owner,
}

impl Audience {
    /// Whether players outside the audience must never learn of the value.
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Filter | Self::Group(_) | Self::ServerOnly | Self::Owner)
    }
}

pub(crate) type Validator = Arc<dyn Fn(&Var, BitStr<'_>) -> bool + Send + Sync>;

#[derive(Clone, Debug, Default)]
pub(crate) enum DefaultValue {
    #[default]
    None,
    /// `ignores_default` if the Rust type has a `Default` that picks another variant.
    Zero {
        ignores_default: bool,
    },
    Given(Value),
    /// A typed default that its own codec refused.
    Refused(EncodeError),
}

#[derive(Clone)]
pub(crate) struct Declaration {
    pub(crate) name: String,
    /// The file and line, if it came from one.
    pub(crate) origin: Option<String>,
    pub(crate) scope: Scope,
    pub(crate) codec: Descriptor,
    /// Why the builder could not make the codec that it was last asked for.
    pub(crate) codec_mistake: Option<DescriptorError>,
    /// Seal adds these to the enum in the codec.
    pub(crate) added_members: Vec<Member>,
    pub(crate) audience: Audience,
    /// The names of the vars that its filter reads.
    pub(crate) reads: Vec<String>,
    /// If there are any, the server refuses it on an entity of another class.
    pub(crate) classes: Vec<String>,
    /// For a request, the codec of its reply.
    pub(crate) reply: Option<Descriptor>,
    pub(crate) default: DefaultValue,
    pub(crate) no_sync: bool,
    pub(crate) predictable: bool,
    pub(crate) client_owned: bool,
    pub(crate) persist: bool,
    pub(crate) on_change: bool,
    pub(crate) debounce: Option<f64>,
    pub(crate) debounce_ceiling: Option<f64>,
    pub(crate) real_time: RealTime,
    pub(crate) validators: Vec<Validator>,
    /// Whether each typed key can read a value. Claims must pass, so that a client cannot break the host's getters.
    pub(crate) key_checks: Vec<Validator>,
}

impl Declaration {
    pub(crate) fn new(name: String) -> Self {
        Self {
            name,
            origin: None,
            scope: Scope::Entity,
            codec: Descriptor::Auto,
            codec_mistake: None,
            added_members: Vec::new(),
            audience: Audience::Broadcast,
            reads: Vec::new(),
            classes: Vec::new(),
            reply: None,
            default: DefaultValue::None,
            no_sync: false,
            predictable: false,
            client_owned: false,
            persist: false,
            on_change: false,
            debounce: None,
            debounce_ceiling: None,
            real_time: RealTime::default(),
            validators: Vec::new(),
            key_checks: Vec::new(),
        }
    }

    /// The event that describes a request's reply, so that replies go by name and convert as any value does.
    pub(crate) fn reply_declaration(&self) -> Option<Self> {
        let (origin, codec) = (self.origin.clone(), self.reply.clone()?);
        Some(Self { origin, codec, scope: Scope::LocalPlayer, no_sync: true, ..Self::new(reply_name(&self.name)) })
    }

    pub(crate) fn default_value(&self) -> Result<Value, EncodeError> {
        match &self.default {
            DefaultValue::None => Ok(Value::Nil),
            DefaultValue::Zero { .. } => self.codec.zero().ok_or(EncodeError::MissingField),
            DefaultValue::Given(value) => Ok(value.clone()),
            DefaultValue::Refused(error) => Err(*error),
        }
    }
}

pub(crate) fn reply_name(request: &str) -> String {
    alloc::format!("{request}.reply")
}

/// A var of a sealed [`Schema`](crate::Schema). It is cheap to clone, and serves as a key for dynamic values.
#[derive(Clone)]
pub struct Var(Arc<Sealed>);

struct Sealed {
    declaration: Declaration,
    layout: Layout,
    slot: u16,
    is_sent: bool,
    rides_datagrams: bool,
    name_hash: u64,
    fingerprint: u64,
    default: Option<Bits>,
    clash: Option<Clash>,
}

impl Var {
    pub(crate) fn new(
        mut declaration: Declaration,
        layout: Layout,
        slot: u16,
        default: Option<Bits>,
        clash: Option<Clash>,
    ) -> Self {
        let is_sent = declaration.audience != Audience::ServerOnly;
        // What seal only warns of is given its one meaning here, so that the server has no special cases.
        let has_no_position =
            declaration.scope == Scope::Global && matches!(declaration.audience, Audience::Pvs | Audience::Pas);
        if has_no_position || (declaration.scope == Scope::LocalPlayer && is_sent) {
            declaration.audience = Audience::Broadcast;
            declaration.reads.clear();
        }
        declaration.predictable &= !declaration.client_owned;
        let (name_hash, fingerprint) = (hash_name(&declaration.name), declaration.codec.fingerprint());
        let rides_datagrams = rides_datagrams(&declaration);
        Self(Arc::new(Sealed {
            declaration,
            layout,
            slot,
            is_sent,
            rides_datagrams,
            name_hash,
            fingerprint,
            default,
            clash,
        }))
    }

    pub(crate) fn declaration(&self) -> &Declaration {
        &self.0.declaration
    }

    /// A number that stands for its name, in every schema. [`Schema::by_hash`](crate::Schema::by_hash) finds it again.
    ///
    /// Another release may give another number, so save or send the name instead.
    #[inline]
    pub fn name_hash(&self) -> u64 {
        self.0.name_hash
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.declaration().name
    }

    /// Its number on the wire under this schema, or `None` if it is not in the manifest.
    #[inline]
    pub fn id(&self) -> Option<u16> {
        self.0.is_sent.then_some(self.0.slot)
    }

    /// Where its value lives.
    #[inline]
    pub fn scope(&self) -> Scope {
        self.0.declaration.scope
    }

    /// How its value is encoded.
    #[inline]
    pub fn codec(&self) -> &Descriptor {
        &self.0.declaration.codec
    }

    /// Who is sent it. The manifest does not say, so a client sees `Broadcast` for every var in it.
    #[inline]
    pub fn audience(&self) -> &Audience {
        &self.0.declaration.audience
    }

    /// What it reads as while unset.
    pub fn default(&self) -> Option<Value> {
        self.decode(self.default_bits()?)
    }

    /// Whether it is an event or a command, and so is never stored.
    #[inline]
    pub fn is_no_sync(&self) -> bool {
        self.0.declaration.no_sync
    }

    /// Whether its owner's client may guess it.
    pub fn is_predictable(&self) -> bool {
        self.declaration().predictable
    }

    /// Whether its owner's client may set it, or a client may send it as a command.
    #[inline]
    pub fn is_client_owned(&self) -> bool {
        self.0.declaration.client_owned
    }

    /// Whether it is a command that gets a reply. A client knows this only under the feature `calls`.
    pub fn is_request(&self) -> bool {
        self.declaration().reply.is_some()
    }

    /// Whether it is the value that a client sends once a tick. A client knows this only under the feature `ticks`.
    pub fn is_input(&self) -> bool {
        self.declaration().real_time.input
    }

    /// Whether its latest value is all that matters. A client is told this only of a var that datagrams can carry.
    pub fn is_unreliable(&self) -> bool {
        self.declaration().real_time.unreliable
    }

    /// How fast its changes become urgent while they wait for a datagram. The manifest does not say, so a client sees 1.
    #[inline]
    pub fn priority(&self) -> f32 {
        self.0.declaration.real_time.priority.map_or(1.0, |priority| priority as f32)
    }

    /// How it is blended, if it is smooth. A client knows this only under the feature `ticks`.
    #[inline]
    pub fn smooth(&self) -> Option<Blend> {
        self.0.declaration.real_time.smooth
    }

    /// Whether it is saved.
    #[inline]
    pub fn is_persistent(&self) -> bool {
        self.0.declaration.persist
    }

    /// Whether its changes are reported as events.
    #[inline]
    pub fn reports_changes(&self) -> bool {
        self.0.declaration.on_change
    }

    /// The least time between its changes, and the most that this backs off to.
    #[inline]
    pub fn debounce(&self) -> Option<(Duration, Duration)> {
        let Declaration { debounce, debounce_ceiling, .. } = self.0.declaration;
        let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default();
        debounce.map(|floor| (duration(floor), duration(debounce_ceiling.unwrap_or(floor))))
    }
}

/// For the sibling crates.
#[doc(hidden)]
impl Var {
    /// Its position in the schema, which is its id if it has one.
    #[inline]
    pub fn slot(&self) -> u16 {
        self.0.slot
    }

    #[inline]
    pub fn layout(&self) -> Layout {
        self.0.layout
    }

    #[inline]
    pub fn fingerprint(&self) -> u64 {
        self.0.fingerprint
    }

    #[inline]
    pub fn default_bits(&self) -> Option<BitStr<'_>> {
        self.0.default.as_ref().map(Bits::as_bit_str)
    }

    #[inline]
    pub fn clash(&self) -> Option<&Clash> {
        self.0.clash.as_ref()
    }

    /// Whether it goes by datagram, to a client that has them.
    #[inline]
    pub fn rides_datagrams(&self) -> bool {
        self.0.rides_datagrams
    }

    /// The names of the stored vars that its filter reads, each once.
    pub fn reads(&self) -> &[String] {
        &self.declaration().reads
    }

    /// The only classes that it can be on, if there are any.
    #[inline]
    pub fn classes(&self) -> &[String] {
        &self.0.declaration.classes
    }

    /// Whether its whole value is an entity or a player.
    #[inline]
    pub fn is_reference(&self) -> bool {
        matches!(self.codec(), Descriptor::Entity | Descriptor::Player)
    }

    #[inline]
    pub fn passes_validators(&self, bits: BitStr<'_>) -> bool {
        self.0.declaration.validators.iter().all(|validator| validator(self, bits))
    }

    pub fn has_validators(&self) -> bool {
        !self.declaration().validators.is_empty()
    }

    pub fn keys_can_read(&self, bits: BitStr<'_>) -> bool {
        self.declaration().key_checks.iter().all(|check| check(self, bits))
    }

    pub fn decode(&self, bits: BitStr<'_>) -> Option<Value> {
        self.codec().decode(&mut bits.reader(self.layout())).ok()
    }

    /// `None` is nil.
    pub fn encode(&self, value: &Value) -> Result<Option<Bits>, EncodeError> {
        encode(self.codec(), self.layout(), value)
    }
}

pub(crate) fn encode(codec: &Descriptor, layout: Layout, value: &Value) -> Result<Option<Bits>, EncodeError> {
    if value.is_nil() {
        return Ok(None);
    }
    let mut writer = BitWriter::growing().with_layout(layout);
    codec.encode(value, &mut writer)?;
    let fits = writer.as_bytes().len() <= cityrp_wire::limits::VALUE_BYTES;
    if fits { Ok(Some(writer.as_bit_str().into())) } else { Err(EncodeError::TooLarge) }
}

impl fmt::Debug for Var {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.name())
    }
}
