//! The parts of a descriptor. Each is either static or owned, so that one type serves in constants, with no
//! allocator, and for a manifest that arrives at run time.

#[cfg(feature = "alloc")]
use alloc::{string::String, vec::Vec};
use core::fmt;
use core::ops::Deref;

use crate::width::index_bits;
use crate::{Descriptor, signed_bits, unsigned_bits};

/// A list inside a [`Descriptor`]. It derefs to a slice, and can be collected from an iterator.
#[derive(Clone)]
pub struct Items<T: 'static>(ItemsRepr<T>);

#[derive(Clone)]
enum ItemsRepr<T: 'static> {
    Static(&'static [T]),
    #[cfg(feature = "alloc")]
    Owned(Vec<T>),
}

impl<T> Items<T> {
    #[doc(hidden)]
    pub const fn fixed(items: &'static [T]) -> Self {
        Self(ItemsRepr::Static(items))
    }

    pub(super) const fn get(&self) -> &[T] {
        match &self.0 {
            ItemsRepr::Static(items) => items,
            #[cfg(feature = "alloc")]
            ItemsRepr::Owned(items) => items.as_slice(),
        }
    }
}

#[cfg(feature = "alloc")]
impl<T> FromIterator<T> for Items<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(ItemsRepr::Owned(items.into_iter().collect()))
    }
}

impl<T> Deref for Items<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.get()
    }
}

impl<T: PartialEq> PartialEq for Items<T> {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: fmt::Debug> fmt::Debug for Items<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// A codec inside another. It derefs to a [`Descriptor`], and converts from one.
#[derive(Clone, Debug, PartialEq)]
pub struct Nested(Items<Descriptor>);

impl Nested {
    #[doc(hidden)]
    pub const fn fixed(codec: &'static Descriptor) -> Self {
        Self(Items::fixed(core::slice::from_ref(codec)))
    }

    pub(super) const fn get(&self) -> &Descriptor {
        &self.0.get()[0]
    }
}

#[cfg(feature = "alloc")]
impl From<Descriptor> for Nested {
    fn from(codec: Descriptor) -> Self {
        Self([codec].into_iter().collect())
    }
}

impl Deref for Nested {
    type Target = Descriptor;

    fn deref(&self) -> &Descriptor {
        self.get()
    }
}

/// The name of a field, case or enum member. It converts from a string.
#[derive(Clone)]
pub struct Name(NameRepr);

#[derive(Clone)]
enum NameRepr {
    Static(&'static str),
    #[cfg(feature = "alloc")]
    Owned(String),
}

impl Name {
    #[doc(hidden)]
    pub const fn fixed(name: &'static str) -> Self {
        Self(NameRepr::Static(name))
    }

    /// The text.
    pub const fn as_str(&self) -> &str {
        match &self.0 {
            NameRepr::Static(name) => name,
            #[cfg(feature = "alloc")]
            NameRepr::Owned(name) => name.as_str(),
        }
    }
}

#[cfg(feature = "alloc")]
impl<T: Into<String>> From<T> for Name {
    fn from(name: T) -> Self {
        Self(NameRepr::Owned(name.into()))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

/// A field of a struct, or a case of a variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    name: Name,
    codec: Nested,
}

impl Field {
    #[doc(hidden)]
    pub const fn new(name: Name, codec: Nested) -> Self {
        Self { name, codec }
    }

    /// Its name.
    pub const fn name(&self) -> &str {
        self.name.as_str()
    }

    /// Its codec.
    pub const fn codec(&self) -> &Descriptor {
        self.codec.get()
    }
}

/// A value that an enum allows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Member {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A finite number that is not whole.
    Float(f64),
    /// Text.
    Text(Name),
}

impl From<bool> for Member {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Member {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f64> for Member {
    fn from(value: f64) -> Self {
        let whole = value as i64;
        if whole as f64 == value && whole != i64::MAX { Self::Int(whole) } else { Self::Float(value) }
    }
}

#[cfg(feature = "alloc")]
impl From<&str> for Member {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

#[cfg(feature = "alloc")]
impl From<String> for Member {
    fn from(value: String) -> Self {
        Self::Text(value.into())
    }
}

/// The members of an enum, in order. It derefs to a slice of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Members {
    list: Items<Member>,
    /// The least and greatest member, if the value travels as itself rather than as its index.
    pub(crate) direct: Option<(i64, i64)>,
}

impl Members {
    #[doc(hidden)]
    pub const fn new(list: Items<Member>) -> Self {
        let direct = direct_range(list.get());
        Self { list, direct }
    }

    pub(super) const fn get(&self) -> &[Member] {
        self.list.get()
    }

    /// The width of a value. The direct form is only chosen when it is as narrow as the index.
    pub(crate) const fn bits(&self) -> u32 {
        index_bits(self.get().len())
    }
}

const fn direct_range(members: &[Member]) -> Option<(i64, i64)> {
    let (mut min, mut max) = (i64::MAX, i64::MIN);
    let mut rest = members;
    while let [member, others @ ..] = rest {
        let Member::Int(value) = *member else { return None };
        min = if value < min { value } else { min };
        max = if value > max { value } else { max };
        rest = others;
    }
    let bits = index_bits(members.len());
    let fits =
        if min < 0 { signed_bits(min) <= bits && signed_bits(max) <= bits } else { unsigned_bits(max as u64) <= bits };
    if fits { Some((min, max)) } else { None }
}

impl Deref for Members {
    type Target = [Member];

    fn deref(&self) -> &[Member] {
        self.get()
    }
}
