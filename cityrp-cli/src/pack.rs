//! `cityrp pack`: the engine's primitives, to bits and back.

use std::io::{BufRead, Write};

use anyhow::{Context, Result, bail, ensure};
use cityrp_net::wire::{BitReader, BitWriter};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::input::Lines;

#[derive(Deserialize)]
struct Line {
    ops: Vec<Op>,
    hex: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Op {
    op: Primitive,
    #[serde(skip_serializing_if = "Option::is_none")]
    bits: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    len: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bits_hex: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hex: Option<String>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Primitive {
    Bit,
    Uint,
    Int,
    Float,
    Double,
    String,
    Data,
    Normal,
    Vec3Coord,
    Angles,
}

pub fn run(mut lines: Lines<impl BufRead>, decode: bool, out: &mut dyn Write) -> Result<()> {
    while let Some(line) = lines.read()? {
        let result = if decode { unpack(line) } else { pack(&line) };
        writeln!(out, "{}", result.with_context(|| lines.position())?)?;
        // Another program may wait for each answer before it asks again.
        out.flush()?;
    }
    Ok(())
}

fn pack(line: &Line) -> Result<Json> {
    let mut writer = BitWriter::growing();
    for (op, number) in line.ops.iter().zip(1..) {
        op.write(&mut writer).with_context(|| format!("op {number}"))?;
    }
    Ok(json!({ "bit_len": writer.bit_len(), "hex": hex::encode(writer.as_bytes()) }))
}

fn unpack(mut line: Line) -> Result<Json> {
    let bytes = bytes(line.hex.as_deref())?;
    let mut reader = BitReader::new(&bytes);
    for (op, number) in line.ops.iter_mut().zip(1..) {
        op.read(&mut reader).with_context(|| format!("op {number}"))?;
    }
    reader.finish()?;
    Ok(json!({ "ops": line.ops }))
}

fn bytes(hex: Option<&str>) -> Result<Vec<u8>> {
    hex::decode(hex.context("\"hex\" is missing")?).context("\"hex\"")
}

fn pattern<const BYTES: usize>(digits: Option<&Json>) -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    let is_read = digits.and_then(Json::as_str).is_some_and(|digits| hex::decode_to_slice(digits, &mut bytes).is_ok());
    ensure!(is_read, "\"bits_hex\" must have {} hex digits for each number", 2 * BYTES);
    Ok(bytes)
}

impl Op {
    fn width(&self) -> Result<u32> {
        self.bits.filter(|bits| (1..=32).contains(bits)).context("\"bits\" must be 1 to 32")
    }

    fn triple(&self) -> Result<[f32; 3]> {
        let Some([x, y, z]) = self.bits_hex.as_ref().and_then(Json::as_array).map(Vec::as_slice) else {
            bail!("\"bits_hex\" must list three floats");
        };
        Ok([pattern(Some(x))?, pattern(Some(y))?, pattern(Some(z))?].map(f32::from_be_bytes))
    }

    fn write(&self, writer: &mut BitWriter<Vec<u8>>) -> Result<()> {
        let value = || self.value.context("\"value\" is missing");
        Ok(match self.op {
            Primitive::Bit => writer.write_uint(value()? as u64, 1),
            Primitive::Uint => writer.write_uint(value()? as u64, self.width()?),
            Primitive::Int => writer.write_int(value()?, self.width()?),
            Primitive::Float => writer.write_f32(f32::from_be_bytes(pattern(self.bits_hex.as_ref())?)),
            Primitive::Double => writer.write_f64(f64::from_be_bytes(pattern(self.bits_hex.as_ref())?)),
            Primitive::String => writer.write_string(&bytes(self.hex.as_deref())?),
            Primitive::Data => writer.write_bytes(&bytes(self.hex.as_deref())?),
            Primitive::Normal => writer.write_engine_normal(self.triple()?),
            Primitive::Vec3Coord | Primitive::Angles => writer.write_engine_coords(self.triple()?),
        }?)
    }

    fn read(&mut self, reader: &mut BitReader<'_>) -> Result<()> {
        let float = |value: f32| Json::from(hex::encode(value.to_be_bytes()));
        match self.op {
            Primitive::Bit => self.value = Some(reader.read_bool()?.into()),
            Primitive::Uint => self.value = Some(reader.read_uint(self.width()?)? as i64),
            Primitive::Int => self.value = Some(reader.read_int(self.width()?)?),
            Primitive::Float => self.bits_hex = Some(float(reader.read_f32()?)),
            Primitive::Double => self.bits_hex = Some(hex::encode(reader.read_f64()?.to_be_bytes()).into()),
            Primitive::String => self.hex = Some(hex::encode(reader.read_string()?)),
            Primitive::Data => {
                // A line that was written for packing gives the length by its bytes.
                let len = self.len.or(self.hex.as_ref().map(|hex| hex.len() / 2)).context("\"len\" is missing")?;
                self.hex = Some(hex::encode(reader.read_vec(len)?));
            }
            Primitive::Normal => self.bits_hex = Some(json!(reader.read_engine_normal()?.map(float))),
            Primitive::Vec3Coord | Primitive::Angles => {
                self.bits_hex = Some(json!(reader.read_engine_coords()?.map(float)))
            }
        }
        Ok(())
    }
}
