//! The library's own threads.

use super::{SignalMask, check_room, join_ending_thread, restrict_to, thread_local_bytes};
use crate::sync::{Monitor, Waiter};
use crate::world::context;
use crate::{Error, ErrorKind, Result};
use std::cell::Cell;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

thread_local! {
    /// On a library thread, the signal mask of the host's thread that it descends from.
    static HOSTS_MASK: Cell<Option<SignalMask>> = const { Cell::new(None) };
}

/// In the child of a `fork`, a library thread is the only thread, and must take the signals.
pub(super) fn give_signals_back() {
    if let Some(mask) = HOSTS_MASK.take() {
        mask.apply();
    }
}

/// A library thread, which either ends or parks for good.
pub(crate) struct Thread {
    handle: JoinHandle<()>,
    fate: Arc<Monitor<Option<Fate>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Ended,
    Parked,
}

impl Thread {
    /// Starts a thread that runs on the given cores only, with `stack_bytes` for its own use.
    pub(in crate::world) fn spawn(
        name: String,
        stack_bytes: usize,
        cores: Vec<usize>,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<Self> {
        let fate = Arc::new(Monitor::new(None));
        let shared = Arc::clone(&fate);
        // A thread inherits its mask, and so blocks signals from its first instruction.
        let own_mask = SignalMask::block_process_signals();
        let hosts_mask = HOSTS_MASK.get().unwrap_or(own_mask);
        let main = move || {
            HOSTS_MASK.set(Some(hosts_mask));
            restrict_to(&cores);
            let settle = |fate| shared.update(|slot| *slot = Some(fate));
            let _ended = scopeguard::guard(Fate::Ended, settle);
            context::with(|context| context.if_parked(&|| settle(Fate::Parked), body));
        };
        let whole_stack = stack_bytes + thread_local_bytes();
        let builder = thread::Builder::new().name(name.clone()).stack_size(whole_stack);
        let handle = check_room(whole_stack).and_then(|()| builder.spawn(main));
        own_mask.apply();
        let handle = handle.map_err(|error| {
            let message =
                format!("cannot create thread {name} with a stack of {stack_bytes} bytes: {error}");
            Error::new(ErrorKind::OutOfResources, message)
        })?;
        Ok(Self { handle, fate })
    }

    /// Waits until the thread has ended or parked.
    ///
    /// A thread that has been told to end does so sooner than a sleeper can be woken. So this
    /// yields for a moment before it sleeps, which makes a short-lived World a third cheaper.
    pub fn join(self) {
        let poll = || self.fate.with(|fate| *fate);
        let sleep = || self.fate.wait_for(Duration::MAX, |fate| *fate);
        if Waiter::yielding().wait(|| poll().map(Some), sleep) == Some(Fate::Ended) {
            join_ending_thread(self.handle);
        }
    }
}
