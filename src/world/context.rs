//! Each thread's own identity: which world it works for, as what, and how it can stop for good.

use super::{LogLevel, Origin, State, log_to_stderr};
use crate::sync::AlarmListener;
use std::cell::{Cell, OnceCell};
use std::ptr;

pub(crate) struct Context {
    world: Cell<*const State>,
    origin: Cell<Origin>,
    /// The host's `__thread_id`, which it may also assign.
    id: Cell<i32>,
    /// The running callback's failure is already accounted for.
    accounted: Cell<bool>,
    /// False on the caller's own thread.
    may_park: Cell<bool>,
    parking: Cell<bool>,
    cleanups: Cell<*const ParkCleanup<'static>>,
    alarm_listener: OnceCell<AlarmListener>,
}

/// What a frame of this thread's stack would have done for others, had it returned.
struct ParkCleanup<'a> {
    action: &'a dyn Fn(),
    outer: *const ParkCleanup<'static>,
}

thread_local! {
    static CONTEXT: Context = const {
        Context {
            world: Cell::new(ptr::null()),
            origin: Cell::new(Origin::Outside),
            id: Cell::new(0),
            accounted: Cell::new(false),
            may_park: Cell::new(false),
            parking: Cell::new(false),
            cleanups: Cell::new(ptr::null()),
            alarm_listener: OnceCell::new(),
        }
    };
}

/// Runs `body` with this thread's context.
#[inline]
pub(crate) fn with<T>(body: impl FnOnce(&Context) -> T) -> T {
    CONTEXT.with(body)
}

/// Runs `body` with the world that this thread works for, if any.
#[inline]
pub(super) fn with_world<T>(body: impl FnOnce(Option<&State>) -> T) -> T {
    // SAFETY: the pointer is set only while `serve` borrows the world on this thread.
    body(unsafe { with(|context| context.world.get()).as_ref() })
}

impl Context {
    /// Runs `body` in the service of `world`. Only a library thread `may_park`.
    #[inline]
    pub(super) fn serve<T>(
        &self,
        world: &State,
        origin: Origin,
        may_park: bool,
        body: impl FnOnce() -> T,
    ) -> T {
        let outer = (
            self.world.replace(world),
            self.origin.get(),
            self.id.get(),
            self.accounted.replace(false),
            self.may_park.replace(may_park),
        );
        let _restore = scopeguard::guard(outer, |(world, origin, id, accounted, may_park)| {
            self.world.set(world);
            self.origin.set(origin);
            self.id.set(id);
            self.accounted.set(accounted);
            self.may_park.set(may_park);
        });
        self.act_as(origin, world);
        self.alarm_listener.get_or_init(AlarmListener::of_this_thread).listen(&world.alarm, body)
    }

    #[inline]
    pub(super) fn act_as(&self, origin: Origin, world: &State) {
        self.origin.set(origin);
        self.id.set(match origin {
            Origin::Worker(worker) => worker as i32,
            _ => world.config.threads as i32,
        });
    }

    /// What this thread is to `world`.
    #[inline]
    pub(super) fn origin_in(&self, world: &State) -> Origin {
        if ptr::eq(self.world.get(), world) { self.origin.get() } else { Origin::Outside }
    }

    /// The address of `__thread_id`. A background thread has none.
    pub fn id_slot(&self) -> Option<*mut i32> {
        (self.origin.get() != Origin::Background).then_some(self.id.as_ptr())
    }

    /// Notes that whatever the running callback reports next follows from a known failure.
    pub fn account_for_failure(&self) {
        self.accounted.set(true);
    }

    pub(super) fn take_accounted(&self) -> bool {
        self.accounted.take()
    }

    /// Runs `body`. If the thread parks inside it, `action` runs first, after any inner cleanup.
    #[inline]
    pub fn if_parked<T>(&self, action: &dyn Fn(), body: impl FnOnce() -> T) -> T {
        let cleanup = ParkCleanup { action, outer: self.cleanups.get() };
        self.cleanups.set(ptr::from_ref(&cleanup).cast());
        let _restore = scopeguard::guard(cleanup.outer, |outer| self.cleanups.set(outer));
        body()
    }

    /// Stops a library thread of a failed world for good, and lets the world go on without it.
    /// Returns on any other thread, and in a world that has not failed.
    pub(super) fn park(&self) {
        // SAFETY: the pointer is set only while `serve` borrows the world on this thread.
        let world = unsafe { self.world.get().as_ref() };
        let Some(world) = world.filter(|world| self.may_park.get() && world.fail_for_good()) else {
            return;
        };
        let line = format!(
            "{} gave up waiting for a lock or a gate at revision {}, and is parked for good",
            self.origin.get(),
            world.revision()
        );
        // The user's log may need the very lock that was lost, and then comes back here.
        if self.parking.replace(true) {
            log_to_stderr(LogLevel::Warning, &line);
        } else {
            world.warn(&line);
        }
        let mut next = self.cleanups.get();
        // SAFETY: each cleanup is in a frame of `if_parked` that is still on this thread's stack.
        while let Some(cleanup) = unsafe { next.as_ref() } {
            (cleanup.action)();
            next = cleanup.outer;
        }
        loop {
            std::thread::park();
        }
    }
}
