//! Working out better codes from what has been sent. None of this is part of the format.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::book::{Code, Codebook, MOST_MEMBERS};
use super::group::{Changes, FIRST_LISTED, Member, Mode, SAME_VARS, member_bits};
use super::packed::{head_field, head_symbol};
use super::prefix::{ESCAPE, MOST_SYMBOLS, PrefixCode, SYMBOL_LIMIT, best_lengths};
use super::scalars::Shapes;
use super::sites::{Carrier, Site, Sites};
use super::steps::{Guess, SCALAR_SYMBOLS, bits_after, symbol_of};
use crate::frame::Out;
use crate::unsigned_bits;

/// Past so many samples, a tally is halved at each revision, so that codes follow a game that changes.
const LONG_MEMORY: u32 = 4096;
/// The most different gaps or sets that are counted at a time.
const MOST_KINDS: usize = 2048;
/// About what it takes to name a site, and to list a symbol.
const SITE_BITS: u64 = 16;
const SYMBOL_BITS: u64 = 10;

/// One thing that may get a symbol.
#[derive(Clone, Copy, Debug)]
struct Seen {
    symbol: u16,
    count: u32,
    /// What follows its symbol, and what follows the escape if it has none.
    bits_with: u32,
    bits_without: u32,
}

fn cost(seen: impl IntoIterator<Item = Seen>, code: Option<&PrefixCode>) -> u64 {
    let length = |symbol: u16| code.map_or(0, |code| code.word(symbol.into()).1);
    let each = |seen: Seen| match length(seen.symbol) {
        own @ 1.. if seen.symbol != ESCAPE => own + seen.bits_with,
        _ => length(ESCAPE) + seen.bits_without,
    };
    seen.into_iter().map(|seen| u64::from(seen.count) * u64::from(each(seen))).sum()
}

/// The best code for some symbols that ascend. It always has the escape, for what is yet to come.
fn code_for(seen: impl Iterator<Item = Seen> + Clone) -> Option<PrefixCode> {
    let escapes = seen.clone().filter(|seen| seen.symbol == ESCAPE).map(|seen| seen.count).sum();
    let own = seen.filter(|seen| seen.symbol != ESCAPE).map(|seen| (seen.symbol, seen.count));
    let counts: Vec<_> = [(ESCAPE, escapes)].into_iter().chain(own).collect();
    PrefixCode::new(&best_lengths(&counts))
}

/// The misses of one scalar in one context, under each guess.
#[derive(Debug)]
struct Misses {
    counts: [[u32; SCALAR_SYMBOLS]; Guess::ALL.len()],
    total: u32,
    starting_bits: u64,
    /// The total when it was last looked at.
    reviewed: u32,
}

impl Misses {
    fn new() -> Box<Self> {
        Box::new(Self { counts: [[0; SCALAR_SYMBOLS]; Guess::ALL.len()], total: 0, starting_bits: 0, reviewed: 0 })
    }

    fn seen(&self, guess: Guess) -> impl Iterator<Item = Seen> + Clone {
        let usual = (self.starting_bits / u64::from(self.total.max(1))) as u32;
        (0..).zip(self.counts[guess as usize]).filter(|&(_, count)| count != 0).map(move |(symbol, count)| {
            let bits_with = bits_after(symbol);
            Seen { symbol, count, bits_with, bits_without: usual.max(bits_with + 4) }
        })
    }

    /// The best code, with the bits that it would have saved.
    fn review(&mut self, has_past: bool, current: Option<&Code>) -> Option<(Code, u64)> {
        if self.total - self.reviewed <= self.reviewed / 4 {
            return None;
        }
        let now = current.map_or(self.starting_bits, |code| cost(self.seen(code.guess), Some(&code.prefix)));
        let under = |&guess: &Guess| {
            let prefix = code_for(self.seen(guess))?;
            let saved = now.saturating_sub(cost(self.seen(guess), Some(&prefix)));
            Some((Code { prefix, guess, sets: Vec::new(), version: 0 }, saved))
        };
        let guesses = if has_past { &Guess::ALL[..] } else { &Guess::ALL[..1] };
        let best = guesses.iter().filter_map(under).max_by_key(|&(_, saved)| saved);
        if self.total > LONG_MEMORY {
            self.counts.as_flattened_mut().iter_mut().for_each(|count| *count = count.div_ceil(2));
            (self.total, self.starting_bits) = (self.total / 2, self.starting_bits / 2);
        }
        self.reviewed = self.total;
        best
    }
}

