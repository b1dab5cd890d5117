//! The files that hold the page to the server. With CITYRP_UPDATE set, these tests write them.

use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::codegen::typescript;
use crate::game::motion::{self, Controls, Pace};
use crate::game::plan::{Building, Plan, Rect};
use crate::game::vars::{Body, registry};

fn assert_current(path: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../web").join(path);
    if std::env::var_os("CITYRP_UPDATE").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(std::fs::read_to_string(&path).unwrap() == text, "run this with CITYRP_UPDATE=1 to rewrite {path:?}");
}

#[test]
fn its_types_are_those_of_the_schema() {
    assert_current("city/vars.ts", &typescript::source(&registry().seal().unwrap()));
}

/// Random journeys around a few buildings, as runs of one input with the body after each.
#[test]
fn its_motion_is_tested_against_the_servers() {
    let mut random = Rng::with_seed(1);
    let mut plan = Plan::new(&mut random);
    plan.buildings.truncate(4);
    plan.shore = plan.blocks[0].kerb.grown(600);

    let rect = |Rect { min, max }| json!({ "min": min, "max": max });
    let state = |Body { at, heading, speed }| json!({ "at": at, "heading": heading, "speed": speed });
    let mut journey = |number: usize| {
        let (building, is_driving) = (&plan.buildings[number % 4], number >= 4);
        let mut body = Body { at: building.outside(230), heading: (building.facing + 180) % 360, speed: 0 };
        let (start, mut controls) = (state(body), Controls { heading: body.heading as u16, pace: Pace::Ahead });
        let mut run = |_| {
            let (made, ticks) = (controls, random.u8(20..60));
            for _ in 0..ticks {
                body = match is_driving {
                    true => motion::drive(&plan, body, made),
                    false => motion::walk(&plan, body, made, |building| building == 1),
                };
            }
            let pace = random.choice([Pace::Still, Pace::Back, Pace::Ahead, Pace::Ahead, Pace::Ahead]).unwrap();
            controls = Controls { heading: random.u16(..512), pace };
            json!([made.heading, format!("{:?}", made.pace), ticks, body.at, body.heading, body.speed])
        };
        json!({ "isDriving": is_driving, "start": start, "runs": (0..40).map(&mut run).collect::<Value>() })
    };
    let journeys: Value = (0..8).map(&mut journey).collect();
    let parts =
        |each: &Building| json!({ "walls": rect(each.walls), "room": rect(each.room), "doorway": rect(each.doorway) });
    let plan = json!({ "shore": rect(plan.shore), "buildings": plan.buildings.iter().map(parts).collect::<Value>() });
    assert_current("test/motion.json", &format!("{}\n", json!({ "plan": plan, "locked": 1, "journeys": journeys })));
}
