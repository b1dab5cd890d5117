//! The tables and examples of `spec/` against the code.

use std::collections::BTreeSet;

use cityrp_cli::decode::explain;
use cityrp_net::wire::frame::datagram::{Ack, ReadState};
use cityrp_net::wire::frame::{Kind, ToClient, ToServer};
use cityrp_net::wire::{BitReader, BitWriter, limits};
use cityrp_net::*;

use super::spec_features::{cases, client_under, features};
use super::spec_vectors::{bytes, client_with, codec, vectors};
use super::*;

/// The cells, without backticks, of every table on a page that has this header.
pub fn rows(page: &str, header: &str) -> Vec<Vec<String>> {
    let text = spec(page);
    let tables = text.split("\n\n").filter(|block| block.starts_with(header));
    let cells = |line: &str| line.trim_matches('|').split('|').map(|cell| cell.trim().replace('`', "")).collect();
    let rows: Vec<_> = tables.flat_map(|table| table.lines().skip(2)).map(cells).collect();
    assert!(!rows.is_empty(), "{page} has no table {header}");
    rows
}

/// Checks that a table numbers `names` in order from `first`.
pub fn assert_numbers(page: &str, header: &str, first: usize, names: impl IntoIterator<Item = String>) {
    let listed: Vec<_> = rows(page, header).into_iter().map(|row| (row[0].parse().unwrap(), row[1].clone())).collect();
    assert_eq!(listed, (first..).zip(names).collect::<Vec<_>>());
}

#[test]
fn every_codec_has_its_id_and_an_example_from_the_vectors() {
    let (cases, examples) = (vectors("values").1, rows("codecs.md", "| codec | value | bits |"));
    let is_example = |case: &Json, row: &[String]| {
        case["codec"] == row[0] && cityrp_cli::json::line(&case["write"]) == row[1] && case["bits"] == row[2]
    };
    let mut ids = BTreeSet::new();
    for row in examples {
        let case =
            cases.iter().find(|case| is_example(case, &row)).unwrap_or_else(|| panic!("{row:?} is not a vector"));
        let is_bounded = matches!(codec(case), Descriptor::BoundedString { .. });
        ids.insert((
            bytes(&case["codec_hex"])[0] % 64,
            format!("{}{}", codec(case).kind(), if is_bounded { " (bounded)" } else { "" }),
        ));
    }
    assert!(ids.iter().map(|(id, _)| *id).eq(0..28));
    assert_numbers("codecs.md", "| id | codec |", 0, ids.into_iter().map(|(_, name)| name));
}

#[test]
fn each_auto_tag_reads_as_its_codec() {
    let tags = rows("codecs.md", "| tag | codec |");
    // A pattern that is a value of every codec but `table`, and another value under each.
    let pattern = [0x52, 0xc1, 0x33, 0x9f, 0x64, 0x87, 0x11, 0xc2, 0x25, 0, 0, 0, 0, 0, 0, 0];
    for row in &tags {
        let codec = match row[1].strip_suffix(')').and_then(|call| call.split_once('(')) {
            Some(("integer", bits)) => Descriptor::Integer(bits.parse().unwrap()),
            Some((_, bits)) => Descriptor::UInteger(bits.parse().unwrap()),
            None => Descriptor::named(&row[1]).unwrap(),
        };
        for body in [pattern, pattern.map(|byte| !byte), [0; 16]] {
            let mut tagged = BitWriter::growing();
            tagged.write_uint(row[0].parse().unwrap(), 5).and_then(|()| tagged.write_bytes(&body)).unwrap();
            let (mut auto, mut bare) = (tagged.as_bit_str().reader(Layout::DEFAULT), BitReader::new(&body));
            assert_eq!(
                (Descriptor::Auto.decode(&mut auto).ok(), auto.remaining()),
                (codec.decode(&mut bare).ok(), bare.remaining()),
                "{row:?}"
            );
        }
    }
    let spare = Descriptor::Auto.decode(&mut BitReader::new(&[tags.len() as u8, 0])).unwrap_err();
    assert_eq!(spare.fault().name(), "unknown_codec");
}

