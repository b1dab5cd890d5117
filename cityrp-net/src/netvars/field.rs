//! A struct's fields one at a time, for bindings to engines.

use core::fmt;

use cityrp_wire::BitWriter;

use crate::{Entity, Key, Var, VarError, VarKey};

/// What [`NetVars::visit_fields`](crate::NetVars::visit_fields) shows the fields of an `S` to.
pub trait FieldVisitor<S> {
    /// A field that holds its var's value.
    fn field<T: 'static>(&mut self, field: Field<S, T>);

    /// A field that is declared `mapped`, and is an `Option` of an engine's entity.
    fn mapped_field<E: 'static>(&mut self, field: MappedField<S, E>);
}

type Fill<S, T> = fn(&mut S, Option<T>) -> Result<(), VarError>;

/// A field of an `S`, whose var holds a `T`.
pub struct Field<S, T> {
    key: Key<T>,
    get: fn(&S) -> Option<&T>,
    set: Fill<S, T>,
    is_optional: bool,
}

impl<S, T> Field<S, T> {
    /// The key of its var.
    #[inline(always)]
    pub fn key(&self) -> Key<T> {
        self.key
    }

    /// Whether it is an `Option`, and so can leave its var unset.
    pub fn is_optional(&self) -> bool {
        self.is_optional
    }

    /// What its var should hold. `None` unsets that.
    #[inline(always)]
    pub fn get<'s>(&self, whole: &'s S) -> Option<&'s T> {
        (self.get)(whole)
    }

    /// Gives it what its var holds. For `None`, a field that is no `Option` gets its default.
    pub fn set(&self, whole: &mut S, value: Option<T>) -> Result<(), VarError> {
        (self.set)(whole, value)
    }

    /// Whether it would give `var` the same value from both structs, once that is rounded.
    pub fn is_alike(&self, var: &Var, one: &S, other: &S) -> bool {
        let [one, other] = [one, other].map(|whole| {
            let mut writer = BitWriter::growing().with_layout(var.layout());
            let written = self.get(whole).map(|value| self.key.write(var, value, &mut writer));
            (written, writer.bit_len(), writer.into_bytes())
        });
        one == other
    }
}

/// A field of an `S` that names an entity by an engine's own handle `E`. Only a binding can tell which that is.
pub struct MappedField<S, E> {
    key: Key<Entity>,
    get: fn(&S) -> &Option<E>,
    get_mut: fn(&mut S) -> &mut Option<E>,
}

impl<S, E> MappedField<S, E> {
    /// The key of its var.
    #[inline(always)]
    pub fn key(&self) -> Key<Entity> {
        self.key
    }

    /// The field.
    #[inline(always)]
    pub fn get<'s>(&self, whole: &'s S) -> &'s Option<E> {
        (self.get)(whole)
    }

    /// The field, to change it.
    pub fn get_mut<'s>(&self, whole: &'s mut S) -> &'s mut Option<E> {
        (self.get_mut)(whole)
    }
}

impl<S, T> fmt::Debug for Field<S, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Field").field(&self.key).finish()
    }
}

impl<S, E> fmt::Debug for MappedField<S, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MappedField").field(&self.key).finish()
    }
}

/// For derived code.
#[inline(always)]
pub fn plain_field<S, T, On, Role>(
    key: Key<T, On, Role>,
    is_optional: bool,
    get: fn(&S) -> Option<&T>,
    set: Fill<S, T>,
) -> Field<S, T> {
    Field { key: key.unchecked(), get, set, is_optional }
}

/// For derived code.
#[inline(always)]
pub fn mapped_field<S, E, On, Role>(
    key: Key<Entity, On, Role>,
    get: fn(&S) -> &Option<E>,
    get_mut: fn(&mut S) -> &mut Option<E>,
) -> MappedField<S, E> {
    MappedField { key: key.unchecked(), get, get_mut }
}
