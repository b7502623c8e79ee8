//! Describes the cells to the policy.

use super::change::TickContext;
use super::policy::{Change, Family, Situation};
use super::{Lifecycle, Tree};
use crate::Result;
use crate::cells::geometry::Area;
use crate::fallible::{try_collect, try_collect_set, try_push};
use rustc_hash::{FxHashMap, FxHashSet};

/// A largest cell is released once it has been empty for this many ticks.
const RELEASE_AFTER: u32 = 8;

impl Lifecycle {
    pub(super) fn situation(&mut self, round: &TickContext) -> Result<Situation> {
        let (tree, tick) = (&*round.tree, round.stats.ticks);
        let children = tree.geometry.children_per_cell();
        let mut situation = Situation {
            committed: tree.cells.len(),
            children_per_cell: children,
            pressure: self.pressure,
            ..Situation::default()
        };
        let mut wanted = wanted_areas(tree)?;
        for pending in &self.pending {
            situation.committed += if pending.change == Change::Split { children } else { 1 };
            situation.promised += if pending.is_merge() { children } else { 0 };
            wanted.remove(&pending.area);
        }
        situation.new_areas = try_collect(wanted)?;
        situation.new_areas.sort_unstable();

        let mut families = FxHashMap::default();
        for cell in tree.cells.iter().filter(|cell| !cell.changing) {
            let measured = cell.load.is_measured();
            // A cell whose entities are still held back only looks empty.
            let is_empty = cell.population() == 0 && !tree.holding;
            // Held entities are counted where a single process would have yet to ask for a load.
            let known = measured && !(tree.holding && self.params.flags.make_layout_fatal());
            // The load may date from before the host removed the entities.
            if cell.area.depth == 0 && is_empty {
                try_push(&mut situation.empty, (cell.area, cell.empty_ticks >= RELEASE_AFTER))?;
            } else if known
                && cell.divisible_load() > self.params.split_at
                && tree.geometry.can_split(cell.area)
                && self.damping.may_split(cell.area, tick)
            {
                try_push(&mut situation.overloaded, (cell.area, cell.load.value()))?;
            }
            if let Some(parent) = cell.area.parent() {
                let fresh = Family { parent, load: 0.0, measured: true, ripe: false };
                families.try_reserve(1)?;
                let (family, members) = families.entry(parent).or_insert((fresh, 0));
                family.load += cell.load.value();
                family.measured &= measured;
                *members += 1;
            }
        }
        for (mut family, _) in families.into_values().filter(|&(_, members)| members == children) {
            family.ripe = family.measured
                && family.load < self.params.merge_at
                && self.damping.has_stayed_low(family.parent, tick)?;
            try_push(&mut situation.families, family)?;
        }
        Ok(situation)
    }
}

/// The largest areas in which entities are and no cell is.
pub(super) fn wanted_areas(tree: &Tree) -> Result<FxHashSet<Area>> {
    try_collect_set(tree.cells.iter().flat_map(|cell| &cell.wanted).chain(&tree.unplaced).copied())
}
