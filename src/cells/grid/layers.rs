//! All that a rank holds of the grid.

use super::counts::Counting;
use super::deposits::{Pending, PendingDeposits, Targets};
use super::empty_sites::EmptySites;
use super::lattice::Lattice;
use super::patch::Patch;
use super::reader::{GridReader, Readable};
use super::site_box::SiteBox;
use super::tile::TileInputs;
use super::tiles::{Sweep, UpdateTile};
use super::transfer::{Ownership, Transfer, ends_of_halos};
use super::view::{LayerView, LayerViewMut};
use crate::cells::effects::RunningTotals;
use crate::cells::exchange::Bins;
use crate::cells::geometry::Geometry;
use crate::cells::model::{Beyond, Grid, KindSet};
use crate::cells::population::Population;
use crate::cells::simd::SimdLevel;
use crate::cells::store::{Buffer, ColumnLease, Table, point_at};
use crate::cluster::{Communicator, Roster};
use crate::error::require;
use crate::fallible::try_collect;
use crate::world::Driver;
use crate::{Error, ErrorKind, Result};
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Which copies of a layer are out of date. It is the same on all ranks.
#[derive(Clone, Copy)]
struct Stale {
    halo: bool,
    window: bool,
    empty_sites: bool,
}

const ALL_STALE: Stale = Stale { halo: true, window: true, empty_sites: true };

pub(crate) struct Layers {
    grid: Grid,
    lattice: Lattice,
    update_tile: UpdateTile,
    simd: SimdLevel,
    /// The planes of this rank, and those of all ranks as of the last time that they were told.
    planes: Range<i64>,
    ownership: Ownership,
    /// Each of these has one for each layer. A slab stays at one address.
    slabs: Vec<Patch>,
    windows: Vec<Patch>,
    empty_sites: Vec<EmptySites>,
    stale: Vec<Stale>,
    /// A pass cuts the slab into at least this many tiles, if it has as many planes.
    least_tiles: usize,
    /// These are kept only for their memory.
    bins: Bins<Pending>,
    tile_scratch: Vec<Buffer>,
}

// What any part may use.
impl Layers {
    pub fn new(
        grid: &Grid,
        (geometry, simd): (Geometry, SimdLevel),
        update_tile: UpdateTile,
        roster: Roster,
    ) -> Result<Self> {
        let lattice = Lattice::new(grid, geometry);
        let end = lattice.planes().end;
        let planes = if roster.is_recruit {
            end..end
        } else {
            Ownership::share(&lattice, roster.rank, roster.ranks)
        };
        let patches = || Vec::from_iter(grid.layers.iter().map(|layer| Patch::new(layer.scalar)));
        let mut slabs = patches();
        if !planes.is_empty() {
            let stored = lattice.with_halo(lattice.slab(planes.clone()));
            check_memory(grid, stored)?;
            slabs.iter_mut().try_for_each(|slab| slab.cover(stored))?;
        }
        Ok(Self {
            grid: grid.clone(),
            lattice,
            update_tile,
            simd,
            planes,
            ownership: Ownership::new(Vec::new()),
            slabs,
            windows: patches(),
            empty_sites: grid.layers.iter().map(|_| EmptySites::default()).collect(),
            stale: vec![ALL_STALE; grid.layers.len()],
            least_tiles: 1,
            bins: Bins::default(),
            tile_scratch: Vec::new(),
        })
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    #[inline]
    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    /// The sites that this rank owns.
    pub fn own_sites(&self) -> SiteBox {
        self.lattice.slab(self.planes.clone())
    }

    pub fn view(&self, layer: usize) -> Result<LayerView<'_>> {
        self.grid.layer(layer)?;
        Ok(self.slabs[layer].view(self.own_sites()))
    }

