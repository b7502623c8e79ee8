//! What one thread is doing: which World it works for, and as what.
//!
//! A library thread whose World has failed may be unable to leave the user's code, because that
//! waits for a lock which will never be released. The thread is then *parked*: it sleeps for ever,
//! and its stack is not unwound. So code that must do something for other threads before it
//! returns, such as release a mutex, registers that with [`Context::if_parked`].

use super::origin::Origin;
use crate::sync::{Alarm, AlarmListener};
use std::cell::{Cell, OnceCell};
use std::ptr;

pub(crate) struct Context {
    /// The address of the `State` that this thread works for, or null.
    world: Cell<*const ()>,
    origin: Cell<Origin>,
    /// The host's `__thread_id`, which it may also assign.
    id: Cell<i32>,
    /// Whatever error the running callback returns follows from a failure that is already kept.
    failure_is_accounted_for: Cell<bool>,
    /// It is false on a thread of the host.
    may_park: Cell<bool>,
    is_parking: Cell<bool>,
    /// The innermost cleanup, or null.
    cleanups: Cell<*const ParkCleanup<'static>>,
    alarm_listener: OnceCell<AlarmListener>,
}

/// What a frame of this thread's stack would have done for others, had it returned.
struct ParkCleanup<'a> {
    action: &'a dyn Fn(),
    outer: *const ParkCleanup<'static>,
}

/// What a thread does for a World.
#[derive(Clone, Copy)]
pub(super) struct Role {
    origin: Origin,
    id: i32,
}

impl Role {
    /// As in POLARIS, every thread but a worker has the number of workers as its id.
    #[inline]
    pub fn new(origin: Origin, threads: usize) -> Self {
        let id = match origin {
            Origin::Worker(worker) => worker as i32,
            _ => threads as i32,
        };
        Self { origin, id }
    }
}

thread_local! {
    static CONTEXT: Context = const {
        Context {
            world: Cell::new(ptr::null()),
            origin: Cell::new(Origin::Outside),
            id: Cell::new(0),
            failure_is_accounted_for: Cell::new(false),
            may_park: Cell::new(false),
            is_parking: Cell::new(false),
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

/// A number that no other living thread has. It is the address of this thread's context.
#[inline]
pub(crate) fn this_thread() -> usize {
    with(|context| ptr::from_ref(context).addr())
}

/// Runs `body`, and calls `finish` however that ends: by returning, unwinding or parking.
#[inline(always)]
pub(crate) fn finishing_with<T>(finish: impl Fn(), body: impl FnOnce() -> T) -> T {
    scopeguard::defer!(finish());
    with(|context| context.if_parked(&finish, body))
}

impl Context {
    /// Runs `body` in the service of `world`, listening to its alarm. Afterwards the thread is what
    /// it was before, since a callback of one World may run another.
    #[inline(always)]
    pub(super) fn serve<T>(
        &self,
        world: *const (),
        alarm: &Alarm,
        role: Role,
        may_park: bool,
        body: impl FnOnce() -> T,
    ) -> T {
        let outer_world = self.world.replace(world);
        let outer_role = Role { origin: self.origin.get(), id: self.id.get() };
        let outer_is_accounted_for = self.failure_is_accounted_for.replace(false);
        let outer_may_park = self.may_park.replace(may_park);
        let _restore = scopeguard::guard((), move |()| {
            self.world.set(outer_world);
            self.act_as(outer_role);
            self.failure_is_accounted_for.set(outer_is_accounted_for);
            self.may_park.set(outer_may_park);
        });
        self.act_as(role);
        self.alarm_listener.get_or_init(AlarmListener::of_this_thread).listen(alarm, body)
    }

    #[inline]
    pub(super) fn act_as(&self, role: Role) {
        self.origin.set(role.origin);
        self.id.set(role.id);
    }

    /// What the innermost [`Self::serve`] was given, or null.
    #[inline]
    pub(super) fn world(&self) -> *const () {
        self.world.get()
    }

    /// What this thread is to `world`.
    #[inline]
    pub(super) fn origin_in(&self, world: *const ()) -> Origin {
        if self.world.get() == world { self.origin.get() } else { Origin::Outside }
    }

    /// The address of `__thread_id`. A background thread has none.
    pub fn id_slot(&self) -> Option<*mut i32> {
        (self.origin.get() != Origin::Background).then_some(self.id.as_ptr())
    }

    /// Notes that whatever the running callback reports next follows from a known failure.
    pub fn account_for_failure(&self) {
        self.failure_is_accounted_for.set(true);
    }

    /// Whether [`Self::account_for_failure`] has been called since this was last asked.
    #[inline]
    pub(super) fn take_accounted(&self) -> bool {
        self.failure_is_accounted_for.take()
    }

    /// Runs `body`. If the thread parks inside it, `action` runs first, after any inner cleanup.
    #[inline]
    pub fn if_parked<T>(&self, action: &dyn Fn(), body: impl FnOnce() -> T) -> T {
        let cleanup = ParkCleanup { action, outer: self.cleanups.get() };
        self.cleanups.set(ptr::from_ref(&cleanup).cast());
        let _restore = scopeguard::guard(cleanup.outer, |outer| self.cleanups.set(outer));
        body()
    }

    pub(super) fn may_park(&self) -> bool {
        self.may_park.get()
    }

    /// Notes that the thread is about to park. False if it was about to already.
    pub(super) fn begin_parking(&self) -> bool {
        !self.is_parking.replace(true)
    }

    /// Runs the cleanups, innermost first, and then sleeps for ever.
    pub(super) fn park(&self) -> ! {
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
