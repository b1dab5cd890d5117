//! The store, and the passing of work between the tick and the disk.

mod binding;
mod leftovers;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;
use std::path::Path;
use std::time::{Duration, Instant};

use cityrp_net::{Server, Session};

use self::binding::Binding;
use crate::changes::{Changes, VarChange};
use crate::database::Database;
use crate::worker::{Job, Report, Worker};
use crate::{Migration, Misfit, RecordId, StoreConfig, StoreError, StoreErrorKind, StoreEvent};

/// Keeps a [`Server`]'s `persist` vars in a file.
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
    bindings: BTreeMap<u64, Binding>,
    /// The latest token of each record in `bindings`.
    tokens: HashMap<RecordId, u64>,
    next_token: u64,
    searches: BTreeSet<RecordId>,
    /// The leftovers that were reported and can still be refunded.
    refundable: HashMap<RecordId, Session>,
    events: Vec<StoreEvent>,
}

impl Store {
    /// Opens or creates a file with the default settings.
    ///
    /// From now on a player's saved vars cannot be set until it is [bound](Self::bind) and loaded, or
    /// [unbound](Self::unbind). A store that the server had before no longer serves it.
    pub fn open(path: impl AsRef<Path>, server: &mut Server) -> Result<Self, StoreError> {
        Self::with_config(path, server, StoreConfig::default())
    }

    /// As [`open`](Self::open), with other settings.
    pub fn with_config(path: impl AsRef<Path>, server: &mut Server, config: StoreConfig) -> Result<Self, StoreError> {
        let worker = Worker::start(Database::open(path.as_ref(), &config)?)?;
        let id = Session::start().world();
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
    /// The error is the save's, or else that of the first load that failed. The next update has the events as usual.
    pub fn sync(&mut self, server: &mut Server) -> Result<(), StoreError> {
        let first_event = self.events.len();
        self.finish_job(server)?;
        let job = self.next_job(server);
        self.run_here(server, job)?;
        // A load leaves its record to be stamped with this world.
        self.save_here(server)?;
        self.events[first_event..].iter().try_for_each(|event| match event {
            StoreEvent::LoadFailed { error, .. } => Err(error.clone()),
            _ => Ok(()),
        })
    }

    /// Runs, in order and in one transaction, those of `migrations` that the file has not had, and then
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
        self.save_here(server)?;
        let misfits = self.worker.database().migrate(migrations)?;
        migrations.iter().flat_map(Migration::vars).for_each(|name| server.saving().read_again(name));
        // The migrations stand whatever happens now, and the next update reports any failure.
        self.sync(server).ok();
        Ok(misfits)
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
            let mut job = self.next_reads(server);
            let is_due = !self.unsaved.is_empty() && self.last_save.elapsed() >= self.save_interval;
            if is_due || !job.loads.is_empty() || !job.searches.is_empty() {
                job.changes = self.take_unsaved();
                self.worker.send(job);
            }
        }
        Ok(())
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
        take(&mut self.deletions).into_iter().for_each(|record| self.unsaved.delete(record));
    }

    fn take_unsaved(&mut self) -> Changes {
        self.last_save = Instant::now();
        take(&mut self.unsaved)
    }

    fn next_reads(&mut self, server: &mut Server) -> Job {
        let wanted = server.saving().take_wanted().into_iter();
        Job {
            changes: Changes::default(),
            loads: wanted.map(|token| (token, self.bindings[&token].record.clone())).collect(),
            searches: take(&mut self.searches).into_iter().collect(),
            session: server.session(),
        }
    }

    fn next_job(&mut self, server: &mut Server) -> Job {
        Job { changes: self.take_unsaved(), ..self.next_reads(server) }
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
        let job = Job { changes: self.take_unsaved(), ..Job::default() };
        self.run_here(server, job)
    }

    fn run_here(&mut self, server: &mut Server, job: Job) -> Result<(), StoreError> {
        let report = job.run(&mut self.worker.database());
        let result = report.save.as_ref().map(drop).map_err(|(error, _)| error.clone());
        self.take_report(server, report);
        result
    }

    fn take_report(&mut self, server: &mut Server, Report { save, loads, leftovers }: Report) {
        let was_failing = std::mem::replace(&mut self.is_failing, save.is_err());
        match save {
            Ok(()) => self.events.extend(was_failing.then_some(StoreEvent::SaveResumed)),
            Err((error, changes)) => {
                self.unsaved.put_behind(changes);
                self.events.push(StoreEvent::SaveFailed(error));
            }
        }
        loads.into_iter().for_each(|(token, loaded)| self.finish_load(server, token, loaded));
        leftovers.into_iter().for_each(|found| self.report_leftover(server, found));
        // A load can adopt values.
        self.collect(server);
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        match self.worker.wait() {
            Ok(Some(Report { save: Err((_, changes)), .. })) => self.unsaved.put_behind(changes),
            Ok(_) => {}
            // Whether the job in hand was saved is unknown, and later changes must not overtake it.
            Err(_) => return,
        }
        self.worker.database().save(&self.unsaved).ok();
    }
}
