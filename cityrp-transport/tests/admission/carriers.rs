//! Each transport behind one face, with clients that send and keep raw messages.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use cityrp_net::{Goodbye, Player, Server};
use cityrp_transport::{Admission, RenetServerAdapter, TcpServer, Ticket, TransportConfig, renet_channel};
use renet::{ConnectionConfig, RenetClient, RenetServer};

use crate::support::*;

pub type Decide<'a> = &'a mut dyn FnMut(&mut Server, Ticket, &[u8]) -> Admission;

/// Clients are numbered from 0, in the order in which they connect.
pub trait Carrier {
    fn new(config: TransportConfig) -> Self;
    fn connect(&mut self) -> usize;
    fn say(&mut self, client: usize, message: &[u8]);
    fn heard(&self, client: usize) -> Vec<Vec<u8>>;
    fn hang_up(&mut self, client: usize);
    fn receive(&mut self, server: &mut Server, now: Duration, decide: Decide) -> Vec<Goodbye>;
    fn send(&mut self, server: &mut Server);
    fn admit(&mut self, server: &mut Server, ticket: Ticket) -> Result<Player, Goodbye>;
    fn turn_away(&mut self, server: &mut Server, ticket: Ticket, goodbye: Goodbye);
    fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye);
    fn is_waiting(&self, ticket: Ticket) -> bool;
    fn into_adapter(self) -> impl std::fmt::Debug;
}

pub struct Tcp {
    adapter: TcpServer,
    clients: Vec<TcpEnd>,
}

#[derive(Default)]
struct TcpEnd {
    socket: Option<TcpStream>,
    unsent: Vec<u8>,
    heard: Vec<u8>,
}

impl Carrier for Tcp {
    fn new(config: TransportConfig) -> Self {
        #[cfg(unix)]
        raise_descriptor_limit();
        Self { adapter: TcpServer::with_config("127.0.0.1:0", config).unwrap(), clients: Vec::new() }
    }

    fn connect(&mut self) -> usize {
        let socket = TcpStream::connect(self.adapter.local_addr()).unwrap();
        socket.set_nonblocking(true).and(socket.set_nodelay(true)).unwrap();
        self.clients.push(TcpEnd { socket: Some(socket), ..TcpEnd::default() });
        self.clients.len() - 1
    }

    fn say(&mut self, client: usize, message: &[u8]) {
        self.clients[client].unsent.extend(frame(message));
    }

    fn heard(&self, client: usize) -> Vec<Vec<u8>> {
        let (mut bytes, mut messages) = (&self.clients[client].heard[..], Vec::new());
        while let Some((length, rest)) = bytes.split_first_chunk() {
            // Part of a frame counts too, so that no byte goes unseen.
            let (message, rest) = rest.split_at(rest.len().min(u16::from_le_bytes(*length).into()));
            messages.push(message.to_vec());
            bytes = rest;
        }
        messages
    }

    fn hang_up(&mut self, client: usize) {
        self.clients[client].socket = None;
    }

    fn receive(&mut self, server: &mut Server, now: Duration, decide: Decide) -> Vec<Goodbye> {
        for client in &mut self.clients {
            let Some(socket) = &mut client.socket else { continue };
            client.unsent.drain(..socket.write(&client.unsent).unwrap_or(0));
            if socket.read_to_end(&mut client.heard).is_ok() {
                client.socket = None;
            }
        }
        std::thread::sleep(Duration::from_millis(1));
        let ended = self.adapter.receive_applicants(server, now, |server, applicant| {
            assert!(applicant.peer().ip().is_loopback());
            decide(server, applicant.ticket(), applicant.credentials())
        });
        ended.into_iter().map(|(_, why)| why).collect()
    }

    fn send(&mut self, server: &mut Server) {
        self.adapter.send(server);
    }

    fn admit(&mut self, server: &mut Server, ticket: Ticket) -> Result<Player, Goodbye> {
        self.adapter.admit(server, ticket)
    }

