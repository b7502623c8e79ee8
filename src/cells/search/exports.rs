//! Chooses this rank's *exports*: the entities that are within reach of other ranks' cells.

use super::cell_search::CellSearch;
use super::params::{LANE_SLACK, SearchParams};
use super::query_bounds::QueryBounds;
use crate::Result;
use crate::cells::geometry::{Bounds, BoxTree};
use crate::cells::octree::Octree;
use crate::cells::population::CellEntities;
use crate::cells::store::{Coordinates, point_at};
use crate::fallible::{CELL_BYTES, check_headroom, try_collect, try_extend, try_filled, try_push};
use crate::world::Driver;
use fearless_simd::dispatch;
use std::collections::BTreeMap;

/// With more zones than this near a cell, a search for each entity is faster than a pass over all
/// entities for each zone.
const FEW_ZONES: usize = 256;

/// Some rows of one cell.
pub(super) struct CellRows {
    pub cell: usize,
    pub rows: Vec<u32>,
}

/// For each rank, the rows that it gets ghosts of.
pub(super) type Exports = BTreeMap<usize, Vec<CellRows>>;

/// For each rank, some ascending rows of one cell.
type RowsByRank = BTreeMap<usize, Vec<u32>>;

/// Chooses the exports among the sorted cells of one rank, and sets those cells' query bounds.
pub(super) fn choose_exports(
    driver: &Driver,
    params: &SearchParams,
    (octree, rank): (&Octree, usize),
    cells: &[CellEntities],
    searches: &mut [CellSearch],
) -> Result<Exports> {
    let width = params.halo_width + params.query_reach;
    let zones = zones_of_other_ranks(octree, rank, width)?;
    let own =
        searches.iter_mut().enumerate().filter(|(cell, _)| octree.cells()[*cell].rank == rank);
    let mut jobs = try_collect(own.map(|(cell, search)| (cell, search, RowsByRank::new())))?;
    driver.for_each(&mut jobs, |_, _, (cell, search, chosen)| {
        check_headroom(CELL_BYTES)?;
        // The cell is widened a little, because a lane's candidates can lie just beyond the reach.
        // Without that, it could read ghosts of another rank before they have arrived.
        let widened = octree.zones_of(*cell, width * (LANE_SLACK - 1.0));
        let near = widened.flat_map(|zone| zones.meeting(zone));
        let mut near = try_collect(near.take(FEW_ZONES + 1).copied())?;
        // A point that has been wrapped is rounded. The halo is wider than that by far.
        let query_reach = params.query_reach + params.shift_rounding / 4.0;
        let queried = octree.zones_of(*cell, params.skin / 2.0 + query_reach);
        search.order_mut().query_bounds = QueryBounds::new(queried, !near.is_empty())?;

        let anchors = cells[*cell].table().coordinates(Coordinates::Anchor);
        if near.len() > FEW_ZONES {
            *chosen = search_for_each_row(anchors, &zones)?;
            return Ok(());
        }
        near.sort_unstable_by_key(|&(_, rank)| rank);
        for zones in near.chunk_by(|(_, a), (_, b)| a == b) {
            let (_, rank) = zones[0];
            chosen.insert(rank, dispatch!(params.level, _ => rows_within(anchors, zones))?);
        }
        Ok(())
    })?;
    let mut exports = Exports::new();
    for (cell, _, chosen) in jobs {
        for (rank, rows) in chosen.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            try_push(exports.entry(rank).or_default(), CellRows { cell, rows })?;
        }
    }
    Ok(exports)
}

/// The places within `width` of other ranks' entities, each with that rank. It leaves out those
/// that are far from all of this rank's cells.
fn zones_of_other_ranks(octree: &Octree, rank: usize, width: f64) -> Result<BoxTree<usize>> {
    let geometry = octree.geometry();
    let cells = || octree.cells().iter().enumerate();
    let own_cells = cells().filter(|(_, cell)| cell.rank == rank);
    let own_zones = own_cells.flat_map(|(number, _)| octree.zones_of(number, 0.0));
    let Some(own_extent) = own_zones.reduce(Bounds::union) else { return BoxTree::new(Vec::new()) };

    let other_cells = cells().filter(|(_, cell)| cell.rank != rank);
    let mut areas =
        try_collect(other_cells.flat_map(|(number, cell)| {
            octree.areas_held_by(number).map(|area| (area, cell.rank))
        }))?;
    // Many cells of one rank can have strays in the same area.
    areas.sort_unstable();
    areas.dedup();
    let shifts = Vec::from_iter(geometry.shifts());
    let mut zones = Vec::new();
    for (area, rank) in areas {
        let zone = geometry.bounds_in_box(area).widened(width);
        let copies = shifts.iter().map(|&shift| zone.shifted(shift));
        let near_copies = copies.filter(|copy| copy.meets(&own_extent));
        try_extend(&mut zones, near_copies.map(|copy| (copy, rank)))?;
    }
    BoxTree::new(zones)
}

/// For each rank, the rows that are in or on any of its zones.
fn search_for_each_row(anchors: [&[f64]; 3], zones: &BoxTree<usize>) -> Result<RowsByRank> {
    let mut by_rank = RowsByRank::new();
    for row in 0..anchors[0].len() as u32 {
        for &(_, rank) in zones.meeting(Bounds::of_point(point_at(anchors, row as usize))) {
            let rows = by_rank.entry(rank).or_default();
            if rows.last() != Some(&row) {
                try_push(rows, row)?;
            }
        }
    }
    Ok(by_rank)
}

/// The rows that are in or on any of the zones.
#[inline(always)]
fn rows_within([x, y, z]: [&[f64]; 3], zones: &[(Bounds, usize)]) -> Result<Vec<u32>> {
    let mut is_within = try_filled(false, x.len())?;
    let zeros_in_2d = try_filled(0.0, x.len() - z.len())?;
    let z = if z.is_empty() { &zeros_in_2d } else { z };
    for (Bounds { min, max }, _) in zones {
        let between = |value: f64, axis: usize| (min[axis] <= value) & (value <= max[axis]);
        for (((is_within, &x), &y), &z) in is_within.iter_mut().zip(x).zip(y).zip(z) {
            *is_within |= between(x, 0) & between(y, 1) & between(z, 2);
        }
    }
    try_collect((0..).zip(is_within).filter_map(|(row, is_within)| is_within.then_some(row)))
}
