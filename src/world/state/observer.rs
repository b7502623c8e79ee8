//! A World's recorder, which exists only once something has asked for it.

use crate::trace::{Outputs, Recorder};
use crate::world::config::Config;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub struct Observer {
    recorder: OnceLock<Arc<Recorder>>,
    /// The World has one worker and no recorder. The shortest step tests only this.
    is_alone_and_unrecorded: AtomicBool,
}

impl Observer {
    pub fn new(threads: usize) -> Self {
        Self { recorder: OnceLock::new(), is_alone_and_unrecorded: AtomicBool::new(threads == 1) }
    }

    #[inline(always)]
    pub fn is_alone_and_unrecorded(&self) -> bool {
        self.is_alone_and_unrecorded.load(Relaxed)
    }

    #[inline(always)]
    pub fn recorder(&self) -> Option<&Arc<Recorder>> {
        self.recorder.get()
    }

    /// Makes the recorder with these outputs, unless there is one already.
    pub fn start_observing(&self, config: &Config, outputs: Outputs) -> &Recorder {
        self.is_alone_and_unrecorded.store(false, Relaxed);
        self.recorder.get_or_init(|| Recorder::new(config.threads, config.cores, outputs))
    }
}
