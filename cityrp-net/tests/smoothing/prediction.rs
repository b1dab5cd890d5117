//! A player that predicts itself from its inputs.

use cityrp_net::{Key, Me};

use crate::rig::{LANES, Lane, Rig, link, schema_with};

const X: Key<f32> = Key::new("x");
const PUSH: Key<f32> = Key::new("push");

/// It does not commute, so the inputs must come once each and in order.
fn step(x: f32, push: f32) -> f32 {
    0.99 * x + push
}

/// Plays a minute at 20 inputs a second, and gives the times at which the prediction was corrected.
fn corrections(lane: Lane, seed: u64, shove_at: Option<f64>) -> Vec<f64> {
    let schema = schema_with(|registry| {
        registry.var("x").player().float().unreliable().smooth().default(0);
        registry.var("push").player().quantized(-1.0, 1.0, 6).input();
    });
    let mut rig = Rig::with_schema(schema, lane, link(0.0, seed));
    rig.set_link(link(0.05, seed));
    let (mut rng, mut shown, mut next_input, mut corrections) =
        (fastrand::Rng::with_seed(seed), 0.0, rig.now(), vec![]);
    let predict = |rig: &Rig| rig.client.unapplied_inputs(PUSH).fold(rig.client.get_or(Me, X, 0.0), step);
    let tick = |rig: &mut Rig, time| {
        let pushes: Vec<f32> = std::iter::from_fn(|| rig.server.poll_input(rig.player)?.get(PUSH)).collect();
        let x = pushes.into_iter().fold(rig.server.get_or(rig.player, X, 0.0), step);
        rig.server.set(rig.player, X, if Some(time) == shove_at { x + 5.0 } else { x }).unwrap();
    };
    rig.play(60.0, tick, |rig, time| {
        corrections.extend((predict(rig) != shown).then_some(time));
        if time >= next_input {
            next_input += 0.05;
            rig.client.send_input(PUSH, 2.0 * rng.f32() - 1.0).unwrap();
        }
        shown = predict(rig);
    });
    rig.play(3.0, tick, |_, _| {});
    assert!(rig.client.last_applied_input() >= 1200);
    assert_eq!(rig.server.get(rig.player, X), Ok(Some(shown)));
    corrections
}

#[test]
fn a_player_that_meets_nothing_is_never_corrected() {
    for (lane, seed) in LANES.into_iter().flat_map(|lane| (0..5).map(move |seed| (lane, seed))) {
        assert_eq!(corrections(lane, seed, None), [], "{lane:?} {seed}");
    }
}

#[test]
fn a_player_that_is_shoved_is_corrected_once() {
    for lane in LANES {
        let corrections = corrections(lane, 0, Some(10.0));
        assert!(matches!(corrections[..], [time] if (10.05..11.0).contains(&time)), "{lane:?} {corrections:?}");
    }
}
