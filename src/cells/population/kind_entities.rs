//! This rank's entities of one kind.

use super::cell_entities::CellEntities;
use super::routing::{Orphans, Route, Router};
use crate::Result;
use crate::cells::geometry::Area;
use crate::cells::octree::{Octree, Replacement};
use crate::cells::simd::SimdLevel;
use crate::cells::store::{Column, Coordinates, Form, RowFormat, Table, point_at};
use crate::cluster::Communicator;
use crate::fallible::{CELL_BYTES, check_headroom, try_collect, try_push};
use crate::world::Driver;
use rustc_hash::FxHashSet;

/// Fewer births than this are copied to the other arrivals, and do not keep their table.
const LEAST_OWN_TABLE: usize = 64;
/// Each pass with births visits all tables, so a tick of very many passes must not add ever more.
const MOST_OWN_TABLES: usize = 4096;

/// How much has changed since a kind's ghosts were last brought up to date. A later variant needs
/// more work, and that covers the earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Staleness {
    /// Nothing has.
    Fresh,
    /// Every entity is in the row that it was in, and is near its anchor.
    NewValues,
    /// Entities have changed tables, but their anchors still hold, and so does their order.
    NewTables,
    /// Entities have come, gone or moved far. Their positions become their new anchors.
    NewAnchors,
}

impl Staleness {
    /// The coordinates by which entities must be routed and sorted again, if they must be.
    pub fn coordinates(self) -> Option<Coordinates> {
        match self {
            Self::Fresh | Self::NewValues => None,
            Self::NewTables => Some(Coordinates::Anchor),
            Self::NewAnchors => Some(Coordinates::Position),
        }
    }
}

pub(crate) struct KindEntities {
    format: RowFormat,
    /// One for each cell of the octree.
    cells: Vec<CellEntities>,
    /// *Arrivals* have no cell yet. They have been spawned, born, gathered or restored since the
    /// last routing. Large numbers of births stay in the tables that the workers put them in, and
    /// all others are in the first table.
    arrivals: Vec<Table>,
    orphans: Vec<Orphans>,
    /// Some rank has arrivals or orphans.
    has_unowned: bool,
    staleness: Staleness,
    router: Router,
}

// What any part may use.
impl KindEntities {
    #[inline]
    pub fn cells(&self) -> &[CellEntities] {
        &self.cells
    }

    pub fn arrivals(&self) -> &[Table] {
        &self.arrivals
    }

    pub fn count_of_arrivals(&self) -> usize {
        self.arrivals.iter().map(Table::len).sum()
    }

    /// Every table that holds entities. The cells' come first, then the arrivals, and then the
    /// orphans.
    pub fn tables(&self) -> impl Iterator<Item = &Table> + Clone {
        let orphans = self.orphans.iter().map(|orphans| &orphans.table);
        self.cells.iter().map(CellEntities::table).chain(&self.arrivals).chain(orphans)
    }

    /// The number of entities. It visits every cell.
    pub fn count(&self) -> usize {
        self.tables().map(Table::len).sum()
    }

    pub fn staleness(&self) -> Staleness {
        self.staleness
    }

    pub fn raise_staleness(&mut self, staleness: Staleness) {
        self.staleness = self.staleness.max(staleness);
    }

    /// Each cell's table after routing. The search sorts its rows, which sets their anchors, and
    /// gives them slots. It adds and removes none.
    pub fn tables_to_sort(&mut self) -> impl Iterator<Item = &mut Table> {
        self.cells.iter_mut().map(CellEntities::routed_table)
    }

    /// Each cell's entities, for a pass.
    pub fn cells_to_tick(&mut self) -> &mut [CellEntities] {
        &mut self.cells
    }
}

// What the `Population` does with it. A table is known by its place among the `tables`.
impl KindEntities {
    pub(super) fn new(format: &RowFormat, simd: SimdLevel) -> Self {
        Self {
            format: format.clone(),
            cells: Vec::new(),
            arrivals: vec![Table::new(format)],
            orphans: Vec::new(),
            has_unowned: false,
            staleness: Staleness::Fresh,
            router: Router::new(format.clone(), simd),
        }
    }

