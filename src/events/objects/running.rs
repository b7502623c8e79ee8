//! Runs the events of objects, and tells a call which event it comes from.

use super::class::{ObjectType, Turns};
use super::entry::Entry;
use super::interface::Objects;
use super::logs::Asker;
use crate::Result;
use crate::advice::prefetch;
use crate::events::batch::Scene;
use crate::events::block::BLOCK_SLOTS;
use crate::events::due::Group;
use crate::events::time::{ASLEEP, FREED, Present, Time};
use crate::events::{Agent, Batch, Behaviour, Call, Next, Raw};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::fence;
use std::sync::{Arc, Weak};

/// How many groups before their turn objects are fetched from memory. Their addresses are in the
/// entries, which the engine fetches earlier still.
const OBJECTS_AHEAD: usize = 10;
/// A longer batch gives its own fetches enough time.
const SHORT_BATCH: usize = 24;

/// The event that a thread is running.
pub(super) struct Running<'a> {
    objects: &'a Objects,
    scene: &'a Scene<'a>,
    worker: u32,
    turns: &'a Turns,
}

thread_local!(static RUNNING: Cell<*const Running<'static>> = const { Cell::new(ptr::null()) });

impl Running<'_> {
    /// Runs `body` with this thread's event, if it is in one.
    #[inline]
    pub fn with<T>(body: impl FnOnce(Option<&Running>) -> T) -> T {
        // SAFETY: the pointer is set only while `Runner::run` has the value on this thread's stack.
        body(unsafe { RUNNING.get().as_ref() })
    }

    pub fn objects(&self) -> &Objects {
        self.objects
    }

    #[inline]
    fn agent(&self) -> Agent {
        // SAFETY: the host keeps the pointer at one of the batch's calls while it runs an event.
        unsafe { (*self.turns.current.get()).agent }
    }

    #[inline]
    pub fn asker(&self) -> Asker {
        // SAFETY: this thread is that worker, in a revision of this engine.
        unsafe { Asker::new(self.agent(), self.worker) }
    }

    pub fn present(&self) -> Present {
        self.scene.present
    }

    /// The pending time that an agent had when this revision began.
    pub fn time_of(&self, agent: Agent) -> Time {
        let Some(block) = self.scene.agents.find(agent) else { return ASLEEP };
        let time = block.slots[agent.index()].time();
        // If any part of that was this revision's answer, the stamp is visible now.
        fence(Acquire);
        // SAFETY: in a revision only stamps are written.
        let entries = unsafe { Entry::all_of(block) };
        let has_run = Entry::has_stamp(entries, agent.index(), self.objects.revisions());
        if has_run { self.scene.now } else { time }
    }

    /// Whether another agent's event runs in this revision.
    pub fn is_due_beside(&self, agent: Agent) -> bool {
        agent != self.agent() && self.time_of(agent) == self.scene.now
    }
}

/// A quick test that most answers pass, and that leaves nothing to be done for them here.
#[inline]
fn is_in_later_iteration(next: Next, now: i64) -> bool {
    (now + 1..Next::FREE.revision().iteration).contains(&next.revision().iteration)
}

/// Fetches the first object of a group from memory.
#[inline]
fn fetch_object(scene: &Scene, group: &Group) {
    let Some(slot) = group.slots().next() else { return };
    let Some(block) = scene.agents.block_of(slot) else { return };
    // SAFETY: in a revision only stamps are written.
    let entries = unsafe { Entry::all_of(block) };
    entries.get(slot as usize % BLOCK_SLOTS).inspect(|entry| prefetch(entry.object()));
}

/// The behaviour of the agents of one type of object.
pub(super) struct Runner {
    pub objects: Weak<Objects>,
    pub code: Arc<dyn ObjectType>,
}

impl Behaviour for Runner {
    unsafe fn run(&self, batch: &mut Batch, calls: &mut [Call]) -> Result {
        // SAFETY: only its `Objects` runs this engine. Upgrading would be a write that all workers
        // share.
        let objects = unsafe { &*self.objects.as_ptr() };
        // SAFETY: in a revision only stamps are written.
        let (scene, entries) = (batch.scene, unsafe { Entry::all_of(batch.block) });
        let mut without_event = None;
        Entry::stamp(entries, calls, objects.revisions(), |entry| {
            prefetch(entry.object());
            if !entry.has_event() {
                without_event.get_or_insert(entry.object());
            }
        });
        // The answers reach the slots after this. See `Running::time_of`.
        fence(Release);
        if let Some(object) = without_event {
            return Err(objects.has_no_event(object));
        }
        if calls.len() < SHORT_BATCH && scene.agents.are_many() {
            let later = batch.ahead.iter().take(OBJECTS_AHEAD + calls.len());
            later.skip(OBJECTS_AHEAD - 1).for_each(|group| fetch_object(scene, group));
        }

        let (count, first) = (calls.len(), calls.as_mut_ptr());
        let end = first.wrapping_add(count);
        let turns = Turns { current: first.into(), end, entries: entries.as_ptr() };
        let running = Running { objects, scene, worker: batch.worker, turns: &turns };
        let outer = RUNNING.replace(ptr::from_ref(&running).cast());
        scopeguard::defer!(RUNNING.set(outer));
        // SAFETY: the objects are of this type, and nobody destroys one while it is due.
        unsafe { self.code.run(&turns) }?;

        let now = scene.present.clock.iteration;
        if calls.iter().all(|call| is_in_later_iteration(call.next, now)) {
            return Ok(());
        }
        for call in calls {
            if scene.present.time(call.next).is_none_or(|time| time == FREED) {
                let (object, next) = (entries[call.index as usize].object(), call.next);
                call.next = Next::SLEEP;
                turns.current.set(call);
                objects.take_last_answer(&running, object, next)?;
            }
        }
        Ok(())
    }

    unsafe fn receive(&self, _: &mut Batch, _: &mut Call, _: Agent, _: &Raw) -> Result {
        unreachable!("objects take no messages")
    }

    unsafe fn construct(&self, _: *mut u8, _: Agent, _: &Raw) -> Result {
        unreachable!("the logs make the entries")
    }

    /// An entry owns nothing. Its object is destroyed before it, or outlives the engine.
    unsafe fn destroy(&self, _: *mut u8) {}

    fn has_destructor(&self) -> bool {
        false
    }
}
