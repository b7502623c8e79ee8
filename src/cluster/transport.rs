//! What the host supplies to connect ranks.

use crate::Result;
use crate::error::require;

const MAX_RANKS: usize = 1 << 16;

/// A process's place in a run.
#[derive(Clone, Copy, Debug)]
pub struct Roster {
    /// This process's number, from 0.
    pub rank: usize,
    /// How many processes there are.
    pub ranks: usize,
    /// How many there may come to be. It is `ranks` for a run that does not grow.
    pub max_ranks: usize,
    /// A longer message is sent in pieces.
    pub piece_bytes: usize,
    /// This process was started by a run that is under way.
    pub is_recruit: bool,
}

impl Roster {
    pub(super) const ALONE: Self =
        Self { rank: 0, ranks: 1, max_ranks: 1, piece_bytes: usize::MAX, is_recruit: false };

    pub(super) fn check(&self) -> Result {
        let Self { rank, ranks, max_ranks, piece_bytes, .. } = *self;
        require!(
            rank < ranks && ranks <= max_ranks && max_ranks <= MAX_RANKS,
            "rank is {rank}, ranks is {ranks} and max_ranks is {max_ranks}, but \
             rank < ranks <= max_ranks <= {MAX_RANKS} must hold"
        );
        require!(piece_bytes > 0, "piece_bytes is 0");
        Ok(())
    }
}

/// Carries bytes between ranks. No method may block, and only one thread uses it at a time.
pub trait Transport: Send {
    /// Who this process is.
    fn roster(&self) -> Roster;

    /// Begins to send a piece.
    fn send(&mut self, to: usize, tag: u8, piece: Vec<u8>) -> Result;

    /// Makes progress, and gives a piece that has arrived, with its sender and its tag. One
    /// sender's pieces come in the order in which it sent them.
    fn receive(&mut self) -> Result<Option<(usize, u8, Vec<u8>)>>;

    /// Whether a piece is still on its way out.
    fn is_sending(&self) -> bool;

    /// A job that starts `count` more processes. Every rank runs one at the same time, on a thread
    /// of its own, where it may block. The other methods are used meanwhile.
    fn recruiter(&self, count: usize) -> Box<dyn FnOnce() -> Result + Send>;

    /// After such a job has succeeded, makes the new processes the highest ranks.
    fn admit(&mut self) -> Result;
}
