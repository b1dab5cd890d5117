//! A flush, from top to bottom.

mod answers;
mod changes;
mod datagrams;
mod events;
mod moves;
mod packed;
mod packing;
mod resyncs;
mod round;

use alloc::sync::Arc;
use alloc::vec::Vec;

use self::round::{Freight, Pace, Plan, Round};
use super::config::ServerConfig;
use super::encode::{Encoder, Manifests};
use super::events::ServerEvent;
use super::host::Host;
use super::interest::{Access, Interest, Rule};
use super::peer::{Edition, Form, Forms, Peer, Peers};
use super::plan::{DueEvent, Sorted, due_events};
use super::state::State;
use crate::world::Remap;
use crate::{Features, Tick, World};

/// On about so many places in a flush, over all clients, the host is asked about secrets that they may have gained.
const GRANT_PLACES: usize = 16_384;
const LEAST_GRANT_PLACES: usize = 16;

/// What it takes to send: the manifest, the encoder, and room for plans.
#[derive(Debug)]
pub(super) struct Sender {
    edition: Arc<Edition>,
    manifests: Manifests,
    encoder: Encoder,
    sorted: Sorted,
    plan: Plan,
    freight: Freight,
}

fn edition_of(world: &World) -> Arc<Edition> {
    Arc::new(Edition { schema: world.schema().clone(), session: world.session() })
}

impl Sender {
    pub(super) fn new(world: &World, config: &ServerConfig) -> Self {
        Self {
            edition: edition_of(world),
            manifests: Manifests::new(world.schema()),
            encoder: Encoder::new(config.split_bytes, world.schema().vars().len()),
            sorted: Sorted::default(),
            plan: Plan::default(),
            freight: Freight::default(),
        }
    }

    pub(super) fn edition(&self) -> &Arc<Edition> {
        &self.edition
    }

    pub(super) fn value_bytes_sent(&self, slot: u16) -> u64 {
        self.encoder.value_bytes_sent(slot)
    }

    /// Returns whether clients need a new manifest.
    pub(super) fn reload(&mut self, remap: &Remap, world: &World) -> bool {
        self.encoder.remap(remap, world.schema().vars().len());
        let manifests = Manifests::new(world.schema());
        let differs = manifests.differs_from(&self.manifests);
        if differs {
            (self.manifests, self.edition) = (manifests, edition_of(world));
            self.encoder.drop_packers();
        }
        differs
    }

    pub(super) fn change_world(&mut self, world: &World) {
        self.edition = edition_of(world);
    }

    pub(super) fn send_manifest(&mut self, peer: &mut Peer, state: &State, config: &ServerConfig) {
        let header = peer.start_manifest(&self.edition, state.world(), state.now());
        let (schema, features) = (state.world().schema(), peer.handshake().features());
        self.manifests.write(schema, (header, features), config.split_bytes, |part| peer.send_control(part));
        peer.view_mut().restart_packing();
        peer.open_lane(&header, schema.format(), config);
    }

    /// Sends what has happened in this tick, and ends it. What clients have sent has been taken already.
    pub(super) fn flush(
        &mut self,
        (state, interest, peers): (&mut State, &mut Interest, &mut Peers),
        config: &ServerConfig,
        host: &mut dyn Host,
    ) {
        state.release_debounced();
        state.gather();
        state.commit_history();
        interest.update_existence();
        interest.update_grid();
        interest.update_secrets(state.changes());

        let mut seekers = usize::from(interest.has_doubts()) * peers.len();
        let mut forms = Forms::default();
        for peer in peers.iter_mut() {
            peer.start_flush(config);
            if peer.is_due_manifest() {
                self.send_manifest(peer, state, config);
            }
            seekers += usize::from(peer.view().has_grants());
            if peer.is_ready() {
                forms.add(peer.handshake().form());
            }
        }

        if forms.any_has(Features::PATCHES) {
            state.find_patches();
        }

        let (tick, grant_places) =
            (state.tick(), (GRANT_PLACES / seekers.clamp(1, peers.len().max(1))).max(LEAST_GRANT_PLACES));
        let mut resync_bytes = config.resync_bytes_per_flush.max(1);
        for form in forms.in_turn(tick.number()) {
            let (pace, mut events) = (Pace { resync_bytes, grant_places, first_unserved: None }, Vec::new());
            let mut round = self.start_round((state, interest), config, host, (form, pace));
            if form.has(Features::COMPACT) {
                // Or the codebook would tell whether a hidden player is there.
                let learns = peers.in_turn(form).any(|peer| interest.is_public(peer.player().place()));
                round.encoding.start_packing((state, interest), &round.freight.moves, learns);
            }
            let is_still = round.freight.moves.is_empty() && state.history().teleported().is_empty();
            let is_quiet =
                round.sorted.is_empty() && state.changes().events.is_empty() && !interest.has_news() && is_still;
            for peer in peers.in_turn(form) {
                if !is_quiet || peer.has_work() {
                    round.serve(peer, &mut events, Some(tick));
                }
            }
            resync_bytes = round.pace.resync_bytes;
            round.pace.first_unserved.into_iter().for_each(|player| peers.give_turn_to(form, player));
            round.freight.entries.end_flush(|slot, bits| round.encoding.count_bits(slot, bits));
            round.encoding.finish();
        }

        self.plan.bootstrapped.drain(..).for_each(|player| state.report(ServerEvent::Bootstrapped(player)));
        interest.end_tick();
        state.end_tick();
    }

