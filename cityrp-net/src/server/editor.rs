//! Editing a collection one element at a time.

use alloc::format;
use core::borrow::Borrow;
use core::fmt;

use cityrp_wire::frame::Place;
use cityrp_wire::patch::{Elements, Outline, Sequence};
use cityrp_wire::{BitReader, BitStr, BitWriter, Bits, EncodeError, limits};

use super::persist::{Bindings, may_hold_reference};
use super::sets::locate_stored;
use super::state::State;
use crate::collection::{Carried, Collection, List, read_item, sequence_for};
use crate::handle::Locator;
use crate::world::{Writer, check_value};
use crate::{Outcome, Table, Value, Var, VarError, VarErrorKind, VarKey};

type Index<K> = <<K as VarKey>::Value as Collection>::Index;
type Item<K> = <<K as VarKey>::Value as Collection>::Item;

/// Edits one var's list, array, map or table where it lies. [`Server::edit`](crate::Server::edit) gives one.
///
/// Each call counts as a [`set`](crate::Server::set) of the whole value, and one that is refused changes nothing. It
/// starts from what [`latest`](crate::Server::latest) gives, or with no value from an empty collection.
pub struct Editor<'s, K> {
    subject: Subject<'s>,
    key: K,
}

/// All of an editor that does not depend on its key.
struct Subject<'s> {
    state: &'s mut State,
    bindings: &'s mut Bindings,
    scratch: &'s mut Writer,
    place: Place,
    var: Var,
    /// A value that cannot be edited in the store: it is not there, or each new one must be looked at or wait.
    copy: Option<(Bits, Outline)>,
}

/// Where an element is, or else where it would go.
type Found = Result<usize, usize>;

