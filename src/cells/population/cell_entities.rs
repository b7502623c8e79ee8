//! The entities of one kind that one cell owns.

use super::out_of_bounds::{all_near_anchors, rows_outside};
use crate::Result;
use crate::cells::geometry::{Area, Bounds, Geometry, Point};
use crate::cells::octree::Octree;
use crate::cells::simd::SimdLevel;
use crate::cells::store::{Column, Columns, Coordinates, LeaseRequest, RowFormat, Table, point_at};
use crate::fallible::try_push;

/// A cell that is on another rank has one too, which is empty.
pub(crate) struct CellEntities {
    table: Table,
    /// The ascending rows that passes have removed, and that are still in the table.
    removed: Vec<u32>,
    out_of_bounds: OutOfBoundsRows,
    /// How many strays the last routing left here, and the largest areas that they are in.
    strays: usize,
    stray_areas: Vec<Area>,
}

/// What is known about the entities that are outside the cell's bounds.
enum OutOfBoundsRows {
    Unknown,
    /// No row but these ascending ones has its position outside.
    AtMost(Vec<u32>),
    /// The cell has been routed by these coordinates, so whoever is outside by them is a stray.
    OnlyStrays(Coordinates),
}

impl CellEntities {
    pub(super) fn new(format: &RowFormat) -> Self {
        let table = Table::new(format);
        Self {
            table,
            removed: Vec::new(),
            out_of_bounds: OutOfBoundsRows::Unknown,
            strays: 0,
            stray_areas: Vec::new(),
        }
    }

    #[inline]
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// How many of the entities are where no cell is.
    #[inline]
    pub fn strays(&self) -> usize {
        self.strays
    }

    /// The largest areas that the strays are in, ascending.
    #[inline]
    pub(super) fn stray_areas(&self) -> &[Area] {
        &self.stray_areas
    }

    /// The columns that a pass writes, and the list to which it adds the rows that it removes.
    /// [`Self::end_pass`] must follow, and [`Self::find_out_of_bounds`] before the next routing.
    #[inline]
    pub fn columns_for_pass(&mut self) -> (Columns<'_>, &mut Vec<u32>) {
        (self.table.split_columns(), &mut self.removed)
    }

    pub fn grant_leases(&mut self, requests: &mut Vec<LeaseRequest>) -> Result {
        self.table.grant_leases(requests)
    }

    /// Puts the removed rows in order.
    #[inline]
    pub fn end_pass(&mut self) {
        self.removed.sort_unstable();
        self.removed.dedup();
    }

    /// The rows that are about to go.
    #[inline]
    pub fn removed_rows(&self) -> &[u32] {
        &self.removed
    }

    /// Takes the removed rows out, and gives their number.
    #[inline]
    pub fn apply_removals(&mut self) -> usize {
        if self.removed.is_empty() {
            return 0;
        }
        let rows = std::mem::take(&mut self.removed);
        self.out_of_bounds = OutOfBoundsRows::Unknown;
        self.table.swap_remove(&rows);
        self.table.trim();
        rows.len()
    }

    /// Notes which rows are outside the cell after its tick, while they are still in the cache.
    /// `inspect` gets the id and the position of each.
    #[inline]
    pub fn find_out_of_bounds(
        &mut self,
        bounds: Bounds,
        geometry: &Geometry,
        simd: SimdLevel,
        mut inspect: impl FnMut(u64, Point),
    ) -> Result {
        let rows = rows_outside(self.table.position(), bounds, geometry, simd)?;
        for &row in &rows {
            inspect(self.table.ids()[row as usize], self.table.point(row as usize));
        }
        self.out_of_bounds = OutOfBoundsRows::AtMost(rows);
        Ok(())
    }

    /// Whether no entity has moved more than `distance` from its anchor.
    pub fn is_near_anchors(&self, distance: f64, simd: SimdLevel) -> bool {
        all_near_anchors(&self.table, distance, simd)
    }

    /// The table, for a change that may move its entities or add some.
    pub(super) fn table_to_change(&mut self) -> &mut Table {
        self.out_of_bounds = OutOfBoundsRows::Unknown;
        &mut self.table
    }

    /// The table of a cell that has been routed, for a change that brings in nobody from outside
    /// the cell's bounds.
    pub(super) fn routed_table(&mut self) -> &mut Table {
        &mut self.table
    }

    pub(super) fn fields_mut(&mut self) -> &mut [Column] {
        self.table.fields_mut()
    }

    pub(super) fn into_table(self) -> Table {
        self.table
    }

    /// There are new cells, which may be where this one's strays are.
    pub(super) fn recheck_strays(&mut self) {
        if self.strays > 0 {
            self.out_of_bounds = OutOfBoundsRows::Unknown;
        }
    }

    /// Notes that the rows from `first` on have been adopted. They may be strays.
    pub(super) fn note_adopted(&mut self, first: usize) {
        if let OutOfBoundsRows::AtMost(rows) = &mut self.out_of_bounds
            && rows.try_reserve(self.table.len() - first).is_ok()
        {
            rows.extend(first as u32..self.table.len() as u32);
        } else {
            self.out_of_bounds = OutOfBoundsRows::Unknown;
        }
    }

    /// Whether any entity may have to leave, judged by these coordinates.
    #[inline]
    pub(super) fn needs_routing(&self, by: Coordinates) -> bool {
        match &self.out_of_bounds {
            OutOfBoundsRows::Unknown => true,
            OutOfBoundsRows::AtMost(rows) => {
                by == Coordinates::Anchor || !rows.is_empty() || self.strays > 0
            }
            OutOfBoundsRows::OnlyStrays(routed_by) => *routed_by != by,
        }
    }

    /// Gives the ascending rows that are in other cells, and adds those cells to `new_owners`. It
    /// also counts the strays, and brings positions back into the periodic box. This is cell
    /// `number` of the octree.
    pub(super) fn find_leavers(
        &mut self,
        (octree, number): (&Octree, u32),
        by: Coordinates,
        simd: SimdLevel,
        new_owners: &mut Vec<u32>,
    ) -> Result<Vec<u32>> {
        let geometry = octree.geometry();
        let bounds = octree.cells()[number as usize].info.bounds();
        let known = std::mem::replace(&mut self.out_of_bounds, OutOfBoundsRows::OnlyStrays(by));
        let mut rows = match (known, by) {
            (OutOfBoundsRows::AtMost(rows), Coordinates::Position) => rows,
            _ => rows_outside(self.table.coordinates(by), bounds, geometry, simd)?,
        };
        new_owners.try_reserve(rows.len())?;
        self.stray_areas.clear();
        let mut leavers = 0;
        for at in 0..rows.len() {
            let row = rows[at] as usize;
            let point = match by {
                Coordinates::Anchor => point_at(self.table.coordinates(by), row),
                Coordinates::Position => {
                    let wrapped = geometry.wrap(self.table.point(row));
                    self.table.set_point(row, wrapped);
                    wrapped
                }
            };
            if bounds.holds(point, geometry.dimensions()) {
                continue;
            }
            match octree.locate(point) {
                Ok(owner) if owner == number => {}
                Ok(owner) => {
                    new_owners.push(owner);
                    rows[leavers] = row as u32;
                    leavers += 1;
                }
                Err(area) => try_push(&mut self.stray_areas, area)?,
            }
        }
        rows.truncate(leavers);
        self.strays = self.stray_areas.len();
        self.stray_areas.sort_unstable();
        self.stray_areas.dedup();
        self.stray_areas.shrink_to_fit();
        Ok(rows)
    }
}
