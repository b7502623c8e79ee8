//! One tile of a grid pass, as the user's code sees it.

use super::lattice::Lattice;
use super::site_box::{Site, SiteBox};
use super::view::{LayerView, LayerViewMut};
use crate::cells::effects::{RunningTotals, Total, Totals};
use crate::cells::simd::SimdLevel;
use crate::error::require;
use crate::random::Streams;
use crate::{Random, Result};

/// What all tiles read in one pass, beside the layers.
pub(crate) struct TileInputs<'a> {
    pub tick: u64,
    pub pass: usize,
    pub turn: u64,
    pub simd: SimdLevel,
    pub streams: Streams,
    /// What the passes of this tick have added, each in its latest run, and all that the last has.
    pub totals: &'a Totals,
    pub last_totals: &'a Totals,
}

/// Some sites that a grid pass updates. How the grid is cut into tiles differs from run to run, so
/// a site's new value must not depend on that.
#[non_exhaustive]
pub struct Tile<'a> {
    /// The sites to update.
    pub sites: SiteBox,
    /// Each layer as it was before this pass, at those sites and within the grid's reach of them.
    pub old: &'a [LayerView<'a>],
    /// Each layer that the pass writes, at those sites. It begins with the old values.
    pub new: Vec<Option<LayerViewMut<'a>>>,
    inputs: &'a TileInputs<'a>,
    lattice: &'a Lattice,
    totals: &'a mut RunningTotals,
}

impl<'a> Tile<'a> {
    pub(super) fn new(
        (inputs, lattice): (&'a TileInputs<'a>, &'a Lattice),
        sites: SiteBox,
        (old, new): (&'a [LayerView<'a>], Vec<Option<LayerViewMut<'a>>>),
        totals: &'a mut RunningTotals,
    ) -> Self {
        Self { sites, old, new, inputs, lattice, totals }
    }

    /// The number of this tick, from 0.
    pub fn tick(&self) -> u64 {
        self.inputs.tick
    }

    /// The number of the pass.
    pub fn pass(&self) -> usize {
        self.inputs.pass
    }

    /// How many turns the pass's innermost group has had before this one.
    pub fn turn(&self) -> u64 {
        self.inputs.turn
    }

    pub(crate) fn simd(&self) -> SimdLevel {
        self.inputs.simd
    }

    /// The random stream of a site of the grid in this run of the pass. Asking again gives the same
    /// numbers.
    #[inline]
    pub fn random(&self, site: Site) -> Result<Random> {
        let all = self.lattice.sites();
        require!(all.holds(site), "site {site:?} is outside the grid");
        Ok(self.inputs.streams.of(all.index(site) as u64))
    }

    /// Fills whole columns with a number for each of the tile's sites: the first column with each
    /// one's first [`Random::uniform`], and so on.
    pub fn random_columns(&self, columns: &mut [f64]) -> Result {
        let (len, sites) = (columns.len(), self.sites.count());
        require!(len.is_multiple_of(sites), "{len} numbers are not whole columns of {sites} sites");
        // A tile has whole planes, so the numbers of its sites follow each other.
        let first = self.lattice.sites().index(self.sites.low);
        for site in 0..sites {
            let mut random = self.inputs.streams.of((first + site) as u64);
            columns.iter_mut().skip(site).step_by(sites).for_each(|it| *it = random.uniform());
        }
        Ok(())
    }

    /// Adds values to one of this tick's totals.
    pub fn add_to_total(&mut self, number: usize, values: &[f64]) -> Result {
        self.totals.add(self.inputs.simd, number, values)
    }

    /// What the passes of this tick have added to a total so far, each in its latest run.
    pub fn total(&self, number: usize) -> Result<Total> {
        self.inputs.totals.get(number)
    }

    /// All that the tick before has added to a total.
    pub fn last_total(&self, number: usize) -> Result<Total> {
        self.inputs.last_totals.get(number)
    }
}
