//! Events that wait for the host, in bounded memory.

use alloc::collections::VecDeque;

/// One ring would double its room, and so take up to three times what it holds while it grows.
const CHUNK_EVENTS: usize = 64;

/// If the host never polls, the oldest go.
#[derive(Debug)]
pub(crate) struct EventQueue<E> {
    /// Each event with the bytes that it counts for. Only the last chunk can be empty.
    chunks: VecDeque<VecDeque<(E, usize)>>,
    bytes: usize,
    most_bytes: usize,
    dropped: u64,
}

impl<E> EventQueue<E> {
    pub(crate) fn new(most_bytes: usize) -> Self {
        Self { chunks: [VecDeque::with_capacity(CHUNK_EVENTS)].into(), bytes: 0, most_bytes, dropped: 0 }
    }

    /// How many events it has dropped for lack of room.
    pub(crate) fn dropped(&self) -> u64 {
        self.dropped
    }

    /// More events than this would only push each other out.
    pub(crate) fn most_events(&self) -> usize {
        self.most_bytes / size_of::<(E, usize)>() + 1
    }

    /// `heap_bytes` is what the event holds beyond its own size. `on_drop` gets those that make way for it.
    #[inline]
    pub(crate) fn push(&mut self, event: E, heap_bytes: usize, mut on_drop: impl FnMut(E)) {
        let bytes = size_of::<(E, usize)>() + heap_bytes;
        while self.bytes + bytes > self.most_bytes
            && let Some(oldest) = self.pop()
        {
            self.dropped += 1;
            on_drop(oldest);
        }
        self.bytes += bytes;
        match self.chunks.back_mut() {
            Some(chunk) if chunk.len() < CHUNK_EVENTS => chunk.push_back((event, bytes)),
            _ => {
                let mut chunk = VecDeque::with_capacity(CHUNK_EVENTS);
                chunk.push_back((event, bytes));
                self.chunks.push_back(chunk);
            }
        }
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<E> {
        let (event, bytes) = self.chunks.front_mut()?.pop_front()?;
        self.bytes -= bytes;
        if self.chunks.len() > 1 && self.chunks[0].is_empty() {
            self.chunks.pop_front();
        }
        Some(event)
    }

    pub(crate) fn retain(&mut self, keeps: impl Fn(&E) -> bool) {
        self.chunks.iter_mut().for_each(|chunk| chunk.retain(|(event, _)| keeps(event)));
        self.chunks.retain(|chunk| !chunk.is_empty());
        self.bytes = self.chunks.iter().flatten().map(|(_, bytes)| bytes).sum();
    }
}
