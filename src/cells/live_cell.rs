//! A cell that ticks, with everything that it keeps from one tick to the next.

use super::CellInfo;
use super::geometry::{Area, Bounds, Geometry};
use super::index::Lists;
use super::layout::Worker;
use super::store::{Schema, Table};
use serde::{Deserialize, Serialize};

pub(crate) struct LiveCell {
    pub area: Area,
    pub info: CellInfo,
    pub rank: usize,
    /// For another rank's cell: its number of entities. Its table here is empty.
    pub elsewhere: usize,
    /// Another rank's cell has none, and nor has any once the space has shut down.
    pub worker: Option<Worker>,
    pub table: Table,
    pub lists: Lists,
    pub survey: Survey,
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
pub(crate) enum Survey {
    Unknown,
    /// These ascending rows are outside.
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
        worker: Option<Worker>,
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
            lists: Lists::default(),
            survey: Survey::Routed,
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
    pub fn zones(&self, geometry: &Geometry) -> impl Iterator<Item = Bounds> {
        std::iter::once(&self.area).chain(&self.wanted).map(|&area| geometry.bounds_in_box(area))
    }

    /// The part of the load that a split would spread. Strays would all go to one child.
    pub fn divisible_load(&self) -> f64 {
        let entities = self.population().max(self.strays).max(1) as f64;
        self.load.value() * (1.0 - self.strays as f64 / entities)
    }

    /// The rows outside the cell or the periodic box. A coordinate that is NaN counts as outside.
    #[inline(always)]
    pub fn rows_outside(&self, geometry: &Geometry) -> Vec<u32> {
        const CHUNK: usize = 64;
        let Bounds { min, mut max } = self.bounds();
        for (max, period) in max.iter_mut().zip(geometry.period) {
            *max = max.min(if period > 0.0 { period } else { geometry.range().next_up() });
        }
        let (position, len) = (self.table.position(), self.table.len());
        let mut rows = Vec::new();
        for start in (0..len).step_by(CHUNK) {
            // Free of branches, so that it vectorises.
            let mut outside = 0u64;
            for axis in 0..geometry.dimensions {
                let (min, max) = (min[axis].max(-geometry.range()), max[axis]);
                for (bit, &value) in
                    position[axis][start..len.min(start + CHUNK)].iter().enumerate()
                {
                    outside |= u64::from(!((value >= min) & (value < max))) << bit;
                }
            }
            while outside != 0 {
                rows.push(start as u32 + outside.trailing_zeros());
                outside &= outside - 1;
            }
        }
        rows
    }
}
