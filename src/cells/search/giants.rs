//! Keeps a few large entities from widening the images of all others.
//!
//! A *giant* is an entity whose reach is over half the radius. No query between two others goes
//! beyond the radius. So an image that is further out than that is needed only if it is a giant's,
//! or lies within the reach of one.

use super::images::GiantZones;
use super::index::Index;
use crate::Result;
use crate::cells::geometry::{Bounds, BoxTree, Point};
use crate::cells::model::Definition;
use crate::cells::population::{KindEntities, Population};
use crate::cells::store::{Coordinates, point_at};
use crate::cluster::Communicator;
use crate::fallible::{try_collect, try_extend};
use crate::world::Driver;

/// If more than one entity in this many is a giant near the seam, all get wide images.
const RARE: usize = 64;

/// The kind, the id and the anchor of a giant.
type Giant = (usize, u64, Point);

/// The giants near the seam for which the images have been made.
#[derive(Default)]
pub(super) struct Giants {
    near_seam: Vec<Giant>,
    zones: Option<GiantZones>,
    /// It is false once the images are wide for good.
    are_followed: bool,
}

impl Giants {
    pub fn new(definition: &Definition, indexes: &[Index]) -> Self {
        let is_periodic = definition.geometry().shifts().count() > 1;
        let would_gain = indexes.iter().any(|index| index.params().range > index.params().radius);
        // A reach can grow in any pass, but images can be added only with fresh neighbours.
        let are_followed = is_periodic && would_gain && !definition.reuses_neighbours();
        Self { are_followed, ..Self::default() }
    }

    /// There are none if all entities are to have wide images.
    pub fn zones(&self) -> Option<&GiantZones> {
        self.zones.as_ref()
    }

    /// Finds the giants as they will be after this update of the ghosts. It gives whether that
    /// changes the images, so that every kind must be rebuilt.
    pub fn update(
        &mut self,
        driver: &Driver,
        (indexes, population): (&[Index], &Population),
        communicator: &Communicator,
    ) -> Result<bool> {
        // A rank cannot decide alone to rebuild, and its halo is wide in any case.
        if !self.are_followed || communicator.roster().max_ranks > 1 {
            return Ok(false);
        }
        let giants = find_near_seam(driver, indexes, population)?;
        if self.zones.is_some() && giants == self.near_seam {
            return Ok(false);
        }
        // Where reaches alone make giants come and go, a skin gains more than narrow images do.
        let is_rebuilding = |kind: &KindEntities| kind.staleness().coordinates().is_some();
        let is_in_time = self.zones.is_none() || population.kinds().iter().any(is_rebuilding);
        if is_in_time && giants.len() <= population.count() / RARE + 1 {
            (self.zones, self.near_seam) = (Some(zones_of(&giants, indexes)?), giants);
        } else {
            *self = Self::default();
        }
        Ok(true)
    }
}

/// Gives them in order of their ids.
fn find_near_seam(
    driver: &Driver,
    indexes: &[Index],
    population: &Population,
) -> Result<Vec<Giant>> {
    let params = indexes[0].params();
    let period = params.geometry.period();
    let width = indexes.iter().map(|index| index.params().halo_width).fold(0.0, f64::max);
    let is_near_seam = |&(_, _, anchor): &Giant| {
        let depth = |axis: usize| anchor[axis].min(period[axis] - anchor[axis]);
        (0..3).any(|axis| period[axis] > 0.0 && depth(axis) <= width + params.rounding)
    };
    let mut jobs = Vec::new();
    for (kind, (index, entities)) in indexes.iter().zip(population.kinds()).enumerate() {
        let by = entities.staleness().coordinates().unwrap_or(Coordinates::Anchor);
        let tables = entities.cells().iter().map(|cell| cell.table());
        let tables = tables.filter(|_| index.params().own_reach.is_some());
        try_extend(&mut jobs, tables.map(|table| ((kind, table, by), Vec::new())))?;
    }
    driver.for_each(&mut jobs, |_, _, ((kind, table, by), found)| {
        let giant = |row| (*kind, table.ids()[row], point_at(table.coordinates(*by), row));
        let rows = indexes[*kind].params().rows_of_giants(table);
        try_extend(found, rows.map(giant).filter(is_near_seam))
    })?;
    let mut giants = try_collect(jobs.into_iter().flat_map(|(_, found)| found))?;
    giants.sort_unstable_by_key(|&(_, id, _)| id);
    Ok(giants)
}

fn zones_of(giants: &[Giant], indexes: &[Index]) -> Result<GiantZones> {
    let mut zones = Vec::new();
    for &(kind, _, anchor) in giants {
        let params = indexes[kind].params();
        let most = params.own_reach.map_or(0.0, |reach| reach.most);
        let width = most + params.radius / 2.0 + params.skin + 2.0 * params.rounding;
        let (zone, period) = (Bounds::of_point(anchor).widened(width), params.geometry.period());
        let shifts = params.geometry.shifts().filter(|&shift| shift != [0.0; 3]);
        let copies = shifts.map(|shift| (zone.shifted(shift.map(|along| -along)), shift));
        let is_in_box = |(Bounds { min, max }, _): &(Bounds, Point)| {
            (0..3).all(|axis| period[axis] == 0.0 || min[axis] <= period[axis] && max[axis] >= 0.0)
        };
        try_extend(&mut zones, copies.filter(is_in_box))?;
    }
    BoxTree::new(zones)
}
