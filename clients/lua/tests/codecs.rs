//! Random values of random codecs, written and read by both implementations.

use cityrp_cli::json;
use cityrp_net::{Descriptor, Layout};
use cityrp_wire::frame::{Out, write_descriptor};
use cityrp_wire::{BitStr, BitWriter};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::host::Host;
use crate::random;

const LAYOUT: Layout = Layout::DEFAULT;

/// A case in the form of `values.json`, which says what Rust makes of these bits.
fn reading(codec: &Descriptor, bits: BitStr<'_>) -> Json {
    let (mut descriptor, mut reader) = (Out::default(), bits.reader(LAYOUT));
    write_descriptor(codec, &mut descriptor);
    let mut case = json!({ "codec": codec.to_string(), "codec_hex": hex::encode(descriptor.to_bytes()) });
    let mut digits = bits.to_string();
    match codec.decode(&mut reader) {
        Ok(value) => {
            case["read"] = json::value(&value, codec);
            digits.truncate(reader.position());
        }
        Err(error) => case["fault"] = error.fault().name().into(),
    }
    case["bits"] = digits.into();
    case
}

#[test]
fn both_write_the_same_bits_and_read_the_same_values() {
    let (host, mut rng, mut cases) = (Host::new(), Rng::with_seed(1), Vec::new());
    for round in 0..2000 {
        let codec = if round % 4 == 0 { Descriptor::Auto } else { random::codec(&mut rng) };
        let value = random::value(&mut rng, &codec, LAYOUT);
        let mut writer = BitWriter::growing().with_layout(LAYOUT);
        codec.encode(&value, &mut writer).unwrap();
        let mut case = reading(&codec, writer.as_bit_str());
        case["write"] = json::value(&value, &codec);

        let mut damaged = writer.as_bit_str().as_bytes().to_vec();
        random::damage(&mut rng, &mut damaged);
        cases.extend([case, reading(&codec, BitStr::new(&damaged, 8 * damaged.len()).unwrap())]);
    }
    let layout = json!({ "max_players": LAYOUT.max_players(), "entity_bits": LAYOUT.entity_bits() });
    let passed: usize = host.call("vectors", "values", host.json(&json!({ "layout": layout, "values": cases })));
    assert_eq!(passed, 4000);
}
