//! Runs the events of objects, and tells a call which event it comes from.

use super::class::{EventFn, ObjectType};
use super::interface::Objects;
use super::logs::Asker;
use crate::Result;
use crate::advice::prefetch;
use crate::events::batch::Scene;
use crate::events::time::{ASLEEP, FREED, Present, Time};
use crate::events::{Agent, Batch, Behaviour, Call, Next, Raw};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};
use std::sync::{Arc, Weak};

/// The data of an object's agent.
pub(super) struct Entry {
    object: *mut u8,
    event: Option<EventFn>,
    /// The time of its last event. An agent's answer replaces its pending time in mid-revision, and
    /// this lets others see it as due all through the revision, whoever runs first.
    ran_at: AtomicU64,
}

impl Entry {
    pub fn new(object: *mut u8) -> Self {
        Self { object, event: None, ran_at: ASLEEP.into() }
    }

    pub fn set_event(&mut self, event: EventFn) {
        self.event = Some(event);
    }
}

/// The event that a thread is running.
pub(super) struct Running<'a> {
    objects: &'a Objects,
    scene: &'a Scene<'a>,
    worker: u32,
    agent: Cell<Agent>,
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

    pub fn asker(&self) -> Asker {
        Asker { agent: self.agent.get(), worker: self.worker }
    }

    pub fn present(&self) -> Present {
        self.scene.present
    }

    /// The pending time that an agent had when this revision began.
    pub fn time_of(&self, agent: Agent) -> Time {
        let Some(block) = self.scene.agents.find(agent) else { return ASLEEP };
        let time = block.slots[agent.index()].time();
        // If any part of that was this revision's answer, the store of `ran_at` is visible now.
        fence(Acquire);
        // SAFETY: the data is an entry, of which a revision writes only the atomic.
        let entry = unsafe { &*block.data(agent.index()).cast::<Entry>() };
        if entry.ran_at.load(Relaxed) == self.scene.now { self.scene.now } else { time }
    }

    /// Whether another agent's event runs in this revision.
    pub fn is_due_beside(&self, agent: Agent) -> bool {
        agent != self.agent.get() && self.time_of(agent) == self.scene.now
    }
}

/// The behaviour of the agents of one type of object.
pub(super) struct Runner<T> {
    pub objects: Weak<Objects>,
    pub code: Arc<T>,
}

impl<T: ObjectType> Behaviour for Runner<T> {
    unsafe fn run(&self, batch: &mut Batch, calls: &mut [Call]) -> Result {
        // SAFETY: only its `Objects` runs this engine. Upgrading would be a write that all workers
        // share.
        let objects = unsafe { &*self.objects.as_ptr() };
        let (scene, entries) = (batch.scene, batch.data(0).cast::<Entry>());
        // SAFETY: the block's data are entries, of which a revision writes only the atomic.
        let entry_of = |call: &Call| unsafe { &*entries.add(call.index as usize) };
        let (now, present) = (scene.now, scene.present);
        for entry in calls.iter().map(entry_of) {
            prefetch(entry.object);
            entry.ran_at.store(now, Relaxed);
        }
        // The answers reach the slots after this. See `Running::time_of`.
        fence(Release);

        let running = Running { objects, scene, worker: batch.worker, agent: Agent::NULL.into() };
        let outer = RUNNING.replace(ptr::from_ref(&running).cast());
        scopeguard::defer!(RUNNING.set(outer));
        let code = &*self.code;
        for call in calls {
            let &Entry { object, event, .. } = entry_of(call);
            let Some(event) = event else { return Err(objects.has_no_event(object)) };
            running.agent.set(call.agent);
            // SAFETY: the object is of this type, and nobody destroys it while it is due.
            unsafe { code.run(object, event, &mut call.next) }?;
            if present.time(call.next).is_none_or(|time| time == FREED) {
                objects.take_last_answer(&running, object, call.next)?;
                call.next = Next::SLEEP;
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
}
