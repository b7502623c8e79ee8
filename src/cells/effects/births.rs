//! Entities that are born in a pass. They get fresh ids when it ends, in the order of their
//! parents' ids, then of their kinds, and then in the order in which they were spawned.

use crate::Result;
use crate::cells::exchange::{Bins, trays_for};
use crate::cells::population::Population;
use crate::cells::splitters::choose_splitters;
use crate::cells::store::{RowFormat, Table};
use crate::fallible::{try_collect, try_filled, try_push};
use crate::world::{Disjoint, Driver};

/// Until a new entity gets an id, it has its parent's. A parent's children of one kind are in one
/// table.
#[derive(Default)]
pub(crate) struct Births {
    /// Each comes with its kind.
    tables: Vec<(usize, Table)>,
}

impl Births {
    /// The table to which births of a kind are added.
    pub fn table_of(&mut self, kind: usize, format: &RowFormat) -> Result<&mut Table> {
        let known = self.tables.iter().position(|&(table_kind, _)| table_kind == kind);
        let at = known.unwrap_or(self.tables.len());
        if known.is_none() {
            try_push(&mut self.tables, (kind, Table::new(format)))?;
        }
        Ok(&mut self.tables[at].1)
    }

    pub(super) fn absorb(&mut self, other: &mut Self) -> Result {
        self.tables.try_reserve(other.tables.len())?;
        self.tables.append(&mut other.tables);
        Ok(())
    }

    /// Finds the order in which they get their ids. They are dealt out to ranges of parents, which
    /// the workers then sort side by side.
    pub fn into_order(self, driver: &Driver) -> Result<OrderedBirths> {
        let mut tables = self.tables;
        let count = tables.iter().map(|(_, table)| table.len()).sum();
        if count == 0 {
            return Ok(OrderedBirths::default());
        }
        tables.sort_unstable_by_key(|&(kind, _)| kind);
        let lengths = tables.iter().map(|(_, table)| table.len());
        let parent_at = |table: usize, row: usize| tables[table].1.ids()[row];
        let splitters = choose_splitters(trays_for(driver, count), lengths, parent_at)?;
        let mut bins = Bins::default();
        bins.fill(driver, splitters.len() + 1, (tables.len(), count), |table, tray| {
            tables[table].1.ids().iter().zip(0..).try_for_each(|(&parent, row)| {
                let range = splitters.partition_point(|&splitter| splitter <= parent);
                tray.push(range, Birth { parent, table: table as u32, row })
            })
        })?;
        let mut ranges = try_filled(Vec::new(), bins.count())?;
        driver.for_each(&mut ranges, |_, number, births| {
            births.try_reserve_exact(bins.pieces(number).map(<[_]>::len).sum())?;
            bins.pieces(number).for_each(|piece| births.extend_from_slice(piece));
            births.sort_unstable();
            Ok(())
        })?;
        bins.free(driver)?;
        Ok(OrderedBirths { tables, ranges, count })
    }
}

/// One new entity. Those that compare less get lower ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Birth {
    parent: u64,
    table: u32,
    row: u32,
}

/// The births of one pass on all other ranks. The default is that there are none.
#[derive(Default)]
pub(crate) struct BirthsElsewhere {
    count: usize,
    /// For each birth of this rank in order, how many of them have a lower parent. It may be empty
    /// if there are none.
    earlier: Vec<u64>,
}

impl BirthsElsewhere {
    pub fn new(count: usize, earlier: Vec<u64>) -> Self {
        Self { count, earlier }
    }

    #[inline]
    fn earlier_than(&self, birth: usize) -> u64 {
        self.earlier.get(birth).copied().unwrap_or(0)
    }
}

/// All births of one rank in one pass.
#[derive(Default)]
pub(crate) struct OrderedBirths {
    tables: Vec<(usize, Table)>,
    /// Taken one after another, they ascend.
    ranges: Vec<Vec<Birth>>,
    count: usize,
}

impl OrderedBirths {
    pub fn count(&self) -> usize {
        self.count
    }

    /// The parent of each, ascending.
    pub fn parents(&self) -> Result<Vec<u64>> {
        try_collect(self.ranges.iter().flatten().map(|birth| birth.parent))
    }

    /// Gives them their ids, and adds them to the population. If `lists_ids`, it gives each one's
    /// parent and id, ascending.
    pub fn add_to(
        mut self,
        (driver, population): (&Driver, &mut Population),
        elsewhere: &BirthsElsewhere,
        lists_ids: bool,
    ) -> Result<Vec<(u64, u64)>> {
        let all = self.count + elsewhere.count;
        if all == 0 {
            return Ok(Vec::new());
        }
        let first_id = population.prepare_births(self.count, all)?;
        self.give_ids(driver, |place| first_id + place as u64 + elsewhere.earlier_than(place))?;
        let id_of = |birth: &Birth| self.tables[birth.table as usize].1.ids()[birth.row as usize];
        let listed = self.ranges.iter().filter(|_| lists_ids).flatten();
        let ids = try_collect(listed.map(|birth| (birth.parent, id_of(birth))));
        population.add_births(driver, self.tables).and(ids)
    }

    /// `id_of` gets each one's place in this rank's order.
    fn give_ids(&mut self, driver: &Driver, id_of: impl Fn(usize) -> u64 + Sync) -> Result {
        let ids = self.tables.iter_mut().map(|(_, table)| Disjoint::new(table.ids_mut()));
        let ids = try_collect(ids)?;
        let mut end = 0;
        let mut ranges = try_collect(self.ranges.iter().map(|births| {
            end += births.len();
            (births, end - births.len())
        }))?;
        driver.for_each(&mut ranges, |_, _, (births, first)| {
            for (&Birth { table, row, .. }, place) in births.iter().zip(*first..) {
                // SAFETY: each row of each table is one birth, and that is in one range.
                *unsafe { ids[table as usize].get_mut(row as usize) } = id_of(place);
            }
            Ok(())
        })
    }
}
