//! The cell workers that have no live cell, and which callback runs next. It has no threads.

use super::queue::{OrderPart, Priority, Queue, Ticket, Urgency};
use crate::Result;
use crate::cells::callbacks::CellWorker;
use crate::cells::model::OctreeParams;
use crate::cells::octree::CellInfo;
use crate::cells::stats::Stats;
use crate::fallible::{CELL_BYTES, check_headroom};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::time::Duration;

/// A tick does not wait for any `deinitialise_cell` until more workers than this wait for that
/// call.
const LEAST_BACKLOG: usize = 64;

/// The workers for the new cells of one change, or for one spare area.
struct Order {
    urgency: Urgency,
    cells: Vec<(CellInfo, Progress)>,
}

/// How far one cell of an order has come.
enum Progress {
    NotBegun,
    Begun,
    Ready(CellWorker),
    /// Its look-ahead failed. It is tried again when entities have come.
    Failed,
}

impl Order {
    fn is_ready(&self) -> bool {
        self.cells.iter().all(|(_, progress)| matches!(progress, Progress::Ready(_)))
    }

    fn holds_up_a_tick(&self) -> bool {
        self.urgency.priority == Priority::TickIsWaiting && !self.is_ready()
    }
}

pub(super) enum Job {
    Create,
    Initialise(CellWorker, CellInfo, OrderPart),
    /// The same for an area that nobody is in yet. Its failure must not end the run.
    InitialiseAhead(CellWorker, CellInfo, OrderPart),
    Deinitialise(CellWorker, CellInfo),
    Destroy(CellWorker),
}

/// The counter that includes the worker of a running job.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    Spawning,
    Initialising,
    Deinitialising,
    Gone,
}

impl Job {
    pub fn stage(&self) -> Stage {
        match self {
            Self::Create => Stage::Spawning,
            Self::Initialise(..) | Self::InitialiseAhead(..) => Stage::Initialising,
            Self::Deinitialise(..) => Stage::Deinitialising,
            Self::Destroy(_) => Stage::Gone,
        }
    }
}

#[derive(Default)]
pub(super) struct Pool {
    max_workers: usize,
    target_ratio: f64,
    max_refill: usize,
    /// Workers that the current refill has yet to spawn.
    refill: usize,
    closing: bool,
    next_ticket: Ticket,
    /// Orders that a tick is waiting for, and that are not ready.
    awaited: usize,
    orders: FxHashMap<Ticket, Order>,
    queue: Queue,
    standby: Vec<CellWorker>,
    retiring: VecDeque<(CellWorker, CellInfo)>,
    /// The number of workers that exist on this rank, live ones included.
    all: usize,
    spawning: usize,
    initialising: usize,
    deinitialising: usize,
    initialised: u64,
    deinitialised: u64,
    /// About the longest that a job has lately taken.
    job_time: Duration,
}

impl Pool {
    pub fn new(params: &OctreeParams, max_workers: usize) -> Self {
        Self {
            max_workers,
            target_ratio: params.available_worker_target_ratio,
            max_refill: params.worker_pool_max_refill,
            ..Self::default()
        }
    }

    /// Asks for an initialised worker for each of the cells.
    pub fn order(
        &mut self,
        urgency: Urgency,
        cells: impl Iterator<Item = CellInfo>,
    ) -> Result<Ticket> {
        self.make_room_for_orders(1)?;
        let cells = Vec::from_iter(cells.map(|info| (info, Progress::NotBegun)));
        (0..cells.len()).for_each(|part| self.queue.push(urgency, (self.next_ticket, part)));
        Ok(self.add(Order { urgency, cells }))
    }

    pub fn make_room_for_orders(&mut self, count: usize) -> Result {
        self.orders.try_reserve(count)?;
        check_headroom(CELL_BYTES)
    }

    /// Makes each list large enough for every worker. So none is lost for lack of memory when it
    /// moves from one list to another.
    pub fn make_room_for_workers(&mut self) -> Result {
        self.standby.try_reserve(self.all - self.standby.len())?;
        self.retiring.try_reserve(self.all - self.retiring.len())?;
        // When memory is short, glibc gives a background thread a whole page for each allocation.
        check_headroom(8 * CELL_BYTES)
    }

