//! Keeps ranks that close their communicators in different orders from waiting for each other for ever.
//!
//! A rank that closes a communicator waits for the others, and meanwhile cannot serve the communicator's siblings:
//! those of the same World, and those that no other thread of the host attends to. It says so on
//! each of them. A rank that waits for it there, and has yet to close the first, gets an error.

use super::wire::{Channel, Wire};
use crate::sync::Monitor;
use crate::world::{Origin, State};
use std::sync::{Arc, LazyLock, Weak};

/// The communicators of this process that it has not left.
static OPEN: LazyLock<Monitor<Vec<Arc<Member>>>> = LazyLock::new(Monitor::default);

thread_local! {
    /// Stands for this thread, and ends with it.
    static THREAD: Arc<()> = Arc::new(());
}

struct Member {
    name: u64,
    world: Arc<State>,
    wire: Arc<Monitor<Wire>>,
    /// The host's thread that last used the communicator.
    user: Monitor<Weak<()>>,
}

impl Member {
    fn has_sibling(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|member| member.user.with(|user| user.clone()));
        let unattended = theirs.strong_count() == 0 || theirs.ptr_eq(&own);
        Arc::ptr_eq(&self.world, &other.world)
            || (unattended && !other.world.is_running() && other.world.check_process().is_ok())
    }
}

/// One communicator's place among those of its process.
pub(super) struct Siblings(Arc<Member>);

impl Siblings {
    /// `name` is the same on all ranks, and unlike that of any other communicator.
    pub fn join(name: u64, world: &Arc<State>, wire: &Arc<Monitor<Wire>>) -> Self {
        let (world, wire) = (Arc::clone(world), Arc::clone(wire));
        let siblings = Self(Arc::new(Member { name, world, wire, user: Monitor::default() }));
        siblings.note_use();
        OPEN.with(|open| open.push(Arc::clone(&siblings.0)));
        siblings
    }

    pub fn name(&self) -> u64 {
        self.0.name
    }

    pub fn note_use(&self) {
        let Member { world, user, .. } = &*self.0;
        let origin = world.origin();
        if origin == Origin::Outside || (origin == Origin::Serial && !world.config().own_driver) {
            user.with(|user| *user = THREAD.try_with(Arc::downgrade).unwrap_or_default());
        }
    }

    /// From now on, no sibling sends anything on this communicator.
    pub fn leave(&self) {
        OPEN.with(|open| open.retain(|member| !Arc::ptr_eq(member, &self.0)));
    }

    /// After [`Self::leave`]: says that this rank is about to wait for the others to leave too.
    pub fn announce_closing(&self) {
        self.note_use();
        let announce = |wire: &mut Wire| {
            let name = self.name().to_ne_bytes();
            wire.others().try_for_each(|to| wire.send(to, Channel::Closing, name.to_vec()))?;
            wire.receive_all()
        };
        OPEN.with(|open| {
            for sibling in open.iter().filter(|other| self.0.has_sibling(other)) {
                // A communicator that cannot send fails the next call that needs it.
                let _ = sibling.wire.with(announce);
            }
        });
    }

    /// Whether a rank is closing a sibling, and so waits for a goodbye that this one still owes.
    pub fn wait_for_us(&self, rank: usize) -> bool {
        let wire = &self.0.wire;
        if wire.with(|wire| wire.inbox(rank, Channel::Closing).is_empty()) {
            return false;
        }
        OPEN.with(|open| {
            wire.with(|wire| {
                let closing = wire.inbox(rank, Channel::Closing);
                let named = |name: &[u8]| {
                    let name = name.to_vec();
                    open.iter().filter(move |member| member.name.to_ne_bytes() == *name)
                };
                closing.retain(|name| named(name).next().is_some());
                closing.iter().any(|name| named(name).any(|other| self.0.has_sibling(other)))
            })
        })
    }
}

impl Drop for Siblings {
    fn drop(&mut self) {
        self.leave();
    }
}
