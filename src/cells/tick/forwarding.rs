//! Sends each message to the ranks that hold its receivers.

use super::Outbox;
use super::region::Regions;
use crate::Result;
use crate::cells::partition::Tree;
use crate::cells::store::Table;
use crate::cluster::{Communicator, decode, encode};
use crate::fallible::{List, try_collect, try_collect_results, try_collect_set};
use crate::fallible::{try_extend, try_insert, try_push};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

impl Outbox {
    /// Gives the messages of all ranks that may concern this one. Entities are within `margin` of
    /// their cells' zones.
    pub fn forward(
        self,
        communicator: &mut Communicator,
        tree: &Tree,
        margin: f64,
    ) -> Result<Self> {
        let mut bound = BTreeMap::<usize, Vec<u32>>::new();
        let owners = self.find_owners(communicator, tree)?;
        for (envelope, id) in self.addressees() {
            if let Some(&rank) = owners.get(&id) {
                try_push(bound.entry(rank).or_default(), envelope)?;
            }
        }
        let regions = Regions::new(&tree.geometry, self.regions())?;
        for cell in tree.cells.iter().filter(|_| !regions.is_empty()) {
            for zone in cell.zones(&tree.geometry).map(|zone| zone.widened(margin)) {
                let copies = tree.geometry.shifts().map(|shift| zone.shifted(shift));
                let envelopes = copies.flat_map(|copy| regions.touching(copy));
                try_extend(bound.entry(cell.rank).or_default(), envelopes)?;
            }
        }
        let pack = |(rank, mut envelopes): (usize, Vec<u32>)| {
            envelopes.sort_unstable();
            envelopes.dedup();
            Ok((rank, encode(&self.select(&envelopes)?)?))
        };
        let parcels = bound.into_iter().filter(|(_, envelopes)| !envelopes.is_empty()).map(pack);
        let mut all = Self::default();
        for (_, bytes) in
            communicator.exchange("forwarding messages", try_collect_results(parcels)?)?
        {
            all.absorb(&mut decode(&bytes)?)?;
        }
        Ok(all)
    }

    /// The rank of each living entity that a message is addressed to. Only ids that are not here
    /// are made known to the other ranks, and those that hold them answer.
    fn find_owners(
        &self,
        communicator: &mut Communicator,
        tree: &Tree,
    ) -> Result<FxHashMap<u64, usize>> {
        let here = || tree.tables().flat_map(Table::ids);
        let mut sought = try_collect_set(self.addressees().map(|(_, id)| id))?;
        let mut owners = FxHashMap::default();
        for &id in here().filter(|id| sought.remove(id)) {
            try_insert(&mut owners, id, communicator.rank())?;
        }
        let asked = communicator.all_gather("seeking receivers", List(try_collect(sought)?))?;
        let wanted = try_collect_set(asked.iter().flat_map(|List(ids)| ids).copied())?;
        let held = try_collect_set(here().copied().filter(|id| wanted.contains(id)))?;
        let mut parcels = Vec::new();
        for (rank, List(mut ids)) in asked.into_iter().enumerate() {
            ids.retain(|id| held.contains(id));
            if !ids.is_empty() {
                try_push(&mut parcels, (rank, encode(&ids)?))?;
            }
        }
        for (rank, bytes) in communicator.exchange("claiming receivers", parcels)? {
            let List(ids) = decode::<List<u64>>(&bytes)?;
            ids.into_iter().try_for_each(|id| try_insert(&mut owners, id, rank))?;
        }
        Ok(owners)
    }
}
