//! Every player's peer.

use alloc::vec::Vec;

use super::client::Peer;
use super::form::Form;
use crate::{LifecycleError, Player};

/// By player index.
#[derive(Debug, Default)]
pub(in crate::server) struct Peers {
    peers: Vec<Option<Peer>>,
    /// For each form, the index at which its next round starts.
    first_in_turn: [usize; Form::COUNT],
}

impl Peers {
    pub(in crate::server) fn add(&mut self, player: Player) {
        let at = player.index() as usize;
        self.peers.resize_with(self.peers.len().max(at + 1), || None);
        self.peers[at] = Some(Peer::new(player));
    }

    pub(in crate::server) fn remove(&mut self, player: Player) {
        self.peers[player.index() as usize] = None;
    }

    pub(in crate::server) fn get(&self, player: Player) -> Result<&Peer, LifecycleError> {
        let peer = self.peers.get(player.index() as usize).and_then(Option::as_ref);
        peer.filter(|peer| peer.player() == player).ok_or(LifecycleError::StaleHandle)
    }

    #[inline]
    pub(in crate::server) fn get_mut(&mut self, player: Player) -> Result<&mut Peer, LifecycleError> {
        let peer = self.peers.get_mut(player.index() as usize).and_then(Option::as_mut);
        peer.filter(|peer| peer.player() == player).ok_or(LifecycleError::StaleHandle)
    }

    /// The highest player index that has been used.
    pub(in crate::server) fn len(&self) -> usize {
        self.peers.len().saturating_sub(1)
    }

    pub(in crate::server) fn iter(&self) -> impl Iterator<Item = &Peer> {
        self.peers.iter().flatten()
    }

    pub(in crate::server) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Peer> {
        self.peers.iter_mut().flatten()
    }

    /// The ready ones of a form, starting with the first that a shared budget did not reach the last time.
    pub(in crate::server) fn in_turn(&mut self, form: Form) -> impl Iterator<Item = &mut Peer> {
        let (later, sooner) = self.peers.split_at_mut(self.first_in_turn[form.number()]);
        sooner.iter_mut().chain(later).flatten().filter(move |peer| peer.is_ready() && peer.handshake().form() == form)
    }

    pub(in crate::server) fn give_turn_to(&mut self, form: Form, player: Player) {
        self.first_in_turn[form.number()] = player.index() as usize;
    }
}
