//! The adapters that own their sockets.

use std::time::Duration;

use bevy_ecs::prelude::*;
use cityrp_net::{Client, Goodbye, Player, Server};
use cityrp_transport::Ticket;

use super::{ClientTransport, ServerTransport, decide, log_ended};
use crate::Applied;

macro_rules! adapters {
    ($server:ty, $client:ty, |$this:ident, $core:ident, $now:pat_param| $receive:expr) => {
        impl ServerTransport for $server {
            fn receive(
                &mut self,
                _: &mut World,
                server: &mut Server,
                now: Duration,
                waiting: Option<&mut Vec<Applied>>,
            ) {
                log_ended(self.receive_applicants(server, now, decide(waiting)));
            }

            fn send(&mut self, _: &mut World, server: &mut Server) {
                self.send(server);
            }

            fn answer(
                &mut self,
                _: &mut World,
                server: &mut Server,
                ticket: Ticket,
                no: Option<Goodbye>,
            ) -> Option<Player> {
                let Some(goodbye) = no else { return self.admit(server, ticket).ok() };
                self.turn_away(server, ticket, goodbye);
                None
            }

            fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
                self.shut_down(server, goodbye);
            }

            fn connections(&self) -> usize {
                self.connections()
            }
        }

        impl ClientTransport for $client {
            fn receive(&mut self, _: &mut World, $core: &mut Client, $now: Duration) {
                let $this = self;
                $receive;
            }

            fn send(&mut self, _: &mut World, client: &mut Client) {
                self.send(client);
            }
        }
    };
}

adapters!(cityrp_transport::TcpServer, cityrp_transport::TcpClient, |tcp, client, _| tcp.receive(client));

#[cfg(feature = "websocket")]
adapters!(cityrp_transport::WebSocketServer, cityrp_transport::WebSocketClient, |socket, client, _| socket
    .receive(client));

#[cfg(feature = "webtransport")]
adapters!(cityrp_transport::WebTransportServer, cityrp_transport::WebTransportClient, |session, client, now| session
    .receive_at(client, now));
