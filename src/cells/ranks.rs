//! What the ranks of a space do together, beside ticking: start, grow, gather and end.

use super::engine::Engine;
use super::geometry::Area;
use super::partition::{TickContext, Wait, wait_together};
use super::store::Table;
use super::{Field, OctreeParams, SimdLevel, Stats, Total};
use crate::cluster::Communicator;
use crate::error::require;
use crate::fallible::{deserialize_list, try_collect, try_extend_from_slice, try_filled};
use crate::random::mix;
use crate::world::{Clock, Driver, Revision};
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// What a recruit must know of the run so far.
#[derive(Serialize, Deserialize)]
pub(super) struct Welcome {
    model: String,
    /// It may have come from a checkpoint.
    seed: u64,
    /// The iteration of the last tick.
    iteration: i64,
    stats: Stats,
    totals: Vec<Total>,
    /// Each cell's area, rank and requested tick.
    #[serde(deserialize_with = "deserialize_list")]
    cells: Vec<(Area, usize, u64)>,
}

/// Everything that must be the same on all ranks, in words.
fn describe(params: &OctreeParams, fields: &[Field], communicator: &Communicator) -> String {
    let params = OctreeParams { simd: SimdLevel::Baseline, ..params.clone() };
    let (version, max_ranks) = (env!("CARGO_PKG_VERSION"), communicator.roster().max_ranks);
    format!("version: {version}, max_ranks: {max_ranks}, {params:?}, fields: {fields:?}")
}

fn require_same(own: &str, first: &str) -> Result {
    let mut parts = own.split(", ").zip(first.split(", "));
    let (own, first) = parts.find(|(a, b)| a != b).unwrap_or((own, first));
    require!(
        own == first,
        "the ranks have different settings: `{own}` here, and `{first}` on rank 0"
    );
    Ok(())
}

impl Engine {
    /// Checks that all ranks run one model. On a recruit, it waits to be admitted, and gives the
    /// clock to go on from.
    pub fn meet(&mut self) -> Result<Option<Clock>> {
        let roster = self.communicator.roster();
        require!(
            roster.max_ranks == roster.ranks || !self.params.flags.disable_async(),
            "a run that can grow cannot have the DISABLE_ASYNC flags, since whether it ran out of \
             workers would depend on timing"
        );
        if !roster.is_recruit {
            let model = describe(&self.params, &self.tree.schema.fields, &self.communicator);
            let models = self.communicator.all_gather("creating the space", model.clone())?;
            require_same(&model, &models[0])?;
            // No rank returns a space unless all do.
            return self.communicator.agree_on_id("having created the space").map(|()| None);
        }
        let welcome: Welcome = self.communicator.await_welcome()?;
        self.params.seed = welcome.seed;
        let model = describe(&self.params, &self.tree.schema.fields, &self.communicator);
        require_same(&model, &welcome.model)?;
        (self.stats, self.totals, self.index_is_stale) = (welcome.stats, welcome.totals, false);
        self.tree.add_foreign_cells(welcome.cells)?;
        Ok(Some(Clock { revision: Revision::new(welcome.iteration, 0), ticked: welcome.iteration }))
    }

    /// Waits for more ranks, for a tick that has run out of workers. It gives that error if none
    /// can be had.
    pub fn await_recruits(
        &mut self,
        driver: &Driver,
        may_stop: bool,
        error: Error,
    ) -> Result<Wait> {
        let roster = self.communicator.roster();
        if roster.ranks == roster.max_ranks {
            return Err(error);
        }
        self.communicator.recruit()?;
        let mut are_ready = false;
        let wait = wait_together(
            driver,
            &mut self.communicator,
            may_stop,
            "new ranks",
            |communicator, timeout| {
                let may_come = communicator.wait_for_recruiter(timeout);
                are_ready = communicator.has_recruits()?;
                Ok(are_ready || !may_come)
            },
        )?;
        self.recruits_are_ready = are_ready;
        if are_ready || wait == Wait::Stopped { Ok(wait) } else { Err(error) }
    }

