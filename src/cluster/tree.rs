//! A *round trip*, in which notes go up a tree of the ranks to rank 0, and come down again. Every
//! collective operation is one, so all ranks must begin the same round trips in the same order.
//!
//! No rank talks to more than a few others, and each knows who below it is late. A *branch* is a
//! rank with all that are below it. Those are the ranks that follow it, so neighbours in space
//! mostly share a small branch.

use super::connection::Connection;
use super::encoding::{decode_first, encode};
use super::transport::Roster;
use super::wire::Channel;
use crate::fallible::try_extend_from_slice;
use crate::{Error, Result};
use std::ops::Range;

/// The most children of a rank. A thousand ranks are then five levels deep.
const MOST_CHILDREN: usize = 4;

pub(super) type Branch = Range<usize>;

/// What one rank does with the notes of a round trip.
pub(super) trait RoundTrip {
    /// The children are heard in order of rank.
    fn take_from_child(&mut self, note: &[u8]) -> Result;

    fn note_for_parent(&mut self, own: &Branch) -> Result<Vec<u8>>;

    /// A note that `is_early` was made before the parent had heard from this rank.
    fn take_from_parent(&mut self, note: &[u8], is_early: bool) -> Result;

    /// By now this rank has heard of all ranks outside the child's branch.
    fn note_for_child(&mut self, child: &Branch) -> Result<Vec<u8>>;
}

fn children_of(branch: &Branch) -> impl Iterator<Item = Branch> + use<> {
    let (first, below) = (branch.start + 1, branch.len() - 1);
    let count = below.min(MOST_CHILDREN);
    (0..count).map(move |child| first + child * below / count..first + (child + 1) * below / count)
}

/// A rank's parent, and its branch.
fn place_of(rank: usize, ranks: usize) -> (Option<usize>, Branch) {
    let (mut parent, mut branch) = (None, 0..ranks);
    while let Some(child) = children_of(&branch).find(|child| child.contains(&rank)) {
        (parent, branch) = (Some(branch.start), child);
    }
    (parent, branch)
}

/// It ends on no rank until all have begun it. `purpose` catches ranks that are out of step.
pub(super) fn run(connection: &mut Connection, purpose: &str, trip: &mut dyn RoundTrip) -> Result {
    connection.note_use();
    let Roster { rank, ranks, .. } = connection.roster();
    let (parent, own) = place_of(rank, ranks);
    // Rank 0 knows all that its last child needs before it has heard from that child, so it sends
    // that at once. With two ranks, this halves the time.
    let is_told_early = |parent: usize, child: &Branch| parent == 0 && child.end == ranks;
    let mut courier = Courier { connection, purpose };

    for child in children_of(&own) {
        if is_told_early(rank, &child) {
            courier.send(child.start, Channel::Down, &trip.note_for_child(&child)?)?;
        }
        courier.receive(child.start, Channel::Up, &mut |note| trip.take_from_child(note))?;
    }
    if let Some(parent) = parent {
        courier.send(parent, Channel::Up, &trip.note_for_parent(&own)?)?;
        let is_early = is_told_early(parent, &own);
        courier
            .receive(parent, Channel::Down, &mut |note| trip.take_from_parent(note, is_early))?;
    }
    for child in children_of(&own).filter(|child| !is_told_early(rank, child)) {
        courier.send(child.start, Channel::Down, &trip.note_for_child(&child)?)?;
    }
    Ok(())
}

/// Carries the notes of one round trip, each after the round trip's purpose.
struct Courier<'a> {
    connection: &'a mut Connection,
    purpose: &'a str,
}

impl Courier<'_> {
    fn send(&mut self, to: usize, channel: Channel, note: &[u8]) -> Result {
        let mut message = encode(&self.purpose)?;
        try_extend_from_slice(&mut message, note)?;
        self.connection.send(to, channel, message)
    }

    fn receive(
        &mut self,
        from: usize,
        channel: Channel,
        take: &mut dyn FnMut(&[u8]) -> Result,
    ) -> Result {
        let message = self.connection.receive(from, channel)?;
        let (their_purpose, note) = decode_first::<&str>(&message)?;
        if their_purpose != self.purpose {
            let (rank, purpose) = (self.connection.roster().rank, self.purpose);
            return Err(Error::wrong_state(format!(
                "the ranks are out of step: rank {rank} is at {purpose:?} and rank {from} at \
                 {their_purpose:?}"
            )));
        }
        take(note)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parents_and_children_know_each_other() {
        for ranks in 1..100 {
            let mut parents = vec![None; ranks];
            for rank in 0..ranks {
                let (parent, branch) = place_of(rank, ranks);
                assert_eq!((parent, branch.start), (parents[rank], rank));
                assert!(children_of(&branch).flatten().eq(rank + 1..branch.end));
                children_of(&branch).for_each(|child| parents[child.start] = Some(rank));
            }
            assert!(parents[1..].iter().all(Option::is_some));
        }
    }
}
