//! The octree, and every entity in it.

use super::routing::OutgoingRows;
use crate::Result;
use crate::cells::forecast::ExpectedArrival;
use crate::cells::geometry::{Area, Geometry};
use crate::cells::live_cell::{LiveCell, OutOfBoundsRows};
use crate::cells::search::Index;
use crate::cells::store::{Column, Schema, Table};
use crate::cells::{Point, SimdLevel};
use crate::fallible::{CELL_BYTES, check_headroom, try_collect_results};
use crate::sync::Monitor;
use crossbeam_utils::CachePadded;
use rustc_hash::FxHashMap;

pub(crate) struct Tree {
    pub geometry: Geometry,
    pub schema: Schema,
    pub simd: SimdLevel,
    /// Ordered by position, so that a worker's share of them is compact.
    pub cells: Vec<LiveCell>,
    pub map: Map,
    /// Entities that have been added and have no owner yet.
    pub arrivals: Table,
    /// The entities of cells that have been replaced, with the area that their successors cover.
    pub(super) orphans: Vec<(Table, Area)>,
    /// Some rank has arrivals or orphans.
    pub adoption_due: bool,
    /// Arrivals stay where they are until the first cells have been laid out over the ranks.
    pub(super) holding: bool,
    /// The largest areas in which any rank has arrivals and no cell is.
    pub(super) unplaced: Vec<Area>,
    /// What this rank foresaw in the last tick, until the census has told the others.
    pub own_forecast: Vec<ExpectedArrival>,
    /// What all ranks foresaw, until it has been acted on.
    pub(super) forecast: Vec<ExpectedArrival>,
    /// Each entity's position and its anchor have changed places.
    rewound: bool,
    /// One for each worker, with the columns that the other tables have.
    pub(super) outgoing_rows: Vec<CachePadded<Monitor<OutgoingRows>>>,
    pub handovers: u64,
}

/// Finds cells by place.
#[derive(Default)]
pub(crate) struct Map(FxHashMap<Area, Node>);

#[derive(Clone, Copy)]
enum Node {
    /// An index into the cells.
    Cell(u32),
    /// All of its children are nodes.
    Split,
}

impl Map {
    /// Whether there are cells in a largest area.
    #[inline]
    pub fn covers(&self, area: Area) -> bool {
        self.0.contains_key(&area)
    }

    /// The cell at a point, or else the largest area around the point.
    #[inline]
    pub fn locate(&self, geometry: &Geometry, point: Point) -> std::result::Result<u32, Area> {
        self.descend(geometry, geometry.root_at(point), point)
    }

    /// As [`Self::locate`], for a point that is known to be in `area`.
    #[inline]
    pub fn descend(
        &self,
        geometry: &Geometry,
        mut area: Area,
        point: Point,
    ) -> std::result::Result<u32, Area> {
        loop {
            match self.0.get(&area).ok_or(area)? {
                Node::Cell(index) => return Ok(*index),
                Node::Split => area = geometry.child_at(area, point),
            }
        }
    }
}

/// Adds the `new` cells to `cells`, which stay ordered by position. Both `cells` and the empty
/// `places` have room for all. A stable sort would allocate, and an unstable one would be slow.
fn insert_in_order(cells: &mut Vec<LiveCell>, mut new: Vec<LiveCell>, mut places: Vec<usize>) {
    let order = |a: &LiveCell, b: &LiveCell| {
        let key = |cell: &LiveCell| ([2, 1, 0].map(|axis| cell.info.min[axis]), cell.area);
        key(a).partial_cmp(&key(b)).expect("bounds are finite")
    };
    new.sort_unstable_by(order);
    let (old, mut placed) = (cells.len(), 0);
    places.resize(old + new.len(), 0);
    for (number, cell) in new.iter().enumerate() {
        let before = cells.partition_point(|other| order(other, cell).is_lt());
        (placed..before).for_each(|index| places[index] = index + number);
        (places[old + number], placed) = (before + number, before);
    }
    (placed..old).for_each(|index| places[index] = index + new.len());
    cells.append(&mut new);
    // Each swap puts one cell in its place.
    for index in 0..cells.len() {
        while places[index] != index {
            let place = places[index];
            cells.swap(index, place);
            places.swap(index, place);
        }
    }
}

impl Tree {
    pub fn new(geometry: Geometry, schema: Schema, simd: SimdLevel) -> Self {
        let arrivals = Table::new(&schema);
        let (cells, map, orphans, unplaced, adoption_due, holding, rewound, handovers) =
            Default::default();
        Self {
            geometry,
            schema,
            simd,
            cells,
            map,
            arrivals,
            orphans,
            adoption_due,
            holding,
            unplaced,
            own_forecast: Vec::new(),
            forecast: Vec::new(),
            rewound,
            outgoing_rows: Vec::new(),
            handovers,
        }
    }

    pub(super) fn index_of(&self, area: Area) -> Option<usize> {
        match self.map.0.get(&area)? {
            Node::Cell(index) => Some(*index as usize),
            Node::Split => None,
        }
    }