    #[inline]
    pub(super) fn table(&self, number: usize) -> &Table {
        match number.checked_sub(self.cells.len()) {
            None => self.cells[number].table(),
            Some(unowned) if unowned < self.arrivals.len() => &self.arrivals[unowned],
            Some(unowned) => &self.orphans[unowned - self.arrivals.len()].table,
        }
    }

    /// A table's fields, for a change of their values.
    pub(super) fn fields_to_change(&mut self, number: usize) -> &mut [Column] {
        self.raise_staleness(Staleness::NewValues);
        if number < self.cells.len() {
            return self.cells[number].fields_mut();
        }
        self.unowned_table(number).fields_mut()
    }

    /// A table, for a change that adds, moves or removes an entity.
    pub(super) fn table_to_change(&mut self, number: usize) -> &mut Table {
        self.staleness = Staleness::NewAnchors;
        if number < self.cells.len() {
            return self.cells[number].table_to_change();
        }
        self.unowned_table(number)
    }

    fn unowned_table(&mut self, number: usize) -> &mut Table {
        let unowned = number - self.cells.len();
        match unowned.checked_sub(self.arrivals.len()) {
            None => &mut self.arrivals[unowned],
            Some(orphans) => &mut self.orphans[orphans].table,
        }
    }

    pub(super) fn reserve_arrivals(&mut self, count: usize) -> Result {
        self.arrivals[0].reserve(count)
    }

    /// Adds entities that have been born in a pass, and have their ids, to the arrivals.
    pub(super) fn add_births(&mut self, births: Table) -> Result {
        if births.is_empty() {
            return Ok(());
        }
        self.staleness = Staleness::NewAnchors;
        if births.len() >= LEAST_OWN_TABLE && self.arrivals.len() <= MOST_OWN_TABLES {
            return try_push(&mut self.arrivals, births);
        }
        self.arrivals[0].reserve(births.len())?;
        self.arrivals[0].append(&births, &try_collect(0..births.len() as u32)?);
        Ok(())
    }

