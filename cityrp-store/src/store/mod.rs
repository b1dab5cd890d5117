//! The store, and the passing of work between the tick and the disk.

mod binding;
mod leftovers;
mod sharing;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;
use std::path::Path;
use std::time::{Duration, Instant};

use cityrp_net::{Server, Session};

use self::binding::Binding;
use self::sharing::{RETRY_INTERVAL, Sharing};
use crate::changes::{Changes, VarChange};
use crate::database;
use crate::worker::{FailedSave, Job, Report, Worker};
use crate::{Migration, Misfit, RecordId, StoreConfig, StoreError, StoreErrorKind, StoreEvent};

/// Keeps a [`Server`]'s `persist` vars in a file, or in a PostgreSQL database that several servers share.
///
/// 1. [`open`](Self::open) it, and [`migrate`](Self::migrate) if the schema has a history.
/// 2. [`bind`](Self::bind) players, entities and the globals to records as they appear.
/// 3. [`update`](Self::update) once a tick. All that happens between two updates is saved together or not at all.
/// 4. [`sync`](Self::sync) before the server stops, and whenever something must be on the disk.
///
/// Only `open`, `migrate` and `sync` wait for the disk. Dropping a store saves what the last update saw, but has no way
/// to report a failure.
#[derive(Debug)]
pub struct Store {
    /// Random, so that it also makes keys unique.
    id: u64,
    worker: Worker,
    save_interval: Duration,
    last_save: Instant,
    is_failing: bool,
    /// Holds only whole ticks.
    unsaved: Changes,
    /// Since the last update. They follow that tick's sets.
    deletions: BTreeSet<RecordId>,
    /// How many records the job in hand is saving.
    records_in_job: usize,
    bindings: BTreeMap<u64, Binding>,
    /// The latest token of each record in `bindings`.
    tokens: HashMap<RecordId, u64>,
    next_token: u64,
    searches: BTreeSet<RecordId>,
    /// The leftovers that were reported and can still be refunded.
    refundable: HashMap<RecordId, Session>,
    /// `None` for a file.
    sharing: Option<Sharing>,
    /// The server's, as of the last job.
    session: Session,
    events: Vec<StoreEvent>,
}

impl Store {
    /// Opens or creates a file with the default settings. With the feature `postgres`, `path` can be a `postgres://` URL.
    ///
    /// From now on a player's saved vars cannot be set until it is [bound](Self::bind) and loaded, or
    /// [unbound](Self::unbind). A store that the server had before no longer serves it.
    pub fn open(path: impl AsRef<Path>, server: &mut Server) -> Result<Self, StoreError> {
        Self::with_config(path, server, StoreConfig::default())
    }

    /// As [`open`](Self::open), with other settings.
    pub fn with_config(path: impl AsRef<Path>, server: &mut Server, config: StoreConfig) -> Result<Self, StoreError> {
        let (id, session) = (Session::start().world(), server.session());
        let database = database::open(path.as_ref(), &config, id, session)?;
        let sharing = database.lease().map(|lease| Sharing::new(lease, &config));
        let worker = Worker::start(database)?;
        server.saving().attach(id);
        Ok(Self {
            id,
            worker,
            save_interval: config.save_interval,
            last_save: Instant::now(),
            is_failing: false,
            unsaved: Changes::default(),
            deletions: BTreeSet::new(),
            bindings: BTreeMap::new(),
            tokens: HashMap::new(),
            next_token: 0,
            searches: BTreeSet::new(),
            refundable: HashMap::new(),
            records_in_job: 0,
            sharing,
            session,
            events: Vec::new(),
        })
    }

    /// Takes the tick's changes, starts a save if one is due, and applies the loads that have ended. It never waits.
    #[must_use = "a failed load or save is reported only here"]
    pub fn update(&mut self, server: &mut Server) -> Vec<StoreEvent> {
        if let Err(error) = self.step(server) {
            self.events.push(StoreEvent::SaveFailed(error));
        }
        take(&mut self.events)
    }