    /// Sends a closing client what has happened so far, and then its Goodbye.
    ///
    /// Filters cannot be asked between flushes. If one is involved, this waits for the next flush unless it `must_end`.
    pub(super) fn bid_farewell(
        &mut self,
        (state, interest, peer): (&mut State, &mut Interest, &mut Peer),
        config: &ServerConfig,
        must_end: bool,
    ) {
        if !peer.is_ready() {
            return peer.finish_farewell();
        }
        state.gather();
        interest.update_existence();
        let (changes, mut positions) = (state.changes(), Vec::new());
        changes.events.list_for(peer.player(), &mut positions);
        let is_filtered = |slot| interest.rule(slot) == Rule::Filter;
        let before_the_end = positions.iter().filter(|&&position| Some(position) < peer.last_events());
        let unasked =
            before_the_end.filter(|&&at| changes.events.get(at).is_some_and(|it| is_filtered(it.slot))).count();
        if must_end || (unasked == 0 && !changes.cells.iter().any(|cell| is_filtered(cell.slot))) {
            (0..unasked).for_each(|_| peer.count_unasked_event());
            peer.start_flush(config);
            if peer.is_due_manifest() {
                self.send_manifest(peer, state, config);
            }
            let mut nobody = ();
            let pace =
                Pace { resync_bytes: config.resync_bytes_per_flush.max(1), grant_places: 0, first_unserved: None };
            let mut round = self.start_round((state, interest), config, &mut nobody, (peer.handshake().form(), pace));
            round.serve(peer, &mut Vec::new(), None);
            round.encoding.finish();
        }
        state.resume_tick();
    }

    fn start_round<'a>(
        &'a mut self,
        (state, interest): (&'a State, &'a Interest),
        config: &'a ServerConfig,
        host: &'a mut dyn Host,
        (form, pace): (Form, Pace),
    ) -> Round<'a> {
        self.sorted.sort(state, interest, form);
        self.freight.moves.clear();
        let has_movement = state.history().is_needed() || state.world().schema().input().is_some();
        if has_movement && form.has(Features::DATAGRAMS) {
            self.freight.moves.sort(state, interest);
        }
        Round {
            config,
            access: Access::new(interest, state, host),
            sorted: &self.sorted,
            encoding: self.encoder.start(state.world(), &self.sorted),
            plan: &mut self.plan,
            group: Default::default(),
            pace,
            has_movement,
            freight: &mut self.freight,
        }
    }
}

impl<'a> Round<'a> {
    /// All that one client gets, in order. A farewell between flushes has no tick, and nothing that is paced.
    #[inline(always)]
    fn serve(&mut self, peer: &mut Peer, events: &mut Vec<DueEvent<'a>>, tick: Option<Tick>) {
        let (player, changes) = (peer.player(), self.access.state().changes());
        // Also while a client that has started over waits for its manifest, or it would miss what has left its view.
        if peer.view().is_started() {
            peer.view_mut().follow(player, self.access.interest(), changes, &mut self.plan.shift);
        }

        let has_movement =
            self.has_movement && peer.has_world() && peer.handshake().features().contains(Features::TICKS);
        if has_movement {
            self.take_moves(peer);
        }

        let mut early = 0;
        self.plan.ahead.clear();
        if !changes.events.is_empty() {
            let positions = &mut self.plan.event_positions;
            changes.events.list_for(player, positions);
            peer.last_events().into_iter().for_each(|end| positions.retain(|&position| position < end));
            early = due_events(&mut self.access, player, positions, events);
        }
        if early != 0 {
            self.send_early_events(peer, &events[..early]);
        }
        if peer.has_world() {
            self.send_changes(peer);
        }
        if early != events.len() {
            self.send_late_events(peer, &events[early..]);
        }

        let is_current = peer.is_current();
        if is_current && tick.is_some() && peer.view().has_paced_work() && self.send_paced(peer) {
            self.plan.bootstrapped.push(player);
        }
        if is_current && peer.claims().has_verdicts() {
            self.send_verdicts(peer);
        }
        if peer.is_due_answers() {
            peer.answers_mut().close_tick();
            if is_current {
                self.send_answers(peer);
            }
        }
        if has_movement {
            self.send_live(peer, tick);
        }
        if tick.is_some() && peer.take_stillness() {
            self.encoding.empty_message().into_iter().for_each(|message| peer.send(message));
        }
        if let Some((mut last, stamp)) = tick.and_then(|tick| peer.take_unstamped(tick)) {
            if let Some(spare) = self.encoding.spare_message(&last) {
                peer.send(spare.clone());
                last = spare;
            }
            peer.replace_last(self.encoding.stamped(last, stamp));
        }
        if has_movement && let Some(tick) = tick.filter(|_| peer.last_events().is_none()) {
            self.send_datagrams(peer, tick);
        }
        peer.finish_farewell();
    }
}
