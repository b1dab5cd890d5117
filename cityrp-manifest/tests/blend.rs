//! Blending any two values of any codec.

use arbitrary::{Arbitrary, Unstructured};
use cityrp_manifest::{Blend, Registry};
use cityrp_wire::{BitWriter, Descriptor, Layout};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_blend_is_a_value_of_its_codec(bytes in prop::collection::vec(any::<u8>(), 300), share in -20.0..1.0) {
        let mut u = Unstructured::new(&bytes);
        let codec = Descriptor::arbitrary(&mut u).unwrap();
        let [base, other] = [(); 2].map(|()| {
            let mut bits = BitWriter::growing();
            codec.encode(&codec.arbitrary_value(&mut u, Layout::DEFAULT).unwrap(), &mut bits).unwrap();
            codec.decode(&mut bits.as_bit_str().reader(Layout::DEFAULT)).unwrap()
        });
        for blend in [Blend::ByCodec, Blend::Degrees, Blend::Radians, Blend::Rotation] {
            let mut registry = Registry::new();
            registry.var("a").codec(codec.clone()).smooth_as(blend);
            let Ok(schema) = registry.seal() else { continue };
            let var = &schema.vars()[0];
            let blended = var.blend(&base, &other, share);
            prop_assert!(var.encode(&blended).is_ok(), "{codec} {blend:?}: {base:?} and {other:?} give {blended:?}");
            prop_assert_eq!(&var.blend(&base, &base, share), &base);
        }
    }
}
