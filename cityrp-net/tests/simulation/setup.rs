//! The sizes of world, the schema, and the host that answers from the model.

use std::collections::{BTreeMap, BTreeSet};

use arbitrary::{Result, Unstructured};
use cityrp_net::*;

use super::bags;
use super::model::{GLOBALS, Kind, Model, On, Rule, Serial, Spec, VARS};

/// Close to the wrap of the 10-bit UserIDs.
pub const FIRST_USER_ID: u32 = 1018;
pub const USER_ID_BITS: u32 = 10;

#[derive(Clone, Copy)]
pub struct Size {
    pub players: u32,
    entity_bits: u32,
    /// Where most happens. In a large world these lie on both sides of each word of a bit set.
    busy: &'static [u32],
    /// Up to this index, the world starts out full.
    pub populated: u32,
    /// So many of the players that it starts with have a client.
    pub clients: u32,
}

impl Size {
    const SMALL: Self = Self { players: 3, entity_bits: 3, busy: &[0, 1, 2, 3, 4, 5, 6], populated: 0, clients: 0 };
    const LARGE: Self =
        Self { players: 70, entity_bits: 8, busy: &[1, 62, 63, 70, 126, 127, 191], populated: 210, clients: 0 };

    pub fn choose(u: &mut Unstructured<'_>) -> Result<Self> {
        Ok(match u.arbitrary::<u8>()? {
            255 => Self { clients: 70, ..Self::LARGE },
            236.. => Self::LARGE,
            _ => Self::SMALL,
        })
    }

    pub fn is_player(self, index: u32) -> bool {
        (1..=self.players).contains(&index)
    }

    pub fn index(self, u: &mut Unstructured<'_>) -> Result<u32> {
        let (busy, any) = (*u.choose(self.busy)?, u32::from(u.arbitrary::<u8>()?));
        Ok(if self.populated != 0 && any % 5 == 0 { any } else { busy })
    }

    /// One of the busy indexes, or of those that are players'.
    pub fn target(self, choice: u32, must_be_player: bool) -> u32 {
        let allowed: Vec<u32> =
            self.busy.iter().copied().filter(|&index| !must_be_player || self.is_player(index)).collect();
        allowed[choice as usize % allowed.len()]
    }
}

pub fn spec_of(var: &Var) -> Option<&'static Spec> {
    VARS.iter().find(|spec| spec.name == var.name())
}

/// The number in a value that is not a link.
pub fn number(value: &Value) -> Option<u32> {
    value
        .as_int()
        .map(|number| number as u32)
        .or_else(|| value.as_str()?.trim().parse().ok())
        .or_else(|| bags::number(value))
}

pub fn class_of(serial: Serial) -> &'static str {
    ["even", "odd"][serial as usize % 2]
}

/// The vars whose changes the server reports.
pub const REPORTED: [&str; 3] = ["g.open", "e.seen", "e.link"];

