//! What `compact` costs a flush of 1,600 changes to 128 clients, and one of those clients. Towns with and without it take
//! turns, and the median counts.

use std::collections::VecDeque;
use std::time::Duration;

use cityrp_benches::clock::{median, timed};
use cityrp_net::{Bytes, Client, ClientConfig, Entity, Features, Key, Player, Registry, Server, ServerConfig};

const ROUNDS: u32 = 101;
const REPLAYS: usize = 21;
const CLIENTS: usize = 128;
const ENTITIES: usize = 2000;
const MOVERS: usize = 400;
const TICK: Duration = Duration::from_millis(15);
/// On the unreliable lane, a client's acknowledgements take up to so many flushes, and one datagram in so many is lost.
const MOST_LAG: usize = 6;
const LOSS: u32 = 50;

#[derive(Clone, Copy)]
struct Game {
    is_smooth: bool,
    is_quartered: bool,
    is_unreliable: bool,
}

struct Seat {
    player: Player,
    client: Client,
    acks: VecDeque<Option<Bytes>>,
}

/// What one flush has brought a client.
struct Mail {
    now: Duration,
    messages: Vec<Bytes>,
    datagrams: Vec<Bytes>,
}

impl Mail {
    /// Gives the time that the client takes for it.
    fn deliver(&self, client: &mut Client) -> f64 {
        let time = timed(|| {
            self.messages.iter().for_each(|message| client.receive(message).unwrap());
            self.datagrams.iter().for_each(|datagram| _ = client.receive_datagram(datagram, self.now));
        });
        while client.poll_event().is_some() {}
        client.flush(self.now);
        time
    }
}

fn new_client(server: &Server, features: Features) -> Client {
    let mut client = Client::with_config(server.schema().clone(), ClientConfig::default().features(features));
    client.set_has_datagrams(true);
    client
}

struct Town {
    game: Game,
    features: Features,
    server: Server,
    keys: [Key<f32>; 4],
    entities: Vec<Entity>,
    seats: Vec<Seat>,
    now: Duration,
    luck: fastrand::Rng,
    flushes: Vec<f64>,
    /// Both are of the first client.
    receipts: Vec<f64>,
    mail: Vec<Mail>,
    bytes: usize,
}

impl Town {
    fn new(game: Game, features: Features) -> Self {
        let mut registry = Registry::new();
        let keys = ["x", "y", "z", "yaw"].map(|name| {
            let var = registry.var(name).pvs();
            if game.is_unreliable { var.unreliable() } else { var }.float().key()
        });
        let config = ServerConfig::default().bytes_per_second(1 << 20);
        let mut server = Server::with_config(registry.seal().unwrap(), config);
        let entities: Vec<_> = (0..ENTITIES).map(|_| server.spawn().unwrap()).collect();
        let features = features | if game.is_unreliable { Features::DATAGRAMS } else { Features::NONE };
        let seat = |number: usize| {
            let (player, client) = (server.join().unwrap(), new_client(&server, features));
            for (_, &entity) in entities.iter().enumerate().filter(|(at, _)| game.is_quartered && at % 4 != number % 4)
            {
                server.set_visible(player, entity, false).unwrap();
            }
            Seat { player, client, acks: vec![None; number % MOST_LAG].into() }
        };
        let (seats, luck) = ((0..CLIENTS).map(seat).collect(), fastrand::Rng::with_seed(1));
        let (now, flushes, receipts, mail, bytes) = Default::default();
        let mut town =
            Self { game, features, server, keys, entities, seats, now, luck, flushes, receipts, mail, bytes };
        town.set(0);
        (0..50).for_each(|_| town.exchange(CLIENTS));
        (town.flushes, town.receipts, town.bytes) = Default::default();
        town
    }

    /// One entity in five drives in a circle, or as many that are picked at random get random values.
    fn set(&mut self, round: u32) {
        let mut rng = fastrand::Rng::with_seed(round.into());
        for mover in 0..if round == 0 { ENTITIES } else { MOVERS } {
            let at = match (round, self.game.is_smooth) {
                (0, _) => mover,
                (_, true) => mover * ENTITIES / MOVERS,
                (_, false) => rng.usize(..ENTITIES),
            };
            for (var, key) in self.keys.into_iter().enumerate() {
                let turn = round as f32 * (0.01 + 0.001 * (at % 23) as f32) + (at + var) as f32;
                let value = if self.game.is_smooth { turn.sin() } else { rng.f32() - 0.5 };
                self.server.set(self.entities[at], key, 1000.0 * value).unwrap();
            }
        }
    }

