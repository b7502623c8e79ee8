//! Counts the entities at each site.

use super::indexer::{BATCH, Indexer};
use super::lattice::Lattice;
use super::patch::Patch;
use super::transfer::Ownership;
use crate::cells::exchange::Parcels;
use crate::cells::model::Layer;
use crate::cells::simd::SimdLevel;
use crate::cells::store::{Number, Table, by_scalar, point_at};
use crate::cluster::Communicator;
use crate::fallible::{try_filled, try_push};
use crate::{Error, Result};

pub(super) struct Counting<'a> {
    pub lattice: &'a Lattice,
    pub ownership: &'a Ownership,
    pub simd: SimdLevel,
}

impl Counting<'_> {
    /// Collective. Adds the entities of every rank's `tables` to the slabs of some layers.
    pub fn count<'t>(
        &self,
        tables: impl Iterator<Item = &'t Table>,
        layers: &mut [(&Layer, &mut Patch)],
        communicator: &mut Communicator,
    ) -> Result {
        let mut add = |indices: &[u64]| {
            layers.iter_mut().try_for_each(|(layer, slab)| self.add(layer, slab, indices))
        };
        if communicator.is_alone() {
            return self.visit_sites(tables, add);
        }
        let (plane, reach) = (self.lattice.stored_plane(), self.lattice.reach());
        let mut by_rank = try_filled(Vec::new(), communicator.roster().ranks)?;
        self.visit_sites(tables, |indices| {
            indices.iter().try_for_each(|&index| {
                let owner = self.ownership.owner((index as usize / plane) as i64 - reach);
                try_push(&mut by_rank[owner], index)
            })
        })?;
        let here = std::mem::take(&mut by_rank[communicator.rank()]);
        let from_others = Parcels::of_lists(&by_rank)?.send(communicator, "counting entities")?;
        add(&here).and_then(|()| add(from_others.items()))
    }

    /// Visits the place of each entity's site in an array of the whole grid and its halo. One that
    /// is outside the grid is left out.
    fn visit_sites<'t>(
        &self,
        tables: impl Iterator<Item = &'t Table>,
        mut visit: impl FnMut(&[u64]) -> Result,
    ) -> Result {
        let all = self.lattice.with_halo(self.lattice.sites());
        let (indexer, mut room) = (Indexer::new(self.lattice, all, 0, self.simd), [0; BATCH]);
        for table in tables {
            for first in (0..table.len()).step_by(BATCH) {
                let (position, rows) = (table.position(), first..table.len().min(first + BATCH));
                let points = position.map(|axis| axis.get(rows.clone()).unwrap_or_default());
                let mut count = rows.len();
                if !indexer.find(points, &mut room[..count]) {
                    count = 0;
                    for site in rows.filter_map(|it| self.lattice.site_at(point_at(position, it))) {
                        room[count] = all.index(site) as u64;
                        count += 1;
                    }
                }
                visit(&room[..count])?;
            }
        }
        Ok(())
    }

    /// Adds 1 at each of those places, which are in this rank's slab.
    fn add(&self, layer: &Layer, slab: &mut Patch, indices: &[u64]) -> Result {
        let first_plane = slab.stored().low[self.lattice.last_axis()] + self.lattice.reach();
        let first = first_plane as usize * self.lattice.stored_plane();
        by_scalar!(T = layer.scalar => {
            let mut view = slab.view_mut(slab.stored());
            let counts = view.values_mut::<T>();
            for &index in indices {
                let count = &mut counts[index as usize - first];
                *count = count.plus(1.0).ok_or_else(|| self.too_many(layer, index))?;
            }
        });
        Ok(())
    }

    #[cold]
    fn too_many(&self, Layer { name, .. }: &Layer, index: u64) -> Error {
        let site = self.lattice.with_halo(self.lattice.sites()).site_at(index as usize);
        Error::invalid(format!("site {site:?} has more entities than layer {name:?} can count"))
    }
}
