//! Shares the cells of a pass out among the workers, and gathers what those did.

use super::cell_tick::{CellJob, Visit, WorkerScratch, visit_cell};
use super::forecast::Forecaster;
use super::report::PassReport;
use super::ticking_cells::TickingCells;
use crate::Result;
use crate::cells::cell_parts::CellParts;
use crate::cells::claims::{Requests, table_numbers};
use crate::cells::context::TickContext;
use crate::cells::effects::{EffectBuffer, Page};
use crate::cells::grid::PendingDeposits;
use crate::cells::model::Definition;
use crate::cells::partition::Partition;
use crate::cells::population::Staleness;
use crate::cells::store::for_each_table;
use crate::fallible::{try_collect, try_collect_results, try_push};
use crate::sync::Monitor;
use crate::world::{Driver, Guarded};
use crossbeam_utils::CachePadded;
use std::sync::Arc;

/// Which of this rank's cells to tick.
#[derive(Clone, Copy)]
enum WhichCells {
    All,
    /// Those that have no entity of another rank within reach.
    Interior,
    /// All others.
    Border,
}

pub(crate) struct PassRunner {
    /// One for each worker.
    scratches: Box<[CachePadded<Guarded<WorkerScratch>>]>,
    /// There is one only if areas are initialised before entities arrive.
    forecaster: Option<Forecaster>,
    ticking_cells: Arc<TickingCells>,
    /// Whether the workers have got spare pages for their messages after the last tick.
    has_lent_pages: bool,
}

impl PassRunner {
    pub fn new(definition: &Definition, workers: usize) -> Self {
        Self {
            scratches: (0..workers)
                .map(|_| Guarded::new(WorkerScratch::default()).into())
                .collect(),
            forecaster: Forecaster::new(definition, workers),
            ticking_cells: Arc::new(TickingCells::new(workers)),
            has_lent_pages: false,
        }
    }

    pub fn ticking_cells(&self) -> Arc<TickingCells> {
        Arc::clone(&self.ticking_cells)
    }

    /// Decides whether this tick's passes also watch how the entities move.
    pub fn begin_forecast(&mut self, tick: u64, partition: &Partition) {
        if let Some(forecaster) = &mut self.forecaster {
            forecaster.begin_tick(tick, || partition.lead_time());
        }
    }

    /// Tells the partition where the entities that were watched are heading.
    pub fn end_forecast(&mut self, partition: &mut Partition) -> Result {
        if let Some(forecaster) = &mut self.forecaster {
            partition.set_forecast(forecaster.end_tick(partition.octree().cells().len())?);
        }
        Ok(())
    }

    /// Visits all of this rank's cells. Those that need nothing from other ranks do not wait for
    /// the halo. Their effects stay with the workers until [`Self::collect`].
    pub fn run(
        &mut self,
        context: &mut TickContext,
        definition: &Definition,
        visit: &Visit,
        cells: &mut CellParts,
    ) -> Result {
        cells.population.kinds_mut()[visit.kind].raise_staleness(Staleness::NewValues);
        if cells.awaits_halo() {
            self.visit_cells(context, (definition, visit), cells, WhichCells::Interior)?;
            cells.receive_halo(context)?;
            self.visit_cells(context, (definition, visit), cells, WhichCells::Border)?;
        } else {
            self.visit_cells(context, (definition, visit), cells, WhichCells::All)?;
        }
        self.forecaster.as_mut().map_or(Ok(()), Forecaster::end_visit)
    }

