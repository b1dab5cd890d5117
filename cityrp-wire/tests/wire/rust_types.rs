//! The types of the standard library and of `glam`, and fields that are not sent.

use std::collections::{BTreeSet, VecDeque};
use std::marker::PhantomData;
use std::time::Duration;

use cityrp_wire::glam::{DVec3, IVec2, Quat, UVec4, Vec2, Vec3, Vec3A, Vec4};
use cityrp_wire::*;
use proptest::prelude::*;

use crate::derived::check_against_the_interpreter;
use crate::{entropy, seeded};

fn again<T: Codec>(value: &T) -> T {
    from_slice(&to_bytes(value).unwrap()).unwrap()
}

#[derive(Codec, Debug)]
struct Mixed {
    #[codec(max_len = 5, bits = 3)]
    queue: VecDeque<u8>,
    reply: Result<(), Result<u8, Option<bool>>>,
    #[codec(quantized(min = 0, max = 60, step = 0.125))]
    delay: Duration,
    plain: (Vec2, Vec3, Vec3A, Vec4),
    wide: (DVec3, UVec4, ()),
    #[codec(bits = 5)]
    cell: Option<IVec2>,
    #[codec(max_len = 2, quantized(min = -8, max = 8, step = 0.25))]
    path: Vec<Vec3>,
}

#[derive(Codec)]
struct Coarse(#[codec(bits = 10)] Quat);

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn they_have_the_bits_that_their_descriptors_say(bytes in entropy(), offset in 0..8usize) {
        check_against_the_interpreter::<Mixed>(&bytes, offset);
    }

    #[test]
    fn a_rotation_comes_back_within_its_step(parts in prop::array::uniform4(-1.0..1.0f32)) {
        let rotation = Quat::from_array(parts).normalize();
        let distance = |read: Quat| (read - rotation).length().min((read + rotation).length());
        prop_assert!(distance(again(&rotation)) < 8e-5 && distance(again(&Coarse(rotation)).0) < 3e-3);
        prop_assert!(distance(Quat::from_value(&rotation.to_value(Layout::DEFAULT).unwrap()).unwrap()) < 1e-6);
    }

    #[test]
    fn any_bits_are_a_unit_quaternion(noise: [u8; 4]) {
        prop_assert!(from_slice::<Coarse>(&noise).unwrap().0.is_normalized());
    }
}

#[test]
fn no_rotation_is_exact_and_is_the_codecs_zero() {
    assert_eq!((again(&Quat::IDENTITY), again(&-Quat::IDENTITY)), (Quat::IDENTITY, Quat::IDENTITY));
    assert_eq!(Quat::from_value(&Quat::DESCRIPTOR.zero().unwrap()), Some(Quat::IDENTITY));
    assert_eq!((Quat::MAX_BITS, Coarse::MAX_BITS, Vec3::DESCRIPTOR), (47, 32, &Descriptor::Vector));
    for no_rotation in [Quat::NAN, Quat::from_array([0.0; 4])] {
        assert_eq!(to_bytes(&no_rotation), Err(EncodeError::OutOfRange));
    }
}

#[test]
fn a_duration_is_exact_and_too_many_nanoseconds_are_refused() {
    for duration in [Duration::ZERO, Duration::new(5, 7), Duration::MAX] {
        assert_eq!(again(&duration), duration);
        assert_eq!(Duration::from_value(&duration.to_value(Layout::DEFAULT).unwrap()), Some(duration));
    }
    let carries = to_bytes(&(u64::MAX, 1_000_000_000u32)).unwrap();
    assert_eq!(from_slice::<Duration>(&carries), Err(DecodeError::new(Fault::OutOfRange, 64)));
}

#[test]
fn a_set_is_a_list_in_its_own_order() {
    #[derive(Codec, Debug, PartialEq)]
    struct Set(#[codec(max_len = 3)] BTreeSet<u8>);
    #[derive(Codec)]
    struct List(#[codec(max_len = 3)] Vec<u8>);
    assert_eq!((Set::DESCRIPTOR, to_bytes(&Set([9, 2].into()))), (List::DESCRIPTOR, to_bytes(&List(vec![2, 9]))));
    assert_eq!(from_slice(&to_bytes(&List(vec![9, 2, 9])).unwrap()), Ok(Set([2, 9].into())));
    assert_eq!(to_bytes(&Set([1, 2, 3, 4].into())), Err(EncodeError::TooLong));
}

#[test]
fn skipped_fields_and_markers_are_no_part_of_a_codec() {
    #[derive(Codec, Debug, PartialEq)]
    struct Cached<T>(PhantomData<fn(T)>, u8, #[codec(skip)] Vec<T>);
    #[derive(Codec, Debug, PartialEq)]
    enum Task {
        Idle {
            #[codec(skip)]
            since: usize,
        },
        Busy,
    }
    assert_eq!((Cached::<char>::DESCRIPTOR, Task::DESCRIPTOR.kind()), (u8::DESCRIPTOR, "enum"));
    assert_eq!(again(&Cached(PhantomData, 7, vec!['a'])), Cached(PhantomData, 7, vec![]));
    assert_eq!(Cached::<char>::from_value(&7.into()), Some(Cached(PhantomData, 7, vec![])));
    assert_eq!(again(&Task::Idle { since: 3 }), Task::Idle { since: 0 });
}

#[test]
fn a_value_debug_prints_text_as_text() {
    let value = Value::List(vec!["é\n".into(), Value::String(vec![b'a', 0xff]), 1.into(), Value::Nil]);
    assert_eq!(format!("{value:?}"), r#"List([String("é\n"), String(b"a\xff"), Int(1), Nil])"#);
}
