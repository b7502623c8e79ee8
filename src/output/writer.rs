//! The thread that writes a recording, while the run goes on.

use super::parts::Moments;
use super::series::Series;
use super::table::Table;
use crate::Result;
use crate::error::catch_panic;
use crate::exit::{self, ExitHandler};
use crate::sync::Monitor;
use crate::world::{State, Thread};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The run waits before it adds a table, for as long as more than this has yet to be written.
const MOST_WAITING_BYTES: usize = 128 << 20;
/// Logs go to the writer when they have grown to this size, or have waited for this long.
const LOG_BYTES: usize = 4 << 20;
const LOG_AGE: Duration = Duration::from_secs(5);

enum Request {
    Add { series: usize, moments: Moments, table: Table },
    EndMoment,
    AbandonMoment,
    Flush,
    End,
}

impl Request {
    fn bytes(&self) -> usize {
        match self {
            Self::Add { table, .. } => table.bytes(),
            _ => 1,
        }
    }
}

#[derive(Default)]
struct Queue {
    requests: VecDeque<Request>,
    /// The size of those, and of the one that is being carried out.
    bytes: usize,
    /// After the first error nothing more is written, so that the files have no gap.
    failure: Option<crate::Error>,
    /// The thread has been asked to end, and so would never carry out a later request.
    is_closed: bool,
}

#[derive(Default)]
struct SharedQueue(Monitor<Queue>);

impl SharedQueue {
    fn push(&self, request: Request) {
        self.0.update(|queue| {
            // One thread may exit the process while another drops the writer.
            if queue.is_closed {
                return;
            }
            queue.is_closed = matches!(request, Request::End);
            queue.bytes += request.bytes();
            queue.requests.push_back(request);
        });
    }

    /// Waits until at most this much is left to write, and gives the first error so far.
    fn wait_until(&self, most_bytes: usize) -> Result {
        let outcome = |queue: &mut Queue| {
            (queue.bytes <= most_bytes).then(|| queue.failure.clone().map_or(Ok(()), Err))
        };
        self.0.wait_for(Duration::MAX, outcome).unwrap_or(Ok(()))
    }

    fn flush(&self) -> Result {
        self.push(Request::Flush);
        self.wait_until(0)
    }

    fn serve(&self, mut all: Vec<Series>) {
        let (mut outcome, mut has_ended) = (Ok(()), false);
        while !has_ended {
            let next = self.0.wait_for(Duration::MAX, |queue| queue.requests.pop_front());
            let Some(request) = next else { continue };
            let bytes = request.bytes();
            has_ended = matches!(request, Request::End);
            outcome = outcome.and_then(|()| {
                catch_panic(|| match request {
                    Request::Add { series, moments, table } => all[series].add(moments, table),
                    Request::EndMoment => all.iter_mut().try_for_each(Series::end_moment),
                    Request::AbandonMoment => all.iter_mut().try_for_each(Series::abandon_moment),
                    Request::Flush | Request::End => all.iter_mut().try_for_each(Series::flush),
                })
            });
            self.0.update(|queue| {
                queue.bytes -= bytes;
                queue.failure = outcome.clone().err();
            });
        }
    }
}

// A host may exit without ending its recording.
impl ExitHandler for SharedQueue {
    fn at_exit(&self) {
        if let Err(error) = self.flush() {
            crate::host_io::tell_user(error);
        }
    }
}

/// Dropping it writes what is left, and ends its thread.
pub(crate) struct BackgroundWriter {
    queue: Arc<SharedQueue>,
    thread: Option<Thread>,
    process: u32,
    last_moment: Instant,
}

impl BackgroundWriter {
    /// The series are known by their places in the list.
    pub fn start(world: &State, series: Vec<Series>) -> Result<Self> {
        let queue = Arc::<SharedQueue>::default();
        let served = Arc::clone(&queue);
        let thread = world.spawn_for_files("wg-recording".into(), move || served.serve(series))?;
        // Windows has ended all other threads by the time a library learns of the exit.
        if cfg!(unix) {
            exit::register(Arc::<SharedQueue>::downgrade(&queue));
        }
        Ok(Self {
            queue,
            thread: Some(thread),
            process: std::process::id(),
            last_moment: Instant::now(),
        })
    }

    /// It gives the error of any earlier table.
    pub fn add(&self, series: usize, moments: Moments, table: Table) -> Result {
        if self.is_in_child() {
            return Ok(());
        }
        self.queue.wait_until(MOST_WAITING_BYTES)?;
        self.queue.push(Request::Add { series, moments, table });
        Ok(())
    }

    /// Notes that every series has all rows of the moments so far.
    pub fn end_moment(&mut self) {
        self.last_moment = Instant::now();
        if !self.is_in_child() {
            self.queue.push(Request::EndMoment);
        }
    }

    /// Takes back the tables that have been added since the last moment ended.
    pub fn abandon_moment(&self) {
        if !self.is_in_child() {
            self.queue.push(Request::AbandonMoment);
        }
    }

    /// Whether it is time to add logs that take this many bytes.
    pub fn wants_logs(&self, bytes: usize) -> bool {
        bytes >= LOG_BYTES || self.last_moment.elapsed() >= LOG_AGE
    }

    /// Waits until all moments that have ended are on the disk.
    pub fn flush(&self) -> Result {
        if self.is_in_child() { Ok(()) } else { self.queue.flush() }
    }

    /// A child of `fork` has no such thread, and must leave the files to its parent.
    fn is_in_child(&self) -> bool {
        self.process != std::process::id()
    }
}

impl Drop for BackgroundWriter {
    fn drop(&mut self) {
        let thread = self.thread.take();
        if self.is_in_child() {
            return std::mem::forget(thread);
        }
        self.queue.push(Request::End);
        thread.into_iter().for_each(Thread::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flush_after_the_end_leaves_nothing_to_wait_for() {
        let queue = SharedQueue::default();
        queue.push(Request::End);
        queue.push(Request::Flush);
        queue.serve(Vec::new());
        assert_eq!(queue.0.with(|queue| queue.bytes), 0);
    }
}
