//! Reads sections. No byte is given out before its chunk's checksum has been verified.

use super::{
    CHUNK_BYTES, END, MAGIC, PREAMBLE, Preamble, Source, Tag, VERSION, check_byte_order, expect,
    io_error, refusal,
};
use crate::world::{Clock, Revision};
use crate::{Error, ErrorKind, Result};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub(crate) struct Reader {
    file: File,
    size: u64,
    /// How much of the file has been read.
    offset: u64,
    checksum: crc32fast::Hasher,
    tag: Tag,
    chunk: Vec<u8>,
    /// How much of the chunk has been given out.
    taken: usize,
    preamble: Preamble,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        check_byte_order()?;
        // Before opening, which would wait for ever on a pipe.
        let metadata = path.metadata().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::new(ErrorKind::NotFound, error.to_string()),
            _ => io_error(error),
        })?;
        if !metadata.is_file() {
            return Err(refusal("it is not a regular file"));
        }
        let file = File::open(path).map_err(io_error)?;
        let size = file.metadata().map_err(io_error)?.len();
        let (offset, checksum, chunk, taken, preamble) = Default::default();
        let mut reader =
            Self { file, size, offset, checksum, tag: PREAMBLE, chunk, taken, preamble };
        reader.read_header()?;
        let [iteration, sub_iteration, ticked] =
            [reader.u64()?, reader.u64()?, reader.u64()?].map(u64::cast_signed);
        let clock = Clock { revision: Revision::new(iteration, sub_iteration), ticked };
        let mut user = Vec::new();
        reader.string_into(&mut user)?;
        Ok(Self { preamble: Preamble { clock, user }, ..reader })
    }

    /// Moves on to a later section, which holds `what`.
    pub fn section(&mut self, tag: Tag, what: &str) -> Result {
        while self.tag != tag {
            if self.tag == END {
                return Err(refusal(format!("it holds no {what}")));
            }
            self.next_chunk()?;
        }
        Ok(())
    }

    /// Verifies the rest of the file.
    pub fn finish(mut self) -> Result<Preamble> {
        self.section(END, "end")?;
        match self.size - self.offset {
            0 => Ok(self.preamble),
            extra => Err(refusal(format!("it is damaged: {extra} bytes follow its end"))),
        }
    }

    /// How many bytes of the file have not been given out.
    pub fn left(&self) -> u64 {
        self.size - self.offset + (self.chunk.len() - self.taken) as u64
    }

    /// As [`Source::fill`], for memory that is not initialised.
    ///
    /// # Safety
    /// `place` must be valid for writing `len` bytes.
    #[inline]
    pub unsafe fn copy_to(&mut self, place: *mut u8, len: usize) -> Result {
        let Some(ready) = self.chunk.get(self.taken..self.taken + len) else {
            // SAFETY: promised by the caller, and the bytes are initialised before they are lent.
            return self.fill_across_chunks(unsafe {
                place.write_bytes(0, len);
                std::slice::from_raw_parts_mut(place, len)
            });
        };
        // SAFETY: promised by the caller.
        unsafe { place.copy_from_nonoverlapping(ready.as_ptr(), len) };
        self.taken += len;
        Ok(())
    }

    fn read_header(&mut self) -> Result {
        let begun = &mut [0; MAGIC.len()][..self.size.min(MAGIC.len() as u64) as usize];
        self.read(begun)?;
        if !MAGIC.starts_with(begun) {
            return Err(refusal("it is not a checkpoint"));
        }
        let mut version = [0; 4];
        self.read(&mut version)?;
        self.verify(0)?;
        match u32::from_le_bytes(version) {
            VERSION => Ok(()),
            other => Err(refusal(format!(
                "it has format version {other}, and this library reads up to version {VERSION}"
            ))),
        }
    }

    fn next_chunk(&mut self) -> Result {
        let (start, mut head) = (self.offset, [[0; 4]; 2]);
        self.read(head.as_flattened_mut())?;
        let (tag, len) = (head[0], u32::from_le_bytes(head[1]) as usize);
        if len > CHUNK_BYTES {
            return Err(refusal(format!("it is damaged: the chunk at byte {start} is too long")));
        }
        let mut chunk = std::mem::take(&mut self.chunk);
        (self.tag, self.taken) = (tag, 0);
        chunk.try_reserve_exact(len.saturating_sub(chunk.len()))?;
        chunk.resize(len, 0);
        self.read(&mut chunk)?;
        self.verify(start).map(|()| self.chunk = chunk)
    }

    /// Reads bytes that the checksum covers.
    fn read(&mut self, bytes: &mut [u8]) -> Result {
        self.read_plain(bytes).map(|()| self.checksum.update(bytes))
    }

    /// Reads the checksum of what began at `start`.
    fn verify(&mut self, start: u64) -> Result {
        let mut stored = [0; 4];
        self.read_plain(&mut stored)?;
        if u32::from_le_bytes(stored) == self.checksum.clone().finalize() {
            return Ok(());
        }
        let end = self.offset;
        Err(refusal(format!("it is damaged: bytes {start} to {end} fail their checksum")))
    }

    fn read_plain(&mut self, bytes: &mut [u8]) -> Result {
        if bytes.len() as u64 > self.size - self.offset {
            return Err(self.cut_short());
        }
        self.offset += bytes.len() as u64;
        self.file.read_exact(bytes).map_err(io_error)
    }

    #[cold]
    fn cut_short(&self) -> Error {
        refusal(format!("it is cut short, at {} bytes", self.size))
    }

    #[inline(never)]
    fn fill_across_chunks(&mut self, mut bytes: &mut [u8]) -> Result {
        let section = self.tag;
        loop {
            let left = &self.chunk[self.taken..];
            let (first, rest) = bytes.split_at_mut(left.len().min(bytes.len()));
            first.copy_from_slice(&left[..first.len()]);
            self.taken += first.len();
            if rest.is_empty() {
                return Ok(());
            }
            self.next_chunk()?;
            expect(self.tag == section, "the length of a section")?;
            bytes = rest;
        }
    }
}

impl Source for Reader {
    #[inline]
    fn fill(&mut self, bytes: &mut [u8]) -> Result {
        // SAFETY: the place is a slice of that length.
        unsafe { self.copy_to(bytes.as_mut_ptr(), bytes.len()) }
    }

    #[inline]
    fn check_left(&self, bytes: u64) -> Result {
        if bytes <= self.left() { Ok(()) } else { Err(self.cut_short()) }
    }
}
