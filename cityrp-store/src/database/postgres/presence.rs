//! This server's row in the database, which shows the others that it is running.

use std::collections::BTreeSet;
use std::time::Duration;

use cityrp_net::{Session, Var};

use super::link::{Link, parameters};
use super::rows::{bytes, text};
use crate::StoreErrorKind::{Connection, NewerSchema};
use crate::error::Failure;
use crate::{Migration, StoreConfig};

#[derive(Debug)]
pub(super) struct Presence {
    id: i64,
    name: Option<String>,
    lease: Duration,
    world: Session,
    connection: i64,
    /// How many are known to be committed.
    saves: i64,
    /// The names of the migrations that the game has passed.
    history: BTreeSet<String>,
}

/// How the database's count of this server's saves compares with its own.
pub(super) enum Count {
    Same,
    OneMore,
    /// The database has been restored, or a standby that was behind has taken over.
    Other,
}

/// The migrations that the database has had and the game has not passed, each with its var.
pub(super) struct Unknown(Vec<(String, String)>);

impl Presence {
    pub(super) fn new(id: u64, world: Session, config: &StoreConfig) -> Self {
        let (name, lease) = (config.server_name.clone(), config.lease);
        Self { id: id as i64, name, lease, world, connection: 0, saves: 0, history: BTreeSet::new() }
    }

    pub(super) fn id(&self) -> i64 {
        self.id
    }

    pub(super) fn lease(&self) -> Duration {
        self.lease
    }

    pub(super) fn enter_world(&mut self, world: Session) {
        self.world = world;
    }

    pub(super) fn learn(&mut self, migrations: &[Migration]) {
        self.history.extend(migrations.iter().map(|migration| migration.name.clone()));
    }

    pub(super) fn count_save(&mut self) {
        self.saves += 1;
    }

    /// Makes `link` the only one that can write. It waits for a transaction that is still open on the last.
    pub(super) fn join(&mut self, link: &mut Link) -> Result<Count, Failure> {
        self.connection += 1;
        let sql = "INSERT INTO cityrp_servers AS s VALUES (
                       $1, coalesce($2, 'process ' || $3 || coalesce(' at ' || host(inet_client_addr()), '')), $4, $5,
                       statement_timestamp(), make_interval(secs => $6), $7, pg_backend_pid(), 0)
                   ON CONFLICT (id) DO UPDATE
                   SET renewed = excluded.renewed, connection = excluded.connection, backend = excluded.backend
                   WHERE s.connection < excluded.connection RETURNING saves";
        let (process, world) = (self.world.process() as i64, self.world.world() as i64);
        let (name, pid, lease) = (self.name.clone(), std::process::id().to_string(), self.lease.as_secs_f64());
        let saves: i64 = link.value(sql, parameters![self.id, name, pid, process, world, lease, self.connection])?;
        Ok(match saves.wrapping_sub(std::mem::replace(&mut self.saves, saves)) {
            0 => Count::Same,
            1 => Count::OneMore,
            _ => Count::Other,
        })
    }

    pub(super) fn renew(&self, link: &mut Link) -> Result<(), Failure> {
        self.touch(link, 0).map(drop)
    }

    /// Begins a transaction that no migration can overtake, and that cannot commit once another link has joined.
    pub(super) fn begin(&self, link: &mut Link, is_save: bool) -> Result<Unknown, Failure> {
        link.run("BEGIN; LOCK TABLE cityrp_migrations IN ROW SHARE MODE")?;
        self.touch(link, is_save.into())
    }

    fn touch(&self, link: &mut Link, new_saves: i64) -> Result<Unknown, Failure> {
        let sql = "WITH unknown AS (SELECT * FROM cityrp_migrations WHERE var IS NOT NULL AND name <> ALL ($7))
                   UPDATE cityrp_servers SET renewed = statement_timestamp(), process = $4, world = $5, saves = saves + $6
                   WHERE id = $1 AND connection = $2 AND saves = $3
                   RETURNING ARRAY(SELECT name FROM unknown ORDER BY name), ARRAY(SELECT var FROM unknown ORDER BY name)";
        let (process, world) = (self.world.process() as i64, self.world.world() as i64);
        let history: Vec<_> = self.history.iter().map(|name| bytes(name)).collect();
        let rows =
            link.query(sql, parameters![self.id, self.connection, self.saves, process, world, new_saves, history])?;
        let row = rows.first().ok_or_else(|| Failure(Connection, "it no longer knows this server".into()))?;
        let (names, vars): (Vec<Vec<u8>>, Vec<Vec<u8>>) = (row.try_get(0)?, row.try_get(1)?);
        let unknown = names.into_iter().zip(vars).map(|(name, var)| Ok((text(name)?, text(var)?)));
        unknown.collect::<Result<_, _>>().map(Unknown)
    }

    /// Rows that crashes have left go too, once no pause can account for them.
    pub(super) fn leave(&self, link: &mut Link) -> Result<(), Failure> {
        let sql = "DELETE FROM cityrp_servers WHERE id = $1 OR renewed < now() - interval '30 days'";
        link.query(sql, parameters![self.id]).map(drop)
    }
}

impl Unknown {
    /// A server that has not heard of a migration would misread its var, and write it in the old form.
    pub(super) fn check<'v>(&self, vars: impl Iterator<Item = &'v Var> + Clone) -> Result<(), Failure> {
        match self.0.iter().find(|(_, migrated)| vars.clone().any(|var| var.name() == migrated)) {
            Some((name, var)) => {
                Err(Failure(NewerSchema, format!("var {var:?} has had migration {name:?}, which this server lacks")))
            }
            None => Ok(()),
        }
    }
}
