//! A write never silently replaces what a read could not show.

use std::collections::{BTreeMap, BTreeSet};

use cityrp_net::wire::glam::Quat;
use cityrp_net::{Codec, Descriptor as D, VarErrorKind};

use super::*;

#[derive(Codec, Clone, Debug, PartialEq)]
enum Colour {
    Red,
    Blue,
}

#[derive(Codec, Clone, Debug, PartialEq)]
struct Wheel {
    wear: u8,
    tilt: f32,
}

#[derive(NetVars, Clone, Debug, PartialEq)]
#[netvars(prefix = "")]
struct Truck {
    horn: bool,
    colour: Colour,
    trim: Option<Colour>,
    #[netvar(bits = 4)]
    gear: u8,
    #[netvar(quantized(min = 0, max = 1, bits = 2))]
    fuel: f32,
    #[netvar(max_len = 4, truncate)]
    plate: String,
    spare: Wheel,
    #[netvar(max_len = 4)]
    wheels: Vec<Wheel>,
    #[netvar(max_len = 4)]
    depots: BTreeMap<u8, Wheel>,
    #[netvar(max_len = 4)]
    stops: BTreeSet<u8>,
    #[netvar(max_len = 4)]
    loads: Vec<f32>,
}

fn wheel_codec() -> D {
    D::structure([("wear", D::UInteger(8)), ("tilt", D::Double), ("brand", D::optional(D::String))])
}

fn wheel(wear: u8) -> Value {
    table([("wear", wear.into()), ("tilt", 0.1.into()), ("brand", "Acme".into())])
}

fn depots(wear: u8) -> Value {
    Table::from_iter([(1, wheel(wear))]).into()
}

fn holding(name: &str, codec: D, value: Value) -> (Server, Entity, Truck) {
    let (mut server, entity) = server::<Truck>(|vars| _ = vars.var(name).codec(codec));
    server.set(entity, name, value).unwrap();
    let truck = Truck::read(&server, entity).unwrap();
    (server, entity, truck)
}

