//! Bare fields, against bitter, bitbuffer and serialize-official. All put the bits in the same order, so the bytes
//! must be equal.

use std::hint::black_box;

use bitbuffer::{BitReadBuffer, BitReadStream, BitWriteStream, LittleEndian};
use bitter::{BitReader, BitWriter, LittleEndianReader, LittleEndianWriter};
use cityrp_benches::fields::{self, FIELDS, Record};
use serialize::{ReadStream, Stream, WriteStream};

use crate::race::{Contender, race};
use crate::report::Figure;
use crate::structs::SLACK_BYTES;

const BUFFER_BYTES: usize = 4 * FIELDS + 8;

pub fn figures() -> Vec<Figure> {
    let ((widths, values), records) = (fields::widths_and_values(), fields::records());
    let (widths, values, records) = (&widths[..], &values[..], &records[..]);
    let field_bytes = &written(|buffer| fields::write_fields(widths, values, buffer).unwrap());
    let record_bytes = &written(|buffer| fields::write_records(records, buffer).unwrap());

    let (padded_fields, padded_records) = (&padded(field_bytes), &padded(record_bytes));

    let read_fields = vec![
        reader("cityrp", field_bytes, values, |bytes, out| fields::read_fields(widths, bytes, out).ok()),
        reader("bitter, manual refill", field_bytes, values, |bytes, out| bitter_fields::<false>(widths, bytes, out)),
        reader("bitter, manual refill for each field", field_bytes, values, |bytes, out| {
            bitter_fields::<true>(widths, bytes, out)
        }),
        reader("bitbuffer", field_bytes, values, |bytes, out| bitbuffer_fields(widths, bytes, out).ok()),
        reader("serialize-official", padded_fields, values, |bytes, out| serialize_fields(widths, bytes, out)),
    ];
    let write_fields = vec![
        writer("cityrp", field_bytes, |buffer| fields::write_fields(widths, values, buffer).unwrap()),
        writer("bitter", field_bytes, |buffer| bitter_write(buffer, |out| put_fields(widths, values, out))),
        writer("bitbuffer", field_bytes, |buffer| bitbuffer_write(buffer, |out| put_fields(widths, values, out))),
        writer("bitbuffer, to a slice", field_bytes, |buffer| {
            bitbuffer_write_slice(buffer, |out| put_fields(widths, values, out))
        }),
        writer("serialize-official", field_bytes, |buffer| {
            serialize_write(buffer, |out| put_fields(widths, values, out))
        }),
    ];
    let read_records = vec![
        reader("cityrp", record_bytes, records, |bytes, out| fields::read_records(bytes, out).ok()),
        reader("bitter, manual refill", record_bytes, records, bitter_records),
        reader("bitbuffer", record_bytes, records, |bytes, out| bitbuffer_records(bytes, out).ok()),
        reader("bitbuffer, fused by hand", record_bytes, records, |bytes, out| bitbuffer_fused(bytes, out).ok()),
        reader("serialize-official, in a group", padded_records, records, serialize_records),
    ];
    let write_records = vec![
        writer("cityrp", record_bytes, |buffer| fields::write_records(records, buffer).unwrap()),
        writer("bitter", record_bytes, |buffer| bitter_write(buffer, |out| put_records(records, out))),
        writer("bitbuffer", record_bytes, |buffer| bitbuffer_write(buffer, |out| put_records(records, out))),
        writer("bitbuffer, to a slice", record_bytes, |buffer| {
            bitbuffer_write_slice(buffer, |out| put_records(records, out))
        }),
        writer("bitbuffer, derived", record_bytes, |buffer| {
            bitbuffer_write(buffer, |out| records.iter().for_each(|&it| out.write(&BitbufferRecord::from(it)).unwrap()))
        }),
        writer("serialize-official", record_bytes, |buffer| serialize_write(buffer, |out| put_records(records, out))),
        writer("bitter, fused by hand", record_bytes, |buffer| {
            bitter_write(buffer, |out| put_fused(records, |word, bits| out.write_bits(bits, word).unwrap()))
        }),
        writer("bitbuffer, fused by hand", record_bytes, |buffer| {
            bitbuffer_write(buffer, |out| put_fused(records, |word, bits| out.write_int(word, bits as usize).unwrap()))
        }),
        writer("bitbuffer, fused by hand, to a slice", record_bytes, |buffer| {
            bitbuffer_write_slice(buffer, |out| {
                put_fused(records, |word, bits| out.write_int(word, bits as usize).unwrap());
            })
        }),
        writer("serialize-official, fused by hand", record_bytes, |buffer| {
            serialize_write(buffer, |out| put_thirds(records, out))
        }),
    ];
    vec![
        race("read, run-time widths", 1.3, FIELDS, read_fields),
        race("write, run-time widths", 3.0, FIELDS, write_fields),
        race("read, constant widths", 0.95, FIELDS, read_records),
        race("write, constant widths", 3.0, FIELDS, write_records),
    ]
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> usize) -> Vec<u8> {
    let mut buffer = vec![0; BUFFER_BYTES];
    let len = write(&mut buffer);
    buffer[..len].into()
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0; SLACK_BYTES]].concat()
}

