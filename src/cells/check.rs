//! The checking mode. It shares no search code with the index: it uses a tree of boxes.

use super::box_tree::BoxTree;
use super::engine::Engine;
use super::geometry::Bounds;
use super::live_cell::LiveCell;
use super::search::{Ghosts, Index, SearchScratch};
use super::store::{Columns, Table, point_at};
use super::tick::Report;
use super::{Neighbours, Point};
use crate::fallible::{List, check_headroom, try_collect, try_collect_set, try_extend, try_push};
use crate::{Error, ErrorKind, Result};
use rustc_hash::FxHashSet;

macro_rules! verify {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(Error::new(ErrorKind::CheckFailed, format!($($message)+)));
        }
    };
}

/// Checks the layout and the neighbours, and gives the number of entities.
pub(super) fn before_tick(engine: &mut Engine) -> Result<usize> {
    let tick = engine.stats.ticks;
    let checked = workers(engine).and_then(|()| layout(engine)).and_then(|()| neighbours(engine));
    checked.map_err(|error| error.context(format_args!("check before tick {tick}")))?;
    if !engine.communicator.is_alone() {
        engine.audit_ids()?;
    }
    Ok(engine.tree.entities())
}

pub(super) fn after_tick(engine: &Engine, before: usize, report: &Report, born: usize) -> Result {
    let (tick, after) = (engine.stats.ticks - 1, engine.tree.entities());
    let Report { stepped, removed, .. } = *report;
    verify!(stepped == before, "tick {tick} stepped {stepped} of {before} entities");
    verify!(
        after + removed == before + born,
        "tick {tick} left {after} of {before} entities, with {born} spawned and {removed} removed"
    );
    let mut seen = FxHashSet::default();
    seen.try_reserve(after)?;
    for id in engine.tree.tables().flat_map(Table::ids) {
        verify!(seen.insert(id), "after tick {tick}, entity {id} has two owners");
    }
    Ok(())
}

fn workers(engine: &Engine) -> Result {
    let stats = engine.stats();
    let sum =
        stats.standby + stats.spawning + stats.initialising + stats.live + stats.deinitialising;
    verify!(
        sum == stats.workers && sum <= engine.params.max_workers as u64,
        "the workers do not add up: {stats:?}"
    );
    Ok(())
}

fn layout(engine: &Engine) -> Result {
    let tree = &engine.tree;
    let areas = try_collect_set(tree.cells.iter().map(|cell| cell.area))?;
    verify!(areas.len() == tree.cells.len(), "two cells have the same area");
    for cell in &tree.cells {
        let mut ancestors = std::iter::successors(cell.area.parent(), |area| area.parent());
        verify!(
            !ancestors.any(|area| areas.contains(&area)),
            "{:?} lies in another cell",
            cell.info
        );
        if cell.worker.is_some() {
            owner(engine, cell)?;
        }
    }
    Ok(())
}

/// A cell holds the anchors of its entities, but for its strays, and they are within its margin.
fn owner(engine: &Engine, cell: &LiveCell) -> Result {
    let (table, info, dimensions) = (&cell.table, &cell.info, engine.params.dimensions);
    let anchors = engine.index.as_ref().filter(|_| info.margin > 0.0).map(Index::anchors);
    let mut outside = 0;
    for (row, id) in table.ids().iter().enumerate() {
        let point = table.point(row);
        let anchor = anchors.map_or(point, |all| point_at(all, table.slots()[row] as usize));
        if !cell.bounds().holds(anchor, dimensions) {
            outside += 1;
            continue;
        }
        let beyond = |axis: usize| (info.min[axis] - point[axis]).max(point[axis] - info.max[axis]);
        verify!(
            (0..dimensions).all(|axis| beyond(axis) <= info.margin),
            "entity {id} is at {point:?}, beyond the margin of {info:?}"
        );
    }
    verify!(outside == cell.strays, "{info:?} holds entities of other cells");
    verify!(outside == 0 || !engine.lifecycle.rules_out_strays(), "{info:?} holds strays");
    Ok(())
}

fn neighbours(engine: &mut Engine) -> Result {
    let Engine { tree, index: Some(index), params, communicator, .. } = engine else {
        return Ok(());
    };
    let own = tree
        .tables()
        .flat_map(|table| (0..table.len()).map(|row| (table.ids()[row], table.point(row))));
    let all = communicator.all_gather("checking neighbours", List(try_collect(own)?))?;
    let mut copies = Vec::new();
    for (id, point) in all.into_iter().flat_map(|List(entities)| entities) {
        let copy = |shift| (Bounds::of_point(shifted(point, shift, 1.0)), (id, point, shift));
        try_extend(&mut copies, tree.geometry.shifts().map(copy))?;
    }
    let copies = BoxTree::new(copies)?;
    let (radius, ghosts, mut searcher) = (params.radius, index.ghosts(), SearchScratch::default());
    for cell in &mut tree.cells {
        own_ghosts(&cell.table, index)?;
        let points = try_collect((0..cell.table.len()).map(|row| cell.table.point(row)))?;
        let Columns { ids, slots, .. } = cell.table.parts();
        let mut lists = Neighbours::new(Some(index), slots, &mut cell.lists, &mut searcher);
        for (row, (&id, point)) in ids.iter().zip(points).enumerate() {
            let mut expected = Vec::new();
            for &(copy, (other, original, shift)) in
                copies.meeting(Bounds::of_point(point).widened(1.5 * radius))
            {
                // Each must find the other, so that the relation is mutual.
                let is_found = is_near(point, copy.min, radius);
                if other != id && is_found && is_near(original, shifted(point, shift, -1.0), radius)
                {
                    try_push(&mut expected, other)?;
                }
            }
            let mut found =
                try_collect(lists.of(row)?.iter().map(|&slot| ghosts.ids[slot as usize]))?;
            expected.sort_unstable();
            found.sort_unstable();
            verify!(
                found == expected,
                "entity {id} has the neighbours {found:?}, not {expected:?}"
            );
        }
        blocks(&mut lists, ids, ghosts, radius)?;
    }
    Ok(())
}

