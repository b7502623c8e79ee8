//! Keeps ranks that close their connections in different orders from waiting for each other for
//! ever.
//!
//! A rank that closes a connection waits for the other ranks, and meanwhile cannot serve that
//! connection's *siblings*. These are the other connections of the same World, and those that no
//! other thread of the host attends to. So it announces on each sibling what it is closing. A rank
//! that waits for it there, and has yet to close the first connection, then gets an error.

use super::wire::{Channel, Wire};
use crate::sync::Monitor;
use crate::world::{Origin, State};
use std::sync::{Arc, LazyLock, Weak};

/// The connections of this process that it has not left.
static OPEN: LazyLock<Monitor<Vec<Arc<OpenConnection>>>> = LazyLock::new(Monitor::default);

thread_local! {
    /// A weak reference to it identifies this thread, and shows whether the thread is alive.
    static THREAD: Arc<()> = Arc::new(());
}

struct OpenConnection {
    id: u64,
    world: Arc<State>,
    wire: Arc<Monitor<Wire>>,
    /// The host's thread that last used the connection.
    last_user: Monitor<Weak<()>>,
}

impl OpenConnection {
    fn has_id(&self, id: &[u8]) -> bool {
        self.id.to_ne_bytes() == id
    }

    fn last_user(&self) -> Weak<()> {
        self.last_user.with(|user| user.clone())
    }

    /// Whether nobody serves `other` while this connection is being closed.
    fn has_sibling(&self, other: &Self) -> bool {
        if Arc::ptr_eq(&self.world, &other.world) {
            return true;
        }
        let their_user = other.last_user();
        let is_unattended = their_user.strong_count() == 0 || their_user.ptr_eq(&self.last_user());
        is_unattended && !other.world.is_running() && other.world.check_process().is_ok()
    }
}

/// One connection's place among those of its process.
pub(super) struct Siblings {
    own: Arc<OpenConnection>,
}

impl Siblings {
    /// `id` is the same on all ranks, and unlike that of any other connection.
    pub fn join(id: u64, world: &Arc<State>, wire: &Arc<Monitor<Wire>>) -> Self {
        let own = Arc::new(OpenConnection {
            id,
            world: Arc::clone(world),
            wire: Arc::clone(wire),
            last_user: Monitor::default(),
        });
        let siblings = Self { own };
        siblings.note_use();
        OPEN.with(|open| open.push(Arc::clone(&siblings.own)));
        siblings
    }

    pub fn id(&self) -> u64 {
        self.own.id
    }

    /// Notes the calling thread as the connection's user, if it is one of the host's own.
    pub fn note_use(&self) {
        let world = &self.own.world;
        let origin = world.origin();
        if origin == Origin::Outside || (origin == Origin::Serial && !world.config().own_driver) {
            let thread = THREAD.try_with(Arc::downgrade).unwrap_or_default();
            self.own.last_user.with(|user| *user = thread);
        }
    }

    /// From now on, no sibling sends anything on this connection.
    pub fn leave(&self) {
        OPEN.with(|open| open.retain(|connection| !Arc::ptr_eq(connection, &self.own)));
    }

    /// After [`Self::leave`]: says that this rank is about to wait for the others to leave too.
    pub fn announce_closing(&self) {
        self.note_use();
        let announce = |wire: &mut Wire| {
            wire.send_to_others(Channel::Closing, &self.id().to_ne_bytes())?;
            wire.receive_all()
        };
        OPEN.with(|open| {
            for sibling in open.iter().filter(|other| self.own.has_sibling(other)) {
                // A connection that cannot send fails the next call that needs it.
                let _ = sibling.wire.with(announce);
            }
        });
    }

    /// Whether a rank is closing a sibling, and so waits for a goodbye that this one still owes.
    pub fn is_closing_a_sibling(&self, rank: usize) -> bool {
        let wire = &self.own.wire;
        if wire.with(|wire| wire.inbox(rank, Channel::Closing).is_empty()) {
            return false;
        }
        OPEN.with(|open| {
            wire.with(|wire| {
                let announced = wire.inbox(rank, Channel::Closing);
                // An announcement is out of date once this rank has left that connection too.
                announced.retain(|id| open.iter().any(|other| other.has_id(id)));
                announced.iter().any(|id| {
                    open.iter().any(|other| other.has_id(id) && self.own.has_sibling(other))
                })
            })
        })
    }
}

impl Drop for Siblings {
    fn drop(&mut self) {
        self.leave();
    }
}
