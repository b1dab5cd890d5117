use bitvec::prelude::*;
use cityrp_wire::*;
use proptest::prelude::*;

type Oracle = BitVec<u8, Lsb0>;

fn push(oracle: &mut Oracle, value: u64, bits: u32) {
    (0..bits).for_each(|bit| oracle.push(value >> bit & 1 == 1));
}

fn bytes_of(mut oracle: Oracle) -> Vec<u8> {
    oracle.set_uninitialized(false);
    oracle.into_vec()
}

#[derive(Clone, Debug)]
enum Field {
    Uint(u64, u32),
    Int(i64, u32),
    Bytes(Vec<u8>),
    Bits(Vec<bool>),
}

fn field() -> impl Strategy<Value = Field> {
    prop_oneof![
        (any::<u64>(), 1..=64u32).prop_map(|(value, bits)| Field::Uint(value >> (64 - bits), bits)),
        (any::<i64>(), 1..=64u32).prop_map(|(value, bits)| Field::Int(value >> (64 - bits), bits)),
        prop::collection::vec(any::<u8>(), 0..30).prop_map(Field::Bytes),
        prop::collection::vec(any::<bool>(), 0..200).prop_map(Field::Bits),
    ]
}

impl Field {
    fn oracle(&self) -> Oracle {
        let mut oracle = Oracle::new();
        match self {
            Self::Uint(value, bits) => push(&mut oracle, *value, *bits),
            Self::Int(value, bits) => push(&mut oracle, *value as u64, *bits),
            Self::Bytes(bytes) => oracle.extend_from_raw_slice(bytes),
            Self::Bits(bits) => oracle.extend(bits),
        }
        oracle
    }

    fn write<S: Sink>(&self, writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
        match self {
            Self::Uint(value, bits) => writer.write_uint(*value, *bits),
            Self::Int(value, bits) => writer.write_int(*value, *bits),
            Self::Bytes(bytes) => writer.write_bytes(bytes),
            Self::Bits(_) => {
                let mut apart = BitWriter::growing();
                apart.write_bitslice(&self.oracle())?;
                writer.write_bits(Bits::from(apart.as_bit_str()).as_bit_str())
            }
        }
    }

    fn check_read(&self, reader: &mut BitReader<'_>) -> Result<(), DecodeError> {
        match self {
            Self::Uint(value, bits) => assert_eq!(reader.read_uint(*bits)?, *value),
            Self::Int(value, bits) => assert_eq!(reader.read_int(*bits)?, *value),
            Self::Bytes(bytes) => {
                let mut filled = vec![0xaa; bytes.len()];
                let owned = { *reader }.read_vec(bytes.len());
                reader.read_bytes(&mut filled)?;
                assert_eq!((&filled, &owned?), (bytes, bytes));
            }
            Self::Bits(bits) => {
                let mut copy = BitWriter::growing();
                copy.write_rest_of(reader.split(bits.len())?).unwrap();
                assert_eq!(copy.as_bit_str().as_bitslice(), self.oracle());
            }
        }
        Ok(())
    }
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn fields_match_bitvec_in_every_sink(fields in prop::collection::vec(field(), 0..12)) {
        let oracle: Oracle = fields.iter().flat_map(Field::oracle).collect();
        let (bit_len, expected) = (oracle.len(), bytes_of(oracle));

        let (mut growing, mut buffer) = (BitWriter::growing(), vec![0xff; expected.len()]);
        let mut exact = BitWriter::new(&mut buffer);
        for field in &fields {
            field.write(&mut growing).unwrap();
            field.write(&mut exact).unwrap();
        }
        prop_assert_eq!((exact.bit_len(), exact.as_bytes()), (bit_len, &expected[..]));
        prop_assert_eq!(growing.into_bytes(), &expected[..]);

        let mut reader = BitReader::new(&expected);
        fields.iter().for_each(|field| field.check_read(&mut reader).unwrap());
        reader.finish().unwrap();
    }

