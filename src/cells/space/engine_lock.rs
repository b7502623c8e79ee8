//! The only way to a space's engine.

use crate::cells::engine::Engine;
use crate::world::Guarded;
use crate::{Result, float_mode};

/// It lets in one thread at a time, and puts that thread in the library's floating-point mode.
pub(super) struct EngineLock(Guarded<Engine>);

impl EngineLock {
    pub fn new(engine: Engine) -> Self {
        Self(Guarded::new(engine))
    }

    pub fn with<R>(&self, body: impl FnOnce(&mut Engine) -> Result<R>) -> Result<R> {
        let _mode = float_mode::library();
        self.0.with(body)
    }
}
