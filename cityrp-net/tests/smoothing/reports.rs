//! Faults that games have met in the smoothing of other libraries.

use crate::rig::{Body, FRAME, Frame, LANES, Rig, SPEED, assert_steady, link, strides, walk};

fn delay(frame: &Frame) -> f64 {
    frame.now - frame.sample_time
}

#[test]
fn no_sample_lies_between_the_two_places_of_a_teleport() {
    const JAIL: f64 = 1000.0;
    for (lane, seed) in LANES.into_iter().flat_map(|lane| (0..24).map(move |seed| (lane, seed))) {
        let (moves_before, moves_after, loss) = (seed & 1 != 0, seed & 2 != 0, if seed < 4 { 0.0 } else { 0.3 });
        let mut rig = Rig::new(lane, link(0.0, seed));
        rig.watch(1.0, walk(&rig));
        let mut frames = match moves_before {
            true => rig.watch(1.0, walk(&rig)),
            false => rig.watch(if seed < 4 { 30.0 } else { 1.0 }, |_, _| {}),
        };
        rig.set_link(link(loss, seed));
        let jailed = rig.now() + 0.05;
        frames.extend(rig.watch(0.05, |rig, _| {
            rig.put(JAIL);
            rig.server.teleport(rig.body).unwrap();
        }));
        let speed = if moves_after { SPEED } else { 0.0 };
        frames.extend(rig.watch(3.0, |rig, time| rig.put(JAIL + speed * (time - jailed))));

        let is_between = |frame: &&Frame| frame.at.x > 12.0 && f64::from(frame.at.x) < JAIL;
        assert_eq!(frames.iter().find(is_between).map(|frame| frame.at), None, "{lane:?} {seed}");
        assert!(strides(&frames).all(|stride| stride >= 0.0), "{lane:?} {seed}");
        let first = frames.iter().find(|frame| f64::from(frame.at.x) >= JAIL).unwrap();
        assert!(loss > 0.0 || (-1e-6..1.06 * FRAME).contains(&(first.sample_time - jailed)), "{lane:?} {seed}");
    }
}

#[test]
fn a_teleport_that_comes_in_a_resync_is_not_blended() {
    for lane in LANES {
        let mut rig = Rig::new(lane, link(0.0, 1));
        rig.watch(1.0, walk(&rig));
        rig.server.set_backed_up(rig.player, true).unwrap();
        rig.put(1000.0);
        rig.server.teleport(rig.body).unwrap();
        let mut frames = rig.watch(0.1, |_, _| {});
        rig.server.set_backed_up(rig.player, false).unwrap();
        frames.extend(rig.watch(1.0, |_, _| {}));
        assert!(frames.iter().all(|frame| frame.at.x < 7.0 || frame.at.x == 1000.0), "{lane:?}");
        assert_eq!(frames.last().unwrap().at.x, 1000.0);
    }
}

#[test]
fn a_walk_after_a_long_rest_starts_smoothly() {
    for (lane, flushes_at_rest) in LANES.into_iter().flat_map(|lane| [(lane, true), (lane, false)]) {
        let mut rig = Rig::new(lane, link(0.0, 1));
        rig.watch(2.0, walk(&rig));
        rig.watch(if flushes_at_rest { 30.0 } else { 1.0 }, |_, _| {});
        if !flushes_at_rest {
            rig.skip(30);
        }
        let frames = rig.watch(2.0, walk(&rig));
        assert_eq!(frames[0].at.x, 10.0);
        assert!(strides(&frames).all(|stride| (0.0..1.1 * SPEED * FRAME).contains(&stride)), "{lane:?} {frames:?}");
        assert_steady(&frames[36..], SPEED);
    }
}

