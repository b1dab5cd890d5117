//! The messages that carry no state: the handshake, requests, claims, verdicts and goodbyes.

use alloc::string::String;
use alloc::vec::Vec;

use bytes::Bytes;

use super::{Fields, Format, FrameError, Kind, Message, Out, Place, ToClient, ToServer};
use crate::{BitStr, Fault, limits};

/// The kind, the flags and the length before a manifest's bytes.
const MANIFEST_HEAD_BYTES: usize = 3;
/// Few enough for one message at any index width.
const INDEXES_PER_REQUEST: usize = 8192;

/// A client is ready, or holds a manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sync {
    /// The highest version that it speaks.
    pub version: u8,
    /// The optional features that it knows.
    pub features: u16,
    /// The number of the manifest that it holds, or 0.
    pub manifest: u16,
}

impl Sync {
    /// The message.
    pub fn write(self) -> Bytes {
        let mut out = Out::message(Kind::Sync);
        out.uint(self.version.into(), 8);
        out.uint(self.features.into(), 16);
        out.uint(self.manifest.into(), 16);
        out.blob(&[]);
        out.to_bytes()
    }

    pub(super) fn read(fields: &mut Fields<'_, '_>) -> Result<Self, FrameError> {
        let version = fields.checked("version", 8, Fault::UnsupportedVersion, |v| (v != 0).then_some(v as u8))?;
        let (features, manifest) = (fields.uint("features", 16)? as u16, fields.uint("manifest number", 16)? as u16);
        fields.blob("extension")?;
        Ok(Self { version, features, manifest })
    }
}

/// Emits the messages that carry an encoded manifest, each of at most `split_bytes`.
pub fn manifest_parts(manifest: &[u8], split_bytes: usize, emit: impl FnMut(Bytes)) {
    some_manifest_parts(manifest, true, split_bytes, emit);
}

/// The most bytes of a manifest that one message of `split_bytes` holds.
pub fn manifest_part_bytes(split_bytes: usize) -> usize {
    split_bytes.clamp(MANIFEST_HEAD_BYTES + 1, limits::MESSAGE_BYTES) - MANIFEST_HEAD_BYTES
}

/// As [`manifest_parts`], for a stretch of a manifest that may not be its end.
pub fn some_manifest_parts(stretch: &[u8], is_end: bool, split_bytes: usize, mut emit: impl FnMut(Bytes)) {
    let mut parts = stretch.chunks(manifest_part_bytes(split_bytes));
    while let Some(part) = parts.next() {
        // Every field ends on a byte, so the part is one copy.
        let (last, [low, high]) = (u8::from(is_end && parts.len() == 0), (part.len() as u16).to_le_bytes());
        emit([&[Kind::Manifest as u8 | last << Kind::BITS, low, high], part].concat().into());
    }
}

pub(super) fn read_manifest_part<'a>(
    message: &'a [u8],
    fields: &mut Fields<'a, '_>,
) -> Result<ToClient<'a>, FrameError> {
    let last = fields.flag("last")?;
    fields.checked("spare", 3, Fault::UnsupportedVersion, |spare| (spare == 0).then_some(()))?;
    let span = fields.blob("manifest bytes")?;
    Ok(ToClient::Manifest { last, part: &message[MANIFEST_HEAD_BYTES..span.end as usize / 8] })
}

/// Emits the requests for the state of the entities at `indexes`.
pub fn resync_requests(format: &Format, indexes: &[u32], mut emit: impl FnMut(Bytes)) {
    for indexes in indexes.chunks(INDEXES_PER_REQUEST) {
        let mut out = Out::message(Kind::ResyncRequest);
        out.uint(indexes.len() as u32, 16);
        indexes.iter().for_each(|&index| out.uint(index, format.layout.entity_bits()));
        emit(out.to_bytes());
    }
}

pub(super) fn read_resync_request(format: &Format, fields: &mut Fields<'_, '_>) -> Result<ToServer, FrameError> {
    let indexes = (0..fields.uint("count", 16)?).map(|_| fields.uint("index", format.layout.entity_bits()));
    Ok(ToServer::ResyncRequest(indexes.collect::<Result<Vec<_>, _>>()?))
}

/// A ClientSet: a claim or a command on the sender's own player.
pub fn client_set(format: &Format, sequence: u16, id: u16, value: Option<BitStr<'_>>) -> Bytes {
    let mut out = Out::message(Kind::ClientSet);
    out.uint(sequence.into(), 16);
    out.var_entry(format, id, value);
    out.to_bytes()
}

/// Every layout has a player at index 1, which stands for the one at this end of the connection.
pub(super) const OWN_PLAYER: Place = Place::entity(1);

pub(super) fn read_client_set(format: &Format, fields: &mut Fields<'_, '_>) -> Result<ToServer, FrameError> {
    let sequence = fields.uint("sequence", 16)? as u16;
    let start = fields.reader.position();
    let id = fields.var_id(format)?;
    let value = fields.nil_or_value(id, format.var(id, start, OWN_PLAYER, |var| var.client_owned)?)?;
    Ok(ToServer::ClientSet { sequence, id: id as u16, value })
}

/// A claim or a prediction is decided.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settled {
    /// The var.
    pub id: u16,
    /// The number of the claim, or 0 for a prediction.
    pub sequence: u16,
    /// Why it was refused, if it was.
    pub refusal: Option<String>,
}

impl Settled {
    /// The message.
    pub fn write(&self, format: &Format) -> Message {
        let mut out = Out::message(Kind::Settled);
        out.uint(self.id.into(), format.id_bits);
        out.uint(self.sequence.into(), 16);
        out.flag(self.refusal.is_some());
        if let Some(reason) = &self.refusal {
            out.text(reason);
        }
        out.to_message()
    }

    pub(super) fn read(format: &Format, fields: &mut Fields<'_, '_>) -> Result<Self, FrameError> {
        let start = fields.reader.position();
        let id = fields.var_id(format)?;
        format.var(id, start, OWN_PLAYER, |var| !var.no_sync)?;
        let sequence = fields.uint("sequence", 16)? as u16;
        let refusal = fields.flag("refused")?.then(|| fields.text("reason")).transpose()?;
        Ok(Self { id: id as u16, sequence, refusal })
    }
}

/// Why a connection ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Goodbye {
    /// The cause, by its number in the specification.
    pub code: u8,
    /// The cause, for people.
    pub text: String,
}

impl Goodbye {
    /// The message.
    pub fn write(&self) -> Bytes {
        let mut out = Out::message(Kind::Goodbye);
        out.uint(self.code.into(), 8);
        out.text(&self.text);
        out.to_bytes()
    }

    pub(super) fn read(fields: &mut Fields<'_, '_>) -> Result<Self, FrameError> {
        Ok(Self { code: fields.uint("code", 8)? as u8, text: fields.text("text")? })
    }
}
