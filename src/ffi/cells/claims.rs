//! Claims, and their outcomes.

use super::cell::wg_cell;
use super::ticking::{with_cell, with_cell_in_hosts_mode};
use crate::Result;
use crate::cells::{Claim, ClaimOutcome, Claimant, Target};
use crate::error::require;
use crate::ffi::pointer::{array, array_mut, optional_array, output};
use crate::ffi::status::wg_status;
use std::ffi::c_void;

/// A target that is any number which the model gives a meaning to. It is free again in each pass.
pub const WG_TARGET_KEY: u32 = 0;
/// A target that is the entity with this id. It learns who has won it, and the winner gets its
/// shared fields.
pub const WG_TARGET_ENTITY: u32 = 1;

/// One of several targets that are claimed together.
#[repr(C)]
pub struct wg_target {
    /// The key, or the entity's id.
    pub key: u64,
    /// A `WG_TARGET_...`.
    pub target_type: u32,
    /// The most winners that it may have if this claim is one of them. With 0 the claim loses.
    pub capacity: u32,
}

/// What has become of one target of a claim.
#[repr(C)]
pub struct wg_claim_outcome {
    /// The key, or the claimed entity's id.
    pub key: u64,
    /// The claimant's row in its cell.
    pub row: u32,
    /// A `WG_TARGET_...`.
    pub target_type: u16,
    /// 1 if the claim was granted, and 0 if not.
    pub won: u16,
}

/// An entity that has won one of the cell's entities.
#[repr(C)]
pub struct wg_claimant {
    /// The winner's id.
    pub id: u64,
    /// The row of the entity that it has won.
    pub row: u32,
    /// The capacity that its claim gave.
    pub capacity: u32,
}

/// What a cell's entities learn about claims in one pass.
#[repr(C)]
pub struct wg_claim_outcomes {
    /// The number of outcomes.
    pub outcome_count: usize,
    /// One for each target of each claim that they made in their last pass: by row, and then in the
    /// order of the claims.
    pub outcomes: *const wg_claim_outcome,
    /// The number of claimants.
    pub claimant_count: usize,
    /// Those who have won them since their last pass: by row, and then by id.
    pub claimants: *const wg_claimant,
}

// The library's own lists are lent as they are, and have the same members in the same order.
const _: () = assert!(size_of::<ClaimOutcome>() == size_of::<wg_claim_outcome>());
const _: () = assert!(size_of::<Claimant>() == size_of::<wg_claimant>());

#[inline]
fn target_of(target_type: u32, key: u64) -> Target {
    if target_type == WG_TARGET_ENTITY { Target::Entity(key) } else { Target::Key(key) }
}

#[inline]
fn check_target_type(target_type: u32) -> Result {
    let is_known = matches!(target_type, WG_TARGET_KEY | WG_TARGET_ENTITY);
    require!(is_known, "{target_type} is not a type of target");
    Ok(())
}

/// Claims a key or an entity, as `target_type` says, for the entity in `row`. The claims of a pass
/// are granted as if one by one: higher priorities first, and equal ones in a random order. The
/// target gets at most `capacity` winners if this claim is one of them, so 1 is the usual value.
/// An entity that has been claimed wins nothing, and one that has won cannot be claimed, until its
/// next pass. There it learns the outcome.
#[unsafe(no_mangle)]
pub extern "C" fn wg_cell_claim(
    cell: *const wg_cell,
    row: usize,
    target_type: u32,
    key: u64,
    priority: f64,
    capacity: u32,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        check_target_type(target_type)?;
        cell.actions.claim(row, Claim { target: target_of(target_type, key), priority, capacity })
    })
}

