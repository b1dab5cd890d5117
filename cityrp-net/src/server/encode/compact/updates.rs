//! The codebook, and the messages that bring a client up to it.

use alloc::vec::Vec;

use cityrp_wire::frame::Message;
use cityrp_wire::frame::compact::{Codebook, Shapes};

use crate::server::peer::Packing;

/// The messages from one version to the latest, and their size.
#[derive(Debug)]
struct Update {
    since: u32,
    messages: Vec<Message>,
    bytes: u64,
}

/// Clients are due those from the versions at which they could no longer pay, and few revisions are ever made.
#[derive(Debug, Default)]
pub(super) struct Updates {
    version: u32,
    written: Vec<Update>,
}

impl Updates {
    /// Emits what a client lacks of the book, if it has saved as much and a surcharge.
    #[inline(never)]
    pub(super) fn offer(
        &mut self,
        (book, shapes, split_bytes): (&Codebook, &Shapes, usize),
        (packing, surcharge): (&mut Packing, u64),
        emit: impl FnMut(Message),
    ) {
        if core::mem::replace(&mut self.version, book.version()) != book.version() {
            self.written.clear();
        }
        let since = packing.book_version();
        let at = self.written.iter().position(|update| update.since == since).unwrap_or_else(|| {
            let mut messages = Vec::new();
            book.write_since(since, shapes, split_bytes, |message| messages.push(message));
            let bytes = messages.iter().map(|message| message.bytes().len() as u64).sum();
            self.written.push(Update { since, messages, bytes });
            self.written.len() - 1
        });
        if packing.buy_book(book.version(), self.written[at].bytes + surcharge) {
            self.written[at].messages.iter().cloned().for_each(emit);
        }
    }
}
