//! Quantizing by a step, and angles that wrap.

use std::f64::consts::{PI, TAU};

use cityrp_wire::*;
use proptest::prelude::*;

use crate::codecs::encode;
use crate::seeded;

fn rounded(codec: &Descriptor, number: f64) -> Result<f64, EncodeError> {
    let bits = encode(codec, &number.into())?;
    Ok(codec.decode(&mut bits.as_bit_str().reader(Layout::DEFAULT)).unwrap().as_float().unwrap())
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn a_step_holds_zero_exactly_and_its_range_in_the_fewest_bits(
        step in prop_oneof![1e-6..50.0, Just(0.1), Just(0.01)],
        below in prop_oneof![0..40u32, 0..1u32 << 31],
        above in prop_oneof![1..40u32, 1..1u32 << 31],
    ) {
        let (min, max) = (-f64::from(below) * step, f64::from(above) * step);
        let codec = Descriptor::stepped(min, max, step).unwrap();
        prop_assert_eq!(rounded(&codec, 0.0).map(f64::to_bits), Ok(0));
        prop_assert_eq!(codec.max_bits(Layout::DEFAULT), Some(unsigned_bits((below + above).into()) as usize));
        for multiple in [min, max, step] {
            prop_assert!((rounded(&codec, multiple + 0.3 * step).unwrap() - multiple).abs() < step * 1e-4);
        }
    }

    #[test]
    fn an_angle_comes_back_within_half_a_step_and_inside_its_range(
        (min, max) in prop::sample::select(&[(0.0, 360.0), (-180.0, 180.0), (0.0, TAU), (-PI, PI)]),
        bits in 2..=32u32,
        turns in -50.0..50.0,
    ) {
        let (codec, turn) = (Descriptor::wrapping(min, max, bits).unwrap(), max - min);
        let read = rounded(&codec, turns * turn).unwrap();
        let missed: f64 = read / turn - turns;
        prop_assert!((min..max).contains(&read) && (missed - missed.round()).abs() <= 0.501 / 2f64.powi(bits as i32));
        prop_assert_eq!((codec.turn(), rounded(&codec, 0.0), rounded(&codec, turn)), (Some(turn), Ok(0.0), Ok(0.0)));
    }
}

#[test]
fn only_a_whole_turn_wraps_and_only_a_finite_number() {
    let yaw = Descriptor::wrapping(0.0, 360.0, 8).unwrap();
    assert_eq!([359.9, -90.0, 450.0].map(|angle| rounded(&yaw, angle)), [Ok(0.0), Ok(270.0), Ok(90.0)]);
    assert_eq!([f64::NAN, f64::INFINITY].map(|angle| rounded(&yaw, angle)), [Err(EncodeError::OutOfRange); 2]);
    let plain = Descriptor::Quantized { min: 0.0, max: 360.0, bits: 8 };
    assert_eq!((plain.turn(), rounded(&plain, 450.0)), (None, Err(EncodeError::OutOfRange)));
}

#[test]
fn arguments_that_give_no_steps_are_refused() {
    for (min, max, step) in
        [(0.0, 1.0, 0.0), (1.0, 0.0, -1.0), (1.0, 1.0, 0.1), (0.0, 1.0, 1e-10), (0.0, 1.0, f64::NAN)]
    {
        assert_eq!(Descriptor::stepped(min, max, step), Err(DescriptorError::Step), "{min} {max} {step}");
    }
    for (min, max, bits) in [(0.0, 100.0, 8), (10.0, 370.0, 8), (0.0, 360.0, 33), (f64::NAN, 360.0, 8)] {
        assert_eq!(Descriptor::wrapping(min, max, bits), Err(DescriptorError::Turn), "{min} {max} {bits}");
    }
}

#[test]
fn the_derive_rounds_and_wraps_as_the_interpreter_does() {
    #[derive(Codec, Debug, PartialEq)]
    struct Motion {
        #[codec(quantized(min = -1, max = 1, step = 0.01))]
        speed: Vector,
        #[codec(wrapping(min = -180, max = 180, bits = 8))]
        facing: Angle,
        #[codec(wrapping(min = 0, max = std::f32::consts::TAU, bits = 6))]
        wheel: f32,
    }
    let triple = |codec: Result<_, _>| Descriptor::array(codec.unwrap(), 3);
    let fields = [
        ("speed", triple(Descriptor::stepped(-1.0, 1.0, 0.01))),
        ("facing", triple(Descriptor::wrapping(-180.0, 180.0, 8))),
        ("wheel", Descriptor::wrapping(0.0, TAU, 6).unwrap()),
    ];
    assert_eq!(*Motion::DESCRIPTOR, Descriptor::structure(fields));
    let sent = Motion { speed: Vector::new(0.0, 0.254, -1.0), facing: Angle::new(180.0, 270.0, -720.0), wheel: -0.01 };
    let read = Motion { speed: Vector::new(0.0, 0.25, -1.0), facing: Angle::new(-180.0, -90.0, 0.0), wheel: 0.0 };
    assert_eq!(from_slice(&to_bytes(&sent).unwrap()), Ok(read));
}
