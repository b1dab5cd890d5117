//! renet, whose server or client is a resource of the game's.

use std::marker::PhantomData;
use std::ops::DerefMut;
use std::time::Duration;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use cityrp_net::{Client, Goodbye, GoodbyeReason, Player, Server};
use cityrp_transport::{RenetClientAdapter, RenetServerAdapter, Ticket};
use renet::{RenetClient, RenetServer};

use super::{ClientTransport, ServerTransport, decide, log_ended};
use crate::Applied;

/// A renet adapter `A`, for the `RenetServer` or `RenetClient` that the resource `R` derefs to.
///
/// Update renet before [`NetSystems::Receive`](crate::NetSystems::Receive), and send its packets after
/// [`NetSystems::Send`](crate::NetSystems::Send). If the resource goes, so do the connections.
#[derive(Debug)]
pub struct Renet<R, A> {
    adapter: A,
    resource: PhantomData<fn() -> R>,
}

impl<R, A> Renet<R, A> {
    /// As in `Renet::<MyServer, _>::new(RenetServerAdapter::new(channel))`.
    pub fn new(adapter: A) -> Self {
        Self { adapter, resource: PhantomData }
    }
}

/// Without the resource, the adapter is shown a server that has no clients.
fn with_server<R, T>(world: &mut World, call: impl FnOnce(&mut RenetServer) -> T) -> T
where
    R: Resource<Mutability = Mutable> + DerefMut<Target = RenetServer>,
{
    match world.get_resource_mut::<R>() {
        Some(mut renet) => call(&mut renet),
        None => call(&mut RenetServer::new(renet::ConnectionConfig::default())),
    }
}

impl<R: Resource<Mutability = Mutable> + DerefMut<Target = RenetServer>> ServerTransport
    for Renet<R, RenetServerAdapter>
{
    fn receive(&mut self, world: &mut World, server: &mut Server, now: Duration, waiting: Option<&mut Vec<Applied>>) {
        log_ended(with_server::<R, _>(world, |renet| {
            self.adapter.receive_applicants(server, renet, now, decide(waiting))
        }));
    }

    fn send(&mut self, world: &mut World, server: &mut Server) {
        with_server::<R, _>(world, |renet| self.adapter.send(server, renet));
    }

    fn answer(
        &mut self,
        world: &mut World,
        server: &mut Server,
        ticket: Ticket,
        no: Option<Goodbye>,
    ) -> Option<Player> {
        with_server::<R, _>(world, |renet| {
            let Some(goodbye) = no else { return self.adapter.admit(server, renet, ticket).ok() };
            self.adapter.turn_away(server, renet, ticket, goodbye);
            None
        })
    }

    fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        self.adapter.shut_down(server, goodbye);
    }

    fn connections(&self) -> usize {
        self.adapter.connections()
    }
}

impl<R: Resource<Mutability = Mutable> + DerefMut<Target = RenetClient>> ClientTransport
    for Renet<R, RenetClientAdapter>
{
    fn receive(&mut self, world: &mut World, client: &mut Client, now: Duration) {
        match world.get_resource_mut::<R>() {
            Some(mut renet) => self.adapter.receive_at(client, &mut renet, now),
            None => client.close(Goodbye::new(GoodbyeReason::Other, "renet's resource is gone")),
        }
    }

    fn send(&mut self, world: &mut World, client: &mut Client) {
        if let Some(mut renet) = world.get_resource_mut::<R>() {
            self.adapter.send(client, &mut renet);
        }
    }
}