    /// Moves the entities of all ranks to rank 0, where they are arrivals.
    pub(super) fn gather(&mut self, communicator: &mut Communicator) -> Result {
        self.raise_staleness(Staleness::NewTables);
        let is_sender = communicator.rank() > 0;
        let mut bytes = Vec::new();
        if is_sender {
            self.tables().try_for_each(|table| table.pack(&mut bytes))?;
        }
        for (_, bytes) in communicator.exchange("sending entities to rank 0", vec![(0, bytes)])? {
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                rest = self.arrivals[0].unpack(rest)?;
            }
        }
        if is_sender {
            for cell in &mut self.cells {
                *cell.table_to_change() = Table::new(&self.format);
            }
            self.arrivals = vec![Table::new(&self.format)];
            self.orphans.clear();
        }
        Ok(())
    }

    /// Takes on the entities of a checkpoint. They are arrivals, so the next tick lays out cells
    /// for them as the first tick of a run does.
    pub(super) fn restore(&mut self, entities: Table, anchors_hold: bool) {
        self.arrivals = vec![entities];
        self.staleness = if anchors_hold { Staleness::NewTables } else { Staleness::NewAnchors };
    }

    /// Whether it is known that some rank has entities that no cell owns.
    pub(super) fn has_unowned(&self) -> bool {
        self.has_unowned || self.count_of_arrivals() > 0
    }

    pub(super) fn expect_unowned(&mut self) {
        self.has_unowned = true;
    }

    /// Gives every entity to the cell that it is in, on whichever rank that is. It gives the number
    /// of handovers. While the anchors hold and the cells stay the same, there is nothing to do.
    pub(super) fn route(
        &mut self,
        driver: &Driver,
        octree: &Octree,
        communicator: &mut Communicator,
    ) -> Result<u64> {
        if self.count_of_arrivals() == 0 {
            // The host may have emptied the tables of the last tick's births.
            self.arrivals.truncate(1);
        }
        let Some(by) = self.staleness.coordinates() else { return Ok(0) };
        if self.cells.is_empty() {
            return Ok(0);
        }
        let route = Route { driver, octree, by };
        let orphans: usize = self.orphans.iter().map(|orphans| orphans.table.len()).sum();
        if std::mem::take(&mut self.has_unowned) {
            let unowned = (&mut self.arrivals, &mut self.orphans);
            self.router.adopt(route, communicator, &mut self.cells, unowned)?;
        }
        Ok(orphans as u64 + self.router.move_leavers(route, communicator, &mut self.cells)?)
    }

    /// Counts each arrival for the cell that it is in, or else notes its largest area.
    pub(super) fn count_arrivals(
        &self,
        octree: &Octree,
        by_cell: &mut [usize],
        areas_without_cells: &mut FxHashSet<Area>,
    ) -> Result {
        let by = self.staleness.coordinates().unwrap_or(Coordinates::Anchor);
        let points = self.arrivals.iter().flat_map(|table| {
            let coordinates = table.coordinates(by);
            (0..table.len()).map(move |row| point_at(coordinates, row))
        });
        for point in points {
            match octree.locate(point) {
                Ok(cell) => by_cell[cell as usize] += 1,
                Err(area) => {
                    areas_without_cells.try_reserve(1)?;
                    areas_without_cells.insert(area);
                }
            }
        }
        Ok(())
    }

    /// Makes the tables of a replacement's new cells, and room for [`Self::replace_cells`].
    pub(super) fn prepare_replacement(
        &mut self,
        replacement: &Replacement,
    ) -> Result<Vec<CellEntities>> {
        let mut blanks = Vec::new();
        blanks.try_reserve_exact(replacement.added().len())?;
        for _ in replacement.added() {
            check_headroom(CELL_BYTES)?;
            blanks.push(CellEntities::new(&self.format));
        }
        self.cells.try_reserve(blanks.len())?;
        self.orphans.try_reserve(replacement.removed().len())?;
        Ok(blanks)
    }

    /// Follows a change of the octree. The entities of the old cells are *orphans* until the next
    /// routing.
    pub(super) fn replace_cells(
        &mut self,
        replacement: &Replacement,
        mut blanks: Vec<CellEntities>,
    ) {
        let blank = |_: &_| blanks.pop().expect("there is one for each added cell");
        replacement.apply(&mut self.cells, blank, |removed, cell| {
            if !cell.table().is_empty() {
                let table = cell.into_table();
                self.orphans.push(Orphans { table, successors: removed.successors });
            }
        });
        // Cells that go without successors are empty, and so their going moves nobody.
        if !replacement.added().is_empty() {
            self.has_unowned = true;
            self.raise_staleness(Staleness::NewTables);
            self.cells.iter_mut().for_each(CellEntities::recheck_strays);
        }
    }

    /// Takes the values of the wide fields that no pass reads out of line, when a tick has ended.
    pub(super) fn take_unread_fields_out_of_line(&mut self, driver: &Driver) -> Result {
        let mut any_is_unread = false;
        for field in &self.format.fields {
            if let Form::Wide(field) = &field.form
                && self.tables().any(|table| !table.is_empty())
            {
                any_is_unread |= field.end_tick();
            }
        }
        if !any_is_unread {
            return Ok(());
        }
        let columns = self.cells.iter_mut().flat_map(CellEntities::fields_mut);
        let columns = columns.chain(self.arrivals.iter_mut().flat_map(Table::fields_mut));
        let mut columns = try_collect(columns.filter(|column| column.should_leave_line()))?;
        driver.for_each(&mut columns, |_, _, column| {
            column.leave_line();
            Ok(())
        })
    }

    pub(super) fn mark_fresh(&mut self) {
        self.staleness = Staleness::Fresh;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_births_of_very_many_passes_are_all_kept_in_a_bounded_number_of_tables() {
        let format = RowFormat::with_tag(2, 1);
        let mut entities = KindEntities::new(&format, SimdLevel::best());
        for (rows, tables) in [(1, 1), (LEAST_OWN_TABLE, 1 + MOST_OWN_TABLES)] {
            let before = entities.count();
            for _ in 0..2 * MOST_OWN_TABLES {
                let mut births = Table::new(&format);
                births.resize(rows).unwrap();
                entities.add_births(births).unwrap();
            }
            assert_eq!(entities.count() - before, 2 * MOST_OWN_TABLES * rows);
            assert_eq!(entities.arrivals().len(), tables);
        }
    }
}