/// How often each gap or set has come, and the bits that it takes with no code.
#[derive(Debug, Default)]
struct Tally<K>(BTreeMap<K, (u32, u32)>);

impl<K: Ord + Clone> Tally<K> {
    fn add(&mut self, key: &K, starting_bits: impl FnOnce() -> u32) {
        if let Some((count, _)) = self.0.get_mut(key) {
            *count += 1;
        } else if self.0.len() < MOST_KINDS {
            self.0.insert(key.clone(), (1, starting_bits()));
        }
    }

    fn total(&self) -> u32 {
        self.0.values().map(|&(count, _)| count).sum()
    }

    /// Those that would pay for their place in a code, in order. `listing` gives the bits that one takes there.
    fn worth_listing(&self, listing: impl Fn(&K, u32) -> Option<u64>) -> Vec<K> {
        let total = self.total();
        let gain = |(key, &(count, bits)): (&K, &(u32, u32))| {
            let saved =
                u64::from(count - 1) * u64::from((bits + 1).saturating_sub(unsigned_bits((total / count).into())));
            // One that is common must not share the escape with the rare ones, even if it saves nothing itself.
            let is_common = count > 1 && count >= total / 8;
            let cost = listing(key, bits)?;
            (saved > cost || is_common).then(|| (core::cmp::Reverse(saved), key.clone()))
        };
        let mut best: Vec<_> = self.0.iter().filter_map(gain).collect();
        best.sort_unstable();
        let mut keys: Vec<K> = best.into_iter().take(MOST_SYMBOLS / 2).map(|(_, key)| key).collect();
        keys.sort_unstable();
        keys
    }

    fn seen(&self, symbol_of: impl Fn(&K) -> u16 + Clone) -> impl Iterator<Item = Seen> + Clone {
        self.0.iter().map(move |(key, &(count, bits))| Seen {
            symbol: symbol_of(key),
            count,
            bits_with: 0,
            bits_without: bits,
        })
    }

    fn age(&mut self) {
        if self.total() > 16 * LONG_MEMORY || self.0.len() == MOST_KINDS {
            self.0.values_mut().for_each(|(count, _)| *count /= 2);
            self.0.retain(|_, (count, _)| *count != 0);
        }
    }
}

/// The heads and the sets of one carrier.
#[derive(Debug, Default)]
struct Lists {
    /// By symbol.
    heads: Tally<usize>,
    /// Cold and warm. The empty set stands for the same vars as before.
    sets: [Tally<Vec<Member>>; 2],
}

/// Counts what is sent, and revises a codebook by it.
#[derive(Debug, Default)]
pub struct Learner {
    /// By carrier.
    lists: [Lists; 2],
    misses: Sites<Box<Misses>>,
    members: Vec<Member>,
}

impl Learner {
    /// Counts a gap from 1 with the mode of its group, or with `None` the end of a list.
    pub fn count_head(&mut self, carrier: Carrier, head: Option<(u32, Mode)>) {
        self.lists[carrier as usize].heads.add(&head_symbol(head).min(SYMBOL_LIMIT), || head_field(head, None).1);
    }

