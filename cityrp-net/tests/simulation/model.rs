//! What the game should look like, in plain maps. It shares no code with the server.
//!
//! Every entity has a serial number that is never reused, and every number set on it is `serial * 8 + small`, so a
//! value says whose it is.

use std::collections::{BTreeMap, BTreeSet};

pub type Serial = u32;
pub const GLOBALS: Serial = 0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum On {
    Globals,
    Entity,
    Player,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    Everyone,
    InRange,
    Omit,
    /// Those in its audience, unless the small part of the value is 7.
    Filter,
    /// A filter that reads the viewer's `p.rank`, and is never invalidated.
    Ranked,
    Police,
    Owner,
    Nobody,
    /// `Everyone` or `Filter`, as the last reload had it.
    Fickle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Number,
    Text,
    /// A list, or a map if its name says so.
    Bag,
    EntityLink,
    PlayerLink,
    Claimed,
    ClaimedLink,
    Predicted,
    Event,
    /// An event whose value is an entity.
    Pointing,
}

#[derive(Debug)]
pub struct Spec {
    pub name: &'static str,
    pub on: On,
    pub rule: Rule,
    pub kind: Kind,
}

const fn spec(name: &'static str, on: On, rule: Rule, kind: Kind) -> Spec {
    Spec { name, on, rule, kind }
}

pub const VARS: &[Spec] = &[
    spec("g.open", On::Globals, Rule::Everyone, Kind::Number),
    spec("g.secret", On::Globals, Rule::Filter, Kind::Number),
    spec("g.police", On::Globals, Rule::Police, Kind::Number),
    spec("g.link", On::Globals, Rule::Omit, Kind::EntityLink),
    spec("g.news", On::Globals, Rule::Everyone, Kind::Event),
    spec("e.open", On::Entity, Rule::Everyone, Kind::Number),
    spec("e.open.slow", On::Entity, Rule::Everyone, Kind::Number),
    spec("e.text", On::Entity, Rule::Everyone, Kind::Text),
    spec("e.seen", On::Entity, Rule::InRange, Kind::Number),
    spec("e.heard", On::Entity, Rule::InRange, Kind::Number),
    spec("e.omit", On::Entity, Rule::Omit, Kind::Number),
    spec("e.secret", On::Entity, Rule::Filter, Kind::Number),
    spec("e.secret.slow", On::Entity, Rule::Filter, Kind::Text),
    spec("e.police", On::Entity, Rule::Police, Kind::Number),
    spec("e.hidden", On::Entity, Rule::Nobody, Kind::Number),
    spec("e.fickle", On::Entity, Rule::Fickle, Kind::Number),
    spec("e.link", On::Entity, Rule::InRange, Kind::EntityLink),
    spec("e.link.secret", On::Entity, Rule::Filter, Kind::EntityLink),
    spec("e.owner.slow", On::Entity, Rule::Everyone, Kind::PlayerLink),
    spec("e.sound", On::Entity, Rule::InRange, Kind::Event),
    spec("e.shout", On::Entity, Rule::Everyone, Kind::Event),
    spec("e.whisper", On::Entity, Rule::Filter, Kind::Event),
    spec("e.ranked", On::Entity, Rule::Ranked, Kind::Number),
    spec("e.link.open", On::Entity, Rule::Everyone, Kind::EntityLink),
    spec("e.points", On::Entity, Rule::Everyone, Kind::Pointing),
    spec("e.fuel", On::Entity, Rule::Owner, Kind::Predicted),
    spec("e.paint.slow", On::Entity, Rule::InRange, Kind::Claimed),
    spec("g.map", On::Globals, Rule::Everyone, Kind::Bag),
    spec("e.bag", On::Entity, Rule::Everyone, Kind::Bag),
    spec("e.bag.seen", On::Entity, Rule::InRange, Kind::Bag),
    spec("e.map.omit", On::Entity, Rule::Omit, Kind::Bag),
    spec("e.map.secret", On::Entity, Rule::Filter, Kind::Bag),
    spec("e.bag.police.slow", On::Entity, Rule::Police, Kind::Bag),
    spec("e.bag.fickle", On::Entity, Rule::Fickle, Kind::Bag),
    spec("e.bag.own", On::Entity, Rule::Owner, Kind::Bag),
    spec("p.rank", On::Player, Rule::Everyone, Kind::Number),
    spec("p.target.slow", On::Player, Rule::Everyone, Kind::ClaimedLink),
    spec("p.money", On::Player, Rule::Owner, Kind::Predicted),
    spec("p.typing.slow", On::Player, Rule::InRange, Kind::Claimed),
    spec("p.mood.slow", On::Player, Rule::Omit, Kind::Claimed),
];

