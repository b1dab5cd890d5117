//! Values under random codecs: through bits at any offset, through JSON, and into other codecs.
#![no_main]

use arbitrary::{Result, Unstructured};
use cityrp_cli::json::Shown;
use cityrp_net::wire::{BitWriter, Bits};
use cityrp_net::{CodecChange, Descriptor, Layout, Value};

fn encode(codec: &Descriptor, value: &Value) -> Option<Bits> {
    let mut writer = BitWriter::growing();
    codec.encode(value, &mut writer).ok().map(|()| writer.as_bit_str().into())
}

fn check(u: &mut Unstructured<'_>) -> Result<()> {
    let (offset, codec, other): (u32, Descriptor, Descriptor) =
        (u.int_in_range(1..=64)?, u.arbitrary()?, u.arbitrary()?);
    let value = codec.arbitrary_value(u, Layout::DEFAULT)?;
    let (bits, mut writer) = (encode(&codec, &value).unwrap(), BitWriter::growing());
    writer.write_uint(1, offset).and_then(|()| codec.encode(&value, &mut writer)).unwrap();
    let mut reader = writer.as_bit_str().reader(Layout::DEFAULT);
    reader.skip(offset as usize).unwrap();
    let read = codec.decode(&mut reader).unwrap();
    assert_eq!((reader.remaining(), encode(&codec, &read).as_ref()), (0, Some(&bits)));

    let json = cityrp_cli::json::line(&cityrp_cli::json::value(&read, &codec));
    let from_bits = Shown::encoded(bits.as_bit_str().reader(Layout::DEFAULT), &codec);
    assert_eq!(cityrp_cli::json::line(&serde_json::json!(from_bits)), json);
    assert_eq!(encode(&codec, &serde_json::from_str(&json).unwrap()), Some(bits), "{codec}: {json}");
    let fits = encode(&other, &read).is_some();
    assert!(fits || CodecChange::between(&codec, &other) > CodecChange::Widening, "{codec} to {other}: {json}");
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(&mut Unstructured::new(input)).unwrap());
