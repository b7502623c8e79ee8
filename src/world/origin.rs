//! What a thread is to a World.

use std::fmt;

/// What a thread is to a World, and so where a failure happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// In a step or a loop, on this worker.
    Worker(u32),
    /// On the driving thread, between steps.
    Serial,
    /// On one of the World's background threads, such as those of a cell space.
    Background,
    /// On a thread that does not belong to the World.
    Outside,
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Worker(worker) => write!(formatter, "worker {worker}"),
            Self::Serial => formatter.write_str("the serial phase"),
            Self::Background => formatter.write_str("a background thread"),
            Self::Outside => formatter.write_str("a thread of the host"),
        }
    }
}