fn shifted(point: Point, shift: Point, sign: f64) -> Point {
    std::array::from_fn(|axis| point[axis] + sign * shift[axis])
}

fn is_near(point: Point, other: Point, radius: f64) -> bool {
    (0..3).map(|axis| (other[axis] - point[axis]).powi(2)).sum::<f64>() <= radius * radius
}

/// A kernel that goes through the blocks finds every entity once, with the neighbours of its list.
fn blocks(neighbours: &mut Neighbours, ids: &[u64], ghosts: Ghosts, radius: f64) -> Result {
    let mut by_blocks = Vec::new();
    for number in 0..neighbours.blocks()? {
        let block = neighbours.block(number)?;
        verify!(block.first == by_blocks.len(), "block {number} begins at row {}", block.first);
        for lane in 0..block.count {
            let point = block.position.map(|axis| axis[lane]);
            let is_neighbour = |&slot: &u32| {
                let other = point_at(ghosts.position, slot as usize);
                slot != block.slots[lane] && is_near(point, other, radius)
            };
            let slots = try_collect(block.candidates.iter().copied().filter(is_neighbour))?;
            check_headroom(size_of_val(&*slots))?;
            try_push(&mut by_blocks, slots)?;
        }
    }
    verify!(by_blocks.len() == ids.len(), "the blocks hold {} entities", by_blocks.len());
    for (row, slots) in by_blocks.iter().enumerate() {
        let id = ids[row];
        verify!(neighbours.of(row)? == slots, "entity {id} has other neighbours in its block");
    }
    Ok(())
}

/// Each entity's ghost has its id and its shared fields.
fn own_ghosts(table: &Table, index: &Index) -> Result {
    let ghosts = index.ghosts();
    for (row, (&id, &slot)) in table.ids().iter().zip(table.slots()).enumerate() {
        let mut shared =
            table.fields().iter().zip(ghosts.fields.iter()).filter(|(_, copy)| copy.width() > 0);
        let same = shared.all(|(column, copy)| {
            copy.bytes()[slot as usize * copy.width()..].starts_with(column.value(row))
        });
        verify!(same && ghosts.ids[slot as usize] == id, "the ghost of entity {id} is stale");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cells::live_cell::OutOfBoundsRows;
    use crate::cells::{Cell, Model, OctreeParams, Space, UserState, Values};
    use crate::world::{Config, World};
    use std::sync::Arc;

    struct Still;

    impl Model for Still {
        fn create_state(&self) -> Result<Box<dyn UserState>> {
            Ok(Box::new(Still))
        }
    }

    impl UserState for Still {
        fn cell_tick(&mut self, _: &mut Cell) -> Result {
            Ok(())
        }
    }

    /// What the check says once `fault` has changed the first of two cells behind its back.
    fn verdict(radius: f64, fault: fn(&mut Table)) -> String {
        let world = Arc::new(World::new(Config::with_threads(1)).unwrap());
        let sizes = OctreeParams { radius, skin: radius, cell_size: 50.0, ..Default::default() };
        let params = OctreeParams { dimensions: 2, check: true, ..sizes };
        let space = Space::new(&world, params, Vec::new(), Still).unwrap();
        let values = Values { positions: Some(&[1.0, 1.0, 50.5, 1.0]), fields: &[] };
        space.access(|all| all.spawn(&[1, 2], values)).unwrap();
        space.run(2).unwrap();
        let planted = space.access(|all| {
            let cell = &mut all.0.tree.cells[0];
            cell.survey = OutOfBoundsRows::Routed;
            fault(&mut cell.table);
            Ok(())
        });
        let error = planted.and_then(|()| space.run(1)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::CheckFailed);
        error.to_string()
    }

    #[test]
    fn it_catches_planted_faults() {
        let teleport = |table: &mut Table| table.set_point(0, [60.5, 1.0, 0.0]);
        assert!(
            verdict(1.0, teleport).contains("entity 1 is at [60.5, 1.0, 0.0], beyond the margin")
        );
        let creep = |table: &mut Table| table.set_point(0, [49.9, 1.0, 0.0]);
        assert!(verdict(1.0, creep).contains("entity 1 has the neighbours [], not [2]"));
        assert!(verdict(0.0, teleport).contains("holds entities of other cells"));
        assert!(verdict(0.0, |table| table.ids_mut()[0] = 2).contains("entity 2 has two owners"));
    }
}
