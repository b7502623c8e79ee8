//! Sums over a World's runs. The structs are also part of the C ABI, so they grow only at the end.

/// Where the time of a World's runs went, since it began to record.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[repr(C)]
pub struct RunStats {
    /// Steps completed. Initialising the workers is one.
    pub steps: u64,
    /// Loops that were shared out among the workers, those of cells and events included.
    pub loops: u64,
    /// The time inside runs: the sum of the next three.
    pub run_seconds: f64,
    /// The time in steps.
    pub step_seconds: f64,
    /// The time in loops that were shared out.
    pub loop_seconds: f64,
    /// The time in which the driving thread went on alone.
    pub serial_seconds: f64,
    /// `serial_seconds` over `run_seconds`.
    pub serial_share: f64,
    /// The host's own time, from the end of one run to the start of the next.
    pub between_runs_seconds: f64,
    /// Times that a callback found a lock held.
    pub lock_waits: u64,
    /// The time of those waits, over all threads.
    pub lock_wait_seconds: f64,
    /// Calls of `initialise_cell`.
    pub initialisations: u64,
    /// The time of those calls.
    pub initialisation_seconds: f64,
    /// The time of the longest one.
    pub longest_initialisation_seconds: f64,
    /// The part of `serial_seconds` in which a tick waited for new cells.
    pub cell_wait_seconds: f64,
    /// The part of `serial_seconds` in which this rank waited for another.
    pub rank_wait_seconds: f64,
    /// The part of `serial_seconds` in which a tick waited for its time to come.
    pub pacing_seconds: f64,
    /// With `WORLDGATE_BOUND`, the least that `loop_seconds` could be if each worker had a core.
    /// Otherwise it is 0.
    pub least_loop_seconds: f64,
}

impl RunStats {
    /// The part of `serial_seconds` in which the driver only waited.
    pub(super) fn wait_seconds(&self) -> f64 {
        self.cell_wait_seconds + self.rank_wait_seconds + self.pacing_seconds
    }
}

/// One worker's part in steps and in loops that were shared out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[repr(C)]
pub struct WorkerStats {
    /// Its time in callbacks, without its waits for locks.
    pub busy_seconds: f64,
    /// Its waits for locks.
    pub lock_wait_seconds: f64,
    /// The rest of the time of steps and loops, in which it waited for other workers.
    pub waiting_seconds: f64,
    /// Where it finished last, how much longer it worked than the average worker. For steps of a
    /// few microseconds this is an estimate from a sample.
    pub held_up_seconds: f64,
}

/// One of the slowest steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct SlowStep {
    /// The step's iteration.
    pub iteration: i64,
    /// The step's sub-iteration.
    pub sub_iteration: i64,
    /// How long it took.
    pub seconds: f64,
    /// The worker that took longest.
    pub worker: u64,
}
