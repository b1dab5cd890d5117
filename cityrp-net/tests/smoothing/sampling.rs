//! Sampling through bad weather, and through the comings and goings of entities, schemas and worlds.

use std::time::Duration;

use cityrp_net::{ClientConfig, Me, NetVars, Vector};

use crate::rig::{Body, FRAME, LANES, Rig, SPEED, assert_steady, link, schema_with, strides, walk};

#[test]
fn in_a_blackout_a_mover_goes_on_for_a_quarter_of_a_second() {
    for lane in LANES {
        let mut rig = Rig::new(lane, link(0.0, 1));
        let mut walk = walk(&rig);
        rig.watch(2.0, &mut walk);
        rig.set_link(link(1.0, 1));
        let frames = rig.watch(1.5, &mut walk);
        assert_steady(&frames[..57], SPEED);
        assert!(frames[62..].iter().all(|frame| (f64::from(frame.at.x) - 2.25 * SPEED).abs() < 1e-3), "{lane:?}");
        assert_eq!(rig.watch(1.0, &mut walk).last().unwrap().at.x, 10.0, "it ends at the last that it heard");
    }
}

#[test]
fn a_single_change_is_not_carried_on() {
    for lane in LANES {
        let mut rig = Rig::new(lane, link(0.0, 1));
        rig.watch(0.05, |rig, _| rig.put(1.0));
        rig.set_link(link(1.0, 1));
        let frames = rig.watch(1.0, |_, _| {});
        assert!(frames.iter().all(|frame| frame.at.x <= 1.0) && frames.last().unwrap().at.x == 1.0, "{lane:?}");
    }
}

#[test]
fn a_late_turn_is_joined_without_a_jump() {
    for lane in LANES {
        let mut rig = Rig::new(lane, link(0.0, 1));
        rig.watch(2.0, walk(&rig));
        let start = rig.now();
        let mut back = |rig: &mut Rig, time: f64| rig.put(10.0 - SPEED * (time - start));
        rig.set_link(link(0.0, 1).latency(Duration::from_millis(250)));
        let mut frames = rig.watch(0.2, &mut back);
        rig.set_link(link(0.0, 1));
        frames.extend(rig.watch(2.0, &mut back));
        let furthest = frames.iter().map(|frame| frame.at.x).fold(0.0, f32::max);
        assert!(furthest > 10.5, "it did run on");
        assert!(strides(&frames).all(|stride| stride.abs() < 6.0 * SPEED * FRAME), "{lane:?}");
        let last = frames.last().unwrap();
        assert!((f64::from(last.at.x) - (10.0 - SPEED * (last.sample_time - start))).abs() < 1e-3);
    }
}

#[test]
fn a_var_that_is_set_less_often_than_the_server_flushes_does_not_stutter() {
    for lane in LANES {
        let mut rig = Rig::new(lane, link(0.0, 1));
        rig.flushes_a_second = 240;
        let (mut walk, mut flushes) = (walk(&rig), 0u32);
        let frames = rig.watch(5.0, |rig, time| {
            flushes += 1;
            if flushes.is_multiple_of(12) {
                walk(rig, time);
            }
        });
        assert_steady(&frames[3 * 144..], SPEED);
    }
}

#[test]
fn a_new_entity_starts_where_it_is_and_owes_nothing_to_the_last_at_its_index() {
    for lane in LANES {
        let mut rig = Rig::new(lane, link(0.0, 1));
        rig.watch(1.0, walk(&rig));
        let (old, index) = (rig.seen_body(), rig.body.index());
        rig.server.despawn(rig.body).unwrap();
        rig.body = rig.server.spawn_at(index, None).unwrap();
        rig.put(100.0);
        let frames = rig.watch(1.0, walk(&rig));
        assert!(frames.iter().all(|frame| frame.at.x <= 5.0 || frame.at.x >= 100.0), "{lane:?}");
        assert!(strides(&frames).all(|stride| stride >= 0.0));
        assert_steady(&frames[72..], SPEED);
        assert!(rig.client.sample(old, Body::AT, rig.client_now()).is_err());
    }
}

#[test]
fn what_comes_back_into_range_does_not_slide_there() {
    for lane in LANES {
        let mut rig = Rig::with_schema(schema_with(|it| _ = it.var("body.at").pvs()), lane, link(0.0, 1));
        let mut walk = walk(&rig);
        rig.watch(1.0, &mut walk);
        rig.server.set_visible(rig.player, rig.body, false).unwrap();
        let left_at = rig.watch(4.0, &mut walk).last().unwrap().at;
        assert!(left_at.x < 5.5 && rig.client.get(rig.seen_body(), Body::AT) == Ok(Some(left_at)), "{lane:?}");
        rig.server.set_visible(rig.player, rig.body, true).unwrap();
        let frames = rig.watch(1.0, &mut walk);
        assert!(frames.iter().all(|frame| frame.at == left_at || frame.at.x >= 25.0), "{lane:?}");
        assert_steady(&frames[72..], SPEED);
    }
}

