//! All entities of this rank, and every way in which they come, go and change their cell.

use super::directory::{Directory, Place, Tables};
use super::ids::{IdStatus, Ids, check_distinct, check_unique_on_ranks};
use super::kind_entities::{KindEntities, Staleness};
use super::placing::place_by_id;
use crate::cells::caller::PlaceInPhase;
use crate::cells::geometry::Point;
use crate::cells::model::{Definition, KindSet};
use crate::cells::octree::{ArrivalCounts, Occupancy, Octree, Replacement};
use crate::cells::stats::Stats;
use crate::cells::store::{Column, NewObjects, Table, check_entity_count};
use crate::cluster::Communicator;
use crate::fallible::{try_collect, try_collect_results, try_extend_from_slice, try_filled};
use crate::world::Driver;
use crate::{Error, ErrorKind, Result};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// What one rank tells the others about its entities, or what several do.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct PopulationStatus {
    /// The kinds that have each [`Staleness`].
    new_values: KindSet,
    new_tables: KindSet,
    new_anchors: KindSet,
    /// The kinds that have entities which no cell owns.
    unowned: KindSet,
    ids: IdStatus,
}

impl PopulationStatus {
    pub fn with(self, other: Self) -> Self {
        Self {
            new_values: self.new_values.union(other.new_values),
            new_tables: self.new_tables.union(other.new_tables),
            new_anchors: self.new_anchors.union(other.new_anchors),
            unowned: self.unowned.union(other.unowned),
            ids: self.ids.with(other.ids),
        }
    }

    pub fn anchors_hold(&self, kind: usize) -> bool {
        !self.new_anchors.contains(kind)
    }

    /// Whether the host has spawned entities since the last tick began.
    pub fn has_spawned(&self) -> bool {
        self.ids.spawned.is_some()
    }

    pub fn first_fresh_id(&self) -> u128 {
        self.ids.first_fresh
    }

    fn staleness(&self, kind: usize) -> Staleness {
        match kind {
            _ if self.new_anchors.contains(kind) => Staleness::NewAnchors,
            _ if self.new_tables.contains(kind) => Staleness::NewTables,
            _ if self.new_values.contains(kind) => Staleness::NewValues,
            _ => Staleness::Fresh,
        }
    }
}

pub(crate) struct Population {
    kinds: Vec<KindEntities>,
    /// How many entities the cells held when they were last routed for a pass.
    owned_at_last_pass: usize,
    handovers: u64,
    ids: Ids,
    directory: Directory,
    has_no_positions: bool,
}

fn tables_of(kinds: &[KindEntities]) -> impl Tables<'_> {
    kinds.iter().enumerate().flat_map(|(kind, entities)| {
        entities.tables().enumerate().map(move |(number, it)| (Place::new(kind, number, 0), it))
    })
}

// What any part may read.
impl Population {
    pub fn new(definition: &Definition) -> Self {
        let of_kind =
            |kind| KindEntities::new(definition.row_format(kind), definition.params().simd);
        Self {
            kinds: (0..definition.kinds().len()).map(of_kind).collect(),
            owned_at_last_pass: 0,
            handovers: 0,
            ids: Ids::default(),
            directory: Directory::default(),
            has_no_positions: definition.schema().has_no_positions,
        }
    }

    /// The number of entities. It visits every cell.
    pub fn count(&self) -> usize {
        self.kinds.iter().map(KindEntities::count).sum()
    }

    /// How many entities of all kinds a cell owns.
    #[inline]
    pub fn count_in_cell(&self, cell: usize) -> usize {
        self.kinds.iter().map(|kind| kind.cells()[cell].table().len()).sum()
    }

    #[inline]
    pub fn kinds(&self) -> &[KindEntities] {
        &self.kinds
    }

