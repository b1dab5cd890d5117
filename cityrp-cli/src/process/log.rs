//! Lines on standard error. A log that nobody reads is no reason to stop, or to stall.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::outlet::{GRACE, Outlet};
use crate::json::Escaped;

const MOST_UNREAD_BYTES: usize = 4 << 20;

static DETACHED: Mutex<Option<Detached>> = Mutex::new(None);

struct Detached {
    outlet: Outlet,
    dropped_lines: u64,
}

impl Detached {
    fn push(&mut self, line: String) {
        if self.outlet.wait(Duration::ZERO).is_ok_and(|unread| unread > MOST_UNREAD_BYTES) {
            self.dropped_lines += 1;
        } else {
            self.report_dropped();
            self.outlet.push(line.into());
        }
    }

    fn report_dropped(&mut self) {
        if let count @ 1.. = std::mem::take(&mut self.dropped_lines) {
            self.outlet.push(format!("warning: {count} lines were dropped, since the log was not read\n").into());
        }
    }
}

fn detached() -> MutexGuard<'static, Option<Detached>> {
    DETACHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on the log never waits for its reader. Call [`finish_log`] before the process ends.
pub fn detach_log() {
    detached().get_or_insert_with(|| Detached { outlet: Outlet::new(io::stderr()), dropped_lines: 0 });
}

/// Gives the reader a moment to take the last lines.
pub fn finish_log() {
    if let Some(log) = detached().as_mut() {
        log.report_dropped();
        log.outlet.wait(GRACE).ok();
    }
}

/// One line, which can quote a peer.
pub fn log(line: impl Display) {
    let line = format!("{}\n", Escaped(line));
    match detached().as_mut() {
        Some(log) => log.push(line),
        None => drop(io::stderr().write_all(line.as_bytes())),
    }
}

pub fn log_error(error: &anyhow::Error) {
    format!("{error:#}").lines().for_each(|line| log(format_args!("error: {line}")));
}