    /// The host may write it at any time between ticks.
    pub fn view_mut(&mut self, layer: usize) -> Result<LayerViewMut<'_>> {
        self.grid.layer(layer)?;
        let sites = self.own_sites();
        Ok(self.slabs[layer].view_mut(sites))
    }

    /// Keeps a layer's slab alive for an array of the user's.
    pub fn lease(&mut self, layer: usize) -> Result<ColumnLease> {
        self.grid.layer(layer)?;
        Ok(self.slabs[layer].lease())
    }

    /// A sum of one hash for each row of this rank's sites.
    pub fn hash(&self) -> u64 {
        let (own, all) = (self.own_sites(), self.lattice.sites());
        let of_layer = |layer: usize| {
            self.slabs[layer].rows(own).zip(own.rows()).map(move |(bytes, first)| {
                xxh3_64_with_seed(bytes, !((layer * all.count() + all.index(first)) as u64))
            })
        };
        (0..self.slabs.len()).flat_map(of_layer).fold(0, u64::wrapping_add)
    }

    /// Collective. Learns which planes each rank owns, if there are ranks that it has not heard of.
    pub fn planes_by_rank(&mut self, communicator: &mut Communicator) -> Result<&[Range<i64>]> {
        if self.ownership.by_rank().len() != communicator.roster().ranks {
            self.ownership = Ownership::new(communicator.all_gather("slabs", self.planes.clone())?);
        }
        Ok(self.ownership.by_rank())
    }

    /// The values of those of some planes that this rank owns.
    pub fn pack(&self, layer: usize, planes: Range<i64>) -> Result<Vec<u8>> {
        let own = planes.start.max(self.planes.start)..planes.end.min(self.planes.end);
        let mut bytes = Vec::new();
        self.slabs[layer].pack(self.lattice.slab(own), &mut bytes).map(|()| bytes)
    }

    /// Collective. Rank 0 gets the values of some planes, in pieces that follow each other.
    pub fn gather(
        &self,
        layer: usize,
        planes: Range<i64>,
        communicator: &mut Communicator,
    ) -> Result<impl Iterator<Item = Vec<u8>> + use<>> {
        let pieces =
            communicator.exchange("gathering sites", vec![(0, self.pack(layer, planes)?)])?;
        Ok(pieces.into_iter().map(|(_, bytes)| bytes))
    }

    /// Collective. Copies all sites of a layer to `values` on rank 0. On the other ranks `values`
    /// is empty. The inner error is a refusal, which all ranks get.
    pub fn gather_whole(
        &self,
        layer: usize,
        values: Result<&mut [u8]>,
        communicator: &mut Communicator,
    ) -> Result<Result> {
        let sites = if communicator.rank() == 0 { self.lattice.sites().count() } else { 0 };
        let values = values.and_then(|values| {
            let (given, needed) = (values.len(), sites * self.grid().layer(layer)?.scalar.bytes());
            require!(
                given == needed,
                "the sites of layer {layer} take {needed} bytes here, and not {given}"
            );
            Ok(values)
        });
        let choice = values.as_ref().map(|_| layer).map_err(Error::clone);
        let checked = communicator.agree("choosing a layer", choice)?.and_then(|chosen| {
            let is_same = chosen.iter().all(|&theirs| theirs == layer);
            require!(is_same, "the ranks ask for different layers: {chosen:?}");
            values
        });
        let mut rest = match checked {
            Ok(values) => values,
            Err(refusal) => return Ok(Err(refusal)),
        };
        for piece in self.gather(layer, self.lattice.planes(), communicator)? {
            let place = rest.split_off_mut(..piece.len()).expect("there is room for every piece");
            place.copy_from_slice(&piece);
        }
        Ok(Ok(()))
    }

    /// Replaces the values of all of this rank's sites, in each layer.
    pub fn restore(&mut self, values: Vec<Vec<u8>>) {
        let own = self.own_sites();
        for (slab, bytes) in self.slabs.iter_mut().zip(values) {
            slab.unpack(own, &mut &bytes[..]);
        }
    }
}

