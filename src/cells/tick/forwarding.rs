//! Sends each message to the ranks that hold its receivers.

use super::Outbox;
use super::region::Regions;
use crate::Result;
use crate::cells::layout::Tree;
use crate::cells::store::Table;
use crate::cluster::{Link, decode, encode};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

impl Outbox {
    /// Gives the messages of all ranks that may concern this one. Entities are within `margin` of
    /// their cells' zones.
    pub fn forward(self, link: &mut Link, tree: &Tree, margin: f64) -> Result<Self> {
        let mut bound = BTreeMap::<usize, Vec<u32>>::new();
        let owners = self.find_owners(link, tree)?;
        for (letter, id) in self.addressees() {
            owners
                .get(&id)
                .into_iter()
                .for_each(|&rank| bound.entry(rank).or_default().push(letter));
        }
        let regions = Regions::new(&tree.geometry, self.regions())?;
        for cell in tree.cells.iter().filter(|_| !regions.is_empty()) {
            for zone in cell.zones(&tree.geometry).map(|zone| zone.widened(margin)) {
                let copies = tree.geometry.shifts().map(|shift| zone.shifted(shift));
                bound
                    .entry(cell.rank)
                    .or_default()
                    .extend(copies.flat_map(|copy| regions.touching(copy)));
            }
        }
        let pack = |(rank, mut letters): (usize, Vec<u32>)| {
            letters.sort_unstable();
            letters.dedup();
            Ok((rank, encode(&self.select(&letters)?)?))
        };
        let parcels = bound.into_iter().filter(|(_, letters)| !letters.is_empty()).map(pack);
        let mut all = Self::default();
        for (_, bytes) in link.exchange("forwarding messages", parcels.collect::<Result<_>>()?)? {
            all.absorb(&mut decode(&bytes)?)?;
        }
        Ok(all)
    }

    /// The rank of each living entity that a message is addressed to. Only ids that are not here
    /// are made known to the other ranks, and those that hold them answer.
    fn find_owners(&self, link: &mut Link, tree: &Tree) -> Result<FxHashMap<u64, usize>> {
        let here = || tree.tables().flat_map(Table::ids);
        let mut sought: FxHashSet<u64> = self.addressees().map(|(_, id)| id).collect();
        let mut owners: FxHashMap<_, _> =
            here().filter(|id| sought.remove(id)).map(|&id| (id, link.rank())).collect();
        let asked = link.share("seeking receivers", Vec::from_iter(sought))?;
        let wanted: FxHashSet<u64> = asked.iter().flatten().copied().collect();
        let held: FxHashSet<u64> = here().copied().filter(|id| wanted.contains(id)).collect();
        let answers = asked
            .into_iter()
            .map(|ids| Vec::from_iter(ids.into_iter().filter(|id| held.contains(id))));
        let answers = answers.enumerate().filter(|(_, ids)| !ids.is_empty());
        let parcels =
            answers.map(|(rank, ids)| Ok((rank, encode(&ids)?))).collect::<Result<_>>()?;
        for (rank, bytes) in link.exchange("claiming receivers", parcels)? {
            owners.extend(decode::<Vec<u64>>(&bytes)?.into_iter().map(|id| (id, rank)));
        }
        Ok(owners)
    }
}
