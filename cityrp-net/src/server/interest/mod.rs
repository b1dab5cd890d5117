//! Who may know what: groups, range, existence and the host's filters. Nothing else answers that.

mod access;
mod doubts;
mod facts;
mod grid;
mod groups;
mod rings;
mod rules;
mod viewer;

pub(super) use self::access::Access;
pub(super) use self::facts::Interest;
pub use self::grid::Viewpoint;
pub(super) use self::rules::{HEARING, Rule, SIGHT, Senses};
pub(super) use self::viewer::Viewer;
