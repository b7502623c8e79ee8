//! What entities write to the grid.
//!
//! Deposits wait until their pass ends. They then go to the rank that owns their site, and are
//! applied in the order of their entities' ids, so no layout changes how a sum is rounded.

use super::lattice::Lattice;
use super::transfer::Ownership;
use super::view::LayerViewMut;
use crate::cells::exchange::{Bins, Parcels};
use crate::cells::geometry::Point;
use crate::cells::model::{Grid, Layer, MAX_LAYERS};
use crate::cells::store::{Number, Scalar, by_scalar, can_hold};
use crate::cluster::Communicator;
use crate::fallible::{make_room, try_collect, try_extend_from_slice, try_push, try_sort_by};
use crate::world::{Disjoint, Driver};
use crate::{Error, Result};
use bytemuck::{Pod, Zeroable};

/// The deposits are sorted in bands of sites that have about this many.
const DEPOSITS_PER_BAND: usize = 512;
const MOST_BANDS: usize = 4096;
/// From here on, several integers become the same `f64`.
const FIRST_INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// How a deposit changes its site. Those at one site are applied in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deposit {
    /// The site takes the value. Among several, that of the lowest id wins, and of that id's the
    /// last.
    Set,
    /// The value is added.
    Add,
    /// The site keeps the lesser of the two values.
    Min,
    /// The site keeps the greater.
    Max,
}

const WAYS: [Deposit; 4] = [Deposit::Set, Deposit::Add, Deposit::Min, Deposit::Max];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Pending {
    /// The site, the layer and the way, as the digits of one number.
    target: u64,
    id: u64,
    value: f64,
}

impl Pending {
    /// The site's place in an array of the whole grid and its halo.
    #[inline]
    fn index(self) -> usize {
        self.target as usize / (WAYS.len() * MAX_LAYERS)
    }

    #[inline]
    fn layer(self) -> usize {
        self.target as usize / WAYS.len() % MAX_LAYERS
    }

    #[inline]
    fn way(self) -> Deposit {
        WAYS[self.target as usize % WAYS.len()]
    }
}

/// The deposits of one worker, or of several. One entity's are in one list, in order.
#[derive(Default)]
pub(crate) struct PendingDeposits {
    own: Vec<Pending>,
    absorbed: Vec<Vec<Pending>>,
    /// A bit for each layer that may have some.
    layers: u64,
}

impl PendingDeposits {
    /// Checks an entity's deposit, and keeps it.
    #[inline]
    pub fn push(
        &mut self,
        (grid, lattice): (&Grid, &Lattice),
        id: u64,
        (layer, way): (usize, Deposit),
        (point, value): (Point, f64),
    ) -> Result {
        let declared = grid.layer_to_write(layer)?;
        let outside = || lattice.outside(&format!("entity {id} deposits"), point);
        let site = lattice.site_at(point).ok_or_else(outside)?;
        // Whether a sum fits is known only when it is applied.
        let is_summand = way == Deposit::Add && value.is_finite() && value == value as i64 as f64;
        if !is_summand && !can_hold(declared.scalar, value) {
            return Err(cannot_hold(declared, format!("entity {id} deposits {value}")));
        }
        if value.abs() >= FIRST_INEXACT && matches!(declared.scalar, Scalar::U64 | Scalar::I64) {
            return Err(may_be_rounded(declared, id, value));
        }
        let index = lattice.with_halo(lattice.sites()).index(site);
        let target = ((index * MAX_LAYERS + layer) * WAYS.len() + way as usize) as u64;
        make_room(&mut self.own, 1)?;
        self.own.push(Pending { target, id, value });
        self.layers |= 1 << layer;
        Ok(())
    }

    /// How many this worker has made.
    pub fn count(&self) -> usize {
        self.own.len()
    }

    /// Keeps only the first `count` of those.
    pub fn truncate(&mut self, count: usize) {
        self.own.truncate(count);
    }

    /// Takes over the deposits of one worker.
    #[inline]
    pub fn absorb(&mut self, other: &mut Self) -> Result {
        if !other.own.is_empty() {
            try_push(&mut self.absorbed, std::mem::take(&mut other.own))?;
            self.layers |= std::mem::take(&mut other.layers);
        }
        Ok(())
    }

    /// A bit for each layer that may have some.
    pub(super) fn layers(&self) -> u64 {
        self.layers
    }
}

#[cold]
fn cannot_hold(layer: &Layer, deed: String) -> Error {
    let (name, scalar) = (&layer.name, layer.scalar.name());
    Error::invalid(format!("{deed}, which layer {name:?} of {scalar} cannot hold"))
}

