//! Tells a host's ThreadSanitizer about the ordering that this uninstrumented library provides.

use std::ffi::c_void;
use std::ptr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

type Hook = unsafe extern "C" fn(*const c_void);

/// The places of the two hooks in [`HOOKS`].
const ACQUIRE: usize = 0;
const RELEASE: usize = 1;

/// `__tsan_acquire` and `__tsan_release`, if the process has them.
static HOOKS: LazyLock<Option<[Hook; 2]>> = LazyLock::new(find_hooks);
/// The process is known not to have them. Without a sanitizer, a lock or a gate tests only this.
static ABSENT: AtomicBool = AtomicBool::new(false);

#[cfg(unix)]
fn find_hooks() -> Option<[Hook; 2]> {
    let find = |name: &std::ffi::CStr| {
        // SAFETY: the name ends in NUL, and both symbols have the type `Hook`. Null is `None`.
        unsafe {
            let symbol = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            std::mem::transmute::<*mut c_void, Option<Hook>>(symbol)
        }
    };
    Some([find(c"__tsan_acquire")?, find(c"__tsan_release")?])
}

#[cfg(not(unix))]
fn find_hooks() -> Option<[Hook; 2]> {
    None
}

/// This thread now sees what others did before they released `object`.
#[inline]
pub(crate) fn acquire<T>(object: &T) {
    if !ABSENT.load(Relaxed) {
        call(ACQUIRE, ptr::from_ref(object).cast());
    }
}

/// Whoever acquires `object` from now on sees what this thread has done.
#[inline]
pub(crate) fn release<T>(object: &T) {
    if !ABSENT.load(Relaxed) {
        call(RELEASE, ptr::from_ref(object).cast());
    }
}

#[cold]
fn call(hook: usize, object: *const c_void) {
    match *HOOKS {
        // SAFETY: the hook uses the address only as a name.
        Some(hooks) => unsafe { hooks[hook](object) },
        None => ABSENT.store(true, Relaxed),
    }
}
