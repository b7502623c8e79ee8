//! The collective operations that make one value of the values of all ranks.

use super::connection::Connection;
use super::encoding::{decode, decode_first, encode};
use super::transport::Roster;
use super::tree::{self, Branch, RoundTrip};
use crate::Result;
use crate::fallible::{try_collect, try_extend_from_slice, try_push};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Adds the encoded value of some ranks to that of the ranks just before them.
type Combine<'a> = &'a dyn Fn(&mut Vec<u8>, &[u8]) -> Result;

/// It works on encoded values, and so is compiled only once.
struct Reduction<'a> {
    /// The value of all the ranks that this one has heard of.
    so_far: Vec<u8>,
    combine: Combine<'a>,
}

impl Reduction<'_> {
    fn copy(&self) -> Result<Vec<u8>> {
        try_collect(self.so_far.iter().copied())
    }
}

impl RoundTrip for Reduction<'_> {
    fn take_from_child(&mut self, note: &[u8]) -> Result {
        (self.combine)(&mut self.so_far, note)
    }

    fn note_for_parent(&mut self, _: &Branch) -> Result<Vec<u8>> {
        self.copy()
    }

    fn take_from_parent(&mut self, note: &[u8], is_early: bool) -> Result {
        let own = std::mem::replace(&mut self.so_far, try_collect(note.iter().copied())?);
        // This is the very step with which rank 0 ends, so both get the same bits.
        if is_early { (self.combine)(&mut self.so_far, &own) } else { Ok(()) }
    }

    fn note_for_child(&mut self, _: &Branch) -> Result<Vec<u8>> {
        self.copy()
    }
}

fn reduce_encoded(
    connection: &mut Connection,
    purpose: &str,
    own: Vec<u8>,
    combine: Combine,
) -> Result<Vec<u8>> {
    let mut reduction = Reduction { so_far: own, combine };
    tree::run(connection, purpose, &mut reduction)?;
    Ok(reduction.so_far)
}

/// Gives every rank the same combination of all values. `combine` gets the value of some ranks,
/// and that of the ranks which follow them.
pub(super) fn all_reduce<T: Serialize + DeserializeOwned>(
    connection: &mut Connection,
    purpose: &str,
    value: T,
    combine: impl Fn(T, T) -> Result<T>,
) -> Result<T> {
    let combine = |earlier: &mut Vec<u8>, later: &[u8]| {
        *earlier = encode(&combine(decode(earlier)?, decode(later)?)?)?;
        Ok(())
    };
    decode(&reduce_encoded(connection, purpose, encode(&value)?, &combine)?)
}

/// Gives every rank's value, in order of rank.
pub(super) fn all_gather<T: Serialize + DeserializeOwned>(
    connection: &mut Connection,
    purpose: &str,
    value: T,
) -> Result<Vec<T>> {
    let Roster { rank, ranks, .. } = connection.roster();
    let all = reduce_encoded(connection, purpose, encode(&value)?, &try_extend_from_slice)?;
    let (mut values, mut rest) = (Vec::new(), &all[..]);
    for _ in 0..ranks {
        let (theirs, later) = decode_first(rest)?;
        try_push(&mut values, theirs)?;
        rest = later;
    }
    values[rank] = value;
    Ok(values)
}

struct RunningSum {
    /// The sum of all lower ranks. It is 0 until the parent has been heard.
    of_lower_ranks: u64,
    /// This rank with its own number, and then each child with the sum of its branch.
    parts: Vec<(usize, u64)>,
}

impl RunningSum {
    fn of_parts_before(&self, end: usize) -> u64 {
        self.parts.iter().filter(|&&(rank, _)| rank < end).map(|&(_, sum)| sum).sum()
    }
}

impl RoundTrip for RunningSum {
    fn take_from_child(&mut self, note: &[u8]) -> Result {
        try_push(&mut self.parts, decode(note)?)
    }

    fn note_for_parent(&mut self, own: &Branch) -> Result<Vec<u8>> {
        encode(&(own.start, self.of_parts_before(own.end)))
    }

    fn take_from_parent(&mut self, note: &[u8], _: bool) -> Result {
        self.of_lower_ranks = decode(note)?;
        Ok(())
    }

    fn note_for_child(&mut self, child: &Branch) -> Result<Vec<u8>> {
        encode(&(self.of_lower_ranks + self.of_parts_before(child.start)))
    }
}

/// Gives the sum of the numbers of all lower ranks.
pub(super) fn sum_of_lower_ranks(
    connection: &mut Connection,
    purpose: &str,
    number: u64,
) -> Result<u64> {
    let mut sum = RunningSum { of_lower_ranks: 0, parts: vec![(connection.roster().rank, number)] };
    tree::run(connection, purpose, &mut sum)?;
    Ok(sum.of_lower_ranks)
}
