//! The age of a mover, and the server's memory, with 128 clients over renet and real UDP on a bad link.
//!
//! It runs in real time on three threads, and needs two idle cores. It fails if a target is missed. On a slow or
//! busy machine, `-- --slowdown 10` gives every clock a tenth of its pace, which shows all but that the server keeps up.

mod clients;
mod host;
mod relay;

use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use cityrp_benches::clock::{is_benchmarking, timed};
use cityrp_net::{Key, Layout, Registry, Schema};
use host::Host;
use relay::Relay;

const CLIENTS: usize = 128;
const MOVERS: usize = 200;
const TICK: Duration = Duration::from_nanos(16_666_667);
const WARM_UP: Duration = Duration::from_secs(5);
const MOST_AGE: Duration = Duration::from_millis(110 + 20);
const MOST_BYTES_PER_CLIENT: i64 = 200_000;

const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const MESSAGES: u8 = 3;
const DATAGRAMS: u8 = 4;

fn channels() -> renet::ConnectionConfig {
    let mut config = renet::ConnectionConfig::default();
    cityrp_transport::add_renet_channels(&mut config, MESSAGES, DATAGRAMS).unwrap();
    config
}

struct Game {
    schema: Schema,
    /// The number of the tick that set it, so that a value tells its age.
    step: Key<u32>,
    heading: Key<u32>,
}

impl Game {
    fn new() -> Self {
        let mut registry = Registry::new();
        registry.layout(Layout::new(CLIENTS as u32, 13).unwrap());
        let step = registry.var("step").uinteger(32).unreliable().key();
        let heading = registry.var("heading").uinteger(20).unreliable().key();
        Self { schema: registry.seal().unwrap(), step, heading }
    }
}

/// The clock and the timetable that the threads share.
struct Run {
    started: Instant,
    slowdown: u32,
    length: Duration,
    /// After the warm-up, nothing from a client reaches the server.
    cuts_uplink: bool,
}

impl Run {
    fn now(&self) -> Duration {
        self.started.elapsed() / self.slowdown
    }

    fn sleep_until(&self, time: Duration) {
        std::thread::sleep(time.saturating_sub(self.now()) * self.slowdown);
    }

    fn is_measuring(&self) -> bool {
        self.now() >= WARM_UP
    }

    fn is_cut(&self) -> bool {
        self.cuts_uplink && self.is_measuring()
    }

    fn is_over(&self) -> bool {
        self.now() >= WARM_UP + self.length
    }
}

/// Returns the 99th percentile of a mover's age, and the most heap that the server's thread held for each client.
fn measure(seconds: u64, slowdown: u32, cuts_uplink: bool) -> (Duration, i64) {
    let (game, socket) = (Game::new(), UdpSocket::bind(ANY_PORT).unwrap());
    let relay = Relay::new(socket.local_addr().unwrap());
    let (mut host, mut set_at) = (None, Vec::with_capacity(60 * 60));
    let at_start = allocation_counter::measure(|| host = Some(Host::new(&game, socket))).bytes_current;
    let mut host = host.unwrap();
    let (relays, movers) = (relay.addresses(), host.mover_indexes());
    let run = Run { started: Instant::now(), slowdown, length: Duration::from_secs(seconds), cuts_uplink };
    set_at.push(Duration::ZERO);

    let (mut samples, mut packets, mut growth) = Default::default();
    let busy = std::thread::scope(|scope| {
        let relay = scope.spawn(|| timed(|| packets = relay.run(&run)));
        let clients = scope.spawn(|| timed(|| samples = clients::run(&run, &game, relays, &movers)));
        let server = timed(|| growth = allocation_counter::measure(|| host.run(&run, &game, &mut set_at)).bytes_max);
        [server, relay.join().unwrap(), clients.join().unwrap()].map(|nanos| nanos / run.now().as_nanos() as f64)
    });

    let mut ages: Vec<_> = samples.iter().map(|&(time, step)| time - set_at[step as usize]).collect();
    ages.sort();
    let (median, high) = (ages[ages.len() / 2], ages[ages.len() * 99 / 100]);
    let peak = (at_start + growth as i64) / CLIENTS as i64;
    let flush_nanos = host.flush_nanos();
    let [server, adapter, renet] = host.into_heaps().map(|bytes| bytes / CLIENTS as i64 / 1000);
    println!("  a mover's age: median {median:.0?}, 99th percentile {high:.0?}, of {} samples", ages.len());
    println!("  heap for each client: {} KB at the peak", peak / 1000);
    println!("  at the end: server and world {server} KB, adapter {adapter} KB, renet and netcode {renet} KB");
    println!("  the relay dropped {:.1}% of {} packets", 100.0 * packets.1 as f64 / packets.0 as f64, packets.0);
    println!("  ticks a second: {:.1}", set_at.len() as f64 / (WARM_UP + run.length).as_secs_f64());
    let [tick, flush] =
        [busy[0] * run.now().as_secs_f64() * 1e3, flush_nanos / 1e6].map(|all| all / set_at.len() as f64);
    println!("  the server's tick: {tick:.1} ms on a core, of which the flush is {flush:.1}");
    println!("  cores in use: server {:.2}, relay {:.2}, clients {:.2}", busy[0], busy[1], busy[2]);
    (high, peak)
}

fn main() -> ExitCode {
    if !is_benchmarking() {
        return ExitCode::SUCCESS;
    }
    let slowdown = std::env::args().skip_while(|argument| argument != "--slowdown").nth(1);
    let slowdown = slowdown.map_or(1, |factor| factor.parse::<NonZeroU32>().expect("--slowdown takes a number").get());
    println!("{CLIENTS} clients, {MOVERS} movers at 60 Hz, 50 to 60 ms each way, 5% loss, for 30 s:");
    let (age, bytes) = measure(30, slowdown, false);
    // netcode gives up on a client after 15.
    println!("the same, while every client acknowledges nothing for 12 s, which has no target:");
    measure(12, slowdown, true);
    let is_met = age <= MOST_AGE && bytes <= MOST_BYTES_PER_CLIENT;
    let verdict = if is_met { "met" } else { "MISSED" };
    println!(
        "at most {MOST_AGE:?} and {} KB in the first run, at 1/{slowdown} of real time: {verdict}",
        MOST_BYTES_PER_CLIENT / 1000
    );
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
