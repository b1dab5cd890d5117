//! A change to a collection, element by element.

use alloc::vec::Vec;

use cityrp_wire::BitStr;
use cityrp_wire::frame::Span;
use cityrp_wire::patch::{Difference, Elements, Outline, Sequence, align};

use crate::collection::{Collection, read_index, read_item, sequence_for};
use crate::{Var, VarKey};

/// What became of one element of a collection. See [`Change::elements`](crate::Change::elements).
///
/// `index` is a map's key, or a position in the list as the changes before this one have left it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ElementChange<I, T> {
    /// It is new. In a list, those from its position on have moved up.
    #[non_exhaustive]
    Added { index: I, new: T },
    /// It has gone. In a list, those after it have moved down.
    #[non_exhaustive]
    Removed { index: I, old: T },
    /// It holds something else.
    #[non_exhaustive]
    Changed { index: I, new: T, old: T },
}

/// One end of a change.
struct Side<'a> {
    var: &'a Var,
    sequence: Sequence<'a>,
    bits: BitStr<'a>,
    /// `None` if there is no collection, which is as good as an empty one.
    outline: Option<Outline>,
}

impl<'a> Side<'a> {
    fn new<C: Collection>((var, bits): (&'a Var, Option<BitStr<'a>>)) -> Option<Self> {
        let sequence = sequence_for::<C>(var)?;
        let outline = bits.and_then(|bits| Outline::of(sequence, bits.reader(var.layout())));
        Some(Self { var, sequence, bits: bits.unwrap_or_default(), outline })
    }

    fn elements(&self) -> Option<Elements<'_>> {
        let value = self.bits.reader(self.var.layout());
        Some(Elements { sequence: self.sequence, value, outline: self.outline.as_ref()? })
    }

    fn spans(&self) -> impl Iterator<Item = Span> {
        self.outline.iter().flat_map(|outline| (0..outline.count()).map(|index| outline.span(index, 1)))
    }

    fn read<C: Collection>(&self, key: impl VarKey<Value = C>, at: usize, span: Span) -> Option<(C::Index, C::Item)> {
        let element = span.reader(self.bits.as_bytes(), self.var.layout());
        read_index::<C>(self.sequence, at, element).zip(read_item(key, self.var, element))
    }
}

/// `None` if either value is not of the key's type.
pub(crate) fn between<C: Collection>(
    key: impl VarKey<Value = C>,
    old: (&Var, Option<BitStr<'_>>),
    new: (&Var, Option<BitStr<'_>>),
) -> Option<Vec<ElementChange<C::Index, C::Item>>> {
    let (old, new) = (Side::new::<C>(old)?, Side::new::<C>(new)?);
    let differences = match old.elements().zip(new.elements()) {
        Some((from, to)) if old.var.fingerprint() == new.var.fingerprint() => align(from, to),
        _ => {
            let removals = old.spans().map(|span| Difference { index: 0, old: Some(span), new: None });
            let additions =
                new.spans().enumerate().map(|(index, span)| Difference { index, old: None, new: Some(span) });
            removals.chain(additions).collect()
        }
    };
    let change = |Difference { index: at, old: from, new: to }| match (from, to) {
        (Some(from), Some(to)) => {
            let ((_, old), (index, new)) = (old.read(key, at, from)?, new.read(key, at, to)?);
            Some(ElementChange::Changed { index, new, old })
        }
        (Some(from), None) => old.read(key, at, from).map(|(index, old)| ElementChange::Removed { index, old }),
        (None, to) => new.read(key, at, to?).map(|(index, new)| ElementChange::Added { index, new }),
    };
    differences.into_iter().map(change).collect()
}
