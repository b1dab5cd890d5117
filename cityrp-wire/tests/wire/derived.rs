use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;

use arbitrary::Unstructured;
use cityrp_wire::*;
use proptest::prelude::*;

use crate::codecs::encode;
use crate::{entropy, seeded};

#[derive(Codec, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Job {
    Medic,
    #[codec(rename = "police")]
    Officer,
    Baker,
}

#[derive(Codec, Debug, PartialEq)]
struct Percent(#[codec(bits = 7)] u8);

#[derive(Codec, Debug, PartialEq)]
enum Order<T> {
    Wait,
    Follow(EntityRef),
    Goto(Vector, #[codec(bits = 3)] i8),
    Carry { item: T, r#type: Option<Job> },
}

/// Needs no allocator.
#[derive(Codec, Debug, PartialEq)]
struct Fixed {
    alive: bool,
    health: Percent,
    #[codec(bits = 20)]
    money: u64,
    #[codec(bits = 5)]
    lean: i32,
    id: u64,
    debt: i64,
    #[codec(quantized(min = -1, max = 1.0, bits = 10))]
    aim: [f32; 3],
    #[codec(quantized(min = -4096.0, max = 4096.0, bits = 18))]
    spot: Vector,
    rest: (f32, f64, Color, Angle),
    facing: Normal,
    friend: Option<PlayerRef>,
    order: Order<i16>,
    name: heapless::String<12>,
    #[codec(bits = 3)]
    slots: heapless::Vec<u8, 5>,
}

#[derive(Codec, Debug, PartialEq)]
struct Growing {
    motto: String,
    #[codec(max_len = 9)]
    name: Option<String>,
    #[codec(max_len = 6)]
    raw: Bytes,
    #[codec(max_len = 4, each(max_len = 3, bits = 2))]
    grid: Vec<Vec<u8>>,
    #[codec(max_len = 3)]
    wages: BTreeMap<Job, u16>,
    #[codec(max_len = 4, key(bits = 4), each(max_len = 5))]
    notes: HashMap<i8, String>,
    boxed: Box<Order<Percent>>,
}

#[derive(Codec, Clone, Debug, PartialEq)]
struct Guest {
    #[codec(bits = 7)]
    age: u8,
    #[codec(max_len = 40)]
    name: String,
    #[codec(skip)]
    is_greeted: bool,
}

#[derive(Codec, Clone, Debug, Default, PartialEq)]
struct Party(#[codec(max_len = 4)] Vec<Guest>);

/// Text is made ASCII, since a `String` holds nothing but UTF-8.
fn as_text(value: Value) -> Value {
    match value {
        Value::String(bytes) => Value::String(bytes.into_iter().map(|byte| (byte % 128).max(1)).collect()),
        Value::List(items) => Value::List(items.into_iter().map(as_text).collect()),
        Value::Table(table) => {
            table.iter().map(|(key, value)| (key.clone(), as_text(value.clone()))).collect::<Table>().into()
        }
        other => other,
    }
}

pub fn check_against_the_interpreter<T: Codec + Debug>(bytes: &[u8], offset: usize) {
    T::DESCRIPTOR.check().unwrap();
    let value = as_text(T::DESCRIPTOR.arbitrary_value(&mut Unstructured::new(bytes), Layout::DEFAULT).unwrap());
    let mut dynamic = BitWriter::growing();
    (0..offset).for_each(|_| dynamic.write_bool(true).unwrap());
    let mut derived = dynamic.clone();
    T::DESCRIPTOR.encode(&value, &mut dynamic).unwrap();

    let mut reader = dynamic.as_bit_str().reader(Layout::DEFAULT);
    reader.skip(offset).unwrap();
    for cut in 0..reader.remaining() {
        assert_eq!(T::decode(&mut { reader }.split(cut).unwrap()).unwrap_err().fault(), Fault::EndedEarly);
    }
    let read = T::DESCRIPTOR.decode(&mut { reader }).unwrap();
    let typed: T = reader.read().unwrap();
    assert_eq!(reader.remaining(), 0);
    derived.write(&typed).unwrap();
    assert_eq!(derived.as_bit_str(), dynamic.as_bit_str(), "{typed:?}");
    assert_eq!(to_bytes(&T::from_value(&read).unwrap()), to_bytes(&typed));
    assert_eq!(encode(T::DESCRIPTOR, &typed.to_value(Layout::DEFAULT).unwrap()), encode(T::DESCRIPTOR, &read));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn derived_and_dynamic_encodings_are_bit_identical(bytes in entropy(), offset in 0..8usize) {
        check_against_the_interpreter::<Fixed>(&bytes, offset);
        check_against_the_interpreter::<Growing>(&bytes, offset);
        check_against_the_interpreter::<Order<Order<Job>>>(&bytes, offset);
    }

    #[test]
    fn decoding_over_a_value_gives_what_decoding_afresh_does(
        guests in prop::collection::vec(prop::collection::vec("[aé€]{0,13}", 0..5), 1..5),
        (at, flipped) in (any::<prop::sample::Index>(), any::<u8>()),
    ) {
        let mut party = Party::default();
        for names in guests {
            let guests = names.into_iter().map(|name| Guest { age: name.len() as u8, name, is_greeted: false });
            let mut bytes = to_bytes(&Party(guests.collect())).unwrap().to_vec();
            for flipped in [0, flipped] {
                *at.get_mut(&mut bytes) ^= flipped;
                party.0.iter_mut().for_each(|guest| guest.is_greeted = true);
                let result = from_slice_into(&bytes, &mut party);
                prop_assert_eq!(result.map(|()| party.clone()), from_slice(&bytes));
            }
        }
    }

    #[test]
    fn derived_and_dynamic_decoders_refuse_the_same_noise(noise in entropy()) {
        type Noisy = [Order<Order<Job>>; 2];
        let dynamic = Noisy::DESCRIPTOR.skip(&mut BitReader::new(&noise));
        prop_assert_eq!(BitReader::new(&noise).read::<Noisy>().map(drop), dynamic);
    }
}

#[test]
fn decoding_over_a_value_keeps_its_memory() {
    let party = |name: String| Party(vec![Guest { age: 1, name, is_greeted: false }]);
    let mut kept = party(String::with_capacity(100));
    from_slice_into(&to_bytes(&party("Ada".into())).unwrap(), &mut kept).unwrap();
    assert_eq!((kept.0[0].name.as_str(), kept.0[0].name.capacity()), ("Ada", 100));
}

#[test]
fn types_describe_themselves() {
    assert_eq!(Percent::DESCRIPTOR.to_string(), "uinteger(7)");
    assert_eq!(
        Order::<u8>::DESCRIPTOR.to_string(),
        "variant(Wait: nil, Follow: entity, Goto: struct(0: vector, 1: integer(3)), \
         Carry: struct(item: uinteger(8), type: optional(enum(\"Medic\", \"police\", \"Baker\"))))"
    );
    assert_eq!((Percent::MAX_BITS, Job::MAX_BITS, Order::<u8>::MAX_BITS), (7, 2, 2 + 99 + 3));
}

#[test]
fn a_fixed_type_packs_into_a_buffer_of_its_largest_size_and_trailing_data_is_refused() {
    let order = Order::Goto(Vector::new(0.5, 0.25, -0.125), -4);
    let mut buffer = [0xff; Order::<u8>::MAX_BYTES];
    let mut packed = to_slice::<Order<u8>>(&order, &mut buffer).unwrap().to_vec();
    assert_eq!((packed.len(), from_slice::<Order<u8>>(&packed)), (13, Ok(order)));
    packed.push(0);
    assert_eq!(from_slice::<Order<u8>>(&packed), Err(DecodeError::new(Fault::TrailingData, 104)));
}

struct Engine;

impl CustomCodec<[f32; 3]> for Engine {
    const MAX_BITS: u32 = 40;

    fn encode<S: Sink>(value: &[f32; 3], writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
        writer.write_bool(true)?;
        writer.write_engine_coords(*value)
    }

    fn decode(reader: &mut BitReader<'_>) -> Result<[f32; 3], DecodeError> {
        reader.read_bool()?;
        reader.read_engine_coords()
    }
}

#[derive(Codec, Debug, PartialEq)]
struct Marker {
    #[codec(bits = 3)]
    before: u8,
    #[codec(with = Engine)]
    spot: [f32; 3],
    #[codec(max_len = 4, truncate)]
    label: String,
}

#[test]
fn a_custom_codec_is_prefixed_with_its_length_and_leaves_no_debris() {
    let marker = |spot| Marker { before: 5, spot, label: "abcé".into() };
    let mut writer = BitWriter::growing();
    writer.write(&marker([1.0, 0.0, 0.0])).unwrap();
    assert!(writer.has_truncated());
    let good = Bits::from(writer.as_bit_str());
    assert_eq!(writer.write(&marker([1e9, 0.0, 0.0])), Err(EncodeError::OutOfRange));
    assert_eq!(writer.write(&marker([1.5, 1.5, 1.5])), Err(EncodeError::TooLong));
    assert_eq!(writer.as_bit_str(), good.as_bit_str());

    assert_eq!(from_slice(writer.as_bytes()), Ok(Marker { label: "abc".into(), ..marker([1.0, 0.0, 0.0]) }));
    let dynamic = Marker::DESCRIPTOR.decode(&mut BitReader::new(writer.as_bytes())).unwrap();
    assert_eq!(encode(Marker::DESCRIPTOR, &dynamic), Ok(good));
}

#[test]
fn vectors_convert_to_arrays_and_mint() {
    let vector = Vector::from(mint::Point3 { x: 1.0, y: 2.0, z: 3.0 });
    assert_eq!((<[f32; 3]>::from(vector), mint::Vector3::from(vector).z), ([1.0, 2.0, 3.0], 3.0));
}