#[test]
fn a_reload_steps_nothing_back_and_reads_no_bits_in_another_codec() {
    for lane in LANES {
        let mut rig = Rig::new(lane, link(0.0, 1));
        let mut walk = walk(&rig);
        let mut frames = rig.watch(1.0, &mut walk);
        let array = cityrp_net::Descriptor::array(cityrp_net::Descriptor::Double, 3);
        for schema in [
            schema_with(|it| _ = it.var("zoo").bool()),
            schema_with(|it| _ = it.var("aardvark").bool()),
            schema_with(|it| _ = it.var("body.at").codec(array)),
        ] {
            rig.server.reload(schema).unwrap();
            frames.extend(rig.watch(1.5, &mut walk));
            assert_steady(&frames[frames.len() - 72..], SPEED);
        }
        assert!(strides(&frames).all(|stride| (0.0..1.0).contains(&stride)), "{lane:?}");
    }
}

#[test]
fn a_closed_connection_leaves_the_last_values() {
    for lane in LANES {
        let mut rig = Rig::new(lane, link(0.0, 1));
        rig.watch(1.0, walk(&rig));
        let (body, now) = (rig.seen_body(), rig.client_now());
        assert_ne!(rig.client.sample(body, Body::AT, now), rig.client.get(body, Body::AT));
        rig.client.close(cityrp_net::Goodbye::new(cityrp_net::GoodbyeReason::Other, "bye"));
        assert_eq!(rig.client.sample(body, Body::AT, now), rig.client.get(body, Body::AT));
    }
}

#[test]
fn a_claim_shows_at_once_and_does_not_fall_back_when_it_is_settled() {
    let schema = schema_with(|it| _ = it.var("lean").player().float().smooth().client_owned().debounce(0.01));
    let (mut rig, lean) = (Rig::with_schema(schema, LANES[0], link(0.0, 1)), cityrp_net::Key::<f32>::new("lean"));
    for value in [1.0, 2.0] {
        rig.client.set(lean, value).unwrap();
        let check = |rig: &mut Rig, _| assert_eq!(rig.client.sample(Me, lean, rig.client_now()), Ok(Some(value)));
        rig.play(1.0, |_, _| {}, check);
        assert_eq!(rig.server.get(rig.player, lean), Ok(Some(value)));
    }
}

#[test]
fn past_its_share_of_memory_the_history_gives_way() {
    let config = ClientConfig::default().state_bytes(64 << 10);
    let mut rig = Rig::with_config(Body::schema().unwrap(), config, LANES[0], link(0.0, 1));
    let bodies: Vec<_> = (0..100).map(|_| rig.server.spawn().unwrap()).collect();
    rig.watch(1.0, |rig, time| {
        let at = Vector::from([time as f32, 0.0, 0.0]);
        bodies.iter().for_each(|&body| _ = rig.server.set(body, Body::AT, at).unwrap());
    });
    let (client, now) = (&rig.client, rig.client_now());
    let is_latest = |body| client.sample(body, Body::AT, now) == client.get(body, Body::AT);
    let unsmoothed = bodies.iter().filter(|body| is_latest(client.entity(body.index()).unwrap())).count();
    assert!((50..100).contains(&unsmoothed) && client.is_ready(), "{unsmoothed}");
}

#[test]
fn no_clock_however_wild_takes_the_sample_time_back() {
    for seed in 0..30 {
        let (mut rng, mut rig) = (fastrand::Rng::with_seed(seed), Rig::new(LANES[0], link(0.0, 1)));
        let (mut server_now, mut now, mut shown) = (Duration::from_secs(3), rig.client_now(), None);
        for _ in 0..200 {
            let mut leap = || Duration::from_micros(rng.u64(..) >> rng.u32(2 * seed as u32 + 2..64));
            (server_now, now) = (server_now.saturating_add(leap()), now.saturating_add(leap()));
            rig.put([rng.f64(), f32::MAX.into(), f32::MIN.into()][rng.usize(..3)]);
            rig.server.flush(server_now, &mut ());
            while let Some(message) = rng.bool().then(|| rig.server.poll_message(rig.player)).flatten() {
                rig.client.receive(&message).unwrap();
            }
            assert!(rig.client.sample(rig.seen_body(), Body::AT, now).unwrap().unwrap().x.is_finite());
            rig.client.flush(now);
            assert!(std::mem::replace(&mut shown, rig.client.sample_time(now)) <= shown, "{seed}");
        }
    }
}
