//! What a cell can see in a run on several ranks.

use crate::Result;
use crate::cells::geometry::{Bounds, BoxTree, Geometry, Point, shifted};
use crate::error::require;
use crate::fallible::try_collect;

/// The default is that of a single process, where every ghost is at hand.
#[derive(Default)]
pub(super) struct QueryBounds {
    /// A query of a point in one of these boxes has all of its ghosts on this rank.
    zones: Option<Box<BoxTree<()>>>,
    needs_halo: bool,
}

impl QueryBounds {
    pub fn new(zones: impl Iterator<Item = Bounds>, needs_halo: bool) -> Result<Self> {
        let zones = BoxTree::new(try_collect(zones.map(|zone| (zone, ())))?)?;
        Ok(Self { zones: Some(Box::new(zones)), needs_halo })
    }

    /// Whether some of the ghosts within reach are those of other ranks' entities.
    #[inline]
    pub fn needs_halo(&self) -> bool {
        self.needs_halo
    }

    /// Refuses a query of a point in the periodic box, if this rank may lack some of its ghosts.
    pub fn check(&self, geometry: &Geometry, point: Point) -> Result {
        let Some(zones) = &self.zones else { return Ok(()) };
        let holds = |point: Point| zones.meeting(Bounds::of_point(point)).next().is_some();
        require!(
            holds(point) || geometry.shifts().any(|shift| holds(shifted(point, shift))),
            "the point {point:?} of a query is too far from its cell for a run on several ranks: \
             raise query_reach"
        );
        Ok(())
    }
}
