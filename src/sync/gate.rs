//! A gate that counts its openings.

use super::platform::{AtomicU32, GaveUp, GiveUpTimer, Ordering, Waiter, tsan};
use super::sleep::{self, SLEEPER};
use std::time::Duration;

const OPEN: u32 = 2;
const ONE_OPENING: u32 = 4;
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Nobody passes while it is closed. Whoever was waiting when it opened passes, even if it closes
/// again at once. What was written before it opened is visible to those who pass.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Gate {
    /// | Bits | Meaning |
    /// |---|---|
    /// | 0 | somebody may be asleep |
    /// | 1 | open |
    /// | 2 to 31 | openings so far, wrapping |
    word: AtomicU32,
}

/// How often a gate had opened when a waiter last looked. A new gate is at the default.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Generation(u32);

impl Generation {
    fn of(word: u32) -> Self {
        Self(word / ONE_OPENING)
    }
}

impl Gate {
    /// Lets everyone pass, until [`close`](Self::close).
    pub fn open(&self) {
        self.count_opening(true);
    }

    /// Makes those who come from now on wait.
    pub fn close(&self) {
        self.word.fetch_and(!OPEN, Ordering::Relaxed);
    }

    /// Whether a thread that came now would pass.
    pub fn is_open(&self) -> bool {
        let open = self.word.load(Ordering::Acquire) & OPEN != 0;
        if open {
            tsan::acquire(self);
        }
        open
    }

    /// Returns once the gate is open, or has opened since the call began.
    pub fn wait(&self) -> Result<(), GaveUp> {
        let mut give_up_timer = GiveUpTimer::default();
        self.wait_unless(|| give_up_timer.check(self))
    }

    /// As [`wait`](Self::wait), but it calls `poll` every few milliseconds, and ends with its
    /// error.
    pub fn wait_polling<E: From<GaveUp>>(
        &self,
        mut poll: impl FnMut() -> Result<(), E>,
    ) -> Result<(), E> {
        let mut give_up_timer = GiveUpTimer::default();
        self.wait_unless(|| {
            give_up_timer.check(self)?;
            poll().map(|()| Some(POLL_INTERVAL))
        })
    }

    fn wait_unless<E>(
        &self,
        may_sleep: impl FnMut() -> Result<Option<Duration>, E>,
    ) -> Result<(), E> {
        let found = self.word.load(Ordering::Acquire);
        if found & OPEN == 0 {
            let opened = |word| Generation::of(word) != Generation::of(found);
            sleep::until(&self.word, &mut Waiter::yielding(), opened, may_sleep)?;
        }
        tsan::acquire(self);
        Ok(())
    }

    /// Opens and closes in one move.
    #[inline]
    pub(crate) fn pulse(&self) {
        self.count_opening(false);
    }

    /// Returns once the gate has opened since `seen`, and brings `seen` up to date.
    #[inline]
    pub(crate) fn wait_past(&self, seen: &mut Generation, waiter: &mut Waiter) {
        let opened = |word| Generation::of(word) != *seen;
        let Ok(word) = sleep::until(&self.word, waiter, opened, sleep::for_ever);
        *seen = Generation::of(word);
        tsan::acquire(self);
    }

    #[inline]
    fn count_opening(&self, stays_open: bool) {
        tsan::release(self);
        let flags = if stays_open { OPEN } else { 0 };
        let next = |word: u32| Some((word.wrapping_add(ONE_OPENING) & !(SLEEPER | OPEN)) | flags);
        let (Ok(replaced) | Err(replaced)) =
            self.word.fetch_update(Ordering::Release, Ordering::Relaxed, next);
        sleep::wake(&self.word, replaced);
    }
}
