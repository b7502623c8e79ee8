//! All links of this rank's entities, and every way in which they come and go.

use super::across_ranks::{Holdings, News, agree_on_trade, unknown_id};
use super::cell_links::{CellLinks, Parts};
use super::check::check_links;
use super::contacts::{ContactFinder, Contacts};
use super::lists::Lists;
use super::partners::{PartnerColumns, Trade};
use super::pending::Pending;
use super::rewrite::{Renumbering, Rewrite};
use super::slots::{NO_SLOT, Slots, Tables, tables_of};
use crate::cells::context::TickContext;
use crate::cells::effects::{Author, Change, Changes, Link, LinkChanges};
use crate::cells::exchange::{AddressBook, IdSet};
use crate::cells::geometry::Geometry;
use crate::cells::model::{Definition, KindSet, LinkType, Linking};
use crate::cells::population::Population;
use crate::cells::search::{Search, Since};
use crate::cluster::Communicator;
use crate::error::require;
use crate::fallible::{
    try_collect, try_collect_results, try_extend, try_extend_from_slice, try_filled,
};
use crate::world::Driver;
use crate::{Error, ErrorKind, Result};

/// The host's call for this many links or more checks their ids against a set of all ids.
const MANY_LINKS: usize = 4096;
/// But that set is not worth making if there are more entities than this for each link.
const MOST_ENTITIES_PER_LINK: usize = 64;

/// The links of some entities, as the host reads them. Those of one entity are in order of their
/// partners' ids.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FoundLinks {
    /// The number of each entity's first link, and then the number of links.
    pub starts: Vec<usize>,
    /// The id of each link's partner.
    pub partners: Vec<u64>,
    /// For each field, the bytes of one value for each link.
    pub fields: Vec<Vec<u8>>,
}

pub(crate) struct Links {
    types: Vec<LinkType>,
    geometry: Geometry,
    slots: Slots,
    /// For each table that the slots know, and in that for each type.
    lists: Vec<Vec<Lists>>,
    pending: Pending,
    /// A tick has begun since the last update between ticks, and so entities may have gone.
    has_ticked: bool,
    partners: PartnerColumns,
    trade: Trade,
    address_book: AddressBook,
    contact_finder: ContactFinder,
    /// What the search's next reports of contacts must start from.
    contacts_since: Since,
}

// Keeping up with the entities.
impl Links {
    /// It gives `None` for a model without links.
    pub fn new(definition: &Definition, workers: usize) -> Option<Self> {
        let types = definition.link_types();
        (!types.is_empty()).then(|| Self {
            types: types.to_vec(),
            geometry: *definition.geometry(),
            slots: Slots::default(),
            lists: Vec::new(),
            pending: Pending::new(types),
            has_ticked: false,
            partners: PartnerColumns::new(definition),
            trade: Trade::default(),
            address_book: AddressBook::default(),
            contact_finder: ContactFinder::new(workers),
            contacts_since: Since::Nothing,
        })
    }

    /// Collective. Brings the lists in line with the entities, and applies the changes.
    pub fn update(
        &mut self,
        driver: Option<&Driver>,
        population: &Population,
        communicator: &mut Communicator,
    ) -> Result {
        let tables = &tables_of(population)?;
        if communicator.is_alone() {
            return self.update_alone(driver, tables);
        }
        let is_current = self.pending.is_empty() && self.slots.fit(driver, tables)?;
        if !communicator.any("updating links", !is_current)? {
            return Ok(());
        }
        self.pending.cancel_outdated();
        let Self { types, slots, lists, pending, address_book, .. } = self;
        let holdings = Holdings { types, tables, slots, lists, changes: pending.changes() };
        let News { changes, ended, imports } =
            holdings.exchange(communicator, address_book, try_collect(pending.ended())?)?;
        let slots = Slots::new(driver, tables, &try_collect(imports.iter().flatten().copied())?)?;
        self.trade = agree_on_trade(communicator, &slots, &imports)?;
        let lists = self.lists_for(driver, (&slots, &ended), &changes)?;
        self.replace(slots, lists);
        Ok(())
    }