    #[test]
    fn a_field_that_does_not_fit_leaves_writer_and_reader_as_they_were(
        fields in prop::collection::vec(field(), 1..8),
        room in 0..40usize,
    ) {
        let (mut buffer, mut oracle) = (vec![0xff; room], Oracle::new());
        let mut writer = BitWriter::new(&mut buffer);
        for field in &fields {
            let fits = oracle.len() + field.oracle().len() <= 8 * room;
            prop_assert_eq!(field.write(&mut writer), if fits { Ok(()) } else { Err(EncodeError::BufferFull) });
            oracle.extend(field.oracle().into_iter().filter(|_| fits));
            prop_assert_eq!((writer.bit_len(), writer.as_bytes()), (oracle.len(), &bytes_of(oracle.clone())[..]));
        }

        let whole = bytes_of(fields.iter().flat_map(Field::oracle).collect());
        let mut reader = BitReader::new(&whole[..room.min(whole.len())]);
        for field in &fields {
            let (start, fits) = (reader.position(), field.oracle().len() <= reader.remaining());
            let result = field.check_read(&mut reader);
            if !fits {
                prop_assert_eq!((result, reader.position()), (Err(DecodeError::new(Fault::EndedEarly, start)), start));
                break;
            }
            prop_assert_eq!(result, Ok(()));
        }
    }

    #[test]
    fn widths_are_the_fewest_that_hold_the_value(value: i64, shift in 0..64u32) {
        let (signed, unsigned) = (value >> shift, value as u64 >> shift);
        let fewest = |fits: &dyn Fn(u32) -> bool| (1..=64).find(|&bits| fits(bits)).unwrap();
        prop_assert_eq!(signed_bits(signed), fewest(&|bits| (-1i128 << (bits - 1)..1 << (bits - 1)).contains(&signed.into())));
        prop_assert_eq!(unsigned_bits(unsigned), fewest(&|bits| u128::from(unsigned) < 1 << bits));
    }
}

#[test]
fn a_wide_field_survives_at_every_offset() {
    for (filler, bits) in (0..=64).flat_map(|filler| (57..=64).map(move |bits| (filler, bits))) {
        let value = 0x9e37_79b9_7f4a_7c15_u64 >> (64 - bits);
        let fields = [Field::Bits(vec![true; filler]), Field::Uint(value, bits), Field::Uint(0b101, 3)];
        let mut writer = BitWriter::growing();
        fields.iter().for_each(|field| field.write(&mut writer).unwrap());
        assert_eq!(writer.as_bytes(), bytes_of(fields.iter().flat_map(Field::oracle).collect()));
        let mut reader = BitReader::new(writer.as_bytes());
        fields.iter().for_each(|field| field.check_read(&mut reader).unwrap());
    }
}

#[test]
fn what_would_wrap_is_refused() {
    let mut writer = BitWriter::growing();
    for bits in 1..64 {
        assert_eq!(writer.write_uint(1 << bits, bits), Err(EncodeError::OutOfRange));
        assert_eq!(writer.write_int(1 << (bits - 1), bits), Err(EncodeError::OutOfRange));
        assert_eq!(writer.write_int((-1 << (bits - 1)) - 1, bits), Err(EncodeError::OutOfRange));
    }
    for bits in [0, 65, u32::MAX] {
        assert_eq!([writer.write_uint(0, bits), writer.write_int(0, bits)], [Err(EncodeError::BadWidth); 2]);
        assert_eq!(BitReader::new(&[0; 16]).read_int(bits).unwrap_err().fault(), Fault::BadWidth);
    }
    assert_eq!(writer.write_string(b"a\0b"), Err(EncodeError::NulInString));
    assert_eq!(writer.write_engine_coords([0.0, 16_385.0, 0.0]), Err(EncodeError::OutOfRange));
    assert_eq!(writer.write_engine_normal([0.0, f32::NAN, 0.0]), Err(EncodeError::OutOfRange));
    assert_eq!(writer.bit_len(), 0);
}

#[test]
fn user_ids_compare_across_the_wrap() {
    let layout = Layout::DEFAULT;
    assert_eq!(wrap_user_id(65_537, layout), 1);
    assert!(is_later_user_id(1, 65_535, layout) && !is_later_user_id(65_535, 1, layout));
    assert!(
        is_later_user_id(32_767, 0, layout) && !is_later_user_id(32_768, 0, layout) && !is_later_user_id(7, 7, layout)
    );
    assert!(is_later_user_id(0, u32::MAX, layout.with_user_id_bits(32).unwrap()));
}
