//! The tick of one cell.

use super::report::PassReport;
use crate::cells::callbacks::{Actions, Cell, CellRequests, TickInputs};
use crate::cells::effects::{Deliveries, EffectBuffer, Inbox};
use crate::cells::octree::CellInfo;
use crate::cells::partition::CellStatus;
use crate::cells::population::CellEntities;
use crate::cells::search::{CellLists, Index, Neighbours, SearchScratch};
use crate::cells::store::{Columns, Fields};
use crate::fallible::{CELL_BYTES, check_headroom};
use crate::{Error, Result};

/// What all cells share in one pass.
pub(crate) struct Pass<'a> {
    pub inputs: TickInputs<'a>,
    /// There are none if no rank has mail.
    pub deliveries: Option<&'a Deliveries>,
}

/// What each part of the space has for one cell.
pub(super) struct CellJob<'a> {
    pub info: &'a CellInfo,
    pub status: &'a mut CellStatus,
    pub entities: &'a mut CellEntities,
    /// A space without a radius has none.
    pub search: Option<(&'a Index, &'a mut CellLists)>,
}

/// What one worker uses and gathers while it ticks cells.
#[derive(Default)]
pub(super) struct WorkerScratch {
    pub search: SearchScratch,
    pub requests: CellRequests,
    pub effects: EffectBuffer,
    pub report: PassReport,
}

/// Gives a cell its messages, runs its callbacks, and removes the entities that they have asked to.
pub(super) fn tick_cell(pass: &Pass, job: &mut CellJob, scratch: &mut WorkerScratch) -> Result {
    let CellJob { info, status, entities, search } = job;
    let WorkerScratch { search: search_scratch, requests, effects, report } = scratch;
    let params = pass.inputs.definition.params();
    if !status.has_measured_load() {
        // A cell's first tick makes the small lists that it keeps.
        check_headroom(CELL_BYTES)?;
    }
    let Some(state) = status.user_state() else { return Ok(()) };

    let mut inbox = Inbox::default();
    if let Some(deliveries) = pass.deliveries {
        let are_all_inside = entities.strays() == 0 && params.skin == 0.0;
        inbox = deliveries.inbox_of(entities.table(), are_all_inside.then(|| info.bounds()))?;
    }
    report.stepped += entities.table().len();
    report.delivered += inbox.messages.len();
    report.delivered_to_ids += inbox.to_ids;

    let Columns { ids, slots, position, fields, .. } = entities.columns_for_tick();
    let search = search.as_mut().map(|(index, lists)| (*index, &mut **lists));
    let ticked = state.cell_tick(&mut Cell {
        info,
        tick: pass.inputs.number,
        iterations: pass.inputs.iterations,
        ids,
        position,
        fields: Fields::of_mut(fields),
        inbox: &inbox.messages,
        ghosts: search.as_ref().map(|&(index, _)| index.ghosts()).unwrap_or_default(),
        neighbours: Neighbours::new(search, slots, search_scratch),
        actions: Actions::new(ids, &pass.inputs, requests, effects),
        params,
    });
    if !requests.leases().is_empty() {
        entities.grant_leases(requests.leases())?;
    }
    // This comes before the error, since births are kept too. An entity that has spawned its
    // replacement must not live on beside that.
    let removed = requests.rows_to_remove();
    if !removed.is_empty() {
        entities.remove(removed);
        report.removed += removed.len();
    }
    ticked?;

    let load = state.estimate_load(info, entities.table().len())?;
    if !(0.0..f64::INFINITY).contains(&load) {
        return Err(Error::callback(format!("estimate_load gave {load}, which is not a load")));
    }
    status.note_tick(load, entities.table().is_empty());
    inspect_positions(pass, info, entities, report)
}

/// Looks at the new positions while they are still in the cache.
fn inspect_positions(
    pass: &Pass,
    info: &CellInfo,
    entities: &mut CellEntities,
    report: &mut PassReport,
) -> Result {
    let definition = pass.inputs.definition;
    let (params, geometry) = (definition.params(), definition.geometry());
    entities.find_out_of_bounds(info.bounds(), geometry, params.simd, |id, point| {
        if !geometry.in_range(point) {
            report.note_out_of_range(id, point);
        }
    })?;
    report.anchors_have_expired = report.anchors_have_expired
        || report.removed > 0
        || params.skin == 0.0
        || !entities.is_near_anchors(params.margin(), params.simd);
    Ok(())
}
