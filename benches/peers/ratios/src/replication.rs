//! Ticks and joins, against bevy_replicon. The two sides take turns, a round each, on the same script.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use cityrp_benches::city::City;
use cityrp_benches::clock::{median, timed};
use cityrp_benches::game::plot::Size;
use cityrp_benches::game::{Cost, Game};
use cityrp_benches::script::{Script, Shape};

use crate::report::Figure;

/// How many rounds warm up, and how many count.
const ROUNDS: (usize, usize) = (4, 31);
const GAME_ROUNDS: (usize, usize) = (240, 241);

/// What a round measures: nanoseconds on the server and on the client, and bytes sent.
type Round = [f64; 3];

/// A program beside this one, which plays a round for each line that it is sent.
struct Program {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Program {
    fn start(name: &str, arguments: &[&str]) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap().with_file_name(name));
        let mut child = command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn round(&mut self) -> Round {
        writeln!(self.child.stdin.as_mut().unwrap()).unwrap();
        let answer = self.answers.next().expect("it has stopped").unwrap();
        answer.split(' ').map(|number| number.parse().unwrap()).collect::<Vec<f64>>().try_into().unwrap()
    }

    fn finish(mut self) {
        assert!(self.child.wait().unwrap().success(), "its clients ended up wrong");
    }
}

/// Each side's median times, and its mean bytes.
struct Duel {
    ours: Round,
    theirs: Round,
}

impl Duel {
    /// Each of the `forms` is a way to use replicon, and each figure is set against the best of them.
    fn run(forms: &[&[&str]], (warm_up, rounds): (usize, usize), mut our_round: impl FnMut() -> Round) -> Self {
        let mut peers: Vec<_> = forms.iter().map(|arguments| (Program::start("replicon", arguments), vec![])).collect();
        let mut ours = Vec::new();
        for _ in 0..warm_up + rounds {
            peers.iter_mut().for_each(|(peer, theirs)| theirs.push(peer.round()));
            ours.push(our_round());
        }
        let summary = |all: &[Round]| {
            let [server, client, bytes] = [0, 1, 2].map(|at| all[warm_up..].iter().map(move |round| round[at]));
            [median(server.collect()), median(client.collect()), bytes.sum::<f64>() / rounds as f64]
        };
        let mut best = [f64::INFINITY; 3];
        for ((peer, theirs), arguments) in peers.into_iter().zip(forms) {
            peer.finish();
            let theirs = summary(&theirs);
            eprintln!("replicon {}, ns on the server and a client, and bytes: {theirs:.0?}", arguments.join(" "));
            best = [0, 1, 2].map(|at| best[at].min(theirs[at]));
        }
        Self { ours: summary(&ours), theirs: best }
    }

    fn figure(&self, work: String, at: usize, unit: &'static str, target: f64) -> Figure {
        Figure { work, peer: "bevy_replicon", ours: self.ours[at] / 1e3, theirs: self.theirs[at] / 1e3, unit, target }
    }

    fn server(&self, work: String, target: f64) -> Figure {
        self.figure(work, 0, "µs", target)
    }

    fn client(&self, work: String, target: f64) -> Figure {
        self.figure(work, 1, "µs", target)
    }

    fn bytes(&self, work: String, target: f64) -> Figure {
        self.figure(work, 2, "kB", target)
    }
}

pub fn game_figures() -> Vec<Figure> {
    let mut game = Game::new(Size::USUAL);
    let duel = Duel::run(&[&["game"]], GAME_ROUNDS, || {
        let Cost { server, client, bytes } = game.tick();
        [server, client, bytes as f64]
    });
    game.check();
    let mut plugin = Program::start("plugin", &[]);
    let in_bevy = Duel::run(&[&["game"]], GAME_ROUNDS, || plugin.round());
    plugin.finish();
    vec![
        duel.server("the game's tick".into(), 20.0),
        duel.bytes("the game's tick, bytes".into(), 2.5),
        in_bevy.server("the game's tick, through the Bevy plugin".into(), 10.0),
        in_bevy.client("a client's share of it, in Bevy".into(), 1.5),
    ]
}

pub fn tick_figures() -> Vec<Figure> {
    let mut figures = Vec::new();
    for (percent, target) in [(1, 100.0), (10, 30.0)] {
        let duel = ticks(Shape::USUAL, percent);
        figures.push(duel.server(format!("sets and flush, {percent}% changing"), target));
        figures.push(duel.bytes(format!("sets and flush, {percent}% changing, bytes"), 1.25));
    }
    for percent in [1, 10] {
        let duel = ticks(Shape { quartered: true, ..Shape::USUAL }, percent);
        figures.push(duel.server(format!("sets and flush, {percent}% changing, a quarter in view"), 20.0));
    }
    figures
}

fn ticks(shape: Shape, percent: usize) -> Duel {
    let (mut script, count) = (Script::new(shape), shape.entities * shape.vars * percent / 100);
    let mut city = City::new(shape, &script);
    let mut clients = city.fill(shape.clients);
    if shape.quartered {
        city.hide_the_unseen(&mut clients);
    }
    let (sets, words) = (count.to_string(), if shape.quartered { 4 } else { 3 });
    let [apart, grouped] = ["apart", "grouped"].map(|layout| [layout, "tick", &sets, "quartered"]);
    let duel = Duel::run(&[&apart[..words], &grouped[..words]], ROUNDS, || {
        let sets = script.next_sets(count);
        let round = [timed(|| city.tick(&sets)), 0.0, city.sent_bytes() as f64];
        city.deliver(&mut clients);
        round
    });
    city.check(&clients, &script);
    duel
}

pub fn join_figures() -> Vec<Figure> {
    let script = Script::new(Shape::USUAL);
    let mut city = City::new(Shape::USUAL, &script);
    let duel = Duel::run(&[&["apart", "join"], &["grouped", "join"]], ROUNDS, || {
        let ((client, greeting), mut player) = (city.new_client(), None);
        let (mut clients, server) = ([client], timed(|| player = Some(city.admit(&greeting))));
        let bytes = city.sent_bytes() as f64;
        let round = [server, timed(|| city.deliver(&mut clients)), bytes];
        city.check(&clients, &script);
        city.server.leave(player.unwrap()).unwrap();
        round
    });
    vec![duel.server("a join, on the server".into(), 20.0), duel.client("a join, on the client".into(), 8.0)]
}
