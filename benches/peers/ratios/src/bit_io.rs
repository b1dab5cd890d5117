//! Bare fields, against bitter and bitbuffer. All three put the bits in the same order, so the bytes must be equal.

use std::hint::black_box;

use bitbuffer::{BitReadBuffer, BitReadStream, BitWriteStream, LittleEndian};
use bitter::{BitReader, BitWriter, LittleEndianReader, LittleEndianWriter};
use cityrp_benches::fields::{self, FIELDS, Record};

use crate::race::{Contender, race, race_against};
use crate::report::Figure;

const BUFFER_BYTES: usize = 4 * FIELDS + 8;

pub fn figures() -> Vec<Figure> {
    let ((widths, values), records) = (fields::widths_and_values(), fields::records());
    let (widths, values, records) = (&widths[..], &values[..], &records[..]);
    let field_bytes = &written(|buffer| fields::write_fields(widths, values, buffer).unwrap());
    let record_bytes = &written(|buffer| fields::write_records(records, buffer).unwrap());

    let read_fields = vec![
        reader("cityrp", field_bytes, values, |bytes, out| fields::read_fields(widths, bytes, out).ok()),
        reader("bitter, manual refill", field_bytes, values, |bytes, out| bitter_fields::<false>(widths, bytes, out)),
        reader("bitter, manual refill for each field", field_bytes, values, |bytes, out| {
            bitter_fields::<true>(widths, bytes, out)
        }),
        reader("bitbuffer", field_bytes, values, |bytes, out| bitbuffer_fields(widths, bytes, out).ok()),
    ];
    let write_fields = vec![
        writer("cityrp", field_bytes, |buffer| fields::write_fields(widths, values, buffer).unwrap()),
        writer("bitter", field_bytes, |buffer| bitter_write(buffer, |out| put_fields(widths, values, out))),
        writer("bitbuffer", field_bytes, |buffer| bitbuffer_write(buffer, |out| put_fields(widths, values, out))),
        writer("bitbuffer, to a slice", field_bytes, |buffer| {
            bitbuffer_write_slice(buffer, |out| put_fields(widths, values, out))
        }),
    ];
    let read_records = vec![
        reader("cityrp", record_bytes, records, |bytes, out| fields::read_records(bytes, out).ok()),
        reader("bitter, manual refill", record_bytes, records, bitter_records),
        reader("bitbuffer", record_bytes, records, |bytes, out| bitbuffer_records(bytes, out).ok()),
    ];
    let write_records = vec![
        writer("cityrp", record_bytes, |buffer| fields::write_records(records, buffer).unwrap()),
        writer("bitter", record_bytes, |buffer| bitter_write(buffer, |out| put_records(records, out))),
        writer("bitbuffer", record_bytes, |buffer| bitbuffer_write(buffer, |out| put_records(records, out))),
        writer("bitbuffer, to a slice", record_bytes, |buffer| {
            bitbuffer_write_slice(buffer, |out| put_records(records, out))
        }),
    ];
    vec![
        race_against("bitter", "read, run-time widths", 1.3, FIELDS, read_fields),
        race("write, run-time widths", 3.0, FIELDS, write_fields),
        race_against("bitter", "read, constant widths", 0.95, FIELDS, read_records),
        race("write, constant widths", 3.0, FIELDS, write_records),
    ]
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> usize) -> Vec<u8> {
    let mut buffer = vec![0; BUFFER_BYTES];
    let len = write(&mut buffer);
    buffer[..len].into()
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
#[derive(bitbuffer::BitRead)]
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

#[inline(never)]
fn bitbuffer_records(bytes: &[u8], records: &mut [Record]) -> bitbuffer::Result<()> {
    let mut stream = BitReadStream::new(BitReadBuffer::new(bytes, LittleEndian));
    for record in records {
        let BitbufferRecord { entity, grounded, x, y, z, yaw, health, stance } = stream.read()?;
        *record = Record { entity, grounded, x, y, z, yaw, health, stance };
    }
    Ok(())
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