    #[inline]
    pub fn kind(&self, kind: usize) -> &KindEntities {
        &self.kinds[kind]
    }

    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.kinds.iter().flat_map(KindEntities::tables).flat_map(Table::ids).copied()
    }

    /// The lowest id above all that were ever used.
    pub fn first_fresh_id(&self) -> u128 {
        self.ids.status().first_fresh
    }

    /// This rank's share of the counters of entities.
    pub fn stats(&self) -> Stats {
        Stats { entities: self.count() as u64, handovers: self.handovers, ..Stats::default() }
    }
}

// What the host does between ticks. A call that fails changes nothing.
impl Population {
    /// Makes room for `count` arrivals, or refuses them before any of them is looked at.
    pub fn make_room(&mut self, kind: usize, count: usize) -> Result {
        // An exact count would be too slow for each of many single spawns.
        let arrivals: usize = self.kinds.iter().map(KindEntities::count_of_arrivals).sum();
        check_entity_count(count.saturating_add(self.owned_at_last_pass + arrivals))?;
        self.kinds[kind].reserve_arrivals(count)
    }

    /// The first of `count` ids above all that were ever used.
    pub fn fresh_ids(&mut self, caller: Option<PlaceInPhase>, count: usize) -> Result<u64> {
        if let Some(caller) = caller.filter(|_| count > 0) {
            self.ids.check_spawn_in_phase(caller, None)?;
        }
        self.ids.first_of_fresh(count)
    }

    /// Refuses ids for new entities that repeat, or that living entities have.
    pub fn check_new_ids(&mut self, caller: Option<PlaceInPhase>, ids: &[u64]) -> Result {
        if let Some(caller) = caller {
            self.ids.check_spawn_in_phase(caller, Some(ids))?;
        }
        check_distinct(ids)?;
        if ids.iter().all(|&id| self.ids.is_fresh(id)) {
            return Ok(());
        }
        let places = self.find_any(ids)?;
        match ids.iter().zip(places).find(|(_, place)| place.is_some()) {
            Some((id, _)) => Err(Error::invalid(format!("an entity with id {id} already exists"))),
            None => Ok(()),
        }
    }

    /// Adds arrivals, whose ids and values have been checked.
    pub fn spawn(
        &mut self,
        kind: usize,
        ids: &[u64],
        points: impl Iterator<Item = Point>,
        (fields, objects): (&[Option<&[u8]>], Vec<NewObjects>),
    ) -> Result {
        if ids.is_empty() {
            return Ok(());
        }
        self.directory.reserve(ids.len())?;
        let table = self.kinds[kind].cells().len();
        let arrivals = self.kinds[kind].table_to_change(table);
        let first_row = arrivals.len();
        arrivals.push(ids.iter().copied(), points, fields)?;
        arrivals.give_objects_to_last(objects);
        if self.has_no_positions {
            place_by_id(arrivals, first_row);
        }
        for (&id, row) in ids.iter().zip(first_row..) {
            self.ids.note_spawn(id);
            self.directory.record(id, Some(Place::new(kind, table, row)));
        }
        Ok(())
    }

    pub fn remove(&mut self, ids: &[u64]) -> Result {
        check_distinct(ids)?;
        let mut places = self.find(ids)?;
        places.sort_unstable();
        self.directory.reserve(2 * places.len())?;
        // A removal fills its hole with the last row, so the later rows of a table go first.
        for &place in places.iter().rev() {
            let table = self.kinds[place.kind()].table_to_change(place.table());
            let removed = table.ids()[place.row()];
            table.swap_remove(&[place.row() as u32]);
            let moved = table.ids().get(place.row()).copied();
            self.directory.record(removed, None);
            if let Some(moved) = moved {
                self.directory.record(moved, Some(place));
            }
        }
        Ok(())
    }

    /// Every id, ascending, and where its entity is.
    pub fn sorted_ids(&mut self) -> Result<&[(u64, Place)]> {
        self.directory.all(tables_of(&self.kinds))
    }

    /// Where each of these entities is. It refuses an id that no entity has.
    pub fn find(&mut self, ids: &[u64]) -> Result<Vec<Place>> {
        let places = self.find_any(ids)?;
        if let Some((id, _)) = ids.iter().zip(&places).find(|(_, place)| place.is_none()) {
            return Err(Error::new(ErrorKind::NotFound, format!("no entity has id {id}")));
        }
        try_collect(places.into_iter().map(Option::unwrap_or_default))
    }

