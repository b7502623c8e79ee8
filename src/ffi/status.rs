//! Status codes, the last error, and the one guard that every function runs under.

use crate::error::catch_panic;
use crate::{Error, ErrorKind, Result};
use std::cell::RefCell;
use std::ffi::{CString, c_char};

/// What a function or a callback returns: `WG_OK`, or the sort of error.
pub type wg_status = i32;

/// Success.
pub const WG_OK: wg_status = 0;
/// A callback failed.
pub const WG_FAILED: wg_status = 1;
/// An argument, a configuration or a handle is wrong.
pub const WG_INVALID_ARGUMENT: wg_status = 2;
/// The call is not allowed at this moment, on this thread or in this process.
pub const WG_WRONG_STATE: wg_status = 3;
/// The system refused memory or a thread, or a stated limit was reached.
pub const WG_OUT_OF_RESOURCES: wg_status = 4;
/// A thread of a failed world gave up waiting. It does not hold the lock.
pub const WG_GAVE_UP: wg_status = 5;
/// The lock is held.
pub const WG_BUSY: wg_status = 6;
/// No entity has the given id, the agent is not alive, or there is no such checkpoint.
pub const WG_NOT_FOUND: wg_status = 7;
/// A change of cells needs a cell worker, and the flags do not let it wait.
pub const WG_POOL_EXHAUSTED: wg_status = 8;
/// An entity's position is not finite, or is out of range.
pub const WG_BAD_POSITION: wg_status = 9;
/// The checking mode found a broken invariant.
pub const WG_CHECK_FAILED: wg_status = 10;
/// A fault in the library itself.
pub const WG_INTERNAL_ERROR: wg_status = 11;
/// This process was started to join a run, which ended first. It should exit quietly.
pub const WG_NOT_NEEDED: wg_status = 20;
/// The system could not read or write a file.
pub const WG_IO_ERROR: wg_status = 21;
/// A checkpoint is cut short, damaged, of a later version or of another model.
pub const WG_BAD_CHECKPOINT: wg_status = 22;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub(super) fn status_of(error: &Error) -> wg_status {
    match error.kind() {
        ErrorKind::CallbackFailed => WG_FAILED,
        ErrorKind::InvalidArgument => WG_INVALID_ARGUMENT,
        ErrorKind::WrongState => WG_WRONG_STATE,
        ErrorKind::OutOfResources => WG_OUT_OF_RESOURCES,
        ErrorKind::GaveUp => WG_GAVE_UP,
        ErrorKind::NotFound => WG_NOT_FOUND,
        ErrorKind::PoolExhausted => WG_POOL_EXHAUSTED,
        ErrorKind::BadPosition => WG_BAD_POSITION,
        ErrorKind::CheckFailed => WG_CHECK_FAILED,
        ErrorKind::NotNeeded => WG_NOT_NEEDED,
        ErrorKind::Io => WG_IO_ERROR,
        ErrorKind::BadCheckpoint => WG_BAD_CHECKPOINT,
        ErrorKind::Panic => WG_INTERNAL_ERROR,
    }
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of an exported function. An error or a panic becomes a status and a message.
#[inline]
pub(super) fn guard(body: impl FnOnce() -> Result) -> wg_status {
    catch_panic(body).map_or_else(|error| remember(&error), |()| WG_OK)
}

/// Keeps an error as this thread's last, and gives its status.
#[cold]
pub(super) fn remember(error: &Error) -> wg_status {
    // While the thread is exiting there is nowhere to keep the message.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&error.to_string())));
    status_of(error)
}

/// What the status returned by the callback `name` means.
#[inline]
pub(super) fn returned(name: &str, status: wg_status) -> Result {
    if status == WG_OK { Ok(()) } else { Err(callback_error(name, status)) }
}

#[cold]
fn callback_error(name: &str, status: wg_status) -> Error {
    match status {
        WG_GAVE_UP => crate::sync::GaveUp.into(),
        _ => Error::callback(format!("{name} returned status {status}")),
    }
}

/// The message of the last error on this thread, or "". Valid until the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn wg_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "1.2.3". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn wg_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Sets the last error of this thread, for a binding that makes checks of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_set_last_error(message: *const c_char) {
    // SAFETY: promised by the caller.
    guard(|| Err(Error::invalid(unsafe { super::pointer::message(message) }?)));
}
