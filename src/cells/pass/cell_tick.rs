//! What is done to the entities of one kind in one cell.

use super::report::PassReport;
use crate::cells::callbacks::{Actions, Cell, CellRequests, PassInputs};
use crate::cells::claims::{OutcomeColumns, Requests, Waiting};
use crate::cells::effects::{Deliveries, EffectBuffer, Inbox};
use crate::cells::links::CellLinks;
use crate::cells::model::Definition;
use crate::cells::octree::CellInfo;
use crate::cells::partition::CellStatus;
use crate::cells::population::CellEntities;
use crate::cells::search::{SearchOfCell, SearchScratch};
use crate::cells::store::{Columns, Fields};
use crate::fallible::{CELL_BYTES, check_headroom};
use crate::{Error, Result};

/// What one loop over the cells does to the entities of one kind, in this order.
pub(crate) struct Visit<'a> {
    pub kind: usize,
    /// The pass whose `cell_tick` it calls, and the messages and outcomes that this gets.
    pub pass: Option<&'a PassInputs<'a>>,
    pub deliveries: Option<&'a Deliveries>,
    pub outcomes: &'a Waiting,
    /// It takes out the rows that have been removed, and looks at the new positions.
    pub settles: bool,
    /// It calls `estimate_load`. Every other kind has been settled by then.
    pub measures_load: bool,
}

/// What each part of the space has for one kind in one cell.
pub(super) struct CellJob<'a> {
    pub info: &'a CellInfo,
    pub status: &'a mut CellStatus,
    pub entities: &'a mut CellEntities,
    /// The number by which claims know the entities' table.
    pub table: usize,
    /// How many entities of other kinds the cell has, if the load is to be measured.
    pub other_entities: usize,
    /// A space without a radius has none.
    pub search: Option<SearchOfCell<'a>>,
    pub links: CellLinks<'a>,
}

/// What one worker uses and gathers while it ticks cells.
#[derive(Default)]
pub(super) struct WorkerScratch {
    pub search: SearchScratch,
    pub requests: CellRequests,
    pub effects: EffectBuffer,
    pub claims: Requests,
    pub outcome_columns: OutcomeColumns,
    pub report: PassReport,
}

pub(super) fn visit_cell(
    definition: &Definition,
    visit: &Visit,
    job: &mut CellJob,
    scratch: &mut WorkerScratch,
) -> Result {
    if !job.status.has_measured_load() {
        // A cell's first tick makes the small lists that it keeps.
        check_headroom(CELL_BYTES)?;
    }
    if let Some(pass) = visit.pass {
        tick_cell(pass, visit, job, scratch)?;
    }
    if visit.settles {
        scratch.effects.discarded.add_rows(job.entities.table(), job.entities.removed_rows())?;
        settle(definition, visit.kind, job, &mut scratch.report)?;
    }
    if visit.measures_load { measure_load(job) } else { Ok(()) }
}

/// Gives the entities their messages and outcomes, and calls the user's code.
fn tick_cell(
    pass: &PassInputs,
    &Visit { kind, deliveries, outcomes, .. }: &Visit,
    CellJob { info, status, entities, table, search, links, .. }: &mut CellJob,
    scratch: &mut WorkerScratch,
) -> Result {
    let WorkerScratch {
        search: search_scratch,
        requests,
        effects,
        claims,
        outcome_columns,
        report,
    } = scratch;
    let params = pass.definition.params();
    let Some(state) = status.user_state() else { return Ok(()) };
    let mut inbox = Inbox::default();
    if let Some(deliveries) = deliveries {
        let are_all_inside = entities.strays() == 0 && params.skin == 0.0;
        inbox = deliveries.inbox_of(entities.table(), are_all_inside.then(|| info.bounds()))?;
    }
    report.stepped += entities.table().len();
    report.delivered += inbox.messages.len();
    report.delivered_to_ids += inbox.to_ids;

    let (Columns { ids, slots, position, fields, .. }, removed) = entities.columns_for_pass();
    let (neighbours, queries) = search_scratch.begin_cell(search.as_mut(), slots);
    let ticked = state.cell_tick(&mut Cell {
        info,
        tick: pass.tick,
        iterations: pass.iterations,
        pass: pass.pass,
        turn: pass.turn,
        kind,
        ids,
        position,
        fields: Fields::of_mut(fields),
        inbox: &inbox.messages,
        outcomes: outcomes.outcomes_of((*table, ids.len()), outcome_columns),
        ghosts: neighbours.ghosts(),
        neighbours,
        queries,
        links: links.lend(),
        grid: pass.grid,
        actions: Actions::new((kind, ids, removed), pass, requests, (effects, claims)),
        params,
    });
    search_scratch.end_cell(search.as_mut());
    entities.end_pass();
    let ticked = ticked.and_then(|()| claims.end_table(*table, entities.removed_rows()));
    if !requests.leases().is_empty() {
        entities.grant_leases(requests.leases())?;
    }
    ticked.map(|claims| report.claims.absorb(claims))
}

fn settle(
    definition: &Definition,
    kind: usize,
    CellJob { info, entities, search, .. }: &mut CellJob,
    report: &mut PassReport,
) -> Result {
    let (params, geometry) = (definition.params(), definition.geometry());
    let removed = entities.apply_removals();
    report.removed += removed;
    entities.find_out_of_bounds(info.bounds(), geometry, params.simd, |id, point| {
        if !geometry.in_range(point) {
            report.note_out_of_range(id, point);
        }
    })?;
    let anchors_hold = || match &*search {
        None => false,
        Some(_) if params.skin > 0.0 => entities.is_near_anchors(params.margin(), params.simd),
        Some(search) => search.indexes[kind].has_positions_of(entities.table()),
    };
    if !report.expired_anchors.contains(kind) && (removed > 0 || !anchors_hold()) {
        report.expired_anchors.insert(kind);
    }
    Ok(())
}

fn measure_load(CellJob { info, status, entities, other_entities, .. }: &mut CellJob) -> Result {
    let Some(state) = status.user_state() else { return Ok(()) };
    let count = entities.table().len() + *other_entities;
    let load = state.estimate_load(info, count)?;
    if !(0.0..f64::INFINITY).contains(&load) {
        return Err(Error::callback(format!("estimate_load gave {load}, which is not a load")));
    }
    status.note_tick(load, count == 0);
    Ok(())
}
