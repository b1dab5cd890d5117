//! The feature `compact`: numbers as differences, in prefix codes that a server learns. `spec/compact.md` defines it.

mod book;
mod group;
mod learner;
mod packed;
mod past;
mod points;
mod prefix;
mod scalars;
mod sites;
mod spans;
mod state;
mod state_reader;
mod steps;
mod unpacker;
mod values;

pub use book::Codebook;
pub use group::{Changes, GroupWriter, Mode};
pub use learner::Learner;
pub use packed::{Coding, Group, Packed};
pub use points::Points;
pub use scalars::{Shapes, has_scalars};
pub use sites::{Carrier, Site};
pub use spans::Spans;
pub use state::{Grounds, MOST_UNSETTLED, packed_tag};
pub use state_reader::{PackedState, Standing};
pub use steps::Steps;
pub use unpacker::{Inspection, Unpacked, Unpacker};