    fn visit_cells(
        &self,
        context: &mut TickContext,
        (definition, visit): (&Definition, &Visit),
        CellParts { partition, population, search, links }: &mut CellParts,
        which: WhichCells,
    ) -> Result {
        let (octree, statuses) = partition.cells_to_tick();
        let mut counts = Vec::new();
        if visit.measures_load && definition.kinds().len() > 1 {
            counts = try_collect((0..statuses.len()).map(|cell| population.count_in_cell(cell)))?;
        }
        let mut searches = search.as_deref_mut().map(|search| search.of_cells(visit.kind));
        let mut links = links.as_deref_mut().map(|links| links.of_cells(visit.kind));
        let mut jobs = Vec::new();
        // Each rank has about an equal share of the cells.
        jobs.try_reserve(statuses.len() / context.communicator.roster().ranks)?;
        let first_table = table_numbers(population, visit.kind).start;
        let entities = population.kinds_mut()[visit.kind].cells_to_tick();
        let cells = octree.cells().iter().zip(statuses).zip(entities);
        for (number, ((cell, status), entities)) in cells.enumerate() {
            let search = searches.as_mut().and_then(Iterator::next);
            let links = links.as_mut().and_then(Iterator::next).unwrap_or_default();
            let needs_halo = || search.as_ref().is_some_and(|search| search.cell.needs_halo());
            let is_selected = match which {
                WhichCells::All => true,
                WhichCells::Interior => !needs_halo(),
                WhichCells::Border => needs_halo(),
            };
            if is_selected && status.has_worker() {
                let other_entities =
                    counts.get(number).map_or(0, |all| all - entities.table().len());
                let (info, table) = (&cell.info, first_table + number);
                let job = CellJob { info, status, entities, table, other_entities, search, links };
                try_push(&mut jobs, job)?;
            }
        }
        drop(searches);

        if jobs.is_empty() {
            return Ok(());
        }

        let forecaster =
            self.forecaster.as_ref().filter(|it| it.is_looking() && visit.pass.is_some());
        let is_alone = context.communicator.is_alone();
        let communicator = Monitor::new(&mut *context.communicator);
        let ghost_leases = Monitor::new(Vec::new());
        let tick_one = |worker: u32, job: &mut CellJob| {
            let worker = worker as usize;
            if let Some(forecaster) = forecaster {
                forecaster.before_cell(worker, job.entities.table())?;
            }
            self.ticking_cells.set(worker, Some(*job.info));
            let ticked = self.scratches[worker].with(|scratch| {
                let ticked = visit_cell(definition, visit, job, scratch);
                // The leases that the cell could not grant are for columns of the ghosts.
                if !scratch.requests.leases().is_empty() {
                    ghost_leases.with(|leases| leases.append(scratch.requests.leases()));
                }
                ticked
            });
            self.ticking_cells.set(worker, None);
            ticked?;
            if let Some(forecaster) = forecaster {
                forecaster.after_cell(worker, job.entities.table(), octree)?;
            }
            // Worker 0 is the driving thread, which alone may use the transport.
            if worker == 0 && !is_alone {
                communicator.with(|communicator| communicator.poll())?;
            }
            Ok(())
        };
        let ticked =
            for_each_table(context.driver, &mut jobs, |job| job.entities.table(), tick_one);

        // All cells read the same ghosts, so those can only now be left to their leases.
        let granted = ghost_leases.with(|leases| match search {
            Some(search) if !leases.is_empty() => search.grant_leases(leases),
            _ => Ok(()),
        });
        ticked.and(granted)
    }

    /// Lends `body` the claims of all workers, and then drops them.
    pub fn take_claims(&self, driver: &Driver, body: impl FnOnce(&[Requests]) -> Result) -> Result {
        let scratches = &self.scratches[..driver.loop_workers()];
        let take = |scratch: &CachePadded<Guarded<WorkerScratch>>| {
            scratch.with(|scratch| Ok(std::mem::take(&mut scratch.claims)))
        };
        let claims = try_collect_results(scratches.iter().map(take))?;
        body(&claims)?;
        // The workers get their memory back.
        for (scratch, mut claims) in scratches.iter().zip(claims) {
            claims.clear();
            scratch.with(|scratch| {
                scratch.claims = claims;
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Takes what all workers have deposited since the last call.
    pub fn collect_deposits(&self, driver: &Driver) -> Result<PendingDeposits> {
        let mut deposits = PendingDeposits::default();
        for scratch in &self.scratches[..driver.loop_workers()] {
            scratch.with(|scratch| deposits.absorb(scratch.requests.deposits()))?;
        }
        Ok(deposits)
    }

    /// Takes what all workers have gathered since the last call.
    pub fn collect(&self, driver: &Driver) -> Result<(PassReport, EffectBuffer)> {
        let mut report = PassReport::default();
        let mut effects = EffectBuffer::default();
        for scratch in &self.scratches[..driver.loop_workers()] {
            scratch.with(|scratch| {
                report.absorb(std::mem::take(&mut scratch.report));
                effects.absorb(&mut scratch.effects)
            })?;
        }
        Ok((report, effects))
    }

    /// Shares the pages of delivered messages out among the workers' outboxes. If all send equally
    /// much, each gets back those that it has filled.
    /// They drop those that they have not used since the last call.
    pub fn reuse_pages(&mut self, driver: &Driver, pages: Vec<Page>) -> Result {
        if pages.is_empty() && !self.has_lent_pages {
            return Ok(());
        }
        self.has_lent_pages = !pages.is_empty();
        let scratches = &self.scratches[..driver.loop_workers()];
        let share = pages.len().div_ceil(scratches.len());
        let mut pages = pages.into_iter();
        for scratch in scratches {
            scratch.with(|scratch| scratch.effects.outbox.reuse(pages.by_ref().take(share)))?;
        }
        Ok(())
    }
}
