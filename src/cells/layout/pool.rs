//! The cell workers that have no live cell, and which callback runs next. It has no threads.

use crate::cells::{CellInfo, OctreeParams, Stats, UserState};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};

pub(crate) type Worker = Box<dyn UserState>;

/// Names an order, for as long as it is neither collected nor cancelled.
pub(super) type Ticket = u64;

/// What goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Priority {
    TickIsWaiting,
    NewArea,
    Merge,
    Split,
    Move,
}

/// The workers for the new cells of one change.
struct Order {
    priority: Priority,
    cells: Vec<(CellInfo, Option<Worker>)>,
}

impl Order {
    fn is_ready(&self) -> bool {
        self.cells.iter().all(|(_, worker)| worker.is_some())
    }

    fn holds_up_a_tick(&self) -> bool {
        self.priority == Priority::TickIsWaiting && !self.is_ready()
    }
}

pub(super) enum Job {
    Create,
    Initialise(Worker, CellInfo, Place),
    Deinitialise(Worker, CellInfo),
    Destroy(Worker),
}

/// One cell of one order.
pub(super) type Place = (Ticket, usize);

/// Which count a running job's worker is under.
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
            Self::Initialise(..) => Stage::Initialising,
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
    /// Cells of orders that have no worker yet.
    requests: BTreeMap<(Priority, Place), CellInfo>,
    standby: Vec<Worker>,
    retiring: VecDeque<(Worker, CellInfo)>,
    all: usize,
    spawning: usize,
    initialising: usize,
    deinitialising: usize,
    initialised: u64,
    deinitialised: u64,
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

    pub fn order(&mut self, priority: Priority, cells: &[CellInfo]) -> Ticket {
        let ticket = self.next_ticket;
        self.next_ticket += 1;
        for (part, &info) in cells.iter().enumerate() {
            self.requests.insert((priority, (ticket, part)), info);
        }
        let cells = cells.iter().map(|&info| (info, None)).collect();
        self.orders.insert(ticket, Order { priority, cells });
        ticket
    }

    /// Moves an order to the front.
    pub fn hurry(&mut self, ticket: Ticket) {
        let Some(order) = self.orders.get_mut(&ticket) else { return };
        let before = std::mem::replace(&mut order.priority, Priority::TickIsWaiting);
        self.awaited += usize::from(before != order.priority && !order.is_ready());
        for part in 0..order.cells.len() {
            if let Some(info) = self.requests.remove(&(before, (ticket, part))) {
                self.requests.insert((order.priority, (ticket, part)), info);
            }
        }
    }

    pub fn is_ready(&self, ticket: Ticket) -> bool {
        self.orders[&ticket].is_ready()
    }

    /// Whether an order that was hurried is not ready yet.
    pub fn holds_up_a_tick(&self) -> bool {
        self.awaited > 0
    }

    /// Whether any of its cells has been given to a worker.
    pub fn has_begun(&self, ticket: Ticket) -> bool {
        let Order { priority, cells } = &self.orders[&ticket];
        !cells.is_empty() && !self.requests.contains_key(&(*priority, (ticket, 0)))
    }

    /// Takes the workers of an order that is ready. They are live from now on.
    pub fn collect(&mut self, ticket: Ticket) -> Vec<(CellInfo, Option<Worker>)> {
        let Some(order) = self.orders.remove(&ticket) else { return Vec::new() };
        self.awaited -= usize::from(order.holds_up_a_tick());
        let cells = order.cells;
        self.initialising -= cells.iter().filter(|(_, worker)| worker.is_some()).count();
        cells
    }

    /// Drops an order. Its cells that are or become initialised are deinitialised.
    pub fn cancel(&mut self, ticket: Ticket) {
        let Some(priority) = self.orders.get(&ticket).map(|order| order.priority) else { return };
        for (part, (info, worker)) in self.collect(ticket).into_iter().enumerate() {
            self.requests.remove(&(priority, (ticket, part)));
            worker.into_iter().for_each(|worker| self.retire(worker, info));
        }
    }

    /// Takes back a worker whose entities have left.
    pub fn retire(&mut self, worker: Worker, info: CellInfo) {
        self.deinitialising += 1;
        self.retiring.push_back((worker, info));
    }

    /// From now on the only jobs are those that end workers.
    pub fn close(&mut self) {
        self.closing = true;
        let mut tickets: Vec<_> = self.orders.keys().copied().collect();
        tickets.sort_unstable();
        tickets.into_iter().for_each(|ticket| self.cancel(ticket));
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
        let first = self.requests.first_key_value().map(|(&(priority, _), _)| priority);
        let short = self.requests.len() > self.spawning && self.all < self.max_workers;
        // Reusing a worker is cheaper than spawning one, unless the tick would wait for its
        // `deinitialise_cell`, which may be slow.
        if short && (first == Some(Priority::TickIsWaiting) || self.retiring.is_empty()) {
            return Some(self.create());
        }
        self.deinitialise().or_else(|| self.refill())
    }

    fn initialise(&mut self) -> Option<Job> {
        let request = self.requests.first_entry()?;
        let worker = self.standby.pop()?;
        let ((_, place), info) = request.remove_entry();
        self.initialising += 1;
        Some(Job::Initialise(worker, info, place))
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
    pub fn finish(&mut self, stage: Stage, worker: Option<Worker>) {
        match stage {
            Stage::Spawning => self.spawning -= 1,
            Stage::Initialising => self.initialising -= 1,
            Stage::Deinitialising => {
                self.deinitialising -= 1;
                self.deinitialised += 1;
            }
            Stage::Gone => return,
        }
        self.all -= usize::from(worker.is_none());
        self.standby.extend(worker);
    }

    /// Ends an `initialise_cell` that succeeded. True if it was the last that a tick waited for.
    pub fn finish_initialising(&mut self, worker: Worker, info: CellInfo, place: Place) -> bool {
        let ((ticket, part), awaited) = (place, self.awaited);
        self.initialised += 1;
        if let Some(order) = self.orders.get_mut(&ticket) {
            order.cells[part].1 = Some(worker);
            self.awaited -=
                usize::from(order.priority == Priority::TickIsWaiting && order.is_ready());
        } else {
            self.initialising -= 1;
            self.retire(worker, info);
        }
        awaited > 0 && self.awaited == 0
    }

    pub fn report(&self, stats: &mut Stats) {
        stats.workers = self.all as u64;
        stats.standby = self.standby.len() as u64;
        stats.spawning = self.spawning as u64;
        stats.initialising = self.initialising as u64;
        stats.deinitialising = self.deinitialising as u64;
        stats.initialised = self.initialised;
        stats.deinitialised = self.deinitialised;
    }
}