    /// Takes back the worker of a released cell without deinitialising it, as an order that is
    /// ready. A rank that does not have the worker gets an empty order. It needs
    /// [`Self::make_room_for_orders`] first.
    pub fn keep(&mut self, worker: Option<CellWorker>, info: CellInfo) -> Ticket {
        let cells = Vec::from_iter(worker.map(|worker| (info, Progress::Ready(worker))));
        self.initialising += cells.len();
        self.add(Order { urgency: Priority::LookAhead.into(), cells })
    }

    fn add(&mut self, order: Order) -> Ticket {
        let ticket = self.next_ticket;
        self.next_ticket += 1;
        self.orders.insert(ticket, order);
        ticket
    }

    /// Gives an order another place in the queue.
    pub fn reschedule(&mut self, ticket: Ticket, urgency: Urgency) {
        let Some(order) = self.orders.get_mut(&ticket) else { return };
        self.awaited -= usize::from(order.holds_up_a_tick());
        let before = std::mem::replace(&mut order.urgency, urgency);
        self.awaited += usize::from(order.holds_up_a_tick());
        for (part, (_, progress)) in order.cells.iter_mut().enumerate() {
            if matches!(progress, Progress::Failed) && urgency.priority != Priority::LookAhead {
                *progress = Progress::NotBegun;
            }
            if matches!(progress, Progress::NotBegun) {
                self.queue.remove(before, (ticket, part));
                self.queue.push(urgency, (ticket, part));
            }
        }
    }

    /// Stops serving the look-aheads whose entities should have come before `tick`, and have not.
    pub fn skip_overdue(&mut self, tick: u64) {
        self.queue.remove_overdue(tick);
    }

    pub fn is_ready(&self, ticket: Ticket) -> bool {
        self.orders[&ticket].is_ready()
    }

    /// Whether an order that a tick is waiting for is not ready.
    pub fn holds_up_a_tick(&self) -> bool {
        self.awaited > 0
    }

    /// Whether any of its cells has been given to a worker.
    pub fn has_begun(&self, ticket: Ticket) -> bool {
        let mut cells = self.orders[&ticket].cells.iter();
        cells.any(|(_, progress)| !matches!(progress, Progress::NotBegun))
    }

    /// Ends an order, and gives those of its workers that are ready.
    pub fn collect(&mut self, ticket: Ticket) -> Vec<(CellWorker, CellInfo)> {
        self.orders.remove(&ticket).map_or(Vec::new(), |order| self.end(ticket, order))
    }

    fn end(&mut self, ticket: Ticket, order: Order) -> Vec<(CellWorker, CellInfo)> {
        self.awaited -= usize::from(order.holds_up_a_tick());
        let mut ready = Vec::new();
        for (part, (info, progress)) in order.cells.into_iter().enumerate() {
            match progress {
                Progress::NotBegun => self.queue.remove(order.urgency, (ticket, part)),
                Progress::Begun | Progress::Failed => {}
                Progress::Ready(worker) => ready.push((worker, info)),
            }
        }
        self.initialising -= ready.len();
        ready
    }

    /// Drops an order. Its cells that are or become initialised are deinitialised.
    pub fn cancel(&mut self, ticket: Ticket) {
        for (worker, info) in self.collect(ticket) {
            self.retire(worker, info);
        }
    }

    /// Takes back a worker that gives up its area.
    pub fn retire(&mut self, worker: CellWorker, info: CellInfo) {
        self.deinitialising += 1;
        self.retiring.push_back((worker, info));
    }

    /// From now on the only jobs are those that end workers.
    pub fn close(&mut self) {
        self.closing = true;
        for (ticket, order) in std::mem::take(&mut self.orders) {
            for (worker, info) in self.end(ticket, order) {
                self.retire(worker, info);
            }
        }
    }

    pub fn is_closing(&self) -> bool {
        self.closing
    }

    pub fn has_workers_to_end(&self) -> bool {
        !(self.retiring.is_empty() && self.standby.is_empty())
    }

    /// Begins the next job, if there is one. A `failed` world gets no new workers or cells.
    pub fn next_job(&mut self, failed: bool) -> Option<Job> {
        if self.closing {
            return self.deinitialise().or_else(|| self.destroy());
        }
        if failed {
            return self.deinitialise();
        }
        if let Some(job) = self.initialise() {
            return Some(job);
        }
        let short = self.queue.len() > self.spawning && self.all < self.max_workers;
        if short && !self.should_reuse() {
            return Some(self.create());
        }
        self.deinitialise().or_else(|| self.refill())
    }

