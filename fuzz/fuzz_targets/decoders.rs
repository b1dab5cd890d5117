//! Raw bytes into each decoder. Whatever decodes must encode again, to the same value.
#![no_main]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use cityrp_net::wire::frame::{Fields, ToClient, ToServer, read_descriptor};
use cityrp_net::wire::{BitReader, BitWriter, from_slice, heapless, limits, to_bytes};
use cityrp_net::{Codec, Descriptor, Layout, Normal, PlayerRef, Schema, Vector};

#[derive(Codec)]
enum Typed {
    Nothing,
    Text(String, heapless::String<5>),
    Spots(#[codec(max_len = 9)] Vec<(Vector, Option<Normal>)>),
    Scores(#[codec(max_len = 9, bits = 5)] BTreeMap<PlayerRef, [i8; 2]>),
}

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| cityrp_fuzz::registry().seal().unwrap());

fn value(input: &[u8]) -> Option<()> {
    let mut fields = Fields::new(input, Layout::DEFAULT, None);
    let codec = read_descriptor(&mut fields, &Cell::new(limits::MANIFEST_CODECS)).ok()?;
    let mut reader = BitReader::new(&input[fields.reader.position().div_ceil(8)..]);
    let mut skipper = reader;
    let decoded = codec.decode(&mut reader);
    assert_eq!(
        decoded.as_ref().map(|_| reader.position()).map_err(|error| *error),
        codec.skip(&mut skipper).map(|()| skipper.position())
    );
    let (value, mut writer) = (decoded.ok()?, BitWriter::growing());
    codec.encode(&value, &mut writer).unwrap();
    let again = codec.decode(&mut writer.as_bit_str().reader(Layout::DEFAULT)).unwrap();
    assert!(
        again == value || codec.contains(&|codec| matches!(codec, Descriptor::Normal | Descriptor::Quantized { .. }))
    );
    Some(())
}

/// The input need not be canonical, but what is written of it is.
fn typed(input: &[u8]) -> Option<()> {
    let bytes = to_bytes(&from_slice::<Typed>(input).ok()?).unwrap();
    assert_eq!(to_bytes(&from_slice::<Typed>(&bytes).unwrap()).unwrap(), bytes);
    Some(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [decoder, input @ ..] = input else { return };
    match decoder % 6 {
        0 => drop(value(input)),
        1 => drop(ToClient::read(SCHEMA.format(), input, &mut Vec::new(), Some(&mut Vec::new()))),
        2 => drop(ToServer::read(SCHEMA.format(), input, None)),
        3 => drop(Schema::read_manifest(input, None).map(|(_, schema)| schema.bind(&SCHEMA))),
        4 => drop(typed(input)),
        _ => {
            let mut reader = BitReader::new(input);
            while reader.read_engine_coords().and_then(|_| reader.read_engine_normal()).is_ok() {}
        }
    }
});
