use std::cell::Cell;
use std::collections::BTreeSet;

use arbitrary::{Arbitrary, Unstructured};
use cityrp_wire::frame::{Fields, Out, read_descriptor, write_descriptor};
use cityrp_wire::*;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::{entropy, seeded};

const LAYOUT: Layout = Layout::DEFAULT;

pub fn encode(codec: &Descriptor, value: &Value) -> Result<Bits, EncodeError> {
    let mut writer = BitWriter::growing();
    codec.encode(value, &mut writer).map(|()| writer.as_bit_str().into())
}

fn round_trip(codec: &Descriptor, value: impl Into<Value>) -> Result<Value, EncodeError> {
    encode(codec, &value.into()).map(|bits| codec.decode(&mut bits.as_bit_str().reader(LAYOUT)).unwrap())
}

fn codec_and_value(bytes: &[u8]) -> (Descriptor, Value) {
    let mut u = Unstructured::new(bytes);
    let codec = Descriptor::arbitrary(&mut u).unwrap();
    let value = codec.arbitrary_value(&mut u, LAYOUT).unwrap();
    (codec, value)
}

#[test]
fn every_codec_round_trips_at_every_bit_offset() {
    let kinds = std::cell::RefCell::new(BTreeSet::new());
    let test = |bytes: Vec<u8>| {
        let (codec, value) = codec_and_value(&bytes);
        kinds.borrow_mut().insert(codec.kind());
        let bits = encode(&codec, &value).unwrap();
        let (bits, read) = (bits.as_bit_str(), round_trip(&codec, value.clone()).unwrap());
        if !codec.contains(&|codec| matches!(codec, Descriptor::Quantized { .. } | Descriptor::Normal)) {
            prop_assert_eq!(&read, &value);
        }
        let again = encode(&codec, &read).unwrap();
        prop_assert_eq!(again.as_bit_str(), bits, "what was read is written the same way again");
        prop_assert!(codec.max_bits(LAYOUT).is_none_or(|most| bits.len() <= most));

        for offset in 0..16 {
            let mut oracle = bitvec::bitvec![u8, bitvec::order::Lsb0; 1; offset];
            let mut buffer = vec![0xff; (offset + bits.len() + 3).div_ceil(8)];
            let mut writer = BitWriter::new(&mut buffer);
            writer.write_bitslice(&oracle).unwrap();
            codec.encode(&value, &mut writer).unwrap();
            writer.write_uint(0b101, 3).unwrap();
            oracle.extend(bits.as_bitslice().iter().by_vals().chain([true, false, true]));
            prop_assert_eq!(writer.as_bit_str().as_bitslice(), &oracle);

            let mut reader = BitReader::new(writer.as_bytes());
            reader.skip(offset).unwrap();
            let mut skipper = reader;
            prop_assert_eq!(&codec.decode(&mut reader).unwrap(), &read);
            codec.skip(&mut skipper).unwrap();
            prop_assert_eq!((reader.read_uint(3), skipper.read_uint(3)), (Ok(0b101), Ok(0b101)));
        }
        Ok(())
    };
    TestRunner::new(seeded(1500)).run(&entropy(), test).unwrap();
    assert_eq!(kinds.borrow().len(), 27, "a codec was never tried: {kinds:?}");
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_value_that_is_cut_short_ends_early_and_one_without_room_leaves_nothing(bytes in entropy(), cut: prop::sample::Index) {
        let (codec, value) = codec_and_value(&bytes);
        let bits = encode(&codec, &value).unwrap();
        prop_assume!(!bits.as_bit_str().is_empty());
        let cut = cut.index(bits.as_bit_str().len());
        let short = bits.as_bit_str().reader(LAYOUT).split(cut).unwrap();
        let error = codec.decode(&mut { short }).unwrap_err();
        prop_assert!(error.fault() == Fault::EndedEarly && error.bit_offset() <= cut, "{error}");

        let mut buffer = vec![0xff; 1 + cut / 8];
        let mut writer = BitWriter::new(&mut buffer);
        let used = 8 - cut as u32 % 8;
        writer.write_uint(1, used).unwrap();
        prop_assert_eq!(codec.encode(&value, &mut writer), Err(EncodeError::BufferFull));
        prop_assert_eq!((writer.bit_len(), writer.as_bytes()), (used as usize, &[1][..]));
    }

    #[test]
    fn skip_and_decode_agree_on_noise(bytes in entropy(), noise in entropy()) {
        let (codec, _) = codec_and_value(&bytes);
        let (mut decoder, mut skipper) = (BitReader::new(&noise), BitReader::new(&noise));
        let decoded = codec.decode(&mut decoder).map(|_| decoder.position());
        prop_assert_eq!(decoded, codec.skip(&mut skipper).map(|()| skipper.position()));
    }

    #[test]
    fn descriptors_travel_and_fingerprints_tell_them_apart(bytes in entropy(), other in entropy()) {
        let (codec, other, mut out) = (codec_and_value(&bytes).0, codec_and_value(&other).0, Out::default());
        write_descriptor(&codec, &mut out);
        let read = read_descriptor(&mut Fields::new(&out.to_bytes(), LAYOUT, None), &Cell::new(10_000)).unwrap();
        prop_assert_eq!((&read, read.fingerprint()), (&codec, codec.fingerprint()));
        prop_assert_eq!(codec == other, codec.fingerprint() == other.fingerprint());
        prop_assert!(codec.zero().is_none_or(|zero| encode(&codec, &zero).is_ok()));
    }

    #[test]
    fn auto_values_survive_json(bytes in entropy()) {
        let value = Value::arbitrary(&mut Unstructured::new(&bytes)).unwrap();
        let back: Value = serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap();
        prop_assert_eq!(encode(&Descriptor::Auto, &back), encode(&Descriptor::Auto, &value));
    }

    #[test]
    fn quantizing_errs_by_half_a_step_at_most(min in -1e4..1e4, span in 0.01..1e4, bits in 1..=32u32, share in 0.0..=1.0) {
        let (value, half_step): (f64, f64) = (min + span * share, span / (2f64.powi(bits as i32) - 1.0) / 2.0);
        let codec = Descriptor::Quantized { min, max: min + span, bits };
        prop_assert!((round_trip(&codec, value).unwrap().as_float().unwrap() - value).abs() <= half_step + 1e-11);
        prop_assert_eq!(round_trip(&codec, min - 1.5 * half_step - 1e-11), Err(EncodeError::OutOfRange));
        prop_assert_eq!(round_trip(&codec, min + span + 1.5 * half_step + 1e-11), Err(EncodeError::OutOfRange));
    }
}