    /// Whether to get the next worker by deinitialising one, which is cheaper than spawning one.
    /// But a tick that is waiting would then wait for that call too. So during such a wait, workers
    /// are reused only if more of them wait to be deinitialised than are in use.
    fn should_reuse(&self) -> bool {
        let in_use = self.all - self.deinitialising;
        let allowed = if self.queue.holds_up_a_tick() { in_use.max(LEAST_BACKLOG) } else { 0 };
        self.retiring.len() > allowed
    }

    fn initialise(&mut self) -> Option<Job> {
        if self.standby.is_empty() {
            return None;
        }
        let (priority, order_part @ (ticket, part)) = self.queue.pop()?;
        let worker = self.standby.pop()?;
        let (info, progress) = &mut self.orders.get_mut(&ticket)?.cells[part];
        *progress = Progress::Begun;
        self.initialising += 1;
        Some(match priority {
            Priority::LookAhead => Job::InitialiseAhead(worker, *info, order_part),
            _ => Job::Initialise(worker, *info, order_part),
        })
    }

    fn deinitialise(&mut self) -> Option<Job> {
        self.retiring.pop_front().map(|(worker, info)| Job::Deinitialise(worker, info))
    }

    fn destroy(&mut self) -> Option<Job> {
        let worker = self.standby.pop()?;
        self.all -= 1;
        Some(Job::Destroy(worker))
    }

    fn create(&mut self) -> Job {
        self.all += 1;
        self.spawning += 1;
        Job::Create
    }

    /// Spawns a worker if too few are on standby.
    fn refill(&mut self) -> Option<Job> {
        if self.refill == 0 && self.spawning == 0 {
            // Each new worker adds to the standby workers and to all of them.
            let lacking = self.target_ratio * self.all as f64 - self.standby.len() as f64;
            self.refill =
                ((lacking / (1.0 - self.target_ratio)).ceil() as usize).min(self.max_refill);
        }
        self.refill = self.refill.min(self.max_workers - self.all).checked_sub(1)?;
        Some(self.create())
    }

    /// Ends a job whose worker goes to standby, or is lost if there is none.
    pub fn finish(&mut self, stage: Stage, worker: Option<CellWorker>) {
        match stage {
            Stage::Spawning => self.spawning -= 1,
            Stage::Initialising => self.initialising -= 1,
            Stage::Deinitialising => {
                self.deinitialising -= 1;
                self.deinitialised += 1;
            }
            Stage::Gone => return,
        }
        match worker {
            Some(worker) => self.standby.push(worker),
            None => self.all -= 1,
        }
    }

    /// Ends an `initialise_cell` that succeeded. It says whether that ends a tick's wait.
    pub fn finish_initialising(
        &mut self,
        worker: CellWorker,
        info: CellInfo,
        order_part: OrderPart,
    ) -> bool {
        let (ticket, part) = order_part;
        let Some(order) = self.orders.get_mut(&ticket) else {
            self.retire_initialised(worker, info);
            return false;
        };
        self.initialised += 1;
        order.cells[part].1 = Progress::Ready(worker);
        let ends_a_wait = order.urgency.priority == Priority::TickIsWaiting && order.is_ready();
        self.awaited -= usize::from(ends_a_wait);
        ends_a_wait && self.awaited == 0
    }

    /// Takes back a worker that has been initialised for nothing.
    pub fn retire_initialised(&mut self, worker: CellWorker, info: CellInfo) {
        self.initialised += 1;
        self.initialising -= 1;
        self.retire(worker, info);
    }

    /// Ends a look-ahead that failed. If entities have come meanwhile, it is tried again at once.
    pub fn fail_ahead(&mut self, (ticket, part): OrderPart) {
        let Some(order) = self.orders.get_mut(&ticket) else { return };
        order.cells[part].1 = Progress::Failed;
        let urgency = order.urgency;
        self.reschedule(ticket, urgency);
    }

    /// Notes how long a job took. A slow one counts at once, and is forgotten gradually.
    pub fn note_job_time(&mut self, time: Duration) {
        self.job_time = time.max(self.job_time - self.job_time / 64);
    }

    pub fn job_time(&self) -> Duration {
        self.job_time
    }

    /// The counters of workers, but for the live ones.
    pub fn stats(&self) -> Stats {
        Stats {
            workers: self.all as u64,
            standby: self.standby.len() as u64,
            spawning: self.spawning as u64,
            initialising: self.initialising as u64,
            deinitialising: self.deinitialising as u64,
            initialised: self.initialised,
            deinitialised: self.deinitialised,
            ..Stats::default()
        }
    }
}
