//! The host's access to entities, between ticks. A call that fails changes nothing.

use super::caller::check_may_change;
use super::claims::Waiting;
use super::effects::{Address, Mail, Total, Totals};
use super::geometry::Point;
use super::grid::{LayerView, LayerViewMut, Layers};
use super::links::{FoundLinks, Links};
use super::locator::Locator;
use super::model::{Definition, KindSet, ValuesMut, ValuesWithObjects, no_grid};
use super::octree::CellInfo;
use super::partition::Partition;
use super::population::{Place, Population};
use super::shares::own_shares;
use super::snapshot::{hash_of_links, state_hash};
use super::stats::{Counters, Stats};
use super::store::{ColumnLease, Fields};
use crate::advice::prefetch;
use crate::cluster::Communicator;
use crate::error::require;
use crate::fallible::try_collect;
use crate::sync::Monitor;
use crate::world::Caller;
use crate::{Error, Result, float_mode};

/// Rows are ordered by position, so a call for many ids misses the cache at each. It therefore asks
/// for the values of the entity that is this many ahead.
const PREFETCH_DISTANCE: usize = 12;

/// The parts of a space that the host's calls use.
pub(super) struct EntityParts<'a> {
    pub definition: &'a Definition,
    pub partition: &'a Partition,
    pub population: &'a mut Population,
    pub locators: &'a mut Vec<Locator>,
    /// Even reading them may have to update them. A space without types of link has none.
    pub links: Option<Monitor<&'a mut Links>>,
    pub mail: &'a mut Mail,
    pub totals: &'a Totals,
    pub claims: &'a Waiting,
    pub layers: Option<&'a mut Layers>,
    pub counters: &'a Counters,
    pub communicator: &'a Communicator,
}

/// A rank's part of a space, held between two ticks. It comes from
/// [`Space::access`](crate::cells::Space::access).
pub struct Entities<'a> {
    parts: EntityParts<'a>,
    caller: Caller,
}

impl<'a> Entities<'a> {
    #[inline]
    pub(super) fn new(parts: EntityParts<'a>, caller: Caller) -> Self {
        Self { parts, caller }
    }

    /// How many entities there are.
    pub fn count(&self) -> usize {
        self.parts.population.count()
    }

    /// How many entities of a kind there are.
    pub fn count_of_kind(&self, kind: usize) -> Result<usize> {
        self.parts.definition.check_kind(kind)?;
        Ok(self.parts.population.kind(kind).count())
    }

