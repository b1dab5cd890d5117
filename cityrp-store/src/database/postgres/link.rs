//! A connection on which every statement has a deadline.
//!
//! The `postgres` crate waits for ever on a server that has frozen, and panics inside an async runtime. So each
//! connection has a thread, which is left behind when the connection is given up.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use cityrp_net::Descriptor;
use postgres::types::{FromSqlOwned, ToSql};
use postgres::{Client, Row, Statement};

use super::address::Address;
use crate::StoreErrorKind::{Connection, Damaged, Foreign, Io, NewerFormat};
use crate::error::Failure;
use crate::{StoreConfig, StoreError};

const FORMAT: i32 = 1;
const MOST_THREADS: usize = 16;

/// Every statement looks rows up by key. A plan that was made while the tables were small would scan them for good.
const SETTINGS: &str = "SELECT set_config('statement_timeout', $1, false), set_config('lock_timeout', $2, false),
    set_config('idle_in_transaction_session_timeout', $3, false),
    set_config('default_transaction_isolation', 'read committed', false),
    set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false),
    set_config('enable_seqscan', 'off', false), set_config('enable_hashjoin', 'off', false),
    set_config('enable_mergejoin', 'off', false), set_config('jit', 'off', false)";

pub(super) type Parameters = Vec<Box<dyn ToSql + Send + Sync>>;

macro_rules! parameters {
    ($($value:expr),* $(,)?) => { vec![$(Box::new($value)),*] };
}
pub(super) use parameters;

/// Makes links to one database.
#[derive(Debug)]
pub(super) struct Dialer {
    pub(super) address: Address,
    config: StoreConfig,
    /// Each thread holds one.
    threads: Arc<()>,
}

/// Dropping it rolls back its transaction. After an error it must be dropped, unless the server has only refused.
#[derive(Debug)]
pub(super) struct Link {
    requests: Sender<(&'static str, Option<Parameters>)>,
    answers: Receiver<Result<Vec<Row>, postgres::Error>>,
    timeout: Duration,
    /// Rows of `cityrp_codecs` by descriptor.
    codecs: HashMap<Vec<u8>, i32>,
}

impl Dialer {
    pub(super) fn new(url: &str, config: &StoreConfig) -> Result<Self, StoreError> {
        Ok(Self {
            address: Address::parse(url, config.network_timeout)?,
            config: config.clone(),
            threads: Arc::new(()),
        })
    }

    pub(super) fn dial(&self) -> Result<Link, Failure> {
        if Arc::strong_count(&self.threads) > MOST_THREADS {
            return Err(Failure(Connection, format!("it has left {MOST_THREADS} connections unanswered")));
        }
        let ((requests, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
        let (address, counted) = (self.address.clone(), self.threads.clone());
        let work = move || {
            let _counted = counted;
            match address.connect() {
                Ok(mut client) => {
                    let mut statements = HashMap::new();
                    for (sql, parameters) in inbox {
                        outbox.send(execute(&mut client, &mut statements, sql, parameters)).ok();
                    }
                }
                Err(error) => drop(outbox.send(Err(error))),
            }
        };
        let spawned = thread::Builder::new().name("cityrp-postgres".into()).spawn(work);
        spawned.map_err(|error| Failure(Io, format!("cannot start a thread: {error}")))?;

        let StoreConfig { network_timeout: timeout, lock_timeout, lease, .. } = self.config;
        let mut link = Link { requests, answers, timeout, codecs: HashMap::new() };
        // A server that is paused in a transaction must not keep its row locks beyond its lease.
        let limits = [timeout, lock_timeout.min(timeout / 2), timeout.min(lease)];
        // Zero would mean no limit.
        let [statement, lock, idle] = limits.map(|limit| limit.as_millis().max(1).to_string());
        link.query(SETTINGS, parameters![statement, lock, idle])?;
        Ok(link)
    }
}

fn execute(
    client: &mut Client,
    statements: &mut HashMap<&'static str, Statement>,
    sql: &'static str,
    parameters: Option<Parameters>,
) -> Result<Vec<Row>, postgres::Error> {
    let Some(parameters) = parameters else { return client.batch_execute(sql).map(|()| Vec::new()) };
    let statement = match statements.entry(sql) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => new.insert(client.prepare(sql)?),
    };
    client.query(&*statement, &parameters.iter().map(|parameter| &**parameter as _).collect::<Vec<_>>())
}

impl Link {
    /// Runs statements that take and give nothing, in one round trip.
    pub(super) fn run(&mut self, sql: &'static str) -> Result<(), Failure> {
        self.ask(sql, None).map(drop)
    }

