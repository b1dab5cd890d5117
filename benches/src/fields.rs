//! Streams of bare integer fields.

use cityrp_net::Codec;
use cityrp_net::wire::{BitReader, BitWriter, DecodeError, EncodeError};
use fastrand::Rng;

/// The fields in each stream.
pub const FIELDS: usize = 16_384;

/// Widths of 1 to 32 bits in no order, and a value for each.
pub fn widths_and_values() -> (Vec<u8>, Vec<u32>) {
    let mut rng = Rng::with_seed(2);
    (0..FIELDS).map(|_| (rng.u8(1..=32), rng.u32(..))).map(|(bits, value)| (bits, value >> (32 - bits))).unzip()
}

/// Returns the number of bytes written.
#[inline(never)]
pub fn write_fields(widths: &[u8], values: &[u32], buffer: &mut [u8]) -> Result<usize, EncodeError> {
    let mut writer = BitWriter::new(buffer);
    for (&bits, &value) in widths.iter().zip(values) {
        writer.write_uint(value.into(), bits.into())?;
    }
    Ok(writer.as_bytes().len())
}

/// Fills `values`.
#[inline(never)]
pub fn read_fields(widths: &[u8], bytes: &[u8], values: &mut [u32]) -> Result<(), DecodeError> {
    let mut reader = BitReader::new(bytes);
    for (&bits, value) in widths.iter().zip(values) {
        *value = reader.read_uint(bits.into())? as u32;
    }
    Ok(())
}

/// Eight fields of constant width, in 93 bits.
#[derive(Clone, Copy, Codec, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Record {
    #[codec(bits = 13)]
    pub entity: u16,
    pub grounded: bool,
    #[codec(bits = 20)]
    pub x: u32,
    #[codec(bits = 20)]
    pub y: u32,
    #[codec(bits = 18)]
    pub z: u32,
    #[codec(bits = 11)]
    pub yaw: u16,
    #[codec(bits = 7)]
    pub health: u8,
    #[codec(bits = 3)]
    pub stance: u8,
}

/// As many records as make [`FIELDS`] fields.
pub fn records() -> Vec<Record> {
    let mut rng = Rng::with_seed(3);
    let record = |_| Record {
        entity: rng.u16(..1 << 13),
        grounded: rng.bool(),
        x: rng.u32(..1 << 20),
        y: rng.u32(..1 << 20),
        z: rng.u32(..1 << 18),
        yaw: rng.u16(..1 << 11),
        health: rng.u8(..1 << 7),
        stance: rng.u8(..1 << 3),
    };
    (0..FIELDS / 8).map(record).collect()
}

/// Returns the number of bytes written.
#[inline(never)]
pub fn write_records(records: &[Record], buffer: &mut [u8]) -> Result<usize, EncodeError> {
    let mut writer = BitWriter::new(buffer);
    for record in records {
        writer.write(record)?;
    }
    Ok(writer.as_bytes().len())
}

/// Fills `records`.
#[inline(never)]
pub fn read_records(bytes: &[u8], records: &mut [Record]) -> Result<(), DecodeError> {
    let mut reader = BitReader::new(bytes);
    for record in records {
        *record = reader.read()?;
    }
    Ok(())
}
