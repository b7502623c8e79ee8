//! Things that have work of their own at certain revisions, such as event engines. A host that
//! moves the clock itself asks for those revisions in its serial phase, and has the work done there.

use super::{Driver, Origin, Revision, World};
use crate::sync::Monitor;
use crate::{Error, Result};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

pub(crate) trait EventSource: Send + Sync {
    /// The first revision that may have work. There is none before it.
    fn earliest(&self, driver: &Driver) -> Result<Option<Revision>>;

    /// Whether the revision that [`Self::earliest`] gave has work. If not, that moves on.
    fn confirm(&self, driver: &Driver, revision: Revision) -> Result<bool>;

    /// Does the work of the clock's revision, if there is any left.
    fn run(&self, driver: &Driver) -> Result;
}

#[derive(Default)]
pub(super) struct EventSources {
    list: Monitor<Vec<Weak<dyn EventSource>>>,
    /// It is 1 from the first timetable on, so that a host without any makes no call in a step.
    any: AtomicU32,
}

impl EventSources {
    /// Those that are alive, in the order in which they were added.
    fn alive(&self) -> Vec<Arc<dyn EventSource>> {
        self.list.with(|list| list.iter().filter_map(Weak::upgrade).collect())
    }

    /// All are searched in step, so that none looks beyond the revision that runs next. Work can
    /// then still be added for any later one.
    fn next_before(&self, driver: &Driver, end: Revision) -> Result<Option<Revision>> {
        let all = self.alive();
        loop {
            let times = all.iter().map(|each| each.earliest(driver)).collect::<Result<Vec<_>>>()?;
            let Some(&first) = times.iter().flatten().min().filter(|&&first| first < end) else {
                return Ok(None);
            };
            for (each, &time) in all.iter().zip(&times) {
                if time == Some(first) && each.confirm(driver, first)? {
                    return Ok(Some(first));
                }
            }
        }
    }
}

impl World {
    pub(crate) fn add_event_source(&self, event_sources: Weak<dyn EventSource>) {
        let EventSources { list, any } = self.shared.attachments.event_sources();
        list.with(|list| {
            // A search at every call would make the cost of many engines quadratic.
            if list.len() == list.capacity() {
                list.retain(|kept| kept.strong_count() > 0);
                list.reserve(list.len());
            }
            list.push(event_sources);
        });
        any.store(1, Relaxed);
    }

    /// A word that is 0 until the World has had a timetable.
    pub(crate) fn event_sources_word(&self) -> &AtomicU32 {
        &self.shared.attachments.event_sources().any
    }

    /// The first revision before `end` at which any timetable has work.
    pub(crate) fn next_work_before(&self, end: Revision) -> Result<Option<Revision>> {
        let mut next = None;
        self.in_serial_phase(|driver| {
            next = self.shared.attachments.event_sources().next_before(driver, end)?;
            Ok(())
        })?;
        Ok(next)
    }

    /// Has each timetable do the work of the clock's revision.
    pub(crate) fn run_event_sources(&self) -> Result {
        self.in_serial_phase(|driver| {
            self.shared
                .attachments
                .event_sources()
                .alive()
                .iter()
                .try_for_each(|each| each.run(driver))
        })
    }

    /// An error from `body` fails the World.
    fn in_serial_phase(&self, body: impl FnOnce(&Driver) -> Result + Send) -> Result {
        self.state().check_process()?;
        if self.state().origin() != Origin::Serial {
            return Err(Error::wrong_state("only the serial phase can run a World's events"));
        }
        self.drive_or_continue(|driver| driver.serial(|| body(driver)))
    }
}