#[test]
fn a_car_that_stops_settles_on_exactly_its_last_value() {
    for (lane, seed) in LANES.into_iter().flat_map(|lane| (0..20).map(move |seed| (lane, seed))) {
        let is_lossy = seed != 0;
        let mut rig = Rig::new(lane, link(0.0, seed));
        rig.set_link(link(if is_lossy { 0.2 } else { 0.0 }, seed));
        rig.watch(2.0, |rig, time| rig.put(time * std::f64::consts::PI));
        let last = rig.server.get(rig.body, Body::AT).unwrap().unwrap();
        let frames = rig.watch(2.0, |_, _| {});
        let settled = frames.iter().rposition(|frame| frame.at != last).unwrap() + 1;
        assert!(settled as f64 * FRAME < if is_lossy { 1.9 } else { 0.2 }, "{lane:?} {seed}: {settled}");
        assert!(is_lossy || frames.iter().all(|frame| frame.at.x <= last.x), "it overshot");
    }
}

#[test]
fn yaw_turns_the_short_way() {
    for lane in LANES {
        for (from, to) in [(179.0, -179.0), (-179.0, 179.0), (359.0, 1.0), (1.0, 359.0)] {
            let mut rig = Rig::new(lane, link(0.0, 1));
            rig.watch(1.0, |rig, _| _ = rig.server.set(rig.body, Body::YAW, from).unwrap());
            let frames = rig.watch(1.0, |rig, _| _ = rig.server.set(rig.body, Body::YAW, to).unwrap());
            let (least, most) = (f32::min(from, to), f32::max(from, to));
            let start = if least < 0.0 { -180.0 } else { 0.0 };
            let is_on_arc = |yaw| (start..=least).contains(&yaw) || (most..=start + 360.0).contains(&yaw);
            assert!(frames.iter().all(|frame| is_on_arc(frame.yaw)), "{lane:?} {from} {frames:?}");
            assert!(frames.iter().filter(|frame| frame.yaw != from && frame.yaw != to).count() >= 6);
            assert_eq!(frames.last().unwrap().yaw, to);
        }
    }
}

#[test]
fn after_a_stall_of_the_client_the_delay_is_as_before() {
    for lane in LANES {
        let mut rig = Rig::new(lane, link(0.0, 1));
        let mut walk = walk(&rig);
        let before = *rig.watch(10.0, &mut walk).last().unwrap();
        rig.is_stalled = true;
        rig.watch(1.0, &mut walk);
        rig.is_stalled = false;
        let frames = rig.watch(10.0, &mut walk);
        assert!(frames[0].sample_time > before.sample_time && frames[0].at.x > before.at.x);
        assert!(frames[1].sample_time > frames[0].sample_time && frames[1].at.x > frames[0].at.x);
        assert_steady(&frames[1..], SPEED);
        assert!(frames[144..].iter().all(|frame| (delay(frame) - delay(&before)).abs() < 0.01), "{lane:?}");
    }
}

#[test]
fn a_client_whose_clock_is_off_keeps_its_delay_in_motion_and_over_a_day_at_rest() {
    // A whole day in motion is a test of the clock alone, beside its code.
    for (lane, rate) in LANES.into_iter().flat_map(|lane| [1.001, 0.999].map(|rate| (lane, rate))) {
        let mut rig = Rig::new(lane, link(0.0, 1));
        rig.client_rate = rate;
        let frames = rig.watch(60.0, walk(&rig));
        assert!(frames.windows(2).all(|pair| pair[1].sample_time >= pair[0].sample_time));
        assert!(strides(&frames[144..]).all(|stride| stride > 0.9 * SPEED * FRAME), "{lane:?} {rate}");
        assert!(frames[1440..].iter().all(|frame| (0.15..0.18).contains(&delay(frame))), "{lane:?} {rate}");

        let rested = *rig.watch(1.0, |_, _| {}).last().unwrap();
        rig.skip(86_400);
        let frames = rig.watch(2.0, walk(&rig));
        assert!(frames[0].sample_time >= rested.sample_time);
        assert!(
            frames.windows(2).all(|pair| pair[1].sample_time >= pair[0].sample_time && pair[1].at.x >= pair[0].at.x)
        );
        assert!(strides(&frames[36..]).all(|stride| stride > 0.9 * SPEED * FRAME), "{lane:?} {rate}");
        assert!(frames[36..].iter().all(|frame| (0.145..0.18).contains(&delay(frame))), "{lane:?} {rate}");
    }
}
