//! Declaring what is networked.

use std::sync::Arc;

use bevy_app::{App, PostUpdate, PreUpdate};
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use cityrp_net::marker::{self, OnGlobals, Unchecked};
use cityrp_net::{Key, NetVars, Registry, VarKey, Verdict};

use crate::kind::{Kind, NetComponent};
use crate::messages::deliver;
use crate::protocol::{Declarations, Reader, Ruling};
use crate::{Answered, Asked, FromClient, FromServer, Payload, PlayerInput, Question, Request, Step, client, server};

pub(crate) type RequestKey<R> = Key<R, Unchecked, marker::Request<<R as Request>::Reply>>;

/// Declarations. Make the same on the server and on its clients, in any order, before they start.
///
/// Each `name` is that of a var. It stays the same when you rename the type, and [`netvars`](Self::netvars) can amend it.
pub trait NetAppExt {
    /// The registry: for the layout, classes and groups, and to amend vars.
    fn netvars(&mut self) -> Mut<'_, Registry>;

    /// Replicates a component of [`Replicated`](crate::Replicated) entities.
    fn replicate<T: NetComponent>(&mut self) -> &mut Self;

    /// Replicates a component, and keeps a [`Smoothed`](crate::Smoothed) copy of it wherever there is a player.
    fn replicate_smoothed<T: NetComponent + Clone + PartialEq>(&mut self) -> &mut Self;

    /// Replicates a resource, whose vars are globals. A client has it from when it is connected, and keeps it.
    fn replicate_resource<T: NetVars<On = OnGlobals> + Resource<Mutability = Mutable>>(&mut self) -> &mut Self;

