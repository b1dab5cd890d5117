//! The same game over each transport, with sockets on loopback.

use cityrp_bevy::transports::*;
use cityrp_bevy::{Admit, Applied, ClientTransport, ServerTransport, StopServing, TurnAway};

use super::movement::{Stride, Walker};
use super::*;

fn declare(app: &mut App) {
    movement::declare(app);
    record::<Disconnected>(app);
    app.insert_resource(TimeUpdateStrategy::Automatic).add_observer(|applied: On<Applied>, mut commands: Commands| {
        match &applied.credentials[..] {
            b"key" => commands.queue(Admit(applied.ticket)),
            _ => commands.queue(TurnAway(applied.ticket, "who?".into())),
        }
    });
}

/// `carry` is what a transport needs of the game between frames.
fn play<C: ClientTransport>(
    (mut server, transport): (App, impl ServerTransport),
    mut connect: impl FnMut(&mut App, &mut App) -> C,
    carry: fn(&mut App, &mut App),
    has_datagrams: bool,
) {
    let mut player = app(declare);
    let until = |server: &mut App, player: &mut App, what: &str, is_done: &dyn Fn(&mut App, &mut App) -> bool| {
        let has_happened = (0..4000).any(|_| {
            server.update();
            player.update();
            carry(server, player);
            std::thread::sleep(Duration::from_millis(5));
            is_done(server, player)
        });
        assert!(has_happened, "{what}");
    };
    let goodbye = |text: &'static str| {
        move |_: &mut App, player: &mut App| heard::<Disconnected>(player).iter().any(|it| it.goodbye.text() == text)
    };
    Serve::new(transport).ask_first().apply(server.world_mut()).unwrap();
    Connect::new(connect(&mut server, &mut player)).apply(player.world_mut()).unwrap();
    until(&mut server, &mut player, "turned away", &goodbye("who?"));
    Connect::new(connect(&mut server, &mut player)).credentials("key").apply(player.world_mut()).unwrap();
    until(&mut server, &mut player, "admitted", &|_, player| all::<Walker>(player).len() == 1);

    let features = client(&mut player).core().features();
    assert_eq!(features.contains(cityrp_bevy::net::Features::DATAGRAMS), has_datagrams);
    client(&mut player).send_input(Stride(3)).unwrap();
    let me = one::<LocalPlayer>(&mut player);
    until(&mut server, &mut player, "moved", &|_, player| player.world().get::<Walker>(me).unwrap().x == 3.0);

    StopServing("good night".into()).apply(server.world_mut());
    until(&mut server, &mut player, "told", &goodbye("good night"));
    until(&mut server, &mut player, "stopped", &|server, _| !server.world().contains_resource::<NetServer>());
    assert!(heard::<Failed>(&mut server).is_empty());
}

#[test]
fn tcp() {
    let server = TcpServer::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr();
    play((app(declare), server), |_, _| TcpClient::connect(address).unwrap(), |_, _| {}, false);
}

#[cfg(feature = "websocket")]
#[test]
fn websocket() {
    let server = WebSocketServer::bind("127.0.0.1:0").unwrap();
    let url = format!("ws://{}/ws", server.local_addr());
    play((app(declare), server), |_, _| WebSocketClient::connect(&url).unwrap(), |_, _| {}, false);
}

#[cfg(feature = "webtransport")]
#[test]
fn webtransport() {
    let certificate = Certificate::self_signed().unwrap();
    let server = WebTransportServer::bind("127.0.0.1:0", &certificate).unwrap();
    let url = format!("https://{}/wt", server.local_addr());
    play(
        (app(declare), server),
        |_, _| WebTransportClient::connect_by_hash(&url, certificate.hash()).unwrap(),
        |_, _| {},
        true,
    );
}

#[cfg(feature = "renet")]
#[test]
fn renet() {
    use std::ops::{Deref, DerefMut};

    use cityrp_bevy::Renet;
    use renet::{ConnectionConfig, RenetClient, RenetServer};

    /// With the client's id.
    #[derive(Resource)]
    struct Holds<T: Send + Sync + 'static>(T, u64);

    impl<T: Send + Sync> Deref for Holds<T> {
        type Target = T;

        fn deref(&self) -> &T {
            &self.0
        }
    }

    impl<T: Send + Sync> DerefMut for Holds<T> {
        fn deref_mut(&mut self) -> &mut T {
            &mut self.0
        }
    }

    fn carry(server: &mut App, player: &mut App) {
        let Holds(server, _) = server.world_mut().resource_mut::<Holds<RenetServer>>().into_inner();
        let Holds(client, id) = player.world_mut().resource_mut::<Holds<RenetClient>>().into_inner();
        server.update(Duration::from_millis(5));
        client.update(Duration::from_millis(5));
        if server.process_local_client(*id, client).is_err() || client.is_disconnected() {
            server.remove_connection(*id);
        }
    }

    let (mut config, mut server, mut id) = (ConnectionConfig::default(), app(declare), 0);
    add_renet_channels(&mut config, 3, 4).unwrap();
    server.insert_resource(Holds(RenetServer::new(config), 0));
    let connect = |server: &mut App, player: &mut App| {
        id += 1;
        player.insert_resource(Holds(server.world_mut().resource_mut::<Holds<RenetServer>>().new_local_client(id), id));
        Renet::<Holds<RenetClient>, _>::new(RenetClientAdapter::new(3).with_datagrams(4))
    };
    play(
        (server, Renet::<Holds<RenetServer>, _>::new(RenetServerAdapter::new(3).with_datagrams(4))),
        connect,
        carry,
        true,
    );
}
