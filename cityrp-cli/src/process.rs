//! What the commands that run until they are stopped need from the system.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::json;

/// Whether Ctrl-C or SIGTERM has come. A second one ends the process at once.
pub struct StopRequest(Arc<AtomicBool>);

impl StopRequest {
    pub fn listen() -> io::Result<Self> {
        let has_come = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, has_come.clone())?;
            flag::register(signal, has_come.clone())?;
        }
        Ok(Self(has_come))
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// One line on standard error. It can quote a peer, and a log that nobody reads is no reason to stop.
pub fn log(line: impl Display) {
    io::stderr().write_all(format!("{}\n", json::escape_controls(&line.to_string())).as_bytes()).ok();
}

pub fn log_error(error: &anyhow::Error) {
    format!("{error:#}").lines().for_each(|line| log(format_args!("error: {line}")));
}

/// Whether the reader of standard output has gone. A write would tell too, but there may be nothing to write.
#[cfg(unix)]
pub fn is_output_closed() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdout = io::stdout();
    let mut polled = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

#[cfg(not(unix))]
pub fn is_output_closed() -> bool {
    false
}

/// Whether this is a shell's background job, which would be stopped if it read from the terminal.
#[cfg(unix)]
pub fn is_in_background() -> bool {
    rustix::termios::tcgetpgrp(io::stdin()).is_ok_and(|foreground| foreground != rustix::process::getpgrp())
}

#[cfg(not(unix))]
pub fn is_in_background() -> bool {
    false
}
