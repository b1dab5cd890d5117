//! The thread that waits for the disk. It has one job at a time, so nothing queues up behind a slow disk, and every
//! read sees every earlier write.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use cityrp_net::{Session, Var};

use crate::changes::Changes;
use crate::database::{Database, Loaded, Loss};
use crate::{RecordId, SavedRecord, StoreError, StoreErrorKind};

/// A save, and the reads that follow it.
#[derive(Default)]
pub(crate) struct Job {
    pub(crate) changes: Changes,
    /// For other servers to have, once the changes are saved.
    pub(crate) releases: Vec<RecordId>,
    /// Each with the token of its binding.
    pub(crate) loads: Vec<(u64, RecordId)>,
    /// Those that the loads are for.
    pub(crate) vars: Vec<Var>,
    /// Namespaces, each with the start of a key.
    pub(crate) searches: Vec<RecordId>,
    pub(crate) session: Session,
}

pub(crate) struct Report {
    pub(crate) save: Result<(), FailedSave>,
    pub(crate) loads: Vec<(u64, Loaded)>,
    pub(crate) leftovers: Vec<Result<SavedRecord, StoreError>>,
    pub(crate) loss: Option<Loss>,
}

/// It gives back what is still to be done.
pub(crate) struct FailedSave {
    pub(crate) error: StoreError,
    pub(crate) changes: Changes,
    pub(crate) releases: Vec<RecordId>,
}

impl Job {
    pub(crate) fn run(self, database: &mut dyn Database) -> Report {
        let Self { mut changes, releases, loads, vars, searches, session } = self;
        let saved = database.save(&mut changes, session).map(|()| database.release(&releases));
        // What the database has of a record that could not be saved is out of date.
        let (stale, fresh): (Vec<_>, Vec<_>) =
            loads.into_iter().partition(|(_, record)| saved.is_err() && changes.touches(record));
        let (tokens, records): (Vec<_>, Vec<_>) = fresh.into_iter().unzip();
        let loaded = if records.is_empty() { Vec::new() } else { database.load(&records, &vars) };
        let mut loads: Vec<_> = tokens.into_iter().zip(loaded).collect();
        if let Err(error) = &saved {
            loads.extend(stale.into_iter().map(|(token, _)| (token, Err(error.clone()))));
        }
        let leftovers = searches.iter().flat_map(|prefix| database.leftovers(prefix, session)).collect();
        let save = saved.map_err(|error| FailedSave { error, changes, releases });
        Report { save, loads, leftovers, loss: database.take_loss() }
    }
}

#[derive(Debug)]
pub(crate) struct Worker {
    database: Arc<Mutex<Box<dyn Database>>>,
    jobs: Sender<Job>,
    reports: Receiver<Report>,
    is_busy: bool,
}

/// A panic in a migration rolls its transaction back, so the database is sound.
fn lock(database: &Mutex<Box<dyn Database>>) -> MutexGuard<'_, Box<dyn Database>> {
    database.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stopped() -> StoreError {
    StoreError::new(StoreErrorKind::Io, "the store's thread has stopped")
}

impl Worker {
    pub(crate) fn start(database: Box<dyn Database>) -> Result<Self, StoreError> {
        let renewal_interval = database.lease().map_or(Duration::MAX, |lease| lease / 3);
        let database = Arc::new(Mutex::new(database));
        let ((jobs, inbox), (outbox, reports)) = (mpsc::channel::<Job>(), mpsc::channel());
        // Only the store keeps the file open between jobs, so it is free as soon as the store is dropped.
        let shared = Arc::downgrade(&database);
        let work = move || {
            loop {
                let job = inbox.recv_timeout(renewal_interval);
                let Some(database) = shared.upgrade() else { return };
                match job {
                    Ok(job) => {
                        let report = job.run(lock(&database).as_mut());
                        drop(database);
                        outbox.send(report).ok();
                    }
                    // A game that is loading a level does not tick, and must not lose its players for that.
                    Err(RecvTimeoutError::Timeout) => lock(&database).renew(),
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        };
        match thread::Builder::new().name("cityrp-store".into()).spawn(work) {
            Ok(_) => Ok(Self { database, jobs, reports, is_busy: false }),
            Err(error) => Err(StoreError::new(StoreErrorKind::Io, format!("cannot start the store's thread: {error}"))),
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// If the thread has stopped, the next call for a report says so.
    pub(crate) fn send(&mut self, job: Job) {
        self.is_busy = true;
        self.jobs.send(job).ok();
    }

    /// The report of the job in hand, if it is done.
    pub(crate) fn poll(&mut self) -> Result<Option<Report>, StoreError> {
        match self.reports.try_recv() {
            Ok(report) => {
                self.is_busy = false;
                Ok(Some(report))
            }
            Err(TryRecvError::Empty) => Ok(None),
            Err(TryRecvError::Disconnected) => Err(stopped()),
        }
    }

    /// The report of the job in hand, if there is one.
    pub(crate) fn wait(&mut self) -> Result<Option<Report>, StoreError> {
        let report = self.is_busy.then(|| self.reports.recv()).transpose().map_err(|_| stopped())?;
        self.is_busy = false;
        Ok(report)
    }

    /// For calls that wait anyway. There must be no job in hand.
    pub(crate) fn database(&self) -> MutexGuard<'_, Box<dyn Database>> {
        lock(&self.database)
    }
}
