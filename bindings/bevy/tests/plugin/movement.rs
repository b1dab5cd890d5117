use super::*;

#[derive(Component, NetVars, Clone, Debug, PartialEq)]
pub struct Walker {
    #[netvar(unreliable, smooth)]
    pub x: f32,
}

#[derive(Codec, Clone)]
pub struct Stride(pub i8);

fn walk(mut strides: MessageReader<PlayerInput<Stride>>, mut walkers: Query<&mut Walker>) {
    for stride in strides.read() {
        walkers.get_mut(stride.player).unwrap().x += f32::from(stride.input.0);
    }
}

pub fn declare(app: &mut App) {
    app.replicate_smoothed::<Walker>().add_input::<Stride>("stride").add_systems(FixedUpdate, walk);
    app.add_observer(|joined: On<Joined>, mut commands: Commands| {
        _ = commands.entity(joined.player).insert(Walker { x: 0.0 })
    });
    record::<PlayerInput<Stride>>(app);
}

#[test]
fn a_player_predicts_itself_and_is_drawn_smoothly_by_another_who_can_be_rewound_to() {
    let mut city = City::new(declare);
    let (walker, _) = (city.join(), city.join());
    city.clients[1].insert_resource(TimeUpdateStrategy::ManualDuration(TICK / 4));
    let (me, mut drawn) = (one::<LocalPlayer>(&mut city.clients[0]), Vec::new());
    let frame = |city: &mut City| {
        city.server.update();
        city.clients[0].update();
        [(); 4].map(|()| {
            city.clients[1].update();
            city.get::<Smoothed<Walker>>(1, walker).unwrap().x
        })
    };
    for tick in 1..=100u8 {
        let mut net = client(&mut city.clients[0]);
        net.send_input(Stride(1)).unwrap();
        let confirmed = net.confirmed::<Walker>(me).unwrap().x;
        assert_eq!(
            net.unapplied_inputs::<Stride>().fold(confirmed, |x, stride| x + f32::from(stride.0)),
            f32::from(tick)
        );
        drawn.extend(frame(&mut city));
    }
    assert!(drawn[200..].windows(2).all(|pair| (0.2..0.3).contains(&(pair[1] - pair[0]))), "{drawn:?}");

    client(&mut city.clients[1]).send_input(Stride(0)).unwrap();
    let aimed_at = frame(&mut city)[0];
    city.server.update();
    let shot = heard::<PlayerInput<Stride>>(&mut city.server).pop().unwrap();
    let rewound = city.net().rewind::<Walker>(&shot, walker).unwrap().x;
    assert!((rewound - aimed_at).abs() <= 0.3 && rewound < 99.5, "{rewound} for {aimed_at}");

    city.world().get_mut::<Walker>(walker).unwrap().x = 5000.0;
    city.net().teleport(walker).unwrap();
    let drawn: Vec<f32> = (0..80).flat_map(|_| frame(&mut city)).collect();
    assert!(drawn.iter().all(|&x| x < 120.0 || x == 5000.0) && drawn.last() == Some(&5000.0));

    city.world().entity_mut(walker).remove::<Walker>();
    city.settle();
    assert!(city.get::<Smoothed<Walker>>(1, walker).is_none());
}
