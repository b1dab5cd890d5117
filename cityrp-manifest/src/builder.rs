//! The chained builder of one var.

use alloc::sync::Arc;

use cityrp_wire::__private::hash_name;
use cityrp_wire::{Descriptor, DescriptorError, Layout, Member, Value};

use crate::var::{Declaration, DefaultValue};
use crate::{Audience, Blend, Key, Scope, VarKey, VarValue};

/// Configures a var, in any order. Nothing is checked until the registry is sealed.
///
/// A new var is on entities, has the codec `auto`, and is sent to everyone.
pub struct VarBuilder<'a> {
    pub(crate) declaration: &'a mut Declaration,
    pub(crate) layout: Layout,
}

macro_rules! shorthands {
    ($setter:ident: $($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) = $value:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, $($argument: $type),*) -> Self {
            self.$setter($value)
        }
    )*};
}

macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> Self {
            self.declaration.$name = true;
            self
        }
    )*};
}

/// Scope.
impl VarBuilder<'_> {
    /// Where the value lives.
    pub fn scope(self, scope: Scope) -> Self {
        self.declaration.scope = scope;
        self
    }

    shorthands! { scope:
        /// One value, on no entity.
        global() = Scope::Global;
        /// On any entity, players included.
        entity() = Scope::Entity;
        /// On a player.
        player() = Scope::Player;
        /// On a player, and sent to that player alone.
        local_player() = Scope::LocalPlayer;
        /// On an entity, and meant for vehicles.
        vehicle() = Scope::Vehicle;
        /// On an entity, and meant for weapons.
        weapon() = Scope::Weapon;
    }
}

/// Codec.
impl VarBuilder<'_> {
    /// How the value is encoded.
    pub fn codec(self, codec: Descriptor) -> Self {
        (self.declaration.codec, self.declaration.codec_mistake) = (codec, None);
        self
    }

    fn checked_codec(self, codec: Result<Descriptor, DescriptorError>) -> Self {
        match codec {
            Ok(codec) => self.codec(codec),
            Err(mistake) => {
                self.declaration.codec_mistake = Some(mistake);
                self
            }
        }
    }

    /// Adds members to the enum in its codec, after those that it has when it is sealed. One that it has is no mistake.
    ///
    /// For a codec with several enums, see [`Registry::add_members`](crate::Registry::add_members).
    pub fn add_members(self, members: impl IntoIterator<Item: Into<Member>>) -> Self {
        self.declaration.added_members.extend(members.into_iter().map(Into::into));
        self
    }

    shorthands! { checked_codec:
        /// A multiple of `step`, from `min` to at least `max`. Zero is exact.
        stepped(min: f64, max: f64, step: f64) = Descriptor::stepped(min, max, step);
        /// An angle that wraps, from 0 to 360, from -180 to 180, or the same in radians.
        wrapping(min: f64, max: f64, bits: u32) = Descriptor::wrapping(min, max, bits);
    }

    /// The codec of a Rust type, such as one that derives `Codec`.
    pub fn codec_of<T: VarValue>(self) -> Self {
        self.codec(T::KEY_CODEC.descriptor.clone())
    }

    shorthands! { codec:
        /// No bits, for an event that carries nothing.
        nil() = Descriptor::Nil;
        /// True or false.
        bool() = Descriptor::Bool;
        /// 0 or 1.
        bit() = Descriptor::UInteger(1);
        /// Signed, in 4 bits.
        nibble() = Descriptor::Integer(4);
        /// Unsigned, in 4 bits.
        unibble() = Descriptor::UInteger(4);
        /// Signed, in 8 bits.
        byte() = Descriptor::Integer(8);
        /// Unsigned, in 8 bits.
        ubyte() = Descriptor::UInteger(8);
        /// Signed, in 16 bits.
        short() = Descriptor::Integer(16);
        /// Unsigned, in 16 bits.
        ushort() = Descriptor::UInteger(16);
        /// Signed, in 32 bits.
        int() = Descriptor::Integer(32);
        /// Unsigned, in 32 bits.
        uint() = Descriptor::UInteger(32);
        /// Signed, in 1 to 32 bits.
        integer(bits: u32) = Descriptor::Integer(bits);
        /// Unsigned, in 1 to 32 bits.
        uinteger(bits: u32) = Descriptor::UInteger(bits);
        /// Signed, in 64 bits.
        int64() = Descriptor::Int64;
        /// Unsigned, in 64 bits.
        uint64() = Descriptor::UInt64;
        /// An IEEE single.
        float() = Descriptor::Float;
        /// An IEEE double.
        double() = Descriptor::Double;
        /// A double, which holds whole numbers up to 2^53.
        long() = Descriptor::Double;
        /// One of `2^bits` even steps from `min` to `max`. Zero need not be one of them.
        quantized(min: f64, max: f64, bits: u32) = Descriptor::Quantized { min, max, bits };
        /// Text of any length, without NULs.
        string() = Descriptor::String;
        /// Text of at most `max` bytes. Longer text is refused.
        bounded_string(max: u32) = Descriptor::string(max);
        /// Text of at most `max` bytes. Longer text is cut at a character boundary.
        truncated_string(max: u32) = Descriptor::BoundedString { max, truncate: true };
        /// Exactly `len` bytes; fewer are padded with NULs.
        data(len: u32) = Descriptor::Data(len);
        /// Three exact components.
        vector() = Descriptor::Vector;
        /// Three components, rounded if they are within ±1.
        normal() = Descriptor::Normal;
        /// Pitch, yaw and roll.
        angle() = Descriptor::Angle;
        /// Red, green, blue and alpha.
        color() = Descriptor::Color;
        /// An entity. The var is cleared when that entity goes.
        entity_ref() = Descriptor::Entity;
        /// A player. The var is cleared when that player leaves.
        player_ref() = Descriptor::Player;
        /// Keys and values of any type.
        table() = Descriptor::Table;
        /// A value of any type, with a tag.
        auto() = Descriptor::Auto;
        /// One of `members`.
        enumeration(members: impl IntoIterator<Item: Into<Member>>) = Descriptor::enumeration(members);
    }
}

