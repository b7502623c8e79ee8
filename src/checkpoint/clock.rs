//! The clock in a file. It has a fixed place and a checksum of its own, so that it can be corrected.

use super::errors::io_error;
use super::format::MAGIC;
use super::values::{Sink, Source};
use crate::Result;
use crate::host_io;
use crate::world::{Clock, Revision};
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

/// The clock follows the magic bytes, the version and their checksum.
const OFFSET: usize = MAGIC.len() + 2 * size_of::<u32>();
/// It takes three numbers and their checksum.
pub(super) const CLOCK_BYTES: usize = 3 * size_of::<i64>() + size_of::<u32>();

pub(super) fn encode(Clock { revision, ticked }: Clock) -> Vec<u8> {
    let mut bytes = Vec::new();
    for number in [revision.iteration, revision.sub_iteration, ticked] {
        bytes.put_u64(number.cast_unsigned());
    }
    bytes.put_u32(crc32fast::hash(&bytes));
    bytes
}

/// Reads the three numbers, without their checksum.
pub(super) fn get(source: &mut impl Source) -> Result<Clock> {
    let [iteration, sub_iteration, ticked] =
        [source.u64()?, source.u64()?, source.u64()?].map(u64::cast_signed);
    Ok(Clock { revision: Revision::new(iteration, sub_iteration), ticked })
}

/// The clock of a checkpoint that was written in a serial phase, which may yet choose another
/// revision to go on with.
pub(crate) struct StoredClock {
    /// It is kept open, since the host may rename the file. An error in opening it is reported
    /// only if the clock has to be corrected.
    file: io::Result<File>,
    clock: Clock,
}

impl StoredClock {
    pub fn open(path: &Path, clock: Clock) -> Self {
        Self { file: host_io::open(path, File::options().write(true)), clock }
    }

    /// Makes the file resume at `revision`. The bytes lie in one sector, so a crash leaves the
    /// old ones or the new ones.
    pub fn correct(self, revision: Revision) -> Result {
        if revision == self.clock.revision {
            return Ok(());
        }
        let written = self.file.and_then(|mut file| {
            file.seek(SeekFrom::Start(OFFSET as u64))?;
            host_io::write_all(&file, &encode(Clock { revision, ..self.clock }))?;
            file.sync_data()
        });
        written.map_err(|error| io_error(error).context("cannot correct a checkpoint's clock"))
    }
}
