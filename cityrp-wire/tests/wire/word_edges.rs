//! Text is copied in words and checked in blocks. These tests put it on every edge of both.

use cityrp_wire::{BitReader, BitWriter, Codec, EncodeError, Fault};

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
        for after in [0, 1, 7, 20] {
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