/// Audience.
impl VarBuilder<'_> {
    /// Who is sent the var.
    pub fn send(self, audience: Audience) -> Self {
        self.declaration.audience = audience;
        self
    }

    shorthands! { send:
        /// See [`Audience::Broadcast`].
        broadcast() = Audience::Broadcast;
        /// See [`Audience::Pvs`].
        pvs() = Audience::Pvs;
        /// See [`Audience::Pas`].
        pas() = Audience::Pas;
        /// See [`Audience::Omit`].
        omit() = Audience::Omit;
        /// See [`Audience::Filter`].
        filter() = Audience::Filter;
        /// See [`Audience::Group`].
        group(name: &str) = Audience::Group(name.into());
        /// See [`Audience::ServerOnly`].
        server_only() = Audience::ServerOnly;
        /// See [`Audience::Owner`].
        owner() = Audience::Owner;
    }

    /// Adds to the vars that its filter reads. The filter is asked again when one of them changes.
    pub fn reads(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let reads = &mut self.declaration.reads;
        reads.extend(names.into_iter().map(|name| name.as_ref().into()));
        reads.sort_unstable();
        reads.dedup();
        self
    }
}

/// Behaviour.
impl VarBuilder<'_> {
    flags! {
        /// Makes it an event: sent each time that it is emitted, and never stored. With `client_owned`, a command.
        no_sync;
        /// Lets its owner's client guess it until the server decides. It must be `local_player`, or sent to its owner.
        predictable;
        /// Lets its owner's client claim a value. It needs a bounded codec and a debounce.
        client_owned;
        /// Saves it, if the server has a store.
        persist;
        /// Reports its changes as events, on the side that declares this.
        on_change;
    }

    /// Makes it a request: a command that gets a reply in this codec. Seal adds an event for that, called `NAME.reply`.
    pub fn request(self, reply: Descriptor) -> Self {
        self.declaration.reply = Some(reply);
        self.no_sync().client_owned()
    }

    /// As [`request`](Self::request), with the codec of a Rust type.
    pub fn request_of<R: VarValue>(self) -> Self {
        self.request(R::KEY_CODEC.descriptor.clone())
    }

    /// Has the server refuse it on any entity that has none of these classes. Each call adds to them.
    pub fn only_on<'c>(self, classes: impl IntoIterator<Item = &'c str>) -> Self {
        let known = &mut self.declaration.classes;
        known.extend(classes.into_iter().map(Into::into));
        known.sort_unstable();
        known.dedup();
        self
    }

    /// What it reads as while unset.
    pub fn default(self, value: impl Into<Value>) -> Self {
        self.declaration.default = DefaultValue::Given(value.into());
        self
    }

    /// Allows one change in so many seconds. A set within the window waits, and the last one wins.
    pub fn debounce(self, seconds: f64) -> Self {
        self.declaration.debounce = Some(seconds);
        self
    }

    /// Doubles the debounce window each time that one closes busy, up to so many seconds. A quiet one resets it.
    pub fn debounce_ceiling(self, seconds: f64) -> Self {
        self.declaration.debounce_ceiling = Some(seconds);
        self
    }

    /// Refuses every set and claim whose value, once rounded by the codec, fails `is_valid`. A clear always passes.
    pub fn validate(self, is_valid: impl Fn(&Value) -> bool + Send + Sync + 'static) -> Self {
        self.declaration
            .validators
            .push(Arc::new(move |var, bits| var.decode(bits).is_some_and(|value| is_valid(&value))));
        self
    }

    /// A key that reads and writes the var as a `T`.
    pub fn key<T: VarValue + 'static>(self) -> Key<T> {
        let key = Key::with_codec(None, hash_name(&self.declaration.name), T::KEY_CODEC);
        self.require_readable(key);
        key
    }

    fn require_readable<T: 'static>(self, key: Key<T>) -> Self {
        self.declaration.key_checks.push(Arc::new(move |var, bits| key.read(var, bits, |_| None).is_ok()));
        self
    }
}