    /// Declares an event that the server can [`Emit`](crate::Emit), and that is on no entity.
    fn add_server_event<E: Payload>(&mut self, name: &'static str) -> &mut Self;

    /// Declares an event that the server can emit [on an entity](crate::Emit::on), to those who have that.
    fn add_entity_event<E: Payload>(&mut self, name: &'static str) -> &mut Self;

    /// Declares a command that a client can [send](crate::NetClient::command).
    fn add_command<C: Payload>(&mut self, name: &'static str) -> &mut Self;

    /// Declares a request that a client can [make](crate::NetClient::request).
    fn add_request<R: Request>(&mut self, name: &'static str) -> &mut Self;

    /// Declares what a client [sends](crate::NetClient::send_input) in each fixed tick. There can be one.
    fn add_input<I: Payload>(&mut self, name: &'static str) -> &mut Self;

    /// Decides who may see a var with `send = filter`. Without this, nobody may.
    fn add_filter(
        &mut self,
        key: impl StaticKey,
        may_see: impl Fn(&Question) -> bool + Send + Sync + 'static,
    ) -> &mut Self;

    /// Decides who is spared a change of a var with `send = omit`.
    fn add_omission(
        &mut self,
        key: impl StaticKey,
        omits: impl Fn(&Question) -> bool + Send + Sync + 'static,
    ) -> &mut Self;

    /// Decides the claims of a `client_owned` var. Without this, they are accepted.
    fn add_judge(
        &mut self,
        key: impl StaticKey,
        judge: impl Fn(&Question) -> Verdict + Send + Sync + 'static,
    ) -> &mut Self;

    /// Scales how fast an `unreliable` var's changes become urgent for a player whose budget is short.
    fn add_priority(
        &mut self,
        key: impl StaticKey,
        scale: impl Fn(&Question) -> f32 + Send + Sync + 'static,
    ) -> &mut Self;
}

/// A derived key such as `Door::PRICE`, or a var's name.
pub trait StaticKey: VarKey + Send + Sync + 'static {}

impl<K: VarKey + Send + Sync + 'static> StaticKey for K {}

fn declarations(app: &mut App) -> Mut<'_, Declarations> {
    app.world_mut().get_resource_or_init()
}

fn add_event<E: Payload>(app: &mut App, name: &'static str) {
    let key = Key::<E>::new(name);
    let reader = Reader::Event(Arc::new(move |notice, entity, queue| {
        if let Some(event) = notice.get(key) {
            queue.push(deliver(FromServer { entity, event }));
        }
    }));
    app.add_message::<FromServer<E>>().netvars().var(name).codec_of::<E>().no_sync();
    declarations(app).add_message::<FromServer<E>>(name, key, reader);
}

fn add_ruling(app: &mut App, key: impl StaticKey, ruling: Ruling) -> &mut App {
    declarations(app).add_ruling(key, ruling);
    app
}

impl NetAppExt for App {
    fn netvars(&mut self) -> Mut<'_, Registry> {
        declarations(self).map_unchanged(Declarations::registry)
    }

    fn replicate<T: NetComponent>(&mut self) -> &mut Self {
        let Some(kind) = declarations(self).add_kind::<T>(Kind::component::<T>()) else { return self };
        server::watch::<T>(self, kind);
        self.add_systems(PostUpdate, server::write_components::<T>(kind).in_set(Step::Write))
            .add_systems(PostUpdate, client::claim::<T>(kind).in_set(Step::Claim))
    }

    fn replicate_smoothed<T: NetComponent + Clone + PartialEq>(&mut self) -> &mut Self {
        self.replicate::<T>()
            .add_systems(PreUpdate, client::smooth::<T>.in_set(Step::Smooth))
            .add_observer(client::stop_smoothing::<T>)
    }

    fn replicate_resource<T: NetVars<On = OnGlobals> + Resource<Mutability = Mutable>>(&mut self) -> &mut Self {
        let Some(kind) = declarations(self).add_kind::<T>(Kind::resource::<T>()) else { return self };
        self.add_systems(PostUpdate, server::write_resource::<T>(kind).in_set(Step::Write))
    }

    fn add_server_event<E: Payload>(&mut self, name: &'static str) -> &mut Self {
        add_event::<E>(self, name);
        self.netvars().var(name).global();
        self
    }

    fn add_entity_event<E: Payload>(&mut self, name: &'static str) -> &mut Self {
        add_event::<E>(self, name);
        self
    }

    fn add_command<C: Payload>(&mut self, name: &'static str) -> &mut Self {
        let key = Key::<C>::new(name);
        let reader = Reader::Command(Arc::new(move |notice, (player, entity), queue| {
            let command = notice.get(key);
            command.map(|command| queue.push(deliver(FromClient { player, entity, command, notice: notice.clone() })))
        }));
        self.netvars().var(name).codec_of::<C>().no_sync().client_owned();
        declarations(self).add_message::<FromClient<C>>(name, key, reader);
        self.add_message::<FromClient<C>>()
    }

    fn add_request<R: Request>(&mut self, name: &'static str) -> &mut Self {
        let key = RequestKey::<R>::new(name);
        let reader = Reader::Request(
            Arc::new(move |notice, (player, entity), queue| {
                let request = notice.get(key);
                request.map(|request| queue.push(deliver(Asked { player, entity, request, notice: notice.clone() })))
            }),
            Arc::new(move |answer, entity, queue| {
                if let Some(reply) = answer.get(key) {
                    queue.push(deliver(Answered::<R> { call: answer.call(), entity, reply }));
                }
            }),
        );
        self.netvars().var(name).codec_of::<R>().request_of::<R::Reply>();
        declarations(self).add_message::<Asked<R>>(name, key, reader);
        self.add_message::<Asked<R>>().add_message::<Answered<R>>()
    }

    fn add_input<I: Payload>(&mut self, name: &'static str) -> &mut Self {
        let key = Key::<I>::new(name);
        let reader = Reader::Input(Arc::new(move |details, player, queue| {
            if let Some(input) = details.get(key) {
                queue.push(deliver(PlayerInput { player, input, details }));
            }
        }));
        self.netvars().var(name).player().codec_of::<I>().input();
        declarations(self).add_message::<PlayerInput<I>>(name, key, reader);
        self.add_message::<PlayerInput<I>>()
    }

    fn add_filter(
        &mut self,
        key: impl StaticKey,
        may_see: impl Fn(&Question) -> bool + Send + Sync + 'static,
    ) -> &mut Self {
        add_ruling(self, key, Ruling::MaySee(Arc::new(may_see)))
    }

    fn add_omission(
        &mut self,
        key: impl StaticKey,
        omits: impl Fn(&Question) -> bool + Send + Sync + 'static,
    ) -> &mut Self {
        add_ruling(self, key, Ruling::Omits(Arc::new(omits)))
    }

    fn add_judge(
        &mut self,
        key: impl StaticKey,
        judge: impl Fn(&Question) -> Verdict + Send + Sync + 'static,
    ) -> &mut Self {
        add_ruling(self, key, Ruling::Judge(Arc::new(judge)))
    }

    fn add_priority(
        &mut self,
        key: impl StaticKey,
        scale: impl Fn(&Question) -> f32 + Send + Sync + 'static,
    ) -> &mut Self {
        add_ruling(self, key, Ruling::Priority(Arc::new(scale)))
    }
}
