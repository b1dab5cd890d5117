//! The optional parts of the format.

use alloc::string::String;
use core::fmt;
use core::ops::{BitAnd, BitOr};
use core::str::FromStr;

/// A set of optional parts of the format. A client offers some, and the server uses those that it knows too.
///
/// Combine them with `|`. As text they are `all`, `none`, or names with commas between them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Features(u16);

impl Features {
    /// The format as every client speaks it.
    pub const NONE: Self = Self(0);
    /// Each flush has a number and the server's time, and a client knows when it has all of one.
    pub const TICKS: Self = Self(1);
    /// Requests and replies, writes to owned entities, exact references, why an entity went, and notice of lost events.
    pub const CALLS: Self = Self(2);
    /// A change to a collection travels as an edit.
    pub const PATCHES: Self = Self(4);
    /// Numbers travel as differences, in codes that the server learns as it runs.
    pub const COMPACT: Self = Self(8);
    /// `unreliable` vars and inputs travel by datagram. It needs `ticks`, and a transport that has datagrams.
    pub const DATAGRAMS: Self = Self(16);
    /// All that this release knows. A later one may know more.
    pub const ALL: Self = Self(31);

    const NAMED: &[(&str, Self)] = &[
        ("ticks", Self::TICKS),
        ("calls", Self::CALLS),
        ("patches", Self::PATCHES),
        ("compact", Self::COMPACT),
        ("datagrams", Self::DATAGRAMS),
    ];

    /// Whether it has all of `other`.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Those of its features that are not in `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Those among the bits of a Sync or a manifest that this release knows.
    #[doc(hidden)]
    pub const fn known(bits: u16) -> Self {
        Self(bits & Self::ALL.0)
    }

    #[doc(hidden)]
    pub const fn bits(self) -> u16 {
        self.0
    }
}

impl BitOr for Features {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Features {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = Self::NAMED.iter().filter(|(_, feature)| self.contains(*feature)).map(|(name, _)| name);
        f.write_str(names.next().unwrap_or(&"none"))?;
        names.try_for_each(|name| write!(f, ",{name}"))
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Features({self})")
    }
}

/// A name is not that of a feature.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a feature: use all, none, or some of {all}", all = Features::ALL)]
pub struct UnknownFeature(String);

impl FromStr for Features {
    type Err = UnknownFeature;

    fn from_str(text: &str) -> Result<Self, UnknownFeature> {
        text.split(',').map(str::trim).try_fold(Self::NONE, |features, name| {
            let mut known = [("all", Self::ALL), ("none", Self::NONE)].into_iter().chain(Self::NAMED.iter().copied());
            let (_, feature) = known.find(|(known, _)| *known == name).ok_or_else(|| UnknownFeature(name.into()))?;
            Ok(features | feature)
        })
    }
}
