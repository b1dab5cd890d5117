use cityrp_net::wire::{BitReader, BitWriter, DecodeError, EncodeError, Sink};

use super::*;

#[test]
fn the_top_half_of_the_unsigned_range_is_exact_both_ways() {
    let mut city = harness(|vars| {
        vars.var("uint").player().uint().client_owned().debounce(0.01);
        vars.var("uinteger").player().uinteger(32).client_owned().debounce(0.01);
        vars.var("auto").player();
    });
    let (one, other) = (city.join().unwrap(), city.join().unwrap());
    for value in [1u32 << 31, 3_000_000_000, u32::MAX].map(Value::from) {
        ["uint", "uinteger", "auto"].into_iter().for_each(|name| _ = set(&mut city, one, name, value.clone()));
        ["uint", "uinteger"].into_iter().for_each(|name| _ = city.client_mut(other).set(name, &value).unwrap());
        city.settle().unwrap();
        for name in ["uint", "uinteger"] {
            assert_eq!(city.server.get(other, name), Ok(Some(value.clone())));
            assert_eq!([seen(&city, other, one, name), seen(&city, one, other, name)], [value.clone(), value.clone()]);
        }
        assert_eq!(seen(&city, other, one, "auto"), value);
    }
}

#[test]
fn both_sides_read_the_rounded_value_and_repeating_it_sends_nothing() {
    let mut city = harness(|vars| {
        vars.var("float").float().on_change();
        vars.var("vector").vector().on_change();
        vars.var("nan").double().on_change();
    });
    let (player, door) = (city.join().unwrap(), city.server.spawn().unwrap());
    let values = [("float", Value::from(0.3)), ("vector", vec![Value::from(0.3); 3].into()), ("nan", f64::NAN.into())];
    assert!(values.iter().all(|(name, value)| set(&mut city, door, name, value.clone()).changed()));
    city.settle().unwrap();
    assert_eq!(seen(&city, player, door, "float"), 0.3f32.into());
    values
        .iter()
        .for_each(|(name, _)| assert_eq!(city.server.get(door, *name), Ok(Some(seen(&city, player, door, name)))));
    assert_eq!(changes(&mut city, player).len(), 3);

    assert!(values.iter().all(|(name, value)| !set(&mut city, door, name, value.clone()).changed()));
    assert_silent(&mut city);
    city.take_received(player);
    let client = city.client_mut(player);
    client.request_resync(client.entity(door.index()).unwrap()).unwrap();
    city.settle().unwrap();
    assert_eq!((city.take_received(player).len(), changes(&mut city, player)), (1, vec![]));
}

#[test]
fn a_value_that_is_changed_and_changed_back_within_a_tick_sends_nothing() {
    let mut city = harness(|vars| _ = vars.var("hour").global().uinteger(5));
    city.join().unwrap();
    set(&mut city, Globals, "hour", 8);
    city.settle().unwrap();
    [Value::from(9), Value::Nil, 8.into()].into_iter().for_each(|value| _ = set(&mut city, Globals, "hour", value));
    assert_silent(&mut city);
}

struct Moody;

impl CustomCodec<u8> for Moody {
    const MAX_BITS: u32 = 12;

    fn encode<S: Sink>(value: &u8, writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
        writer.write_uint(0b101, 3)?;
        if *value == 13 { Err(EncodeError::Invalid) } else { writer.write(value) }
    }

    fn decode(reader: &mut BitReader<'_>) -> Result<u8, DecodeError> {
        reader.skip(3)?;
        let invalid = reader.error(wire::Fault::Invalid);
        reader.read().and_then(|value| if value == 14 { Err(invalid) } else { Ok(value) })
    }
}

#[derive(NetVars, Debug, PartialEq)]
struct Three {
    a: u8,
    #[netvar(with = Moody)]
    b: Option<u8>,
    c: u8,
}

#[test]
fn a_custom_value_that_cannot_be_written_or_read_costs_only_itself() {
    let mut city = harness(Three::register);
    let (player, door) = (city.join().unwrap(), city.server.spawn().unwrap());
    Three::set_a(&mut city.server, door, 1).unwrap();
    let refused = Three::set_b(&mut city.server, door, Some(13)).unwrap_err();
    assert_eq!((refused.var(), refused.kind()), ("three.b", VarErrorKind::DoesNotFit(EncodeError::Invalid)));
    Three::set_c(&mut city.server, door, 3).unwrap();
    city.settle().unwrap();
    let read =
        |city: &Harness, viewer| Three::read(city.client(viewer), city.client(viewer).entity(door.index()).unwrap());
    assert_eq!(read(&city, player), Ok(Three { a: 1, b: None, c: 3 }));

    Three { a: 4, b: Some(14), c: 6 }.write(&mut city.server, door).unwrap();
    let late = city.join().unwrap();
    city.settle().unwrap();
    for viewer in [player, late] {
        assert_eq!(read(&city, viewer), Ok(Three { a: 4, b: None, c: 6 }));
        let client = city.client(viewer);
        assert_eq!(
            Three::get_b(client, client.entity(door.index()).unwrap()).unwrap_err().kind(),
            VarErrorKind::Unreadable
        );
    }
}

