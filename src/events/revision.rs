//! Finding the next revision, and running it.

use super::agents::Agent;
use super::batch::Scene;
use super::due::{Group, LOOK_AHEAD};
use super::effects::Effect;
use super::engine::Engine;
use super::memory::prefetch;
use super::time::{END, Present, Time, revision_at};
use crate::world::{Driver, Revision};
use crate::{Error, Result};

pub(super) enum Upcoming {
    At(Time),
    Nothing,
    /// Something else has moved the clock past an event.
    Missed(Error),
}

impl Engine {
    /// The first time before `end` at which an event or a message is due. If that is none, the
    /// caller must not let anything be scheduled before `end`, unless that is [`END`].
    pub(super) fn upcoming(&mut self, clock: Revision, end: Time) -> Result<Upcoming> {
        let earliest = self.present(clock).earliest;
        let has_mail = !self.mail.letters.is_empty() && earliest < end;
        let end = if has_mail { earliest } else { end };
        self.lanes.complete(&self.agents, self.floor)?;
        loop {
            self.due.groups.clear();
            let time = self.lanes.earliest();
            if time >= end {
                if time == END {
                    self.lanes.calendars().for_each(|calendar| calendar.rewind(self.floor));
                }
                return Ok(if has_mail { Upcoming::At(earliest) } else { Upcoming::Nothing });
            }
            self.due.collect(self.lanes.calendars(), &self.agents, time)?;
            match self.due.first(&self.agents, time) {
                Some(slot) if time < earliest => return Ok(self.missed(slot, time, clock)),
                Some(_) => return Ok(Upcoming::At(time)),
                None => {}
            }
        }
    }

    #[cold]
    fn missed(&mut self, slot: u32, time: Time, clock: Revision) -> Upcoming {
        self.lanes.forget_calendars();
        let generation = self.agents.slot(slot).map_or(0, |slot| slot.generation());
        let (agent, due) = (Agent::new(slot as usize, generation), revision_at(time));
        Upcoming::Missed(Error::wrong_state(format!(
            "{agent} is due at {due}, but something else has moved the clock to {clock}"
        )))
    }

    /// Runs the revision that [`Self::upcoming`] found.
    pub(super) fn run_revision(&mut self, driver: &Driver, now: Time) -> Result {
        // An attachment may have scheduled more for this very revision.
        self.lanes.complete(&self.agents, now)?;
        if self.lanes.earliest() == now {
            self.due.collect(self.lanes.calendars(), &self.agents, now)?;
        }
        self.due.divide(driver.loop_workers())?;
        self.floor = now + 1;
        self.revisions += 1;
        self.mail.sort();

        let present = Present { clock: revision_at(now), earliest: self.floor };
        let scene = Scene { agents: &self.agents, present, now, seed: self.seed };
        let (mail, groups, letters) = (&self.mail, &*self.due.groups, self.mail.letters.len());
        // SAFETY: a loop's ranges do not overlap, and `self` is borrowed until it is over.
        unsafe {
            self.lanes
                .share(driver, (0, letters), |lane, range| lane.deliver(&scene, mail, range))?;
            let items = (letters, groups.len());
            self.lanes.share(driver, items, |lane, range| lane.run(&scene, groups, range))?;
        }
        self.mail.clear();
        self.apply_effects()
    }

    fn apply_effects(&mut self) -> Result {
        if self.lanes.iter().all(|lane| lane.effects.is_empty()) {
            self.agents.trim();
            return Ok(());
        }
        let mut chapters = std::mem::take(&mut self.chapters);
        for lane in self.lanes.iter() {
            chapters.try_reserve(lane.chapters.len())?;
            chapters.append(&mut lane.chapters);
        }
        chapters.sort_unstable_by_key(|chapter| chapter.order);
        let mut marked = false;
        for chapter in &chapters {
            chapter.effects.clone().try_for_each(|at| self.apply(chapter.lane, at, &mut marked))?;
        }
        if marked {
            self.due.clear_marks();
        }
        // Blocks that the last revision emptied have had their chance of being used again.
        self.agents.trim();
        chapters.clear();
        self.chapters = chapters;
        // Freeing comes last: it beats any reschedule, and a parent can be told of its child.
        self.free_agents()?;
        self.lanes.iter().for_each(|lane| lane.effects.clear());
        self.lanes.limit_stale(&self.agents);
        Ok(())
    }

    fn free_agents(&mut self) -> Result {
        if self.lanes.iter().all(|lane| lane.effects.frees.is_empty()) {
            return Ok(());
        }
        let slots = self.lanes.iter().flat_map(|lane| lane.effects.frees.iter().copied());
        self.due.replace(&self.agents, slots)?;
        for (at, group) in self.due.groups.iter().enumerate() {
            // Without a destructor, the agent's data is not needed.
            let later = self.due.groups.get(at + LOOK_AHEAD).into_iter().flat_map(Group::slots);
            later.filter_map(|slot| self.agents.slot(slot)).for_each(|slot| prefetch(slot));
            group.slots().for_each(|slot| self.agents.free(slot));
        }
        Ok(())
    }

    /// `marked` says whether the agents that answered are marked yet.
    #[inline]
    fn apply(&mut self, lane: usize, at: usize, marked: &mut bool) -> Result {
        let effects = &mut self.lanes.get(lane).effects;
        match effects.list[at] {
            Effect::Allocate { agent_type, time, callback, argument, notify } => {
                let agent =
                    self.agents.allocate(agent_type, (time, callback), |its, data, agent| {
                        effects.list[at] = Effect::Spent;
                        // SAFETY: the slot is unused, and the argument was given for this type.
                        unsafe {
                            its.behaviour.construct(data, agent, effects.parcels.get(argument))
                        }
                    })?;
                self.lanes.schedule(agent.slot(), time);
                if let Some(notify) = notify {
                    // SAFETY: no agent has been freed since the request, and no callback runs.
                    unsafe { (notify.tell)(notify.place, agent) };
                }
            }
            Effect::Reschedule { slot, time } => {
                if !std::mem::replace(marked, true) {
                    self.due.mark_groups(&self.agents)?;
                }
                // The revision's first time for an agent replaces the old one; then earliest wins.
                let (first, kept) = (self.due.mark(slot), self.agents.slot(slot));
                if let Some(kept) = kept.filter(|kept| first || time < kept.time()) {
                    kept.set_time(time);
                    self.lanes.schedule(slot, time);
                }
            }
            Effect::SwapCallback { slot, callback } => self.agents.set_callback(slot, callback),
            Effect::Post { to, from, message } => {
                self.mail.post(from, to, effects.parcels.get(message))?;
            }
            Effect::Spent => {}
        }
        Ok(())
    }
}
