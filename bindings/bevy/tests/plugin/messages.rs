use cityrp_bevy::net::CallError;
use cityrp_bevy::{Failed, Refused};

use super::*;

#[derive(Codec, Clone, Debug, PartialEq)]
pub struct Bell(pub u32);

#[derive(Codec, Clone, Debug, PartialEq)]
pub struct Say(pub u32);

#[derive(Codec, Clone)]
pub struct Boom;

#[derive(Codec, Clone)]
pub struct Buy(pub u16);

impl Request for Buy {
    type Reply = u16;
}

#[derive(Component, NetVars, Clone, PartialEq)]
pub struct Barrel {
    pub litres: u8,
}

pub fn declare(app: &mut App) {
    app.replicate_smoothed::<Barrel>().add_server_event::<Bell>("bell").add_entity_event::<Boom>("boom");
    app.add_command::<Say>("say").add_request::<Buy>("buy");
    record::<FromServer<Bell>>(app);
    record::<FromClient<Say>>(app);
    record::<Asked<Buy>>(app);
    record::<Answered<Buy>>(app);
    record::<Refused>(app);
}

pub fn bells(app: &mut App) -> Vec<u32> {
    heard::<FromServer<Bell>>(app).into_iter().map(|bell| bell.event.0).collect()
}

/// What readers in `Update` and in `FixedUpdate` have read, and how often the barrel was marked changed.
#[derive(Resource, Default)]
struct Read([Vec<u32>; 2], usize);

fn read<const SCHEDULE: usize>(
    mut bells: MessageReader<FromServer<Bell>>,
    mut says: MessageReader<FromClient<Say>>,
    mut read: ResMut<Read>,
) {
    read.0[SCHEDULE].extend(bells.read().map(|bell| bell.event.0).chain(says.read().map(|say| say.command.0)));
}

#[test]
fn at_any_rate_of_frames_and_ticks_each_event_is_read_once_and_a_repeated_value_is_no_change() {
    for (frames, ticks) in [(240, 20), (20, 240)] {
        let mut city = City::new(declare);
        city.join();
        let barrel = city.spawn(Barrel { litres: 1 });
        for app in [&mut city.server, &mut city.clients[0]] {
            app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / frames))
                .insert_resource(Time::<Fixed>::from_hz(ticks.into()))
                .init_resource::<Read>()
                .add_systems(Update, read::<0>)
                .add_systems(FixedUpdate, read::<1>)
                .add_systems(
                    Update,
                    |changed: Query<(), Or<(Changed<Barrel>, Changed<Smoothed<Barrel>>)>>, mut read: ResMut<Read>| {
                        read.1 += changed.count()
                    },
                );
        }
        for frame in 0..2 * frames {
            if frame < frames {
                city.world().commands().queue(Emit::new(Bell(frame)));
                client(&mut city.clients[0]).command(Say(frame)).unwrap();
            }
            city.world().get_mut::<Barrel>(barrel).unwrap().litres = 1;
            city.frame();
        }

        let each: Vec<u32> = (0..frames).collect();
        assert_eq!(city.server.world().resource::<Read>().0, [each.clone(), each.clone()]);
        assert_eq!(city.clients[0].world().resource::<Read>().0, [each.clone(), each.clone()]);
        assert_eq!(bells(&mut city.clients[0]), each);
        assert!(heard::<FromClient<Say>>(&mut city.server).iter().map(|say| say.command.0).eq(each));
        assert_eq!(city.clients[0].world().resource::<Read>().1, 1);
    }
}

#[test]
fn an_event_goes_to_its_players_and_finds_an_entity_that_lived_for_no_tick() {
    let mut city = City::new(declare);
    let (first, _) = (city.join(), city.join());
    for client in &mut city.clients {
        client.init_resource::<Read>().add_observer(
            |boom: On<FromServer<Boom>>, barrels: Query<&Barrel>, mut read: ResMut<Read>| {
                read.1 += usize::from(barrels.get(boom.entity.unwrap()).unwrap().litres);
            },
        );
    }
    let mut commands = city.world().commands();
    commands.queue(Emit::new(Bell(1)).to([first]));
    let barrel = commands.spawn((Replicated, Barrel { litres: 60 }, ShownTo(vec![first]))).id();
    commands.queue(Emit::new(Boom).on(barrel));
    commands.entity(barrel).despawn();
    city.settle();

    let heard: Vec<_> = city
        .clients
        .iter_mut()
        .map(|it| (bells(it), it.world().resource::<Read>().1, all::<Barrel>(it).len()))
        .collect();
    assert_eq!(heard, [(vec![1], 60, 0), (vec![], 0, 0)]);
}

#[test]
fn an_event_that_cannot_be_sent_is_reported() {
    let mut city = City::new(declare);
    let unknown = city.world().spawn_empty().id();
    Emit::new(Boom).on(unknown).apply(city.world());
    Emit::new(Boom).apply(city.world());
    Emit::new(Say(1)).apply(city.world());
    assert_eq!(heard::<Failed>(&mut city.server).len(), 3);
}

#[test]
fn a_request_is_answered_later_or_refused_and_a_command_can_be_refused() {
    let mut city = City::new(declare);
    let (player, barrel) = (city.join(), city.spawn(Barrel { litres: 1 }));
    city.server.add_observer(|say: On<FromClient<Say>>, mut server: ResMut<NetServer>| {
        server.refuse(say.event(), "hush").unwrap()
    });
    city.settle();
    let seen = city.seen(0, barrel).unwrap();
    let calls = [200, 1, 2].map(|offer| client(&mut city.clients[0]).request(seen, Buy(offer)).unwrap());
    client(&mut city.clients[0]).call(seen, Say(1)).unwrap();
    city.settle();

    let asked = heard::<Asked<Buy>>(&mut city.server);
    assert_eq!((asked[0].player, asked[0].entity, asked[0].request.0), (player, barrel, 200));
    city.net().reply(&asked[0], 50).unwrap();
    city.net().refuse(&asked[1], "too little").unwrap();
    assert!(city.net().reply(&asked[1], 0).is_err());
    city.settle();
    city.net().kick(player, "bye").unwrap();
    city.settle();

    let answers = heard::<Answered<Buy>>(&mut city.clients[0]);
    assert!(answers.iter().map(|answer| answer.call).eq(calls) && answers[0].entity == Some(seen));
    let replies: Vec<_> = answers.into_iter().map(|answer| answer.reply).collect();
    assert_eq!(replies, [Ok(50), Err(CallError::Refused("too little".into())), Err(CallError::Lost)]);
    assert_eq!(heard::<Refused>(&mut city.clients[0])[0].reason, "hush");
}
