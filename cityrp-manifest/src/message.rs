//! The manifest: a schema as it travels to a client.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::cell::Cell;
use core::time::Duration;

use cityrp_wire::frame::{Features, Fields, Format, Note, Out, VERSION, read_descriptor, write_descriptor};
use cityrp_wire::{
    BitReader, BitStr, BitWriter, Bits, Bytes, DecodeError, Descriptor, Fault, Layout, limits, wrap_user_id,
};

use crate::real_time::{self, RealTime};
use crate::var::Declaration;
use crate::{Lifecycle, Schema, Scope, Session, Var};

const COUNT_BITS: u32 = 16;
const SCOPE_BITS: u32 = 3;
const REQUESTS_TAG: u32 = 1;
const REAL_TIME_TAG: u32 = 2;
// The extension is one blob. A var takes at most three bytes of it, and so does the start of each record.
const _: () = assert!(3 * (limits::VARS + 2) <= u16::MAX as usize);
const SPARE_FLAGS: u32 = 4;
/// More than any header takes, so that a schema that fits once fits for every client.
const HEADER_SLACK_BYTES: usize = 64;

/// The part of a manifest that belongs to one connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Header {
    /// From 1, wrapping past 0.
    pub number: u16,
    pub session: Session,
    pub clock: Duration,
    pub own_index: u32,
    pub own_user_id: u32,
}

#[doc(hidden)]
impl Schema {
    /// The classes and vars: the part of a manifest that is the same for every client.
    pub fn manifest_body(&self) -> Bits {
        let mut out = Out::default();
        out.uint(self.classes.len() as u32, COUNT_BITS);
        self.classes.iter().for_each(|class| out.text(class));
        out.uint(self.format.vars.len() as u32, COUNT_BITS);
        for var in &self.vars[..self.format.vars.len()] {
            out.text(var.name());
            out.uint(var.scope() as u32, SCOPE_BITS);
            let flags = [var.is_no_sync(), var.is_predictable(), var.is_client_owned(), var.default_bits().is_some()];
            flags.into_iter().for_each(|flag| out.flag(flag));
            out.uint(0, SPARE_FLAGS);
            write_descriptor(var.codec(), &mut out);
            out.bits(var.default_bits().unwrap_or_default());
        }
        out.as_bit_str().into()
    }

    pub fn write_manifest(&self, header: Header, body: BitStr<'_>) -> Bytes {
        let mut out = self.manifest_header(header, Features::NONE);
        out.blob(&[]);
        out.bits(body);
        out.to_bytes()
    }

    /// The facts about the vars that only a client with these features is told.
    pub fn manifest_extension(&self, features: Features) -> Vec<u8> {
        let mut out = Out::default();
        for (tag, record) in self.records(features) {
            out.uint(tag, 8);
            out.blob(&record);
        }
        out.as_bit_str().as_bytes().into()
    }

    /// The start of a manifest, up to where it is the same for all clients that have the same features.
    pub fn manifest_header(&self, header: Header, features: Features) -> Out {
        let (mut out, layout) = (Out::default(), self.layout());
        out.uint(VERSION.into(), 8);
        out.uint(features.bits().into(), 16);
        out.uint(header.number.into(), 16);
        out.flag(self.format.external);
        out.uint(self.format.id_bits, 5);
        out.uint(layout.entity_bits(), 5);
        out.uint(layout.max_players(), 16);
        out.uint(layout.user_id_bits(), 6);
        out.wide(header.session.process());
        out.wide(header.session.world());
        out.wide(header.clock.as_micros().try_into().unwrap_or(u64::MAX));
        out.uint(header.own_index, layout.player_bits());
        out.uint(wrap_user_id(header.own_user_id, layout), layout.user_id_bits());
        out
    }

    /// Reads the bytes of all of a manifest's messages. Offsets count from the start of those bytes.
    pub fn read_manifest(bytes: &[u8], notes: Option<&mut Vec<Note>>) -> Result<(Header, Self), DecodeError> {
        Self::read_manifest_for(Features::ALL, bytes, notes)
    }

