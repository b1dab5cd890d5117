//! The feature `compact`: numbers as differences, in prefix codes that a server learns. `spec/compact.md` defines it.

mod book;
mod group;
mod learner;
mod packed;
mod prefix;
mod scalars;
mod sites;
mod steps;
mod unpacker;

pub use book::Codebook;
pub use group::{Changes, GroupWriter, Mode};
pub use learner::Learner;
pub use packed::{Coding, Group, Packed};
pub use scalars::{Shapes, has_scalars};
pub use sites::Site;
pub use steps::Steps;
pub use unpacker::{Inspection, Unpacked, Unpacker};
