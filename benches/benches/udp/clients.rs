//! All the clients, on one thread.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, SystemTime};

use cityrp_net::Client;
use cityrp_transport::RenetClientAdapter;
use renet::RenetClient;
use renet_netcode::{ClientAuthentication, NetcodeClientTransport};

use crate::{CLIENTS, DATAGRAMS, Game, MESSAGES, Run, TICK};

const SAMPLES_PER_FRAME: usize = 4;

struct Machine {
    client: Client,
    adapter: RenetClientAdapter,
    renet: RenetClient,
    netcode: NetcodeClientTransport,
    last_frame: Duration,
}

impl Machine {
    fn new(game: &Game, client_id: u64, server_addr: SocketAddr) -> Self {
        let login = ClientAuthentication::Unsecure { protocol_id: 0, client_id, server_addr, user_data: None };
        let (date, socket) = (SystemTime::UNIX_EPOCH.elapsed().unwrap(), UdpSocket::bind(crate::ANY_PORT).unwrap());
        Self {
            client: Client::new(game.schema.clone()),
            adapter: RenetClientAdapter::new(MESSAGES).with_datagrams(DATAGRAMS),
            renet: RenetClient::new(crate::channels()),
            netcode: NetcodeClientTransport::new(date, login, socket).unwrap(),
            last_frame: Duration::ZERO,
        }
    }

    fn frame(&mut self, now: Duration) {
        let elapsed = now - std::mem::replace(&mut self.last_frame, now);
        self.renet.update(elapsed);
        self.netcode.update(elapsed, &mut self.renet).unwrap();
        self.adapter.receive_at(&mut self.client, &mut self.renet, now);
        while self.client.poll_event().is_some() {}
        assert!(!self.client.is_closed());
        self.client.flush(now);
        self.adapter.send(&mut self.client, &mut self.renet);
        if self.renet.is_connected() {
            self.netcode.send_packets(&mut self.renet).unwrap();
        }
    }
}

/// Returns when movers were looked at, and the tick that each was then held as of.
///
/// The clients' frames are spread evenly over the server's tick, so the samples are too.
pub fn run(run: &Run, game: &Game, relays: Vec<SocketAddr>, movers: &[u32]) -> Vec<(Duration, u32)> {
    let mut machines: Vec<_> = (0..).zip(relays).map(|(id, relay)| Machine::new(game, id, relay)).collect();
    let (mut samples, mut random) = (Vec::new(), fastrand::Rng::with_seed(7));
    for turn in (0..).take_while(|_| !run.is_over()) {
        // Eight at a time, to save on waking.
        run.sleep_until(TICK * (turn / 8 * 8) / CLIENTS as u32);
        let machine = &mut machines[turn as usize % CLIENTS];
        machine.frame(run.now());
        if run.is_measuring() {
            let client = &machine.client;
            for mover in (0..SAMPLES_PER_FRAME).map(|_| client.entity(movers[random.usize(..movers.len())])) {
                // One that has not arrived is as old as the run.
                samples.push((run.now(), mover.and_then(|mover| client.get(mover, game.step).unwrap()).unwrap_or(0)));
            }
        }
    }
    samples
}
