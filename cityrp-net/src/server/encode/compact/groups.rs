//! One client's public groups. A coded fragment is made for the first client that is owed it in that mode and book.

use alloc::vec::Vec;

use cityrp_wire::frame::compact::{Changes, Codebook, Coding, Group, GroupWriter, Mode, Shapes};
use cityrp_wire::frame::{Fragment, Place};

use super::Written;
use super::motion::Motion;
use crate::World;
use crate::places::Word;
use crate::server::encode::pen::{Entities, Entries, Groups, Pen};
use crate::server::encode::picks::Picks;
use crate::server::interest::Viewer;
use crate::server::plan::{Edit, Owed, Pick, Public, Sorted};

const NOT_ENCODED: u32 = u32::MAX;

/// Of 64 places, those whose group may be coded for a client, and those of them that are warm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Modes {
    pub(super) at: u32,
    pub(super) coded: u64,
    pub(super) warm: u64,
}

/// What one client's groups are coded by.
#[derive(Clone, Copy)]
pub(super) struct Coder<'a> {
    pub(super) shapes: &'a Shapes,
    pub(super) motion: &'a Motion,
    pub(super) book: &'a Codebook,
    /// By word, from that of the place at hand on.
    pub(super) modes: &'a [Modes],
}

impl Coder<'_> {
    /// Places ascend from call to call.
    #[inline(always)]
    fn mode(&mut self, place: Place) -> Mode {
        let Word { at, bits } = Word::of(place);
        while let [first, rest @ ..] = self.modes
            && first.at < at
        {
            self.modes = rest;
        }
        match self.modes.first().filter(|modes| modes.at == at && modes.coded & bits != 0) {
            Some(modes) if modes.warm & bits != 0 => Mode::Warm,
            Some(_) => Mode::Cold,
            None => Mode::Plain,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct CodedGroups {
    writer: GroupWriter,
    /// By a pick's number and then by mode and book, a position in `coded`.
    positions: Vec<[u32; 4]>,
    coded: Vec<Group>,
    /// Those of the client at hand.
    clears: Vec<Fragment>,
    sets: Vec<Group>,
    divided: Vec<Place>,
    own: Groups,
}

impl CodedGroups {
    pub(super) fn start_flush(&mut self) {
        self.positions.clear();
        self.coded.clear();
    }

    pub(super) fn start_client(&mut self) {
        self.clears.clear();
        self.sets.clear();
        self.divided.clear();
    }

    #[inline(never)]
    pub(super) fn gather<'w>(
        &mut self,
        (pen, world, entries, picks): (&mut Pen, &'w World, &mut Entries<'w>, &mut Picks),
        (sorted, public, viewer): (&Sorted, &Public, &Viewer),
        mut coder: Coder<'_>,
    ) {
        self.start_client();
        picks.open(sorted);
        // A shared message is counted as a whole.
        let recipients = u64::from(!public.is_everything());
        let add = |owed: Owed<'_>| match owed {
            Owed::Shared(pick) => {
                let number = picks.number((pen, world, entries), (sorted, pick), recipients);
                if let Some(plain) = picks.only(number).or_else(|| self.add_plain(picks.fragments(number))) {
                    let group = self.shared((pen, world, entries), (sorted, pick, number), plain, &mut coder);
                    self.sets.push(group);
                }
            }
            Owed::Own(edits) => {
                picks.count_own(edits);
                self.add_own((pen, world, entries), edits, |writer, tools, plain| match coder.mode(plain.place()) {
                    Mode::Plain => Group::plain(plain),
                    mode => code(writer, tools, (edits.iter().copied(), plain), (&coder, mode == Mode::Warm)),
                });
            }
        };
        public.for_each_pick(sorted, viewer, add);
    }

    /// Adds a place's clears, and its sets too unless they are one group, which it returns.
    #[inline(never)]
    fn add_plain(&mut self, (clears, sets): (&[Fragment], &[Fragment])) -> Option<Fragment> {
        self.clears.extend(clears);
        if let [first, _, ..] = sets {
            self.divided.push(first.place());
            self.sets.extend(sets.iter().copied().map(Group::plain));
            return None;
        }
        sets.first().copied()
    }

    /// Adds edits on one place that no other client shares. `choose` is given their sets, if those are one group.
    pub(super) fn add_own<'w>(
        &mut self,
        (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
        edits: &[Edit],
        choose: impl FnOnce(&mut GroupWriter, (&mut Pen, &'w World, &mut Entries<'w>), Fragment) -> Group,
    ) {
        let mut own = core::mem::take(&mut self.own);
        own.clear();
        pen.encode(world, edits, entries, &mut own);
        let group = self.add_plain((&own.clears, &own.sets));
        self.sets.extend(group.map(|plain| choose(&mut self.writer, (pen, world, entries), plain)));
        self.own = own;
    }

    #[inline(always)]
    fn shared<'w>(
        &mut self,
        tools: (&mut Pen, &'w World, &mut Entries<'w>),
        (sorted, pick, number): (&Sorted, Pick, usize),
        plain: Fragment,
        coder: &mut Coder<'_>,
    ) -> Group {
        let is_warm = match coder.mode(plain.place()) {
            Mode::Plain => return Group::plain(plain),
            mode => mode == Mode::Warm,
        };
        if self.positions.len() <= number {
            self.positions.resize(number + 1, [NOT_ENCODED; 4]);
        }
        let position = &mut self.positions[number][2 * usize::from(is_warm) + usize::from(coder.book.version() != 0)];
        if *position == NOT_ENCODED {
            *position = self.coded.len() as u32;
            self.coded.push(code(&mut self.writer, tools, (pick.edits(sorted), plain), (coder, is_warm)));
        }
        self.coded[*position as usize]
    }

    /// Writes what has been gathered in `coding`, or plainly if that saves nothing.
    pub(super) fn write(
        &mut self,
        (pen, world): (&mut Pen, &World),
        entities: &Entities,
        coding: Coding<'_>,
        written: &mut Written,
    ) {
        let mut write = |coding| {
            written.messages.clear();
            pen.write_packed(world, (entities, &self.clears, &self.sets), coding, |it| written.messages.push(it))
        };
        let saved_bits = write(coding);
        if saved_bits <= 0 && matches!(coding, Coding::Coded(_)) {
            write(Coding::Plain);
        }
        written.saved_bytes = saved_bits.max(0) as u64 / 8;
        written.divided.clone_from(&self.divided);
    }
}

