//! The exchange with which every tick ends.

use crate::Result;
use crate::cells::context::TickContext;
use crate::cells::effects::RunningTotals;
use crate::cells::pass::PassReport;
use crate::cells::stats::Stats;
use crate::fallible::{deserialize_list, try_extend_from_slice, try_push, try_sort_by};
use serde::{Deserialize, Serialize};

/// What the cells of one rank have done in a tick.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Closing {
    pub report: PassReport,
    pub totals: RunningTotals,
    /// The parent of each new entity, ascending. A single process leaves it empty.
    #[serde(deserialize_with = "deserialize_list")]
    pub parents: Vec<u64>,
    /// How many messages to an id it sent for this tick.
    pub sent_to_ids: usize,
}

/// What comes with a [`Closing`], in a run that has several ranks or may come to have them.
#[derive(Serialize, Deserialize)]
struct RankNews {
    wants_stop: bool,
    shares: Stats,
}

/// Gives the sum of all ranks' closings. Its `parents` are only those of the other ranks. It also
/// passes on a stop request, and exchanges the shares of the counters that `own_shares` gives.
pub(crate) fn close(
    context: &mut TickContext,
    own: Closing,
    own_shares: impl FnOnce() -> Stats,
) -> Result<Closing> {
    let TickContext { driver, communicator, counters, .. } = context;
    let news = (communicator.roster().max_ranks > 1).then(|| RankNews {
        wants_stop: communicator.wants_stop(driver.state()),
        shares: own_shares(),
    });
    let all = communicator.all_gather("the end of a tick", (own, news))?;
    if all.iter().any(|(_, news)| news.as_ref().is_some_and(|news| news.wants_stop)) {
        driver.state().agree_to_stop();
    }
    let mut sum = Closing::default();
    let mut other_shares = Vec::new();
    for (rank, (mut closing, news)) in all.into_iter().enumerate() {
        sum.report.absorb(closing.report);
        sum.totals.absorb(&mut closing.totals)?;
        sum.sent_to_ids += closing.sent_to_ids;
        if let Some(news) = news.filter(|_| rank != communicator.rank()) {
            try_extend_from_slice(&mut sum.parents, &closing.parents)?;
            try_push(&mut other_shares, news.shares)?;
        }
    }
    try_sort_by(&mut sum.parents, u64::cmp)?;
    counters.set_other_ranks(&other_shares);
    Ok(sum)
}

/// Ends a tick that has stopped before any cell ran. Entities may have changed ranks by then, so
/// the shares of the counters are exchanged.
pub(crate) fn postpone(context: &mut TickContext, own_shares: Stats) -> Result {
    let mut shares = context.communicator.all_gather("stopping", own_shares)?;
    shares.remove(context.communicator.rank());
    context.counters.set_other_ranks(&shares);
    Ok(())
}
