//! Manifests. All but their first bytes are the same for every client that has the same features.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_manifest::__private::Header;
use cityrp_wire::frame::{self, Out};
use cityrp_wire::{Bits, Bytes};

use crate::{Features, Schema};

/// What follows the header.
#[derive(Debug)]
struct Tail {
    /// The bits that share a byte with the header's last.
    first_bits: u8,
    bytes: Vec<u8>,
    /// Those bytes as messages, if they are too many to share one with the header.
    parts: Vec<Bytes>,
}

impl Tail {
    fn new(schema: &Schema, body: &Bits, features: Features) -> Self {
        let (header_bits, mut out) = (schema.manifest_header(Header::default(), features).bit_len(), Out::default());
        out.uint(0, (header_bits as u32 + 7) % 8 + 1);
        out.blob(&schema.manifest_extension(features));
        out.bits(body.as_bit_str());
        let all = out.as_bit_str().as_bytes();
        Self { first_bits: all[0], bytes: all[1..].into(), parts: Vec::new() }
    }
}

#[derive(Debug)]
pub(in crate::server) struct Manifests {
    body: Bits,
    extension: Vec<u8>,
    tails: BTreeMap<Features, Tail>,
}

impl Manifests {
    pub(in crate::server) fn new(schema: &Schema) -> Self {
        let body = schema.manifest_body();
        Self {
            tails: [(Features::NONE, Tail::new(schema, &body, Features::NONE))].into(),
            body,
            extension: schema.manifest_extension(Features::ALL),
        }
    }

    /// Whether clients could tell the two apart.
    pub(in crate::server) fn differs_from(&self, other: &Self) -> bool {
        (&self.body, &self.extension) != (&other.body, &other.extension)
    }

    pub(in crate::server) fn write(
        &mut self,
        schema: &Schema,
        (header, features): (Header, Features),
        split_bytes: usize,
        mut emit: impl FnMut(Bytes),
    ) {
        let head = schema.manifest_header(header, features);
        let tail = self.tails.entry(features).or_insert_with(|| Tail::new(schema, &self.body, features));
        let [whole_bytes @ .., last] = head.as_bit_str().as_bytes() else { return };
        let own = [whole_bytes, &[last | tail.first_bits], &tail.bytes];
        if whole_bytes.len() + 1 + tail.bytes.len() <= frame::manifest_part_bytes(split_bytes) {
            return frame::manifest_parts(&own.concat(), split_bytes, emit);
        }
        frame::some_manifest_parts(&own[..2].concat(), false, split_bytes, &mut emit);
        if tail.parts.is_empty() {
            frame::manifest_parts(&tail.bytes, split_bytes, |part| tail.parts.push(part));
        }
        tail.parts.iter().cloned().for_each(emit);
    }
}
