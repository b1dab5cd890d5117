//! Carrying values over to another schema, by name.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::Bits;
use cityrp_wire::frame::Place;

use super::{Payload, Row, World};
use crate::{Schema, Var, VarError, VarErrorKind};

/// From the slots of one schema to the vars of another.
pub(crate) struct Remap {
    old: Schema,
    new_vars: Vec<Option<Var>>,
    new_classes: Vec<u16>,
}

impl Remap {
    pub(crate) fn old_var(&self, slot: u16) -> &Var {
        &self.old.vars()[usize::from(slot)]
    }

    /// The var of the same name, unless it has turned from state into an event or back.
    pub(crate) fn new_var(&self, slot: u16) -> Option<&Var> {
        self.new_vars[usize::from(slot)].as_ref()
    }

    /// Old vars with what they have become.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&Var, Option<&Var>)> {
        self.old.vars().iter().zip(self.new_vars.iter().map(Option::as_ref))
    }

    /// Whether the var of this name may read differently under `schema`.
    pub(crate) fn alters(&self, name: &str, schema: &Schema) -> bool {
        let meaning = |var: &Var| (var.scope(), var.codec().clone(), var.default_bits().map(Bits::from));
        self.old.var(name).map(meaning) != schema.var(name).map(meaning)
    }

    /// Converts by value, never by reusing bits of another codec. A var that is gone gives `UnknownVar`.
    pub(crate) fn convert(
        &self,
        place: Place,
        slot: u16,
        bits: Option<&Bits>,
    ) -> Result<(&Var, Option<Bits>), VarError> {
        let old = self.old_var(slot);
        let new = self.new_var(slot).ok_or_else(|| VarError::unknown(old.name()))?;
        if !new.scope().admits(place, new.layout()) {
            return Err(VarError::new(new.name(), VarErrorKind::WrongScope, "its scope has changed"));
        }
        let converted = match bits {
            Some(bits) if old.codec() != new.codec() || old.layout() != new.layout() => {
                let value = old.decode(bits.as_bit_str()).unwrap_or_default();
                new.encode(&value).map_err(|error| VarError::does_not_fit(new, error))?
            }
            same => same.cloned(),
        };
        match &converted {
            // Nothing cleared a bare index when its entity went, so it may name a stranger by now.
            Some(_) if new.is_reference() && !old.is_reference() => {
                Err(VarError::new(new.name(), VarErrorKind::DeadReference, "a plain value cannot become a reference"))
            }
            _ => Ok((new, converted)),
        }
    }

    /// As [`convert`](Self::convert), for a value outside the store.
    pub(crate) fn payload(
        &self,
        place: Place,
        slot: u16,
        payload: Option<&Payload>,
    ) -> Result<(&Var, Option<Payload>), VarError> {
        let (var, bits) = self.convert(place, slot, payload.map(|payload| &payload.bits))?;
        Ok((var, bits.map(|bits| Payload { bits, referent: payload.and_then(|payload| payload.referent) })))
    }

    fn row(&self, place: Place, row: &mut Row, mut on_drop: impl FnMut(&Var, &Bits, &VarError)) {
        let class = row.class().checked_sub(1).map_or(0, |position| self.new_classes[usize::from(position)]);
        row.convert(class, |slot, value| {
            let report = |error| value.into_iter().for_each(|bits| on_drop(self.old_var(slot), bits, &error));
            self.convert(place, slot, value).map(|(var, value)| (var.slot(), value)).map_err(report).ok()
        });
    }
}

impl World {
    /// Switches to `schema` and converts the store. `on_drop` hears of each value that does not carry over.
    pub(crate) fn remap(&mut self, schema: Schema, mut on_drop: impl FnMut(Place, &Var, &Bits, &VarError)) -> Remap {
        let old = core::mem::replace(&mut self.schema, schema);
        let successor = |var: &Var| self.schema.var(var).filter(|new| new.is_no_sync() == var.is_no_sync()).cloned();
        let class_numbers: BTreeMap<_, u16> = self.schema.classes().iter().zip(1..).collect();
        let new_classes = old.classes().iter().map(|name| class_numbers.get(name).copied().unwrap_or(0)).collect();
        let remap = Remap { new_vars: old.vars().iter().map(successor).collect(), new_classes, old };
        self.store.rewrite(self.schema.vars(), |place, row| {
            remap.row(place, row, |var, bits, error| on_drop(place, var, bits, error))
        });
        self.departed.rows_mut().for_each(|(place, row)| remap.row(place, row, |_, _, _| {}));
        remap
    }
}
