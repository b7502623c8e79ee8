//! The requests of all logs, in the order in which they take effect.

use super::log::{Log, Request};
use super::worker::WorkerState;
use crate::Result;
use crate::fallible::{try_collect, try_push};
use crate::sync::Monitor;
use std::ops::Range;

/// The requests that one range of batches made.
struct Segment {
    first_batch: usize,
    list: usize,
    requests: Range<usize>,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// A list for each worker, and a last one for the shared log. They change places with the logs'
    /// own lists, so that no request is copied.
    lists: Vec<Vec<Request>>,
    segments: Vec<Segment>,
}

impl Backlog {
    /// Takes the requests from all logs, in place of those that it had.
    pub fn gather<'a>(
        &mut self,
        workers: impl ExactSizeIterator<Item = &'a mut WorkerState>,
        shared_log: &Monitor<Log>,
    ) -> Result {
        let Self { lists, segments } = self;
        let last = workers.len();
        if lists.is_empty() {
            *lists = try_collect((0..=last).map(|_| Vec::new()))?;
        }
        segments.clear();
        for (list, worker) in workers.enumerate() {
            worker.move_requests_to(&mut lists[list], |first_batch, requests| {
                try_push(segments, Segment { first_batch, list, requests })
            })?;
        }
        segments.sort_unstable_by_key(|segment| segment.first_batch);
        shared_log.with(|log| log.move_requests_to(&mut lists[last]));
        if lists[last].is_empty() {
            return Ok(());
        }
        let requests = 0..lists[last].len();
        try_push(segments, Segment { first_batch: usize::MAX, list: last, requests })
    }

    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    /// The requests of events in the order of their objects, and then those of the shared log.
    pub fn in_order(&self) -> impl Iterator<Item = &[Request]> {
        self.segments.iter().map(|segment| &self.lists[segment.list][segment.requests.clone()])
    }
}
