//! Keeping a second server out. Two would each write over what the other holds in memory.
//!
//! SQLite's own exclusive mode would keep readers out too, so the locks are on the files beside the database. The
//! system frees them when the process dies.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use super::files::Files;
use crate::StoreErrorKind::Locked;
use crate::error::Failure;

pub(super) const ANOTHER_SERVER: &str = "another server has locked the file";

#[derive(Debug)]
pub(super) struct Lock(File);

impl Lock {
    /// Locks a file that is there for nothing else.
    pub(super) fn lock_file(files: &Files, timeout: Duration) -> Result<Self, Failure> {
        let mut options = File::options();
        // Windows refuses to lock a file that is open only for appending.
        options.create(true).truncate(false).write(true);
        #[cfg(windows)]
        {
            // Without FILE_SHARE_DELETE, nobody can delete or rename it.
            const FILE_SHARE_READ_WRITE: u32 = 0x1 | 0x2;
            std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, FILE_SHARE_READ_WRITE);
        }
        let path = files.beside("lock");
        // One that another user has made can still be locked.
        let file = options.open(&path).or_else(|refusal| File::open(&path).map_err(|_| refusal))?;
        // Windows frees the locks of a dead process in its own time.
        Self::take(file, if cfg!(windows) { timeout } else { Duration::ZERO })
    }

    /// On Unix anyone can delete the lock file, so the log is locked too. SQLite puts no lock of its own on that, and
    /// so loses none when we close it. On Windows a lock would stop SQLite from writing.
    pub(super) fn log(files: &Files) -> Result<Option<Self>, Failure> {
        cfg!(unix).then(|| Self::take(File::open(files.log())?, Duration::ZERO)).transpose()
    }

    fn take(file: File, timeout: Duration) -> Result<Self, Failure> {
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) if start.elapsed() < timeout => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                Err(TryLockError::WouldBlock) => return Err(Failure(Locked, ANOTHER_SERVER.into())),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough while a child process that is starting has a copy of the descriptor.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}