    /// Where each of these entities is, if it is anywhere.
    pub fn find_any(&mut self, ids: &[u64]) -> Result<Vec<Option<Place>>> {
        self.directory.find(tables_of(&self.kinds), ids)
    }

    /// The number of the cell that owns the entity at a place, if any does.
    pub fn owner_at(&self, place: Place) -> Option<usize> {
        Some(place.table()).filter(|&number| number < self.kinds[place.kind()].cells().len())
    }

    /// The table and the row of the entity at a place.
    #[inline]
    pub fn entity_at(&self, place: Place) -> (&Table, usize) {
        (self.kinds[place.kind()].table(place.table()), place.row())
    }

    pub fn set_position(&mut self, place: Place, point: Point) {
        self.kinds[place.kind()].table_to_change(place.table()).set_point(place.row(), point);
    }

    /// The fields of the table that holds the entity at a place, and its row.
    pub fn fields_at(&mut self, place: Place) -> (&mut [Column], usize) {
        (self.kinds[place.kind()].fields_to_change(place.table()), place.row())
    }

    /// Moves the entities of all ranks to rank 0, where they are arrivals.
    pub fn gather(&mut self, communicator: &mut Communicator) -> Result {
        self.directory = Directory::default();
        self.ids.learn_first_fresh(communicator)?;
        self.kinds.iter_mut().try_for_each(|kind| kind.gather(communicator))
    }

    /// Takes on the entities of a checkpoint. Each kind's come with whether their anchors hold.
    pub fn restore(&mut self, kinds: impl Iterator<Item = (Table, bool)>, first_fresh_id: u128) {
        for (kind, (entities, anchors_hold)) in self.kinds.iter_mut().zip(kinds) {
            kind.restore(entities, anchors_hold);
        }
        self.ids = Ids::starting_at(first_fresh_id);
        self.directory = Directory::default();
    }

    /// Refuses an id that two ranks both have. All ranks call it together.
    pub fn check_ids_are_unique(&self, communicator: &mut Communicator) -> Result {
        check_unique_on_ranks(self.ids(), communicator)
    }
}

// What a tick does, in the order in which it does it.
impl Population {
    pub fn status(&self) -> PopulationStatus {
        let mut status = PopulationStatus { ids: self.ids.status(), ..Default::default() };
        for (kind, entities) in self.kinds.iter().enumerate() {
            match entities.staleness() {
                Staleness::Fresh => {}
                Staleness::NewValues => status.new_values.insert(kind),
                Staleness::NewTables => status.new_tables.insert(kind),
                Staleness::NewAnchors => status.new_anchors.insert(kind),
            }
            if entities.has_unowned() {
                status.unowned.insert(kind);
            }
        }
        status
    }

    /// Takes in the status of all ranks, so that they route and sort at the same times.
    pub fn agree(&mut self, all: PopulationStatus, communicator: &mut Communicator) -> Result {
        self.directory = Directory::default();
        for (kind, entities) in self.kinds.iter_mut().enumerate() {
            entities.raise_staleness(all.staleness(kind));
            if all.unowned.contains(kind) {
                entities.expect_unowned();
            }
        }
        let ids_may_repeat = self.ids.agree(all.ids) && !communicator.is_alone();
        if ids_may_repeat { self.check_ids_are_unique(communicator) } else { Ok(()) }
    }

    /// Whether any rank has entities that no cell owns.
    pub fn has_unowned(&self) -> bool {
        self.kinds.iter().any(KindEntities::has_unowned)
    }

    /// Gives every entity to the cell that it is in, on whichever rank that is.
    pub fn route(
        &mut self,
        driver: &Driver,
        octree: &Octree,
        communicator: &mut Communicator,
    ) -> Result {
        for kind in &mut self.kinds {
            self.handovers += kind.route(driver, octree, communicator)?;
        }
        Ok(())
    }

