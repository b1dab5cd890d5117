//! Why a value could not be written or read.

/// Why a value was refused. The writer is as it was before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// The caller's slice has no room left.
    #[error("the buffer is full")]
    BufferFull,
    /// A field's width is not one that the call takes.
    #[error("the bit width is not supported")]
    BadWidth,
    /// A number or an index is outside the codec's range.
    #[error("the value is out of range")]
    OutOfRange,
    /// A string, list, map or custom value exceeds the codec's bound.
    #[error("the value is too long")]
    TooLong,
    /// The encoded value exceeds [`VALUE_BYTES`](crate::limits::VALUE_BYTES).
    #[error("the value is too large for a message")]
    TooLarge,
    /// An unbounded string ends at its first NUL, so it cannot hold one.
    #[error("an unbounded string cannot hold a NUL")]
    NulInString,
    /// The value is of a type that the codec does not hold.
    #[error("the value has the wrong type")]
    WrongType,
    /// An array has more or fewer items than the codec.
    #[error("the array has the wrong length")]
    WrongLength,
    /// The value is not among an enum's members or a variant's cases.
    #[error("the value is not one of the members")]
    NotAMember,
    /// A struct's value lacks a field that is not optional.
    #[error("a field is missing")]
    MissingField,
    /// A struct's value has a field that the codec lacks.
    #[error("the value has an unknown field")]
    UnknownField,
    /// A key is repeated, or is not a boolean, number, string, entity or player.
    #[error("a key is repeated or has a type that cannot be a key")]
    BadKey,
    /// Tables nest deeper than [`TABLE_DEPTH`](crate::limits::TABLE_DEPTH).
    #[error("tables are nested too deeply")]
    TooDeep,
    /// A custom codec refused the value for a reason of its own.
    #[error("the custom codec refused the value")]
    Invalid,
    /// The value is nil, as `Some(None)` is, and would read back as another.
    #[error("the value is nil, which cannot be told from an unset var")]
    Nil,
}

macro_rules! faults {
    ($($variant:ident $name:literal $text:literal,)*) => {
        /// What is wrong with some input. Its size and `repr` may change in any release.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
        #[non_exhaustive]
        // In a `Result`, a single byte would have the word that it overlaps moved in pieces, which stalls the processor.
        #[repr(usize)]
        pub enum Fault {
            $(#[doc = concat!("`", $name, "`: ", $text, ".")] #[error($text)] $variant,)*
        }

        impl Fault {
            /// The name that the specification gives to this fault.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

faults! {
    EndedEarly "ended_early" "the input ended early",
    TrailingData "trailing_data" "trailing data",
    TooLong "too_long" "a length exceeds its limit",
    TooDeep "too_deep" "nesting exceeds its limit",
    OutOfRange "out_of_range" "a number is out of range",
    OutOfOrder "out_of_order" "var ids do not ascend",
    UnknownKind "unknown_kind" "the message kind is unknown, or belongs to the other direction",
    UnknownVar "unknown_var" "the var id is not in the manifest",
    UnknownCodec "unknown_codec" "the codec id or auto tag is unknown",
    WrongScope "wrong_scope" "the var's scope does not fit its target",
    WrongRole "wrong_role" "the var cannot travel in this kind of message",
    BadKey "bad_key" "a key is repeated or has a type that cannot be a key",
    BadCodec "bad_codec" "a codec's arguments are invalid",
    BadManifest "bad_manifest" "the manifest contradicts itself",
    UnsupportedVersion "unsupported_version" "the format version or a feature is not supported",
    NotUtf8 "not_utf8" "the text is not UTF-8",
    BadWidth "bad_width" "the bit width is not supported",
    Invalid "invalid" "the custom codec refused the bits",
    NoBase "no_base" "the change is to a value that the client lacks",
    BadCodebook "bad_codebook" "a code of the codebook is no prefix code",
    BadIndex "bad_index" "a patch reaches past the end of its collection",
}

/// A fault, and where it is in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault} at bit {bit_offset}")]
pub struct DecodeError {
    fault: Fault,
    bit_offset: usize,
}

impl DecodeError {
    /// A fault in the field that starts at `bit_offset`.
    #[inline]
    pub const fn new(fault: Fault, bit_offset: usize) -> Self {
        Self { fault, bit_offset }
    }

    /// What is wrong.
    pub const fn fault(&self) -> Fault {
        self.fault
    }

    /// Where the bad field starts, in bits from the start of the input.
    pub const fn bit_offset(&self) -> usize {
        self.bit_offset
    }
}