    pub(super) fn query(&mut self, sql: &'static str, parameters: Parameters) -> Result<Vec<Row>, Failure> {
        self.ask(sql, Some(parameters))
    }

    /// The first column of each row.
    pub(super) fn column<T: FromSqlOwned>(
        &mut self,
        sql: &'static str,
        parameters: Parameters,
    ) -> Result<Vec<T>, Failure> {
        self.query(sql, parameters)?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    pub(super) fn value<T: FromSqlOwned>(&mut self, sql: &'static str, parameters: Parameters) -> Result<T, Failure> {
        self.column(sql, parameters)?
            .pop()
            .ok_or_else(|| Failure(Damaged, "a row of the store's own is missing".into()))
    }

    fn ask(&mut self, sql: &'static str, parameters: Option<Parameters>) -> Result<Vec<Row>, Failure> {
        // If the thread could not connect, its answer says why.
        self.requests.send((sql, parameters)).ok();
        match self.answers.recv_timeout(self.timeout) {
            Ok(answer) => Ok(answer?),
            Err(_) => Err(Failure(Connection, format!("it has not answered within {:?}", self.timeout))),
        }
    }

    /// Gives each later statement this long.
    pub(super) fn allow(&mut self, timeout: Duration) -> Result<(), Failure> {
        self.query("SELECT set_config('statement_timeout', $1, false)", parameters![timeout.as_millis().to_string()])?;
        self.timeout = timeout;
        Ok(())
    }

    /// A codec's row. It is remembered, so a transaction that calls this must commit, or end with the link.
    pub(super) fn intern(&mut self, codec: &Descriptor) -> Result<i32, Failure> {
        let bytes = codec.to_bytes().map_err(|error| Failure(Damaged, format!("codec {codec}: {error}")))?;
        if let Some(&row) = self.codecs.get(&bytes) {
            return Ok(row);
        }
        let insert = "INSERT INTO cityrp_codecs (digest, descriptor) SELECT sha256($1), $1
                      WHERE NOT EXISTS (SELECT FROM cityrp_codecs WHERE digest = sha256($1)) ON CONFLICT DO NOTHING";
        self.query(insert, parameters![bytes.clone()])?;
        let row = self.value("SELECT id FROM cityrp_codecs WHERE digest = sha256($1)", parameters![bytes.clone()])?;
        self.codecs.insert(bytes, row);
        Ok(row)
    }

    /// Creates the tables if there are none, once, though several servers start together.
    pub(super) fn initialise(&mut self) -> Result<(), Failure> {
        if !self.has_tables()? {
            // The lock's key is "CtRP".
            self.run("BEGIN; SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(1131696720)")?;
            if !self.has_tables()? {
                self.run(include_str!("format-1.sql"))?;
            }
            self.run("COMMIT")?;
        }
        Ok(())
    }

    fn has_tables(&mut self) -> Result<bool, Failure> {
        let sql = "SELECT EXISTS (
            SELECT FROM pg_tables WHERE tablename = 'cityrp_format' AND schemaname = ANY (current_schemas(false)))";
        self.value(sql, parameters![])
    }

    pub(super) fn check_format(&mut self) -> Result<(), Failure> {
        let format = self.has_tables()?.then(|| self.value("SELECT version FROM cityrp_format", parameters![]));
        match format.transpose()? {
            Some(FORMAT) => Ok(()),
            Some(format) if format > FORMAT => Err(Failure(
                NewerFormat,
                format!("it has format {format}, and this release reads up to format {FORMAT}"),
            )),
            _ => Err(Failure(Foreign, "the database is not a cityrp store".into())),
        }
    }
}
