//! The differences in a datagram's entry, from the values that the history has for a client's footing.

use alloc::vec::Vec;

use cityrp_wire::BitStr;
use cityrp_wire::frame::Place;
use cityrp_wire::frame::compact::{Changes, Shapes, Spans, Steps};

use crate::server::peer::Footing;
use crate::server::state::State;

/// Room for the entry at hand.
#[derive(Debug, Default)]
pub(in crate::server::encode) struct EntrySteps(Vec<Steps>);

impl EntrySteps {
    /// The changes that give these values, and whether they are warm. A var whose past is not known goes whole.
    #[inline(always)]
    pub(in crate::server::encode) fn follow<'a>(
        &'a mut self,
        (state, shapes): (&State, &Shapes),
        (place, footing): (Place, Footing),
        entries: &'a [(u16, BitStr<'a>)],
    ) -> (Changes<'a>, bool) {
        let (history, layout) = (state.history(), state.world().schema().layout());
        let spans =
            Spans::new(state.tick().number(), footing).filter(|_| footing[2] != 0 && history.remembers(footing[2]));
        self.0.clear();
        for &(slot, value) in entries.iter().filter(|&&(slot, _)| shapes.has_scalars(slot)) {
            let Some(trail) = history.trail(place, slot) else { continue };
            let at = |point: usize| Some(trail(footing[point])?.map(|bits| bits.reader(layout)));
            let earlier = match spans {
                Some(spans) => at(1).zip(at(2)).map(|(near, far)| Some((spans, [near, far]))),
                None => Some(None),
            };
            if let Some((Some(base), earlier)) = at(0).zip(earlier) {
                shapes.follow_points(slot, (base, value.reader(layout)), earlier, &mut self.0);
            }
        }
        (Changes { entries, track: &self.0, repeats: false }, spans.is_some())
    }
}
