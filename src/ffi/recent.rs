//! A cache of the World that each thread used last.
//!
//! Looking up a handle takes two atomic operations on a line that all threads share. That is most
//! of an empty step, and far more when every worker asks for the clock. A thread that still counts
//! as a user of the slot needs only to read that the handle is live. The price is that when
//! one thread destroys a World, the closed object is freed only once the other threads that used
//! it have moved on or ended.

use super::handle::{self, Handle, InUse};
use crate::Result;
use crate::world::World;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

struct ForgetAtExit;

impl Drop for ForgetAtExit {
    fn drop(&mut self) {
        forget();
    }
}

thread_local! {
    /// It is borrowed for the length of each call. It has no destructor, so it can always be reached.
    static RECENT: ManuallyDrop<RefCell<Option<InUse<Arc<World>>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
    static AT_EXIT: ForgetAtExit = const { ForgetAtExit };
}

/// Runs `body` with the World of a handle. A signal handler must not call it.
#[inline(always)]
pub(super) fn with_world<T>(
    handle: *const impl Handle<Object = Arc<World>>,
    body: impl FnOnce(&World) -> Result<T>,
) -> Result<T> {
    RECENT.with(|recent| {
        let mut kept = recent.borrow();
        let mut own = None;
        if !kept.as_ref().is_some_and(|world| world.answers_to(handle)) {
            drop(kept);
            own = look_up(handle)?;
            kept = recent.borrow();
        }
        body(own.as_ref().or(kept.as_ref()).expect("the World is kept or owned"))
    })
}

/// Puts the World in the cache. It gives the World to the caller instead if an outer call is still
/// using the cached one, or if the thread is ending.
#[inline(never)]
fn look_up(handle: *const impl Handle<Object = Arc<World>>) -> Result<Option<InUse<Arc<World>>>> {
    let mut world = Some(handle::get(handle)?);
    forget();
    RECENT.with(|recent| {
        if let (Ok(()), Ok(mut kept)) = (AT_EXIT.try_with(|_| ()), recent.try_borrow_mut()) {
            *kept = world.take();
        }
    });
    Ok(world)
}

/// Lets go of this thread's last World, unless a call is using it.
pub(super) fn forget() {
    let last = RECENT.with(|recent| recent.try_borrow_mut().ok()?.take());
    if let Some(world) = last {
        world.leave();
    }
}
