//! Collections that stand for a number, so that the model knows them. Those of one entity differ little, and are patched.

use arbitrary::{Result, Unstructured};
use cityrp_net::*;

use super::game::Game;
use super::model::{GLOBALS, Kind, On, Spec, VARS};

fn is_map(name: &str) -> bool {
    name.contains(".map")
}

pub fn codec(name: &str) -> Descriptor {
    let row = Descriptor::structure([("number", Descriptor::UInteger(20)), ("text", Descriptor::string(9))]);
    if is_map(name) { Descriptor::map(Descriptor::UInteger(4), row, 9) } else { Descriptor::list(row, 9) }
}

/// The first row has the number. Each of its low bits says whether another row is there, or what that holds.
fn rows(number: u32) -> Vec<(u32, Value)> {
    let row = |key, number: u32, text: &str| {
        (key, Table::from_iter([("number", Value::from(number)), ("text", text.into())]).into())
    };
    let has = |bit: u32| number >> bit & 1 == 1;
    let rows = [
        Some(row(0, number, "")),
        has(0).then(|| row(1, 1, "a")),
        Some(row(2, 2, "unchanged")),
        Some(row(3, 3, if has(1) { "long" } else { "" })),
        Some(row(4, 4, "unchanged")),
        has(2).then(|| row(5, 5, "b")),
    ];
    rows.into_iter().flatten().collect()
}

pub fn bag(name: &str, number: u32) -> Value {
    let rows = rows(number).into_iter();
    if is_map(name) { Table::from_iter(rows).into() } else { rows.map(|(_, row)| row).collect::<Vec<_>>().into() }
}

/// The number of a bag, which must be whole: a patch on the wrong value leaves rows that do not go with it.
pub fn number(value: &Value) -> Option<u32> {
    let (name, first) = match value {
        Value::List(rows) => ("", rows.first()?),
        Value::Table(rows) => (".map", rows.get(&0.into())?),
        _ => return None,
    };
    let Value::Table(first) = first else { return None };
    let number = first.get(&"number".into())?.as_int()? as u32;
    assert_eq!(*value, bag(name, number));
    Some(number)
}

impl Game {
    /// Turns a bag into that of `new` by edits in place. Returns whether there was one to start from.
    pub fn edit_bag(&mut self, entity: Option<u32>, var: &Spec, new: u32) -> bool {
        let server = &mut self.harness.server;
        let target = entity.map(|index| server.entity(index).unwrap());
        // A window that opens at the first edit would let a half-made bag through.
        let latest = server.latest(target, var.name).unwrap().filter(|_| !var.name.ends_with(".slow"));
        let Some(old) = latest.as_ref().and_then(number) else { return false };
        let (old, new, mut editor) = (rows(old), rows(new), server.edit(target, var.name).unwrap());
        let mut position = 0;
        for key in 0..6 {
            let [old, new] = [&old, &new].map(|rows| rows.iter().find(|row| row.0 == key).map(|row| row.1.clone()));
            let (index, is_kept) = (Value::from(if is_map(var.name) { key } else { position }), new.is_some());
            match (old, new) {
                (None, None) => continue,
                (Some(_), None) => editor.remove(index),
                (None, Some(row)) if !is_map(var.name) => editor.insert(position as usize, row),
                (_, Some(row)) => editor.put(index, row),
            }
            .unwrap();
            position += u32::from(is_kept);
        }
        true
    }

    /// Changes most bags of the globals and of one entity, as a patch needs two changes to one var.
    pub fn churn_bags(&mut self, u: &mut Unstructured<'_>, index: u32) -> Result<()> {
        let bytes = (u64::from(u.arbitrary::<u16>()?) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes();
        for (at, var) in VARS.iter().filter(|var| var.kind == Kind::Bag).enumerate() {
            let picked = match (var.on, self.referee.model.live.get(&index)) {
                (On::Globals, _) => (var, None, GLOBALS),
                (_, Some(&serial)) => (var, Some(index), serial),
                _ => continue,
            };
            self.set_var(&mut Unstructured::new(&[bytes[at % 8], bytes[(at + 1) % 8], bytes[(at + 2) % 8]]), picked)?;
        }
        Ok(())
    }
}
