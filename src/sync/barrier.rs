//! A meeting point for a fixed number of threads, which can be broken.
//!
//! Each arrival is a read-modify-write of the one word, with release ordering, and the last also
//! acquires. So the last to arrive sees what all the others wrote. It then begins the next round
//! with a release, which the others acquire as they pass.

use super::platform::{AtomicU32, Ordering, Waiter, tsan};
use super::sleep::{self, SLEEPER};
use std::time::Duration;

const BROKEN: u32 = 2;
const ONE_ARRIVAL: u32 = 4;
const ONE_ROUND: u32 = 1 << 16;
const ARRIVALS: u32 = ONE_ROUND - ONE_ARRIVAL;
/// How often a sleeper asks whether the others can still come.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Why a thread has not passed a barrier.
#[derive(Debug, PartialEq)]
pub(crate) enum BarrierError {
    Broken,
    /// One of the parties will never come.
    PartyLeft,
}

#[derive(Default)]
pub(crate) struct Barrier {
    /// | Bits | Meaning |
    /// |---|---|
    /// | 0 | somebody may be asleep |
    /// | 1 | broken |
    /// | 2 to 15 | arrivals in this round |
    /// | 16 to 31 | rounds so far, wrapping |
    word: AtomicU32,
}

impl Barrier {
    /// Returns once `parties` threads have arrived, and then sees what each wrote before.
    ///
    /// A long wait asks whether a party `has_left` for good. A yes must acquire what that party
    /// did.
    #[inline]
    pub fn wait(
        &self,
        parties: u32,
        waiter: &mut Waiter,
        has_left: impl Fn() -> bool,
    ) -> Result<(), BarrierError> {
        tsan::release(self);
        let found = self.word.fetch_add(ONE_ARRIVAL, Ordering::AcqRel);
        let is_over = |word: u32| word & BROKEN != 0 || word / ONE_ROUND != found / ONE_ROUND;
        let is_last = (found & ARRIVALS) / ONE_ARRIVAL + 1 == parties;
        let word = if is_last {
            self.end_round(|word| word.wrapping_add(ONE_ROUND) & !ARRIVALS)
        } else {
            let may_sleep = || {
                if !has_left() {
                    return Ok(Some(POLL_INTERVAL));
                }
                // The party may have left after it passed this very round, so the word is read
                // again.
                let has_passed = is_over(self.word.load(Ordering::Relaxed));
                if has_passed { Ok(Some(Duration::ZERO)) } else { Err(BarrierError::PartyLeft) }
            };
            sleep::until(&self.word, waiter, is_over, may_sleep)?
        };
        tsan::acquire(self);
        if word & BROKEN == 0 { Ok(()) } else { Err(BarrierError::Broken) }
    }

    /// Ends every wait, now and until [`Self::reset`]. The waiters see what was written before.
    pub fn break_up(&self) {
        self.end_round(|word| word | BROKEN);
    }

    /// Makes it as good as new. Nobody may be waiting.
    pub fn reset(&self) {
        self.word.store(0, Ordering::Relaxed);
    }

    /// Changes the word and wakes the sleepers. Gives what the word held.
    #[inline]
    fn end_round(&self, change: impl Fn(u32) -> u32) -> u32 {
        let next = |word| Some(change(word) & !SLEEPER);
        let (Ok(replaced) | Err(replaced)) =
            self.word.fetch_update(Ordering::AcqRel, Ordering::Relaxed, next);
        sleep::wake(&self.word, replaced);
        replaced
    }
}