    /// After an error, no link has changed.
    fn update_alone(&mut self, driver: Option<&Driver>, tables: &Tables) -> Result {
        self.pending.cancel_outdated();
        let ended = try_collect(self.pending.ended())?;
        if !ended.is_empty() || !self.slots.fit(driver, tables)? {
            let slots = Slots::new(driver, tables, &[])?;
            let lists = self.lists_for(driver, (&slots, &ended), self.pending.changes())?;
            self.replace(slots, lists);
        } else if !self.pending.is_empty() {
            let edited = self.rewrite(&self.slots, None, self.pending.changes()).run(driver)?;
            for (lists, edited) in self.lists.iter_mut().flatten().zip(edited.into_iter().flatten())
            {
                if let Some(edited) = edited {
                    *lists = edited;
                }
            }
            self.pending.clear(&self.types);
        }
        Ok(())
    }

    /// The lists of all tables, for new slots.
    fn lists_for(
        &self,
        driver: Option<&Driver>,
        (slots, ended): (&Slots, &[u64]),
        changes: &[Changes],
    ) -> Result<Vec<Vec<Lists>>> {
        let renumbering = Renumbering::new(driver, &self.slots, slots, ended)?;
        let by_table = self.rewrite(slots, Some(&renumbering), changes).run(driver)?;
        try_collect_results(by_table.into_iter().map(|it| try_collect(it.into_iter().flatten())))
    }

    fn rewrite<'a>(
        &'a self,
        new_slots: &'a Slots,
        renumbering: Option<&'a Renumbering>,
        changes: &'a [Changes],
    ) -> Rewrite<'a> {
        let Self { types, slots: old_slots, lists: old_lists, .. } = self;
        Rewrite { types, old_slots, old_lists, new_slots, renumbering, changes }
    }

    fn replace(&mut self, slots: Slots, lists: Vec<Vec<Lists>>) {
        (self.slots, self.lists) = (slots, lists);
        self.pending.clear(&self.types);
        self.partners.note_new_slots();
    }
}

// What a tick does, in the order in which it does it. All ranks make these calls together.
impl Links {
    /// Finds the changes that make the types which follow contact match the fresh neighbours.
    pub fn follow_contacts(
        &mut self,
        context: &mut TickContext,
        definition: &Definition,
        (population, search): (&Population, &mut Search),
    ) -> Result {
        if !self.types.iter().any(|it| matches!(it.linking, Linking::Contact(..))) {
            return Ok(());
        }
        let TickContext { driver, communicator, .. } = context;
        self.update(Some(driver), population, communicator)?;
        search.receive_halo(driver, communicator)?;
        // After an error, some reports will have been lost.
        let since = std::mem::replace(&mut self.contacts_since, Since::Nothing);
        let Self { types, slots, lists, pending, contact_finder, .. } = self;
        for (link_type, changes) in pending.changes_mut().iter_mut().enumerate() {
            let Linking::Contact(own_kind, partner_kind) = types[link_type].linking else {
                continue;
            };
            let contacts = Contacts { link_type, own_kind, partner_kind, slots, lists, since };
            contact_finder.find((driver, definition), (population, search), &contacts, changes)?;
        }
        self.contacts_since = Since::LastReport;
        Ok(())
    }

    /// Makes the links ready for a pass, before which only the kinds in `written` have had one.
    pub fn prepare_pass(
        &mut self,
        context: &mut TickContext,
        definition: &Definition,
        population: &Population,
        written: KindSet,
    ) -> Result {
        self.has_ticked = true;
        let tick = context.tick();
        let TickContext { driver, communicator, .. } = context;
        self.update(Some(driver), population, communicator)?;
        let Self { slots, lists, partners, trade, .. } = self;
        let tables = &tables_of(population)?;
        partners.copy_own(driver, (tables, slots.ids().len()), written)?;
        if !communicator.is_alone() {
            partners.copy_others(communicator, trade, slots.own_count())?;
        }
        if !definition.params().check {
            return Ok(());
        }
        check_links(communicator, (definition, tables), (slots, lists), partners.view(slots.ids()))
            .map_err(|error| error.context(format_args!("check in tick {tick}")))
    }

