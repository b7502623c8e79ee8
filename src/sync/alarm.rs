//! Giving up a wait that may never end.
//!
//! A lock stays held if its section throws, and a gate may never be opened. So a thread that
//! works for a world listens to that world's alarm, and leaves a wait once the alarm has rung for
//! a grace period. Other threads listen to nothing, and keep waiting.

use super::{Monitor, WaitTimer};
use crate::{Error, ErrorKind};
use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

/// The wait was given up, because the thread's world has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("gave up waiting for a lock or a gate, because the world has failed")]
pub struct GaveUp;

impl From<GaveUp> for Error {
    fn from(gave_up: GaveUp) -> Self {
        Self::new(ErrorKind::GaveUp, gave_up.to_string())
    }
}

type Action = Box<dyn FnOnce() + Send>;

/// It rings from the moment of a failure, and is silenced only if the world outlives that.
pub(crate) struct Alarm {
    ringing: AtomicBool,
    grace: Duration,
    /// The address of the lock or gate that was last given up. It gets no second grace period, or
    /// shutting down would take one for each cell whose callback needs it.
    lost: AtomicUsize,
    /// A time, and what to do if a wait for a lock lasts that long while the alarm is silent.
    long_wait: Monitor<Option<(Duration, Action)>>,
    /// Until `long_wait` has been set, this lets waiters pass over it without locking.
    has_long_wait: AtomicBool,
}

thread_local! {
    static HEARD: Cell<*const Alarm> = const { Cell::new(ptr::null()) };
}

/// Runs `body` with the alarm that this thread listens to, if any.
fn with_heard_alarm<T>(body: impl FnOnce(Option<&Alarm>) -> T) -> T {
    // SAFETY: the pointer is set only while `listen` borrows the alarm on this thread.
    body(unsafe { HEARD.get().as_ref() })
}

impl Alarm {
    pub fn new(grace: Duration) -> Self {
        Self {
            ringing: AtomicBool::new(false),
            grace,
            lost: AtomicUsize::new(0),
            long_wait: Monitor::default(),
            has_long_wait: AtomicBool::new(false),
        }
    }

    /// Has the first listener whose wait for a lock lasts for `limit` call `action`, in place of
    /// any earlier one.
    pub fn after_long_wait(&self, limit: Duration, action: impl FnOnce() + Send + 'static) {
        self.long_wait.with(|long_wait| *long_wait = Some((limit, Box::new(action))));
        self.has_long_wait.store(true, Ordering::Relaxed);
    }

    #[cold]
    fn note_wait(&self, waited: Duration) {
        let due = self.long_wait.with(|long_wait| long_wait.take_if(|(limit, _)| waited >= *limit));
        if let Some((_, action)) = due {
            action();
        }
    }

    pub fn ring(&self) {
        self.ringing.store(true, Ordering::Relaxed);
    }

    pub fn silence(&self) {
        self.ringing.store(false, Ordering::Relaxed);
    }

    /// Whether any listener has given up a wait.
    pub fn has_lost_a_wait(&self) -> bool {
        self.lost.load(Ordering::Relaxed) != 0
    }
}

/// One thread's means of hearing an alarm. In a shared library, each use of a thread-local is a
/// call, so a thread that listens often keeps this.
#[derive(Clone, Copy)]
pub(crate) struct AlarmListener(NonNull<Cell<*const Alarm>>);

impl AlarmListener {
    #[cold]
    pub fn of_this_thread() -> Self {
        Self(HEARD.with(|heard| NonNull::from(heard)))
    }

    /// Runs `body` with this thread listening to the alarm.
    #[inline]
    pub fn listen<T>(self, alarm: &Alarm, body: impl FnOnce() -> T) -> T {
        // SAFETY: a listener cannot leave its thread, and the cell has no destructor.
        let heard = unsafe { self.0.as_ref() };
        let _restore = scopeguard::guard(heard.replace(alarm), |outer| heard.set(outer));
        body()
    }
}

/// Decides when one wait is given up.
#[derive(Default)]
pub(crate) struct GiveUpTimer {
    /// How long the wait has gone on while the alarm rang.
    under_alarm: Option<WaitTimer>,
    /// How long it has gone on while the alarm was silent.
    in_silence: Option<WaitTimer>,
}

impl GiveUpTimer {
    /// The longest that a listening thread may sleep between two checks.
    const POLL: Duration = Duration::from_millis(50);

    /// Gives up, or says how long the thread may sleep before it asks again.
    pub fn check<T>(&mut self, awaited: &T) -> Result<Option<Duration>, GaveUp> {
        with_heard_alarm(|alarm| alarm.map_or(Ok(None), |alarm| self.check_under(alarm, awaited)))
    }

    /// Tells the alarm how long a wait for a lock has lasted, if that has a limit.
    pub fn note_lock_wait(&mut self) {
        with_heard_alarm(|alarm| {
            if let Some(alarm) = alarm
                && alarm.has_long_wait.load(Ordering::Relaxed)
                && !alarm.ringing.load(Ordering::Relaxed)
            {
                alarm.note_wait(self.in_silence.get_or_insert_with(WaitTimer::start).waited());
            }
        });
    }

    fn check_under<T>(&mut self, alarm: &Alarm, awaited: &T) -> Result<Option<Duration>, GaveUp> {
        if !alarm.ringing.load(Ordering::Relaxed) {
            // The world has outlived any earlier failure, and the next has its own grace period.
            self.under_alarm = None;
            return Ok(Some(Self::POLL));
        }
        let awaited = ptr::from_ref(awaited).addr();
        let is_lost_already = alarm.lost.load(Ordering::Relaxed) == awaited;
        let waited = self.under_alarm.get_or_insert_with(WaitTimer::start).waited();
        if is_lost_already || waited >= alarm.grace {
            alarm.lost.store(awaited, Ordering::Relaxed);
            return Err(GaveUp);
        }
        Ok(Some(Self::POLL))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ringing_has_a_grace_period_of_its_own() {
        let alarm = Alarm::new(Duration::MAX);
        AlarmListener::of_this_thread().listen(&alarm, || {
            let mut timer = GiveUpTimer::default();
            alarm.ring();
            timer.check(&alarm).unwrap();
            assert!(timer.under_alarm.is_some());
            alarm.silence();
            timer.check(&alarm).unwrap();
            assert!(timer.under_alarm.is_none());
        });
    }

    #[test]
    fn what_was_given_up_once_gets_no_second_grace_period() {
        let (alarm, words) = (Alarm::new(Duration::from_millis(1)), [0_u32; 2]);
        alarm.ring();
        AlarmListener::of_this_thread().listen(&alarm, || {
            let mut first = GiveUpTimer::default();
            while first.check(&words[0]).is_ok() {}
            assert_eq!(GiveUpTimer::default().check(&words[0]), Err(GaveUp));
            let later = std::time::Instant::now() + Duration::from_secs(60);
            let mut other =
                GiveUpTimer { under_alarm: Some(WaitTimer::since(later)), in_silence: None };
            assert_eq!(other.check(&words[1]), Ok(Some(GiveUpTimer::POLL)));
        });
    }
}
