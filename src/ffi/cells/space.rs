//! Making, running and ending a cell space.

use super::fields::wg_field;
use super::model::{AFTER_TICK_OF, ForeignModel, wg_cell_callbacks};
use super::params::wg_octree_params;
use super::schema::{WG_ASKS_FOR_COLUMNS, wg_schema};
use super::space_handle::wg_space;
use crate::cells::Space;
use crate::cluster::Communicator;
use crate::ffi::cluster::ForeignTransport;
use crate::ffi::handle::{self, read};
use crate::ffi::pointer::{User, offer, output, read_growable, write_growable};
use crate::ffi::status::{guard, wg_status};
use crate::ffi::world::{outcome_code, wg_outcome, wg_world};
use crate::{Error, Result};
use std::sync::Arc;

/// Attaches an empty space to a World, and sets `*space` to a handle that the caller must destroy.
/// The space ticks once whenever the World's clock has moved to a later iteration that will run,
/// before that iteration's first step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_create(
    world: *mut wg_world,
    params: *const wg_octree_params,
    fields: *const wg_field,
    field_count: usize,
    callbacks: *const wg_cell_callbacks,
    space: *mut *mut wg_space,
) -> wg_status {
    let schema = wg_schema { fields, field_count, ..wg_schema::default() };
    // SAFETY: promised by the caller.
    unsafe { create(world, params, || Ok(schema), callbacks, space) }
}

/// As `wg_space_create`, for a model that has kinds, passes or objects.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_create_from_schema(
    world: *mut wg_world,
    params: *const wg_octree_params,
    schema: *const wg_schema,
    callbacks: *const wg_cell_callbacks,
    space: *mut *mut wg_space,
) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { create(world, params, || read_growable(schema), callbacks, space) }
}

/// It reads the schema only once it has the transport, so that other ranks hear of an error in it.
unsafe fn create(
    world: *mut wg_world,
    params: *const wg_octree_params,
    read_schema: impl FnOnce() -> Result<wg_schema>,
    callbacks: *const wg_cell_callbacks,
    space: *mut *mut wg_space,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let space = output(space, "space").map(|place| place.write(std::ptr::null_mut()));
        let params = read_growable(params)?;
        let table = (!params.transport.is_null()).then(|| read_growable(params.transport));
        let mut transport =
            table.transpose()?.map(ForeignTransport::new).transpose()?.map(Box::new);
        let world = handle::get(world)?;
        let convert = || {
            let (callbacks, lists) = (read_growable(callbacks)?, read_schema()?);
            let (schema, passes) = lists.convert(callbacks.cell_tick)?;
            let model = ForeignModel {
                callbacks,
                passes: passes.into(),
                asks_for_columns: lists.flags & WG_ASKS_FOR_COLUMNS != 0,
                handle: Arc::default(),
            };
            Ok((params.convert()?, schema, model, space?))
        };
        let (params, schema, model, space) = convert().inspect_err(|error| {
            if let Some(Ok(communicator)) =
                transport.take().map(|taken| Communicator::new(taken, world.state()))
            {
                communicator.refuse(error);
            }
        })?;
        let known_as = Arc::clone(&model.handle);
        *space = handle::insert(match transport {
            Some(transport) => Space::on_ranks(&world, params, schema, model, transport)?,
            None => Space::new(&world, params, schema, model)?,
        })?;
        known_as.get_or_init(|| User(space.cast()));
        Ok(())
    })
}

/// Moves the World's clock on by one iteration, `ticks` times, with no steps. `outcome` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_run(
    space: *mut wg_space,
    ticks: u64,
    outcome: *mut wg_outcome,
) -> wg_status {
    guard(|| {
        let result = handle::get(space)?.run(ticks)?;
        // SAFETY: promised by the caller.
        unsafe { offer(outcome, outcome_code(result)) };
        Ok(())
    })
}

/// Waits for the background callbacks that are running, deinitialises every cell and ends every
/// worker. Entities and statistics can still be read. It gives the World's first failure if no
/// run has reported that yet. Closing the World does the same.
#[unsafe(no_mangle)]
pub extern "C" fn wg_space_shut_down(space: *mut wg_space) -> wg_status {
    guard(|| handle::get(space)?.shut_down())
}

/// Shuts the space down, destroys its objects and ends the handle. It is refused during a tick. A
/// failure that no call has reported goes to the log. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn wg_space_destroy(space: *mut wg_space) -> wg_status {
    guard(|| {
        if !space.is_null() {
            // The caller would go on to free the callback that is running.
            if AFTER_TICK_OF.get() == space {
                return Err(Error::wrong_state(
                    "a cell space cannot be destroyed in its after_tick",
                ));
            }
            let space = handle::get(space)?;
            space.check_between_ticks()?;
            space.shut_down_and_log();
            space.destroy_objects();
            space.remove();
        }
        Ok(())
    })
}

/// Sets `*tick` to the ticks completed, which is the number of a tick that is running. Any thread
/// may call it at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_get_tick(space: *const wg_space, tick: *mut u64) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { read(space, tick, |space| space.get_tick()) }
}

/// Reads the settings, with their defaults filled in. Pass `sizeof *params`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_params(
    space: *const wg_space,
    params: *mut wg_octree_params,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe { write_growable(params, size, handle::get(space)?.params().into()) })
}

/// Sets `*margin` to how far outside its cell an entity can be during a tick, unless it is a stray.
/// `initialise_cell` should load that much more on every side. Any thread may call it at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_margin(space: *const wg_space, margin: *mut f64) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { read(space, margin, |space| space.params().margin()) }
}

/// Moves every entity to rank 0, where it can be read until the next tick. It changes no result,
/// and in a single process it does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn wg_space_gather(space: *mut wg_space) -> wg_status {
    guard(|| handle::get(space)?.gather())
}

/// Hashes every entity's id, position, fields and links, and every site, on all ranks. The result
/// does not depend on the layout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_state_hash(space: *const wg_space, hash: *mut u64) -> wg_status {
    guard(|| {
        // The other ranks wait for this one, whatever its pointer is.
        let found = handle::get(space)?.state_hash()?;
        // SAFETY: promised by the caller.
        unsafe { output(hash, "hash") }?.write(found);
        Ok(())
    })
}

/// Sets `*rank` to this process's number. In a single process it is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_rank(space: *const wg_space, rank: *mut u32) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { read(space, rank, |space| space.roster().rank as u32) }
}
