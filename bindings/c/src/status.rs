//! How a call ends. Every function of the interface runs inside [`guard`].

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cityrp_net::{
    CallError, DatagramError, LifecycleError, PeerError, ReloadError, SchemaFileError, SealError, VarError,
    VarErrorKind,
};
use cityrp_store::{StoreError, StoreErrorKind};

pub(crate) use self::cityrp_status::*;

/// How a call has ended. A later release may add errors.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum cityrp_status {
    /// It has succeeded.
    CITYRP_OK = 0,
    /// There is nothing to give. This is no error, and leaves no message.
    CITYRP_EMPTY = 1,
    /// A pointer or a handle is null.
    CITYRP_ERROR_NULL = 2,
    /// The handle's server, client, schema or entity is gone.
    CITYRP_ERROR_STALE = 3,
    /// Another call is using this server or client: on another thread, or further up this one's stack.
    CITYRP_ERROR_BUSY = 4,
    /// The library has met a bug of its own. The server or client can now only be freed.
    CITYRP_ERROR_PANIC = 5,
    /// An argument makes no sense, or the call does not in this state.
    CITYRP_ERROR_ARGUMENT = 6,
    /// The schema cannot be read, is wrong, or cannot replace the one that is running.
    CITYRP_ERROR_SCHEMA = 7,
    /// The schema has no such var, class or group.
    CITYRP_ERROR_UNKNOWN = 8,
    /// The var cannot be on this target, or the entity is no player.
    CITYRP_ERROR_TARGET = 9,
    /// The var is not for this use: an event cannot be set, for one.
    CITYRP_ERROR_ROLE = 10,
    /// The var does not take the value, or the value is an entity that has gone.
    CITYRP_ERROR_VALUE = 11,
    /// The list is not so long, or the map has no such key.
    CITYRP_ERROR_ELEMENT = 12,
    /// It needs a manifest, a feature or a loaded record that is not there.
    CITYRP_ERROR_NOT_READY = 13,
    /// There is no room, or the index is taken.
    CITYRP_ERROR_FULL = 14,
    /// The call or the wait is over.
    CITYRP_ERROR_ENDED = 15,
    /// The message was not taken, and the connection is over.
    CITYRP_ERROR_PEER = 16,
    /// The datagram was dropped. The connection goes on.
    CITYRP_ERROR_DATAGRAM = 17,
    /// The system has refused a socket.
    CITYRP_ERROR_IO = 18,
    /// The database has failed, or the record cannot be used.
    CITYRP_ERROR_STORE = 19,
    /// The server has refused the request.
    CITYRP_ERROR_REFUSED = 20,
    /// No answer to the request came in time.
    CITYRP_ERROR_TIMED_OUT = 21,
}

#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) status: cityrp_status,
    pub(crate) message: String,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(crate) const EMPTY: Self = Self { status: CITYRP_EMPTY, message: String::new() };

    #[cold]
    pub(crate) fn new(status: cityrp_status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }
}

macro_rules! statuses {
    ($($type:ty: |$error:pat_param| $status:expr;)*) => {$(
        impl From<$type> for Error {
            fn from(error: $type) -> Self {
                let $error = &error;
                Self::new($status, &error)
            }
        }
    )*};
}

statuses! {
    SchemaFileError: |_| CITYRP_ERROR_SCHEMA;
    SealError: |_| CITYRP_ERROR_SCHEMA;
    ReloadError: |_| CITYRP_ERROR_SCHEMA;
    PeerError: |_| CITYRP_ERROR_PEER;
    DatagramError: |_| CITYRP_ERROR_DATAGRAM;
    StoreError: |error| match error.kind() {
        StoreErrorKind::StaleHandle => CITYRP_ERROR_STALE,
        _ => CITYRP_ERROR_STORE,
    };
    CallError: |error| match error {
        CallError::Refused(_) => CITYRP_ERROR_REFUSED,
        CallError::TimedOut => CITYRP_ERROR_TIMED_OUT,
        CallError::Unreadable => CITYRP_ERROR_VALUE,
        _ => CITYRP_ERROR_ENDED,
    };
    LifecycleError: |error| match error {
        LifecycleError::StaleHandle => CITYRP_ERROR_STALE,
        LifecycleError::Full | LifecycleError::Taken(_) => CITYRP_ERROR_FULL,
        LifecycleError::UnknownClass(_) | LifecycleError::UnknownGroup(_) => CITYRP_ERROR_UNKNOWN,
        _ => CITYRP_ERROR_ARGUMENT,
    };
    VarError: |error| match error.kind() {
        VarErrorKind::UnknownVar => CITYRP_ERROR_UNKNOWN,
        VarErrorKind::StaleHandle => CITYRP_ERROR_STALE,
        VarErrorKind::WrongScope | VarErrorKind::WrongClass => CITYRP_ERROR_TARGET,
        VarErrorKind::WrongRole => CITYRP_ERROR_ROLE,
        VarErrorKind::TooManyHeld => CITYRP_ERROR_FULL,
        VarErrorKind::NotLoaded | VarErrorKind::NoCalls | VarErrorKind::NoTicks => CITYRP_ERROR_NOT_READY,
        VarErrorKind::Ended => CITYRP_ERROR_ENDED,
        VarErrorKind::NoSuchElement => CITYRP_ERROR_ELEMENT,
        _ => CITYRP_ERROR_VALUE,
    };
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Turns an error or a panic into a status, and keeps its message.
pub(crate) fn guard(call: impl FnOnce() -> Result) -> cityrp_status {
    // A server or client that a panic has passed through stays poisoned, so nothing half changed is seen.
    let result = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| Err(panicked(&*panic)));
    let Err(Error { status, message }) = result else { return CITYRP_OK };
    if status != CITYRP_EMPTY {
        let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
        // A C++ destructor can call in after the thread's own variables have gone.
        MESSAGE.try_with(|last| last.replace(message)).ok();
    }
    status
}

fn panicked(panic: &(dyn Any + Send)) -> Error {
    let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Error::new(CITYRP_ERROR_PANIC, format_args!("a bug in cityrp: {}", cause.unwrap_or("it has panicked")))
}

/// What went wrong in this thread's last call that failed. It is never null, and lasts until the next that fails.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_error_message() -> *const c_char {
    MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