    fn turn_away(&mut self, server: &mut Server, ticket: Ticket, goodbye: Goodbye) {
        self.adapter.turn_away(server, ticket, goodbye);
    }

    fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        self.adapter.shut_down(server, goodbye);
    }

    fn is_waiting(&self, ticket: Ticket) -> bool {
        self.adapter.is_waiting(ticket)
    }

    fn into_adapter(self) -> impl std::fmt::Debug {
        self.adapter
    }
}

pub struct Renet {
    adapter: RenetServerAdapter,
    renet: RenetServer,
    clients: Vec<(RenetClient, Vec<Vec<u8>>)>,
}

fn channels() -> ConnectionConfig {
    let (server_channels_config, client_channels_config) = (vec![renet_channel(0)], vec![renet_channel(0)]);
    ConnectionConfig { server_channels_config, client_channels_config, available_bytes_per_tick: 1 << 20 }
}

impl Renet {
    /// A new connection under a client's id.
    pub fn replace(&mut self, client: usize) {
        self.renet.remove_connection(client as u64);
        self.renet.add_connection(client as u64);
        self.clients[client] = (RenetClient::new(channels()), Vec::new());
        self.clients[client].0.set_connected();
    }

    /// A tick of renet alone.
    pub fn carry(&mut self) {
        let packets: Vec<_> = (0..self.clients.len() as u64).map(|id| self.renet.get_packets_to_send(id)).collect();
        self.renet.update(TICK);
        for ((id, (client, heard)), packets) in (0..).zip(&mut self.clients).zip(packets) {
            client.update(TICK);
            packets.into_iter().flatten().for_each(|packet| client.process_packet(&packet));
            heard.extend(std::iter::from_fn(|| client.receive_message(0)).map(Vec::from));
            for packet in client.get_packets_to_send() {
                self.renet.process_packet_from(&packet, id).ok();
            }
        }
    }
}

impl Carrier for Renet {
    fn new(config: TransportConfig) -> Self {
        let adapter = RenetServerAdapter::with_config(0, config);
        Self { adapter, renet: RenetServer::new(channels()), clients: Vec::new() }
    }

    fn connect(&mut self) -> usize {
        self.clients.push((RenetClient::new(channels()), Vec::new()));
        self.replace(self.clients.len() - 1);
        self.clients.len() - 1
    }

    fn say(&mut self, client: usize, message: &[u8]) {
        self.clients[client].0.send_message(0, message.to_vec());
    }

    fn heard(&self, client: usize) -> Vec<Vec<u8>> {
        self.clients[client].1.clone()
    }

    fn hang_up(&mut self, client: usize) {
        self.renet.remove_connection(client as u64);
    }

    fn receive(&mut self, server: &mut Server, now: Duration, decide: Decide) -> Vec<Goodbye> {
        self.carry();
        let ended = self.adapter.receive_applicants(server, &mut self.renet, now, |server, applicant| {
            decide(server, applicant.ticket(), applicant.credentials())
        });
        ended.into_iter().map(|(_, why)| why).collect()
    }

    fn send(&mut self, server: &mut Server) {
        self.adapter.send(server, &mut self.renet);
    }

    fn admit(&mut self, server: &mut Server, ticket: Ticket) -> Result<Player, Goodbye> {
        self.adapter.admit(server, &mut self.renet, ticket)
    }

    fn turn_away(&mut self, server: &mut Server, ticket: Ticket, goodbye: Goodbye) {
        self.adapter.turn_away(server, &mut self.renet, ticket, goodbye);
    }

    fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        self.adapter.shut_down(server, goodbye);
    }

    fn is_waiting(&self, ticket: Ticket) -> bool {
        self.adapter.is_waiting(ticket)
    }

    fn into_adapter(self) -> impl std::fmt::Debug {
        self.adapter
    }
}
