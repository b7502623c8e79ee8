//! What the partition knows of one live cell, beside where it is.

use crate::cells::callbacks::{CellWorker, UserState};
use serde::{Deserialize, Serialize};

/// What the policy goes by.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct LoadHistory {
    pub load: f64,
    /// A cell that has not ticked yet has only a guess of its load, from the cells that it
    /// replaced.
    pub is_measured: bool,
    /// How many ticks in a row it has had no entities.
    pub empty_ticks: u32,
}

impl LoadHistory {
    pub fn guessed(load: f64) -> Self {
        Self { load, is_measured: false, empty_ticks: 0 }
    }
}

#[derive(Default)]
pub(crate) struct CellStatus {
    /// The cell has one for as long as it ticks on this rank.
    worker: Option<CellWorker>,
    history: LoadHistory,
    /// It is about to be replaced by a change that has begun.
    is_changing: bool,
}

impl CellStatus {
    /// Whether the cell ticks on this rank.
    #[inline]
    pub fn has_worker(&self) -> bool {
        self.worker.is_some()
    }

    /// The user's state, if the cell ticks on this rank.
    #[inline]
    pub fn user_state(&mut self) -> Option<&mut dyn UserState> {
        Some(&mut **self.worker.as_mut()?)
    }

    #[inline]
    pub fn load(&self) -> f64 {
        self.history.load
    }

    #[inline]
    pub fn has_measured_load(&self) -> bool {
        self.history.is_measured
    }

    /// Notes the load that a tick has left the cell with, and whether it has left it any entities.
    #[inline]
    pub fn note_tick(&mut self, load: f64, is_empty: bool) {
        let empty_ticks = if is_empty { self.history.empty_ticks.saturating_add(1) } else { 0 };
        self.history = LoadHistory { load, is_measured: true, empty_ticks };
    }

    pub(super) fn history(&self) -> LoadHistory {
        self.history
    }

    pub(super) fn set_history(&mut self, history: LoadHistory) {
        self.history = history;
    }

    pub(super) fn is_changing(&self) -> bool {
        self.is_changing
    }

    pub(super) fn set_changing(&mut self, is_changing: bool) {
        self.is_changing = is_changing;
    }

    pub(super) fn set_worker(&mut self, worker: CellWorker) {
        self.worker = Some(worker);
    }

    /// Takes the worker away for good, if this rank has it.
    pub(super) fn retire_worker(&mut self) -> Option<CellWorker> {
        self.worker.take()
    }
}
