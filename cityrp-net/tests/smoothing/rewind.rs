//! The server reads what a player saw.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use cityrp_net::wire::frame::{InputFrame, inputs_message};
use cityrp_net::{Input, Key, Schema, Vector};

use crate::rig::{Body, LANES, Lane, Rig, SPEED, link, schema_with, walk};

const FIRE: Key<bool> = Key::new("fire");

fn schema() -> Schema {
    schema_with(|registry| _ = registry.var("fire").player().bool().input())
}

fn seen(rig: &Rig) -> (f32, f32) {
    let (body, now) = (rig.seen_body(), rig.client_now());
    let at = rig.client.sample(body, Body::AT, now).unwrap().unwrap();
    (at.x, rig.client.sample(body, Body::YAW, now).unwrap().unwrap())
}

fn rewound(rig: &Rig, input: &Input) -> (f32, f32) {
    let at = rig.server.rewind(input, rig.body, Body::AT).unwrap().unwrap();
    (at.x, rig.server.rewind(input, rig.body, Body::YAW).unwrap().unwrap())
}

/// Fires in every eighth frame at what was drawn in the one before. Gives the most that the server then sees otherwise.
fn worst_difference(rig: &mut Rig, mut drive: impl FnMut(&mut Rig, f64)) -> f32 {
    let (aimed_at, start) = (RefCell::new(BTreeMap::new()), rig.now());
    let (mut drawn, mut frames, mut differences) = (seen(rig), 0u32, Vec::new());
    let tick = |rig: &mut Rig, time| {
        drive(rig, time - start);
        while let Some(input) = rig.server.poll_input(rig.player) {
            let ((x, yaw), (aimed_x, aimed_yaw)): (_, (f32, f32)) =
                (rewound(rig, &input), aimed_at.borrow()[&input.number()]);
            differences.push((x - aimed_x).abs().max((yaw - aimed_yaw).abs() / 100.0));
        }
    };
    rig.play(10.0, tick, |rig, _| {
        frames += 1;
        if frames.is_multiple_of(8) {
            aimed_at.borrow_mut().insert(rig.client.send_input(FIRE, true).unwrap(), drawn);
        }
        drawn = seen(rig);
    });
    assert!(differences.len() > 170);
    differences.into_iter().fold(0.0, f32::max)
}

#[test]
fn it_reads_what_the_client_drew_through_rests_turns_and_teleports() {
    for lane in LANES {
        let mut rig = Rig::with_schema(schema(), lane, link(0.0, 1));
        let (mut ticks, mut x) = (0u32, 0.0);
        let drive = |rig: &mut Rig, _| {
            ticks += 1;
            if ticks % 30 >= 10 {
                x += f64::from(ticks % 7) / 10.0;
                rig.server.set(rig.body, Body::YAW, (ticks * 50 % 360) as f32).unwrap();
            }
            if ticks.is_multiple_of(9) {
                x += 100.0;
                rig.server.teleport(rig.body).unwrap();
            }
            rig.put(x);
        };
        let worst = worst_difference(&mut rig, drive);
        // It moves up to 0.6 a tick. News that a pause of one tick was none can come a few milliseconds late.
        assert!(worst < 0.005, "{lane:?} {worst}");
    }
}

#[test]
fn under_loss_it_is_off_by_no_more_than_the_client_was() {
    let mut rig = Rig::with_schema(schema(), Lane::Datagrams, link(0.0, 1));
    rig.set_link(link(0.05, 1));
    // Across two lost updates, a chord is 3 cm off this curve.
    let worst = worst_difference(&mut rig, |rig, time| rig.put(10.0 - 10.0 * time.cos()));
    assert!(worst < 0.03, "{worst}");
}

/// An input that claims to have been made while the client showed this time.
fn forge(rig: &mut Rig, number: u64, seen: Duration) -> Input {
    let frame = InputFrame { number, seen_micros: seen.as_micros().try_into().unwrap_or(u64::MAX), value: None };
    rig.server.receive(rig.player, &inputs_message(&[frame])).unwrap();
    rig.server.poll_input(rig.player).unwrap()
}

#[test]
fn a_forged_time_reaches_a_second_back_and_no_further() {
    let mut rig = Rig::with_schema(schema(), Lane::Reliable, link(0.0, 1));
    rig.watch(5.0, walk(&rig));
    rig.put(-1.0);
    let now = rig.server.tick().time();
    let claims = [(Duration::from_micros(1), 1.0), (now - Duration::from_millis(325), 0.325), (Duration::MAX, 0.0)];
    for (number, (seen, seconds_back)) in (1..).zip(claims) {
        let input = forge(&mut rig, number, seen);
        assert!((f64::from(rewound(&rig, &input).0) - SPEED * (5.0 - seconds_back)).abs() < 1e-3, "{seen:?}");
    }
    let silent = forge(&mut rig, 4, Duration::ZERO);
    assert_eq!(rewound(&rig, &silent).0, -1.0);
}

#[test]
fn it_knows_what_was_before_a_reload_and_nothing_of_an_earlier_entity() {
    let mut rig = Rig::with_schema(schema(), Lane::Reliable, link(0.0, 1));
    rig.watch(1.0, walk(&rig));
    rig.server.reload(schema()).unwrap();
    rig.watch(0.5, |_, _| {});
    let now = rig.server.tick().time();
    let input = forge(&mut rig, 1, now);
    rig.watch(0.2, walk(&rig));
    assert_eq!(rewound(&rig, &input).0, 5.0);

    let old = rig.body;
    rig.server.despawn(old).unwrap();
    rig.body = rig.server.spawn_at(old.index(), None).unwrap();
    rig.server.set(rig.body, Body::AT, Vector::from([70.0, 0.0, 0.0])).unwrap();
    assert_eq!(rewound(&rig, &input).0, 70.0);
    rig.watch(0.05, |_, _| {});
    rig.watch(0.2, walk(&rig));
    assert_eq!(rewound(&rig, &input).0, 70.0);
    assert!(rig.server.rewind(&input, old, Body::AT).is_err());
}
