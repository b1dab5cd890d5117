//! Finding a place for real clients among the bots.

use cityrp_net::{Goodbye, GoodbyeReason, Player, Server};

/// Traces count slots and UserIDs up from the bottom, so clients get theirs from the top.
#[derive(Default)]
pub(super) struct Slots {
    last_user_id: u32,
}

impl Slots {
    pub(super) fn admit(&mut self, server: &mut Server) -> Result<Player, Goodbye> {
        let layout = server.schema().layout();
        let full = || Goodbye::new(GoodbyeReason::Other, "the server is full");
        let slot = (1..=layout.max_players()).rfind(|&slot| server.player(slot).is_none()).ok_or_else(full)?;
        // There can be fewer UserIDs than players, so the search has to end without one that is free.
        for _ in 0..layout.max_players() {
            self.last_user_id = self.last_user_id.wrapping_sub(1) & (u32::MAX >> (32 - layout.user_id_bits()));
            if server.players().all(|player| server.user_id(player) != Some(self.last_user_id)) {
                break;
            }
        }
        server.join_at(slot, self.last_user_id).map_err(|_| full())
    }
}
