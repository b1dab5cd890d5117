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
    EntityLink,
    PlayerLink,
    Claimed,
    Predicted,
    Event,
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
    spec("p.money", On::Player, Rule::Owner, Kind::Predicted),
    spec("p.typing.slow", On::Player, Rule::InRange, Kind::Claimed),
    spec("p.mood.slow", On::Player, Rule::Omit, Kind::Claimed),
];

impl Spec {
    pub fn is_link(&self) -> bool {
        matches!(self.kind, Kind::EntityLink | Kind::PlayerLink)
    }

    pub fn is_secret(&self) -> bool {
        matches!(self.rule, Rule::Filter | Rule::Police | Rule::Owner | Rule::Nobody)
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
}

impl Model {
    pub fn spawn(&mut self, index: u32) -> Serial {
        self.last_serial += 1;
        self.live.insert(index, self.last_serial);
        self.last_serial
    }

    pub fn despawn(&mut self, index: u32) {
        let serial = self.live.remove(&index).unwrap();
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
        let is_own_claim = var.kind == Kind::Claimed && viewer == subject;
        let may_see = match var.rule {
            _ if is_own_claim => true,
            Rule::InRange if self.out_of_range.contains(&(viewer, subject)) => return Due::PerhapsOlder,
            Rule::Omit if self.ever_in_audience.contains(&access) => return Due::PerhapsOlder,
            Rule::Everyone | Rule::InRange | Rule::Omit => true,
            Rule::Fickle if !self.fickle_is_secret => true,
            Rule::Filter | Rule::Fickle => self.passes_filter(access, small),
            Rule::Police => self.police.contains(&viewer),
            Rule::Owner => viewer == subject,
            Rule::Nobody => false,
        };
        Due::Exactly(value.filter(|_| may_see))
    }

    pub fn could_ever_see(&self, viewer: Serial, subject: Serial, var: &Spec) -> bool {
        match var.rule {
            Rule::Filter => self.ever_in_audience.contains(&(viewer, subject, var.name)),
            Rule::Police => self.ever_police.contains(&viewer),
            Rule::Owner => viewer == subject,
            Rule::Nobody => false,
            _ => true,
        }
    }
}
