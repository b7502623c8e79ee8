//! The table of ghosts, and where each strip lies in it.

use super::ghost_trees::GhostTrees;
use super::images::Images;
use super::merge::{SortedTable, assign_slots};
use super::packed::PackedPositions;
use super::params::SearchParams;
use super::precision::Precision;
use super::strips::Strips;
use super::vectors::Axes;
use crate::Result;
use crate::cells::model::Definition;
use crate::cells::point_tree::PointTree;
use crate::cells::population::CellEntities;
use crate::cells::simd::LANES;
use crate::cells::store::{
    Column, ColumnSet, Columns, Coordinates, Fields, LeaseRequest, Table, for_each_table,
};
use crate::fallible::{try_collect, try_extend_from_slice};
use crate::world::{Disjoint, Driver};

/// A worker copies this many anchors at a time.
const ROWS_PER_COPY: usize = 4096;

/// What every entity of one kind looked like before this pass. Each column is indexed by slot.
///
/// An entity near the edge of a periodic box also has *images*: ghosts with its id, shifted by the
/// period. So the offset to a neighbour is always a plain difference.
#[derive(Clone, Copy, Default)]
pub struct Ghosts<'a> {
    /// The entities' ids.
    pub ids: &'a [u64],
    /// One column for each axis. In 2D the last is empty.
    pub position: [&'a [f64]; 3],
    /// Every field. Those that are not shared are empty.
    pub fields: &'a Fields,
}

/// All that cells read in order to find the neighbours of one kind.
pub(crate) struct Index {
    kind_name: String,
    params: SearchParams,
    strips: Strips,
    trees: GhostTrees,
    packed: PackedPositions,
    /// It ends in [`LANES`] rows of padding.
    ghosts: Table,
    images: Images,
    /// How often the ghosts have been given new slots.
    rebuilds: u64,
    /// How often this rank's ghosts have been given positions. Those of other ranks get theirs at
    /// the same times, before any cell that can see them ticks.
    placings: u64,
}

impl Index {
    pub(super) fn new(definition: &Definition, kind: usize) -> Self {
        let params = SearchParams::new(definition, kind);
        Self {
            kind_name: definition.kinds()[kind].name.clone(),
            params,
            trees: GhostTrees::new(&params),
            packed: PackedPositions::default(),
            strips: Strips::default(),
            ghosts: Table::new(&definition.ghost_format(kind)),
            images: Images::default(),
            rebuilds: 0,
            placings: 0,
        }
    }

    #[inline]
    pub(super) fn params(&self) -> &SearchParams {
        &self.params
    }

    #[inline]
    pub(super) fn strips(&self) -> &Strips {
        &self.strips
    }

    pub(super) fn kind_name(&self) -> &str {
        &self.kind_name
    }

    #[inline]
    pub(super) fn trees(&self) -> &GhostTrees {
        &self.trees
    }

    pub(super) fn tree_of_anchors(&self) -> Result<&PointTree> {
        self.trees.of_anchors((&self.ghosts, &self.params))
    }

    pub(super) fn tree_of_positions(&self) -> Result<&PointTree> {
        self.trees.of_positions((&self.ghosts, &self.params))
    }

    /// See [`GhostTrees::prepare`].
    pub(super) fn prepare_trees(&mut self, driver: &Driver) -> Result {
        self.trees.prepare(driver, (&self.ghosts, &self.params))
    }

    /// The ghosts' positions, packed for bundles.
    #[inline]
    pub(super) fn packed<T: Precision<W>, const W: usize>(&self) -> Result<&[[T; 4]]> {
        self.packed.get((&self.ghosts, &self.params))
    }

    pub(super) fn has_packed(&self) -> [bool; 2] {
        self.packed.are_built()
    }

    /// Packs the positions, if they have changed and a pass is expected to read bundles.
    #[inline]
    pub(super) fn prepare_packed(&self, driver: &Driver) -> Result {
        self.packed.prepare(driver, (&self.ghosts, &self.params))
    }

    /// The ghosts' own reaches, with the padding. It is empty for a kind without them.
    #[inline]
    pub(super) fn reaches(&self) -> &[f64] {
        self.params.own_reach.map_or(&[], |reach| self.ghosts.fields()[reach.field].values())
    }

    pub(super) fn rebuilds(&self) -> u64 {
        self.rebuilds
    }

    pub(super) fn placings(&self) -> u64 {
        self.placings
    }

    /// Whether every entity of a table is exactly where its ghost is.
    pub fn has_positions_of(&self, table: &Table) -> bool {
        table.position().into_iter().zip(self.position()).all(|(own, ghosts)| {
            let is_same =
                |(own, &slot): (&f64, &u32)| own.to_bits() == ghosts[slot as usize].to_bits();
            own.iter().zip(table.slots()).all(is_same)
        })
    }

    pub(super) fn has_shared_fields(&self) -> bool {
        self.ghosts.fields().iter().any(|column| column.width() > 0)
    }

    pub(super) fn images(&self) -> &Images {
        &self.images
    }

