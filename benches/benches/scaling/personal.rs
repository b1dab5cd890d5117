//! What something private adds to a flush of 1,600 public changes. The cases take turns, and the median counts.

use cityrp_benches::city::City;
use cityrp_benches::clock::{median, timed};
use cityrp_benches::script::{Script, Shape};
use cityrp_net::{Client, ClientEvent, Entity, Me, Player, Query, Registry, Server, Value};

const ROUNDS: u32 = 101;
const PUBLIC_CHANGES: usize = 1600;

#[derive(Clone, Copy)]
enum Extra {
    Nothing,
    OwnVars,
    Secret(&'static str),
    PrivateEvents,
}

const CASES: [(&str, Extra); 5] = [
    ("nothing else", Extra::Nothing),
    ("one `local_player` change for each", Extra::OwnVars),
    ("a group var that all get", Extra::Secret("code")),
    ("a filter var that all get", Extra::Secret("file")),
    ("one private event for each", Extra::PrivateEvents),
];

fn private_vars() -> Registry {
    let mut registry = Registry::new();
    registry.var("wallet").local_player().uint();
    registry.var("code").uint().group("staff");
    registry.var("file").uint().filter();
    registry.var("receipt").local_player().uint().no_sync();
    registry
}

/// It differs between players and between rounds.
fn own_value(player: Player, round: u32) -> Value {
    (player.index() * ROUNDS + round).into()
}

impl Extra {
    fn make(self, server: &mut Server, safe: Entity, round: u32) {
        let players = server.players().collect::<Vec<_>>().into_iter();
        match self {
            Self::Nothing => {}
            Self::OwnVars => players.for_each(|it| _ = server.set(it, "wallet", own_value(it, round)).unwrap()),
            Self::Secret(name) => _ = server.set(safe, name, Value::from(round)).unwrap(),
            Self::PrivateEvents => players.for_each(|it| _ = server.emit(it, "receipt", own_value(it, round)).unwrap()),
        }
    }

    fn check(self, client: &mut Client, safe: Entity, round: u32) {
        let (own, safe) = (own_value(client.me().unwrap(), round), client.entity(safe.index()).unwrap());
        let value = |event| if let ClientEvent::Event(notice) = event { Some(notice.value()) } else { None };
        let events: Vec<_> = std::iter::from_fn(|| client.poll_event()).filter_map(value).collect();
        match self {
            Self::Nothing => assert_eq!(events, []),
            Self::OwnVars => assert_eq!(client.get(Me, "wallet"), Ok(Some(own))),
            Self::Secret(name) => assert_eq!(client.get(safe, name), Ok(Some(round.into()))),
            Self::PrivateEvents => assert_eq!(events, [own]),
        }
    }
}

fn measure(clients: usize) -> [f64; CASES.len()] {
    let shape = Shape { clients, ..Shape::USUAL };
    let mut script = Script::new(shape);
    let mut city = City::with_vars(shape, &script, private_vars());
    let (safe, mut watched) = (city.server.spawn().unwrap(), city.fill(2));
    for player in city.server.players().collect::<Vec<_>>() {
        city.server.set_member("staff", player, true).unwrap();
    }
    let mut times = CASES.map(|_| Vec::new());
    for round in 0..ROUNDS {
        for ((_, extra), times) in CASES.into_iter().zip(&mut times) {
            script.next_sets(PUBLIC_CHANGES).into_iter().for_each(|set| city.set(set));
            extra.make(&mut city.server, safe, round);
            times.push(timed(|| city.flush_with(&mut |_: &Query| true)));
            for (player, message) in city.sent.drain(..) {
                if let Some(client) = watched.get_mut(player.index() as usize - 1) {
                    client.receive(&message).unwrap();
                }
            }
            watched.iter_mut().for_each(|client| extra.check(client, safe, round));
        }
    }
    city.check(&watched, &script);
    times.map(median)
}

pub fn run() {
    println!(
        "| flush of 1,600 public changes, and | 128 clients | ratio | 1,000 clients | ratio |\n|---|--:|--:|--:|--:|"
    );
    let columns = [128, 1000].map(measure);
    for (at, (name, _)) in CASES.into_iter().enumerate() {
        let cells = columns.map(|times| format!("{:.0} µs | {:.2}", times[at] / 1e3, times[at] / times[0]));
        println!("| {name} | {} |", cells.join(" | "));
    }
}
