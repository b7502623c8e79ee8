//! Copies planes from the ranks that own them to the halos and windows that need them.
//!
//! Every rank knows what every other owns and wants. So only values are sent, in an order that both
//! ends work out.

use super::lattice::Lattice;
use super::patch::Patch;
use super::site_box::SiteBox;
use crate::Result;
use crate::cells::model::Beyond;
use crate::cluster::{Communicator, PeerMessage};
use crate::fallible::{try_collect, try_filled, try_push};
use std::ops::Range;

/// The planes that each rank owns. They ascend, and a rank that has joined later has none.
pub(super) struct Ownership(Vec<Range<i64>>);

impl Ownership {
    /// The planes of one of the ranks with which a run begins.
    pub fn share(lattice: &Lattice, rank: usize, ranks: usize) -> Range<i64> {
        let start = |rank: usize| lattice.planes().end * rank as i64 / ranks as i64;
        start(rank)..start(rank + 1)
    }

    pub fn new(by_rank: Vec<Range<i64>>) -> Self {
        Self(by_rank)
    }

    pub fn by_rank(&self) -> &[Range<i64>] {
        &self.0
    }

    #[inline]
    pub fn owner(&self, plane: i64) -> usize {
        self.0.partition_point(|slab| slab.end <= plane)
    }
}

/// One transfer of one layer.
pub(super) struct Transfer<'a> {
    pub lattice: &'a Lattice,
    pub ownership: &'a Ownership,
    pub beyond: Beyond,
    /// The boxes that each rank wants, which may reach into the halo of the whole grid.
    pub wanted: &'a [[SiteBox; 2]],
}

impl Transfer<'_> {
    /// Each plane's part of the boxes that a rank wants, with the plane that it copies, if any.
    fn pieces(&self, rank: usize) -> impl Iterator<Item = (SiteBox, Option<i64>)> {
        let axis = self.lattice.last_axis();
        self.wanted[rank].into_iter().filter(|sites| sites.count() > 0).flat_map(move |sites| {
            sites.along(axis).map(move |plane| {
                let source = self.lattice.source(axis, plane, self.beyond);
                (sites.with_along(axis, plane..plane + 1), source)
            })
        })
    }

    /// Collective. Sends what others want of this rank's slab, whose sides have been filled, and
    /// gives what has come for this rank.
    pub fn exchange(
        &self,
        slab: &Patch,
        communicator: &mut Communicator,
    ) -> Result<Vec<PeerMessage>> {
        let own = &self.ownership.0[communicator.rank()];
        let mut outgoing = Vec::new();
        for rank in 0..self.wanted.len() {
            let mut bytes = Vec::new();
            for (piece, source) in self.pieces(rank) {
                if let Some(plane) = source.filter(|plane| own.contains(plane)) {
                    slab.pack(
                        piece.with_along(self.lattice.last_axis(), plane..plane + 1),
                        &mut bytes,
                    )?;
                }
            }
            if !bytes.is_empty() {
                try_push(&mut outgoing, (rank, bytes))?;
            }
        }
        communicator.exchange("copying sites", outgoing)
    }

    /// Puts what has come for a rank in the patch that holds its wanted boxes.
    pub fn unpack(&self, rank: usize, incoming: &[PeerMessage], patch: &mut Patch) -> Result {
        let mut by_rank = try_filled(&[][..], self.wanted.len())?;
        incoming.iter().for_each(|(owner, bytes)| by_rank[*owner] = bytes);
        for (piece, source) in self.pieces(rank) {
            match (source, self.beyond) {
                (Some(plane), _) => patch.unpack(piece, &mut by_rank[self.ownership.owner(plane)]),
                (None, Beyond::Value(value)) => patch.fill(piece, value),
                (None, Beyond::Nearest) => unreachable!("the nearest site is a source"),
            }
        }
        Ok(())
    }
}

/// For each rank, the two parts of its halo that lie below and above its slab.
pub(super) fn ends_of_halos(lattice: &Lattice, ownership: &Ownership) -> Result<Vec<[SiteBox; 2]>> {
    let (all, axis) = (lattice.with_halo(lattice.sites()), lattice.last_axis());
    try_collect(ownership.0.iter().map(|slab| {
        let depth = if slab.is_empty() { 0 } else { lattice.reach() };
        [slab.start - depth..slab.start, slab.end..slab.end + depth]
            .map(|it| all.with_along(axis, it))
    }))
}
