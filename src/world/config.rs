//! What a World is made with.

use super::os;
use crate::Result;
use crate::error::require;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

/// The most workers that a World can have.
pub const MAX_THREADS: usize = 4096;

const LEAST_STACK: usize = 256 << 10;
const MOST_STACK: usize = 1 << 40;

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    /// Something that the user should look at.
    Warning,
    /// Something worth knowing about a healthy run.
    Info,
}

/// Receives log lines, from any thread.
pub type Log = Arc<dyn Fn(LogLevel, &str) + Send + Sync>;

pub(crate) fn log_to_stderr(level: LogLevel, line: &str) {
    if level == LogLevel::Warning {
        // A closed standard error is no reason to fail a run.
        let _ = writeln!(std::io::stderr(), "worldgate: {line}");
    }
}

/// The settings of a [`World`](super::World).
#[derive(Clone)]
pub struct Config {
    /// Workers, the driving thread included. The default follows the affinity mask and CPU quota.
    pub threads: usize,
    /// Cores that the World may assume, with the same default. Workers spin only if each has one,
    /// and `parallel_for` uses no more workers than this.
    pub cores: usize,
    /// Stack of each library thread. The default is `ulimit -s`, and at least 8 MiB.
    pub stack_bytes: usize,
    /// Pins library worker `i` to the `i`-th core of the affinity mask. The caller is not pinned.
    pub pin: bool,
    /// Drives the World from a library thread, while the caller sleeps.
    pub own_driver: bool,
    /// How long a worker of a failed world goes on waiting for a lock or a gate.
    pub grace: Duration,
    /// A callback that runs for this long is named in the log, once. Zero turns that off.
    pub stuck_after: Duration,
    /// The default writes warnings to standard error.
    pub log: Log,
}

impl Default for Config {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        Self {
            threads: cores,
            cores,
            stack_bytes: os::default_stack_bytes().min(MOST_STACK),
            pin: false,
            own_driver: false,
            grace: Duration::from_secs(1),
            stuck_after: Duration::from_secs(60),
            log: Arc::new(log_to_stderr),
        }
    }
}

impl Config {
    /// The defaults, with this many workers.
    pub fn with_threads(threads: usize) -> Self {
        Self { threads, ..Self::default() }
    }

    pub(super) fn check(&self) -> Result {
        for (name, count) in [("threads", self.threads), ("cores", self.cores)] {
            require!(
                (1..=MAX_THREADS).contains(&count),
                "{name} is {count}, but must be from 1 to {MAX_THREADS}"
            );
        }
        require!(
            (LEAST_STACK..=MOST_STACK).contains(&self.stack_bytes),
            "stack_bytes is {}, but must be from {LEAST_STACK} to {MOST_STACK}",
            self.stack_bytes
        );
        Ok(())
    }
}
