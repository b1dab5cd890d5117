//! Finding, reading and applying patches, and editing in place.

use arbitrary::{Arbitrary, Unstructured};
use cityrp_wire::frame::{Fields, Span};
use cityrp_wire::patch::*;
use cityrp_wire::*;
use proptest::prelude::*;

use crate::codecs::encode;
use crate::{entropy, seeded};

const LAYOUT: Layout = Layout::DEFAULT;

fn reader(bits: &Bits) -> BitReader<'_> {
    bits.as_bit_str().reader(LAYOUT)
}

fn patch_between(codec: &Descriptor, old: &Bits, new: &Bits) -> Option<Bits> {
    let mut out = BitWriter::growing();
    diff(codec, (reader(old), reader(new)), usize::MAX, &mut out).then(|| out.as_bit_str().into())
}

fn patched(codec: &Descriptor, old: &Bits, patch: &Bits) -> Result<Bits, DecodeError> {
    let (patch, mut out) = (patch.as_bit_str(), BitWriter::growing());
    apply(codec, old.as_bit_str(), (patch.as_bytes(), Span { start: 0, end: patch.len() as u32 }), &mut out)?;
    Ok(out.as_bit_str().into())
}

/// The size of the patch, which must lead to `new`.
fn patch_bits(codec: &Descriptor, old: impl Into<Value>, new: impl Into<Value>) -> usize {
    let (old, new) = (encode(codec, &old.into()).unwrap(), encode(codec, &new.into()).unwrap());
    let patch = patch_between(codec, &old, &new).unwrap();
    assert_eq!(patched(codec, &old, &patch), Ok(new));
    patch.as_bit_str().len()
}

/// Some of `a` and some of `b`, down into what they hold.
fn blend(a: &Value, b: &Value, u: &mut Unstructured<'_>) -> Value {
    match (a, b, u.int_in_range(0..=7).unwrap()) {
        (_, _, 0) => b.clone(),
        (Value::List(a), Value::List(b), choice) => {
            let mut items: Vec<Value> =
                a.iter().enumerate().map(|(at, item)| blend(item, b.get(at).unwrap_or(item), u)).collect();
            match (choice, u.choose_index(items.len()), b.last()) {
                (1, Ok(at), _) => drop(items.remove(at)),
                (2, Ok(at), Some(item)) => items.insert(at, item.clone()),
                (3, Ok(at), _) => items.rotate_left(at),
                _ => {}
            }
            items.into()
        }
        (Value::Table(a), Value::Table(b), choice) => {
            let kept = a.iter().skip(usize::from(choice == 1));
            let kept = kept.map(|(key, item)| (key.clone(), blend(item, b.get(key).unwrap_or(item), u)));
            let added = b.iter().take(usize::from(choice == 2)).map(|(key, item)| (key.clone(), item.clone()));
            Table::from_iter(kept.chain(added)).into()
        }
        (_, _, 1) => b.clone(),
        _ => a.clone(),
    }
}

