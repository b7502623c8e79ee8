//! The end of a revision, when what the callbacks have asked for takes effect.
//!
//! The result is as if one thread went through all requests in the order of their ranges. A step
//! with many requests is shared among the workers, in a way that cannot change that result.

use super::log::{Change, EffectLog, EffectRange};
use crate::Result;
use crate::events::containers::{BitSet, PerWorker, bytes_of, sort_by_slot};
use crate::events::schedule::{Calendar, Due, SlotRange};
use crate::events::store::{Agents, RunsOn};
use crate::events::time::ASLEEP;
use crate::fallible::{refill, try_extend_from_slice};
use crate::world::Driver;
use scopeguard::ScopeGuard;

/// Fewer births or frees than this stay on the driver.
const WORTH_SHARING: usize = 1024;
/// Changes are divided into one share for this many of them.
const CHANGES_PER_SHARE: usize = 2048;
/// Each share reads all the changes to find its own, so more shares than this gain nothing.
const MOST_SHARES: usize = 16;

#[derive(Default)]
pub struct Effects {
    logs: PerWorker<EffectLog>,
    /// The ranges of all logs, in order.
    ranges: Vec<EffectRange>,
    /// The slots of all new agents in order, and later those of all freed agents.
    slots: Vec<u32>,
    scratch: Vec<u32>,
}

impl Effects {
    pub fn provide(&mut self, workers: usize) -> Result {
        self.logs.provide(workers, EffectLog::default)
    }

    #[inline]
    pub fn per_worker(&mut self) -> &mut PerWorker<EffectLog> {
        &mut self.logs
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.logs.any(EffectLog::is_used)
    }

    #[inline(never)]
    pub fn apply(
        &mut self,
        driver: &Driver,
        agents: &mut Agents,
        due: &mut Due,
        calendars: &mut PerWorker<Calendar>,
    ) -> Result {
        self.ranges.clear();
        for log in self.logs.iter_mut() {
            log.take_ranges(&mut self.ranges)?;
        }
        self.ranges.sort_unstable_by_key(|range| range.order);

        self.change_agents(driver, agents, due, calendars)?;
        let mut agents = scopeguard::guard(agents, Agents::recount);
        self.make_agents(driver, &mut agents, calendars)?;
        // Blocks that the last revision emptied have had their chance of being used again.
        agents.trim();
        // Freeing comes last, because it beats any reschedule, and a parent that is freed can still
        // be told of its child.
        self.free_agents(driver, &mut agents)?;
        ScopeGuard::into_inner(agents);

        self.logs.iter_mut().for_each(EffectLog::clear);
        Ok(())
    }

    /// Reschedules agents and swaps their callbacks.
    fn change_agents(
        &self,
        driver: &Driver,
        agents: &Agents,
        due: &mut Due,
        calendars: &mut PerWorker<Calendar>,
    ) -> Result {
        let count: usize = self.ranges.iter().map(|range| range.changes.len()).sum();
        if count == 0 {
            return Ok(());
        }
        let shares = (count / CHANGES_PER_SHARE).min(calendars.len()).min(MOST_SHARES);
        let skipped = self.logs.iter().flat_map(|log| log.skipped().iter().copied());
        due.with_answered(agents, skipped, |answered| {
            if shares <= 1 {
                return self.change_share(agents, answered, calendars.get_mut(0), |_| true);
            }
            let calendars = calendars.disjoint();
            driver.parallel_for(shares, |_, mut range| {
                range.try_for_each(|share| {
                    // SAFETY: a loop hands out each number once.
                    let calendar = unsafe { calendars.get_mut(share) };
                    let is_own = |slot| share_of(slot, shares) == share;
                    self.change_share(agents, answered, calendar, is_own)
                })
            })
        })
    }

    /// Makes the changes to the slots that are the caller's own.
    ///
    /// The earliest of an agent's new times wins. Its answer to this revision's event is one of
    /// those, but an older pending time is not.
    fn change_share(
        &self,
        agents: &Agents,
        answered: &BitSet,
        calendar: &mut Calendar,
        is_own: impl Fn(u32) -> bool,
    ) -> Result {
        let changes_of = |range: &EffectRange| {
            self.logs.get(range.worker).changes()[range.changes.clone()].iter().copied()
        };
        let slot_of = |number| agents.slot(number).expect("an agent has a slot");
        for change in self.ranges.iter().flat_map(changes_of) {
            match change {
                Change::Reschedule { slot, .. } => {
                    if is_own(slot) && !answered.contains(slot as usize) {
                        slot_of(slot).set_time(ASLEEP);
                    }
                }
                Change::SwapCallback { slot, callback } => {
                    if is_own(slot) {
                        slot_of(slot).set_callback(callback);
                    }
                }
            }
        }
        for change in self.ranges.iter().flat_map(changes_of) {
            if let Change::Reschedule { slot, time } = change
                && is_own(slot)
                && time < slot_of(slot).time()
            {
                slot_of(slot).set_time(time);
                calendar.push(time, SlotRange::single(slot))?;
            }
        }
        Ok(())
    }

