use cityrp_bevy::net::{Verdict, Viewpoint};
use cityrp_bevy::{GridPosition, Groups, OutOfView, Refused, ShownToGroups, Viewer};

use super::*;

#[derive(Component, NetVars, Debug, Default, PartialEq)]
struct Car {
    wheels: u8,
    #[netvar(send = owner, predictable)]
    fuel: u8,
    #[netvar(client_owned, debounce = 0.5, max_len = 8)]
    plate: String,
    #[netvar(client_owned, debounce = 0.01, mapped)]
    tows: Option<Entity>,
}

#[derive(Component, NetVars)]
#[netvars(send = filter)]
struct Safe {
    code: u16,
}

#[derive(Component)]
struct Police;

#[derive(Codec, Clone)]
struct Drive;

fn declare(app: &mut App) {
    app.replicate::<Car>().replicate::<Safe>().add_command::<Drive>("drive").netvars().group("police");
    app.add_filter(Safe::CODE, |ask| ask.world.get::<Police>(ask.player).is_some());
    app.add_judge(Car::PLATE, |claim| match claim.value(Car::PLATE).as_deref() {
        Some("admin") => Verdict::Refuse("reserved".into()),
        Some("darn") => Verdict::Rewrite("****".into()),
        _ => Verdict::Accept,
    });
    record::<Refused>(app);
}

fn who_has(city: &mut City, entity: Entity) -> [bool; 2] {
    city.settle();
    [0, 1].map(|client| city.seen(client, entity).is_some())
}

#[test]
fn a_hidden_entity_exists_for_those_it_is_shown_to_or_near() {
    let mut city = City::new(declare);
    let (first, second) = (city.join(), city.join());
    let stash = city.spawn(Hidden);
    assert_eq!(who_has(&mut city, stash), [false, false]);
    city.world().entity_mut(stash).insert(ShownTo(vec![first]));
    assert_eq!(who_has(&mut city, stash), [true, false]);
    city.world().entity_mut(stash).insert((ShownTo(vec![]), ShownToGroups(vec!["police".into()])));
    city.world().entity_mut(second).insert(Groups(vec!["police".into()]));
    assert_eq!(who_has(&mut city, stash), [false, true]);
    city.world().entity_mut(second).remove::<Groups>();
    city.world().entity_mut(first).insert(Viewer(Viewpoint::new([0.0, 0.0], 10.0)));
    city.world().entity_mut(stash).insert(GridPosition([5.0, 0.0]));
    assert_eq!(who_has(&mut city, stash), [true, false]);

    #[derive(Resource)]
    struct WasOutOfView;
    city.clients[0]
        .add_observer(|_: On<Despawn<OutOfView>>, mut commands: Commands| commands.insert_resource(WasOutOfView));
    city.world().get_mut::<GridPosition>(stash).unwrap().0 = [50.0, 0.0];
    assert_eq!(who_has(&mut city, stash), [false, false]);
    assert!(city.clients[0].world().contains_resource::<WasOutOfView>());
    city.world().get_mut::<Viewer>(first).unwrap().0 = Viewpoint::new([50.0, 0.0], 10.0);
    assert_eq!(who_has(&mut city, stash), [true, false]);
}

#[test]
fn what_an_observer_hides_costs_a_stranger_no_byte() {
    let mut city = City::new(declare);
    let stranger = city.join();
    city.server
        .add_observer(|joined: On<Joined>, mut commands: Commands| _ = commands.entity(joined.player).insert(Hidden));
    city.server.add_observer(|added: On<Add<cityrp_bevy::NetId>>, cars: Query<&Car>, mut commands: Commands| {
        if cars.contains(added.entity) {
            commands.entity(added.entity).insert(Hidden);
        }
    });
    let bytes = |city: &mut City| {
        let server = city.net();
        server.core().connection(server.player(stranger).unwrap()).unwrap().bytes_sent
    };
    let before = bytes(&mut city);
    city.spawn(Car::default());
    city.join();
    city.world().entity_mut(stranger).insert(Safe { code: 0 });
    city.settle();
    assert_eq!(bytes(&mut city), before);
}