fn writer<'a>(name: &'static str, expected: &[u8], write: impl Fn(&mut Vec<u8>) -> usize + 'a) -> Contender<'a> {
    assert!(written(&write) == expected, "{name} wrote other bytes");
    let mut buffer = vec![0; BUFFER_BYTES];
    (name, Box::new(move || _ = black_box(write(black_box(&mut buffer)))))
}

fn reader<'a, T: Clone + Default + PartialEq + 'a>(
    name: &'static str,
    bytes: &'a [u8],
    expected: &[T],
    read: impl Fn(&[u8], &mut [T]) -> Option<()> + 'a,
) -> Contender<'a> {
    let mut out = vec![T::default(); expected.len()];
    assert!(read(bytes, &mut out).is_some() && out == expected, "{name} read other values");
    (name, Box::new(move || read(black_box(bytes), black_box(&mut out)).unwrap()))
}

/// Whether to refill only when the bits run out is the caller's choice, so both ways compete.
#[inline(never)]
fn bitter_fields<const ALWAYS_REFILLS: bool>(widths: &[u8], bytes: &[u8], values: &mut [u32]) -> Option<()> {
    let mut reader = LittleEndianReader::new(bytes);
    for (&bits, value) in widths.iter().zip(values) {
        let bits = u32::from(bits);
        if ALWAYS_REFILLS || reader.lookahead_bits() < bits {
            reader.refill_lookahead();
            (reader.lookahead_bits() >= bits).then_some(())?;
        }
        *value = take(&mut reader, bits) as u32;
    }
    Some(())
}

#[inline(always)]
fn take(reader: &mut LittleEndianReader<'_>, bits: u32) -> u64 {
    let value = reader.peek(bits);
    reader.consume(bits);
    value
}

#[inline(never)]
fn bitter_records(bytes: &[u8], records: &mut [Record]) -> Option<()> {
    let reader = &mut LittleEndianReader::new(bytes);
    reader.has_bits_remaining(93 * records.len()).then_some(())?;
    for record in records {
        reader.refill_lookahead();
        record.entity = take(reader, 13) as u16;
        record.grounded = take(reader, 1) == 1;
        record.x = take(reader, 20) as u32;
        record.y = take(reader, 20) as u32;
        reader.refill_lookahead();
        record.z = take(reader, 18) as u32;
        record.yaw = take(reader, 11) as u16;
        record.health = take(reader, 7) as u8;
        record.stance = take(reader, 3) as u8;
    }
    Some(())
}

#[inline(never)]
fn bitbuffer_fields(widths: &[u8], bytes: &[u8], values: &mut [u32]) -> bitbuffer::Result<()> {
    let mut stream = BitReadStream::new(BitReadBuffer::new(bytes, LittleEndian));
    for (&bits, value) in widths.iter().zip(values) {
        *value = stream.read_int(bits.into())?;
    }
    Ok(())
}

/// Its derive checks the bounds once for a struct.
#[derive(bitbuffer::BitRead, bitbuffer::BitWrite)]
struct BitbufferRecord {
    #[size = 13]
    entity: u16,
    grounded: bool,
    #[size = 20]
    x: u32,
    #[size = 20]
    y: u32,
    #[size = 18]
    z: u32,
    #[size = 11]
    yaw: u16,
    #[size = 7]
    health: u8,
    #[size = 3]
    stance: u8,
}

impl From<Record> for BitbufferRecord {
    #[inline(always)]
    fn from(Record { entity, grounded, x, y, z, yaw, health, stance }: Record) -> Self {
        Self { entity, grounded, x, y, z, yaw, health, stance }
    }
}

#[inline(never)]
fn bitbuffer_records(bytes: &[u8], records: &mut [Record]) -> bitbuffer::Result<()> {
    let mut stream = BitReadStream::new(BitReadBuffer::new(bytes, LittleEndian));
    for record in records {
        let BitbufferRecord { entity, grounded, x, y, z, yaw, health, stance } = stream.read()?;
        *record = Record { entity, grounded, x, y, z, yaw, health, stance };
    }
    Ok(())
}

#[inline(never)]
fn bitbuffer_fused(bytes: &[u8], records: &mut [Record]) -> bitbuffer::Result<()> {
    let mut stream = BitReadStream::new(BitReadBuffer::new(bytes, LittleEndian));
    for record in records {
        let (low, high): (u64, u64) = (stream.read_int(54)?, stream.read_int(39)?);
        *record = Record {
            entity: low as u16 & 0x1fff,
            grounded: low >> 13 & 1 == 1,
            x: (low >> 14) as u32 & 0xf_ffff,
            y: (low >> 34) as u32,
            z: high as u32 & 0x3_ffff,
            yaw: (high >> 18) as u16 & 0x7ff,
            health: (high >> 29) as u8 & 0x7f,
            stance: (high >> 36) as u8,
        };
    }
    Ok(())
}

