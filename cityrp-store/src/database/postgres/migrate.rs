//! Running migrations, once, though several servers start together.

use std::time::{Duration, Instant};

use super::link::{Link, parameters};
use super::presence::Presence;
use super::rows::{self, CHUNK, Decoder, bytes};
use super::writes::Writes;
use crate::error::Failure;
use crate::migration::Outcome;
use crate::{Migration, Misfit, StoreErrorKind};

/// For another server's migration to end.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub(super) fn run_all(link: &mut Link, presence: &Presence, migrations: &[Migration]) -> Result<Vec<Misfit>, Failure> {
    let (names, vars): (Vec<_>, Vec<_>) = migrations.iter().map(|it| (bytes(&it.name), bytes(&it.var))).unzip();
    let sql = "SELECT count(*) FROM cityrp_migrations WHERE name = ANY ($1) AND var IS NOT NULL";
    if link.value::<i64>(sql, parameters![names.clone()])? as usize == migrations.len() {
        return Ok(Vec::new());
    }
    begin_alone(link, presence)?;
    let (history, mut misfits) = (rows::history(link)?, Vec::new());
    for migration in migrations.iter().filter(|migration| !history.contains(&migration.name)) {
        run(link, migration, &mut misfits)?;
    }
    let sql = "INSERT INTO cityrp_migrations AS m SELECT * FROM unnest($1::bytea[], $2::bytea[])
               ON CONFLICT (name) DO UPDATE SET var = coalesce(m.var, excluded.var)";
    link.query(sql, parameters![names, vars])?;
    // No record could be taken meanwhile, so a long migration costs no lease.
    presence.renew(link)?;
    link.run("COMMIT")?;
    Ok(misfits)
}

/// Begins a transaction during which no server saves, loads or migrates.
fn begin_alone(link: &mut Link, presence: &Presence) -> Result<(), Failure> {
    let start = Instant::now();
    loop {
        match link.run("BEGIN; LOCK TABLE cityrp_migrations IN EXCLUSIVE MODE") {
            Err(Failure(StoreErrorKind::Locked, _)) if start.elapsed() < LONGEST_WAIT => link.run("ROLLBACK")?,
            begun => return begun,
        }
        presence.renew(link)?;
    }
}

fn run(link: &mut Link, migration: &Migration, misfits: &mut Vec<Misfit>) -> Result<(), Failure> {
    // It pages through the records and not the values, so that a var that few have makes no statement long. With
    // EXISTS the planner would scan all values for each page.
    let sql = "SELECT r.id, namespace, key, codec, descriptor, bits,
                   (SELECT true FROM cityrp_vars t WHERE t.record = r.id AND t.name = $3) IS NOT NULL AS is_name_taken
               FROM (SELECT * FROM cityrp_records WHERE id > $1 ORDER BY id LIMIT $4) r
               LEFT JOIN cityrp_vars v ON v.record = r.id AND v.name = $2 LEFT JOIN cityrp_codecs c ON c.id = v.codec
               ORDER BY r.id";
    let (var, mut decoder, mut after) = (migration.var.as_str(), Decoder::default(), 0_i64);
    loop {
        let page = link.query(sql, parameters![after, bytes(var), migration.new_name().map(bytes), CHUNK as i64])?;
        let mut writes = Writes::default();
        for row in &page {
            let record = row.try_get("id")?;
            after = record;
            let Some(bits) = row.try_get::<_, Option<&[u8]>>("bits")? else { continue };
            let old = decoder.value(var, row.try_get("descriptor")?, bits);
            match migration.apply(rows::record_id(row)?, old.as_ref(), row.try_get("is_name_taken")?) {
                Outcome::Move(to) => {
                    writes.clear(record, var);
                    writes.put(record, to, row.try_get("codec")?, bits);
                }
                Outcome::Put(codec, bits) => writes.put(record, var, link.intern(codec)?, bits.as_bit_str().as_bytes()),
                Outcome::Clear => writes.clear(record, var),
                Outcome::SetAside(misfit) => {
                    writes.displace(record, var);
                    misfits.push(misfit);
                }
            }
        }
        writes.run(link)?;
        if page.len() < CHUNK {
            return Ok(());
        }
    }
}
