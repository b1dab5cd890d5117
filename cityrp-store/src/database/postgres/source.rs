//! Reading a database without taking any record.

use std::collections::BTreeSet;
use std::time::Duration;

use super::link::{Dialer, Link, parameters};
use super::rows::{self, Decoder, bytes};
use crate::database::{Loaded, Source};
use crate::error::Failure;
use crate::{RecordId, SavedRecord, StoreConfig, StoreError};

/// For copying all records, which is one statement.
const LONGEST_COPY: Duration = Duration::from_secs(3600);

#[derive(Debug)]
pub(crate) struct PostgresSource {
    dialer: Dialer,
    link: Option<Link>,
}

impl PostgresSource {
    pub(crate) fn open(url: &str) -> Result<Self, StoreError> {
        let mut source = Self { dialer: Dialer::new(url, &StoreConfig::default())?, link: None };
        source.with_link(|_| Ok(())).map_err(|failure| failure.during("open", &source.dialer.address))?;
        Ok(source)
    }

    fn connect(&self) -> Result<Link, Failure> {
        let mut link = self.dialer.dial()?;
        link.check_format().map(|()| link)
    }

    fn with_link<T>(&mut self, read: impl FnOnce(&mut Link) -> Result<T, Failure>) -> Result<T, Failure> {
        let mut link = self.link.take().map_or_else(|| self.connect(), Ok)?;
        read(&mut link).inspect(|_| self.link = Some(link))
    }

    fn try_scan(&self, visit: &mut dyn FnMut(Result<SavedRecord, StoreError>) -> bool) -> Result<(), Failure> {
        // The cursor goes with a link of its own.
        let mut link = self.connect()?;
        link.allow(LONGEST_COPY)?;
        // WITH HOLD copies the rows and ends the transaction, so a slow reader does not hold up vacuuming.
        link.run("DECLARE everything CURSOR WITH HOLD FOR SELECT * FROM cityrp_contents ORDER BY namespace, key")?;
        let mut decoder = Decoder::default();
        loop {
            let page = link.query("FETCH 1000 FROM everything", parameters![])?;
            for row in &page {
                let id = rows::record_id(row)?;
                let record = decoder.record(row).map_err(|failure| failure.reading(&id, &self.dialer.address));
                if record.transpose().is_some_and(|record| !visit(record)) {
                    return Ok(());
                }
            }
            if page.is_empty() {
                return Ok(());
            }
        }
    }
}

impl Source for PostgresSource {
    fn record(&mut self, id: &RecordId) -> Loaded {
        let read = |link: &mut Link| {
            let sql = "SELECT * FROM cityrp_contents WHERE namespace = $1 AND key = $2";
            let rows = link.query(sql, parameters![bytes(id.namespace()), bytes(id.key())])?;
            rows.first().map_or(Ok(None), |row| Decoder::default().record(row))
        };
        self.with_link(read).map_err(|failure| failure.reading(id, &self.dialer.address))
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Result<SavedRecord, StoreError>) -> bool) -> Result<(), StoreError> {
        self.try_scan(visit).map_err(|failure| failure.during("read", &self.dialer.address))
    }

    fn history(&mut self) -> Result<BTreeSet<String>, StoreError> {
        self.with_link(rows::history).map_err(|failure| failure.during("read", &self.dialer.address))
    }
}