    /// The links of each cell's entities of one kind. The iterator goes on into other tables after
    /// the last cell's, so the caller must take only one item for each cell.
    pub fn of_cells(&mut self, kind: usize) -> impl Iterator<Item = CellLinks<'_>> {
        let Self { slots, lists, partners, geometry, .. } = self;
        let (slots, partners, geometry) = (&*slots, &*partners, &*geometry);
        lists.iter_mut().enumerate().skip(slots.first_table_of(kind)).map(move |(table, lists)| {
            let first_slot = slots.of_table(table).start;
            CellLinks::new(Parts { lists, first_slot, slots, partners, geometry })
        })
    }

    /// Checks the changes that a pass has asked for, and keeps them for the next update. `births`
    /// has the parent and the id of each entity that it has spawned on this rank, ascending.
    pub fn add_from_pass(
        &mut self,
        context: &mut TickContext,
        asked: LinkChanges,
        births: &[(u64, u64)],
    ) -> Result {
        let mut asked = asked.into_lists();
        let tick = context.tick();
        self.refuse_unknown_partners(context.communicator, &asked)
            .map_err(|it| it.context(format_args!("in tick {tick}")))?;
        let changes = asked.iter_mut().flat_map(|(_, changes)| changes.iter_mut());
        for change in changes.filter(|change| change.is_of_daughter()) {
            let (mother, number) = (change.actor(), change.partner());
            let first = births.partition_point(|&(parent, _)| parent < mother);
            let daughter = births[first..].get(number as usize).filter(|it| it.0 == mother);
            let Some(&(_, id)) = daughter else {
                return Err(Error::invalid(format!(
                    "in tick {tick}: entity {mother} names its daughter {number} in a link, but has not \
                     spawned so many in this pass: they count from 0"
                )));
            };
            *change = change.with_daughter(id);
        }
        let pending = self.pending.changes_mut();
        asked.into_iter().try_for_each(|(link_type, changes)| pending[link_type].absorb(changes))
    }

    /// The slots are still those with which the pass began, so they tell who was alive then.
    fn refuse_unknown_partners(
        &mut self,
        communicator: &mut Communicator,
        asked: &[(usize, Changes)],
    ) -> Result {
        let mut unknown = Vec::new();
        for (link_type, changes) in asked {
            let made = changes.iter().filter(|it| !it.breaks() && !it.is_of_daughter());
            let not_here = made.filter(|it| self.slots.find(it.partner()) == NO_SLOT);
            try_extend(&mut unknown, not_here.map(|it| (it.actor(), it.partner(), *link_type)))?;
        }
        if !communicator.is_alone() && communicator.any("new links", !unknown.is_empty())? {
            let held = IdSet::of(self.slots.ids()[..self.slots.own_count()].iter().copied())?;
            let sought = unknown.iter().map(|&(_, partner, _)| partner);
            let elsewhere = self.address_book.look_up(communicator, held, sought)?;
            unknown.retain(|(_, partner, _)| !elsewhere.contains_key(partner));
        }
        let Some((actor, partner, link_type)) = unknown.into_iter().min() else { return Ok(()) };
        Err(Error::new(
            ErrorKind::NotFound,
            format!(
                "entity {actor} makes a {:?} link with id {partner}, which was not alive when the \
                 pass began",
                self.types[link_type].name
            ),
        ))
    }

    /// The host of one rank cannot update its links alone, so on ranks that is done at once.
    pub fn end_tick(&mut self, context: &mut TickContext, population: &Population) -> Result {
        if context.communicator.is_alone() {
            return Ok(());
        }
        self.update(Some(context.driver), population, context.communicator)
    }
}

// What the host does between ticks. A call that fails changes nothing.
impl Links {
    /// Makes a link from each of `from` to the same place in `to`. If the rank `is_alone`, it checks
    /// the ids at once.
    pub fn make(
        &mut self,
        (population, is_alone): (&mut Population, bool),
        link_type: usize,
        (from, to): (&[u64], &[u64]),
        values: &[Option<&[u8]>],
    ) -> Result {
        let of_type = &self.types[link_type];
        let changes = changes_by_host(of_type, from, to)?;
        if is_alone && let Some((link, id)) = find_unknown(population, from, to)? {
            return Err(unknown_id(of_type, (from[link], to[link]), id));
        }
        self.pending.changes_mut()[link_type].extend(of_type, changes, values)
    }

    pub fn unmake(&mut self, link_type: usize, (from, to): (&[u64], &[u64])) -> Result {
        let of_type = &self.types[link_type];
        let changes = changes_by_host(of_type, from, to)?.map(Change::breaking);
        self.pending.changes_mut()[link_type].extend(of_type, changes, &[])
    }

    /// Runs `body`, which removes the entities with these ids or gives the ids to new ones. If it
    /// succeeds, all links that those ids have had so far go.
    pub fn end_lives(
        &mut self,
        ids: impl Iterator<Item = u64> + Clone,
        body: impl FnOnce() -> Result,
    ) -> Result {
        self.pending.end_lives(ids, body)
    }

