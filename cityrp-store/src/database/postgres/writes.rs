//! Changes to values, gathered so that each kind is one statement however many there are.

use super::link::{Link, Parameters, parameters};
use super::rows::bytes;
use crate::error::Failure;

/// They run in the order of the fields.
#[derive(Default)]
pub(super) struct Writes {
    /// Records that lose all their values.
    emptied: Vec<i64>,
    displaced: (Vec<i64>, Vec<Vec<u8>>),
    cleared: (Vec<i64>, Vec<Vec<u8>>),
    values: Values,
    kept_aside: Values,
}

#[derive(Default)]
struct Values(Vec<i64>, Vec<Vec<u8>>, Vec<i32>, Vec<Vec<u8>>);

impl Values {
    fn push(&mut self, record: i64, name: &str, codec: i32, bits: &[u8]) {
        self.0.push(record);
        self.1.push(bytes(name));
        self.2.push(codec);
        self.3.push(bits.into());
    }

    fn into_parameters(self) -> Option<Parameters> {
        (!self.0.is_empty()).then(|| -> Parameters { parameters![self.0, self.1, self.2, self.3] })
    }
}

impl Writes {
    pub(super) fn empty(&mut self, record: i64) {
        self.emptied.push(record);
    }

    /// Sets aside the value that the var has now.
    pub(super) fn displace(&mut self, record: i64, name: &str) {
        self.displaced.extend([(record, bytes(name))]);
    }

    pub(super) fn clear(&mut self, record: i64, name: &str) {
        self.cleared.extend([(record, bytes(name))]);
    }

    pub(super) fn put(&mut self, record: i64, name: &str, codec: i32, bits: &[u8]) {
        self.values.push(record, name, codec, bits);
    }

    pub(super) fn put_aside(&mut self, record: i64, name: &str, codec: i32, bits: &[u8]) {
        self.kept_aside.push(record, name, codec, bits);
    }

    pub(super) fn run(self, link: &mut Link) -> Result<(), Failure> {
        let named = |(records, names): (Vec<i64>, Vec<Vec<u8>>)| {
            (!records.is_empty()).then(|| -> Parameters { parameters![records, names] })
        };
        let statements = [
            (
                "WITH vars AS (DELETE FROM cityrp_vars WHERE record = ANY ($1))
                 DELETE FROM cityrp_set_aside WHERE record = ANY ($1)",
                (!self.emptied.is_empty()).then(|| -> Parameters { parameters![self.emptied] }),
            ),
            (
                "WITH old AS (
                     DELETE FROM cityrp_vars v USING unnest($1::bigint[], $2::bytea[]) w (record, name)
                     WHERE v.record = w.record AND v.name = w.name RETURNING v.*)
                 INSERT INTO cityrp_set_aside (record, name, codec, bits) SELECT * FROM old ORDER BY name",
                named(self.displaced),
            ),
            (
                "DELETE FROM cityrp_vars v USING unnest($1::bigint[], $2::bytea[]) w (record, name)
                 WHERE v.record = w.record AND v.name = w.name",
                named(self.cleared),
            ),
            (
                "INSERT INTO cityrp_vars SELECT * FROM unnest($1::bigint[], $2::bytea[], $3::integer[], $4::bytea[])
                 ON CONFLICT (record, name) DO UPDATE SET codec = excluded.codec, bits = excluded.bits",
                self.values.into_parameters(),
            ),
            (
                "INSERT INTO cityrp_set_aside (record, name, codec, bits)
                 SELECT * FROM unnest($1::bigint[], $2::bytea[], $3::integer[], $4::bytea[])",
                self.kept_aside.into_parameters(),
            ),
        ];
        for (sql, parameters) in statements {
            parameters.map(|parameters| link.query(sql, parameters)).transpose()?;
        }
        Ok(())
    }
}