#[test]
fn a_secret_component_is_there_only_for_those_who_may_see_it() {
    let mut city = City::new(declare);
    let (officer, _) = (city.join(), city.join());
    city.world().entity_mut(officer).insert(Police);
    let safe = city.spawn(Safe { code: 0 });
    city.settle();
    assert_eq!([0, 1].map(|client| city.get::<Safe>(client, safe).is_some()), [true, false]);
    city.world().entity_mut(officer).remove::<Police>();
    city.net().core_mut().invalidate(None, None, Safe::CODE).unwrap();
    city.settle();
    assert!(city.get::<Safe>(0, safe).is_none());
}

#[test]
fn an_owner_claims_by_changing_a_field() {
    let mut city = City::new(declare);
    let (owner, other) = (city.join(), city.join());
    let car = city.spawn((Car { fuel: 40, ..Car::default() }, OwnedBy(owner)));
    city.settle();
    assert_eq!(
        [0, 1].map(|it| (city.get::<Owned>(it, car).is_some(), city.get::<Car>(it, car).unwrap().fuel)),
        [(true, 40), (false, 0)]
    );

    for (claimed, outcome) in [("one", "one"), ("darn", "****"), ("admin", "****")] {
        city.get_mut::<Car>(0, car).plate = claimed.into();
        for wheels in 0..40 {
            // A change of the server's own must not undo a claim that waits in its debounce.
            city.world().get_mut::<Car>(car).unwrap().wheels = wheels;
            city.frame();
        }
        assert_eq!(city.world().get::<Car>(car).unwrap().plate, outcome);
        assert_eq!([0, 1].map(|it| city.get::<Car>(it, car).unwrap().plate.as_str()), [outcome; 2]);
    }
    assert_eq!(heard::<Refused>(&mut city.clients[0]).len(), 1);

    for tows in [Some(other), None] {
        city.get_mut::<Car>(0, car).tows = tows.and_then(|it| city.seen(0, it));
        city.settle();
        assert_eq!(city.world().get::<Car>(car).unwrap().tows, tows);
    }

    city.get_mut::<Car>(1, car).plate = "stolen".into();
    city.get_mut::<Car>(0, car).plate = "late".into();
    city.clients[0].update();
    city.world().entity_mut(car).remove::<Car>();
    (0..8).for_each(|_| city.settle());
    assert!(city.world().get::<Car>(car).is_none() && city.get::<Car>(0, car).is_none());
    city.world().entity_mut(car).insert(OwnedBy(other));
    city.settle();
    assert_eq!([0, 1].map(|it| city.get::<Owned>(it, car).is_some()), [false, true]);
}

#[test]
fn a_guess_stands_until_its_call_is_handled() {
    let mut city = City::new(declare);
    let owner = city.join();
    let car = city.spawn((Car { fuel: 40, ..Car::default() }, OwnedBy(owner)));
    city.settle();
    let seen = city.seen(0, car).unwrap();
    let mut net = client(&mut city.clients[0]);
    let call = net.call(seen, Drive).unwrap();
    net.predict(call, seen, Car::FUEL, 39).unwrap();
    city.clients[0].update();
    assert_eq!(city.get::<Car>(0, car).unwrap().fuel, 39);
    city.settle();
    assert_eq!(city.get::<Car>(0, car).unwrap().fuel, 40);

    city.get_mut::<Car>(0, car).fuel = 1;
    city.settle();
    assert_eq!((city.get::<Car>(0, car).unwrap().fuel, city.world().get::<Car>(car).unwrap().fuel), (1, 40));
    (0..110).for_each(|_| city.frame());
    assert_eq!(city.get::<Car>(0, car).unwrap().fuel, 40);
}
