//! The notices that wait on this rank for their entities' next pass.
//!
//! A notice is addressed to an id, and remembers the table and the row that this had. That is all
//! that delivery needs while entities stay in their rows. Once they have not, the notices *follow*
//! them: to other ranks first, and then to their new tables.

use super::bid::Tally;
use super::outcomes::{ClaimOutcome, Claimant, OutcomeColumns, Outcomes};
use super::residents::{Residents, ids_of};
use super::shared_fields::SharedFields;
use super::sheet::{NOTICE_BYTES, Notice, Sheet, read_start};
use crate::Result;
use crate::cells::exchange::{AddressBook, IdSet, KeyMap, Parcels};
use crate::cells::model::Field;
use crate::checkpoint::{Sink, Source};
use crate::cluster::Communicator;
use crate::fallible::{try_filled, try_push};
use crate::world::Driver;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// One of the two lists of notices.
#[derive(Clone, Copy)]
pub(crate) enum NoticeList {
    Outcomes,
    Claimants,
}

impl NoticeList {
    pub const ALL: [Self; 2] = [Self::Outcomes, Self::Claimants];

    /// Reads the start of one stored notice in place of `bytes`. It gives the id that the notice is
    /// for, and whether the shared fields of an entity follow.
    pub fn read_start(self, source: &mut impl Source, bytes: &mut Vec<u8>) -> Result<(u64, bool)> {
        match self {
            Self::Outcomes => read_start::<ClaimOutcome>(source, bytes),
            Self::Claimants => read_start::<Claimant>(source, bytes),
        }
    }
}

/// Runs the same code on whichever of the two lists is named.
macro_rules! on_list {
    ($waiting:expr, $list:expr, |$notices:pat_param| $body:expr) => {
        match ($list, $waiting) {
            (NoticeList::Outcomes, Waiting { outcomes: $notices, .. }) => $body,
            (NoticeList::Claimants, Waiting { claimants: $notices, .. }) => $body,
        }
    };
}

#[derive(Default)]
pub(crate) struct Waiting {
    outcomes: Notices<ClaimOutcome>,
    claimants: Notices<Claimant>,
    shared: SharedFields,
}

// What a tick does.
impl Waiting {
    pub fn new(fields: &[Field]) -> Self {
        Self { shared: SharedFields::new(fields), ..Self::default() }
    }