    /// Adds entities with ids of the caller's, which no living entity may have. The space must have
    /// only one kind.
    pub fn spawn<'v>(&mut self, ids: &[u64], values: impl Into<ValuesWithObjects<'v>>) -> Result {
        self.spawn_kind(self.parts.definition.only_kind()?, ids, values)
    }

    /// As [`spawn`](Self::spawn), for one of several kinds.
    pub fn spawn_kind<'v>(
        &mut self,
        kind: usize,
        ids: &[u64],
        values: impl Into<ValuesWithObjects<'v>>,
    ) -> Result {
        let EntityParts { definition, population, locators, links, communicator, .. } =
            &mut self.parts;
        definition.check_kind(kind)?;
        let (values, objects) = values.into().checked(definition.schema(), ids.len())?;
        definition.check_has_fields(kind, values.fields)?;
        definition.check_has_objects(kind, &objects)?;
        population.make_room(kind, ids.len())?;
        population.check_new_ids(check_may_change(self.caller)?, ids)?;
        let name = |entity: usize| format!("the new entity {}", ids[entity]);
        let points = definition.read_positions(ids.len(), values, &name)?;
        if let Some(reach) = definition.kinds()[kind].reach {
            reach.check_values(values.fields, 0..ids.len(), &name)?;
        }
        // In one process, an entity that a pass has removed keeps its links until their next update.
        let first_fresh = population.first_fresh_id();
        let used_before = ids.iter().copied().filter(|&id| u128::from(id) < first_fresh);
        let spawn = || population.spawn(kind, ids, points, (values.fields, objects));
        match links.as_ref().filter(|_| communicator.is_alone()) {
            Some(links) => links.with(|links| links.end_lives(used_before, spawn)),
            None => spawn(),
        }?;
        if let Some(locator) = locators.get_mut(kind) {
            let arrivals = &population.kind(kind).arrivals()[0];
            for (&id, row) in ids.iter().zip(arrivals.len() - ids.len()..) {
                locator.note(id, Some(arrivals.point(row)));
            }
        }
        Ok(())
    }

    /// Adds entities with the ids above all that were ever used, and gives the first of those.
    /// It is refused where several workers could race for the ids.
    pub fn spawn_fresh<'v>(
        &mut self,
        count: usize,
        values: impl Into<ValuesWithObjects<'v>>,
    ) -> Result<u64> {
        self.spawn_fresh_kind(self.parts.definition.only_kind()?, count, values)
    }

    /// As [`spawn_fresh`](Self::spawn_fresh), for one of several kinds.
    pub fn spawn_fresh_kind<'v>(
        &mut self,
        kind: usize,
        count: usize,
        values: impl Into<ValuesWithObjects<'v>>,
    ) -> Result<u64> {
        require!(self.parts.communicator.rank() == 0, "only rank 0 can choose fresh ids");
        self.parts.definition.check_kind(kind)?;
        self.parts.population.make_room(kind, count)?;
        let first = self.parts.population.fresh_ids(check_may_change(self.caller)?, count)?;
        let ids = try_collect((0..count).map(|offset| first + offset as u64))?;
        self.spawn_kind(kind, &ids, values).map(|()| first)
    }

    /// Removes entities.
    pub fn remove(&mut self, ids: &[u64]) -> Result {
        check_may_change(self.caller)?;
        let EntityParts { population, locators, links, .. } = &mut self.parts;
        let places = if locators.is_empty() { Vec::new() } else { population.find(ids)? };
        match links {
            Some(links) => {
                links.with(|it| it.end_lives(ids.iter().copied(), || population.remove(ids)))
            }
            None => population.remove(ids),
        }?;
        ids.iter().zip(places).for_each(|(&id, place)| locators[place.kind()].note(id, None));
        Ok(())
    }

    /// Every id, ascending.
    pub fn ids(&mut self) -> Result<impl ExactSizeIterator<Item = u64>> {
        Ok(self.parts.population.sorted_ids()?.iter().map(|&(id, _)| id))
    }

    /// The ids of one kind, ascending.
    pub fn ids_of_kind(&mut self, kind: usize) -> Result<impl Iterator<Item = u64>> {
        self.parts.definition.check_kind(kind)?;
        let all = self.parts.population.sorted_ids()?.iter();
        Ok(all.filter(move |(_, place)| place.kind() == kind).map(|&(id, _)| id))
    }

    /// The ascending ids of a kind's entities in a ball or a box. They are those that a message to
    /// that region would reach.
    pub fn ids_in(&mut self, kind: usize, region: Address) -> Result<Vec<u64>> {
        let _mode = float_mode::plain();
        self.prepare_locator(kind)?;
        let EntityParts { definition, population, locators, .. } = &mut self.parts;
        locators[kind].ids_in((definition, population.kind(kind)), region)
    }

    /// The ids of up to `count` entities of a kind that are `within` a distance of a point. The
    /// nearest come first, and of those that are equally near, the lowest ids. The distance may be
    /// infinite.
    pub fn nearest(
        &mut self,
        kind: usize,
        point: Point,
        count: usize,
        within: f64,
    ) -> Result<Vec<u64>> {
        let _mode = float_mode::plain();
        self.prepare_locator(kind)?;
        let EntityParts { definition, population, locators, .. } = &mut self.parts;
        locators[kind].nearest((definition, population.kind(kind)), point, (count, within))
    }

    fn prepare_locator(&mut self, kind: usize) -> Result {
        let EntityParts { definition, locators, .. } = &mut self.parts;
        definition.check_kind(kind)?;
        locators.resize_with(definition.kinds().len(), Locator::default);
        Ok(())
    }

    /// The kind of each of these entities.
    pub fn kinds_of(&mut self, ids: &[u64]) -> Result<impl Iterator<Item = usize> + use<>> {
        Ok(self.parts.population.find(ids)?.into_iter().map(Place::kind))
    }

    /// Reads entities. Positions are inside the periodic box.
    pub fn get(&mut self, ids: &[u64], values: ValuesMut) -> Result {
        let EntityParts { definition, population, .. } = &mut self.parts;
        definition.check_sizes(ids.len(), values.positions.as_deref(), values.fields)?;
        let places = population.find(ids)?;
        check_each_kind(ids, &places, |kind| definition.check_has_fields(kind, values.fields))?;
        let geometry = definition.geometry();
        let dimensions = geometry.dimensions();
        let positions = values.positions.unwrap_or_default().chunks_exact_mut(dimensions);
        for (entity, position) in positions.enumerate() {
            prefetch_position(population, &places[entity..]);
            let (table, row) = population.entity_at(places[entity]);
            position.copy_from_slice(&geometry.as_shown(table.point(row))[..dimensions]);
        }
        for (field, bytes) in values.fields.iter_mut().enumerate() {
            let bytes = bytes.as_deref_mut().unwrap_or_default();
            let values = bytes.chunks_exact_mut(definition.fields()[field].bytes());
            for (entity, value) in values.enumerate() {
                prefetch_field(population, &places[entity..], field);
                let (table, row) = population.entity_at(places[entity]);
                value.copy_from_slice(table.fields()[field].value(row));
            }
        }
        Ok(())
    }

    /// Changes entities. An object that is replaced is dropped.
    pub fn set<'v>(&mut self, ids: &[u64], values: impl Into<ValuesWithObjects<'v>>) -> Result {
        check_may_change(self.caller)?;
        let EntityParts { definition, population, locators, .. } = &mut self.parts;
        let (values, objects) = values.into().checked(definition.schema(), ids.len())?;
        let name = |entity: usize| format!("entity {}", ids[entity]);
        let points = definition.read_positions(ids.len(), values, &name)?;
        let places = population.find(ids)?;
        check_each_kind(ids, &places, |kind| {
            definition.check_has_fields(kind, values.fields)?;
            definition.check_has_objects(kind, &objects)
        })?;
        for (number, kind) in definition.kinds().iter().enumerate() {
            let Some(reach) = kind.reach else { continue };
            let of_kind = (0..places.len()).filter(|&entity| places[entity].kind() == number);
            reach.check_values(values.fields, of_kind, &name)?;
        }
        for (entity, (&place, point)) in places.iter().zip(points).enumerate() {
            if values.positions.is_some() {
                prefetch_position(population, &places[entity..]);
                population.set_position(place, point);
                if let Some(locator) = locators.get_mut(place.kind()) {
                    locator.note(ids[entity], Some(point));
                }
            }
            for (field, bytes) in values.fields.iter().enumerate() {
                if bytes.is_some() {
                    prefetch_field(population, &places[entity..], field);
                }
            }
            let (columns, row) = population.fields_at(place);
            for (column, bytes) in columns.iter_mut().zip(values.fields) {
                if let Some(bytes) = bytes {
                    let width = column.width();
                    column.set_value(row, &bytes[entity * width..][..width]);
                }
            }
        }
        for objects in objects {
            let field = objects.field();
            for (&place, object) in places.iter().zip(objects.into_objects()) {
                let (columns, row) = population.fields_at(place);
                columns[field].replace_object(row, object);
            }
        }
        Ok(())
    }

    /// An entity's object in a field that holds the type `T`, if it has one.
    pub fn object<T: 'static>(&mut self, id: u64, field: usize) -> Result<Option<&T>> {
        let place = self.find_object::<T>(id, field)?;
        let (table, row) = self.parts.population.entity_at(place);
        Ok(Fields::of(table.fields())[field].object(row))
    }

    /// As [`object`](Self::object), for writing.
    pub fn object_mut<T: 'static>(&mut self, id: u64, field: usize) -> Result<Option<&mut T>> {
        check_may_change(self.caller)?;
        let place = self.find_object::<T>(id, field)?;
        let (columns, row) = self.parts.population.fields_at(place);
        Ok(Fields::of_mut(columns)[field].object_mut(row))
    }

    fn find_object<T: 'static>(&mut self, id: u64, field: usize) -> Result<Place> {
        let EntityParts { definition, population, .. } = &mut self.parts;
        require!(
            definition.schema().require_objects(field)?.holds::<T>(),
            "field {:?} does not hold objects of the type {}",
            definition.fields()[field].name,
            std::any::type_name::<T>()
        );
        let places = population.find(&[id])?;
        check_each_kind(&[id], &places, |kind| definition.check_has_field(kind, field))?;
        Ok(places[0])
    }

    /// Makes a link from each of `from` to the same place in `to`. `values` has an array for each of
    /// the type's fields, and what it leaves out is 0. A link that exists gets the new values.
    ///
    /// On several ranks the entities may be on any of them, and an unknown id fails the next call
    /// that all ranks make together.
    pub fn link(
        &mut self,
        link_type: usize,
        from: &[u64],
        to: &[u64],
        values: &[Option<&[u8]>],
    ) -> Result {
        self.check_may_change_links()?;
        self.with_links(link_type, |links, host| links.make(host, link_type, (from, to), values))
    }

    /// Breaks the links that [`link`](Self::link) would make. One that does not exist is left so.
    pub fn unlink(&mut self, link_type: usize, from: &[u64], to: &[u64]) -> Result {
        self.check_may_change_links()?;
        self.with_links(link_type, |links, _| links.unmake(link_type, (from, to)))
    }

    /// The links of a type that some entities have.
    pub fn links(&mut self, link_type: usize, ids: &[u64]) -> Result<FoundLinks> {
        self.with_links(link_type, |links, host| links.find(host, link_type, ids))
    }

    fn check_may_change_links(&self) -> Result {
        if check_may_change(self.caller)?.is_none() {
            return Ok(());
        }
        Err(Error::wrong_state(
            "a step, a loop or an event cannot make or break links, since their order would follow \
             the timing of threads: do it in the serial phase or in after_tick",
        ))
    }

    /// Gives `body` the links, the population, and whether the rank is alone.
    fn with_links<T>(
        &mut self,
        link_type: usize,
        body: impl FnOnce(&mut Links, (&mut Population, bool)) -> Result<T>,
    ) -> Result<T> {
        let EntityParts { definition, population, links, communicator, .. } = &mut self.parts;
        definition.schema().link_type(link_type)?;
        let links = links.as_ref().expect("a space that has a type of link has links");
        links.with(|links| body(links, (population, communicator.is_alone())))
    }

    /// The cell that owns an entity. A new entity has none until the next tick begins.
    pub fn owner(&mut self, id: u64) -> Result<Option<CellInfo>> {
        let EntityParts { partition, population, .. } = &mut self.parts;
        let place = population.find(&[id])?[0];
        Ok(population.owner_at(place).map(|cell| partition.octree().cells()[cell].info))
    }

    /// The live cells, each with its number of entities and its load.
    pub fn cells(&self) -> impl Iterator<Item = (CellInfo, usize, f64)> {
        let EntityParts { partition, population, .. } = &self.parts;
        let cells = partition.octree().cells().iter().zip(partition.statuses()).enumerate();
        let own = cells.filter(|(_, (_, status))| status.has_worker());
        own.map(|(number, (cell, status))| {
            (cell.info, population.count_in_cell(number), status.load())
        })
    }

    /// Sends a message from the host, which arrives in the next tick. Those of a step are ordered
    /// by worker, those of a loop by item, and those of events by agent.
    pub fn send(&mut self, to: Address, data: &[u8]) -> Result {
        self.send_all([Ok((to, data))])
    }

    /// Sends every message, or none if one is an error or cannot be sent.
    #[inline]
    pub(crate) fn send_all<'b>(
        &mut self,
        messages: impl IntoIterator<Item = Result<(Address, &'b [u8])>>,
    ) -> Result {
        self.parts.mail.send_from_host(check_may_change(self.caller)?, messages)
    }

    /// This rank's sites of a layer. In a single process those are all sites.
    pub fn layer(&self, layer: usize) -> Result<LayerView<'_>> {
        self.parts.layers.as_ref().ok_or_else(no_grid)?.view(layer)
    }

    /// As [`layer`](Self::layer), for writing.
    pub fn layer_mut(&mut self, layer: usize) -> Result<LayerViewMut<'_>> {
        check_may_change(self.caller)?;
        self.lend_layer(layer)
    }

    /// The same, for a caller that may only mean to read it.
    pub(crate) fn lend_layer(&mut self, layer: usize) -> Result<LayerViewMut<'_>> {
        self.parts.layers.as_mut().ok_or_else(no_grid)?.view_mut(layer)
    }

    pub(crate) fn lease_layer(&mut self, layer: usize) -> Result<ColumnLease> {
        self.parts.layers.as_mut().ok_or_else(no_grid)?.lease(layer)
    }

    /// One of the totals of the last tick.
    pub fn total(&self, number: usize) -> Result<Total> {
        self.parts.totals.get(number)
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        let EntityParts { partition, population, counters, communicator, .. } = &self.parts;
        counters.of_run(own_shares(partition, population), communicator.traffic())
    }

    /// A hash of the id, kind, position and fields of every entity on this rank. It does not depend
    /// on the layout, or on the padding of a struct whose members are declared.
    ///
    /// # Panics
    /// If an object cannot be saved. [`Space::state_hash`](crate::cells::Space::state_hash) gives an
    /// error for that.
    pub fn state_hash(&self) -> u64 {
        self.try_state_hash().unwrap_or_else(|error| panic!("{error}"))
    }

    pub(super) fn try_state_hash(&self) -> Result<u64> {
        let EntityParts { definition, population, claims, layers, .. } = &self.parts;
        let of_sites = layers.as_ref().map_or(0, |layers| layers.hash());
        let of_entities = state_hash(definition, population, claims)?;
        Ok(of_entities.wrapping_add(of_sites).wrapping_add(self.hash_of_links()?))
    }

    fn hash_of_links(&self) -> Result<u64> {
        let EntityParts { definition, population, links, communicator, .. } = &self.parts;
        let Some(links) = links else { return Ok(0) };
        links.with(|links| {
            if communicator.is_alone() {
                links.catch_up(population)?;
            }
            hash_of_links(definition, links)
        })
    }

    /// The first cell's table, for a change that the space does not know of.
    #[cfg(test)]
    pub(super) fn first_table(&mut self) -> &mut super::store::Table {
        self.parts.population.kinds_mut()[0].tables_to_sort().next().expect("there is a cell")
    }
}

/// Makes a check once for each kind among some entities. An error names the first that fails it.
fn check_each_kind(ids: &[u64], places: &[Place], check: impl Fn(usize) -> Result) -> Result {
    let mut checked = KindSet::default();
    for (id, place) in ids.iter().zip(places) {
        if !checked.contains(place.kind()) {
            checked.insert(place.kind());
            check(place.kind()).map_err(|error| error.context(format_args!("entity {id}")))?;
        }
    }
    Ok(())
}

#[inline]
fn prefetch_position(population: &Population, coming: &[Place]) {
    if let Some(&place) = coming.get(PREFETCH_DISTANCE) {
        let (table, row) = population.entity_at(place);
        table.position().iter().filter_map(|axis| axis.get(row)).for_each(|it| prefetch(it));
    }
}

#[inline]
fn prefetch_field(population: &Population, coming: &[Place], field: usize) {
    if let Some(&place) = coming.get(PREFETCH_DISTANCE) {
        let (table, row) = population.entity_at(place);
        prefetch(table.fields()[field].value(row).as_ptr());
    }
}
