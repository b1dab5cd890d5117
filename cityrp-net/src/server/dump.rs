//! A server's vars, queues and debounce windows, as text for people.

use alloc::string::String;
use core::fmt::{self, Write};

use super::config::ServerConfig;
use super::flush::Sender;
use super::peer::{ConnectionInfo, Peers};
use super::state::State;

pub(super) fn dump(
    out: &mut String,
    state: &State,
    peers: &Peers,
    sender: &Sender,
    config: &ServerConfig,
) -> fmt::Result {
    let (world, vars) = (state.world(), state.world().schema().vars());
    let mut set_on = alloc::vec![0; vars.len()];
    world.store().rows().flat_map(|(_, row)| row.values()).for_each(|(slot, _)| set_on[usize::from(slot)] += 1);
    writeln!(out, "vars")?;
    for (var, set_on) in vars.iter().zip(set_on) {
        let (name, scope, codec, audience) = (var.name(), var.scope().name(), var.codec(), var.audience());
        let bytes = sender.value_bytes_sent(var.slot());
        writeln!(out, "  {name}: {scope}, {codec}, {audience:?}, set on {set_on}, {bytes} bytes sent")?;
    }
    writeln!(out, "players")?;
    for peer in peers.iter() {
        let ConnectionInfo { bytes_sent, queued_bytes, queued_entities, queued_vars, .. } = peer.info(config);
        write!(out, "  {}: {:?}, {bytes_sent} bytes sent, ", peer.player().index(), peer.handshake().phase())?;
        writeln!(out, "queued: {queued_bytes} bytes, {queued_entities} entities, {queued_vars} vars")?;
    }
    writeln!(out, "debounce")?;
    for window in state.debounce_windows() {
        let state = [("quiet", true), ("open", window.is_open), ("pending", window.has_pending)];
        let state = state.iter().rfind(|(_, holds)| *holds).map_or("", |(name, _)| name);
        write!(out, "  {}", window.var.name())?;
        window.entity.iter().try_for_each(|entity| write!(out, " on {}", entity.index()))?;
        writeln!(out, ": {state}, every {:?}, {} dispatched", window.interval, window.dispatches)?;
    }
    Ok(())
}