    /// What waits for the `rows` entities of one table.
    #[inline]
    pub fn outcomes_of<'a>(
        &'a self,
        (table, rows): (usize, usize),
        columns: &'a mut OutcomeColumns,
    ) -> Outcomes<'a> {
        static NONE: Sheet<ClaimOutcome> = Sheet::EMPTY;
        let outcomes = self.outcomes.sheets.get(table).unwrap_or(&NONE);
        let claimants = self.claimants.sheets.get(table).map_or(&[][..], Sheet::notices);
        Outcomes::new(rows, (outcomes, claimants), &self.shared, columns)
    }

    /// Drops the notices of tables that have had their pass.
    pub fn forget(&mut self, tables: Range<usize>) {
        self.outcomes.forget(tables.clone());
        self.claimants.forget(tables);
    }

    /// What the notices of a table say has been taken of its entities. A winner counts as held.
    pub(super) fn tallies_in(&self, table: usize) -> impl Iterator<Item = (u64, Tally)> {
        let winners = self.outcomes.in_table(table).filter(|(_, outcome)| outcome.won());
        let claimed = self.claimants.in_table(table);
        let held = winners.map(|(id, _)| (id, Tally::of(0)));
        held.chain(claimed.map(|(id, claimant)| (id, Tally::of(claimant.capacity))))
    }

    /// Each notice, with the id that it is for.
    pub(super) fn all(
        &self,
    ) -> (impl Iterator<Item = (u64, ClaimOutcome)>, impl Iterator<Item = (u64, Claimant)>) {
        (self.outcomes.all(), self.claimants.all())
    }

    /// One sheet of each list for each of this many tables. The notices must have followed their
    /// entities to those tables.
    pub(super) fn sheets_for(&mut self, tables: usize) -> Result<Sheets<'_>> {
        resize(&mut self.outcomes.sheets, tables)?;
        resize(&mut self.claimants.sheets, tables)?;
        Ok(Sheets {
            outcomes: &mut self.outcomes.sheets,
            claimants: &mut self.claimants.sheets,
            shared: &self.shared,
        })
    }

    /// Whether every notice is in the sheet and names the row of its entity.
    pub(super) fn are_in_place(&self, driver: &Driver, tables: &[Residents]) -> Result<bool> {
        Ok(self.outcomes.are_in_place(driver, tables)?
            && self.claimants.are_in_place(driver, tables)?)
    }

    /// Collective. Sends a copy of each notice whose entity is on another rank to that rank.
    pub(super) fn forward(
        &mut self,
        communicator: &mut Communicator,
        tables: &[Residents],
        address_book: &mut AddressBook,
    ) -> Result {
        let sought = self.outcomes.entities().chain(self.claimants.entities());
        let ranks = address_book.look_up(communicator, IdSet::of(ids_of(tables))?, sought)?;
        self.outcomes.forward(communicator, &ranks, self.shared.bytes())?;
        self.claimants.forward(communicator, &ranks, self.shared.bytes())
    }

    /// Puts every notice in its place, and drops those whose entities are not in the tables.
    pub(super) fn follow(
        &mut self,
        driver: &Driver,
        tables: &[Residents],
        map: &mut KeyMap,
    ) -> Result {
        self.outcomes.follow(driver, tables, map, self.shared.bytes())?;
        self.claimants.follow(driver, tables, map, self.shared.bytes())
    }
}

// What a snapshot does.
impl Waiting {
    pub fn count(&self, list: NoticeList) -> usize {
        on_list!(self, list, |notices| notices.count())
    }

    pub fn is_empty(&self) -> bool {
        NoticeList::ALL.iter().all(|&list| self.count(list) == 0)
    }

    /// Stores all notices of a list.
    pub fn put(&self, list: NoticeList, sink: &mut impl Sink) {
        on_list!(self, list, |notices| {
            for sheet in &notices.sheets {
                (0..sheet.notices().len()).for_each(|it| sheet.put(sink, it, self.shared.bytes()));
            }
        });
    }

    /// Adds one stored notice.
    pub fn get(&mut self, list: NoticeList, source: &mut impl Source) -> Result {
        let width = self.shared.bytes();
        on_list!(self, list, |notices| {
            resize(&mut notices.sheets, 1)?;
            notices.sheets[0].get(source, width)
        })
    }

    /// A sum of one hash for each notice, so it does not depend on where they are.
    pub fn hash(&self) -> u64 {
        let width = self.shared.bytes();
        let of_list = |list| on_list!(self, list, |notices| notices.hash(list as u64, width));
        NoticeList::ALL.into_iter().map(of_list).fold(0, u64::wrapping_add)
    }
}

/// The sheets of all tables, lent for adding to them.
pub(super) struct Sheets<'a> {
    pub outcomes: &'a mut [Sheet<ClaimOutcome>],
    pub claimants: &'a mut [Sheet<Claimant>],
    pub shared: &'a SharedFields,
}

/// All notices of one type.
struct Notices<T> {
    /// By table. There are none until there has been a notice.
    sheets: Vec<Sheet<T>>,
    /// The memory that the notices move to when they follow their entities.
    spare_sheets: Vec<Sheet<T>>,
}

impl<T> Default for Notices<T> {
    fn default() -> Self {
        Self { sheets: Vec::new(), spare_sheets: Vec::new() }
    }
}

impl<T: Notice> Notices<T> {
    fn count(&self) -> usize {
        self.sheets.iter().map(|sheet| sheet.notices().len()).sum()
    }

    fn entities(&self) -> impl Iterator<Item = u64> {
        self.sheets.iter().flat_map(Sheet::entities).copied()
    }

