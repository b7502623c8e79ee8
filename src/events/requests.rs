//! The end of a revision: what the callbacks asked for takes effect.

use super::effects::Effect;
use super::engine::Engine;
use super::lane::Chapter;
use crate::Result;
use crate::world::Driver;
use std::mem::{replace, take};

impl Engine {
    pub(super) fn apply_effects(&mut self, driver: &Driver) -> Result {
        let mut chapters = take(&mut self.chapters);
        for lane in self.lanes.iter() {
            chapters.try_reserve(lane.chapters.len())?;
            chapters.append(&mut lane.chapters);
        }
        chapters.sort_unstable_by_key(|chapter| chapter.order);
        self.change_agents(&chapters)?;
        if self.lanes.iter().any(|lane| !lane.effects.births.is_empty()) {
            self.make_agents(driver, &chapters)?;
        }
        // Blocks that the last revision emptied have had their chance of being used again.
        self.agents.trim();
        chapters.clear();
        self.chapters = chapters;
        // Freeing comes last: it beats any reschedule, and a parent can be told of its child.
        self.free_agents(driver)?;
        self.lanes.iter().for_each(|lane| lane.effects.clear());
        self.lanes.limit_stale(&self.agents);
        Ok(())
    }

    /// Reschedules agents and swaps their callbacks.
    fn change_agents(&mut self, chapters: &[Chapter]) -> Result {
        let Self { agents, lanes, due, .. } = self;
        let mut has_marks = false;
        for chapter in chapters {
            for at in chapter.effects.clone() {
                match lanes.get(chapter.lane).effects.list[at] {
                    Effect::Reschedule { slot, time } => {
                        if !replace(&mut has_marks, true) {
                            due.mark_answered(agents)?;
                        }
                        // The revision's first time for an agent replaces the old one. After that
                        // the earliest wins.
                        let (is_first, kept) = (due.mark(slot), agents.slot(slot));
                        if let Some(kept) = kept.filter(|kept| is_first || time < kept.time()) {
                            kept.set_time(time);
                            lanes.schedule(slot, time);
                        }
                    }
                    Effect::SwapCallback { slot, callback } => agents.set_callback(slot, callback),
                }
            }
        }
        if has_marks {
            due.clear_marks();
        }
        Ok(())
    }
}
