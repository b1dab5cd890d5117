//! Noticing that a schema's files have changed, and loading them again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use cityrp_net::Registry;
use notify::event::{EventKind, ModifyKind};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use crate::process::log;

/// One save is several changes: truncate and write, or write and rename.
const QUIET_BEFORE_LOADING: Duration = Duration::from_millis(30);
const MOST_LOADS_IN_A_ROW: usize = 4;
const LEAST_TIME_BETWEEN_SURVEYS: Duration = Duration::from_millis(500);
/// A survey of a large schema is followed by a pause this many times as long.
const PAUSE_PER_SURVEY: u32 = 50;

pub(super) struct SchemaWatcher {
    root: PathBuf,
    watcher: RecommendedWatcher,
    folders: BTreeSet<PathBuf>,
    shared: Arc<Mutex<Shared>>,
    /// The files that had content at the last good load.
    filled: Vec<PathBuf>,
}

#[derive(Default)]
struct Shared {
    files: BTreeSet<PathBuf>,
    changed_at: Option<Instant>,
    /// What the last load read, or `None` during one.
    loaded: Option<Vec<Stamp>>,
}

/// A file's path without links, and its length and time if it is there.
type Stamp = (PathBuf, Option<(u64, Option<SystemTime>)>);

fn stamps(registry: &Registry) -> Vec<Stamp> {
    let stamp = |path: &PathBuf| (path.clone(), path.metadata().ok().map(|file| (file.len(), file.modified().ok())));
    registry.files().iter().map(stamp).collect()
}

/// Notices what no watched folder reports: a link or folder on the way to a file that now leads elsewhere.
///
/// Only reading the schema tells where its includes lead.
fn survey(root: &Path, shared: &Weak<Mutex<Shared>>) {
    while let Some(shared) = shared.upgrade() {
        let (started, loaded, mut registry) = (Instant::now(), lock(&shared).loaded.clone(), Registry::new());
        if let Some(loaded) = loaded {
            registry.include(root).ok();
            let (found, mut shared) = (stamps(&registry), lock(&shared));
            if found != loaded && shared.loaded == Some(loaded) {
                shared.changed_at.get_or_insert_with(Instant::now);
            }
        }
        thread::sleep(LEAST_TIME_BETWEEN_SURVEYS.max(started.elapsed() * PAUSE_PER_SURVEY));
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SchemaWatcher {
    pub(super) fn new(root: &Path) -> Result<Self> {
        let shared = Arc::<Mutex<Shared>>::default();
        let for_events = shared.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let mut shared = lock(&for_events);
            // An error can hide a change.
            if event.ok().is_none_or(|event| concerns(&event, &shared.files)) {
                shared.changed_at = Some(Instant::now());
            }
        });
        let watcher = watcher.context("cannot watch for changes to files")?;
        let (surveyed, for_surveys) = (root.to_owned(), Arc::downgrade(&shared));
        thread::spawn(move || survey(&surveyed, &for_surveys));
        Ok(Self { root: root.into(), watcher, folders: BTreeSet::new(), shared, filled: Vec::new() })
    }

    /// The declarations, if the files have changed and then been quiet for a moment.
    pub(super) fn poll(&mut self) -> Option<Result<Registry>> {
        lock(&self.shared).changed_at.take_if(|at| at.elapsed() >= QUIET_BEFORE_LOADING)?;
        let loaded = self.load();
        // It may have read half of a save, and the end of that save brings it here again.
        lock(&self.shared).changed_at.is_none().then_some(loaded)
    }

    /// Loads and checks the files, and watches all that it tried, so that mending an error is noticed too.
    pub(super) fn load(&mut self) -> Result<Registry> {
        lock(&self.shared).loaded = None;
        let mut loads = 0;
        let registry = loop {
            let mut registry = Registry::new();
            let loaded = registry.include(&self.root).map(drop);
            lock(&self.shared).loaded = Some(stamps(&registry));
            loads += 1;
            // A file that is new here could have changed between the read and the watch.
            if !self.watch(registry.files())? || loads == MOST_LOADS_IN_A_ROW {
                break loaded.map(|()| registry)?;
            }
        };
        let is_empty = |path: &Path| path.metadata().is_ok_and(|metadata| metadata.len() == 0);
        // An empty file is a valid schema, and would cost every value.
        if let Some(path) = self.filled.iter().find(|path| is_empty(path) && registry.files().contains(path)) {
            bail!(
                "{}: the file is empty, as in the middle of a save; put a comment in it if that is meant",
                path.display()
            );
        }
        registry.seal()?.warnings().iter().for_each(|warning| log(format_args!("warning: {warning}")));
        self.filled = registry.files().iter().filter(|path| !is_empty(path)).cloned().collect();
        Ok(registry)
    }

    /// Watches folders, since a save by rename replaces the file itself. Returns whether any file is new.
    fn watch(&mut self, files: &[PathBuf]) -> Result<bool> {
        // The root goes by its own name too, in case that is a link and is pointed elsewhere.
        let located: Vec<_> = files.iter().chain([&self.root]).filter_map(|file| locate(file)).collect();
        let (folders, files): (BTreeSet<_>, BTreeSet<_>) = located.into_iter().unzip();
        let has_new_files = {
            let mut shared = lock(&self.shared);
            let old = std::mem::replace(&mut shared.files, files);
            !shared.files.is_subset(&old)
        };
        for stale in self.folders.difference(&folders) {
            self.watcher.unwatch(stale).ok();
        }
        // All of them, since a folder that was replaced has lost its watch.
        for folder in &folders {
            let watched = self.watcher.watch(folder, RecursiveMode::NonRecursive);
            watched.with_context(|| format!("cannot watch {}", folder.display()))?;
        }
        let has_new_folders = !folders.is_subset(&self.folders);
        self.folders = folders;
        Ok(has_new_files || has_new_folders)
    }
}

/// The nearest folder above a file that exists, and the file's path as that folder's events give it.
fn locate(file: &Path) -> Option<(PathBuf, PathBuf)> {
    let file = std::path::absolute(file).ok()?;
    let (named, folder) = file.ancestors().skip(1).find_map(|folder| Some((folder, folder.canonicalize().ok()?)))?;
    Some((folder.clone(), folder.join(file.strip_prefix(named).ok()?)))
}

fn concerns(event: &Event, files: &BTreeSet<PathBuf>) -> bool {
    let moves_folders =
        matches!(event.kind, EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
    let is_watched =
        |path: &PathBuf| files.contains(path) || (moves_folders && files.iter().any(|file| file.starts_with(path)));
    event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(is_watched))
}
