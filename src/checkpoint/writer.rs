//! Cuts sections into chunks, and writes them.

use super::clock;
use super::errors::io_error;
use super::format::{CHUNK_BYTES, END, MAGIC, Section, Tag, USER_BYTES, VERSION, check_byte_order};
use super::replacement::Replacement;
use super::values::Sink;
use crate::Result;
use crate::world::Clock;
use std::path::Path;

/// Gives the error that a save to this path would begin with, and changes nothing.
pub(crate) fn check_path(path: &Path) -> Result {
    let context = format_args!("cannot save {}", path.display());
    Replacement::begin(path).map(drop).map_err(|error| io_error(error).context(context))
}

/// The bytes of a chunk's head, which is its tag and its length.
const HEAD: usize = 8;

/// After an error it goes on taking bytes, so that ranks stay in step, and [`Self::finish`] gives
/// the error. Unless that succeeds, the file at the path stays as it was.
pub(crate) struct Writer {
    file: Result<Replacement>,
    /// The chunk so far, with its head.
    chunk: Vec<u8>,
    checksum: crc32fast::Hasher,
}

impl Writer {
    pub fn create(path: &Path, clock: Clock, user: &[u8]) -> Result<Self> {
        check_byte_order()?;
        let mut chunk = Vec::new();
        chunk.try_reserve_exact(HEAD + CHUNK_BYTES + size_of::<u32>())?;
        chunk.put(&MAGIC);
        chunk.put_u32(VERSION);
        let file = Ok(Replacement::begin(path).map_err(io_error)?);
        let mut writer = Self { file, chunk, checksum: crc32fast::Hasher::new() };
        writer.write_with_checksum();
        if let Ok(file) = &mut writer.file {
            file.write(&clock::encode(clock)).map_err(io_error)?;
        }
        writer.open_chunk(USER_BYTES);
        writer.put_string(user);
        Ok(writer)
    }

    /// Ends the last section, and begins another.
    pub fn section(&mut self, section: Section) {
        self.close_section();
        self.open_chunk(section.tag());
    }

    pub fn finish(mut self) -> Result {
        self.close_section();
        self.open_chunk(END);
        self.close_chunk();
        self.file?.commit().map_err(io_error)
    }

    /// A section ends with its first chunk that is not full.
    fn close_section(&mut self) {
        if self.room() == 0 {
            self.close_chunk();
            self.chunk.truncate(HEAD);
        }
        self.close_chunk();
    }

    fn open_chunk(&mut self, tag: Tag) {
        self.chunk.clear();
        self.chunk.extend(tag);
        self.chunk.resize(HEAD, 0);
    }

    fn close_chunk(&mut self) {
        let len = (self.chunk.len() - HEAD) as u32;
        self.chunk[size_of::<Tag>()..HEAD].copy_from_slice(&len.to_le_bytes());
        self.write_with_checksum();
    }

    fn write_with_checksum(&mut self) {
        let Ok(file) = &mut self.file else { return };
        self.checksum.update(&self.chunk);
        self.chunk.put_u32(self.checksum.clone().finalize());
        if let Err(error) = file.write(&self.chunk) {
            self.file = Err(io_error(error));
        }
    }

    #[inline]
    fn room(&self) -> usize {
        HEAD + CHUNK_BYTES - self.chunk.len()
    }

    #[inline(never)]
    fn put_across_chunks(&mut self, mut bytes: &[u8]) {
        while bytes.len() > self.room() {
            let (first, rest) = bytes.split_at(self.room());
            self.chunk.put(first);
            self.close_chunk();
            self.chunk.truncate(HEAD);
            bytes = rest;
        }
        self.chunk.put(bytes);
    }
}

impl Sink for Writer {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        if bytes.len() <= self.room() {
            self.chunk.put(bytes)
        } else {
            self.put_across_chunks(bytes)
        }
    }
}
