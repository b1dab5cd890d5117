//! Hiding, showing, the grid and owners, on the server and the model at once.

use arbitrary::{Result, Unstructured};
use cityrp_net::harness::Op;
use cityrp_net::*;

use super::game::{Game, Mode};

/// Further than any viewpoint reaches.
const FAR_AWAY: i32 = 1000;

impl Game {
    pub fn change_existence(&mut self, u: &mut Unstructured<'_>, player: Option<Player>, index: u32) -> Result<()> {
        let (choice, is_on) = (u.int_in_range(0..=9)?, u.ratio(2, 3)?);
        let point = [u.int_in_range(-12..=12)?, u.int_in_range(-12..=12)?];
        let (radius, slack) = (*u.choose(&[0, 3, 8, 8, 8, 60])?, u.int_in_range(0..=4)?);
        let (Some(&subject), Some(player)) = (self.referee.model.live.get(&index), player) else { return Ok(()) };
        let (viewer, is_ghost) = (self.watchers[&player].serial, self.ghosts.contains(&subject));
        let is_barred = self.referee.model.stranger == Some(viewer);
        let entity = self.harness.server.entity(index);
        let (server, model) = (&mut self.harness.server, &mut self.referee.model);
        match choice {
            0..2 if !is_ghost => {
                put(&mut model.hidden, subject, is_on);
                server.set_hidden(entity.unwrap(), is_on).unwrap();
            }
            2..4 if !(is_ghost && is_barred) => {
                put(&mut model.shown, (viewer, subject), is_on);
                self.apply_on(subject, Op::Show { slot: player.index(), entity: index, shown: is_on });
            }
            4 => {
                put(&mut model.shown_to_police, subject, is_on);
                entity.into_iter().for_each(|entity| server.set_shown_to_group("police", entity, is_on).unwrap());
            }
            5..7 => {
                let position = (is_on || slack != 0).then(|| point.map(|at| at + i32::from(is_ghost) * FAR_AWAY));
                model.positions.remove(&subject);
                model.positions.extend(position.map(|position| (subject, position)));
                let position = position.map(|position| position.map(|at| at as f32));
                entity.into_iter().for_each(|entity| server.set_position(entity, position).unwrap());
            }
            7 => {
                let is_there = is_on || slack != 0;
                model.viewpoints.remove(&viewer);
                model.viewpoints.extend(is_there.then_some((viewer, (point, radius, radius + slack))));
                let viewpoint =
                    Viewpoint::new(point.map(|at| at as f32), radius as f32).leaving_radius((radius + slack) as f32);
                server.set_viewpoint(player, is_there.then_some(viewpoint)).unwrap();
            }
            8.. if !self.size.is_player(index) && !(is_barred && (is_ghost || !may_be_strangers(subject))) => {
                model.owners.remove(&subject);
                model.owners.extend(is_on.then_some((subject, viewer)));
                model.ever_owned.extend(is_on.then_some((viewer, subject)));
                self.apply_on(subject, Op::Own { entity: index, slot: is_on.then_some(player.index()) });
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether an entity is in the model alone, as the ghosts of a game that is tampered with are.
    pub fn is_left_out(&self, subject: u32) -> bool {
        self.mode == (Mode::Stranger { tampers: true }) && self.ghosts.contains(&subject)
    }
}

/// Whether the stranger may come to own an entity, and so see its owner's vars.
pub fn may_be_strangers(subject: u32) -> bool {
    subject.is_multiple_of(2)
}

pub fn put<T: Ord>(set: &mut std::collections::BTreeSet<T>, item: T, is_in: bool) {
    if is_in {
        set.insert(item)
    } else {
        set.remove(&item)
    };
}
