//! Checkpoints.

use super::cells::wg_space;
use super::events::wg_events;
use super::flags::check_flags;
use super::handle::{self, InUse};
use super::pointer::{array, offer, path as to_path, text};
use super::status::{guard, wg_status};
use super::world::proposed_revision;
use crate::cells::Space;
use crate::checkpoint::{Resume, check_path};
use crate::error::require;
use crate::events::Events;
use crate::{Parts, Result};
use std::cell::RefCell;
use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

/// The part's seed was chosen even if it is 0, so a file with another seed starts a new branch.
pub const WG_PART_ZERO_IS_A_SEED: u32 = 1;
/// The caller gives `wg_space_note_message` the type of each message that it reads. So a space
/// that has declared no type of message can be restored.
pub const WG_PART_CHECKS_MESSAGES: u32 = 2;

/// One of the things in a checkpoint. Set `space` or `events`, and leave the other null.
#[repr(C)]
pub struct wg_part {
    /// A cell space.
    pub space: *mut wg_space,
    /// An event engine.
    pub events: *mut wg_events,
    /// `WG_PART_...` bits, which only a restore looks at.
    pub flags: u32,
}

/// The objects of some parts, which no other thread can free meanwhile.
#[derive(Default)]
struct Held {
    spaces: Vec<(InUse<Arc<Space>>, Resume)>,
    engines: Vec<(InUse<Arc<Events>>, Resume)>,
}

impl Held {
    fn add(&mut self, &wg_part { space, events, flags }: &wg_part) -> Result {
        let resume = Resume {
            zero_is_a_seed: flags & WG_PART_ZERO_IS_A_SEED != 0,
            checks_messages: flags & WG_PART_CHECKS_MESSAGES != 0,
        };
        if !space.is_null() {
            self.spaces.push((handle::get(space)?, resume));
        }
        if !events.is_null() {
            self.engines.push((handle::get(events)?, resume));
        }
        require!(!space.is_null() || !events.is_null(), "a part does not exist: it is null");
        require!(space.is_null() || events.is_null(), "a part has both a space and an engine");
        check_flags("wg_part.flags", flags, WG_PART_ZERO_IS_A_SEED | WG_PART_CHECKS_MESSAGES)?;
        Ok(())
    }
}

/// Gives `body` the parts that are valid, and the first error among the others. With those parts
/// it can still tell the other ranks.
unsafe fn with_parts<T>(
    parts: *const wg_part,
    count: usize,
    body: impl FnOnce(Parts, Result) -> Result<T>,
) -> Result<T> {
    let mut held = Held::default();
    let mut validity = Ok(());
    // SAFETY: promised by the caller.
    for part in unsafe { array(parts, count, "parts") }? {
        validity = validity.and(held.add(part));
    }
    let mut parts = Parts::default();
    for (space, resume) in &held.spaces {
        parts.add_space(space, *resume);
    }
    for (events, resume) in &held.engines {
        parts.add_events(events, *resume);
    }
    body(parts, validity)
}

/// A part for each of the two that is not null.
fn parts_of(space: *mut wg_space, events: *mut wg_events) -> Vec<wg_part> {
    let mut parts = Vec::new();
    if !space.is_null() {
        parts.push(wg_part { space, events: null_mut(), flags: 0 });
    }
    if !events.is_null() {
        parts.push(wg_part { space: null_mut(), events, flags: 0 });
    }
    parts
}

/// A rank without the file only names it in errors, and need not give a path.
unsafe fn path_for<'a>(parts: &Parts, path: *const c_char) -> Result<&'a Path> {
    if path.is_null() && !parts.has_file() {
        return Ok(Path::new("the checkpoint"));
    }
    // SAFETY: promised by the caller.
    unsafe { to_path(path) }
}

/// Replaces the file at `path` with a checkpoint of a space, an engine or both, with their World's
/// clock and `user_size` bytes of the caller's. Call it between runs, in the serial phase or in
/// `after_tick`. After an error the earlier file is whole, and the run can go on. On several ranks
/// all call it and get the same status; only rank 0's path and bytes are used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_checkpoint_save(
    path: *const c_char,
    space: *const wg_space,
    events: *const wg_events,
    user: *const c_void,
    user_size: usize,
) -> wg_status {
    let parts = parts_of(space.cast_mut(), events.cast_mut());
    // SAFETY: promised by the caller.
    unsafe { wg_checkpoint_save_parts(path, parts.as_ptr(), parts.len(), user, user_size) }
}

