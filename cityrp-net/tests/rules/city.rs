//! The vars that these tests share, and what they ask of a game.

pub use cityrp_net::*;

pub use crate::game::{Game, SECOND, TICK, goodbye, schema};

#[derive(Codec, Clone, Debug, PartialEq)]
pub struct Receipt {
    pub change: u32,
    #[codec(max_len = 20)]
    pub street: String,
}

#[derive(NetVars, Debug, Default, PartialEq)]
#[netvars(class = "door", strict)]
pub struct Door {
    #[netvar(bits = 10)]
    pub price: u16,
    pub holder: Option<Player>,
    #[netvar(request(Receipt))]
    pub buy: u32,
    #[netvar(command)]
    pub knock: u8,
    #[netvar(event)]
    pub creak: u8,
}

#[derive(NetVars, Debug, Default, PartialEq)]
#[netvars(class = "car", strict)]
pub struct Car {
    #[netvar(client_owned, debounce = 0.01, on_change)]
    pub paint: u8,
    #[netvar(send = owner)]
    pub fuel: u8,
}

#[derive(NetVars)]
#[netvars(class = "gun")]
pub struct Gun {
    #[netvar(send = owner, predictable, default = 30, on_change)]
    pub ammo: u8,
    #[netvar(command)]
    pub fire: (),
    #[netvar(request(bool))]
    pub refill: (),
}

#[derive(NetVars)]
#[netvars(scope = player)]
pub struct Citizen {
    #[netvar(on_change)]
    pub target: Option<Entity>,
    #[netvar(client_owned, debounce = 0.01)]
    pub mood: u8,
    #[netvar(request(u32), validate = is_affordable)]
    pub borrow: u32,
    #[netvar(request(Entity))]
    pub locate: (),
    #[netvar(command)]
    pub point_at: Option<Entity>,
}

fn is_affordable(sum: &u32) -> bool {
    *sum < 1_000_000
}

pub fn declare(vars: &mut Registry) {
    Door::register(vars);
    Car::register(vars);
    Gun::register(vars);
    Citizen::register(vars);
    vars.group("police").group("medics");
}

/// The same with one more var, so that clients need a new manifest.
pub fn extended() -> Schema {
    schema(|vars| {
        vars.var("a.plugin").codec_of::<u8>();
        declare(vars);
    })
}

pub fn city<const PLAYERS: usize>() -> (Game, [Player; PLAYERS]) {
    let mut game = Game::new(declare);
    let players = std::array::from_fn(|_| game.join());
    (game, players)
}

impl Game {
    /// Spawns an entity, brings everyone up to date, and forgets what that has reported.
    pub fn add(&mut self, class: &str, owner: Option<Player>) -> Entity {
        let entity = self.server.spawn_as(class).unwrap();
        self.server.set_owner(entity, owner).unwrap();
        self.settle();
        self.forget();
        entity
    }

    /// An entity that has been hidden from the start.
    pub fn add_hidden(&mut self, class: &str) -> Entity {
        let entity = self.server.spawn_as(class).unwrap();
        self.server.set_hidden(entity, true).unwrap();
        entity
    }

    /// Whether a client has the entity, on which the server must agree.
    #[track_caller]
    pub fn has(&self, viewer: Player, entity: impl Into<Entity>) -> bool {
        let entity = entity.into();
        let has = self[viewer].entity(entity.index()).is_some();
        assert_eq!(self.server.exists_for(viewer, entity), has);
        has
    }

    /// A client's own handle to an entity.
    #[track_caller]
    pub fn copy(&self, viewer: Player, entity: impl Into<Entity>) -> Entity {
        self[viewer].entity(entity.into().index()).unwrap()
    }

    /// Flushes a client and delivers what it has to say. The server does not flush.
    pub fn send(&mut self, player: Player) {
        let now = self.now;
        self[player].flush(now);
        self.upload(player);
    }

    /// The commands and requests that have reached the game since the last call.
    pub fn calls(&mut self) -> Vec<Notice> {
        let call = |report| match report {
            ServerEvent::Command(notice) | ServerEvent::Request(notice) => Some(notice),
            _ => None,
        };
        self.reports().into_iter().filter_map(call).collect()
    }

    #[track_caller]
    pub fn only_call(&mut self) -> Notice {
        let [call] = self.calls().try_into().unwrap();
        call
    }

    pub fn answers(&mut self, player: Player) -> Vec<Answer> {
        let answer = |event| if let ClientEvent::Answered(answer) = event { Some(answer) } else { None };
        self.events(player).into_iter().filter_map(answer).collect()
    }

    /// Each refusal since the last call: the var, and why.
    pub fn refusals(&mut self, player: Player) -> Vec<(String, String)> {
        let refusal = |event| match event {
            ClientEvent::Refused { var, reason, .. } => Some((var, reason)),
            _ => None,
        };
        self.events(player).into_iter().filter_map(refusal).collect()
    }

    /// The new value of each change of a var that a client has reported since the last call.
    pub fn changes<K: VarKey>(&mut self, player: Player, key: K) -> Vec<Option<K::Value>> {
        let new = |event| if let ClientEvent::Changed(change) = event { Some(change.get(key)?.0) } else { None };
        self.events(player).into_iter().filter_map(new).collect()
    }
}
