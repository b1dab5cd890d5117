//! The server, on the thread whose heap is counted.

use std::collections::VecDeque;
use std::net::UdpSocket;
use std::time::{Duration, SystemTime};

use cityrp_benches::clock::timed;
use cityrp_net::{Entity, Server};
use cityrp_transport::RenetServerAdapter;
use renet::RenetServer;
use renet_netcode::{NetcodeServerTransport, ServerAuthentication, ServerConfig};

use crate::{CLIENTS, DATAGRAMS, Game, MESSAGES, MOVERS, Run, TICK};

pub struct Host {
    server: Server,
    adapter: RenetServerAdapter,
    renet: RenetServer,
    netcode: NetcodeServerTransport,
    movers: Vec<Entity>,
    flush_nanos: f64,
}

fn heap_of<T>(value: T) -> i64 {
    -allocation_counter::measure(|| drop(value)).bytes_current
}

impl Host {
    pub fn new(game: &Game, socket: UdpSocket) -> Self {
        // All the clients' packets of a tick wait here.
        socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20).unwrap();
        let config = ServerConfig {
            current_time: SystemTime::UNIX_EPOCH.elapsed().unwrap(),
            max_clients: CLIENTS,
            protocol_id: 0,
            public_addresses: vec![socket.local_addr().unwrap()],
            authentication: ServerAuthentication::Unsecure,
        };
        let mut server = Server::new(game.schema.clone());
        Self {
            movers: (0..MOVERS).map(|_| server.spawn().unwrap()).collect(),
            server,
            flush_nanos: 0.0,
            adapter: RenetServerAdapter::new(MESSAGES).with_datagrams(DATAGRAMS),
            renet: RenetServer::new(crate::channels()),
            netcode: NetcodeServerTransport::new(config, socket).unwrap(),
        }
    }

    pub fn mover_indexes(&self) -> Vec<u32> {
        self.movers.iter().map(|mover| mover.index()).collect()
    }

    pub fn flush_nanos(&self) -> f64 {
        self.flush_nanos
    }

    /// Adds the time of each tick to `set_at`. A mover's step is its place there.
    pub fn run(&mut self, run: &Run, game: &Game, set_at: &mut Vec<Duration>) {
        let Self { server, adapter, renet, netcode, movers, flush_nanos } = self;
        let mut passers = VecDeque::new();
        for tick in (1..).take_while(|_| !run.is_over()) {
            run.sleep_until(TICK * tick);
            let now = run.now();
            let elapsed = now - set_at[set_at.len() - 1];
            renet.update(elapsed);
            netcode.update(elapsed, renet).unwrap();
            while renet.get_event().is_some() {}
            adapter.receive(server, renet, now);
            while server.poll_event().is_some() {}

            set_at.push(now);
            let passer = server.spawn().unwrap();
            server.set(passer, game.step, 1).unwrap();
            passers.push_back(passer);
            if passers.len() > 60 {
                server.despawn(passers.pop_front().unwrap()).unwrap();
            }
            for (number, &mover) in (0..).zip(&*movers) {
                server.set(mover, game.step, tick).unwrap();
                server.set(mover, game.heading, (tick * 977 + number) % (1 << 20)).unwrap();
            }

            *flush_nanos += timed(|| server.flush(now, &mut ()));
            adapter.send(server, renet);
            netcode.send_packets(renet);
        }
        assert_eq!(server.players().count(), CLIENTS, "clients were lost");
    }

    /// The heap of the server with its world, of the adapter, and of renet with netcode.
    ///
    /// A message that is not acknowledged is shared with the adapter, and counts as renet's.
    pub fn into_heaps(self) -> [i64; 3] {
        [heap_of(self.server), heap_of(self.adapter), heap_of((self.renet, self.netcode))]
    }
}
