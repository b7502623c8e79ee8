//! The end of a revision, when what the callbacks have asked for takes effect.
//!
//! The result is as if one thread went through all requests in the order of their ranges. Where
//! there are many, the workers share them, in a way that cannot change that result.

use super::changes::Changes;
use super::log::{EffectLog, EffectRange};
use crate::Result;
use crate::events::containers::{Marks, PerWorker, bytes_of, sort_by_slot};
use crate::events::schedule::{Calendar, Due};
use crate::events::store::{Agents, RunsOn};
use crate::fallible::{lengthen, refill, try_extend_from_slice};
use crate::world::Driver;
use scopeguard::ScopeGuard;

/// Fewer births or frees than this stay on the driver.
const WORTH_SHARING: usize = 1024;
/// A worker makes at least this many agents in a row, so that it can fetch their memory ahead.
const BIRTHS_PER_ITEM: usize = 64;

#[derive(Default)]
pub struct Effects {
    logs: PerWorker<EffectLog>,
    /// The ranges of all logs, in order.
    ranges: Vec<EffectRange>,
    changes: Changes,
    /// For each range, how many births there are up to its end.
    birth_ends: Vec<usize>,
    /// It begins with the slots of all new agents, in order.
    new_slots: Vec<u32>,
    /// The slots of the freed agents, if the driver sorts them.
    freed: Vec<u32>,
    scratch: Vec<u32>,
    /// The same, if the workers do.
    freed_marks: Marks,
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
        self.ranges.sort_unstable_by_key(|range| range.order.start);

        self.changes.apply(driver, (&self.logs, &self.ranges), agents, due, calendars)?;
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
        let mut slots = &self.new_slots[..];
        for range in self.ranges.iter().filter(|range| range.birth_count() > 0) {
            let births = self.logs.get(range.worker).births();
            let own_slots;
            (own_slots, slots) = slots.split_at(range.birth_count());
            let calendar = calendars.get_mut(range.worker);
            // SAFETY: these slots are reserved for this range, no agent has been freed yet, and no
            // other thread is at work.
            unsafe {
                if is_shared {
                    births.tell_parents(&range.births, own_slots, agents);
                } else {
                    births.make((&range.births, 0), own_slots, agents, calendar, true)?;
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
        lengthen(&mut self.new_slots, count)?;
        let groups = (self.ranges.iter())
            .flat_map(|range| self.logs.get(range.worker).births().types(range.births.clone()));
        let driver = is_worth_sharing(driver, count).then_some(driver);
        agents.reserve(groups, &mut self.new_slots[..count], driver)
    }

    /// The items take no notice of the logs, so the children of one parent are shared out too.
    fn make_on_all_workers(
        &mut self,
        driver: &Driver,
        agents: &Agents,
        calendars: &mut PerWorker<Calendar>,
    ) -> Result {
        let Self { logs, ranges, birth_ends, new_slots, .. } = self;
        refill(birth_ends, ranges.len())?;
        let mut count = 0;
        for (end, range) in birth_ends.iter_mut().zip(&*ranges) {
            count += range.birth_count();
            *end = count;
        }
        let calendars = calendars.disjoint();
        driver.parallel_for(count.div_ceil(BIRTHS_PER_ITEM), |worker, items| {
            let mut left = items.start * BIRTHS_PER_ITEM..count.min(items.end * BIRTHS_PER_ITEM);
            // SAFETY: a worker runs one range at a time.
            let calendar = unsafe { calendars.get_mut(worker as usize) };
            while !left.is_empty() {
                let number = birth_ends.partition_point(|&end| end <= left.start);
                let (range, end) = (&ranges[number], birth_ends[number]);
                let skipped = left.start - (end - range.birth_count());
                let slots = &new_slots[left.start..left.end.min(end)];
                let births = logs.get(range.worker).births();
                // SAFETY: a loop hands out each birth once, and these slots are reserved for them.
                unsafe { births.make((&range.births, skipped), slots, agents, calendar, false) }?;
                left.start += slots.len();
            }
            Ok(())
        })
    }

    fn free_agents(&mut self, driver: &Driver, agents: &mut Agents) -> Result {
        let count: usize = self.ranges.iter().map(|range| range.frees.len()).sum();
        if count == 0 {
            return Ok(());
        }
        if is_worth_sharing(driver, count) {
            return self.free_on_all_workers(driver, agents);
        }
        self.freed.clear();
        for range in &self.ranges {
            let frees = &self.logs.get(range.worker).frees()[range.frees.clone()];
            try_extend_from_slice(&mut self.freed, frees)?;
        }
        // Agents that have freed themselves are in order already.
        if !self.freed.is_sorted_by(|one, next| one < next) {
            sort_by_slot(&mut self.freed, &mut self.scratch, |&slot| slot)?;
            self.freed.dedup();
        }
        agents.free_all(&self.freed);
        Ok(())
    }

    /// Each log's frees are marked by one worker.
    fn free_on_all_workers(&mut self, driver: &Driver, agents: &mut Agents) -> Result {
        let Self { logs, freed_marks: marks, .. } = self;
        marks.cover(agents.slot_bound())?;
        driver.parallel_for(logs.len(), |_, own_logs| {
            let mut marker = marks.marker();
            own_logs.for_each(|log| marker.insert_all(logs.get(log).frees()));
            Ok(())
        })?;
        marks.settle();
        agents.free_marked(marks, driver)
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
        if self.changes.bytes() > bytes {
            self.changes = Changes::default();
        }
        for list in [&mut self.new_slots, &mut self.freed, &mut self.scratch] {
            if bytes_of(list) > bytes {
                *list = Vec::new();
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let logs: usize = self.logs.iter().map(EffectLog::bytes).sum();
        let lists = bytes_of(&self.new_slots) + bytes_of(&self.freed) + bytes_of(&self.scratch);
        logs + lists + self.changes.bytes() + self.freed_marks.bytes()
    }
}

fn is_worth_sharing(driver: &Driver, count: usize) -> bool {
    count >= WORTH_SHARING && driver.loop_workers() > 1
}
