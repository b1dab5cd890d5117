//! A TCP server whose process runs out of descriptors. The limit is the whole process's, so this is its only test.
#![cfg(all(unix, feature = "tcp"))]

mod support;

use std::fs::File;
use std::net::TcpStream;
use std::time::Duration;

use cityrp_net::{Client, Goodbye, Server};
use cityrp_transport::{TcpClient, TcpServer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use support::*;

const LIMIT: u64 = 64;

struct Net {
    server: Server,
    tcp: TcpServer,
    peers: Vec<(Client, TcpClient)>,
    log: Vec<Goodbye>,
}

impl Net {
    /// The clock stands still, so no timeout can help.
    #[track_caller]
    fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let happened = (0..MOST_ROUNDS).any(|_| {
            self.log.extend(self.tcp.receive(&mut self.server, Duration::ZERO).into_iter().map(|(_, why)| why));
            self.server.flush(Duration::ZERO, &mut ());
            self.tcp.send(&mut self.server);
            for (client, tcp) in &mut self.peers {
                tcp.receive(client);
                tcp.send(client);
            }
            std::thread::sleep(Duration::from_millis(1));
            is_done(self)
        });
        assert!(happened, "it never happened; the log has {:?}", self.log);
    }

    /// Connects a client with the last descriptor that is free.
    fn connect(&mut self, files: &mut Vec<File>) {
        files.extend((0..LIMIT).map_while(|_| File::open("/dev/null").ok()));
        files.pop();
        self.peers.push((Client::new(schema(8)), TcpClient::connect(self.tcp.local_addr()).unwrap()));
    }
}

#[test]
fn idle_sockets_make_way_for_a_client_and_a_full_process_says_so() {
    let (server, tcp) = (Server::new(schema(8)), TcpServer::bind("127.0.0.1:0").unwrap());
    let mut net = Net { server, tcp, peers: Vec::new(), log: Vec::new() };
    let _idle: Vec<_> = (0..2).map(|_| TcpStream::connect(net.tcp.local_addr()).unwrap()).collect();
    net.until(|net| net.tcp.connections() == 2);
    setrlimit(Resource::Nofile, Rlimit { current: Some(LIMIT), ..getrlimit(Resource::Nofile) }).unwrap();

    let mut files = Vec::new();
    for count in 1..=2 {
        net.connect(&mut files);
        net.until(|net| net.peers[count - 1].0.is_bootstrapped());
        assert_eq!(net.log.len(), count);
    }
    net.connect(&mut files);
    net.until(|net| net.peers[2].0.is_closed());
    assert_eq!(goodbye_of(&mut net.peers[2].0).as_ref(), net.log.get(2));
    assert!(net.log.iter().all(|why| why.text().contains("Too many open files")), "{:?}", net.log);
    assert_eq!(net.server.players().count(), 2);
}
