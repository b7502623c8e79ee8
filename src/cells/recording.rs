//! What a space tells its World's recorder.

use super::engine::Engine;
use super::geometry::Bounds;
use super::live_cell::LiveCell;
use super::store::Table;
use crate::Result;
use crate::fallible::{try_collect, try_extend};
use crate::trace::replay_log::{CELLS_PER_FRAME, ENTITIES_PER_FRAME, STRAYS_PER_FRAME};
use crate::trace::replay_log::{
    CellSample, CellState, Counters, Frame, SampledPositions, SpaceInfo,
};
use crate::world::State;
use std::time::Duration;

impl Engine {
    pub fn record_tick(&mut self, world: &State) {
        let Some(recorder) = world.recorder() else { return };
        if self.replay_log.is_none() {
            let roster = self.communicator.roster();
            if roster.max_ranks > 1 {
                recorder.set_rank(roster.rank, roster.max_ranks);
            }
            self.replay_log = Some(recorder.new_replay_log(SpaceInfo {
                dimensions: self.params.dimensions,
                split_at: self.params.split_at,
                period: self.params.period,
                on_ranks: roster.max_ranks > 1,
            }));
        }
        let (length, counters) =
            (Duration::from_secs_f64(self.stats.last_tick_seconds), self.counters());
        if let Some(replay_log) = &self.replay_log {
            recorder.add_tick(replay_log, (length, counters), || self.capture_frame(counters).ok());
        }
    }

    /// Makes the replay end with the space as it is now.
    pub fn record_closing_frame(&self, world: &State) {
        if let Some((recorder, replay_log)) = world.recorder().zip(self.replay_log.as_ref()) {
            recorder.add_closing_frame(replay_log, self.stats.ticks, || {
                self.capture_frame(self.counters()).ok()
            });
        }
    }

    fn counters(&self) -> Counters {
        let stats = self.stats();
        Counters {
            ticks: stats.ticks,
            entities: stats.entities,
            strays: stats.strays,
            live: stats.live,
            standby: stats.standby,
            initialising: stats.initialising,
            deinitialising: stats.deinitialising,
            handovers: stats.handovers,
            splits: stats.splits,
            merges: stats.merges,
            new_areas: stats.new_areas,
            peak_cells: stats.peak_cells,
            starved_ticks: stats.starved_ticks,
            paused_ticks: stats.paused_ticks,
        }
    }

    /// Without memory for a frame, the replay does without that frame.
    fn capture_frame(&self, counters: Counters) -> Result<Frame> {
        let (geometry, communicator) = (&self.tree.geometry, &self.communicator);
        let mut frame = Frame { counters, ..Frame::default() };
        let own =
            try_collect(self.tree.cells.iter().filter(|cell| cell.rank == communicator.rank()))?;
        let changes = self.lifecycle.changing_cells(&self.tree)?;
        let describe = |Bounds { min, max }, load: f64, entities, strays, state: CellState| {
            let load = (load as f32).min(f32::MAX);
            CellSample(min, max[0] - min[0], load, entities, strays, state as u8)
        };
        let live = own.iter().map(|cell| {
            let state = changes.get(&cell.area).copied().unwrap_or(CellState::Live);
            describe(cell.bounds(), cell.load.value(), cell.table.len(), cell.strays, state)
        });
        let mut awaited = try_collect(own.iter().flat_map(|cell| &cell.wanted))?;
        awaited.sort_unstable();
        awaited.dedup();
        awaited.truncate(STRAYS_PER_FRAME / communicator.roster().ranks);
        let awaited = awaited
            .iter()
            .map(|&&area| describe(geometry.bounds(area), 0.0, 0, 0, CellState::Awaited));
        let room = CELLS_PER_FRAME * own.len() / self.tree.cells.len().max(1);
        frame.cells = try_collect(live.take(room).chain(awaited))?;

        let share = ENTITIES_PER_FRAME as f64 / counters.entities as f64;
        // Twice the expected number, in case the ids defeat the hash.
        let mut room = (2.0 * share.min(1.0) * self.tree.entities() as f64) as usize + 16;
        for table in own.iter().map(|cell| &cell.table).chain([&self.tree.arrivals]) {
            let mut rows = sample(table.ids(), share)?;
            rows.truncate(room);
            room -= rows.len();
            self.add_positions(&mut frame.entities, table, &rows)?;
        }
        let mut room = STRAYS_PER_FRAME.div_ceil(communicator.roster().ranks);
        for cell in own {
            let rows = Vec::from_iter(self.strays_of(cell).take(room));
            room -= rows.len();
            self.add_positions(&mut frame.strays, &cell.table, &rows)?;
        }
        Ok(frame)
    }

    /// The rows that are still in an area that the cell has asked for.
    fn strays_of<'a>(&'a self, cell: &'a LiveCell) -> impl Iterator<Item = usize> {
        let geometry = &self.tree.geometry;
        let rows = if cell.strays > 0 { 0..cell.table.len() } else { 0..0 };
        rows.filter(move |&row| {
            let point = geometry.wrap(cell.table.point(row));
            !cell.bounds().holds(point, geometry.dimensions)
                && geometry.in_range(point)
                && cell.wanted.binary_search(&geometry.root_at(point)).is_ok()
        })
    }

    fn add_positions(
        &self,
        positions: &mut SampledPositions,
        table: &Table,
        rows: &[usize],
    ) -> Result {
        let (ids, position, geometry) = (table.ids(), table.position(), &self.tree.geometry);
        let periodic = geometry.period != [0.0; 3];
        // Fetched first, in a loop so short that the cache misses overlap.
        let at = |row| position.map(|axis| axis.get(row).copied().unwrap_or(0.0));
        let points = try_collect(rows.iter().map(|&row| at(row)))?;
        for (&row, point) in rows.iter().zip(points) {
            let point = if periodic { geometry.wrap(point) } else { point };
            positions.push(ids[row], point, geometry.dimensions)?;
        }
        Ok(())
    }
}

/// About this share of the rows. They are chosen by id, so that the same entities are in one frame
/// after another.
fn sample(ids: &[u64], share: f64) -> Result<Vec<usize>> {
    const CHUNK: usize = 256;
    let limit = (share * u64::MAX as f64) as u64;
    let (mut rows, mut found) = (Vec::new(), [0u8; CHUNK]);
    for (chunk, ids) in ids.chunks(CHUNK).enumerate() {
        // Free of branches, since every id of the space passes here.
        let mut count = 0;
        for (row, id) in ids.iter().enumerate() {
            found[count % CHUNK] = row as u8;
            count += usize::from(id.wrapping_mul(0x9e37_79b9_7f4a_7c15) <= limit);
        }
        try_extend(&mut rows, found[..count].iter().map(|&row| chunk * CHUNK + usize::from(row)))?;
    }
    Ok(rows)
}
