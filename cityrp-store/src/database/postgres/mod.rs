//! A PostgreSQL database, for any number of servers.

mod address;
mod failure;
mod import;
mod leases;
mod link;
mod load;
mod migrate;
mod presence;
mod rows;
mod save;
mod source;
mod tls;
mod writes;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use cityrp_net::{Session, Var};

use self::leases::Leases;
use self::link::{Dialer, Link};
use self::presence::Presence;
use self::save::Doubt;
pub(super) use self::source::PostgresSource;
use super::{Batches, Database, Loaded, Loss};
use crate::changes::Changes;
use crate::error::Failure;
use crate::{Migration, Misfit, RecordId, SavedRecord, StoreConfig, StoreError, StoreErrorKind};

#[derive(Debug)]
pub(super) struct Postgres {
    dialer: Dialer,
    /// Or why there is none. Only a save connects again, since that first has to settle a doubt.
    link: Result<Link, Failure>,
    presence: Presence,
    leases: Leases,
    /// When the leases were last compared with the database's. `None` if that is due.
    compared: Option<Instant>,
    doubt: Option<Doubt>,
    loss: Option<Loss>,
}

fn no_link() -> Failure {
    Failure(StoreErrorKind::Connection, "the connection has been closed".into())
}

impl Postgres {
    pub(super) fn open(url: &str, config: &StoreConfig, id: u64, world: Session) -> Result<Self, StoreError> {
        let (dialer, mut presence) = (Dialer::new(url, config)?, Presence::new(id, world, config));
        let mut connect = || -> Result<_, Failure> {
            let mut link = dialer.dial()?;
            link.initialise()?;
            link.check_format()?;
            presence.join(&mut link).map(|_| link)
        };
        let link = Ok(connect().map_err(|failure| failure.during("open", &dialer.address))?);
        let leases = Leases::new(presence.id());
        Ok(Self { dialer, link, presence, leases, compared: Some(Instant::now()), doubt: None, loss: None })
    }

    /// A failure or a panic ends the link, and with that any transaction.
    fn with_link<T>(&mut self, work: impl FnOnce(&mut Self, &mut Link) -> Result<T, Failure>) -> Result<T, Failure> {
        let link = std::mem::replace(&mut self.link, Err(no_link()));
        let (link, outcome) = match link.and_then(|mut link| work(self, &mut link).map(|outcome| (link, outcome))) {
            Ok((link, outcome)) => (Ok(link), Ok(outcome)),
            Err(failure) => (Err(failure.clone()), Err(failure)),
        };
        self.link = link;
        outcome
    }

    fn lose(&mut self, records: BTreeSet<RecordId>, cause: Failure) {
        if records.is_empty() {
            return;
        }
        records.iter().for_each(|id| self.leases.forget(id));
        let cause = cause.during("save to", &self.dialer.address);
        self.loss.get_or_insert_with(|| Loss { records: BTreeSet::new(), cause }).records.extend(records);
        self.compared = None;
    }

    fn lose_to_another(&mut self, records: BTreeSet<RecordId>) {
        let Some(first) = records.first() else { return };
        let cause = Failure(StoreErrorKind::Lost, format!("record {first} has passed to another server"));
        self.lose(records, cause);
    }
}

impl Database for Postgres {
    fn save(&mut self, changes: &mut Changes, world: Session) -> Result<(), StoreError> {
        self.presence.enter_world(world);
        let had_link = self.link.is_ok();
        let saved = match self.try_save(changes) {
            // The database may have restarted since the link was last used.
            Err(Failure(StoreErrorKind::Connection, _)) if had_link => self.try_save(changes),
            saved => saved,
        };
        saved.map_err(|failure| failure.during("save to", &self.dialer.address))?;
        self.refusal(changes).map_or(Ok(()), Err)
    }

    fn load(&mut self, records: &[RecordId], vars: &[Var]) -> Vec<Loaded> {
        self.with_link(|this, link| this.take_and_read(link, records, vars)).unwrap_or_else(|failure| {
            records.iter().map(|id| Err(failure.clone().reading(id, &self.dialer.address))).collect()
        })
    }

    fn leftovers(&mut self, prefix: &RecordId, _: Session) -> Vec<Result<SavedRecord, StoreError>> {
        let found = self.with_link(|this, link| this.search(link, prefix));
        found.unwrap_or_else(|failure| vec![Err(failure.during("search", &self.dialer.address))])
    }

    fn migrate(&mut self, migrations: &[Migration]) -> Result<Vec<Misfit>, StoreError> {
        let migrated = self.with_link(|this, link| migrate::run_all(link, &this.presence, migrations));
        let misfits = migrated.map_err(|failure| failure.during("migrate", &self.dialer.address))?;
        self.presence.learn(migrations);
        Ok(misfits)
    }

    fn import(&mut self, history: &BTreeSet<String>, next: Batches<'_>) -> Result<(), StoreError> {
        let imported = self.with_link(|_, link| import::run(link, history, next));
        imported.map_err(|failure| failure.during("import into", &self.dialer.address))
    }

    fn lease(&self) -> Option<Duration> {
        Some(self.presence.lease())
    }

    fn renew(&mut self) {
        self.with_link(|this, link| this.presence.renew(link)).ok();
    }

    fn release(&mut self, records: &[RecordId]) {
        // After a failure the next link frees them.
        self.with_link(|this, link| this.leases.release(link, records)).ok();
        records.iter().for_each(|id| self.leases.forget(id));
    }

    fn take_loss(&mut self) -> Option<Loss> {
        self.loss.take()
    }

    fn close(&mut self) {
        let leave = |this: &mut Self, link: &mut Link| {
            this.leases.release(link, &this.leases.all())?;
            this.presence.leave(link)
        };
        self.with_link(leave).ok();
        self.link = Err(no_link());
    }
}
