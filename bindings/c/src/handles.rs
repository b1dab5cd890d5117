//! C holds numbers, not pointers. None is ever used again, so one that was freed is known to be stale.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, TryLockError};

use crate::arguments::null;
use crate::status::*;

/// All kinds share it, so that a handle of one kind is never taken for another's.
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// The live objects of one kind.
pub(crate) struct Handles<T> {
    kind: &'static str,
    live: RwLock<BTreeMap<u64, Arc<T>>>,
}

impl<T> Handles<T> {
    pub(crate) const fn new(kind: &'static str) -> Self {
        Self { kind, live: RwLock::new(BTreeMap::new()) }
    }

    pub(crate) fn add(&self, object: T) -> u64 {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        self.live.write().unwrap_or_else(PoisonError::into_inner).insert(id, Arc::new(object));
        id
    }

    pub(crate) fn find(&self, id: u64) -> Option<Arc<T>> {
        self.live.read().unwrap_or_else(PoisonError::into_inner).get(&id).cloned()
    }

    pub(crate) fn get(&self, id: u64) -> Result<Arc<T>> {
        self.find(id).ok_or_else(|| self.missing(id))
    }

    pub(crate) fn remove(&self, id: u64) -> Result<Arc<T>> {
        let mut live = self.live.write().unwrap_or_else(PoisonError::into_inner);
        let object = live.remove(&id);
        if live.is_empty() {
            // An empty tree keeps a node, which a leak checker would report.
            *live = BTreeMap::new();
        }
        object.ok_or_else(|| self.missing(id))
    }

    fn missing(&self, id: u64) -> Error {
        match id {
            0 => null(self.kind),
            _ => Error::new(CITYRP_ERROR_STALE, format_args!("the {} has been freed, or never was one", self.kind)),
        }
    }
}

impl<T> Handles<Mutex<T>> {
    /// Runs one call of the interface on an object.
    pub(crate) fn call(&self, id: u64, call: impl FnOnce(&mut T) -> Result) -> cityrp_status {
        guard(|| enter(&*self.get(id)?, call))
    }

    pub(crate) fn free(&self, id: u64) -> cityrp_status {
        guard(|| match self.get(id)?.try_lock() {
            Err(TryLockError::WouldBlock) => Err(busy()),
            _ => self.remove(id).map(drop),
        })
    }
}

/// It never waits, since the holder may be this very thread.
pub(crate) fn enter<T>(object: &Mutex<T>, call: impl FnOnce(&mut T) -> Result) -> Result {
    match object.try_lock() {
        Ok(mut object) => call(&mut object),
        Err(TryLockError::WouldBlock) => Err(busy()),
        Err(TryLockError::Poisoned(_)) => {
            Err(Error::new(CITYRP_ERROR_PANIC, "an earlier call has panicked: free this"))
        }
    }
}

fn busy() -> Error {
    Error::new(CITYRP_ERROR_BUSY, "another call is using this server or client; a callback can only read it")
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn after_a_panic_an_object_can_only_be_freed() {
        let handles = Handles::new("counter");
        let (id, other) = (handles.add(Mutex::new(0)), handles.add(Mutex::new(0)));
        assert_eq!(handles.call(id, |count| panic!("at {count}")), CITYRP_ERROR_PANIC);
        assert_eq!(unsafe { CStr::from_ptr(cityrp_error_message()) }, c"a bug in cityrp: at 0");
        assert_eq!(handles.call(id, |_| Ok(())), CITYRP_ERROR_PANIC);
        assert_eq!(handles.call(other, |_| Ok(())), CITYRP_OK);
        assert_eq!([handles.free(id), handles.free(id)], [CITYRP_OK, CITYRP_ERROR_STALE]);
    }

    #[test]
    fn a_second_thread_is_turned_away() {
        let handles = Handles::new("counter");
        let id = handles.add(Mutex::new(0));
        let first = handles.call(id, |_| {
            let meddle = || [handles.call(id, |_| Ok(())), handles.free(id)];
            assert_eq!(std::thread::scope(|scope| scope.spawn(meddle).join().unwrap()), [CITYRP_ERROR_BUSY; 2]);
            Ok(())
        });
        assert_eq!([first, handles.free(id)], [CITYRP_OK; 2]);
    }
}