    /// Takes out the cells for which `heir` gives an area, and puts in the `new` ones. The
    /// entities of the old cells become orphans of that area, until the next routing. After an
    /// error nothing has changed.
    pub(super) fn replace(
        &mut self,
        heir: impl Fn(Area) -> Option<Area>,
        new: Vec<LiveCell>,
        mut dispose: impl FnMut(LiveCell),
    ) -> Result {
        let leaving = self.cells.iter().filter(|cell| heir(cell.area).is_some()).count();
        let (count, mut places) = (self.cells.len() - leaving + new.len(), Vec::new());
        self.cells.try_reserve(new.len())?;
        places.try_reserve_exact(count)?;
        self.orphans.try_reserve(leaving)?;
        // A node that is split has four children or more.
        self.map.0.try_reserve((count + count / 3).saturating_sub(self.map.0.len()))?;

        for mut old in self.cells.extract_if(.., |cell| heir(cell.area).is_some()) {
            if let Some(heir) = heir(old.area).filter(|_| !old.table.is_empty()) {
                let table = std::mem::replace(&mut old.table, Table::new(&self.schema));
                self.orphans.push((table, heir));
            }
            dispose(old);
        }
        self.adoption_due = true;
        insert_in_order(&mut self.cells, new, places);
        self.map.0.clear();
        for (cell, index) in self.cells.iter().zip(0..) {
            self.map.0.insert(cell.area, Node::Cell(index));
            let mut ancestors = std::iter::successors(cell.area.parent(), |area| area.parent());
            ancestors.any(|area| self.map.0.insert(area, Node::Split).is_some());
        }
        Ok(())
    }

    /// Every table that holds entities. Those of the cells come first.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        let ownerless = self.orphans.iter().map(|(table, _)| table);
        self.cells.iter().map(|cell| &cell.table).chain([&self.arrivals]).chain(ownerless)
    }

    /// One of [`Self::tables`].
    pub fn table(&self, index: usize) -> &Table {
        match index.checked_sub(self.cells.len()) {
            None => &self.cells[index].table,
            Some(0) => &self.arrivals,
            Some(beyond) => &self.orphans[beyond - 1].0,
        }
    }

    /// One of [`Self::tables`], for a change that may move or reorder its entities.
    pub fn table_mut(&mut self, index: usize) -> &mut Table {
        if let Some(cell) = self.cells.get_mut(index) {
            cell.survey = OutOfBoundsRows::Unknown;
        }
        self.reach(index)
    }

    /// The fields of one of [`Self::tables`].
    pub fn fields_mut(&mut self, index: usize) -> &mut [Column] {
        self.reach(index).parts().fields
    }

    fn reach(&mut self, index: usize) -> &mut Table {
        match index.checked_sub(self.cells.len()) {
            None => &mut self.cells[index].table,
            Some(0) => &mut self.arrivals,
            Some(beyond) => &mut self.orphans[beyond - 1].0,
        }
    }

    /// On a recruit: learns of the other ranks' cells, by area, rank and requested tick.
    pub fn add_foreign_cells(&mut self, cells: Vec<(Area, usize, u64)>) -> Result {
        let cell = |(area, rank, tick)| {
            check_headroom(CELL_BYTES)?;
            let info = self.geometry.info(area, tick);
            Ok(LiveCell { rank, ..LiveCell::new(area, info, None, 0.0, &self.schema) })
        };
        self.replace(|_| None, try_collect_results(cells.into_iter().map(cell))?, drop)
    }

    /// All of [`Self::tables`], for a change that may move their entities or alter their columns.
    fn tables_mut(&mut self) -> impl Iterator<Item = &mut Table> {
        self.outgoing_rows.clear();
        self.cells.iter_mut().for_each(|cell| cell.survey = OutOfBoundsRows::Unknown);
        let owned = self.cells.iter_mut().map(|cell| &mut cell.table);
        owned.chain([&mut self.arrivals]).chain(self.orphans.iter_mut().map(|(table, _)| table))
    }

    /// Forgets all entities, which another rank now has.
    pub fn clear_entities(&mut self) {
        let tables = 0..self.tables().count();
        tables.for_each(|index| *self.table_mut(index) = Table::new(&self.schema));
    }

    /// Has each entity carry its position at the last rebuild of the index.
    pub fn carry_anchors(&mut self, index: &Index) -> Result {
        if std::mem::replace(&mut self.schema.carries_anchors, true) {
            return Ok(());
        }
        let carried = self.tables_mut().try_for_each(|table| table.carry_anchors(index.anchors()));
        carried.inspect_err(|_| self.drop_anchors())
    }

    pub fn drop_anchors(&mut self) {
        if std::mem::take(&mut self.schema.carries_anchors) {
            self.tables_mut().for_each(Table::drop_anchors);
        }
    }

    /// Puts each entity back at the anchor that it carries. An index built from there has the
    /// order of the last, wherever the entities have gone meanwhile.
    pub(super) fn rewind(&mut self) {
        if !std::mem::replace(&mut self.rewound, true) {
            self.tables_mut().for_each(Table::swap_anchors_and_positions);
        }
    }

    /// Undoes [`Self::rewind`], and says whether there was anything to undo.
    pub fn fast_forward(&mut self) -> bool {
        let rewound = std::mem::take(&mut self.rewound);
        if rewound {
            self.tables_mut().for_each(Table::swap_anchors_and_positions);
        }
        rewound
    }

    pub fn entities(&self) -> usize {
        self.tables().map(Table::len).sum()
    }
}