/// A codec that is a collection or a struct, a value of it, and another that is like it.
fn neighbours(bytes: &[u8]) -> (Descriptor, Bits, Bits) {
    let mut u = Unstructured::new(bytes);
    let (wrapper, inner) = (u.int_in_range(0..=4).unwrap(), Descriptor::arbitrary(&mut u).unwrap());
    let codec = match wrapper {
        0 => Descriptor::list(inner, 20),
        1 => Descriptor::map(Descriptor::UInteger(3), inner, 8),
        2 => Descriptor::structure([("a", inner.clone()), ("b", Descriptor::array(inner, 3))]),
        _ => inner,
    };
    let codec = if codec.check().is_ok() && is_patchable(&codec) { codec } else { Descriptor::Table };
    let mut choices = Unstructured::new(&bytes[bytes.len() / 2..]);
    let [a, b] = [(); 2].map(|()| codec.arbitrary_value(&mut u, LAYOUT).unwrap());
    let new = encode(&codec, &blend(&a, &b, &mut choices)).or_else(|_| encode(&codec, &b)).unwrap();
    (codec.clone(), encode(&codec, &a).unwrap(), new)
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_patch_leads_to_the_new_value_and_reads_without_the_old(bytes in entropy()) {
        let (codec, old, new) = neighbours(&bytes);
        let Some(patch) = patch_between(&codec, &old, &new) else {
            let has_cases = matches!(codec, Descriptor::Optional(_) | Descriptor::Variant(_) | Descriptor::Auto);
            prop_assert!(has_cases, "{codec}");
            return Ok(());
        };
        prop_assert_eq!(patched(&codec, &old, &patch), Ok(new.clone()));
        let mut fields = Fields::new(patch.as_bit_str().as_bytes(), LAYOUT, None);
        read(&codec, &mut fields, &mut |_, _| Ok(())).unwrap();
        prop_assert_eq!(fields.reader.position(), patch.as_bit_str().len());

        let mut out = BitWriter::growing();
        prop_assert!(!diff(&codec, (reader(&old), reader(&new)), 0, &mut out) && out.bit_len() == 0);
    }

    #[test]
    fn whatever_a_damaged_patch_makes_is_a_value(bytes in entropy(), flips in any::<[u16; 8]>()) {
        let (codec, old, new) = neighbours(&bytes);
        let patch = patch_between(&codec, &old, &new).unwrap_or_default();
        let mut damaged = [patch.as_bit_str().as_bytes(), &bytes[..4]].concat();
        for flip in flips.map(|flip| usize::from(flip) % (patch.as_bit_str().len() + 1)) {
            damaged[flip / 8] ^= 1 << (flip % 8);
            if let Ok(value) = patched(&codec, &old, &BitStr::new(&damaged, 8 * damaged.len()).unwrap().into()) {
                let mut value = reader(&value);
                prop_assert!(codec.decode(&mut value).is_ok() && value.remaining() == 0);
            }
        }
    }

    #[test]
    fn edits_in_place_give_the_bits_of_a_set_and_a_patch_that_leads_there(
        is_even in any::<bool>(),
        first in proptest::collection::vec(0..40usize, 0..38),
        edits in proptest::collection::vec((0..3u8, any::<usize>(), 0..40usize), 0..12),
    ) {
        let item = |size: usize| if is_even { Value::from(size as u32) } else { "x".repeat(size).into() };
        let of = if is_even { Descriptor::UInteger(13) } else { Descriptor::string(40) };
        let codec = Descriptor::list(of.clone(), 50);
        let (sequence, mut items) = (Sequence::of(&codec).unwrap(), first.into_iter().map(item).collect::<Vec<_>>());
        let old = encode(&codec, &items.clone().into()).unwrap();
        let (mut value, mut outline) = (old.clone(), Outline::of(sequence, reader(&old)).unwrap());
        let mut trail = Trail::default();
        prop_assert_eq!(trail.differences(&outline), None);
        trail.restart();
        for (kind, at, size) in edits {
            let (removes, adds) = (kind != 0 && !items.is_empty(), kind != 1 || items.is_empty());
            let at = at % (items.len() + usize::from(!removes));
            items.splice(at..at + usize::from(removes), adds.then(|| item(size)));
            let element = if adds { encode(&of, &item(size)).unwrap() } else { Bits::default() };
            let gone = outline.span(at, removes.into());
            outline.splice(sequence, &mut value, (at, removes), element.as_bit_str());
            trail.record(at, gone.end - gone.start, adds);
            prop_assert_eq!(&value, &encode(&codec, &items.clone().into()).unwrap());
            prop_assert_eq!(Outline::of(sequence, reader(&value)), Some(outline.clone()));
        }
        let (differences, mut out) = (trail.differences(&outline).unwrap(), BitWriter::growing());
        prop_assert!(write_differences(sequence, ((reader(&old), reader(&value)), &differences), usize::MAX, &mut out));
        prop_assert_eq!(patched(&codec, &old, &out.as_bit_str().into()), Ok(value));
    }
}

fn numbers(numbers: impl IntoIterator<Item = u32>) -> Vec<Value> {
    numbers.into_iter().map(Value::from).collect()
}

#[test]
fn a_patch_is_about_as_large_as_what_is_new() {
    let (codec, old) = (Descriptor::list(Descriptor::UInteger(16), 500), || numbers(0..300));
    let most = |ops: usize, values: usize| 2 + 26 * ops + 16 * values;
    assert!(patch_bits(&codec, old(), numbers(120..420)) <= most(3, 120), "many dropped and many pushed");
    assert!(patch_bits(&codec, old(), numbers((1..300).chain([0]))) <= most(2, 1), "the first moved to the end");
    let merged = (0..50).chain([999]).chain(52..200).chain([998]).chain(201..300);
    assert!(patch_bits(&codec, old(), numbers(merged)) <= most(3, 2), "two merged, and one changed further on");
    let alternate = (0..300).map(|number| number + 1000 * (number % 2));
    assert!(patch_bits(&codec, old(), numbers(alternate)) <= 2 + 150 * 22, "every other one changed");

    // Few values repeat often, and must not be taken for the place where the lists agree.
    let rolls = |from: u32| numbers((from..from + 300).map(|at| at.pow(2).wrapping_mul(0x9e37_79b9) >> 30));
    assert!(patch_bits(&Descriptor::array(Descriptor::UInteger(2), 300), rolls(0), rolls(5)) <= 50);
}

#[test]
fn a_patch_reaches_through_optionals_variants_and_tables() {
    let long = "x".repeat(100);
    let table = |count: u32| Table::from_iter([("name", Value::from(&*long)), ("count", count.into())]);
    let nested = |count| Table::from_iter([("bag", table(count)), ("box", table(1))]);
    let codec = Descriptor::optional(Descriptor::variant([("none", Descriptor::Nil), ("some", Descriptor::Auto)]));
    let value = |count| Table::from_iter([("some", nested(count))]);
    assert_eq!(patch_bits(&codec, value(1), value(2)), 1 + 2 * (6 + 1 + 2) + 9);
}
