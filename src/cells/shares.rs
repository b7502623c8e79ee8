//! Collects this rank's shares of the counters from the parts that keep them.

use super::partition::Partition;
use super::population::Population;
use super::stats::Stats;

pub(super) fn own_shares(partition: &Partition, population: &Population) -> Stats {
    Stats::default().with_shares_of(&[partition.stats(), population.stats()])
}
