//! Whether a World is running, stopping, failed or closed, in one word that C can read.

use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicU32, Ordering};

/// Some thread is driving. The World is running exactly when the word is this bit alone.
const DRIVEN: u32 = 1;
const STOP_REQUESTED: u32 = 2;
/// The World has failed for good.
const FAILED: u32 = 4;
const CLOSED: u32 = 8;
/// The call that is under way has a failure, which the World may outlive.
const CALL_FAILED: u32 = 16;
/// The World has outlived the failures of the last call, and still keeps them.
const OUTLIVED: u32 = 32;

/// Why a World cannot be driven or closed.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    AlreadyDriven,
    Closed,
    Failed,
}

#[derive(Default)]
pub struct Status {
    word: CachePadded<AtomicU32>,
}

impl Status {
    pub fn word(&self) -> &AtomicU32 {
        &self.word
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.word.load(Ordering::Relaxed) == DRIVEN
    }

    pub fn is_driven(&self) -> bool {
        self.word.load(Ordering::Relaxed) & DRIVEN != 0
    }

    pub fn is_closed(&self) -> bool {
        self.word.load(Ordering::Acquire) & CLOSED != 0
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.word.load(Ordering::Acquire) & FAILED != 0
    }

    /// Whether the World has failed, or at least the call that is under way.
    #[inline]
    pub fn is_failing(&self) -> bool {
        self.word.load(Ordering::Acquire) & (FAILED | CALL_FAILED) != 0
    }

    pub fn mark_failed(&self, for_good: bool) {
        self.word.fetch_or(if for_good { FAILED } else { CALL_FAILED }, Ordering::Release);
    }

    /// Undoes [`Self::mark_failed`], for a failure that was not for good.
    pub fn mark_outlived(&self) {
        self.word.fetch_or(OUTLIVED, Ordering::Relaxed);
        self.word.fetch_and(!CALL_FAILED, Ordering::Relaxed);
    }

    pub fn request_stop(&self) {
        self.word.fetch_or(STOP_REQUESTED, Ordering::Relaxed);
    }

    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.word.load(Ordering::Relaxed) & STOP_REQUESTED != 0
    }

    /// Whether a stop was requested. If so, the request is cleared.
    #[inline]
    pub fn take_stop_request(&self) -> bool {
        self.is_stopping()
            && self.word.fetch_and(!STOP_REQUESTED, Ordering::Relaxed) & STOP_REQUESTED != 0
    }

    /// Makes this thread the one driver, if the World is idle and has nothing pending.
    #[inline]
    pub fn begin_driving_if_idle(&self) -> bool {
        self.word.compare_exchange(0, DRIVEN, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    /// Makes this thread the one driver. The caller must then forget any outlived failures.
    pub fn begin_driving(&self) -> Result<(), Refusal> {
        self.change_unless(DRIVEN | FAILED | CLOSED, |word| word & !OUTLIVED | DRIVEN)
    }

    #[inline]
    pub fn end_driving(&self) {
        self.word.fetch_and(!DRIVEN, Ordering::Release);
    }

    /// Refuses all driving from now on.
    pub fn close(&self) -> Result<(), Refusal> {
        self.change_unless(DRIVEN, |word| word | CLOSED)
    }

    /// Changes the word, unless it has any of the `forbidden` bits.
    fn change_unless(&self, forbidden: u32, change: fn(u32) -> u32) -> Result<(), Refusal> {
        let next = |word: u32| (word & forbidden == 0).then(|| change(word));
        match self.word.fetch_update(Ordering::Acquire, Ordering::Relaxed, next) {
            Ok(_) => Ok(()),
            Err(word) if word & DRIVEN != 0 => Err(Refusal::AlreadyDriven),
            Err(word) if word & CLOSED != 0 => Err(Refusal::Closed),
            Err(_) => Err(Refusal::Failed),
        }
    }
}
