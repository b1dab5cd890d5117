//! What the commands that run until they are stopped need from the system.

mod log;
mod outlet;
mod stop;

pub use self::log::{detach_log, finish_log, log, log_error};
pub use self::outlet::Interruptible;
pub use self::stop::StopRequest;

/// Whether the reader of standard output has gone. A write would tell too, but there may be nothing to write.
#[cfg(unix)]
pub fn is_output_closed() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdout = std::io::stdout();
    // macOS reports a hangup only along with something that was asked for.
    let mut polled = [PollFd::new(&stdout, PollFlags::OUT)];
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
    rustix::termios::tcgetpgrp(std::io::stdin()).is_ok_and(|foreground| foreground != rustix::process::getpgrp())
}

#[cfg(not(unix))]
pub fn is_in_background() -> bool {
    false
}
