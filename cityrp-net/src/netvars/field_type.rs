//! What kind of var a field's type makes, however that type is spelled.
//!
//! Traits cannot single out `Option` from all other types. But an inherent item wins over a trait's, so for a concrete
//! type a [`Probe`] can, and its answer selects the [`FieldType`].

use core::marker::PhantomData;

use crate::VarError;

const PLAIN: u8 = 0;
const OPTIONAL: u8 = 1;
const MARKER: u8 = 2;

/// Answers questions about `T`.
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<Option<T>> {
    /// A var that may be unset.
    pub const KIND: u8 = OPTIONAL;
}

impl<T: ?Sized> Probe<PhantomData<T>> {
    /// No var at all.
    pub const KIND: u8 = MARKER;
}

/// The kind of any other type.
pub trait PlainKind {
    /// A var that always reads as a value.
    const KIND: u8 = PLAIN;
}

impl<T> PlainKind for Probe<T> {}

impl<T: Default> Probe<T> {
    /// The type's `Default`.
    pub fn own_default() -> Option<T> {
        Some(T::default())
    }
}

/// The answer for a type that has no `Default`.
pub trait WithoutDefault<T> {
    /// `None`.
    fn own_default() -> Option<T> {
        None
    }
}

impl<T> WithoutDefault<T> for Probe<T> {}

/// The type of a field of a `NetVars` struct.
pub trait FieldType<const KIND: u8>: Sized {
    /// What the var holds while it is set.
    type Value;

    /// Whether the field shows that its var is unset.
    const IS_OPTIONAL: bool = KIND == OPTIONAL;

    /// Whether the field is declared as a var.
    const IS_VAR: bool = KIND != MARKER;

    /// `None` unsets the var.
    fn value(&self) -> Option<&Self::Value>;

    /// The field for what was read.
    fn complete(
        read: Option<Self::Value>,
        unset: impl FnOnce() -> Result<Self::Value, VarError>,
    ) -> Result<Self, VarError>;
}

macro_rules! whole_values {
    ($($kind:ident)*) => {$(
        impl<T> FieldType<$kind> for T {
            type Value = T;

            #[inline(always)]
            fn value(&self) -> Option<&T> {
                Some(self)
            }

            #[inline(always)]
            fn complete(read: Option<T>, unset: impl FnOnce() -> Result<T, VarError>) -> Result<T, VarError> {
                match read {
                    Some(value) => Ok(value),
                    None => unset(),
                }
            }
        }
    )*};
}

whole_values!(PLAIN MARKER);

impl<T> FieldType<OPTIONAL> for Option<T> {
    type Value = T;

    #[inline(always)]
    fn value(&self) -> Option<&T> {
        self.as_ref()
    }

    #[inline(always)]
    fn complete(read: Self, _: impl FnOnce() -> Result<T, VarError>) -> Result<Self, VarError> {
        Ok(read)
    }
}
