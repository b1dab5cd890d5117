//! The thread that waits for the disk. It has one job at a time, so nothing queues up behind a slow disk, and every
//! read sees every earlier write.

use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use cityrp_net::Session;

use crate::changes::Changes;
use crate::database::Database;
use crate::{RecordId, SavedRecord, StoreError, StoreErrorKind};

/// A save, and the reads that follow it.
#[derive(Default)]
pub(crate) struct Job {
    pub(crate) changes: Changes,
    /// Each with the token of its binding.
    pub(crate) loads: Vec<(u64, RecordId)>,
    /// Namespaces, each with the start of a key.
    pub(crate) searches: Vec<RecordId>,
    pub(crate) session: Session,
}

pub(crate) struct Report {
    /// A failure gives the changes back.
    pub(crate) save: Result<(), (StoreError, Changes)>,
    pub(crate) loads: Vec<(u64, Result<Option<SavedRecord>, StoreError>)>,
    pub(crate) leftovers: Vec<Result<SavedRecord, StoreError>>,
}

impl Job {
    pub(crate) fn run(self, database: &mut Database) -> Report {
        let save = database.save(&self.changes).map_err(|error| (error, self.changes));
        // What the file has of a record that could not be saved is out of date.
        let load = |(token, record): (u64, RecordId)| match &save {
            Err((error, unsaved)) if unsaved.touches(&record) => (token, Err(error.clone())),
            _ => (token, database.load(&record)),
        };
        let loads = self.loads.into_iter().map(load).collect();
        let leftovers = self.searches.iter().flat_map(|prefix| database.leftovers(prefix, self.session)).collect();
        Report { save, loads, leftovers }
    }
}

#[derive(Debug)]
pub(crate) struct Worker {
    database: Arc<Mutex<Database>>,
    jobs: Sender<Job>,
    reports: Receiver<Report>,
    is_busy: bool,
}

/// A panic in a migration rolls its transaction back, so the file is sound.
fn lock(database: &Mutex<Database>) -> MutexGuard<'_, Database> {
    database.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stopped() -> StoreError {
    StoreError::new(StoreErrorKind::Io, "the store's thread has stopped")
}

impl Worker {
    pub(crate) fn start(database: Database) -> Result<Self, StoreError> {
        let database = Arc::new(Mutex::new(database));
        let ((jobs, inbox), (outbox, reports)) = (mpsc::channel::<Job>(), mpsc::channel());
        // Only the store keeps the file open between jobs, so it is free as soon as the store is dropped.
        let shared = Arc::downgrade(&database);
        let work = move || {
            for job in inbox {
                let Some(report) = shared.upgrade().map(|database| job.run(&mut lock(&database))) else { return };
                outbox.send(report).ok();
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
    pub(crate) fn database(&self) -> MutexGuard<'_, Database> {
        lock(&self.database)
    }
}
