//! The parts of a space that keep something for each cell, in the order of the octree.

use super::context::TickContext;
use super::partition::{Handover, Partition};
use super::population::Population;
use super::search::Search;
use crate::Result;

pub(crate) struct CellParts<'a> {
    pub partition: &'a mut Partition,
    pub population: &'a mut Population,
    /// A space without a radius has none.
    pub search: Option<&'a mut Search>,
}

impl CellParts<'_> {
    /// Takes a handover's old cells out of every part, and puts its new cells in.
    ///
    /// The host can read cells and entities even after an error, so the population and the
    /// partition must never disagree. The population goes first, since it may fail and the
    /// partition cannot.
    pub fn replace_cells(&mut self, handover: &Handover) -> Result {
        self.population.replace_cells(handover.replacement())?;
        self.partition.replace_cells(handover);
        let Some(search) = &mut self.search else { return Ok(()) };
        search.replace_cells(handover.replacement())
    }

    /// Waits for the ghosts of other ranks' entities.
    pub fn receive_halo(&mut self, context: &mut TickContext) -> Result {
        let Some(search) = &mut self.search else { return Ok(()) };
        search.receive_halo(context.driver, context.communicator)
    }
}