#[test]
fn a_refused_set_names_its_cause_and_changes_nothing() {
    let mut city = harness(|vars| {
        vars.var("level").player().uinteger(3).default(1).validate(|value| *value != 5.into());
        vars.var("note").string();
        vars.var("friend").entity_ref();
        vars.var("bell").nil().no_sync();
    });
    let (player, gone) = (city.join().unwrap(), city.server.spawn().unwrap());
    city.server.despawn(gone).unwrap();
    let (door, me) = (city.server.spawn_at(gone.index(), None).unwrap(), Some(player.entity()));
    city.settle().unwrap();
    use VarErrorKind::*;
    for (target, name, value, kind) in [
        (me, "level", Value::from(8), DoesNotFit(EncodeError::OutOfRange)),
        (me, "level", "1".into(), DoesNotFit(EncodeError::WrongType)),
        (me, "level", 5.into(), Invalid),
        (me, "note", "x".repeat(65_000).into(), DoesNotFit(EncodeError::TooLarge)),
        (me, "friend", 4000.into(), DeadReference),
        (me, "bell", Value::Nil, WrongRole),
        (me, "levle", 1.into(), UnknownVar),
        (Some(door), "level", 1.into(), WrongScope),
        (None, "note", "".into(), WrongScope),
        (Some(gone), "note", "".into(), StaleHandle),
        (city.client(player).entity(door.index()), "note", "".into(), StaleHandle),
    ] {
        let error = city.server.set(target, name, value).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(name), "{error}");
    }
    assert_eq!(city.server.set(door, Key::<Entity>::new("friend"), gone).unwrap_err().kind(), DeadReference);
    assert_eq!(
        (city.server.get(player, "level"), city.server.is_set(player, "level")),
        (Ok(Some(1.into())), Ok(false))
    );
    assert_eq!(city.server.get_or(gone, "note", "fallback".into()), "fallback".into());
    assert_silent(&mut city);
}

#[test]
fn text_is_cut_at_a_character_and_that_is_reported() {
    let mut city = harness(|vars| _ = vars.var("name").global().truncated_string(4));
    assert!(!set(&mut city, Globals, "name", "abcd").truncated());
    assert!(set(&mut city, Globals, "name", "abcé").truncated());
    assert_eq!(city.server.get(Globals, "name"), Ok(Some("abc".into())));
}

#[test]
fn the_server_reports_changes_of_the_vars_that_opt_in() {
    let mut city = harness(|vars| {
        vars.var("loud").int().default(7).on_change();
        vars.var("quiet").int();
    });
    let door = city.server.spawn().unwrap();
    for (name, value) in [("loud", 7), ("loud", 8), ("loud", 8), ("quiet", 1)] {
        set(&mut city, door, name, value);
    }
    city.server.clear(door, "loud").unwrap();
    let report = |event| match event {
        ServerEvent::Changed(change) => (change.entity(), change.get(Key::<i32>::new("loud")), change.is_predicted()),
        other => panic!("{other:?}"),
    };
    let reports: Vec<_> = server_events(&mut city.server).into_iter().map(report).collect();
    assert_eq!(reports, [(Some(door), Some((Some(8), Some(7))), false), (Some(door), Some((Some(7), Some(8))), false)]);
}

#[test]
fn bytes_are_counted_by_var_and_by_player_and_the_dump_shows_the_queues() {
    let mut city = harness(|vars| _ = vars.var("score").global().uint().debounce(1.0));
    let players = [(); 3].map(|()| city.join().unwrap());
    city.settle().unwrap();
    set(&mut city, Globals, "score", 1);
    city.tick(TICK).unwrap();
    set(&mut city, Globals, "score", 2);
    assert_eq!(city.server.bytes_sent("score"), Ok(3 * 4));
    let received: usize = city.take_received(players[2]).iter().map(Bytes::len).sum();
    assert_eq!(city.server.connection(players[2]).unwrap().bytes_sent, received as u64);
    let dump = city.server.dump();
    let lines =
        ["score: global, uinteger(32), Broadcast, set on 1, 12 bytes sent", "3: Open", "score: pending, every 1s"];
    assert!(lines.iter().all(|line| dump.contains(line)), "{dump}");
}

#[test]
fn a_server_and_a_client_can_move_between_threads() {
    let (server, client) = (Server::new(Schema::default()), Client::new(Schema::default()));
    assert_eq!(std::thread::spawn(move || (server.entities().count(), client.is_ready())).join().unwrap(), (0, false));
}
