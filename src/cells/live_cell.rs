//! A cell that ticks, with everything that it keeps from one tick to the next.

use super::CellInfo;
use super::geometry::{Area, Bounds, Geometry};
use super::partition::CellWorker;
use super::search::CellLists;
use super::store::{Schema, Table};
use serde::{Deserialize, Serialize};

pub(crate) struct LiveCell {
    pub area: Area,
    pub info: CellInfo,
    pub rank: usize,
    /// For another rank's cell: its number of entities. Its table here is empty.
    pub elsewhere: usize,
    /// Another rank's cell has none, and nor has any once the space has shut down.
    pub worker: Option<CellWorker>,
    pub table: Table,
    pub lists: CellLists,
    pub survey: OutOfBoundsRows,
    /// Entities that it holds although they are where no cell is.
    pub strays: usize,
    /// The largest areas that its strays are in.
    pub wanted: Vec<Area>,
    pub load: Load,
    /// Ticks in a row that it has had no entities.
    pub empty_ticks: u32,
    /// Part of a split or merge that has begun.
    pub changing: bool,
}

/// What is known about entities outside the cell's bounds.
pub(crate) enum OutOfBoundsRows {
    Unknown,
    /// No others than these ascending rows are outside.
    Outside(Vec<u32>),
    /// Whoever is outside is a stray.
    Routed,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Load {
    /// The cell has not ticked yet, and inherits this from those that it replaced.
    Guessed(f64),
    Measured(f64),
}

impl Load {
    pub fn value(self) -> f64 {
        let (Self::Guessed(value) | Self::Measured(value)) = self;
        value
    }

    pub fn is_measured(self) -> bool {
        matches!(self, Self::Measured(_))
    }
}

impl LiveCell {
    pub fn new(
        area: Area,
        info: CellInfo,
        worker: Option<CellWorker>,
        load: f64,
        schema: &Schema,
    ) -> Self {
        Self {
            area,
            info,
            rank: 0,
            elsewhere: 0,
            worker,
            table: Table::new(schema),
            lists: CellLists::default(),
            survey: OutOfBoundsRows::Routed,
            strays: 0,
            wanted: Vec::new(),
            load: Load::Guessed(load),
            empty_ticks: 0,
            changing: false,
        }
    }

    pub fn bounds(&self) -> Bounds {
        Bounds { min: self.info.min, max: self.info.max }
    }

    pub fn population(&self) -> usize {
        self.table.len() + self.elsewhere
    }

    /// Where its entities were when they were last routed: its own area, and those of its strays.
    pub fn areas(&self) -> impl Iterator<Item = Area> {
        std::iter::once(self.area).chain(self.wanted.iter().copied())
    }

    /// The bounds of those [`areas`](Self::areas).
    pub fn zones(&self, geometry: &Geometry) -> impl Iterator<Item = Bounds> {
        self.areas().map(|area| geometry.bounds_in_box(area))
    }

    /// The part of the load that a split would spread. Strays would all go to one child.
    pub fn divisible_load(&self) -> f64 {
        let entities = self.population().max(self.strays).max(1) as f64;
        self.load.value() * (1.0 - self.strays as f64 / entities)
    }
}
