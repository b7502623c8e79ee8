//! Running the engines of a World from the serial phase of a host that moves the clock itself.

use crate::ffi::handle::read;
use crate::ffi::pointer::output;
use crate::ffi::recent::with_world;
use crate::ffi::status::{guard, wg_status};
use crate::ffi::world::{wg_revision, wg_world};
use crate::world::Revision;

/// Sets `*word` to the address of a word that is 0 until an engine is made on the World. Until then
/// the two functions below have nothing to do. Read it atomically, until the World is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_engines_word(
    world: *const wg_world,
    word: *mut *const u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { read(world, word, |world| world.event_sources_word().as_ptr().cast_const()) }
}

/// In the serial phase: sets `*next` to the first revision before `end` at which any engine of the
/// World has an event or a message, or else to `end`. The clock must not go past it. Pass the
/// host's own next revision as `end`: if the clock stops short of `*next`, the engine has to look
/// at every agent again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_next_events(
    world: *mut wg_world,
    end: wg_revision,
    next: *mut wg_revision,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let next = unsafe { output(next, "next") }?;
        let end = Revision::new(end.iteration, end.sub_iteration);
        next.write(with_world(world, |world| world.next_work_before(end))?.unwrap_or(end).into());
        Ok(())
    })
}

/// In the serial phase: runs the clock's revision in each engine of the World, on all workers, in
/// the order in which the engines were made. An error in it fails the World.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_run_events(world: *mut wg_world) -> wg_status {
    guard(|| with_world(world, |world| world.run_event_sources()))
}
