//! Sleeping on a 32-bit word. A sleep may end early, so callers check the word again.

#[cfg(target_os = "linux")]
pub(super) use linux::{wait, wake_all};
#[cfg(not(any(target_os = "linux", windows)))]
pub(super) use portable::{wait, wake_all};
#[cfg(windows)]
pub(super) use windows::{wait, wake_all};

#[cfg(target_os = "linux")]
mod linux {
    use std::ptr;
    use std::sync::atomic::AtomicU32;
    use std::time::Duration;

    /// Sleeps if `word` still holds `expected`.
    pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        let timeout = timeout.map(|timeout| libc::timespec {
            tv_sec: timeout.as_secs() as _,
            tv_nsec: timeout.subsec_nanos() as _,
        });
        let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
        let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the word and the timeout outlive the call.
        unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, expected, timeout) };
    }

    /// Takes an address, because a waiter that has already left may have freed the word.
    pub fn wake_all(word: *const AtomicU32) {
        let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: a private wake uses the address as a key, and does not read it.
        unsafe { libc::syscall(libc::SYS_futex, word, operation, i32::MAX) };
    }
}

#[cfg(windows)]
mod windows {
    use std::ptr;
    use std::sync::atomic::AtomicU32;
    use std::time::Duration;
    use windows_sys::Win32::System::Threading::{INFINITE, WaitOnAddress, WakeByAddressAll};

    /// Sleeps if `word` still holds `expected`.
    pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        // Rounding down would turn a wait of less than a millisecond into a busy loop.
        let milliseconds = timeout.map_or(INFINITE, |timeout| {
            timeout.as_nanos().div_ceil(1_000_000).min(u128::from(INFINITE - 1)) as u32
        });
        let expected = ptr::from_ref(&expected);
        // SAFETY: both words have the given size, and outlive the call.
        unsafe {
            WaitOnAddress(word.as_ptr().cast(), expected.cast(), size_of::<u32>(), milliseconds)
        };
    }

    /// Takes an address, because a waiter that has already left may have freed the word.
    pub fn wake_all(word: *const AtomicU32) {
        // SAFETY: a wake uses the address as a key, and does not read it.
        unsafe { WakeByAddressAll(word.cast()) };
    }
}

#[cfg(not(any(target_os = "linux", windows)))]
mod portable {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::sync::{Condvar, Mutex};
    use std::time::Duration;

    /// Words share a mutex and a condition by the remainder of their address.
    static BUCKETS: [(Mutex<()>, Condvar); 31] = [const { (Mutex::new(()), Condvar::new()) }; 31];

    fn bucket(word: *const AtomicU32) -> &'static (Mutex<()>, Condvar) {
        &BUCKETS[word.addr() % BUCKETS.len()]
    }

    pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        let (mutex, woken) = bucket(word);
        if let Ok(guard) = mutex.lock()
            && word.load(Ordering::Relaxed) == expected
        {
            drop(woken.wait_timeout(guard, timeout.unwrap_or(Duration::MAX)));
        }
    }

    pub fn wake_all(word: *const AtomicU32) {
        let (mutex, woken) = bucket(word);
        drop(mutex.lock());
        woken.notify_all();
    }
}