    /// The ghosts' positions, with the padding.
    #[inline]
    pub(super) fn position(&self) -> Axes<'_> {
        self.ghosts.position()
    }

    /// The ghosts' anchors, with the padding. The order of the ghosts rests on these.
    #[inline]
    pub(super) fn anchors(&self) -> Axes<'_> {
        self.ghosts.coordinates(Coordinates::Anchor)
    }

    /// The ghosts as a model sees them.
    pub fn ghosts(&self) -> Ghosts<'_> {
        let len = self.ghosts.len().saturating_sub(LANES);
        Ghosts {
            ids: &self.ghosts.ids()[..len],
            position: self.position().map(|axis| &axis[..len.min(axis.len())]),
            fields: Fields::of(self.ghosts.fields()),
        }
    }

    pub(super) fn grant_leases(&mut self, requests: &mut Vec<LeaseRequest>) -> Result {
        self.ghosts.grant_leases(requests)
    }

    /// Gives a slot to every row of some sorted tables. The ghosts' values are then unspecified.
    pub(super) fn assign_slots(&mut self, driver: &Driver, tables: &mut [SortedTable]) -> Result {
        assign_slots(driver, self.params.grid, tables, &mut self.strips)
    }

    /// Takes on the images that have got slots, and makes room for all ghosts.
    pub(super) fn resize(&mut self, images: Images) -> Result {
        self.images = images;
        self.rebuilds += 1;
        self.trees.note_new_slots();
        self.ghosts.resize(self.strips.slots() + LANES)?;
        self.ghosts.trim();
        Ok(())
    }

    /// Copies some columns of this rank's entities to their ghosts and images.
    pub(super) fn publish(
        &mut self,
        driver: &Driver,
        cells: &[CellEntities],
        columns: ColumnSet,
    ) -> Result {
        self.trees.note_new_values(&self.params, columns);
        self.packed.note_new_values(columns);
        self.placings += u64::from(!matches!(columns, ColumnSet::Fields));
        let targets = self.ghosts.columns_mut().iter_mut();
        let targets = Vec::from_iter(targets.map(|column| Disjoint::new(column.values_mut())));
        let mut tables = try_collect(cells.iter().map(CellEntities::table))?;
        let scatter = |_, table: &mut &Table| {
            for (column, target) in columns.select(table.columns().iter().zip(&targets)) {
                // SAFETY: no two entities have the same slot.
                unsafe { column.scatter(target, table.slots()) };
            }
            Ok(())
        };
        for_each_table(driver, &mut tables, |table| table, scatter)?;
        self.images.refresh_own(driver, &mut self.ghosts, columns)
    }

    /// Copies all of this rank's entities, which have been sorted by some coordinates, to their new
    /// slots.
    pub(super) fn publish_sorted(
        &mut self,
        driver: &Driver,
        cells: &[CellEntities],
        by: Coordinates,
    ) -> Result {
        if by == Coordinates::Anchor || !self.params.has_skin() {
            return self.publish(driver, cells, ColumnSet::All);
        }
        // The anchors equal the positions, and copying whole columns is faster than slot by slot.
        self.publish(driver, cells, ColumnSet::AllButAnchors)?;
        let Columns { anchor, position, .. } = self.ghosts.split_columns();
        let pieces = anchor.into_iter().zip(position).flat_map(|(anchor, position)| {
            anchor.chunks_mut(ROWS_PER_COPY).zip(position.chunks(ROWS_PER_COPY))
        });
        driver.for_each(&mut try_collect(pieces)?, |_, _, (anchor, position)| {
            anchor.copy_from_slice(position);
            Ok(())
        })
    }

    /// Writes the ids and anchors of another rank's entities to their slots. The table has those
    /// anchors as its positions.
    pub(super) fn write_halo_anchors(&mut self, table: &Table) {
        let from = std::iter::once(0).chain(table.columns_of(Coordinates::Position));
        let to = std::iter::once(0).chain(self.ghosts.columns_of(Coordinates::Anchor));
        for (from, to) in from.zip(to) {
            scatter_alone(
                &table.columns()[from],
                &mut self.ghosts.columns_mut()[to],
                table.slots(),
            );
        }
    }

    /// Some columns' values at some slots, for another rank.
    pub(super) fn pack_values(&self, columns: ColumnSet, slots: &[u32]) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for column in columns.select(self.ghosts.columns()) {
            let mut values = Column::new(column.width());
            values.reserve(slots.len())?;
            values.set_len(slots.len());
            values.gather(0, column, slots);
            try_extend_from_slice(&mut bytes, values.values())?;
        }
        Ok(bytes)
    }

    /// Writes what another rank's [`Self::pack_values`] gave to some slots.
    pub(super) fn unpack_values(
        &mut self,
        columns: ColumnSet,
        slots: &[u32],
        mut bytes: &[u8],
    ) -> Result {
        for column in columns.select(self.ghosts.columns_mut()) {
            let mut values = Column::new(column.width());
            bytes = values.unpack(slots.len(), bytes)?;
            scatter_alone(&values, column, slots);
        }
        Ok(())
    }

    /// Copies some columns of other ranks' entities to their images.
    pub(super) fn refresh_halo_images(&mut self, driver: &Driver, columns: ColumnSet) -> Result {
        self.trees.note_new_values(&self.params, columns);
        self.packed.note_new_values(columns);
        self.images.refresh_halo(driver, &mut self.ghosts, columns)
    }
}

fn scatter_alone(values: &Column, target: &mut Column, slots: &[u32]) {
    // SAFETY: the target is borrowed mutably, so no other thread uses it.
    unsafe { values.scatter(&Disjoint::new(target.values_mut()), slots) };
}
