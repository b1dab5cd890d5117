//! A codec, a value and a hostile patch. Whatever that makes must be a value, and must be reached by our own patch too.
#![no_main]

use std::cell::Cell;

use cityrp_net::Layout;
use cityrp_net::wire::frame::{Fields, Span, read_descriptor};
use cityrp_net::wire::{BitReader, BitWriter, limits, patch};

fn check(input: &[u8]) -> Option<()> {
    let mut fields = Fields::new(input, Layout::DEFAULT, None);
    let codec = read_descriptor(&mut fields, &Cell::new(limits::MANIFEST_CODECS)).ok()?;
    let input = &input[fields.reader.position().div_ceil(8)..];
    let (mut reader, [mut old, mut new, mut ours, mut again]) =
        (BitReader::new(input), [(); 4].map(|()| BitWriter::growing()));
    codec.skip(&mut reader).ok()?;
    old.write_rest_of(BitReader::new(input).split(reader.position()).unwrap()).unwrap();
    let (old, span) = (old.as_bit_str(), Span { start: reader.position() as u32, end: 8 * input.len() as u32 });
    patch::apply(&codec, old, (input, span), &mut new).ok()?;

    let values = (old.reader(Layout::DEFAULT), new.as_bit_str().reader(Layout::DEFAULT));
    let mut read = values.1;
    codec.decode(&mut read).unwrap();
    assert!(read.remaining() == 0 && new.bit_len() < 8 * input.len());
    assert!(patch::diff(&codec, values, usize::MAX, &mut ours));
    patch::apply(&codec, old, (ours.as_bytes(), Span { start: 0, end: ours.bit_len() as u32 }), &mut again).unwrap();
    assert_eq!(again.as_bit_str(), new.as_bit_str());
    Some(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    _ = check(input);
});
