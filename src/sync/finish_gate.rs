//! The finish gate: one thread waits until all who took part in a job have left it.

use super::platform::{AtomicU32, Ordering, Waiter, tsan};
use super::sleep;

const ADMITTING: u32 = 2;
const ONE_MEMBER: u32 = 4;

/// Counts the threads inside a job. What they wrote is visible to the one who waits.
#[derive(Default)]
pub(crate) struct FinishGate {
    /// | Bits | Meaning |
    /// |---|---|
    /// | 0 | the waiter may be asleep |
    /// | 1 | others may join |
    /// | 2 to 31 | members who have not left |
    word: AtomicU32,
}

impl FinishGate {
    /// Begins a job with exactly these members. The finish gate must be empty.
    #[inline]
    pub fn expect(&self, members: u32) {
        self.word.store(members * ONE_MEMBER, Ordering::Relaxed);
    }

    /// Begins a job that anyone may join. The finish gate must be empty.
    #[inline]
    pub fn admit(&self) {
        self.word.store(ADMITTING, Ordering::Release);
    }

    /// Ends admission. Those who have joined stay members.
    #[inline]
    pub fn stop_admitting(&self) {
        self.word.fetch_and(!ADMITTING, Ordering::Relaxed);
    }

    /// Becomes a member if the job still admits, and then sees what was written before `admit`.
    #[inline]
    pub fn join(&self) -> bool {
        let joined = |word: u32| (word & ADMITTING != 0).then_some(word + ONE_MEMBER);
        self.word.fetch_update(Ordering::Acquire, Ordering::Relaxed, joined).is_ok()
    }

    #[inline]
    pub fn leave(&self) {
        tsan::release(self);
        let replaced = self.word.fetch_sub(ONE_MEMBER, Ordering::Release);
        if replaced / ONE_MEMBER == 1 {
            sleep::wake(&self.word, replaced);
        }
    }

    /// Whether one of the `members` that the job began with has left, or the one who waits for them
    /// has gone to sleep, as it does in any long wait. A yes sees what that thread wrote before.
    pub fn has_anyone_finished(&self, members: u32) -> bool {
        self.word.load(Ordering::Acquire) != members * ONE_MEMBER
    }

    /// Returns once every member has left.
    #[inline]
    pub fn wait(&self, waiter: &mut Waiter) {
        let Ok(_) = sleep::until(&self.word, waiter, |word| word < ONE_MEMBER, sleep::for_ever);
        tsan::acquire(self);
    }
}