#[cold]
fn may_be_rounded(layer: &Layer, id: u64, value: f64) -> Error {
    Error::invalid(format!(
        "entity {id} deposits {value} in layer {:?}, but a deposit of 2^53 or more may have been \
         rounded",
        layer.name
    ))
}

/// The slabs of one rank, as the targets of deposits.
pub(super) struct Targets<'a> {
    pub grid: &'a Grid,
    pub lattice: &'a Lattice,
    pub ownership: &'a Ownership,
    /// One for each layer.
    pub views: Vec<LayerViewMut<'a>>,
}

impl Targets<'_> {
    /// Collective. Applies the deposits of all ranks. The `bins` are only scratch memory.
    pub fn apply(
        mut self,
        driver: &Driver,
        communicator: &mut Communicator,
        PendingDeposits { absorbed, .. }: PendingDeposits,
        bins: &mut Bins<Pending>,
    ) -> Result {
        let (plane, reach) = (self.lattice.stored_plane(), self.lattice.reach());
        let mut lists = try_collect(absorbed.iter().map(Vec::as_slice))?;
        let received;
        if !communicator.is_alone() {
            let owner = |index: usize| self.ownership.owner((index / plane) as i64 - reach);
            fill(driver, bins, (communicator.roster().ranks, &lists), owner)?;
            received = Parcels::of_bins(bins)?.send(communicator, "depositing")?;
            lists = try_collect([received.items()])?;
        }
        let planes = self.ownership.by_rank()[communicator.rank()].clone();
        // A slab's array begins with its halo, as that of the whole grid does.
        let first = planes.start as usize * plane;
        let len = (planes.end - planes.start + 2 * reach) as usize * plane;
        let count: usize = lists.iter().map(|list| list.len()).sum();
        let bands = (count / DEPOSITS_PER_BAND).clamp(1, MOST_BANDS);
        let shift = len.div_ceil(bands).next_power_of_two().ilog2();
        fill(driver, bins, ((len >> shift) + 1, &lists), |index| (index - first) >> shift)?;

        let arrays = try_collect(self.views.iter_mut().map(|it| Disjoint::new(it.bytes_mut())))?;
        driver.parallel_for(bins.count(), |_, range| {
            let mut band = Vec::new();
            for number in range {
                band.clear();
                bins.pieces(number).try_for_each(|it| try_extend_from_slice(&mut band, it))?;
                try_sort_by(&mut band, |a, b| (a.target, a.id).cmp(&(b.target, b.id)))?;
                for alike in band.chunk_by(|a, b| a.target == b.target) {
                    let (layer, at) = (alike[0].layer(), alike[0].index() - first);
                    let (declared, array) = (&self.grid.layers[layer], &arrays[layer]);
                    by_scalar!(T = declared.scalar => {
                        // SAFETY: a site is in one band, and a loop hands out each band once.
                        let bytes = unsafe { array.slice_mut(at * size_of::<T>(), size_of::<T>()) };
                        apply_to_site::<T>(bytemuck::from_bytes_mut(bytes), alike, declared)?;
                    });
                }
            }
            Ok(())
        })
    }
}

/// Sorts some lists into `count` bins, by the index of each deposit's site.
fn fill(
    driver: &Driver,
    bins: &mut Bins<Pending>,
    (count, lists): (usize, &[&[Pending]]),
    bin_of: impl Fn(usize) -> usize + Sync,
) -> Result {
    let items = lists.iter().map(|list| list.len()).sum();
    bins.fill(driver, count, (lists.len(), items), |list, tray| {
        lists[list].iter().try_for_each(|&deposit| tray.push(bin_of(deposit.index()), deposit))
    })
}

/// Applies deposits that have one target, and ascend by id. If their sum does not fit, the site
/// keeps its value.
#[inline]
fn apply_to_site<T: Number>(site: &mut T, alike: &[Pending], layer: &Layer) -> Result {
    let checked = |deposit: &Pending| T::from_f64(deposit.value).unwrap_or_default();
    let values = alike.iter().map(checked);
    *site = match alike[0].way() {
        Deposit::Set => checked(&alike[alike.partition_point(|it| it.id == alike[0].id) - 1]),
        Deposit::Min => values.fold(*site, |least, it| if it < least { it } else { least }),
        Deposit::Max => values.fold(*site, |most, it| if it > most { it } else { most }),
        Deposit::Add => alike.iter().try_fold(*site, |sum, &Pending { id, value, .. }| {
            let deed = || format!("entity {id} adds {value} to {}, and makes a sum", sum.to_f64());
            sum.plus(value).ok_or_else(|| cannot_hold(layer, deed()))
        })?,
    };
    Ok(())
}