impl<'s, K: VarKey<Value: Collection>> Editor<'s, K> {
    pub(super) fn new(
        (state, bindings, scratch): (&'s mut State, &'s mut Bindings, &'s mut Writer),
        locator: Locator,
        key: K,
    ) -> Result<Self, VarError> {
        let (place, var) = locate_stored(state.world(), locator, key)?;
        state.world().check_class(place, var)?;
        sequence_for::<K::Value>(var).ok_or_else(|| VarError::does_not_fit(var, EncodeError::WrongType))?;
        if var.is_persistent() {
            bindings.check(place, var, None)?;
        }
        let var = var.clone();
        let mut subject = Subject { state, bindings, scratch, place, var, copy: None };
        subject.prepare()?;
        Ok(Self { subject, key })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.subject.count()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at a position or under a key, if there is one.
    pub fn get(&self, index: impl Borrow<Index<K>>) -> Result<Option<Item<K>>, VarError> {
        self.find(index.borrow())?.ok().map(|at| self.item(at)).transpose()
    }

    /// Replaces the item at a position, or sets the one under a key. In a table, nil removes it.
    pub fn put(&mut self, index: impl Borrow<Index<K>>, item: Item<K>) -> Result<Outcome, VarError> {
        match self.find(index.borrow())? {
            Err(at) if self.subject.sequence()?.key.is_none() => Err(self.subject.no_position(at)),
            found => self.write(found, index.borrow(), item),
        }
    }

    /// Lets `change` alter the item at a position or under a key, which must be there.
    pub fn update(
        &mut self,
        index: impl Borrow<Index<K>>,
        change: impl FnOnce(&mut Item<K>),
    ) -> Result<Outcome, VarError> {
        let at = self.find(index.borrow())?.map_err(|at| self.subject.no_position(at))?;
        let mut item = self.item(at)?;
        change(&mut item);
        self.write(Ok(at), index.borrow(), item)
    }

    /// Removes the item at a position, which must be there, or any that is under a key.
    pub fn remove(&mut self, index: impl Borrow<Index<K>>) -> Result<Outcome, VarError> {
        match self.find(index.borrow())? {
            Err(at) if self.subject.sequence()?.key.is_none() => Err(self.subject.no_position(at)),
            found => self.subject.splice(found, BitStr::default()),
        }
    }

    fn find(&self, index: &Index<K>) -> Result<Found, VarError> {
        let var = &self.subject.var;
        let index = K::Value::index_to_value(index, var.layout());
        self.subject.find(index.map_err(|error| VarError::does_not_fit(var, error))?)
    }

    fn item(&self, at: usize) -> Result<Item<K>, VarError> {
        let var = &self.subject.var;
        read_item(self.key, var, self.subject.elements()?.get(at))
            .ok_or_else(|| VarError::new(var.name(), VarErrorKind::Unreadable, "the element is not of the key's type"))
    }

    fn write(&mut self, found: Found, index: &Index<K>, item: Item<K>) -> Result<Outcome, VarError> {
        let (sequence, var) = (sequence_of(&self.subject.var)?, &self.subject.var);
        let out = &mut *self.subject.scratch;
        out.clear();
        let written = K::Value::carry(index, item, var.layout()).and_then(|carried| match carried {
            Carried::Alone(alone) => self.key.write(var, &alone, out).map(drop),
            Carried::Dynamic(item) if sequence.is_fixed() => sequence.of.encode(&item, out),
            Carried::Dynamic(item) if sequence.key.is_none() => var.codec().encode(&Value::List([item].into()), out),
            Carried::Dynamic(item) => {
                let pair = (K::Value::index_to_value(index, var.layout())?, item);
                var.codec().encode(&Table::from_iter([pair]).into(), out)
            }
        });
        written.map_err(|error| VarError::does_not_fit(var, error))?;
        let truncated = out.has_truncated();
        let element = copy(sequence.inside(out.as_bit_str().reader(var.layout())));
        Ok(Outcome { truncated, ..self.subject.splice(found, element.as_bit_str())? })
    }
}

impl<K: VarKey<Value: List>> Editor<'_, K> {
    /// Adds an item at the end of a list.
    pub fn push(&mut self, item: Item<K>) -> Result<Outcome, VarError> {
        self.insert(self.len(), item)
    }

    /// Adds an item at a position from 0 to the length, and moves up those from there on.
    pub fn insert(&mut self, position: usize, item: Item<K>) -> Result<Outcome, VarError> {
        if self.subject.sequence()?.key.is_some() {
            return Err(VarError::does_not_fit(&self.subject.var, EncodeError::WrongType));
        }
        if position > self.len() {
            return Err(self.subject.no_position(position));
        }
        self.write(Err(position), &K::Value::position(position), item)
    }
}

impl<K> fmt::Debug for Editor<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Editor({:?})", self.subject.var)
    }
}

fn sequence_of(var: &Var) -> Result<Sequence<'_>, VarError> {
    Sequence::of(var.codec()).ok_or_else(|| VarError::does_not_fit(var, EncodeError::WrongType))
}

fn copy(bits: BitReader<'_>) -> Writer {
    let mut copy = BitWriter::growing();
    copy.write_rest_of(bits).ok();
    copy
}

