//! What lies between two values, for each kind of type.

use std::fmt::Debug;
use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::wire::glam::{Quat, Vec3};
use cityrp_net::{Angle, Codec, Color, Globals, Key, NetVars, Registry, Value, VarKey, marker};

#[derive(Codec, Clone, Copy, Debug, PartialEq)]
enum Gait {
    Walk,
    Run,
}

#[derive(Codec, Clone, Copy, Debug, PartialEq)]
struct Pose {
    #[codec(quantized(min = -100, max = 100, step = 1))]
    at: Vec3,
    #[codec(wrapping(min = 0, max = 360, bits = 3))]
    yaw: f32,
    gait: Gait,
}

#[derive(NetVars)]
#[netvars(scope = global)]
struct Vars {
    #[netvar(smooth)]
    pose: Option<Pose>,
    #[netvar(smooth)]
    count: u64,
    #[netvar(smooth)]
    aim: Angle,
    #[netvar(smooth)]
    tint: Color,
    #[netvar(smooth)]
    turn: Quat,
    #[netvar(smooth = rotation)]
    raw_turn: [f32; 4],
    #[netvar(smooth = radians)]
    heading: f64,
    #[netvar(smooth)]
    left: Duration,
    #[netvar(smooth, max_len = 4)]
    joints: Vec<f32>,
    plain: f32,
}

/// What a client samples at `share` of the way from one value to the next.
fn between<K>(key: K, from: K::Value, to: K::Value, share: f64) -> Option<K::Value>
where
    K: VarKey<Role: marker::IsStored>,
    Globals: cityrp_net::Target<K::On>,
{
    const TICK: Duration = Duration::from_millis(200);
    let mut registry = Registry::new();
    Vars::register(&mut registry);
    registry.var("any").global().smooth();
    let mut city = Harness::new(registry).unwrap();
    let player = city.join().unwrap();
    for value in [from, to] {
        city.server.set(Globals, key, value).unwrap();
        city.tick(TICK).unwrap();
        let now = city.now();
        city.client_mut(player).flush(now);
    }
    let (client, now) = (city.client(player), city.now() + TICK + TICK.mul_f64(share));
    let wanted = city.now() - TICK.mul_f64(1.0 - share);
    assert!(client.sample_time(now).unwrap().abs_diff(wanted) < Duration::from_micros(1));
    client.sample(Globals, key, now).unwrap()
}

#[track_caller]
fn assert_near<const N: usize>(actual: impl Into<[f32; N]> + Debug + Copy, wanted: [f32; N]) {
    assert!(actual.into().iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-3), "{actual:?} is not {wanted:?}");
}

#[test]
fn a_struct_blends_field_by_field_and_finer_than_its_steps() {
    let from = Pose { at: Vec3::new(0.0, 10.0, -1.0), yaw: 315.0, gait: Gait::Walk };
    let to = Pose { at: Vec3::new(1.0, 20.0, -1.0), yaw: 45.0, gait: Gait::Run };
    let pose = between(Vars::POSE, from, to, 0.75).unwrap();
    assert_near(pose.at, [0.75, 17.5, -1.0]);
    assert_near([pose.yaw], [22.5]);
    assert_eq!(pose.gait, Gait::Walk);
    assert_eq!(between(Vars::POSE, from, to, 1.0), Some(to));
}

#[test]
fn numbers_of_every_kind_go_in_a_line() {
    assert_eq!(between(Vars::COUNT, u64::MAX - 8, u64::MAX, 0.25), Some(u64::MAX - 6));
    let gray = |level| Color { r: level, g: level, b: level, a: 255 };
    assert_eq!(between(Vars::TINT, gray(200), gray(100), 0.25), Some(gray(175)));
    let left = between(Vars::LEFT, Duration::from_millis(2100), Duration::from_millis(1700), 0.5).unwrap();
    assert!(left.abs_diff(Duration::from_millis(1900)) < Duration::from_micros(1));
    let joints = between(Vars::JOINTS, vec![0.0, 4.0], vec![4.0, 0.0], 0.25).unwrap();
    assert_near([joints[0], joints[1]], [1.0, 3.0]);
    assert_near([between(Key::<f32>::new("any"), 1.0, 2.0, 0.25).unwrap()], [1.25]);
    assert_eq!(between(Key::<u8>::new("any"), 0, 10, 0.27), Some(3));
    assert_near([between("any", Value::from(1), Value::from(2), 0.5).unwrap().as_float().unwrap() as f32], [1.5]);
}

#[test]
fn angles_and_rotations_turn_the_short_way() {
    let aim = between(Vars::AIM, Angle::from([10.0, 350.0, -170.0]), Angle::from([30.0, 10.0, 170.0]), 0.75).unwrap();
    assert_near(aim, [25.0, 5.0, 175.0]);
    assert_near([between(Vars::HEADING, 3.0, -3.0, 0.25).unwrap() as f32], [3.0708]);

    // The largest component differs between the two, and so does the sign.
    let turn = |degrees: f32| Quat::from_axis_angle(Vec3::new(0.0, -0.6, -0.8), degrees.to_radians());
    let sampled = between(Vars::TURN, turn(60.0), turn(180.0), 0.25).unwrap();
    assert!(sampled.dot(turn(90.0)).abs() > 0.999_999, "{sampled}");
    assert_near(between(Vars::RAW_TURN, turn(60.0).into(), (-turn(180.0)).into(), 0.25).unwrap(), turn(90.0).into());
}

#[test]
fn what_cannot_be_blended_changes_at_its_time() {
    assert_eq!(between(Vars::JOINTS, vec![1.0], vec![2.0, 3.0], 0.9), Some(vec![1.0]));
    assert_eq!(between("any", Value::from("open"), Value::from(2), 0.9), Some(Value::from("open")));
    assert_eq!(between("any", Value::from(2), Value::Nil, 0.9), Some(Value::from(2)));
    assert_eq!(between("any", Value::Nil, Value::from(2), 0.9), None);
    assert_eq!(between(Vars::HEADING, 1.0, f64::INFINITY, 0.5), Some(1.0));
    assert_eq!(between(Vars::PLAIN, 1.0, 2.0, 0.5), Some(2.0), "a var that is not smooth is not delayed");
}
