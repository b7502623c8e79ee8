//! One cell, as its tick sees it.

use super::actions::Actions;
use crate::cells::effects::Message;
use crate::cells::model::OctreeParams;
use crate::cells::octree::CellInfo;
use crate::cells::search::{Ghosts, Neighbours};
use crate::cells::store::Fields;

/// What `cell_tick` works on. Entity `i` is row `i` of every column, for this tick only.
#[non_exhaustive]
pub struct Cell<'a> {
    /// The cell's area. Strays are outside it, and with a skin so may others be by half of that.
    pub info: &'a CellInfo,
    /// The number of this tick, from 0.
    pub tick: u64,
    /// How many iterations the World's clock has moved since the tick before.
    pub iterations: u64,
    /// The entities' ids.
    pub ids: &'a [u64],
    /// One column for each axis. In 2D the last is empty.
    pub position: [&'a mut [f64]; 3],
    /// The entities' fields.
    pub fields: &'a mut Fields,
    /// The messages to these entities: by row, then the host's, then by source and sequence.
    pub inbox: &'a [Message<'a>],
    /// Every entity as it was before this tick.
    pub ghosts: Ghosts<'a>,
    /// Which ghosts are near which entity.
    pub neighbours: Neighbours<'a>,
    /// Spawning, removal, messages, totals and random numbers.
    pub actions: Actions<'a>,
    /// The settings of the space, with its defaults filled in.
    pub params: &'a OctreeParams,
}