impl Subject<'_> {
    fn sequence(&self) -> Result<Sequence<'_>, VarError> {
        sequence_of(&self.var)
    }

    /// Finds the elements: in the store if they can be edited there, and otherwise in a copy.
    fn prepare(&mut self) -> Result<(), VarError> {
        let (sequence, var) = (sequence_of(&self.var)?, &self.var);
        let needs_whole = var.has_validators() || (var.is_persistent() && may_hold_reference(var));
        if !needs_whole && var.debounce().is_none() && self.state.outline(self.place, var.slot()) {
            return Ok(());
        }
        let value = match self.state.latest(self.place, var).or(var.default_bits()) {
            Some(bits) => Some(Bits::from(bits)),
            None if sequence.is_table() => var.encode(&Table::default().into()).ok().flatten(),
            None => var.codec().zero().and_then(|zero| var.encode(&zero).ok()?),
        };
        let outline = value.as_ref().and_then(|value| Outline::of(sequence, value.as_bit_str().reader(var.layout())));
        let no_collection = || VarError::new(var.name(), VarErrorKind::Unreadable, "it holds no collection to edit");
        self.copy = Some(value.zip(outline).ok_or_else(no_collection)?);
        Ok(())
    }

    fn outlined(&self) -> Option<(BitStr<'_>, &Outline)> {
        match &self.copy {
            Some((value, outline)) => Some((value.as_bit_str(), outline)),
            None => self.state.outlined(self.place, self.var.slot()),
        }
    }

    fn count(&self) -> usize {
        self.outlined().map_or(0, |(_, outline)| outline.count())
    }

    fn elements(&self) -> Result<Elements<'_>, VarError> {
        let (value, outline) = self.outlined().ok_or_else(|| self.no_position(0))?;
        Ok(Elements { sequence: self.sequence()?, value: value.reader(self.var.layout()), outline })
    }

    fn find(&self, index: Value) -> Result<Found, VarError> {
        let (elements, misfit) = (self.elements()?, |error| VarError::does_not_fit(&self.var, error));
        let Some(codec) = elements.sequence.key else {
            let position = index.as_int().ok_or_else(|| misfit(EncodeError::WrongType))?;
            let position = usize::try_from(position).map_err(|_| misfit(EncodeError::OutOfRange))?;
            return Ok(if position < elements.outline.count() { Ok(position) } else { Err(position) });
        };
        // A table writes a key of negative zero as 0.
        let (index, mut key) =
            (index.as_int().map_or(index, Value::Int), BitWriter::growing().with_layout(self.var.layout()));
        codec.encode(&index, &mut key).map_err(misfit)?;
        Ok(elements.find(key.as_bit_str().reader(self.var.layout())))
    }

    #[cold]
    fn no_position(&self, position: usize) -> VarError {
        let cause = match Sequence::of(self.var.codec()).and_then(|sequence| sequence.key) {
            Some(_) => "it has no such key".into(),
            None => format!("it has {} elements, and so no position {position}", self.count()),
        };
        VarError::new(self.var.name(), VarErrorKind::NoSuchElement, cause)
    }

    /// Takes out the element that was found, if any, and puts `element` there unless that is empty.
    fn splice(&mut self, found: Found, element: BitStr<'_>) -> Result<Outcome, VarError> {
        let (sequence, var, old) = (sequence_of(&self.var)?, &self.var, self.elements()?);
        let at @ (index, removes) = found.map_or_else(|index| (index, false), |index| (index, true));
        let gone = old.outline.span(index, removes.into());
        if !sequence.allows(old.outline.count() + usize::from(!element.is_empty()) - usize::from(removes)) {
            let error = if sequence.is_fixed() { EncodeError::WrongLength } else { EncodeError::TooLong };
            return Err(VarError::does_not_fit(var, error));
        }
        if old.value.remaining() + element.len() - (gone.end - gone.start) as usize > 8 * limits::VALUE_BYTES {
            return Err(VarError::does_not_fit(var, EncodeError::TooLarge));
        }
        if !removes && element.is_empty() {
            return Ok(Outcome::default());
        }
        let Some((mut value, mut outline)) = self.copy.clone() else {
            let changed = !(removes && old.holds(index, element));
            if changed {
                self.state.splice(self.place, var.slot(), at, element);
                if var.is_persistent() {
                    self.bindings.log_stored(self.state, self.place, var);
                }
            }
            return Ok(Outcome { changed, ..Outcome::default() });
        };
        outline.splice(sequence, &mut value, at, element);
        check_value(var, value.as_bit_str())?;
        if var.is_persistent() {
            self.bindings.admit(self.state, self.place, var, Some(value.as_bit_str()))?;
        }
        let outcome = self.state.set(self.place, var.slot(), Some(value.as_bit_str()));
        self.copy = Some((value, outline));
        Ok(outcome)
    }
}