    /// Takes in recruits that are ready. The tick must then be opened again, with them.
    pub fn admit_recruits(&mut self, driver: &Driver, iterations: u64) -> Result {
        let Self { tree, stats, communicator, lifecycle, .. } = self;
        lifecycle.start_afresh(&mut TickContext::new(driver, tree, stats, communicator))?;
        self.communicator.admit(&Welcome {
            model: describe(&self.params, &self.tree.schema.fields, &self.communicator),
            seed: self.params.seed,
            iteration: driver.state().revision().iteration.wrapping_sub_unsigned(iterations),
            stats: self.stats,
            totals: self.totals.clone(),
            cells: try_collect(
                self.tree.cells.iter().map(|cell| (cell.area, cell.rank, cell.info.requested_tick)),
            )?,
        })?;
        self.lifecycle.count_ranks(self.communicator.roster());
        Ok(())
    }

    /// Has each entity carry its anchor, if the index is still good, so that it can be built again
    /// in the same order anywhere. Whether it is stale must be known for all ranks.
    pub fn keep_anchors(&mut self) -> Result {
        match &self.index {
            Some(index) if !self.index_is_stale => self.tree.carry_anchors(index),
            _ => Ok(()),
        }
    }

    /// Makes it known on all ranks whether any has changed its entities, and then keeps anchors.
    pub fn agree_on_anchors(&mut self, purpose: &str) -> Result {
        self.index_is_stale =
            self.communicator.all_gather(purpose, self.index_is_stale)?.contains(&true);
        if self.index_is_stale {
            self.tree.drop_anchors();
        }
        self.keep_anchors()
    }

    /// Moves every entity to rank 0, where it stays until the next tick.
    pub fn gather(&mut self) -> Result {
        if self.communicator.is_alone() {
            return Ok(());
        }
        self.agree_on_anchors("gathering entities")?;
        self.directory.forget();
        let (mut bytes, is_first) = (Vec::new(), self.communicator.rank() == 0);
        self.tree.tables().filter(|_| !is_first).try_for_each(|table| table.pack(&mut bytes))?;
        for (_, bytes) in
            self.communicator.exchange("sending entities to rank 0", vec![(0, bytes)])?
        {
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                rest = self.tree.arrivals.unpack(rest)?;
            }
        }
        if !is_first {
            self.tree.clear_entities();
        }
        self.elsewhere.entities =
            self.communicator.all_gather("having gathered", self.tree.entities() as u64)?[0]
                * u64::from(!is_first);
        Ok(())
    }

    /// Refuses an id that two ranks both have. Each id is checked by the rank that it hashes to.
    pub fn audit_ids(&mut self) -> Result {
        let mut piles = try_filled(Vec::new(), self.communicator.roster().ranks)?;
        let ranks = piles.len() as u64;
        for &id in self.tree.tables().flat_map(Table::ids) {
            try_extend_from_slice(&mut piles[(mix(id) % ranks) as usize], &id.to_ne_bytes())?;
        }
        let piles = self
            .communicator
            .exchange("checking ids", try_collect(piles.into_iter().enumerate())?)?;
        let ids =
            piles.iter().flat_map(|(_, pile)| pile.as_chunks().0).map(|&id| u64::from_ne_bytes(id));
        let mut ids = try_collect(ids)?;
        ids.sort_unstable();
        match ids.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => {
                Err(Error::invalid(format!("two ranks have an entity with id {}", pair[0])))
            }
            None => Ok(()),
        }
    }

    /// Ends this rank's workers, and waits for the other ranks to do the same.
    pub fn shut_down(&mut self, failure: impl Fn() -> Option<Error>) -> Result {
        self.twin.retire();
        self.lifecycle.shut_down(&mut self.tree);
        if let Some(failure) = failure() {
            self.communicator.abandon(&failure);
        }
        self.elsewhere =
            Stats::default().with_shares_of(&self.communicator.close(&self.own_stats())?);
        Ok(())
    }
}
