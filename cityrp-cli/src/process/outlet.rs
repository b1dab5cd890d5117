//! Writing to a pipe or a terminal whose reader may stall for ever.

use std::io::{self, ErrorKind, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::StopRequest;

/// How long a process that is stopping waits for a reader.
pub(super) const GRACE: Duration = Duration::from_secs(1);
const STOP_CHECK: Duration = Duration::from_millis(50);

/// A stream that a thread of its own writes to, so that only that thread can be stuck.
pub(super) struct Outlet {
    chunks: Sender<Vec<u8>>,
    written: Receiver<(usize, io::Result<()>)>,
    unwritten_bytes: usize,
}

impl Outlet {
    pub(super) fn new(mut stream: impl Write + Send + 'static) -> Self {
        let ((chunks, to_write), (results, written)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        thread::spawn(move || {
            to_write.iter().try_for_each(|chunk| {
                results.send((chunk.len(), stream.write_all(&chunk).and_then(|()| stream.flush())))
            })
        });
        Self { chunks, written, unwritten_bytes: 0 }
    }

    pub(super) fn push(&mut self, chunk: Vec<u8>) {
        self.unwritten_bytes += chunk.len();
        // If the thread has gone, the next wait says so.
        self.chunks.send(chunk).ok();
    }

    /// Waits at most `patience` for all to be written, and returns how many bytes are not.
    pub(super) fn wait(&mut self, patience: Duration) -> io::Result<usize> {
        let deadline = Instant::now() + patience;
        while self.unwritten_bytes > 0 {
            match self.written.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok((length, result)) => {
                    self.unwritten_bytes -= length;
                    result?;
                }
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return Err(ErrorKind::BrokenPipe.into()),
            }
        }
        Ok(self.unwritten_bytes)
    }
}

/// A stream that waits for its reader as any does, but counts as a closed pipe soon after a request to stop.
pub struct Interruptible {
    outlet: Outlet,
    stop: StopRequest,
    stopping_since: Option<Instant>,
}

impl Interruptible {
    pub fn new(stream: impl Write + Send + 'static, stop: &StopRequest) -> Self {
        Self { outlet: Outlet::new(stream), stop: stop.clone(), stopping_since: None }
    }

    fn is_out_of_patience(&mut self) -> bool {
        self.stop.has_come() && self.stopping_since.get_or_insert_with(Instant::now).elapsed() > GRACE
    }
}

impl Write for Interruptible {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_out_of_patience() {
            return Err(ErrorKind::BrokenPipe.into());
        }
        self.outlet.push(bytes.into());
        self.flush().map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        while self.outlet.wait(STOP_CHECK)? > 0 {
            if self.is_out_of_patience() {
                return Err(ErrorKind::BrokenPipe.into());
            }
        }
        Ok(())
    }
}