#[test]
fn narrow_integers_keep_their_sign_and_refuse_one_step_more() {
    for bits in 1..=32 {
        let (codec, highest) = (Descriptor::Integer(bits), (1i64 << (bits - 1)) - 1);
        for value in [-highest - 1, -1, 0, highest] {
            assert_eq!(round_trip(&codec, value), Ok(value.into()));
        }
        for value in [-highest - 2, highest + 1] {
            assert_eq!(round_trip(&codec, value), Err(EncodeError::OutOfRange));
        }
    }
}

#[test]
fn auto_takes_the_narrowest_exact_tier() {
    let cases: [(Value, usize); 11] = [
        (15.into(), 4),
        (1.0.into(), 4),
        ((-9).into(), 8),
        (65_536.into(), 32),
        (u32::MAX.into(), 32),
        (0.5.into(), 32),
        ((1u64 << 40).into(), 32),
        (0.3.into(), 64),
        (u64::MAX.into(), 64),
        (Vector::new(0.0, 0.0, 1.0).into(), 22),
        (Vector::new(100.0 / 2047.0, -7.0 / 2047.0, 0.0).into(), 39),
    ];
    for (value, bits) in cases {
        assert_eq!(encode(&Descriptor::Auto, &value).unwrap().as_bit_str().len(), 5 + bits, "{value:?}");
        assert_eq!(round_trip(&Descriptor::Auto, value.clone()), Ok(value));
    }
    assert!(round_trip(&Descriptor::Auto, -0.0).unwrap().as_float().unwrap().is_sign_negative());
}

#[test]
fn a_table_has_one_encoding() {
    let one = Table::from_iter([(Value::from("b"), 1), (1.0.into(), 2), (true.into(), 3)]);
    let other = Table::from_iter([(Value::from(true), 3), (1.into(), 9), (1.into(), 2), ("b".into(), 1)]);
    assert_eq!(encode(&Descriptor::Table, &one.into()), encode(&Descriptor::Table, &other.into()));
    assert_eq!(round_trip(&Descriptor::Table, Table::from_iter([(f64::NAN, 1)])), Err(EncodeError::BadKey));
}

#[test]
fn codecs_that_would_make_decoding_dear_are_refused() {
    let nested = |depth| (1..depth).fold(Descriptor::Bool, |inner, _| Descriptor::array(inner, 1));
    assert_eq!((nested(16).check(), nested(17).check()), (Ok(()), Err(DescriptorError::TooDeep)));
    assert_eq!(Descriptor::array(Descriptor::Nil, 9).check(), Err(DescriptorError::Nil));
    assert_eq!(Descriptor::structure::<&str>([]).check(), Err(DescriptorError::Count));
    let huge = Descriptor::list(Descriptor::list(Descriptor::Bool, 65_535), 65_535);
    assert_eq!(huge.check(), Err(DescriptorError::TooManyParts));
}