    /// Finds where the arrivals are. There are some only before the first cells have been given
    /// theirs.
    pub fn count_arrivals(&self, octree: &Octree) -> Result<ArrivalCounts> {
        let has_arrivals = self.kinds.iter().any(|kind| kind.count_of_arrivals() > 0);
        let mut by_cell = try_filled(0, if has_arrivals { octree.cells().len() } else { 0 })?;
        let mut areas = FxHashSet::default();
        for kind in &self.kinds {
            kind.count_arrivals(octree, &mut by_cell, &mut areas)?;
        }
        Ok(ArrivalCounts { by_cell, areas_without_cells: try_collect(areas)? })
    }

    /// Writes down what a cell holds, for the octree.
    #[inline]
    pub fn count_into(&self, cell: usize, occupancy: &mut Occupancy) -> Result {
        *occupancy = Occupancy::default();
        for entities in self.kinds.iter().map(|kind| &kind.cells()[cell]) {
            occupancy.entities += entities.table().len();
            if entities.strays() > 0 {
                occupancy.strays += entities.strays();
                try_extend_from_slice(&mut occupancy.stray_areas, entities.stray_areas())?;
                occupancy.stray_areas.sort_unstable();
                occupancy.stray_areas.dedup();
            }
        }
        Ok(())
    }

    /// Follows a change of the octree. After an error nothing has changed.
    pub fn replace_cells(&mut self, replacement: &Replacement) -> Result {
        let blanks = self.kinds.iter_mut().map(|kind| kind.prepare_replacement(replacement));
        let blanks = try_collect_results(blanks)?;
        for (kind, blanks) in self.kinds.iter_mut().zip(blanks) {
            kind.replace_cells(replacement, blanks);
        }
        Ok(())
    }

    /// The kinds, for the search to sort or for a pass to step.
    pub fn kinds_mut(&mut self) -> &mut [KindEntities] {
        &mut self.kinds
    }

    pub fn count_kinds_with_new_anchors(&self) -> u64 {
        self.kinds.iter().filter(|kind| kind.staleness() == Staleness::NewAnchors).count() as u64
    }

    /// Notes that the entities have been put in order for a pass.
    pub fn mark_fresh(&mut self) {
        self.kinds.iter_mut().for_each(KindEntities::mark_fresh);
        self.owned_at_last_pass = self.count();
    }

    /// Notes that passes have removed entities of some kinds, or have moved some far from their
    /// anchors.
    pub fn expire_anchors(&mut self, kinds: KindSet) {
        kinds.iter().for_each(|kind| self.kinds[kind].raise_staleness(Staleness::NewAnchors));
    }

    /// Checks that this rank may have `own` more entities, and takes the ids for the births of all
    /// ranks. It gives the first of those ids.
    pub fn prepare_births(&mut self, own: usize, all: usize) -> Result<u64> {
        check_entity_count(self.count() + own)?;
        self.ids.take_fresh_together(all)
    }

    /// Adds entities that have been born in a pass, and have their ids, to the arrivals.
    /// Each table comes with its kind.
    pub fn add_births(&mut self, driver: &Driver, mut births: Vec<(usize, Table)>) -> Result {
        if self.has_no_positions {
            driver.for_each(&mut births, |_, _, (_, table)| {
                place_by_id(table, 0);
                Ok(())
            })?;
        }
        births.into_iter().try_for_each(|(kind, table)| self.kinds[kind].add_births(table))
    }

    /// Takes the values of the wide fields that no pass reads out of line, when a tick has ended.
    pub fn take_unread_fields_out_of_line(&mut self, driver: &Driver) -> Result {
        self.kinds.iter_mut().try_for_each(|kind| kind.take_unread_fields_out_of_line(driver))
    }

    /// Leaves a tick that has failed in a state that the host can read.
    pub fn abandon_tick(&mut self) {
        for kind in &mut self.kinds {
            kind.raise_staleness(Staleness::NewAnchors);
            for cell in kind.cells_to_tick() {
                cell.apply_removals();
            }
        }
    }
}
