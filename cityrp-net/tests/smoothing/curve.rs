//! A body on a known curve, at 20 updates a second over a bad link. With `--nocapture` it prints the manual's figures.

use cityrp_net::Vector;

use crate::rig::{Body, FRAME, Frame, Lane, Rig, SPEED, link};

const RADIUS: f64 = 10.0;
const SECONDS: f64 = 60.0;

fn on_circle(time: f64) -> [f64; 2] {
    let (sine, cosine) = (time * SPEED / RADIUS).sin_cos();
    [RADIUS * cosine, RADIUS * sine]
}

/// How far it went along the circle.
fn progress(from: &Frame, to: &Frame) -> f64 {
    let [a, b] = [from.at, to.at].map(|at| [f64::from(at.x), f64::from(at.y)]);
    RADIUS * (a[0] * b[1] - a[1] * b[0]).atan2(a[0] * b[0] + a[1] * b[1])
}

/// Each is sorted.
#[derive(Default)]
struct Measures {
    /// As a share of the true speed.
    speeds: Vec<f64>,
    millimetres_off: Vec<f64>,
    milliseconds_late: Vec<f64>,
}

fn measure(lane: Lane, loss: f64) -> Measures {
    let mut all = Measures::default();
    for seed in 0..std::env::var("CITYRP_SEEDS").map_or(2, |seeds| seeds.parse().unwrap()) {
        let mut rig = Rig::new(lane, link(0.0, seed));
        rig.set_link(link(loss, seed));
        let drive = |rig: &mut Rig, time| {
            let [x, y] = on_circle(time);
            rig.server.set(rig.body, Body::AT, Vector::from([x as f32, y as f32, 0.0])).unwrap();
        };
        rig.watch(2.0, drive);
        let frames = rig.watch(SECONDS, drive);
        all.speeds.extend(frames.windows(2).map(|pair| progress(&pair[0], &pair[1]) / (SPEED * FRAME)));
        for frame in frames {
            let [x, y] = on_circle(frame.sample_time);
            all.millimetres_off.push(1000.0 * (f64::from(frame.at.x) - x).hypot(f64::from(frame.at.y) - y));
            all.milliseconds_late.push(1000.0 * (frame.now - frame.sample_time));
        }
    }
    for (name, list) in
        [("speed", &mut all.speeds), ("mm", &mut all.millimetres_off), ("ms", &mut all.milliseconds_late)]
    {
        list.sort_by(f64::total_cmp);
        let [least, median, high, most] = [0.0, 0.5, 0.99, 1.0].map(|share| quantile(list, share));
        println!("{lane:?}, loss {loss}, {name}: least {least:.2}, median {median:.2}, 99% {high:.2}, most {most:.2}");
    }
    let frozen = all.speeds.iter().filter(|speed| speed.abs() < 0.01).count() as f64 / all.speeds.len() as f64;
    println!("{lane:?}, loss {loss}: {:.2}% of frames are frozen", 100.0 * frozen);
    all
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[((sorted.len() - 1) as f64 * share) as usize]
}

#[test]
fn by_datagram_it_never_steps_back_or_freezes() {
    let Measures { speeds, millimetres_off, milliseconds_late } = measure(Lane::Datagrams, 0.05);
    assert!(quantile(&speeds, 0.0) > 0.9 && quantile(&speeds, 1.0) < 1.1);
    // The chord between two updates is 0.8 mm off the circle, and that across a lost one 3.1 mm.
    assert!(quantile(&millimetres_off, 0.5) < 1.0 && quantile(&millimetres_off, 0.99) < 4.0);
    // The latency, two intervals, the jitter and a frame.
    assert!(quantile(&milliseconds_late, 1.0) < 50.0 + 100.0 + 10.0 + 1000.0 * FRAME);
}

#[test]
fn on_the_reliable_lane_it_never_steps_back_and_the_delay_takes_in_a_resend() {
    let Measures { speeds, milliseconds_late, .. } = measure(Lane::Reliable, 0.05);
    assert!(quantile(&speeds, 0.0) >= 0.0 && quantile(&speeds, 0.01) > 0.9);
    assert!(quantile(&milliseconds_late, 0.5) > 50.0 + 300.0);
    assert!(quantile(&measure(Lane::Reliable, 0.0).speeds, 0.0) > 0.9);
}