    /// Returns once every change so far is on the disk, and every load and search has ended.
    ///
    /// The error is the save's, or else that of the first load that failed. The next update has the events as usual. If
    /// changes have been [dropped](StoreEvent::SaveDropped) since the last sync, that is the error.
    pub fn sync(&mut self, server: &mut Server) -> Result<(), StoreError> {
        let finished = self.finish_all(server);
        self.sharing.as_mut().and_then(Sharing::take_dropped).map_or(finished, Err)
    }

    /// Runs, in order and in one transaction, those of `migrations` that the database has not had, and then
    /// [syncs](Self::sync). Returns the values that they set aside.
    ///
    /// Call it straight after `open`, and straight after a reload that needs it. Bound records get their new values.
    pub fn migrate(&mut self, server: &mut Server, migrations: &[Migration]) -> Result<Vec<Misfit>, StoreError> {
        let mut names = BTreeSet::new();
        for migration @ Migration { name, .. } in migrations {
            let repeated = (!names.insert(name)).then(|| "another has the same name".into());
            if let Some(mistake) = repeated.or_else(|| migration.mistake()) {
                return Err(StoreError::new(StoreErrorKind::Misuse, format!("migration {name:?}: {mistake}")));
            }
        }
        self.finish_job(server)?;
        // Where another server has migrated first, what this one has changed since is dropped, and reported as such.
        self.save_here(server)
            .or_else(|error| if error.kind() == StoreErrorKind::NewerSchema { Ok(()) } else { Err(error) })?;
        let misfits = self.worker.database().migrate(migrations);
        // Even after a failure, which can be no more than a lost answer.
        migrations.iter().flat_map(Migration::vars).for_each(|name| server.saving().read_again(name));
        // The migrations stand whatever happens now, and the next update reports any failure.
        self.finish_all(server).ok();
        misfits
    }

    fn finish_all(&mut self, server: &mut Server) -> Result<(), StoreError> {
        let first_event = self.events.len();
        self.finish_job(server)?;
        loop {
            let job = self.next_job(server);
            self.run_here(server, job)?;
            if self.sharing.as_ref().is_none_or(|sharing| sharing.waiting().next().is_none()) {
                break;
            }
            std::thread::sleep(RETRY_INTERVAL);
        }
        // A load leaves its record to be stamped with this world.
        if !self.unsaved.is_empty() {
            self.save_here(server)?;
        }
        self.events[first_event..].iter().try_for_each(|event| match event {
            StoreEvent::LoadFailed { error, .. } => Err(error.clone()),
            _ => Ok(()),
        })
    }

    fn check_server(&self, server: &mut Server) -> Result<(), StoreError> {
        match server.saving().store() == Some(self.id) {
            true => Ok(()),
            false => Err(StoreError::new(StoreErrorKind::Misuse, "the store does not belong to this server")),
        }
    }

    fn step(&mut self, server: &mut Server) -> Result<(), StoreError> {
        self.check_server(server)?;
        self.collect(server);
        if let Some(report) = self.worker.poll()? {
            self.take_report(server, report);
        }
        if !self.worker.is_busy() {
            let reads = self.next_reads(server);
            if self.is_save_due(server) || !reads.loads.is_empty() || !reads.searches.is_empty() {
                let job = self.with_save(server, self.with_waiting_loads(server, reads));
                self.worker.send(job);
            }
        }
        Ok(())
    }

    fn is_save_due(&self, server: &Server) -> bool {
        let (has_work, is_shared) = (self.is_failing || !self.unsaved.is_empty(), self.sharing.is_some());
        if !has_work && !is_shared {
            return false;
        }
        let waited = self.last_save.elapsed();
        // What the last world left is a leftover to other servers only once they know that it has ended.
        let has_news = is_shared && self.session != server.session();
        (has_work && waited >= self.save_interval)
            || has_news
            || self.sharing.as_ref().is_some_and(|sharing| sharing.is_due(waited, self.is_failing))
    }