/// `wg_cell_claim` for each of `count` rows and keys. If `priorities` is null they are 0, and if
/// `capacities` is null they are 1. If it fails, nothing is claimed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_claim_all(
    cell: *const wg_cell,
    count: usize,
    rows: *const u32,
    target_type: u32,
    keys: *const u64,
    priorities: *const f64,
    capacities: *const u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        check_target_type(target_type)?;
        let (rows, keys) = (array(rows, count, "rows")?, array(keys, count, "keys")?);
        let priorities = optional_array(priorities, count, "priorities")?.unwrap_or_default();
        let capacities = optional_array(capacities, count, "capacities")?.unwrap_or_default();
        cell.actions.all_or_none(|actions| {
            for (index, (&row, &key)) in rows.iter().zip(keys).enumerate() {
                let claim = Claim {
                    target: target_of(target_type, key),
                    priority: priorities.get(index).copied().unwrap_or(0.0),
                    capacity: capacities.get(index).copied().unwrap_or(1),
                };
                actions.claim(row as usize, claim)?;
            }
            Ok(())
        })
    })
}

/// Makes a claim for each of `count` rows, which wins all of its targets or none. Each has the next
/// `targets_per_claim` of `targets`, and those must differ. If `priorities` is null they are 0. If
/// it fails, nothing is claimed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_claim_together(
    cell: *const wg_cell,
    count: usize,
    rows: *const u32,
    targets_per_claim: usize,
    targets: *const wg_target,
    priorities: *const f64,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell_in_hosts_mode(cell, |cell| unsafe {
        let rows = array(rows, count, "rows")?;
        let targets = array(targets, count.saturating_mul(targets_per_claim), "targets")?;
        let priorities = optional_array(priorities, count, "priorities")?.unwrap_or_default();
        targets.iter().try_for_each(|target| check_target_type(target.target_type))?;
        cell.actions.all_or_none(|actions| {
            for (index, &row) in rows.iter().enumerate() {
                let own = targets[index * targets_per_claim..][..targets_per_claim].iter();
                let own = own.map(|it| (target_of(it.target_type, it.key), it.capacity));
                let priority = priorities.get(index).copied().unwrap_or(0.0);
                actions.claim_together(row as usize, priority, own)?;
            }
            Ok(())
        })
    })
}

/// Sets `*outcomes` to what the cell's entities learn about claims in this pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_outcomes(
    cell: *const wg_cell,
    outcomes: *mut wg_claim_outcomes,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        let (all, claimants) = (cell.outcomes.all(), cell.outcomes.claimants());
        // SAFETY: promised by the caller.
        unsafe { output(outcomes, "outcomes") }?.write(wg_claim_outcomes {
            outcome_count: all.len(),
            outcomes: all.as_ptr().cast(),
            claimant_count: claimants.len(),
            claimants: claimants.as_ptr().cast(),
        });
        Ok(())
    })
}

/// Sets `*column` to how many targets each row has won.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_won(cell: *const wg_cell, column: *mut *const u32) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        // SAFETY: promised by the caller.
        unsafe { output(column, "column") }?.write(cell.outcomes.won()?.as_ptr());
        Ok(())
    })
}

/// Sets `*column` to how many claimants have won each row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_claimed(
    cell: *const wg_cell,
    column: *mut *const u32,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        // SAFETY: promised by the caller.
        unsafe { output(column, "column") }?.write(cell.outcomes.claimed()?.as_ptr());
        Ok(())
    })
}

/// Writes one value of a shared field for each of `count` outcomes, from the one numbered `first`
/// on. It is the value of the entity that was won, as the pass of the claim left it. It is zero if
/// no entity was won, or one whose kind lacks the field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_taken(
    cell: *const wg_cell,
    field: usize,
    first: usize,
    count: usize,
    values: *mut c_void,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        let (bytes, all) = (cell.outcomes.bytes_of(field)?, cell.outcomes.all().len());
        require!(
            first <= all && count <= all - first,
            "there are not {count} outcomes from number {first} on: the cell has {all}"
        );
        // SAFETY: promised by the caller.
        let values = unsafe { array_mut(values.cast::<u8>(), count * bytes, "values") }?;
        cell.outcomes.copy_taken(field, first, values)
    })
}
