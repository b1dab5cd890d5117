//! Fields are fused into words, and text is copied in words and checked in blocks. These tests go to the edges of each.

use std::fmt::Debug;

use cityrp_wire::{BitReader, BitWriter, Codec, DecodeError, EncodeError, Fault, from_slice, to_bytes};

#[derive(Codec, Debug, PartialEq)]
struct Line(#[codec(max_len = 63)] String);

/// The same bits as a `Line` after `offset` ones, written a byte at a time, and then `after` bytes of ones.
fn slowly(offset: usize, text: &[u8], after: usize) -> Vec<u8> {
    let mut writer = BitWriter::growing();
    (0..offset).for_each(|_| writer.write_bool(true).unwrap());
    writer.write_uint(text.len() as u64, 6).unwrap();
    text.iter().chain(&vec![u8::MAX; after]).for_each(|&byte| writer.write_uint(byte.into(), 8).unwrap());
    writer.as_bytes().into()
}

fn read(offset: usize, bytes: &[u8]) -> Result<Line, Fault> {
    let mut reader = BitReader::new(bytes);
    reader.skip(offset).and_then(|()| reader.read()).map_err(|error| error.fault())
}

fn edges() -> impl Iterator<Item = (usize, String)> {
    let text = |len: u8| (0..len).map(|at| char::from(b'A' + at)).collect::<String>();
    (0..8).flat_map(move |offset| (0..50).flat_map(move |len| [text(len), text(len) + "€"]).map(move |it| (offset, it)))
}

#[test]
fn text_fits_an_exact_buffer_and_no_smaller() {
    for (offset, text) in edges().filter(|(_, text)| !text.is_empty()) {
        let (expected, line) = (slowly(offset, text.as_bytes(), 0), Line(text));
        for (room, result) in [(expected.len(), Ok(&expected[..])), (expected.len() - 1, Err(EncodeError::BufferFull))]
        {
            let mut buffer = vec![u8::MAX; room];
            let mut writer = BitWriter::new(&mut buffer);
            (0..offset).for_each(|_| writer.write_bool(true).unwrap());
            assert_eq!(writer.write(&line).map(|()| writer.as_bytes()), result, "{line:?} at {offset}");
        }
    }
}

#[test]
fn text_is_read_whatever_follows_it() {
    for (offset, text) in edges() {
        for after in [0, 1, 7, 20, 80] {
            assert_eq!(read(offset, &slowly(offset, text.as_bytes(), after)), Ok(Line(text.clone())));
        }
    }
}

#[test]
fn a_character_that_is_cut_off_is_refused() {
    for (offset, text) in edges().filter(|(_, text)| !text.is_ascii()) {
        assert_eq!(read(offset, &slowly(offset, &text.as_bytes()[..text.len() - 1], 1)), Err(Fault::NotUtf8));
    }
}

#[test]
fn a_bad_byte_is_refused_wherever_it_is() {
    for (offset, text) in edges().filter(|(_, text)| text.is_ascii()) {
        for at in 0..text.len() {
            let mut bytes = text.clone().into_bytes();
            bytes[at] = 0x80;
            assert_eq!(read(offset, &slowly(offset, &bytes, 40 * (at % 3))), Err(Fault::NotUtf8));
        }
    }
}

/// `value` must be all ones.
fn check_ones<T: Codec + Debug + PartialEq>(value: T) {
    for offset in 0..8 {
        let bits = offset + T::MAX_BITS;
        let expected: Vec<u8> = (0..bits).step_by(8).map(|at| u8::MAX >> 8usize.saturating_sub(bits - at)).collect();
        for room in [expected.len() - 1, expected.len(), expected.len() + 20] {
            let mut buffer = vec![0x55; room];
            let mut writer = BitWriter::new(&mut buffer);
            (0..offset).for_each(|_| writer.write_bool(true).unwrap());
            if room < expected.len() {
                assert_eq!((writer.write(&value), writer.bit_len()), (Err(EncodeError::BufferFull), offset));
                continue;
            }
            assert_eq!(writer.write(&value).map(|()| writer.as_bytes()), Ok(&expected[..]), "{value:?} at {offset}");
            let mut reader = BitReader::new(&buffer);
            assert_eq!(reader.skip(offset).and_then(|()| reader.read()).as_ref(), Ok(&value));
            assert_eq!(reader.position(), bits);
        }
    }
}

#[test]
fn fields_may_end_anywhere_in_a_word() {
    check_ones(([u8::MAX; 7], true));
    check_ones([true; 63]);
    check_ones(u64::MAX);
    check_ones((u64::MAX, true));
    check_ones((true, u64::MAX, [u16::MAX; 3], [true; 15]));
    check_ones(([true; 7], [u32::MAX; 5]));
}

#[test]
fn a_fault_in_a_list_has_its_offset_in_the_message() {
    #[derive(Codec, Debug, PartialEq)]
    struct Lines(#[codec(max_len = 63)] Vec<Line>);
    let bytes = to_bytes(&Lines((0..40).map(|_| Line("abc".into())).collect())).unwrap();
    for start in (0..40).map(|number| 6 + 30 * number) {
        let (mut spoiled, high_bit) = (bytes.to_vec(), start + 6 + 7);
        spoiled[high_bit / 8] |= 1 << (high_bit % 8);
        assert_eq!(from_slice::<Lines>(&spoiled), Err(DecodeError::new(Fault::NotUtf8, start)));
    }
}