#[inline(never)]
fn code<'w>(
    writer: &mut GroupWriter,
    tools: (&mut Pen, &'w World, &mut Entries<'w>),
    (edits, plain): (impl Iterator<Item = Edit>, Fragment),
    (coder, is_warm): (&Coder<'_>, bool),
) -> Group {
    let (track, repeats) = coder.motion.track(plain.place());
    let changes = Changes { entries: &[], track, repeats };
    code_changes(writer, tools, (edits, plain), (coder.shapes, coder.book), (changes, is_warm))
}

/// The group for `edits`, whose sets take the place of the entries of `changes`.
#[inline(always)]
pub(super) fn code_changes<'w>(
    writer: &mut GroupWriter,
    (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
    (edits, plain): (impl Iterator<Item = Edit>, Fragment),
    (shapes, book): (&Shapes, &Codebook),
    (changes, is_warm): (Changes<'_>, bool),
) -> Group {
    let Some(row) = world.store().row(plain.place()) else { return Group::plain(plain) };
    entries.clear();
    entries.extend(edits.filter(|edit| !edit.is_clear()).filter_map(|edit| Some((edit.slot, row.get(edit.slot)?))));
    let (format, changes) = (world.schema().format(), Changes { entries, ..changes });
    let coded = writer.encode((format, shapes, book), row.creation(plain.place()), (changes, is_warm), pen.fragments());
    Group::either(plain, (coded, is_warm), book)
}