    /// Moves the server's log into `unsaved`.
    fn collect(&mut self, server: &mut Server) {
        let mut sets = server.saving().take_sets().peekable();
        while let Some(&(token, ..)) = sets.peek() {
            let Binding { record, session, misfits, .. } =
                self.bindings.get_mut(&token).expect("a binding is kept until its last sets are collected");
            let changes = self.unsaved.stamp(record, *session);
            while let Some((_, var, value)) = sets.next_if(|&(next, ..)| next == token) {
                let displaces = misfits.remove(var.name());
                changes.set(var, VarChange { value, displaces });
            }
        }
        server.saving().take_released().into_iter().for_each(|token| self.forget(token));
        let deletions = take(&mut self.deletions);
        deletions.iter().for_each(|record| self.unsaved.delete(record.clone()));
        self.finish_with(deletions);
    }

    fn next_reads(&mut self, server: &mut Server) -> Job {
        let wanted = server.saving().take_wanted().into_iter();
        Job {
            loads: wanted.filter_map(|token| Some((token, self.bindings.get(&token)?.record.clone()))).collect(),
            searches: take(&mut self.searches).into_iter().collect(),
            ..Job::default()
        }
    }

    fn with_waiting_loads(&self, server: &Server, mut job: Job) -> Job {
        let Some(sharing) = &self.sharing else { return job };
        job.loads.extend(sharing.waiting().map(|token| (token, self.bindings[&token].record.clone())));
        job.loads.sort_unstable();
        job.loads.dedup();
        if !job.loads.is_empty() {
            job.vars = server.schema().vars().iter().filter(|var| var.is_persistent()).cloned().collect();
        }
        job
    }

    fn with_save(&mut self, server: &Server, reads: Job) -> Job {
        (self.last_save, self.session, self.records_in_job) = (Instant::now(), server.session(), self.unsaved.len());
        Job { changes: take(&mut self.unsaved), releases: self.take_releases(), session: self.session, ..reads }
    }

    fn next_job(&mut self, server: &mut Server) -> Job {
        let reads = self.next_reads(server);
        self.with_save(server, self.with_waiting_loads(server, reads))
    }

    fn finish_job(&mut self, server: &mut Server) -> Result<(), StoreError> {
        self.check_server(server)?;
        self.collect(server);
        if let Some(report) = self.worker.wait()? {
            self.take_report(server, report);
        }
        Ok(())
    }

    fn save_here(&mut self, server: &mut Server) -> Result<(), StoreError> {
        let job = self.with_save(server, Job::default());
        self.run_here(server, job)
    }

    fn run_here(&mut self, server: &mut Server, job: Job) -> Result<(), StoreError> {
        let report = job.run(self.worker.database().as_mut());
        let result = report.save.as_ref().map(drop).map_err(|failed| failed.error.clone());
        self.take_report(server, report);
        result
    }

    fn take_report(&mut self, server: &mut Server, Report { save, loads, leftovers, loss }: Report) {
        self.records_in_job = 0;
        match save {
            Ok(()) => self.events.extend(take(&mut self.is_failing).then_some(StoreEvent::SaveResumed)),
            Err(FailedSave { error, changes, releases }) => {
                self.unsaved.put_behind(changes);
                self.finish_with(releases);
                // A save that was refused over a loss is not tried again.
                if loss.as_ref().is_none_or(|loss| loss.cause != error) {
                    self.is_failing = true;
                    self.events.push(StoreEvent::SaveFailed(error));
                }
            }
        }
        if let Some(loss) = loss {
            self.take_loss(server, loss);
        }
        loads.into_iter().for_each(|(token, loaded)| self.finish_load(server, token, loaded));
        leftovers.into_iter().for_each(|found| self.report_leftover(server, found));
        // A load can adopt values.
        self.collect(server);
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // If the thread has stopped, whether its job was saved is unknown, and later changes must not overtake that.
        let Ok(report) = self.worker.wait() else { return };
        if let Some(Report { save, loss, .. }) = report {
            self.unsaved.put_behind(save.err().map(|failed| failed.changes).unwrap_or_default());
            self.unsaved.give_up(&loss.map(|loss| loss.records).unwrap_or_default());
        }
        let mut database = self.worker.database();
        database.save(&mut self.unsaved, self.session).ok();
        database.close();
    }
}
