use bevy_time::Virtual;
use cityrp_bevy::net::Continuity;
use cityrp_bevy::{Bot, ChangeWorld, NetId, StopServing};

use super::messages::{Barrel, Bell, Buy, Say, bells};
use super::*;

fn declare(app: &mut App) {
    messages::declare(app);
    record::<Left>(app);
    record::<Connected>(app);
    record::<Disconnected>(app);
}

#[test]
fn one_process_is_server_and_player_with_one_set_of_entities() {
    let mut city = City::serving(declare, Serve::with_local_player);
    let (host, guest) = (one::<LocalPlayer>(&mut city.server), city.join());
    let barrel = city.spawn((Barrel { litres: 9 }, OwnedBy(host)));
    city.settle();
    assert_eq!((one::<Barrel>(&mut city.server), all::<NetPlayer>(&mut city.server).len()), (barrel, 2));
    assert_eq!(city.world().get::<Smoothed<Barrel>>(barrel).unwrap().litres, 9);
    assert!(city.world().get::<Owned>(barrel).is_some() && city.get::<NetPlayer>(0, host).is_some());

    client(&mut city.server).command(Say(1)).unwrap();
    client(&mut city.server).request(barrel, Buy(2)).unwrap();
    Emit::new(Bell(3)).apply(city.world());
    Emit::new(Bell(4)).to([guest]).apply(city.world());
    city.settle();
    assert_eq!(heard::<FromClient<Say>>(&mut city.server)[0].player, host);
    assert_eq!((bells(&mut city.server), bells(&mut city.clients[0])), (vec![3], vec![3, 4]));
    let asked = heard::<Asked<Buy>>(&mut city.server).remove(0);
    city.net().reply(&asked, 5).unwrap();
    city.world().entity_mut(barrel).insert((Hidden, OwnedBy(guest)));
    city.settle();
    assert_eq!(heard::<Answered<Buy>>(&mut city.server)[0].reply, Ok(5));
    assert!(city.world().get::<Owned>(barrel).is_none() && city.world().get::<Barrel>(barrel).is_some());
}

#[test]
fn however_a_player_goes_both_sides_clean_up() {
    let ways: [(fn(&mut City, Entity), Option<&str>); 4] = [
        (|city, player| city.net().kick(player, "out").unwrap(), Some("out")),
        (|city, _| client(&mut city.clients[1]).disconnect("bye"), Some("bye")),
        (|city, _| drop(city.clients.pop()), Some("the other end has hung up")),
        (|city, player| _ = city.world().despawn(player), None),
    ];
    for (go, text) in ways {
        let mut city = City::new(declare);
        city.server.add_systems(FixedUpdate, |mut left: MessageReader<Left>, players: Query<&NetPlayer>| {
            assert!(left.read().all(|left| players.contains(left.player)));
        });
        let (_, player) = (city.join(), city.join());
        let barrel = city.spawn((Barrel { litres: 1 }, OwnedBy(player), ShownTo(vec![player])));
        city.settle();
        go(&mut city, player);
        city.settle();
        assert_eq!(heard::<Left>(&mut city.server).first().map(|left| left.goodbye.text()), text);
        assert!(city.world().get_entity(player).is_err() && city.world().get::<OwnedBy>(barrel).is_none());
        assert_eq!((city.net().core().players().count(), all::<NetPlayer>(&mut city.clients[0]).len()), (1, 1));
        if let Some(gone) = city.clients.get_mut(1) {
            assert_eq!((heard::<Disconnected>(gone).len(), all::<Replicated>(gone).len()), (1, 0));
        }
    }
}

#[test]
fn a_bot_is_a_player_until_it_is_despawned() {
    let mut city = City::new(declare);
    city.join();
    let bot = city.world().spawn(Bot).id();
    city.settle();
    assert!(city.get::<NetPlayer>(0, bot).is_some() && city.world().get::<NetPlayer>(bot).is_some());
    city.world().despawn(bot);
    city.settle();
    assert_eq!(all::<NetPlayer>(&mut city.clients[0]).len(), 1);
}

#[test]
fn a_world_is_changed_left_and_served_again() {
    let mut city = City::serving(declare, Serve::with_local_player);
    let player = city.join();
    city.world().entity_mut(player).insert(Barrel { litres: 1 });
    let (kept, secret) = (city.spawn((Barrel { litres: 2 }, ShownTo(vec![player]))), city.spawn(Hidden));
    let check = |city: &mut City, continuity| {
        city.settle();
        assert_eq!(heard::<Connected>(&mut city.clients[0]).pop().unwrap().continuity, continuity);
        assert_eq!(all::<Replicated>(&mut city.clients[0]).len(), 2 + usize::from(city.seen(0, kept).is_some()));
        assert!(city.seen(0, secret).is_none());
        one::<LocalPlayer>(&mut city.server);
    };
    check(&mut city, Continuity::First);
    ChangeWorld.apply(city.world());
    check(&mut city, Continuity::NewWorld);
    assert_eq!([player, kept].map(|it| city.get::<Barrel>(0, it).unwrap().litres), [1, 2]);

    Connect::new(city.memory.connect()).apply(city.clients[0].world_mut()).unwrap();
    check(&mut city, Continuity::SameWorld);

    heard::<Disconnected>(&mut city.clients[0]);
    StopServing("good night".into()).apply(city.world());
    city.settle();
    assert_eq!(heard::<Disconnected>(&mut city.clients[0])[0].goodbye.text(), "good night");
    assert!(!city.world().contains_resource::<NetServer>() && all::<NetId>(&mut city.server).is_empty());
    assert_eq!(all::<Replicated>(&mut city.server).len(), 2);

    city.memory = MemoryServer::default();
    city.world().entity_mut(kept).remove::<Hidden>();
    Serve::new(city.memory.clone()).with_local_player().apply(city.server.world_mut()).unwrap();
    Connect::new(city.memory.connect()).apply(city.clients[0].world_mut()).unwrap();
    check(&mut city, Continuity::NewWorld);
    assert_eq!(city.get::<Barrel>(0, kept).unwrap().litres, 2);
}

#[test]
fn a_server_that_is_paused_still_takes_players() {
    let mut city = City::new(declare);
    city.world().resource_mut::<Time<Virtual>>().pause();
    let barrel = city.spawn(Barrel { litres: 3 });
    city.join();
    (0..3).for_each(|_| city.settle());
    assert_eq!(city.get::<Barrel>(0, barrel).unwrap().litres, 3);
}

#[test]
fn the_server_and_the_client_count_as_added_once() {
    #[derive(Resource, Default)]
    struct Starts(u8);

    let mut app = app(declare);
    let count = |mut starts: ResMut<Starts>| starts.0 += 1;
    app.init_resource::<Starts>()
        .add_systems(Update, (count.run_if(resource_added::<NetServer>), count.run_if(resource_added::<NetClient>)));
    Serve::default().with_local_player().apply(app.world_mut()).unwrap();
    (0..5).for_each(|_| app.update());
    assert_eq!(app.world().resource::<Starts>().0, 2);
}
