//! Reschedules and swaps of callbacks take effect.
//!
//! The changes to one slot must be made by one thread, in order. So when there are many, the slots
//! are divided into *shares*. The workers first sort the changes of each range by share, and then
//! each goes through all ranges for the changes of one share.

use super::log::{AgentChange, EffectLog, EffectRange};
use crate::Result;
use crate::events::containers::{Marks, PerWorker, bytes_of};
use crate::events::schedule::{Calendar, Due, SlotRange};
use crate::events::store::Agents;
use crate::events::time::ASLEEP;
use crate::fallible::{lengthen, refill};
use crate::world::{Disjoint, Driver};
use std::mem::replace;

/// Fewer changes than this stay on the driver.
const WORTH_SHARING: usize = 4096;

/// It only keeps memory from one revision to the next.
#[derive(Default)]
pub struct Changes {
    /// The changes by range, then by share, and then in their order.
    sorted: Vec<AgentChange>,
    /// Where each range begins among those.
    starts: Vec<usize>,
    /// For each range, where each of its shares ends.
    ends: Vec<usize>,
}

impl Changes {
    /// `ranges` are those of the logs, in order.
    pub fn apply(
        &mut self,
        driver: &Driver,
        (logs, ranges): (&PerWorker<EffectLog>, &[EffectRange]),
        agents: &Agents,
        due: &mut Due,
        calendars: &mut PerWorker<Calendar>,
    ) -> Result {
        let count: usize = ranges.iter().map(|range| range.changes.len()).sum();
        if count == 0 {
            return Ok(());
        }
        let shares = calendars.len();
        // The slots that were due have answered, except those that were skipped.
        due.with_slots_as_set(agents, |answered| {
            if shares == 1 || count < WORTH_SHARING {
                logs.iter().for_each(|log| answered.remove_all(log.skipped()));
                let changes = ranges.iter().flat_map(|range| changes_of(logs, range));
                return change_agents(changes, agents, answered, calendars.get_mut(0));
            }
            self.sort(driver, (logs, ranges), shares, answered)?;
            let calendars = calendars.disjoint();
            driver.parallel_for(shares, |_, mut own_shares| {
                own_shares.try_for_each(|share| {
                    // SAFETY: a loop hands out each number once.
                    let calendar = unsafe { calendars.get_mut(share) };
                    let pieces = (0..ranges.len()).map(|range| self.piece(range * shares + share));
                    change_agents(pieces.flatten(), agents, answered, calendar)
                })
            })
        })
    }

    /// Sorts each range by share. On the way it takes the skipped slots out of `answered`.
    fn sort(
        &mut self,
        driver: &Driver,
        (logs, ranges): (&PerWorker<EffectLog>, &[EffectRange]),
        shares: usize,
        answered: &Marks,
    ) -> Result {
        let Self { sorted, starts, ends } = self;
        refill(starts, ranges.len())?;
        let mut count = 0;
        for (start, range) in starts.iter_mut().zip(ranges) {
            *start = count;
            count += range.changes.len();
        }
        // To clear these lists would take their cache lines from the workers.
        lengthen(sorted, count)?;
        lengthen(ends, ranges.len() * shares)?;
        let (sorted, ends) = (Disjoint::new(sorted), Disjoint::new(ends));
        driver.parallel_for(ranges.len(), |_, numbers| {
            for number in numbers {
                let (range, start) = (&ranges[number], starts[number]);
                answered.remove_all(&logs.get(range.worker).skipped()[range.skipped.clone()]);
                // SAFETY: a loop hands out each range once, and each has its own part of the lists.
                let (sorted, ends) = unsafe {
                    (
                        sorted.slice_mut(start, range.changes.len()),
                        ends.slice_mut(number * shares, shares),
                    )
                };
                sort_by_share(changes_of(logs, range), sorted, ends);
                ends.iter_mut().for_each(|end| *end += start);
            }
            Ok(())
        })
    }

    /// The changes of one share in one range.
    #[inline]
    fn piece(&self, number: usize) -> &[AgentChange] {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.sorted[start..self.ends[number]]
    }

    pub fn bytes(&self) -> usize {
        bytes_of(&self.sorted) + bytes_of(&self.starts) + bytes_of(&self.ends)
    }
}

#[inline]
fn changes_of<'a>(logs: &'a PerWorker<EffectLog>, range: &EffectRange) -> &'a [AgentChange] {
    &logs.get(range.worker).changes()[range.changes.clone()]
}

/// A stable sort by counting, which writes where each share ends.
fn sort_by_share(changes: &[AgentChange], sorted: &mut [AgentChange], ends: &mut [usize]) {
    let shares = ends.len();
    ends.fill(0);
    for change in changes {
        ends[share_of(change.slot(), shares)] += 1;
    }
    let mut start = 0;
    for place in &mut *ends {
        start += replace(place, start);
    }
    for &change in changes {
        let place = &mut ends[share_of(change.slot(), shares)];
        sorted[*place] = change;
        *place += 1;
    }
}

/// Makes all the changes to some slots, which must be in order.
///
/// The earliest of an agent's new times wins. Its answer to this revision's event is one of those,
/// but an older pending time is not.
fn change_agents<'a>(
    changes: impl Iterator<Item = &'a AgentChange> + Clone,
    agents: &Agents,
    answered: &Marks,
    calendar: &mut Calendar,
) -> Result {
    let slot_of = |number| agents.slot(number).expect("an agent has a slot");
    changes.clone().for_each(|&change| match change {
        AgentChange::Reschedule { slot, .. } if answered.contains(slot) => {}
        AgentChange::Reschedule { slot, .. } => slot_of(slot).set_time(ASLEEP),
        AgentChange::SwapCallback { slot, callback } => slot_of(slot).set_callback(callback),
    });
    for &change in changes {
        if let AgentChange::Reschedule { slot, time } = change
            && time < slot_of(slot).time()
        {
            slot_of(slot).set_time(time);
            calendar.push(time, SlotRange::single(slot))?;
        }
    }
    Ok(())
}

/// Spreads the slots evenly over the shares. Each 64 neighbours stay together, so that no two
/// shares write to one cache line.
#[inline]
fn share_of(slot: u32, shares: usize) -> usize {
    let hash = (slot / 64).wrapping_mul(0x9e37_79b9);
    ((u64::from(hash) * shares as u64) >> 32) as usize
}
