//! Edits to encoded values, as `spec/patches.md` defines them. Nothing here decodes a value that it only passes over.
//!
//! This module is how the sibling crates speak the format, and may change.

mod align;
mod apply;
mod outline;
mod read;
mod shape;
mod splice;
mod trail;
mod write;

pub use align::{Difference, align};
pub use apply::apply;
pub use outline::{Elements, Outline};
pub use read::{Step, read};
pub use shape::{Sequence, is_patchable};
pub use trail::Trail;
pub use write::{diff, write_differences};

type Writer = crate::BitWriter<alloc::vec::Vec<u8>>;

/// What comes next in the patch of a sequence.
#[derive(Clone, Copy, PartialEq)]
enum Op {
    End,
    Change,
    Remove,
    Insert,
}

impl Op {
    const BITS: u32 = 2;
    const ALL: [Self; 4] = [Self::End, Self::Change, Self::Remove, Self::Insert];
}

/// The order of the exp-Golomb code for the elements that are kept before an op.
const KEPT_ORDER: u32 = 2;