/// The system grants each of several large arrays that do not fit together, and later kills the
/// process. So all of them are first asked for at once.
fn check_memory(grid: &Grid, stored: SiteBox) -> Result {
    let bytes = stored.count() * grid.layers.iter().map(|it| it.scalar.bytes()).sum::<usize>();
    let mut probe = Vec::<u8>::new();
    let granted = probe.try_reserve_exact(bytes);
    std::hint::black_box(&probe);
    let message = || format!("there is no memory for the grid, whose layers take {bytes} bytes");
    granted.map_err(|_| Error::new(ErrorKind::OutOfResources, message()))
}

// What a tick does, in the order in which it does it. All ranks make these calls together.
impl Layers {
    /// The host may have written any layer since the last tick.
    pub fn begin_tick(&mut self, communicator: &mut Communicator) -> Result {
        self.stale.fill(ALL_STALE);
        self.planes_by_rank(communicator).map(drop)
    }

    /// Counts the entities at each site, for the layers that hold such counts.
    pub fn count_entities(
        &mut self,
        population: &Population,
        communicator: &mut Communicator,
    ) -> Result {
        let Self { grid, lattice, slabs, ownership, simd, stale, .. } = self;
        let mut kinds = KindSet::default();
        for ((layer, slab), stale) in grid.layers.iter().zip(&mut *slabs).zip(stale) {
            if layer.is_count() {
                kinds = kinds.union(layer.counted_kinds.iter().copied().collect());
                slab.bytes_mut().fill(0);
                // That has also cleared the halo.
                let is_halo_zero = layer.beyond == Beyond::Value(0.0) && lattice.has_only_walls();
                *stale = Stale { halo: !(is_halo_zero && communicator.is_alone()), ..ALL_STALE };
            }
        }
        let counting = Counting { lattice, ownership, simd: *simd };
        for kind in kinds.iter() {
            let layers = grid.layers.iter().zip(&mut *slabs);
            let counts = layers.filter(|(layer, _)| layer.counted_kinds.contains(&kind));
            let tables = population.kind(kind).cells().iter().map(|cell| cell.table());
            counting.count(tables, &mut try_collect(counts)?, communicator)?;
        }
        Ok(())
    }

    /// Brings up to date all that the entities of some kinds may read in a pass.
    pub fn prepare_reading(
        &mut self,
        (population, kinds): (&Population, KindSet),
        communicator: &mut Communicator,
    ) -> Result {
        if communicator.is_alone() {
            self.update_halos(communicator)?;
        } else {
            self.update_windows(self.sites_near(population, kinds), communicator)?;
        }
        let own = self.own_sites();
        for (number, layer) in self.grid.layers.iter().enumerate() {
            if layer.lists_empty_sites && std::mem::take(&mut self.stale[number].empty_sites) {
                self.empty_sites[number].update(self.slabs[number].view(own), communicator)?;
            }
        }
        Ok(())
    }