#[inline(never)]
fn serialize_fields(widths: &[u8], padded: &[u8], values: &mut [u32]) -> Option<()> {
    let mut stream = ReadStream::new(padded, padded.len() - SLACK_BYTES);
    widths.iter().zip(values).try_for_each(|(&bits, value)| stream.serialize_bits(value, bits.into()).ok())
}

#[inline(never)]
fn serialize_records(padded: &[u8], records: &mut [Record]) -> Option<()> {
    let mut reader = serialize::BitReader::new(padded, padded.len() - SLACK_BYTES);
    (reader.bits_remaining() >= 93 * records.len() as u64).then_some(())?;
    for record in records {
        let [entity, grounded, x, y, z, yaw, health, stance] = reader.read_bits_group(&[13, 1, 20, 20, 18, 11, 7, 3]);
        let (entity, yaw, health, stance) = (entity as u16, yaw as u16, health as u8, stance as u8);
        *record = Record { entity, grounded: grounded == 1, x, y, z, yaw, health, stance };
    }
    Some(())
}

/// A peer's writer.
trait Put {
    fn put(&mut self, value: u32, bits: u8);
}

impl Put for LittleEndianWriter<&mut Vec<u8>> {
    #[inline(always)]
    fn put(&mut self, value: u32, bits: u8) {
        self.write_bits(bits.into(), value.into()).unwrap();
    }
}

impl Put for BitWriteStream<'_, LittleEndian> {
    #[inline(always)]
    fn put(&mut self, value: u32, bits: u8) {
        self.write_int(value, bits.into()).unwrap();
    }
}

impl Put for WriteStream<'_> {
    #[inline(always)]
    fn put(&mut self, mut value: u32, bits: u8) {
        let Ok(()) = self.serialize_bits(&mut value, bits.into());
    }
}

#[inline(always)]
fn put_fields(widths: &[u8], values: &[u32], out: &mut impl Put) {
    widths.iter().zip(values).for_each(|(&bits, &value)| out.put(value, bits));
}

#[inline(always)]
fn put_records(records: &[Record], out: &mut impl Put) {
    for record in records {
        out.put(record.entity.into(), 13);
        out.put(record.grounded.into(), 1);
        out.put(record.x, 20);
        out.put(record.y, 20);
        out.put(record.z, 18);
        out.put(record.yaw.into(), 11);
        out.put(record.health.into(), 7);
        out.put(record.stance.into(), 3);
    }
}

/// A record as words of 54 and 39 bits. Unlike cityrp, it takes on trust that each field fits its width.
#[inline(always)]
fn fused(&Record { entity, grounded, x, y, z, yaw, health, stance }: &Record) -> (u64, u64) {
    let low = u64::from(entity) | u64::from(grounded) << 13 | u64::from(x) << 14 | u64::from(y) << 34;
    (low, u64::from(z) | u64::from(yaw) << 18 | u64::from(health) << 29 | u64::from(stance) << 36)
}

#[inline(always)]
fn put_fused(records: &[Record], mut put: impl FnMut(u64, u32)) {
    for (low, high) in records.iter().map(fused) {
        put(low, 54);
        put(high, 39);
    }
}

/// For a writer that takes no more than 32 bits at once.
#[inline(always)]
fn put_thirds(records: &[Record], out: &mut impl Put) {
    for (low, high) in records.iter().map(fused) {
        out.put(low as u32, 32);
        out.put((low >> 32 | high << 22) as u32, 32);
        out.put((high >> 10) as u32, 29);
    }
}

#[inline(never)]
fn serialize_write(buffer: &mut [u8], write: impl Fn(&mut WriteStream<'_>)) -> usize {
    let mut stream = WriteStream::new(buffer);
    write(&mut stream);
    stream.flush();
    stream.data().len()
}

#[inline(never)]
fn bitter_write(buffer: &mut Vec<u8>, write: impl Fn(&mut LittleEndianWriter<&mut Vec<u8>>)) -> usize {
    buffer.clear();
    let mut writer = LittleEndianWriter::new(buffer);
    write(&mut writer);
    writer.flush().unwrap();
    writer.get_ref().len()
}

#[inline(never)]
fn bitbuffer_write(buffer: &mut Vec<u8>, write: impl Fn(&mut BitWriteStream<'_, LittleEndian>)) -> usize {
    buffer.clear();
    let mut stream = BitWriteStream::new(buffer, LittleEndian);
    write(&mut stream);
    stream.byte_len()
}

#[inline(never)]
fn bitbuffer_write_slice(buffer: &mut [u8], write: impl Fn(&mut BitWriteStream<'_, LittleEndian>)) -> usize {
    let mut stream = BitWriteStream::from_slice(buffer, LittleEndian);
    write(&mut stream);
    stream.byte_len()
}
