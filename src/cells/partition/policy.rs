//! Which changes to begin: a pure function of loads and free workers.

use crate::Result;
use crate::cells::geometry::Area;
use crate::cells::{Flags, OctreeParams};
use crate::fallible::{try_extend, try_push};

/// Under pressure, the merge threshold takes this many ticks to reach `split_at`.
pub(super) const PRESSURE_STEPS: u32 = 8;

/// What could be done. It leaves out every cell that is already part of a change.
#[derive(Default)]
pub(super) struct Situation {
    /// Workers that are live or initialising.
    pub committed: usize,
    /// Workers that the merges under way will give back.
    pub promised: usize,
    pub children_per_cell: usize,
    /// From 0 to [`PRESSURE_STEPS`].
    pub pressure: u32,
    /// Places where entities are and no cell is.
    pub new_areas: Vec<Area>,
    /// Cells whose load is above `split_at`.
    pub overloaded: Vec<(Area, f64)>,
    pub families: Vec<Family>,
    /// Largest cells without entities, and whether they have been so for long enough.
    pub empty: Vec<(Area, bool)>,
}

/// Siblings that are all cells.
#[derive(Clone, Copy)]
pub(super) struct Family {
    pub parent: Area,
    pub load: f64,
    /// All of them have ticked.
    pub measured: bool,
    /// The load has stayed below `merge_at` for long enough.
    pub ripe: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Change {
    NewArea,
    Split,
    Merge(Reason),
    /// To another rank.
    Move,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reason {
    LowLoad,
    /// To free workers.
    Pressure,
    /// To free a worker for a new area that the tick is waiting for.
    Necessity,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Plan {
    pub releases: Vec<Area>,
    pub begin: Vec<(Change, Area)>,
    /// New areas that found no worker.
    pub areas_waiting: usize,
    /// Splits and merges that found no worker.
    pub others_waiting: usize,
}

pub(super) fn plan(params: &OctreeParams, mut situation: Situation) -> Result<Plan> {
    let Situation { committed, promised, children_per_cell: children, pressure, .. } = situation;
    let forcing = !params.flags.contains(Flags::DISABLE_CELL_RESIZE_OR_ALLOCATE);
    // A merge needs a worker before it frees any. With no cell at all, the first comes before that.
    let reserve = usize::from(forcing && !(committed == 0 && params.max_workers == 1));
    let for_areas = situation.new_areas.len() + reserve;
    let for_all = for_areas + situation.overloaded.len() * children;
    let mut plan = Plan::default();

    let mut free = params.max_workers.saturating_sub(committed);
    for &(area, ripe) in &situation.empty {
        if ripe || free < for_all {
            try_push(&mut plan.releases, area)?;
            free += 1;
        }
    }

    // Merges go first, but leave the new areas their workers if there are enough for both.
    let set_aside = if free > situation.new_areas.len() { situation.new_areas.len() } else { 0 };
    let mut expected = free + promised;
    let rise =
        (params.split_at - params.merge_at) * f64::from(pressure) / f64::from(PRESSURE_STEPS);
    let threshold = if pressure == 0 { params.merge_at } else { params.merge_at + rise };
    situation
        .families
        .sort_unstable_by(|a, b| a.load.total_cmp(&b.load).then(a.parent.cmp(&b.parent)));
    for family in &situation.families {
        let necessary = params.flags.rule_out_strays() && expected < for_areas;
        let reason = if necessary && (forcing || family.load < params.merge_at) {
            Reason::Necessity
        } else if family.ripe {
            Reason::LowLoad
        } else if forcing && expected < for_all && family.measured && family.load < threshold {
            Reason::Pressure
        } else {
            continue;
        };
        if free > set_aside {
            try_push(&mut plan.begin, (Change::Merge(reason), family.parent))?;
            (free, expected) = (free - 1, expected + children - 1);
        } else {
            plan.others_waiting += usize::from(reason == Reason::LowLoad);
        }
    }

    // A merge that is under way holds the reserve, and gives it back.
    let merging = promised > 0 || !plan.begin.is_empty();
    let mut spare = free.saturating_sub(if merging { 0 } else { reserve });
    let served = spare.min(situation.new_areas.len());
    let new_areas = situation.new_areas[..served].iter();
    try_extend(&mut plan.begin, new_areas.map(|&area| (Change::NewArea, area)))?;
    plan.areas_waiting = situation.new_areas.len() - served;
    spare -= served;

    situation.overloaded.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let (now, later) =
        situation.overloaded.split_at(situation.overloaded.len().min(spare / children));
    try_extend(&mut plan.begin, now.iter().map(|&(area, _)| (Change::Split, area)))?;
    plan.others_waiting += later.len();
    Ok(plan)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(params: &OctreeParams, situation: Situation) -> Plan {
        super::plan(params, situation).unwrap()
    }

    fn area(x: i64) -> Area {
        Area { depth: 0, index: [x, 0, 0] }
    }

    fn params(max_workers: usize, flags: Flags) -> OctreeParams {
        let flags = flags | Flags::ALLOW_STRAYS;
        OctreeParams { split_at: 100.0, merge_at: 20.0, max_workers, flags, ..Default::default() }
    }

    fn family(x: i64, load: f64) -> Family {
        Family { parent: area(x), load, measured: true, ripe: load < 20.0 }
    }

    fn situation(committed: usize) -> Situation {
        Situation { committed, children_per_cell: 4, ..Situation::default() }
    }

    #[test]
    fn new_areas_come_before_splits_and_the_heaviest_split_comes_first() {
        let situation = Situation {
            new_areas: vec![area(1)],
            overloaded: vec![(area(2), 150.0), (area(3), 900.0)],
            ..situation(2)
        };
        let plan = plan(&params(11, Flags::empty()), situation);
        assert_eq!(plan.begin, [(Change::NewArea, area(1)), (Change::Split, area(3))]);
        assert_eq!((plan.areas_waiting, plan.others_waiting), (0, 1));
    }

    #[test]
    fn one_worker_is_kept_in_reserve_only_while_merges_can_be_forced() {
        let situation = || Situation { new_areas: vec![area(1)], ..situation(3) };
        assert_eq!(plan(&params(4, Flags::empty()), situation()).areas_waiting, 1);
        let unforced = params(4, Flags::DISABLE_CELL_RESIZE_OR_ALLOCATE);
        assert_eq!(plan(&unforced, situation()).areas_waiting, 0);
    }

    #[test]
    fn the_first_cell_may_take_the_only_worker() {
        let situation = Situation { new_areas: vec![area(1), area(2)], ..situation(0) };
        assert_eq!(plan(&params(1, Flags::empty()), situation).begin, [(Change::NewArea, area(1))]);
    }

    #[test]
    fn pressure_raises_the_threshold_step_by_step_but_not_past_split_at() {
        let merges = |pressure, load| {
            let families = vec![family(5, load)];
            let situation =
                Situation { new_areas: vec![area(1)], families, pressure, ..situation(4) };
            plan(&params(5, Flags::empty()), situation).begin
        };
        assert_eq!(merges(4, 60.0), []);
        assert_eq!(merges(5, 60.0), [(Change::Merge(Reason::Pressure), area(5))]);
        assert_eq!(merges(PRESSURE_STEPS, 100.0), []);
    }

    #[test]
    fn a_waiting_tick_forces_only_the_lightest_merges_that_it_needs() {
        let families = vec![family(5, 900.0), family(6, 500.0)];
        let situation = Situation { new_areas: vec![area(1), area(2)], families, ..situation(8) };
        let plan = plan(&params(10, Flags::DISABLE_ASYNC_NEW_AREA_CELLS), situation);
        let merge = (Change::Merge(Reason::Necessity), area(6));
        assert_eq!(plan.begin, [merge, (Change::NewArea, area(1))]);
    }

    #[test]
    fn an_empty_cell_is_released_early_only_when_its_worker_is_needed() {
        let releases = |max_workers| {
            let empty = vec![(area(7), false)];
            let situation = Situation { new_areas: vec![area(1)], empty, ..situation(2) };
            plan(&params(max_workers, Flags::empty()), situation).releases
        };
        assert_eq!(releases(4), []);
        assert_eq!(releases(3), [area(7)]);
    }
}