    /// Flushes, and has so many of the clients take what they are sent.
    fn exchange(&mut self, listeners: usize) {
        self.now += TICK;
        self.flushes.push(timed(|| self.server.flush(self.now, &mut ())));
        while self.server.poll_event().is_some() {}
        for (number, Seat { player, client, acks }) in self.seats.iter_mut().enumerate() {
            let messages: Vec<_> = std::iter::from_fn(|| self.server.poll_message(*player)).collect();
            let mut datagrams: Vec<_> = std::iter::from_fn(|| self.server.poll_datagram(*player)).collect();
            self.bytes += messages.iter().chain(&datagrams).map(Bytes::len).sum::<usize>();
            if number >= listeners {
                continue;
            }
            datagrams.retain(|_| number == 0 || self.luck.u32(..LOSS) != 0);
            let mail = Mail { now: self.now, messages, datagrams };
            let receipt = mail.deliver(client);
            if number == 0 {
                self.receipts.push(receipt);
                self.mail.push(mail);
            }
            std::iter::from_fn(|| client.poll_message()).for_each(|it| self.server.receive(*player, &it).unwrap());
            acks.push_back(client.poll_datagram());
            if let Some(ack) = acks.pop_front().flatten() {
                self.server.receive_datagram(*player, &ack, self.now).unwrap();
            }
        }
    }

    /// The first client's time for a flush when it has the processor's caches to itself, as on a player's machine.
    fn time_alone(&self) -> f64 {
        let mut client = new_client(&self.server, self.features);
        client.poll_message();
        let times: Vec<f64> = self.mail.iter().map(|mail| mail.deliver(&mut client)).collect();
        self.check(&client);
        median(times[times.len() - ROUNDS as usize..].to_vec())
    }

    /// The first client loses nothing.
    fn check(&self, client: &Client) {
        for entity in self.entities.iter().step_by(if self.game.is_quartered { 4 } else { 1 }) {
            let copy = client.entity(entity.index()).unwrap();
            assert!(
                self.keys.iter().all(|&key| client.get(copy, key).unwrap() == self.server.get(*entity, key).unwrap())
            );
        }
    }
}

fn compare(game: Game) {
    let mut towns = [Features::NONE, Features::COMPACT].map(|features| Town::new(game, features));
    for round in 1..=ROUNDS {
        for town in &mut towns {
            town.set(round);
            town.exchange(if game.is_unreliable { CLIENTS } else { 1 });
        }
    }
    let turns: Vec<_> = (0..REPLAYS).map(|_| towns.each_ref().map(Town::time_alone)).collect();
    let [plain, compact] = [0, 1].map(|at| {
        let (town, alone) = (&towns[at], median(turns.iter().map(|turn| turn[at]).collect()));
        town.check(&town.seats[0].client);
        [town.bytes as f64, median(town.flushes.clone()), alone, median(town.receipts.clone())]
    });
    let [bytes, flush, alone, receipt] = [0, 1, 2, 3].map(|at| compact[at] / plain[at]);
    let (values, view) =
        (if game.is_smooth { "smooth" } else { "random" }, if game.is_quartered { "a quarter" } else { "all" });
    let lane = if game.is_unreliable { "datagrams" } else { "reliable" };
    println!("| {lane} | {values} | {view} | {bytes:.2} | {flush:.2} | {alone:.2} | {receipt:.2} |");
}

pub fn run() {
    println!("With `compact`, as a multiple of the same without it:\n");
    println!(
        "| lane | values | in view | bytes | flush | a client alone | beside the server |\n|---|---|---|--:|--:|--:|--:|"
    );
    for game in 0..8 {
        compare(Game { is_unreliable: game & 4 != 0, is_smooth: game & 2 == 0, is_quartered: game & 1 != 0 });
    }
}
