//! Recordings, and the records that go into them.

use super::selection::read_names;
use crate::Result;
use crate::cells::RecordOptions;
use crate::ffi::cells::wg_space;
use crate::ffi::events::wg_events;
use crate::ffi::handle;
use crate::ffi::pointer::{input, offer, path as to_path};
use crate::ffi::record_type::wg_record_type;
use crate::ffi::status::{guard, wg_status};
use std::ffi::c_char;

/// Records the space from now on: its state at each multiple of `every` ticks and at the first and
/// the last, and the totals and records of every tick. `path` ends in `.parquet`, or in `.pvd` for
/// ParaView. What an earlier run has left there is replaced, unless this one is resumed from its
/// checkpoint. `fields` names those of the entities to have, and null stands for all. On several ranks
/// all call it, and only the arguments of rank 0 count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_record(
    space: *mut wg_space,
    path: *const c_char,
    every: u64,
    fields: *const *const c_char,
    field_count: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let read = || {
            Result::Ok((
                to_path(path)?,
                RecordOptions { every, fields: read_names(fields, field_count)? },
            ))
        };
        handle::get(space)?.record_or_refuse(read())
    })
}

/// Records the last tick, and waits until the files are whole. On several ranks all call it. Shutting
/// the space down does the same, if it has ticked since the recording began.
#[unsafe(no_mangle)]
pub extern "C" fn wg_space_end_recording(space: *mut wg_space) -> wg_status {
    guard(|| handle::get(space)?.end_recording())
}

/// Adds a type of record that callbacks can emit. `number` may be null, and otherwise gets its number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_define_record(
    events: *mut wg_events,
    record_type: *const wg_record_type,
    number: *mut u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let events = handle::get(events)?;
        offer(number, events.define_record(input(record_type, "record_type")?.convert()?)?);
        Ok(())
    })
}

/// Writes the engine's records from now on, beside a `path` that ends in `.parquet`. What an earlier
/// run has left there is replaced, unless this one is resumed from its checkpoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_record(
    events: *mut wg_events,
    path: *const c_char,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| handle::get(events)?.record(unsafe { to_path(path) }?))
}

/// Waits until the files of the records are whole. Destroying the engine does the same.
#[unsafe(no_mangle)]
pub extern "C" fn wg_events_end_recording(events: *mut wg_events) -> wg_status {
    guard(|| handle::get(events)?.end_recording())
}
