//! The host's access to entities, between ticks. A call that fails changes nothing.

use super::directory::Place;
use super::engine::Engine;
use super::store::{Table, check_entity_count};
use super::tick::read_positions;
use super::{Address, CellInfo, Stats, Total, Values, ValuesMut};
use crate::error::require;
use crate::fallible::try_collect;
use crate::{Error, ErrorKind, Result};
use xxhash_rust::xxh3::xxh3_64;

/// A rank's part of a space, held between two ticks. It comes from [`Space::access`](super::Space::access).
pub struct Entities<'a>(pub(super) &'a mut Engine);

impl Entities<'_> {
    /// How many entities there are.
    pub fn count(&self) -> usize {
        self.0.tree.entities()
    }

    /// Adds entities with ids of the caller's, which no living entity may have.
    pub fn spawn(&mut self, ids: &[u64], values: Values) -> Result {
        self.make_room(ids.len())?;
        self.0.host_order.check_spawn(Some(ids), self.0.directory.next_id())?;
        require_distinct(ids)?;
        let Engine { tree, directory, .. } = &mut *self.0;
        if !ids.iter().all(|&id| directory.was_never_used(id)) {
            let mut places = ids.iter().zip(directory.find(tree, ids)?);
            if let Some((id, _)) = places.find(|(_, place)| place.is_some()) {
                return Err(Error::invalid(format!("an entity with id {id} already exists")));
            }
        }
        directory.reserve(ids.len())?;
        let first_row = tree.arrivals.len();
        let name = |index: usize| format!("the new entity {}", ids[index]);
        let points = read_positions(&tree.schema, &tree.geometry, ids.len(), values, &name)?;
        tree.arrivals.push(ids.iter().copied(), points, values)?;
        for (&id, row) in ids.iter().zip(first_row as u32..) {
            directory.record_spawn(id, (tree.cells.len() as u32, row));
        }
        self.0.index_is_stale |= !ids.is_empty();
        Ok(())
    }

    /// Adds entities with the ids above all that were ever used, and gives the first of those.
    /// It is refused where several workers could race for the ids.
    pub fn spawn_fresh(&mut self, count: usize, values: Values) -> Result<u64> {
        require!(self.0.communicator.rank() == 0, "only rank 0 can choose fresh ids");
        self.make_room(count)?;
        if count > 0 {
            self.0.host_order.check_spawn(None, self.0.directory.next_id())?;
        }
        let first = self.0.directory.fresh_ids(count)?;
        self.spawn(&try_collect((0..count).map(|offset| first + offset as u64))?, values)?;
        Ok(first)
    }

    /// It comes first, so that too many entities are refused before any is looked at.
    fn make_room(&mut self, count: usize) -> Result {
        let Engine { tree, stats, .. } = &mut *self.0;
        // Counting visits every cell, which is too slow for each of many single spawns.
        check_entity_count(count.saturating_add(stats.entities as usize + tree.arrivals.len()))?;
        tree.arrivals.reserve(count)
    }

    /// Removes entities.
    pub fn remove(&mut self, ids: &[u64]) -> Result {
        self.0.host_order.check_change()?;
        require_distinct(ids)?;
        let mut places = self.find(ids)?;
        places.sort_unstable();
        let Engine { tree, directory, index_is_stale, .. } = &mut *self.0;
        directory.reserve(2 * places.len())?;
        for &(index, row) in places.iter().rev() {
            let table = tree.table_mut(index as usize);
            directory.record(table.ids()[row as usize], None);
            table.swap_remove(&[row]);
            if let Some(&moved) = table.ids().get(row as usize) {
                directory.record(moved, Some((index, row)));
            }
            *index_is_stale = true;
        }
        Ok(())
    }

    /// Every id, ascending.
    pub fn ids(&mut self) -> Result<impl ExactSizeIterator<Item = u64>> {
        Ok(self.0.directory.all(&self.0.tree)?.iter().map(|&(id, _)| id))
    }

    /// Reads entities. Positions are inside the periodic box.
    pub fn get(&mut self, ids: &[u64], values: ValuesMut) -> Result {
        self.0.tree.schema.check_sizes(ids.len(), values.positions.as_deref(), values.fields)?;
        let places = self.find(ids)?;
        let (tree, dimensions) = (&self.0.tree, self.0.params.dimensions);
        let entities =
            || places.iter().map(|&(index, row)| (tree.table(index as usize), row as usize));
        let positions = values.positions.unwrap_or_default().chunks_exact_mut(dimensions);
        for (position, (table, row)) in positions.zip(entities()) {
            position.copy_from_slice(&self.position(table, row)[..dimensions]);
        }
        for (field, bytes) in values.fields.iter_mut().enumerate() {
            let bytes = bytes.as_deref_mut().unwrap_or_default();
            let values = bytes.chunks_exact_mut(tree.schema.fields[field].bytes());
            for (value, (table, row)) in values.zip(entities()) {
                value.copy_from_slice(table.fields()[field].value(row));
            }
        }
        Ok(())
    }

    /// Changes entities.
    pub fn set(&mut self, ids: &[u64], values: Values) -> Result {
        self.0.host_order.check_change()?;
        let (geometry, name) =
            (self.0.tree.geometry, |index: usize| format!("entity {}", ids[index]));
        let points = read_positions(&self.0.tree.schema, &geometry, ids.len(), values, &name)?;
        let places = self.find(ids)?;
        for (entity, ((index, row), point)) in places.into_iter().zip(points).enumerate() {
            let (index, row) = (index as usize, row as usize);
            if values.positions.is_some() {
                self.0.tree.table_mut(index).set_point(row, point);
                self.0.index_is_stale = true;
            }
            for (column, bytes) in self.0.tree.fields_mut(index).iter_mut().zip(values.fields) {
                if let Some(bytes) = bytes {
                    let width = column.width();
                    column.value_mut(row).copy_from_slice(&bytes[entity * width..][..width]);
                }
            }
        }
        Ok(())
    }

    /// The cell that owns an entity. A new entity has none until the next tick begins.
    pub fn owner(&mut self, id: u64) -> Result<Option<CellInfo>> {
        let (index, _) = self.find(&[id])?[0];
        Ok(self.0.tree.cells.get(index as usize).map(|cell| cell.info))
    }

    /// The live cells, each with its number of entities and its load.
    pub fn cells(&self) -> impl Iterator<Item = (CellInfo, usize, f64)> {
        let live = self.0.tree.cells.iter().filter(|cell| cell.worker.is_some());
        live.map(|cell| (cell.info, cell.table.len(), cell.load.value()))
    }

    /// Sends a message from the host, which arrives in the next tick. Those of a step are ordered
    /// by worker, those of a loop by item, and those of events by agent.
    pub fn send(&mut self, to: Address, data: &[u8]) -> Result {
        self.send_all([Ok((to, data))])
    }

    /// Sends every message, or none if one is an error or cannot be sent.
    #[inline]
    pub(crate) fn send_all<'a>(
        &mut self,
        messages: impl IntoIterator<Item = Result<(Address, &'a [u8])>>,
    ) -> Result {
        let Engine { outbox, host_order, .. } = &mut *self.0;
        host_order.check_change()?;
        let first = outbox.count();
        let sent = messages.into_iter().try_for_each(|message| {
            let (to, data) = message?;
            outbox.send(None, to, data)
        });
        sent.and_then(|()| host_order.note_sent(first..outbox.count()))
            .inspect_err(|_| outbox.truncate(first))
    }

    /// One of the totals of the last tick.
    pub fn total(&self, number: usize) -> Result<Total> {
        Total::of(&self.0.totals, number)
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        self.0.stats()
    }

    /// A hash of the id, position and fields of every entity on this rank. It does not depend on the
    /// layout, or on the padding of a struct whose members are declared.
    pub fn state_hash(&self) -> u64 {
        let (mut hash, mut bytes) = (0u64, Vec::new());
        let padding = self.0.tree.schema.padding();
        for table in self.0.tree.tables() {
            for (row, id) in table.ids().iter().enumerate() {
                bytes.clear();
                bytes.extend_from_slice(&id.to_ne_bytes());
                bytes.extend_from_slice(bytemuck::bytes_of(&self.position(table, row)));
                let start = bytes.len();
                table.fields().iter().for_each(|column| bytes.extend_from_slice(column.value(row)));
                padding.iter().for_each(|place| bytes[start + place] = 0);
                hash = hash.wrapping_add(xxh3_64(&bytes));
            }
        }
        hash
    }

    fn position(&self, table: &Table, row: usize) -> super::Point {
        let (geometry, point) = (&self.0.tree.geometry, table.point(row));
        // A position that ended the run is shown as it is.
        if geometry.in_range(point) { geometry.wrap(point) } else { point }
    }

    fn find(&mut self, ids: &[u64]) -> Result<Vec<Place>> {
        let places = self.0.directory.find(&self.0.tree, ids)?;
        if let Some((id, _)) = ids.iter().zip(&places).find(|(_, place)| place.is_none()) {
            return Err(Error::new(ErrorKind::NotFound, format!("no entity has id {id}")));
        }
        try_collect(places.into_iter().map(Option::unwrap_or_default))
    }
}

fn require_distinct(ids: &[u64]) -> Result {
    if !ids.is_sorted_by(|a, b| a < b) {
        let mut sorted = try_collect(ids.iter().copied())?;
        sorted.sort_unstable();
        let repeated = sorted.windows(2).find(|pair| pair[0] == pair[1]);
        require!(repeated.is_none(), "id {} is given twice", repeated.map_or(0, |pair| pair[0]));
    }
    Ok(())
}