/// A var, its codec, what it holds, a change to its field, and what it then holds unless the write is refused.
type Case = (&'static str, D, Value, fn(&mut Truck), Option<Value>);

fn cases() -> Vec<Case> {
    let colours = || D::enumeration(["Red", "Blue", "Green"]);
    let list = |items: &[f64]| Value::List(items.iter().map(|&item| item.into()).collect());
    let fine = D::Quantized { min: 0.0, max: 1.0, bits: 32 };
    vec![
        ("colour", colours(), "Green".into(), |truck| truck.colour = Colour::Blue, Some("Blue".into())),
        ("trim", colours(), "Green".into(), |truck| truck.trim = Some(Colour::Red), Some("Red".into())),
        ("gear", D::UInteger(16), 200.into(), |truck| truck.gear += 1, Some(201.into())),
        ("gear", D::UInteger(16), 300.into(), |truck| truck.gear += 1, None),
        ("gear", D::Auto, "reverse".into(), |truck| truck.gear = 1, None),
        ("fuel", fine, 0.123456789.into(), |truck| truck.fuel = 1.0, Some(1.into())),
        ("fuel", D::Double, 0.1.into(), |truck| truck.fuel = 0.125, Some(0.125.into())),
        ("plate", D::string(9), "longer".into(), |truck| truck.plate.push('!'), Some("longer!".into())),
        ("plate", D::string(6), "longer".into(), |truck| truck.plate.push('!'), Some("long".into())),
        (
            "plate",
            D::BoundedString { max: 4, truncate: true },
            Value::String(vec![0xff]),
            |truck| truck.plate.push('!'),
            None,
        ),
        ("spare", wheel_codec(), wheel(1), |truck| truck.spare.wear += 1, Some(wheel(2))),
        ("wheels", D::list(wheel_codec(), 4), vec![wheel(1)].into(), |truck| truck.wheels[0].wear += 1, None),
        (
            "depots",
            D::map(D::UInteger(8), wheel_codec(), 4),
            depots(1),
            |truck| truck.depots.get_mut(&1).unwrap().wear = 5,
            Some(depots(5)),
        ),
        (
            "stops",
            D::list(D::UInteger(8), 4),
            list(&[3.0, 1.0]),
            |truck| truck.stops = [1, 5].into(),
            Some(list(&[1.0, 5.0])),
        ),
        ("loads", D::list(D::Double, 4), list(&[0.1, 0.2]), |truck| truck.loads[1] = 2.0, Some(list(&[0.1, 2.0]))),
        ("loads", D::list(D::Double, 4), list(&[0.1]), |truck| truck.loads.push(2.0), None),
    ]
}

#[test]
fn a_field_that_is_left_alone_keeps_all_that_its_var_holds() {
    for (name, codec, value, ..) in cases() {
        let (mut server, entity, truck) = holding(name, codec, value);
        let before = server.get(entity, name);
        Truck { horn: true, ..truck }.write(&mut server, entity).unwrap();
        assert_eq!((server.get(entity, name), Truck::get_horn(&server, entity)), (before, Ok(true)), "{name}");
    }
}

#[test]
fn a_changed_field_keeps_the_rest_or_the_whole_write_is_refused() {
    for (name, codec, value, change, expected) in cases() {
        let (mut server, entity, mut truck) = holding(name, codec, value.clone());
        truck.horn = true;
        change(&mut truck);
        let refusal = truck.write(&mut server, entity).err().map(|error| (error.var().to_string(), error.kind()));
        assert_eq!(refusal, expected.is_none().then(|| (name.into(), VarErrorKind::Unreadable)), "{name}");
        assert_eq!(Truck::get_horn(&server, entity), Ok(expected.is_some()));
        assert_eq!(server.get(entity, name), Ok(expected.or(Some(value))), "{name}");
    }
}

#[test]
fn a_setter_replaces_whatever_is_there() {
    let (mut server, entity, _) = holding("gear", D::UInteger(16), 300.into());
    Truck::set_gear(&mut server, entity, 0).unwrap();
    assert_eq!(server.get(entity, "gear"), Ok(Some(0.into())));
}

#[test]
fn rotations_whose_components_tie_are_written_as_they_are() {
    #[derive(Codec, Clone)]
    struct Bone(u8, Quat);
    #[derive(NetVars)]
    struct Pose {
        facing: Quat,
        #[netvar(max_len = 1)]
        bones: Vec<Bone>,
    }
    let ties = [
        [1, 0, 0, 1],
        [0, 1, 0, 1],
        [0, 1, -1, 0],
        [1, 1, 1, 1],
        [1, -1, 0, 1],
        [1, 1, 1, 0],
        [3, 1, 0, 0],
        [0, 0, 1, 3],
    ];
    let rotations = ties.map(|parts| Quat::from_array(parts.map(|part| part as f32)).normalize());
    let (mut server, entity) = server::<Pose>(|_| {});
    for facing in rotations.into_iter().flat_map(|from| rotations.into_iter().flat_map(move |to| [from, to])) {
        Pose { facing, bones: vec![Bone(0, facing)] }.write(&mut server, entity).unwrap();
        let read = Pose::read(&server, entity).unwrap();
        assert!([read.facing, read.bones[0].1].iter().all(|read| read.dot(facing).abs() > 0.9999), "{facing}");
    }
}

#[test]
fn a_value_that_would_read_back_as_unset_is_refused() {
    #[derive(Codec, Debug, PartialEq)]
    struct Limit(Option<u8>);
    #[derive(NetVars, Debug, PartialEq)]
    #[netvars(prefix = "")]
    struct Form {
        answer: Option<Option<u8>>,
        ticked: Option<()>,
        #[netvar(default = Limit(Some(3)))]
        limit: Limit,
        free: Limit,
        #[netvar(event)]
        asked: Option<Option<u8>>,
    }
    for codec in [D::optional(D::UInteger(8)), D::Auto] {
        let (mut server, entity) = server::<Form>(|vars| _ = vars.var("answer").codec(codec));
        Form::set_answer(&mut server, entity, Some(Some(1))).unwrap();
        let form = Form::read(&server, entity).unwrap();
        for refused in [
            Form::set_answer(&mut server, entity, Some(None)).map(drop),
            Form::set_ticked(&mut server, entity, Some(())).map(drop),
            Form::set_limit(&mut server, entity, Limit(None)).map(drop),
            server.emit(entity, Form::ASKED, None).map(drop),
            Form { answer: Some(None), ..Form::read(&server, entity).unwrap() }.write(&mut server, entity),
        ] {
            assert!(refused.unwrap_err().to_string().contains("cannot be told from an unset var"));
        }
        Form::set_free(&mut server, entity, Limit(None)).unwrap();
        assert_eq!(Form::read(&server, entity), Ok(form));
    }
}
