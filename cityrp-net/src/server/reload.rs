//! Changing the schema under connected clients.

use alloc::vec::Vec;

use cityrp_wire::Bits;
use cityrp_wire::frame::Place;

use super::flush::Sender;
use super::interest::Interest;
use super::peer::Peers;
use super::persist::Bindings;
use super::state::State;
use crate::{Audience, Entity, Lifecycle, Schema, Value, Var, VarError};

/// Why a schema cannot replace the running one, which stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReloadError {
    /// The widths of indexes are fixed while the server runs.
    #[error("the layout cannot change while the server runs")]
    Layout,
    /// The lifecycle is fixed while the server runs.
    #[error("the lifecycle cannot change while the server runs")]
    Lifecycle,
}

/// A value that a reload could not keep.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DroppedValue {
    /// `None` for a global.
    pub entity: Option<Entity>,
    /// The value, for the host to put back in another form.
    pub value: Value,
    /// The var, and why: it is gone, or its new scope or codec does not take the value.
    pub error: VarError,
}

pub(super) fn reload(
    schema: Schema,
    (state, interest, peers): (&mut State, &mut Interest, &mut Peers),
    bindings: &mut Bindings,
    sender: &mut Sender,
) -> Result<Vec<DroppedValue>, ReloadError> {
    if schema.layout() != state.world().schema().layout() {
        return Err(ReloadError::Layout);
    }
    if schema.lifecycle() != state.world().schema().lifecycle() {
        return Err(ReloadError::Lifecycle);
    }
    let mut dropped = Vec::new();
    let remap = state.reload(schema, |place: Place, var: &Var, bits: &Bits, error: &VarError| {
        dropped.push((place, var.decode(bits.as_bit_str()).unwrap_or_default(), error.clone()));
    });
    let world = state.world();
    interest.reload(&remap, world);
    bindings.remap(&remap, world.schema());
    let is_new_manifest = sender.reload(&remap, world);

    // A manifest makes a client drop the values that wait for its engine, and the requests for them.
    let loses_requests = is_new_manifest && world.schema().lifecycle() == Lifecycle::External;
    let needs_resync =
        loses_requests || remap.pairs().any(|(old, new)| new.map_or(old.id().is_some(), |new| alters_copies(old, new)));
    for peer in peers.iter_mut() {
        peer.view_mut().remap(&remap, interest);
        // The history has started afresh, and cannot tell what these lack.
        peer.lane().map(|lane| lane.outstanding(true)).into_iter().flatten().for_each(|word| peer.send_reliably(word));
        if is_new_manifest {
            peer.outdate();
        }
        if needs_resync {
            peer.view_mut().mark_all_stale();
        }
    }
    let describe = |(place, value, error)| DroppedValue { entity: world.store().entity(place), value, error };
    Ok(dropped.into_iter().map(describe).collect())
}

/// Whether clients could hold other values of this var than they now should.
fn alters_copies(old: &Var, new: &Var) -> bool {
    let (from, to) = (old.audience(), new.audience());
    let is_sent = old.id().is_some() || new.id().is_some();
    let only_saves_bandwidth = *from == Audience::Broadcast && !to.is_secret();
    is_sent
        && !old.is_no_sync()
        && (old.codec() != new.codec() || old.scope() != new.scope() || (from != to && !only_saves_bandwidth))
}