    fn make_agents(
        &mut self,
        driver: &Driver,
        agents: &mut Agents,
        calendars: &mut PerWorker<Calendar>,
    ) -> Result {
        let count: usize = self.logs.iter().map(|log| log.births().len()).sum();
        if count == 0 {
            return Ok(());
        }
        let constructors = self.choose_slots(driver, agents, count)?;
        let is_shared = constructors == RunsOn::AnyWorker && is_worth_sharing(driver, count);
        if is_shared {
            self.make_on_all_workers(driver, agents, calendars)?;
        }
        let mut slots = &self.slots[..];
        for range in &self.ranges {
            let births = self.logs.get_mut(range.worker).births_mut();
            let own_slots;
            (own_slots, slots) = slots.split_at(range.birth_count());
            let calendar = calendars.get_mut(range.worker);
            // SAFETY: these slots are reserved for this range, no agent has been freed yet, and no
            // other thread is at work.
            unsafe {
                if is_shared {
                    births.tell_parents(&range.births, own_slots, agents);
                } else {
                    births.make(&range.births, own_slots, agents, calendar, true)?;
                }
            }
        }
        Ok(())
    }

    /// Reserves a slot for each new agent, and says where all their constructors may run.
    fn choose_slots(
        &mut self,
        driver: &Driver,
        agents: &mut Agents,
        count: usize,
    ) -> Result<RunsOn> {
        refill(&mut self.slots, count)?;
        let types_of =
            |range: &EffectRange| self.logs.get(range.worker).births().types(&range.births);
        let groups = (self.ranges.iter())
            .flat_map(|range| types_of(range).chunk_by(|one, other| one == other))
            .map(|same| (same[0], same.len()));
        agents.reserve(groups, &mut self.slots, is_worth_sharing(driver, count).then_some(driver))
    }

    /// Each log's agents are made by one worker.
    fn make_on_all_workers(
        &mut self,
        driver: &Driver,
        agents: &Agents,
        calendars: &mut PerWorker<Calendar>,
    ) -> Result {
        let Self { logs, ranges, slots, .. } = self;
        let (ranges, slots) = (&ranges[..], &slots[..]);
        let log_count = logs.len();
        let (logs, calendars) = (logs.disjoint(), calendars.disjoint());
        driver.parallel_for(log_count, |_, own_logs| {
            let mut slots = slots;
            for range in ranges {
                let own_slots;
                (own_slots, slots) = slots.split_at(range.birth_count());
                if own_logs.contains(&range.worker) {
                    // SAFETY: a loop hands out each number once, and these slots are reserved for
                    // this range.
                    unsafe {
                        let births = logs.get_mut(range.worker).births_mut();
                        let calendar = calendars.get_mut(range.worker);
                        births.make(&range.births, own_slots, agents, calendar, false)?;
                    }
                }
            }
            Ok(())
        })
    }

    fn free_agents(&mut self, driver: &Driver, agents: &mut Agents) -> Result {
        self.slots.clear();
        for range in &self.ranges {
            let frees = &self.logs.get(range.worker).frees()[range.frees.clone()];
            try_extend_from_slice(&mut self.slots, frees)?;
        }
        if self.slots.is_empty() {
            return Ok(());
        }
        // Agents that have freed themselves are in order already.
        if !self.slots.is_sorted_by(|one, next| one < next) {
            sort_by_slot(&mut self.slots, &mut self.scratch, |&slot| slot)?;
            self.slots.dedup();
        }
        agents.free_all(&self.slots, is_worth_sharing(driver, self.slots.len()).then_some(driver))
    }

    /// After a failure, releases the arguments of the agents that will never be made.
    pub fn discard(&mut self, agents: &Agents) {
        self.logs.iter_mut().for_each(|log| log.births_mut().discard(agents));
    }

    /// Gives back the memory of logs and lists that have more than this. The logs must be empty.
    pub fn shrink_to(&mut self, bytes: usize) {
        for log in self.logs.iter_mut().filter(|log| log.bytes() > bytes) {
            *log = EffectLog::default();
        }
        for list in [&mut self.slots, &mut self.scratch] {
            if bytes_of(list) > bytes {
                *list = Vec::new();
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let logs: usize = self.logs.iter().map(EffectLog::bytes).sum();
        logs + bytes_of(&self.slots) + bytes_of(&self.scratch)
    }
}

fn is_worth_sharing(driver: &Driver, count: usize) -> bool {
    count >= WORTH_SHARING && driver.loop_workers() > 1
}

/// Spreads the slots evenly over the shares. Each 64 neighbours stay together, so that no two
/// shares write to one cache line.
#[inline]
fn share_of(slot: u32, shares: usize) -> usize {
    let hash = (slot / 64).wrapping_mul(0x9e37_79b9);
    ((u64::from(hash) * shares as u64) >> 32) as usize
}
