//! Repairs the frame of a damaged checkpoint, so that the damage reaches the parsers behind it.

use std::path::{Path, PathBuf};

/// Where the versions from 2 on have their clock.
const CLOCK: std::ops::Range<usize> = 16..40;

/// Writes the bytes to a file in the folder, with the right lengths and checksums.
pub fn write_repaired(bytes: &[u8], folder: &Path) -> PathBuf {
    let (mut bytes, path) = (bytes.to_vec(), folder.join("damaged"));
    fit_lengths(&mut bytes);
    reseal(&mut bytes);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Makes every checksum right, as docs/checkpoints.md defines them.
pub fn reseal(bytes: &mut [u8]) {
    let (mut start, mut end, mut checksum) = (0, 12, crc32fast::Hasher::new());
    while end + 4 <= bytes.len() {
        checksum.update(&bytes[start..end]);
        bytes[end..end + 4].copy_from_slice(&checksum.clone().finalize().to_le_bytes());
        start = end + 4;
        if start == CLOCK.start && bytes[8] >= 2 && CLOCK.end + 4 <= bytes.len() {
            let checksum = crc32fast::hash(&bytes[CLOCK]).to_le_bytes();
            bytes[CLOCK.end..][..4].copy_from_slice(&checksum);
            start = CLOCK.end + 4;
        }
        let Some(len) = bytes.get(start + 4..start + 8) else { return };
        end = start + 8 + u32::from_le_bytes(len.try_into().unwrap()) as usize;
    }
}

/// Makes each section end where the name of the next one is, so that bytes can be added and removed.
fn fit_lengths(bytes: &mut [u8]) {
    let is_name = |it: &[u8]| matches!(it, b"WRLD" | b"EVNT" | b"SPAC" | b"END.");
    let starts = Vec::from_iter(
        (0..bytes.len().saturating_sub(3)).filter(|&it| is_name(&bytes[it..it + 4])),
    );
    for pair in starts.windows(2) {
        // The name, the length and the checksum do not count.
        if let Some(len) = (pair[1] - pair[0]).checked_sub(12) {
            bytes[pair[0] + 4..][..4].copy_from_slice(&(len as u32).to_le_bytes());
        }
    }
}