    /// Counts a coded group.
    pub fn count_group(&mut self, (shapes, carrier): (&Shapes, Carrier), changes: Changes<'_>, is_warm: bool) {
        let has_flag = Site::of_sets(carrier, is_warm).has_same_vars();
        if changes.list(&mut self.members) && has_flag {
            self.members.clear();
        }
        let members = &self.members;
        let literal_bits = || if members.is_empty() { 0 } else { member_bits(members, shapes) };
        if members.len() <= MOST_MEMBERS {
            self.lists[carrier as usize].sets[usize::from(is_warm)]
                .add(members, || u32::from(has_flag) + literal_bits());
        }
        for (scalar, steps) in changes.track.chunk_by(|a, b| a.id() == b.id()).flat_map(|it| it.iter().enumerate()) {
            let outlook = steps.outlook(is_warm);
            let site = Site::of_scalar(steps.id(), scalar, outlook.context());
            let Some(misses) = self.misses.get_or_add(site, Misses::new) else { continue };
            misses.total += 1;
            misses.starting_bits += u64::from(outlook.starting_bits(steps.step()));
            for guess in Guess::ALL {
                misses.counts[guess as usize][usize::from(symbol_of(outlook.miss(steps.step(), guess)).0)] += 1;
            }
        }
    }

    /// Gives the book each code that would have saved more than its own size.
    pub fn revise(&mut self, shapes: &Shapes, book: &mut Codebook) {
        let mut offers = Vec::new();
        for (carrier, lists) in [Carrier::Messages, Carrier::Datagrams].into_iter().zip(&mut self.lists) {
            let site = Site::of_heads(carrier);
            offers.extend(lists.offer_heads(book.get(site)).map(|offer| (site, offer)));
            for is_warm in [true, false] {
                let site = Site::of_sets(carrier, is_warm);
                offers.extend(lists.offer_sets(is_warm, book.get(site)).map(|offer| (site, offer)));
            }
            lists.heads.age();
            lists.sets.iter_mut().for_each(Tally::age);
        }
        for (site, misses) in self.misses.iter_mut() {
            offers.extend(misses.review(site.has_past(), book.get(site)).map(|offer| (site, offer)));
        }
        let mut out = Out::default();
        book.revise(offers.into_iter().filter_map(|(site, (code, saved))| {
            out.clear();
            code.write(site, shapes, &mut out);
            (saved > SITE_BITS + out.bit_len() as u64).then_some((site, code))
        }));
    }
}

impl Lists {
    fn offer_heads(&self, current: Option<&Code>) -> Option<(Code, u64)> {
        let listed = self.heads.worth_listing(|&symbol, _| (symbol < SYMBOL_LIMIT).then_some(SYMBOL_BITS));
        let own = |symbol: &usize| if listed.binary_search(symbol).is_ok() { *symbol as u16 } else { ESCAPE };
        let prefix = code_for(self.heads.seen(own))?;
        let cost = |code| cost(self.heads.seen(|&symbol| symbol as u16), code);
        let saved = cost(current.map(|code| &code.prefix)).checked_sub(cost(Some(&prefix)))?;
        Some((Code { prefix, guess: Guess::Rest, sets: Vec::new(), version: 0 }, saved))
    }

    fn offer_sets(&self, is_warm: bool, current: Option<&Code>) -> Option<(Code, u64)> {
        let tally = &self.sets[usize::from(is_warm)];
        let seen = |sets: &[Vec<Member>]| -> Vec<Seen> {
            let listed = |set: &Vec<Member>| sets.binary_search(set).map_or(ESCAPE, |at| FIRST_LISTED + at as u16);
            tally.seen(|set| if set.is_empty() { SAME_VARS } else { listed(set) }).collect()
        };
        let sets = tally.worth_listing(|set, bits| (!set.is_empty()).then_some(SYMBOL_BITS + u64::from(bits)));
        let prefix = code_for(seen(&sets).into_iter())?;
        let now = cost(seen(current.map_or(&[], |code| &code.sets)), current.map(|code| &code.prefix));
        let saved = now.checked_sub(cost(seen(&sets), Some(&prefix)))?;
        Some((Code { prefix, guess: Guess::Rest, sets, version: 0 }, saved))
    }
}
