//! How a part of a simulation goes on from a checkpoint.

use super::reader::Reader;
use super::values::{Sink, Source};
use crate::Result;
use serde::{Deserialize, Serialize};

/// What the binding of a language knows about a part, and a restore must be told.
#[derive(Clone, Copy, Default)]
pub(crate) struct Resume {
    /// The user chose the part's seed even if it is 0, which otherwise stands for none.
    pub zero_is_a_seed: bool,
    /// The binding has the type of each message checked when it is read.
    pub checks_messages: bool,
}

/// What a part's random streams follow from.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Streams {
    pub seed: u64,
    /// Its number among the parts of its World that have this seed.
    pub instance: u64,
}

impl Streams {
    pub fn put(self, sink: &mut impl Sink) {
        sink.put_u64(self.seed);
        sink.put_u64(self.instance);
    }

    pub fn get(reader: &mut Reader) -> Result<Self> {
        let seed = reader.u64()?;
        Ok(Self { seed, instance: if reader.version() == 1 { 0 } else { reader.u64()? } })
    }

    /// The seed to go on with in a part that was made with the seed `given`, and the part's number
    /// among those with that seed. A part that starts a new branch has no number yet.
    pub fn resumed(self, given: u64, resume: Resume) -> (u64, Option<u64>) {
        let is_exact = given == self.seed || (given == 0 && !resume.zero_is_a_seed);
        if is_exact { (self.seed, Some(self.instance)) } else { (given, None) }
    }
}