pub fn registry(size: Size, is_external: bool, is_padded: bool, fickle_is_secret: bool) -> Registry {
    let mut registry = Registry::new();
    let layout = Layout::new(size.players, size.entity_bits).unwrap().with_user_id_bits(USER_ID_BITS).unwrap();
    registry.layout(layout).class("even").class("odd");
    registry.lifecycle(if is_external { Lifecycle::External } else { Lifecycle::Managed });
    registry.var("e.serial").uinteger(16);
    registry.var("g.receipt").global().uint();
    let ticket = Descriptor::UInteger(if is_padded { 24 } else { 20 });
    let nested = Descriptor::structure([("number", ticket.clone()), ("who", Descriptor::Entity)]);
    registry.var("p.command").player().codec(ticket.clone()).no_sync().client_owned();
    registry.var("p.ban").player().entity_ref().no_sync().client_owned();
    registry.var("p.report").player().codec(nested).no_sync().client_owned();
    registry.var("e.knock").codec(ticket.clone()).no_sync().client_owned();
    registry.var("e.buy").codec(ticket.clone()).request(Descriptor::array(ticket, 2));
    if is_padded {
        registry.class("also").var("a.padding").bool();
    }
    for spec in VARS {
        let var = registry.var(spec.name).scope(match (spec.on, spec.rule) {
            (On::Globals, _) => Scope::Global,
            (On::Entity, _) => Scope::Entity,
            (On::Player, Rule::Owner) => Scope::LocalPlayer,
            (On::Player, _) => Scope::Player,
        });
        let var = match spec.rule {
            Rule::InRange if spec.name == "e.heard" => var.pas(),
            Rule::InRange => var.pvs(),
            Rule::Omit => var.omit(),
            Rule::Filter => var.filter(),
            Rule::Ranked => var.filter().reads(["p.rank"]),
            Rule::Fickle if fickle_is_secret => var.filter(),
            Rule::Police => var.group("police"),
            Rule::Owner => var.owner(),
            Rule::Nobody => var.server_only(),
            Rule::Everyone | Rule::Fickle => var,
        };
        let var = match spec.kind {
            Kind::Number => var.uinteger(if is_padded && spec.name == "e.seen" { 24 } else { 20 }),
            Kind::Text => var.bounded_string(100),
            Kind::Bag => var.codec(bags::codec(spec.name)),
            Kind::EntityLink => var.entity_ref(),
            Kind::PlayerLink => var.player_ref(),
            Kind::Claimed => var.uinteger(20).client_owned(),
            Kind::ClaimedLink => var.entity_ref().client_owned(),
            Kind::Predicted => var.uinteger(20).predictable(),
            Kind::Event => var.uint64().no_sync(),
            Kind::Pointing => var.entity_ref().no_sync(),
        };
        let var = if REPORTED.contains(&spec.name) { var.on_change() } else { var };
        if spec.name.ends_with(".slow") {
            var.debounce(0.05).debounce_ceiling(0.2);
        }
    }
    registry
}

/// The host: it answers from the model, and tells it of the claims that it lets through.
#[derive(Default)]
pub struct Referee {
    pub model: Model,
    pub serials: BTreeMap<Entity, Serial>,
    /// The last claim that reached the host, for each entity and var.
    pub judged: BTreeMap<(Serial, &'static str), Option<u32>>,
    /// Each player with the entities that it has named in a claim or a command, by that var.
    pub meant: BTreeSet<(Serial, &'static str, Serial)>,
}

impl Referee {
    fn access(&self, query: &Query<'_>) -> (Serial, Serial, &'static str) {
        let subject = query.subject().map_or(GLOBALS, |entity| self.serials[&entity]);
        (self.serials[&query.viewer().entity()], subject, spec_of(query.var()).unwrap().name)
    }
}

impl Host for Referee {
    fn may_see(&mut self, query: &Query<'_>) -> bool {
        let access @ (viewer, subject, _) = self.access(query);
        // Even one that has gone can be read.
        let serial = query.subject().map(|entity| number(&query.get(entity, "e.serial").unwrap().unwrap()));
        assert_eq!(serial.unwrap_or(Some(GLOBALS)), Some(subject));
        if query.is("e.ranked") {
            return self.model.has_rank(viewer);
        }
        let small = query.value(query.var()).as_ref().and_then(number).map(|number| number % 8);
        self.model.passes_filter(access, small)
    }

    fn omits(&mut self, query: &Query<'_>) -> bool {
        self.model.audience.contains(&self.access(query))
    }

    fn judge(&mut self, claim: &Query<'_>) -> Verdict {
        let (player, subject, name) = self.access(claim);
        assert!(self.model.owns(player, subject), "{player} wrote to {subject}");
        if claim.is("p.target.slow") {
            let target = claim.value(Key::<Entity>::new(name)).map(|target| self.serials[&target]);
            assert!(
                target.is_none_or(|target| self.meant.contains(&(player, name, target))),
                "{player} never meant {target:?}"
            );
            self.model.set(subject, name, target);
            return Verdict::Accept;
        }
        let value = claim.value(claim.var()).as_ref().and_then(number);
        assert!(value.is_none_or(|value| value / 8 == subject), "{value:?} was not meant for {subject}");
        self.judged.insert((subject, name), value);
        let (verdict, outcome) = match value {
            Some(value) if value % 8 == 6 => return Verdict::Refuse("six".into()),
            Some(value) if value % 8 == 5 => (Verdict::Rewrite((value - 1).into()), Some(value - 1)),
            _ => (Verdict::Accept, value),
        };
        self.model.set(subject, name, outcome);
        verdict
    }
}
