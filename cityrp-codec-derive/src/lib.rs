//! The derives of cityrp. Use them through `cityrp-net`, or `Codec` alone through `cityrp-wire`.

mod attr;
mod codec;
mod encoding;
mod enumeration;
mod key_names;
mod netvar;
mod netvars;
mod recursion;
mod shape;

use proc_macro::TokenStream;
use syn::{DeriveInput, Error, parse_macro_input, parse_quote};

// A derive cannot tell which crate re-exported it, so each crate has an entry point that names it.
macro_rules! codec_derives {
    ($($name:ident $function:ident $root:ident,)*) => {$(
        /// Packs a struct or an enum into bits, and describes it in the manifest.
        ///
        /// | `#[codec(…)]` on a field | for | meaning |
        /// |---|---|---|
        /// | `bits = 7` | integers, quaternions | the width, 1 to 32; a value that does not fit is refused |
        /// | `quantized(min = -1.0, max = 1.0, bits = 10)` | floats, vectors, angles, durations | rounded to even steps |
        /// | `quantized(min = -1.0, max = 1.0, step = 0.01)` | the same | rounded to a multiple, so that zero is exact |
        /// | `wrapping(min = 0, max = 360, bits = 10)` | floats, angles | an angle; also from -180, or in radians |
        /// | `max_len = 32` | `String`, `Bytes`, collections | the bound; all but `String` need one |
        /// | `truncate` | strings with `max_len` | longer text is cut instead of refused |
        /// | `each(…)`, `key(…)` | collections | these same options, for the items or keys |
        /// | `with = Type` | anything | a `CustomCodec`; also allowed on the whole type |
        /// | `rename = "name"` | fields, variants | the name in the manifest |
        /// | `skip` | anything with a `Default` | it is not sent, and reads as that default |
        /// | `other` | one variant, of a `String` or a `Value` | it keeps a member that the enum does not know |
        ///
        /// Options reach through `Option`, `Box` and arrays, and those for numbers also reach the items of a
        /// collection. A tuple struct that sends one field has that field's codec. A type cannot hold itself. On the
        /// type, `crate = path` names a dependency that was renamed.
        #[proc_macro_derive($name, attributes(codec))]
        pub fn $function(input: TokenStream) -> TokenStream {
            let input = parse_macro_input!(input as DeriveInput);
            codec::expand(&input, parse_quote!(::$root)).unwrap_or_else(Error::into_compile_error).into()
        }
    )*};
}

codec_derives! {
    Codec derive_wire_codec cityrp_wire,
    NetCodec derive_net_codec cityrp_net,
}

/// Declares one netvar for each field of a struct.
///
/// For a field `health` it adds the key `HEALTH` and the accessors `get_health` and `set_health`. An `Option` field
/// is a var that may be unset; any other reads as its `default`, or else as zero, empty or the first variant.
/// Where the usual key would be no identifier or two fields would share it, it keeps their underscores: `_4X4`.
///
/// A var's name is the struct's name in snake case, a dot, and the field's name: `citizen.health`. Names are what
/// clients and saved data go by, so use `prefix` and `rename` to keep them when you rename things in Rust.
///
/// | `#[netvars(…)]` on the struct | meaning |
/// |---|---|
/// | `scope = player` | `global`, `entity` (the default), `player`, `local_player`, `vehicle` or `weapon` |
/// | `send = pvs` | `broadcast` (the default), `pvs`, `pas`, `omit`, `filter`, `owner`, `group("police")` or `none` |
/// | `prefix = "rp"` | what goes before the dot; with `""` there is no dot |
/// | `class = "door"` | the class that it is spawned as and found by; repeat it for a struct that several share |
/// | `strict` | the server refuses its vars on an entity of any other class |
/// | `crate = path` | `cityrp-net`, if the dependency was renamed |
///
/// | `#[netvar(…)]` on a field | meaning |
/// |---|---|
/// | `scope`, `send` | as above, for this var |
/// | `reads(job, "city.curfew")` | the fields and other vars that its filter reads; a change asks it again |
/// | `rename = "hp"` | what goes after the dot |
/// | `default = 100` | what it reads as while unset |
/// | `on_change` | changes are reported as events |
/// | `debounce = 1.0`, `debounce_ceiling = 8.0` | the least seconds between changes, and how far that backs off |
/// | `validate = path` | a `fn(&T) -> bool` that every set and claim must pass |
/// | `client_owned` | its owner's client may set it; needs a bound and a `debounce` |
/// | `predictable` | its owner's client may guess it; needs `scope = local_player` or `send = owner` |
/// | `persist` | it is saved |
/// | `event` (or `no_sync`) | it is emitted by the server, not stored; it has a key and no accessors |
/// | `command` | an event from a client to the server |
/// | `request(Receipt)` | a command that the server answers with a value of this type |
/// | `unreliable`, `priority = 2.0` | it goes by datagram where it can, and its changes become urgent this much faster |
/// | `smooth` | it can be sampled between updates; `smooth = degrees`, `radians` or `rotation` marks plain floats as such |
/// | `input` | what a client sends once a tick; one to a schema, of at most 64 bytes |
/// | `mapped` | an `Option` of an engine's entity, which its binding maps. The var and its accessors hold an `Entity`; `read` gives `None`, and `write` leaves it |
/// | `skip` | the field is no var, and reads as its `default` or its type's |
/// | `bits`, `quantized`, `wrapping`, `max_len`, `truncate`, `each`, `key`, `with` | as for `Codec` |
#[proc_macro_derive(NetVars, attributes(netvars, netvar))]
pub fn derive_net_vars(input: TokenStream) -> TokenStream {
    netvars::expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}