#[test]
fn every_message_has_an_example_that_is_what_the_inspector_shows() {
    let plain = client_with(&vectors("messages").0["manifests"]["managed"]);
    let featured = client_under(&features(), &"all".into());
    let patched = client_under(&vectors("patches").0, &"managed".into());
    let moving = client_under(&super::spec_datagrams::file(), &"smooth".into());
    let pages = [
        ("messages.md", &plain),
        ("features.md", &featured),
        ("calls.md", &featured),
        ("datagrams.md", &moving),
        ("patches.md", &patched),
    ]
    .map(|(page, client)| (spec(page), client));
    let blocks =
        pages.iter().flat_map(|(text, client)| text.split("```").skip(1).step_by(2).map(move |it| (it, client)));
    // The examples of a Packed build on each other, and have a test of their own.
    let mut kinds = BTreeSet::from([Kind::Packed]);
    for (block, client) in blocks {
        let [what, hex, table] = block.splitn(3, '\n').collect::<Vec<_>>()[..] else { panic!("{block}") };
        let (bytes, mut notes, mut schema) = (hex::decode(hex).unwrap(), Vec::new(), client.schema().clone());
        if what == "manifest" {
            schema = Schema::read_manifest(&bytes, Some(&mut notes)).unwrap().1;
        } else if what == "state" {
            ReadState::read(schema.format(), &bytes, &mut Vec::new(), Some(&mut notes)).unwrap();
        } else if what == "ack" {
            Ack::read(schema.format(), &bytes, Some(&mut notes)).unwrap();
        } else if ToClient::read(schema.format(), &bytes, &mut Vec::new(), Some(&mut notes)).is_err() {
            notes.clear();
            ToServer::read(schema.format(), &bytes, Some(&mut notes)).unwrap();
        }
        kinds.extend(Kind::of(&bytes).filter(|_| what == "message"));
        let mut shown = Vec::new();
        explain::write_table(explain::fields(&bytes, &notes, Some(&schema)), &mut shown).unwrap();
        assert_eq!(String::from_utf8(shown).unwrap(), table);
    }
    assert!(kinds.iter().copied().eq((0..16).filter_map(|first| Kind::of(&[first]))));
    let listed = rows("messages.md", "| kind | message |").into_iter().map(|row| format!("{} {}", row[0], row[1]));
    assert!(listed.eq(kinds.iter().map(|&kind| format!("{} {kind:?}", kind as u8))));
}

#[test]
fn scopes_and_goodbye_codes_have_their_numbers() {
    assert_numbers("messages.md", "| scope | name |", 0, Scope::ALL.map(|scope| scope.name().into()));
    for row in rows("messages.md", "| code | reason |") {
        let mut client = Client::new(Schema::default());
        client.receive(&wire::frame::Goodbye { code: row[0].parse().unwrap(), text: String::new() }.write()).unwrap();
        let Some(ClientEvent::Closed(goodbye)) = client.poll_event() else { panic!() };
        assert_eq!(format!("{:?}", goodbye.reason()).to_lowercase(), row[1].replace(' ', ""));
    }
}

#[test]
fn the_golomb_examples_are_read_as_their_numbers() {
    let mut registry = Registry::new();
    (0..16).for_each(|id| _ = registry.var(&format!("{id:02}")).global());
    let schema = registry.seal().unwrap();
    for row in rows("primitives.md", "| order | number | bits |") {
        // A Batch whose first group is on the globals; a count comes next, and after a count of one, an id.
        let (head, field, less) = if row[0] == "0" { ("111010110", "count", 1) } else { ("1110101101", "var", 0) };
        let (mut writer, mut notes) = (BitWriter::growing(), Vec::new());
        head.chars().chain(row[2].chars()).for_each(|bit| writer.write_bool(bit == '1').unwrap());
        ToClient::read(schema.format(), writer.as_bytes(), &mut Vec::new(), Some(&mut notes)).unwrap_err();
        let note = notes.iter().find(|note| note.name == field).unwrap();
        assert_eq!(((note.number - less).to_string(), note.span.end as usize), (row[1].clone(), writer.bit_len()));
    }
}

#[test]
fn the_faults_and_limits_are_those_of_the_code() {
    let compact = super::spec_compact::file();
    let steps = cases(&compact["connections"]).iter().flat_map(|case| cases(&case["steps"])).cloned().collect();
    let cases = [vectors("values").1, vectors("refusals").1, vectors("patches").1, steps].concat();
    let in_vectors: BTreeSet<String> = cases.iter().filter_map(|case| Some(case["fault"].as_str()?.into())).collect();
    assert_eq!(
        rows("refusals.md", "| fault | meaning |").into_iter().map(|row| row[0].clone()).collect::<BTreeSet<_>>(),
        in_vectors
    );

    use limits::*;
    let stated: Vec<usize> =
        rows("refusals.md", "| limit | value |").iter().map(|row| row[1].parse().unwrap()).collect();
    let sizes = [MESSAGE_BYTES, VALUE_BYTES, PATCHED_BYTES, MANIFEST_BYTES, VARS, MANIFEST_CODECS, NAME_BYTES, MEMBERS];
    assert_eq!(stated, [&sizes[..], &[CODEC_DEPTH, CODEC_PARTS, TABLE_DEPTH, ENTITY_BITS as usize]].concat());
}