    /// As `read_manifest`, for a client that has offered only some features.
    pub fn read_manifest_for(
        offered: Features,
        bytes: &[u8],
        notes: Option<&mut Vec<Note>>,
    ) -> Result<(Header, Self), DecodeError> {
        let mut fields = Fields::new(bytes, Layout::DEFAULT, notes);
        fields.checked("version", 8, Fault::UnsupportedVersion, |version| (version == VERSION.into()).then_some(()))?;
        let is_offered = |bits| (bits as u16 & !offered.bits() == 0).then_some(Features::known(bits as u16));
        let features = fields.checked("features", 16, Fault::UnsupportedVersion, is_offered)?;
        let number = fields.checked("manifest number", 16, Fault::OutOfRange, |n| (n != 0).then_some(n as u16))?;
        let lifecycle = if fields.flag("external")? { Lifecycle::External } else { Lifecycle::Managed };
        let id_bits =
            fields.checked("id bits", 5, Fault::OutOfRange, |bits| (1..=16).contains(&bits).then_some(bits))?;
        let layout = read_layout(&mut fields)?;
        fields.reader = fields.reader.with_layout(layout);
        let session = Session::new(fields.wide("process id")?, fields.wide("world id")?);
        let clock = Duration::from_micros(fields.wide("clock")?);
        let is_player = |index| layout.is_player(index).then_some(index);
        let own_index = fields.checked("own index", layout.player_bits(), Fault::OutOfRange, is_player)?;
        let own_user_id = fields.uint("user id", layout.user_id_bits())?;
        let extension = fields.blob("extension")?;
        let extension = Extension::read(extension.reader(bytes, layout), features)?;
        let within_limit = |count| (count as usize <= limits::VARS).then_some(count as u16);
        let class_count = fields.checked("count", COUNT_BITS, Fault::TooLong, within_limit)?;
        let classes = (0..class_count).map(|_| fields.text("name")).collect::<Result<_, _>>()?;

        let (contradiction, budget) = (fields.reader.error(Fault::BadManifest), Cell::new(limits::MANIFEST_CODECS));
        let count = fields.checked("count", COUNT_BITS, Fault::TooLong, within_limit)?;
        if Format::id_bits_for(count.into()) > id_bits {
            return Err(contradiction);
        }
        let vars = (0..count).map(|id| read_var(&mut fields, id, &extension, &budget)).collect::<Result<_, _>>()?;
        fields.finish()?;
        let mut schema = Self::new(layout, lifecycle, classes, vars).ok_or(contradiction)?;
        if !extension.agrees_with(&schema) {
            return Err(contradiction);
        }
        (schema.format.id_bits, schema.format.features) = (id_bits, features);
        Ok((Header { number, session, clock, own_index, own_user_id }, schema))
    }

    fn records(&self, features: Features) -> impl Iterator<Item = (u32, Vec<u8>)> {
        let requests = self.vars.iter().filter(|var| var.is_request() && features.contains(Features::CALLS));
        let requests = requests.filter_map(Var::id).flat_map(u16::to_le_bytes).collect();
        let real_time = real_time::write_record(if features.contains(Features::TICKS) { &self.vars } else { &[] });
        [(REQUESTS_TAG, requests), (REAL_TIME_TAG, real_time)].into_iter().filter(|(_, record)| !record.is_empty())
    }

    pub(crate) fn fits_a_manifest(&self) -> bool {
        let header = Header { number: 1, own_index: 1, ..Header::default() };
        let bytes = self.write_manifest(header, self.manifest_body().as_bit_str());
        bytes.len() + self.manifest_extension(Features::ALL).len() + HEADER_SLACK_BYTES <= limits::MANIFEST_BYTES
            && Self::read_manifest(&bytes, None).is_ok()
    }
}