    /// Updates the links of a rank that is alone, if they need it.
    pub fn catch_up(&mut self, population: &Population) -> Result {
        if self.has_ticked || !self.pending.is_empty() {
            self.update_alone(None, &tables_of(population)?)?;
            self.has_ticked = false;
        }
        Ok(())
    }

    /// The links that some entities have.
    pub fn find(
        &mut self,
        (population, is_alone): (&mut Population, bool),
        link_type: usize,
        ids: &[u64],
    ) -> Result<FoundLinks> {
        population.find(ids)?;
        if is_alone {
            self.catch_up(population)?;
        } else if !self.pending.is_empty()
            || ids.iter().any(|&it| self.slots.find_own(it).is_none())
        {
            return Err(Error::wrong_state(
                "on several ranks, links cannot be read after a restore, or after the host has \
                 changed entities or links, until the next tick or gather",
            ));
        }
        let fields = try_collect(self.types[link_type].fields.iter().map(|_| Vec::new()))?;
        let mut found = FoundLinks { starts: Vec::new(), partners: Vec::new(), fields };
        found.starts.try_reserve_exact(ids.len() + 1)?;
        found.starts.push(0);
        for &id in ids {
            // An entity that has been spawned since the last update has no slot, and no links.
            if let Some(slot) = self.slots.find_own(id) {
                let (table, row) = self.slots.place_of(slot, 0);
                let lists = &self.lists[table][link_type];
                let ends = lists.of_row(row);
                let slots = lists.slots()[ends.clone()].iter();
                try_extend(&mut found.partners, slots.map(|&it| self.slots.ids()[it as usize]))?;
                for (values, column) in found.fields.iter_mut().zip(lists.fields()) {
                    let bytes = ends.start * column.width()..ends.end * column.width();
                    try_extend_from_slice(values, &column.values()[bytes])?;
                }
            }
            found.starts.push(found.partners.len());
        }
        Ok(found)
    }
}

// Checkpoints and the hash. The links must have been updated.
impl Links {
    /// How many ends there are of each type.
    pub fn count_ends(&self) -> Vec<usize> {
        let of_type = |it: usize| self.lists.iter().map(|lists| lists[it].slots().len()).sum();
        (0..self.types.len()).map(of_type).collect()
    }

    /// Gives `visit` each end of a type: its owner, its partner, and the values of its fields.
    pub fn for_each_end(
        &self,
        link_type: usize,
        mut visit: impl FnMut(u64, u64, &mut [u8]),
    ) -> Result {
        let mut values = try_filled(0, self.types[link_type].bytes())?;
        let ids = self.slots.ids();
        for (table, lists) in self.lists.iter().enumerate() {
            let (lists, owners) = (&lists[link_type], &ids[self.slots.of_table(table)]);
            for (row, end) in lists.ends() {
                lists.copy_values(end, &mut values);
                visit(owners[row], ids[lists.slots()[end] as usize], &mut values);
            }
        }
        Ok(())
    }

    /// Takes on the ends of a checkpoint, for each type, in a space that has no entities.
    pub fn restore(&mut self, ends: Vec<Changes>) {
        self.replace(Slots::default(), Vec::new());
        self.contacts_since = Since::Nothing;
        self.pending.changes_mut().iter_mut().zip(ends).for_each(|(place, ends)| *place = ends);
    }
}

fn changes_by_host(
    link_type: &LinkType,
    from: &[u64],
    to: &[u64],
) -> Result<impl ExactSizeIterator<Item = Change>> {
    require!(from.len() == to.len(), "{} ids cannot be linked with {}", from.len(), to.len());
    let change = |(&from, &to)| Change::new(Author::Host, link_type, from, Link::To(to));
    Ok(from.iter().zip(to).map(change))
}

/// The number of the first link that has an id which no entity has, and that id.
fn find_unknown(
    population: &mut Population,
    from: &[u64],
    to: &[u64],
) -> Result<Option<(usize, u64)>> {
    let ends = || from.iter().zip(to).flat_map(|(&from, &to)| [from, to]);
    let links = from.len();
    let unknown = if links >= MANY_LINKS && MOST_ENTITIES_PER_LINK * links >= population.count() {
        let alive = IdSet::of(population.ids())?;
        ends().enumerate().find(|&(_, id)| !alive.contains(id))
    } else {
        let places = population.find_any(&try_collect(ends())?)?;
        ends().enumerate().find(|&(end, _)| places[end].is_none())
    };
    Ok(unknown.map(|(end, id)| (end / 2, id)))
}