/// Real time.
impl VarBuilder<'_> {
    /// Sends it by datagram where there is a lane. A client may then miss a value, but never gets an older one.
    pub fn unreliable(self) -> Self {
        self.declaration.real_time.unreliable = true;
        self
    }

    /// How fast an unreliable var's changes become urgent while they wait for a client's budget. It is 1 by default.
    pub fn priority(self, priority: f64) -> Self {
        self.declaration.real_time.priority = Some(priority);
        self
    }

    /// Lets a client sample it between updates, and the server rewind it. Its codec picks the blend.
    pub fn smooth(self) -> Self {
        self.smooth_as(Blend::ByCodec)
    }

    /// As [`smooth`](Self::smooth), for angles and rotations that the codec does not mark as such.
    pub fn smooth_as(self, blend: Blend) -> Self {
        self.declaration.real_time.smooth = Some(blend);
        self
    }

    /// Makes it the value that a client sends once a tick. A schema has at most one, of at most 64 bytes.
    pub fn input(self) -> Self {
        self.declaration.real_time.input = true;
        self.no_sync().client_owned()
    }
}

/// For derived code.
#[doc(hidden)]
impl VarBuilder<'_> {
    pub fn codec_for<T: 'static, On, Role>(self, key: Key<T, On, Role>) -> Self {
        self.codec(key.codec.descriptor.clone()).require_readable(key.unchecked())
    }

    pub fn default_zero<T, On, Role>(self, key: Key<T, On, Role>, is_optional: bool, own: fn() -> Option<T>) -> Self {
        if is_optional {
            return self;
        }
        let (codec, layout) = (key.codec.descriptor, self.layout);
        let is_choice = |codec: &Descriptor| matches!(codec, Descriptor::Enum(_) | Descriptor::Variant(_));
        let differs = |(own, zero): (T, T)| key.to_value(&own, layout) != key.to_value(&zero, layout);
        let ignores_default =
            codec.contains(&is_choice) && own().zip(key.zero()).map_or(key.codec.zero_ignores_default, differs);
        self.declaration.default = DefaultValue::Zero { ignores_default };
        self
    }

    pub fn default_for<T, On, Role>(self, key: Key<T, On, Role>, value: &T) -> Self {
        let value = key.to_value(value, self.layout);
        self.declaration.default = value.map_or_else(DefaultValue::Refused, DefaultValue::Given);
        self
    }

    pub fn validate_for<T: 'static, On, Role>(self, key: Key<T, On, Role>, is_valid: fn(&T) -> bool) -> Self {
        let key = key.unchecked();
        // A validator cannot see the world, so a handle that it gets is good for its index alone.
        self.declaration.validators.push(Arc::new(
            move |var, bits| matches!(key.read(var, bits, |_| Some(0)), Ok(Some(value)) if is_valid(&value)),
        ));
        self
    }
}
