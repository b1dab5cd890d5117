//! Who sees what. replicon has no grid, so this is worked out for it, and is not timed.

use crate::plot::Plot;

/// By client, and then by thing.
pub struct Sight(Vec<Vec<bool>>);

impl Sight {
    /// As replicon starts out: everyone sees everything.
    pub fn new(plot: &Plot) -> Self {
        Self(vec![vec![true; plot.things().len()]; plot.purses().len()])
    }

    pub fn sees(&self, client: usize, thing: usize) -> bool {
        self.0[client][thing]
    }

    /// Each client and thing that has crossed a border, and whether it is now seen.
    pub fn update(&mut self, plot: &Plot, radii: [f32; 2]) -> Vec<(usize, usize, bool)> {
        let mut crossings = Vec::new();
        for (client, row) in self.0.iter_mut().enumerate() {
            let viewer = plot.things()[client].pose;
            for (at, (is_seen, thing)) in row.iter_mut().zip(plot.things()).enumerate() {
                if (viewer.distance(thing.pose) <= radii[usize::from(*is_seen)]) != *is_seen {
                    *is_seen = !*is_seen;
                    crossings.push((client, at, *is_seen));
                }
            }
        }
        crossings
    }
}
