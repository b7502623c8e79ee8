//! The order in which cells are initialised.
//!
//! What a tick is waiting for goes first. The other kinds of change take turns, one cell at a time,
//! so that none starves another. If tick after tick waits, they still get a turn now and then.

use std::collections::BTreeSet;

/// Names an order of the pool, for as long as it is neither collected nor cancelled.
pub(super) type Ticket = u64;

/// One cell of one order: the order's ticket, and the cell's number in it.
pub(super) type OrderPart = (Ticket, usize);

/// Why a cell is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Priority {
    TickIsWaiting,
    NewArea,
    LookAhead,
    Merge,
    Split,
    Move,
}

const PRIORITIES: usize = Priority::Move as usize + 1;

/// The changes in the queue give way to at most this many waiting ticks in a row.
const MOST_WAITS_FIRST: u32 = 8;

/// An order's place in the queue.
#[derive(Clone, Copy)]
pub(super) struct Urgency {
    pub priority: Priority,
    /// For a look-ahead, the tick at which entities are expected. The earliest goes first.
    pub due: u64,
}

impl From<Priority> for Urgency {
    fn from(priority: Priority) -> Self {
        Self { priority, due: 0 }
    }
}

/// The cells that wait for a worker to begin on them.
#[derive(Default)]
pub(super) struct Queue {
    /// There is one line for each priority. It is ordered by when a cell is due, and then by
    /// ticket.
    lines: [BTreeSet<(u64, OrderPart, Priority)>; PRIORITIES],
    /// The line whose turn was the last.
    last_served: usize,
    /// How many waiting ticks have been served ahead of a change since the last change's turn.
    waits_first: u32,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.lines.iter().map(BTreeSet::len).sum()
    }

    pub fn holds_up_a_tick(&self) -> bool {
        !self.lines[Priority::TickIsWaiting as usize].is_empty()
    }

    pub fn push(&mut self, Urgency { priority, due }: Urgency, part: OrderPart) {
        self.lines[priority as usize].insert((due, part, priority));
    }

    pub fn remove(&mut self, Urgency { priority, due }: Urgency, part: OrderPart) {
        self.lines[priority as usize].remove(&(due, part, priority));
    }

    /// Removes the look-aheads that were due before `tick`.
    pub fn remove_overdue(&mut self, tick: u64) {
        let line = &mut self.lines[Priority::LookAhead as usize];
        while line.first().is_some_and(|&(due, ..)| due < tick) {
            line.pop_first();
        }
    }

    pub fn pop(&mut self) -> Option<(Priority, OrderPart)> {
        let waiting = Priority::TickIsWaiting as usize;
        let ahead = Priority::LookAhead as usize;
        let is_change = |line: &usize| *line != waiting && *line != ahead;
        let turns = (1..=PRIORITIES).map(|turn| (self.last_served + turn) % PRIORITIES);
        let mut turns = turns.filter(|&line| !self.lines[line].is_empty());
        let next_change = turns.clone().find(is_change);
        let line = match next_change {
            _ if !self.holds_up_a_tick() => turns.next()?,
            Some(change) if self.waits_first >= MOST_WAITS_FIRST => change,
            _ => waiting,
        };
        let (_, part, priority) = self.lines[line].pop_first()?;
        if line != waiting {
            self.last_served = line;
        }
        if next_change.is_none() || is_change(&line) {
            self.waits_first = 0;
        } else if line == waiting && !self.holds_up_a_tick() {
            self.waits_first += 1;
        }
        Some((priority, part))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Priority::*;

    fn drain(mut queue: Queue) -> Vec<Ticket> {
        std::iter::from_fn(|| queue.pop()).map(|(_, (ticket, _))| ticket).collect()
    }

    #[test]
    fn a_waiting_tick_goes_first_and_the_other_kinds_take_turns() {
        let mut queue = Queue::default();
        let kinds = [NewArea, NewArea, NewArea, Split, Split, Merge, TickIsWaiting, TickIsWaiting];
        for (priority, ticket) in kinds.into_iter().zip(0..) {
            queue.push(priority.into(), (ticket, 0));
        }
        assert_eq!(drain(queue), [6, 7, 0, 5, 3, 1, 4, 2]);
    }

    #[test]
    fn a_split_gets_its_turns_although_every_worker_finds_a_tick_waiting() {
        let mut queue = Queue::default();
        (0..4).for_each(|part| queue.push(Split.into(), (0, part)));
        queue.push(Urgency { priority: LookAhead, due: 99 }, (1, 0));
        let mut ticks_of_turns = Vec::new();
        for tick in 0..40 {
            (0..3).for_each(|part| queue.push(TickIsWaiting.into(), (2 + tick, part)));
            while queue.holds_up_a_tick() {
                match queue.pop().unwrap().0 {
                    Split => ticks_of_turns.push(tick),
                    other => assert_eq!(other, TickIsWaiting),
                }
            }
        }
        assert_eq!(ticks_of_turns, [8, 16, 24, 32]);
    }

    #[test]
    fn look_aheads_go_by_their_visits_unless_those_are_overdue() {
        let mut queue = Queue::default();
        for (due, ticket) in [30, 9, 10].into_iter().zip(0..) {
            queue.push(Urgency { priority: LookAhead, due }, (ticket, 0));
        }
        queue.remove_overdue(10);
        assert_eq!(drain(queue), [2, 0]);
    }
}
