//! Every field of a message, with its offset, width, bits and meaning.

use std::io::{self, Write};

use cityrp_net::wire::frame::{Note, Place, ToClient};
use cityrp_net::{Client, Layout, Schema};
use serde_json::{Value as Json, json};

use super::{kind_name, place_name, value_at};
use crate::json;

/// The most bits of one field that are shown to people.
const SHOWN_BITS: usize = 32;

#[derive(Default)]
pub(super) struct Explainer {
    manifest: Vec<u8>,
}

impl Explainer {
    /// Writes all that can be read, and leaves it to the client to report a fault.
    pub(super) fn write(
        &mut self,
        client: &Client,
        number: u64,
        message: &[u8],
        as_json: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut notes = Vec::new();
        let read = ToClient::read(client.schema().format(), message, &mut Vec::new(), Some(&mut notes));
        let head = json!({ "message": number, "kind": kind_name(message), "bytes": message.len() });
        write_fields(head, fields(message, &notes, Some(client.schema())), as_json, out)?;
        let Ok(ToClient::Manifest { last, part }) = read else { return Ok(()) };
        self.manifest.extend_from_slice(part);
        if last {
            let (bytes, mut notes) = (std::mem::take(&mut self.manifest), Vec::new());
            let schema = Schema::read_manifest(&bytes, Some(&mut notes)).ok().map(|(_, schema)| schema);
            let head = json!({ "message": number, "kind": "the whole manifest", "bytes": bytes.len() });
            write_fields(head, fields(&bytes, &notes, schema.as_ref()), as_json, out)?;
        }
        Ok(())
    }
}

/// The fields that `notes` lists. Vars are named by `schema`, if there is one.
pub fn fields(bytes: &[u8], notes: &[Note], schema: Option<&Schema>) -> Vec<Json> {
    let field = |note: &Note| {
        let (start, end) = (note.span.start as usize, note.span.end as usize);
        let bits: String = (start..end).map(|at| if bytes[at / 8] >> (at % 8) & 1 == 1 { '1' } else { '0' }).collect();
        json!({ "offset": start, "width": end - start, "bits": bits, "field": note.name, "meaning": meaning(bytes, note, schema) })
    };
    notes.iter().map(field).collect()
}

fn meaning(bytes: &[u8], note: &Note, schema: Option<&Schema>) -> Json {
    let var = schema.and_then(|schema| schema.vars().get(note.number as usize));
    match (note.name, var) {
        ("kind", _) => kind_name(bytes).into(),
        ("var", Some(var)) => var.name().into(),
        ("value" | "default", Some(var)) => value_at(bytes, note.span, var),
        ("removal" | "creation" | "sets on" | "clears on", _) => place_name(Place(note.number as u32)).into(),
        ("name" | "reason" | "text", _) => {
            let text = cityrp_net::Descriptor::string(255).decode(&mut note.span.reader(bytes, Layout::DEFAULT));
            json!(text.unwrap_or_default())
        }
        ("first step" | "last step" | "float member", _) => f64::from_bits(note.number).into(),
        ("process id" | "world id", _) => note.number.to_string().into(),
        ("member", _) => (note.number as i64).into(),
        ("end of list" | "padding" | "manifest bytes" | "extension" | "default", _) => Json::Null,
        _ => note.number.into(),
    }
}

fn write_fields(mut head: Json, fields: Vec<Json>, as_json: bool, out: &mut dyn Write) -> io::Result<()> {
    if as_json {
        head["fields"] = fields.into();
        return writeln!(out, "{}", json::line(&head));
    }
    writeln!(out, "{} {}, {} bytes", head["message"], text(&head["kind"]), head["bytes"])?;
    out.write_all(table(&fields).as_bytes())
}

fn text(json: &Json) -> String {
    json.as_str().unwrap_or_default().to_owned()
}

pub fn table(fields: &[Json]) -> String {
    let mut table = format!("  offset  width  {:SHOWN_BITS$}   field\n", "bits, first to last");
    for field in fields {
        let (mut bits, name) = (text(&field["bits"]), text(&field["field"]));
        if bits.len() > SHOWN_BITS {
            bits.replace_range(SHOWN_BITS.., "…");
        }
        let meaning =
            if field["meaning"].is_null() { String::new() } else { format!(": {}", json::line(&field["meaning"])) };
        let [offset, width] = ["offset", "width"].map(|key| field[key].to_string());
        table += &format!("  {offset:>6}  {width:>5}  {bits:0$}  {name}{meaning}\n", SHOWN_BITS + 1);
    }
    table
}
