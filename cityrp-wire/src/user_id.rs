//! UserIDs rise with each connection and wrap on the wire.

use crate::Layout;
use crate::width::mask;

/// A UserID as the wire carries it.
pub const fn wrap_user_id(user_id: u32, layout: Layout) -> u32 {
    user_id & mask(layout.user_id_bits()) as u32
}

/// Whether `a` was handed out after `b`, given that less than half of the id space lies between them.
///
/// A slot can stay empty for longer than that, so replication itself only ever tests UserIDs for equality.
pub const fn is_later_user_id(a: u32, b: u32, layout: Layout) -> bool {
    let ahead = wrap_user_id(a.wrapping_sub(b), layout);
    ahead != 0 && ahead >> (layout.user_id_bits() - 1) == 0
}
