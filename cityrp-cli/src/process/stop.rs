//! The signals that ask the process to stop.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Whether Ctrl-C, SIGTERM or SIGHUP has come. A second Ctrl-C or SIGTERM ends the process at once.
#[derive(Clone)]
pub struct StopRequest(Arc<AtomicBool>);

impl StopRequest {
    pub fn listen() -> io::Result<Self> {
        let [has_come, was_asked] = <[Arc<AtomicBool>; 2]>::default();
        // One logout can send SIGHUP twice, and SIGTERM with it, so it never counts as asking again.
        #[cfg(unix)]
        if !ignores_hangups() {
            flag::register(signal_hook::consts::SIGHUP, has_come.clone())?;
        }
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, was_asked.clone())?;
            flag::register(signal, was_asked.clone())?;
            flag::register(signal, has_come.clone())?;
        }
        Ok(Self(has_come))
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Whether the process was started as by `nohup`, which a handler would undo.
///
/// Asking the system takes unsafe code, but a child inherits the answer.
#[cfg(unix)]
fn ignores_hangups() -> bool {
    let survived = std::process::Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).output();
    survived.is_ok_and(|output| output.status.success())
}
