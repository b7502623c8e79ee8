//! One cell, as its tick sees it.

use super::actions::Actions;
use crate::Result;
use crate::cells::claims::Outcomes;
use crate::cells::effects::Message;
use crate::cells::grid::GridReader;
use crate::cells::links::CellLinks;
use crate::cells::model::{OctreeParams, ValuesWithObjects};
use crate::cells::octree::CellInfo;
use crate::cells::search::{Ghosts, Neighbours, Queries};
use crate::cells::store::{Fields, NewObjects, new_objects};

/// What `cell_tick` works on: the entities of one kind in one cell. Entity `i` is row `i` of every
/// column, for this call only.
#[non_exhaustive]
pub struct Cell<'a> {
    /// The cell's area. Strays are outside it, and with a skin so may others be by half of that.
    pub info: &'a CellInfo,
    /// The number of this tick, from 0.
    pub tick: u64,
    /// How many iterations the World's clock has moved since the tick before.
    pub iterations: u64,
    /// The number of the pass.
    pub pass: usize,
    /// How many turns the pass's innermost group has had before this one.
    pub turn: u64,
    /// The number of the entities' kind.
    pub kind: usize,
    /// The entities' ids.
    pub ids: &'a [u64],
    /// One column for each axis. In 2D the last is empty.
    pub position: [&'a mut [f64]; 3],
    /// Every field. Those that the kind does not have are empty.
    pub fields: &'a mut Fields,
    /// The messages to these entities: by row, then the host's, then by source and sequence.
    pub inbox: &'a [Message<'a>],
    /// What has become of their claims, and who has won them.
    pub outcomes: Outcomes<'a>,
    /// Every entity of this kind, as it was before this pass.
    pub ghosts: Ghosts<'a>,
    /// Which ghosts are near which entity.
    pub neighbours: Neighbours<'a>,
    /// The neighbours of other kinds.
    pub queries: Queries<'a>,
    /// The links that these entities have, and the entities that those lead to.
    pub links: CellLinks<'a>,
    /// The grid, as it was before this pass.
    pub grid: GridReader<'a>,
    /// Spawning, removal, messages, claims, deposits, links, records, totals and random numbers.
    pub actions: Actions<'a>,
    /// The settings of the space, with its defaults filled in.
    pub params: &'a OctreeParams,
}

impl Cell<'_> {
    /// As [`Actions::spawn_kind`], but whatever `values` leaves out is copied from each parent as
    /// it is now. That is its position, and every field that both kinds have. A child gets a
    /// copy of an object.
    pub fn spawn_copies<'v>(
        &mut self,
        kind: usize,
        parents: &[u32],
        values: impl Into<ValuesWithObjects<'v>>,
    ) -> Result {
        let position = self.position.each_ref().map(|axis| &**axis);
        self.actions.add_births(kind, parents, values.into(), Some((position, self.fields)))
    }

    /// Gives an entity another object at once. The one that it had is dropped when the pass ends.
    pub fn set_object<T: Send + Sync + 'static>(
        &mut self,
        row: usize,
        field: usize,
        object: T,
    ) -> Result {
        self.replace_object(row, new_objects(field, [object]))
    }

    /// The same, for one object of any language.
    pub(crate) fn replace_object(&mut self, row: usize, object: NewObjects) -> Result {
        self.actions.replace_object(self.fields.columns_mut(), row, object)
    }
}