    /// What has been prepared. A single process reads its slabs, and needs no windows.
    pub fn reader(&self, is_alone: bool) -> GridReader<'_> {
        let Self { grid, lattice, empty_sites, .. } = self;
        let patches = if is_alone { &self.slabs } else { &self.windows };
        GridReader::new(Readable { grid, lattice, patches, empty_sites, simd: self.simd })
    }

    /// The smallest box that has every site within reach of this rank's entities of some kinds.
    fn sites_near(&self, population: &Population, kinds: KindSet) -> SiteBox {
        let mut sites = SiteBox::default();
        for table in tables_of(population, kinds) {
            let position = table.position();
            let nearest = |row| self.lattice.nearest_site(point_at(position, row));
            sites = (0..table.len()).map(nearest).fold(sites, SiteBox::including);
        }
        if sites.count() == 0 { sites } else { self.lattice.with_halo(sites) }
    }

    fn update_halos(&mut self, communicator: &mut Communicator) -> Result {
        if !self.stale.iter().any(|stale| stale.halo) {
            return Ok(());
        }
        let own = self.own_sites();
        let Self { grid, lattice, ownership, .. } = self;
        let wanted = &ends_of_halos(lattice, ownership)?;
        for ((layer, slab), stale) in grid.layers.iter().zip(&mut self.slabs).zip(&mut self.stale) {
            if std::mem::take(&mut stale.halo) {
                slab.fill_sides(lattice, own, layer.beyond);
                let transfer = Transfer { lattice, ownership, beyond: layer.beyond, wanted };
                let incoming = transfer.exchange(slab, communicator)?;
                transfer.unpack(communicator.rank(), &incoming, slab)?;
            }
        }
        Ok(())
    }

    /// A window whose layer has not changed is sent again only if it lacks some of the `needed`
    /// sites.
    fn update_windows(&mut self, needed: SiteBox, communicator: &mut Communicator) -> Result {
        let own = self.own_sites();
        let has_needed = self.windows.iter().all(|window| window.stored().holds_all(needed));
        let all = communicator.all_gather("choosing windows", (needed, has_needed))?;
        let Self { grid, lattice, ownership, .. } = self;
        for (number, layer) in grid.layers.iter().enumerate() {
            let is_stale = std::mem::take(&mut self.stale[number].window);
            let wanted = all.iter().map(|&(needed, has_needed)| {
                [
                    if is_stale || !has_needed { needed } else { SiteBox::default() },
                    SiteBox::default(),
                ]
            });
            let wanted = &try_collect(wanted)?;
            if is_stale || !has_needed {
                self.windows[number].cover(needed)?;
            }
            if wanted.as_flattened().iter().any(|sites| sites.count() > 0) {
                self.slabs[number].fill_sides(lattice, own, layer.beyond);
                let transfer = Transfer { lattice, ownership, beyond: layer.beyond, wanted };
                let incoming = transfer.exchange(&self.slabs[number], communicator)?;
                transfer.unpack(communicator.rank(), &incoming, &mut self.windows[number])?;
            }
        }
        Ok(())
    }

    /// Applies what the entities of all ranks have deposited in a pass.
    pub fn apply(
        &mut self,
        driver: &Driver,
        deposits: PendingDeposits,
        communicator: &mut Communicator,
    ) -> Result {
        let changed =
            communicator.all_reduce("having deposited", deposits.layers(), |a, b| Ok(a | b))?;
        if changed == 0 {
            return Ok(());
        }
        for (_, stale) in self.stale.iter_mut().enumerate().filter(|(it, _)| changed >> it & 1 != 0)
        {
            *stale = ALL_STALE;
        }
        let own = self.own_sites();
        let views = try_collect(self.slabs.iter_mut().map(|slab| slab.view_mut(own)))?;
        let targets =
            Targets { grid: &self.grid, lattice: &self.lattice, ownership: &self.ownership, views };
        targets.apply(driver, communicator, deposits, &mut self.bins)
    }

    /// Makes the tiles of passes smaller, which changes no result of a model that keeps the rules.
    pub fn set_least_tiles(&mut self, tiles: usize) {
        self.least_tiles = tiles.max(1);
    }

    /// Runs a grid pass that writes some layers, and gives what it has added to totals.
    pub fn run_pass(
        &mut self,
        driver: &Driver,
        (inputs, written): (&TileInputs, &[usize]),
        communicator: &mut Communicator,
    ) -> Result<RunningTotals> {
        self.update_halos(communicator)?;
        written.iter().for_each(|&layer| self.stale[layer] = ALL_STALE);
        let Self { lattice, update_tile: update, planes, .. } = self;
        let sweep = Sweep {
            inputs,
            lattice,
            update,
            planes: planes.clone(),
            written,
            least_tiles: self.least_tiles,
        };
        sweep.run(driver, &mut self.slabs, &mut self.tile_scratch)
    }
}

/// The tables of the entities that passes step, of some kinds.
fn tables_of(population: &Population, kinds: KindSet) -> impl Iterator<Item = &Table> {
    kinds.iter().flat_map(|kind| population.kind(kind).cells()).map(|cell| cell.table())
}
