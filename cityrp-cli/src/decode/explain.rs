//! Every field of a message, with its offset, width, bits and meaning.

use std::io::{self, Write};

use cityrp_net::wire::frame::compact::{Inspection, Site};
use cityrp_net::wire::frame::{Kind, Note, Place, ToClient};
use cityrp_net::{Client, Layout, Schema};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::datagram::{Datagram, Fate, drop_name};
use super::patches::{self, Part};
use super::{Head, kind_name, place_name, value_at};
use crate::json::{self, Array, Shown};

/// The most bits of one field that are shown to people.
const SHOWN_BITS: usize = 32;

#[derive(Default)]
pub(super) struct Explainer {
    manifest: Vec<u8>,
}

#[derive(Serialize)]
struct Explanation<F> {
    #[serde(flatten)]
    head: Head,
    fields: F,
}

#[derive(Serialize)]
pub struct Field<'a> {
    offset: usize,
    width: usize,
    bits: String,
    field: &'static str,
    meaning: Option<Meaning<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Meaning<'a> {
    Plain(Json),
    Value(Shown<'a>),
    Named { var: &'a str, value: Shown<'a> },
}

impl Explainer {
    /// Writes all that can be read, and leaves it to the client to report a fault.
    pub(super) fn write(
        &mut self,
        client: &Client,
        head: Head,
        message: &[u8],
        as_json: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        // Growing would hold the notes twice over, and few messages have more than two fields to a byte.
        let mut notes = Vec::with_capacity(2 * message.len());
        let Inspection { body: read, values, .. } = client.inspect(message, Some(&mut notes));
        write_fields(head.clone(), || fields(&values, &notes, Some(client.schema())), as_json, out)?;
        drop(notes);
        let Ok(ToClient::Manifest { last, part }) = read else { return Ok(()) };
        self.manifest.extend_from_slice(part);
        if last {
            let (bytes, mut notes) = (std::mem::take(&mut self.manifest), Vec::new());
            let schema = Schema::read_manifest(&bytes, Some(&mut notes)).ok().map(|(_, schema)| schema);
            let head = Head { kind: "the whole manifest".into(), bytes: bytes.len(), ..head };
            write_fields(head, || fields(&bytes, &notes, schema.as_ref()), as_json, out)?;
        }
        Ok(())
    }
}

pub(super) fn write_datagram(
    schema: &Schema,
    mut head: Head,
    datagram: &Datagram<'_>,
    as_json: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    match &datagram.fate {
        Fate::Applied(_) => {}
        Fate::Dropped(error) => head.kind += &format!(" (dropped as {})", drop_name(error)),
        Fate::Lost => head.kind += " (lost)",
    }
    write_fields(head, || fields(&datagram.values, &datagram.notes, Some(schema)), as_json, out)
}

/// The fields that `notes` lists. Vars are named by `schema`, if there is one.
pub fn fields<'a>(bytes: &'a [u8], notes: &'a [Note], schema: Option<&'a Schema>) -> impl Iterator<Item = Field<'a>> {
    let is_patch = notes.first().is_some_and(|note| note.name == "kind") && Kind::of(bytes) == Some(Kind::Patch);
    let parts = schema.filter(|_| is_patch).map(|schema| patches::parts(bytes, notes, schema)).unwrap_or_default();
    let mut last_end = 0;
    notes.iter().map(move |note| {
        // What differences lead to takes no bits of the message.
        let (start, end) = if note.name == "becomes" {
            (last_end, last_end)
        } else {
            (note.span.start as usize, note.span.end as usize)
        };
        last_end = end;
        let bits = (start..end).map(|at| if bytes[at / 8] >> (at % 8) & 1 == 1 { '1' } else { '0' }).collect();
        let meaning = match parts.get(&start).zip(schema) {
            Some((&Part::Name(name), _)) => Some(Meaning::Plain(name.into())),
            Some((&Part::Value(codec), schema)) => {
                Some(Meaning::Value(Shown::encoded(note.span.reader(bytes, schema.layout()), codec)))
            }
            None => meaning(bytes, note, schema),
        };
        Field { offset: start, width: end - start, bits, field: note.name, meaning }
    })
}

fn meaning<'a>(bytes: &'a [u8], note: &Note, schema: Option<&'a Schema>) -> Option<Meaning<'a>> {
    let var = schema.and_then(|schema| schema.vars().get(note.number as usize));
    let plain = match (note.name, var) {
        ("kind", _) => kind_name(bytes).into(),
        ("var" | "passed over", Some(var)) => var.name().into(),
        ("value" | "default", Some(var)) => {
            let value = value_at(bytes, note.span, var);
            return (!value.is_nil()).then_some(Meaning::Value(value));
        }
        ("becomes", Some(var)) => {
            return Some(Meaning::Named { var: var.name(), value: value_at(bytes, note.span, var) });
        }
        ("code for", _) => site_name(Site::numbered(note.number as u32), schema).into(),
        ("warm group on" | "cold group on", _) => place_name(Place(note.number as u32)).into(),
        ("removal" | "creation" | "sets on" | "clears on" | "patches on", _) => {
            place_name(Place(note.number as u32)).into()
        }
        ("op", _) => ["end", "change", "remove", "insert"][note.number as usize].into(),
        ("state of" | "warm state of" | "cold state of", _) => place_name(Place(note.number as u32)).into(),
        ("window", _) => note.number.to_string().into(),
        ("name" | "reason" | "text", _) => {
            let text = cityrp_net::Descriptor::string(255).decode(&mut note.span.reader(bytes, Layout::DEFAULT));
            json!(text.unwrap_or_default())
        }
        ("first step" | "last step" | "float member", _) => f64::from_bits(note.number).into(),
        ("process id" | "world id", _) => note.number.to_string().into(),
        ("member" | "difference", _) => (note.number as i64).into(),
        ("end of list" | "padding" | "manifest bytes" | "extension" | "default" | "key", _) => Json::Null,
        _ => note.number.into(),
    };
    (!plain.is_null()).then_some(Meaning::Plain(plain))
}

fn site_name(site: Site, schema: Option<&Schema>) -> String {
    let var = site.var().and_then(|id| schema?.vars().get(id as usize));
    var.map_or_else(|| site.to_string(), |var| format!("{}, {site}", var.name()))
}

fn write_fields<'a, I: Iterator<Item = Field<'a>>>(
    head: Head,
    fields: impl Fn() -> I,
    as_json: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    if as_json {
        return json::write_line(out, &Explanation { head, fields: Array(fields) });
    }
    writeln!(out, "{head}")?;
    write_table(fields(), out)
}

pub fn write_table<'a>(fields: impl Iterator<Item = Field<'a>>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "  offset  width  {:SHOWN_BITS$}   field", "bits, first to last")?;
    for Field { offset, width, mut bits, field, meaning } in fields {
        if bits.len() > SHOWN_BITS {
            bits.replace_range(SHOWN_BITS.., "…");
        }
        write!(out, "  {offset:>6}  {width:>5}  {bits:0$}  {field}", SHOWN_BITS + 1)?;
        if let Some(meaning) = meaning {
            write!(out, ": ")?;
            json::write(out, &meaning)?;
        }
        writeln!(out)?;
    }
    Ok(())
}