impl Spec {
    pub fn is_link(&self) -> bool {
        matches!(self.kind, Kind::EntityLink | Kind::PlayerLink | Kind::ClaimedLink)
    }

    pub fn is_event(&self) -> bool {
        matches!(self.kind, Kind::Event | Kind::Pointing)
    }

    pub fn is_secret(&self) -> bool {
        matches!(self.rule, Rule::Filter | Rule::Ranked | Rule::Police | Rule::Owner | Rule::Nobody)
    }
}

/// Viewer, subject and var.
pub type Access = (Serial, Serial, &'static str);

#[derive(Debug, PartialEq)]
pub enum Due {
    Exactly(Option<u32>),
    /// The client was spared changes, and may hold any value that the var has had.
    PerhapsOlder,
}

#[derive(Default)]
pub struct Model {
    pub last_serial: Serial,
    /// By index.
    pub live: BTreeMap<u32, Serial>,
    /// A link's value is its target's serial.
    pub values: BTreeMap<(Serial, &'static str), u32>,
    pub history: BTreeSet<(Serial, &'static str, u32)>,
    pub audience: BTreeSet<Access>,
    pub ever_in_audience: BTreeSet<Access>,
    pub police: BTreeSet<Serial>,
    pub ever_police: BTreeSet<Serial>,
    /// Viewer and subject.
    pub out_of_range: BTreeSet<(Serial, Serial)>,
    pub fickle_is_secret: bool,
    /// The player who passes no filter, if there is one.
    pub stranger: Option<Serial>,
    pub players: BTreeSet<Serial>,
    pub hidden: BTreeSet<Serial>,
    /// Viewer and subject, as in the next four.
    pub shown: BTreeSet<(Serial, Serial)>,
    pub near: BTreeSet<(Serial, Serial)>,
    pub ever_owned: BTreeSet<(Serial, Serial)>,
    pub ever_existed: BTreeSet<(Serial, Serial)>,
    pub ever_lacked: BTreeSet<(Serial, Serial)>,
    pub shown_to_police: BTreeSet<Serial>,
    pub owners: BTreeMap<Serial, Serial>,
    pub positions: BTreeMap<Serial, [i32; 2]>,
    /// Each with its radius and its leaving radius.
    pub viewpoints: BTreeMap<Serial, ([i32; 2], i32, i32)>,
}

impl Model {
    pub fn spawn(&mut self, index: u32) -> Serial {
        self.last_serial += 1;
        self.live.insert(index, self.last_serial);
        self.last_serial
    }

    pub fn is_live(&self, serial: Serial) -> bool {
        serial == GLOBALS || self.live.values().any(|&live| live == serial)
    }

    pub fn owns(&self, viewer: Serial, subject: Serial) -> bool {
        viewer == subject || self.owners.get(&subject) == Some(&viewer)
    }

    pub fn exists_for(&self, viewer: Serial, subject: Serial) -> bool {
        !self.hidden.contains(&subject)
            || self.owns(viewer, subject)
            || self.shown.contains(&(viewer, subject))
            || self.near.contains(&(viewer, subject))
            || (self.police.contains(&viewer) && self.shown_to_police.contains(&subject))
    }

    /// Decides for one entity what a flush decides for all.
    pub fn look_at(&mut self, subject: Serial, viewers: &[Serial]) {
        for &viewer in viewers {
            let was_near = self.near.remove(&(viewer, subject));
            if let Some((&([x, y], radius, leaving), [u, v])) =
                self.viewpoints.get(&viewer).zip(self.positions.get(&subject))
                && (x - u).pow(2) + (y - v).pow(2) <= if was_near { leaving } else { radius }.pow(2)
            {
                self.near.insert((viewer, subject));
            }
            match self.exists_for(viewer, subject) {
                true => self.ever_existed.insert((viewer, subject)),
                false => self.ever_lacked.insert((viewer, subject)),
            };
        }
    }

    pub fn has_rank(&self, viewer: Serial) -> bool {
        self.stranger != Some(viewer) && self.values.get(&(viewer, "p.rank")).is_some_and(|rank| rank % 8 < 4)
    }

    pub fn change_world(&mut self) {
        self.live.retain(|_, serial| self.players.contains(serial));
        (self.values, self.police, self.out_of_range, self.shown, self.near) = Default::default();
        (self.shown_to_police, self.owners, self.positions, self.viewpoints) = Default::default();
    }

    pub fn despawn(&mut self, index: u32) {
        let serial = self.live.remove(&index).unwrap();
        self.owners.retain(|_, owner| *owner != serial);
        let is_link = |name: &str| VARS.iter().any(|var| var.name == name && var.is_link());
        self.values.retain(|&(subject, name), value| subject != serial && !(is_link(name) && *value == serial));
    }

    pub fn set(&mut self, subject: Serial, name: &'static str, value: Option<u32>) {
        self.values.remove(&(subject, name));
        if let Some(value) = value {
            self.values.insert((subject, name), value);
            self.history.insert((subject, name, value));
        }
    }

    pub fn passes_filter(&self, access: Access, small: Option<u32>) -> bool {
        self.audience.contains(&access) && small != Some(7)
    }

    pub fn due(&self, viewer: Serial, subject: Serial, var: &Spec) -> Due {
        let (value, access) = (self.values.get(&(subject, var.name)).copied(), (viewer, subject, var.name));
        let small = value.filter(|_| !var.is_link()).map(|value| value % 8);
        let value = value.filter(|&target| !var.is_link() || self.exists_for(viewer, target));
        let is_own_claim = var.kind == Kind::Claimed && self.owns(viewer, subject);
        let may_see = match var.rule {
            _ if is_own_claim => true,
            Rule::InRange if self.out_of_range.contains(&(viewer, subject)) => return Due::PerhapsOlder,
            Rule::Omit if self.ever_in_audience.contains(&access) => return Due::PerhapsOlder,
            Rule::Everyone | Rule::InRange | Rule::Omit => true,
            Rule::Fickle if !self.fickle_is_secret => true,
            Rule::Filter | Rule::Fickle => self.passes_filter(access, small),
            Rule::Police => self.police.contains(&viewer),
            Rule::Ranked => self.has_rank(viewer),
            Rule::Owner => self.owns(viewer, subject),
            Rule::Nobody => false,
        };
        Due::Exactly(value.filter(|_| may_see))
    }

    pub fn could_ever_see(&self, viewer: Serial, subject: Serial, var: &Spec) -> bool {
        match var.rule {
            _ if subject != GLOBALS && subject != viewer && !self.ever_existed.contains(&(viewer, subject)) => false,
            Rule::Filter => self.ever_in_audience.contains(&(viewer, subject, var.name)),
            Rule::Police => self.ever_police.contains(&viewer),
            Rule::Owner => viewer == subject || self.ever_owned.contains(&(viewer, subject)),
            Rule::Nobody => false,
            _ => true,
        }
    }
}