fn read_layout(fields: &mut Fields<'_, '_>) -> Result<Layout, DecodeError> {
    let out_of_range = fields.reader.error(Fault::OutOfRange);
    let (entity_bits, max_players) = (fields.uint("entity bits", 5)?, fields.uint("max players", 16)?);
    let user_id_bits = fields.uint("user id bits", 6)?;
    Layout::new(max_players, entity_bits)
        .and_then(|layout| layout.with_user_id_bits(user_id_bits))
        .map_err(|_| out_of_range)
}

/// What the extension says of the vars, by id.
#[derive(Default)]
struct Extension {
    requests: BTreeSet<u16>,
    real_time: BTreeMap<u16, RealTime>,
}

impl Extension {
    /// It is records, each a tag and a blob. Those of other tags, or of features that are not in use, are passed over.
    fn read(mut reader: BitReader<'_>, features: Features) -> Result<Self, DecodeError> {
        let (has_calls, has_ticks) = (features.contains(Features::CALLS), features.contains(Features::TICKS));
        let mut extension = Self::default();
        while (has_calls || has_ticks) && reader.remaining() != 0 {
            let (tag, bytes) = (reader.read_uint(8)? as u32, reader.read_uint(16)?);
            let mut record = reader.split(8 * bytes as usize)?;
            while has_calls && tag == REQUESTS_TAG && record.remaining() != 0 {
                extension.requests.insert(record.read_uint(16)? as u16);
            }
            if has_ticks && tag == REAL_TIME_TAG {
                real_time::read_record(record, &mut extension.real_time)?;
            }
        }
        Ok(extension)
    }

    fn agrees_with(&self, schema: &Schema) -> bool {
        let var = |&id: &u16| schema.vars.get(usize::from(id));
        let is_whole = |request: &Var| {
            let is_reply = |reply: &Var| reply.is_no_sync() && !reply.is_client_owned();
            request.is_no_sync() && request.is_client_owned() && schema.reply_to(request).is_some_and(is_reply)
        };
        self.requests.iter().all(|id| var(id).is_some_and(is_whole))
            && self.real_time.keys().all(|id| var(id).is_some_and(real_time::is_consistent))
            && self.real_time.values().filter(|var| var.input).count() <= 1
    }
}

fn read_var(
    fields: &mut Fields<'_, '_>,
    id: u16,
    extension: &Extension,
    budget: &Cell<usize>,
) -> Result<Var, DecodeError> {
    let mut var = Declaration::new(fields.text("name")?);
    var.scope =
        fields.checked("scope", SCOPE_BITS, Fault::OutOfRange, |scope| Scope::ALL.get(scope as usize).copied())?;
    (var.no_sync, var.predictable) = (fields.flag("no sync")?, fields.flag("predictable")?);
    var.client_owned = fields.flag("client owned")?;
    let has_default = fields.flag("has default")?;
    fields.checked("spare", SPARE_FLAGS, Fault::UnsupportedVersion, |spare| (spare == 0).then_some(()))?;
    var.codec = read_descriptor(fields, budget)?;
    // Only a registry needs the reply's codec here. In a schema it is that of the reply's own var.
    var.reply = extension.requests.contains(&id).then_some(Descriptor::Nil);
    var.real_time = extension.real_time.get(&id).copied().unwrap_or_default();

    let (mut start, mut default) = (fields.reader, None);
    if has_default {
        var.codec.skip(&mut fields.reader)?;
        fields.note("default", start.position(), id.into());
        let (len, too_long) = (fields.reader.position() - start.position(), start.error(Fault::TooLong));
        if len > 8 * limits::VALUE_BYTES {
            return Err(too_long);
        }
        if !var.codec.is_nil_at(start) {
            let mut bits = BitWriter::growing();
            bits.write_rest_of(start.split(len)?).map_err(|_| too_long)?;
            default = Some(bits.as_bit_str().into());
        }
    }
    Ok(Var::new(var, start.layout(), id, default, None))
}
