//! Seeded codecs, values and damage.

use arbitrary::Unstructured;
use cityrp_net::{Descriptor, Layout, Value};
use fastrand::Rng;

fn noise(rng: &mut Rng) -> [u8; 512] {
    let mut bytes = [0; 512];
    rng.fill(&mut bytes);
    bytes
}

pub fn codec(rng: &mut Rng) -> Descriptor {
    Unstructured::new(&noise(rng)).arbitrary().unwrap()
}

pub fn value(rng: &mut Rng, codec: &Descriptor, layout: Layout) -> Value {
    codec.arbitrary_value(&mut Unstructured::new(&noise(rng)), layout).unwrap()
}

/// Damages bytes in one to three ways.
pub fn damage(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..[1, 1, 1, 2, 3][rng.usize(..5)] {
        let at = rng.usize(..bytes.len().max(1));
        match rng.u8(..10) {
            _ if bytes.is_empty() => bytes.push(rng.u8(..)),
            0 => bytes.truncate(at),
            1 => bytes.insert(at + 1, rng.u8(..)),
            2 => drop(bytes.remove(at)),
            3 => bytes[at] = [0, 0xff, rng.u8(..)][rng.usize(..3)],
            _ => bytes[at] ^= 1 << rng.u8(..8),
        }
    }
}
