//! The features that change how a tick's changes are written.

use crate::Features;

/// Clients of one form share their fragments, so a flush makes one round for each form that it has clients of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::server) struct Form(Features);

impl Form {
    pub(super) const COUNT: usize = 8;
    const FEATURES: [Features; 3] = [Features::PATCHES, Features::COMPACT, Features::DATAGRAMS];

    pub(super) fn of(features: Features) -> Self {
        Self(features & (Features::PATCHES | Features::COMPACT | Features::DATAGRAMS))
    }

    #[inline(always)]
    pub(in crate::server) fn has(self, feature: Features) -> bool {
        self.0.contains(feature)
    }

    /// Below [`COUNT`](Self::COUNT).
    #[inline(always)]
    pub(super) fn number(self) -> usize {
        Self::FEATURES.iter().enumerate().map(|(bit, &feature)| usize::from(self.has(feature)) << bit).sum()
    }
}

/// The forms that some clients have.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::server) struct Forms([Option<Form>; Form::COUNT]);

impl Forms {
    #[inline(always)]
    pub(in crate::server) fn add(&mut self, form: Form) {
        self.0[form.number()] = Some(form);
    }

    pub(in crate::server) fn any_has(self, feature: Features) -> bool {
        self.0.into_iter().flatten().any(|form| form.has(feature))
    }

    /// Each goes first in turn, so that none can use up the shared budgets for good.
    pub(in crate::server) fn in_turn(self, flush: u64) -> impl Iterator<Item = Form> {
        let forms = self.0.into_iter().flatten();
        let count = forms.clone().count();
        forms.cycle().skip(flush.checked_rem(count as u64).unwrap_or(0) as usize).take(count)
    }
}