/// As `wg_checkpoint_save`, for any number of spaces and engines of one World.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_checkpoint_save_parts(
    path: *const c_char,
    parts: *const wg_part,
    count: usize,
    user: *const c_void,
    user_size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        with_parts(parts, count, |parts, validity| {
            let user_size = if parts.has_file() { user_size } else { 0 };
            let arguments = validity.and_then(|()| {
                Ok((path_for(&parts, path)?, array(user.cast(), user_size, "user")?))
            });
            parts.save_or_refuse(arguments, parts.world().ok().and_then(proposed_revision))
        })
    })
}

/// Between runs, fills a new space, a new engine whose types are defined, or both, and sets their
/// World's clock. With both null it only reads the caller's bytes. `*user` is set to those, which
/// stay valid until this thread's next restore; `user` and `user_size` may be null. A part whose
/// seed is 0 or the file's resumes exactly, and any other seed starts a new branch. It gives
/// `WG_NOT_FOUND` if there is no file, and after any error nothing has changed. On several ranks
/// all call it and get the same status and bytes; only rank 0 reads the file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_checkpoint_restore(
    path: *const c_char,
    space: *mut wg_space,
    events: *mut wg_events,
    user: *mut *const c_void,
    user_size: *mut usize,
) -> wg_status {
    let parts = parts_of(space, events);
    // SAFETY: promised by the caller.
    unsafe { wg_checkpoint_restore_parts(path, parts.as_ptr(), parts.len(), user, user_size) }
}

/// As `wg_checkpoint_restore`, for all of a file's spaces or none, and all of its engines or none.
/// Give the spaces in the order in which they were saved, and likewise the engines.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_checkpoint_restore_parts(
    path: *const c_char,
    parts: *const wg_part,
    count: usize,
    user: *mut *const c_void,
    user_size: *mut usize,
) -> wg_status {
    thread_local! {
        static USER: RefCell<Vec<u8>> = RefCell::default();
    }
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let bytes = with_parts(parts, count, |parts, validity| {
            parts.restore_or_refuse(validity.and_then(|()| path_for(&parts, path)))
        })?;
        offer(user_size, bytes.len());
        if !user.is_null() {
            USER.set(bytes);
            offer(user, USER.with_borrow(|bytes| bytes.as_ptr().cast()));
        }
        Ok(())
    })
}

/// Refuses now what a save would refuse later: a struct whose members are not declared. Ranks need
/// not call it together. So there it looks only at fields, which are the same on all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_checkpoint_check_types(
    parts: *const wg_part,
    count: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        with_parts(parts, count, |parts, validity| validity.and_then(|()| parts.check_types()))
    })
}

/// Refuses now a path that a save would refuse later, such as one in a folder that does not exist.
/// It leaves the path as it is. On several ranks, only rank 0 should call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_checkpoint_check_path(path: *const c_char) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| check_path(unsafe { to_path(path) }?))
}

/// Declares a type of message that a space carries, such as `"double[2]"`, `"u8[]"` or the name
/// that `WG_STRUCT` makes. Only a checkpoint needs it: declare each type before a save or a
/// restore. Any thread may call it at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_declare_message(
    space: *const wg_space,
    message_type: *const c_char,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let message_type = unsafe { text(message_type, "message_type") }?;
        handle::get(space)?.declare_message_as(&message_type)
    })
}

/// For a binding that learns a type of message only when one is sent or read. It declares the type,
/// whose values take `size` bytes. One that the library cannot understand is no error until a save.
/// With `is_read`, it gives `WG_BAD_CHECKPOINT` if the restored messages of that size have another
/// type. Any thread may call it at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_note_message(
    space: *const wg_space,
    message_type: *const c_char,
    size: usize,
    is_read: bool,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let message_type = unsafe { text(message_type, "message_type") }?;
        handle::get(space)?.note_message(&message_type, size, is_read)
    })
}