    fn in_table(&self, table: usize) -> impl Iterator<Item = (u64, T)> {
        let sheet = self.sheets.get(table).into_iter();
        sheet.flat_map(|it| it.entities().iter().copied().zip(it.notices().iter().copied()))
    }

    fn all(&self) -> impl Iterator<Item = (u64, T)> {
        (0..self.sheets.len()).flat_map(|table| self.in_table(table))
    }

    fn forget(&mut self, tables: Range<usize>) {
        self.sheets.iter_mut().take(tables.end).skip(tables.start).for_each(Sheet::clear);
    }

    fn are_in_place(&self, driver: &Driver, tables: &[Residents]) -> Result<bool> {
        let ids_in = |table: usize| tables.get(table).map_or(&[][..], |it| it.table.ids());
        let are_in_place = AtomicBool::new(true);
        if self.count() > 0 {
            driver.parallel_for(self.sheets.len(), |_, mut range| {
                if !range.all(|table| self.sheets[table].matches(ids_in(table))) {
                    are_in_place.store(false, Relaxed);
                }
                Ok(())
            })?;
        }
        Ok(are_in_place.into_inner())
    }

    fn forward(
        &mut self,
        communicator: &mut Communicator,
        ranks: &FxHashMap<u64, u32>,
        width: usize,
    ) -> Result {
        let mut by_rank = try_filled(Vec::new(), communicator.roster().ranks)?;
        for sheet in &self.sheets {
            for (index, entity) in sheet.entities().iter().enumerate() {
                if let Some(&rank) = ranks.get(entity) {
                    let bytes: &mut Vec<u8> = &mut by_rank[rank as usize];
                    bytes.try_reserve(NOTICE_BYTES + width)?;
                    sheet.put(bytes, index, width);
                }
            }
        }
        let received = Parcels::of_lists(&by_rank)?.send(communicator, "forwarding outcomes")?;
        let (mut bytes, mut sheet) = (received.items(), Sheet::EMPTY);
        while !bytes.is_empty() {
            sheet.get(&mut bytes, width)?;
        }
        if sheet.notices().is_empty() { Ok(()) } else { try_push(&mut self.sheets, sheet) }
    }

    fn follow(
        &mut self,
        driver: &Driver,
        tables: &[Residents],
        map: &mut KeyMap,
        width: usize,
    ) -> Result {
        if self.are_in_place(driver, tables)? {
            return Ok(());
        }
        let size = (self.sheets.len(), self.count());
        let Self { sheets, spare_sheets } = self;
        map.build(driver, size, |sheet, entries| {
            let mut runs = sheets[sheet].runs();
            runs.try_for_each(|(id, run)| entries.add(id, (sheet as u64) << 32 | run.start as u64))
        })?;
        resize(spare_sheets, tables.len())?;
        driver.for_each(spare_sheets, |_, table, sheet| {
            sheet.clear();
            map.find_all(tables[table].table.ids(), |row, found| {
                let (from, first) = (&sheets[(found >> 32) as usize], found as u32 as usize);
                sheet.copy_run(from, first, row as u32, width)
            })
        })?;
        std::mem::swap(sheets, spare_sheets);
        Ok(())
    }

    /// Each hash covers the place of the notice among those of its entity.
    fn hash(&self, list: u64, width: usize) -> u64 {
        let mut hash = 0u64;
        let mut bytes = Vec::new();
        for sheet in &self.sheets {
            for (index, place) in sheet.runs().flat_map(|(_, run)| run.zip(1..)) {
                bytes.clear();
                sheet.put(&mut bytes, index, width);
                hash = hash.wrapping_add(xxh3_64_with_seed(&bytes, 2 * place + list));
            }
        }
        hash
    }
}

fn resize<T>(sheets: &mut Vec<Sheet<T>>, len: usize) -> Result {
    sheets.try_reserve(len.saturating_sub(sheets.len()))?;
    sheets.resize_with(len, Sheet::default);
    Ok(())
}
