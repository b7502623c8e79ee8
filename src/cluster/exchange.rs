//! An *exchange*, in which each rank sends messages to any others, and the replies to one.
//!
//! The messages go straight to their ranks. Then a round trip tells each rank how many it must
//! wait for.
//! The count for a rank goes up the tree only as far as the branch that holds that rank, and the
//! counts for one rank are added up on the way.

use super::connection::Connection;
use super::encoding::{decode, encode};
use super::tree::{self, Branch, RoundTrip};
use super::wire::{Channel, PeerMessage};
use crate::Result;
use crate::fallible::{List, try_collect, try_collect_results, try_extend, try_push};

/// Ranks, each with a number of messages that are on their way to it. A rank may be there twice.
struct Counts(Vec<(usize, usize)>);

impl Counts {
    /// Takes out the counts for some ranks. In a note, each rank is given by its distance from the
    /// one before, which mostly fits in a byte.
    fn note_for(&mut self, is_meant: impl Fn(usize) -> bool) -> Result<Vec<u8>> {
        let mut meant = try_collect(self.0.extract_if(.., |&mut (rank, _)| is_meant(rank)))?;
        meant.sort_unstable();
        let mut last = 0;
        let entries = meant.chunk_by(|a, b| a.0 == b.0).map(|counts| {
            let (rank, _) = counts[0];
            let sum: usize = counts.iter().map(|&(_, count)| count).sum();
            (rank - std::mem::replace(&mut last, rank), sum)
        });
        encode(&try_collect(entries)?)
    }

    fn take(&mut self, note: &[u8]) -> Result {
        let List(entries) = decode::<List<(usize, usize)>>(note)?;
        let mut rank = 0;
        let counts = entries.into_iter().map(|(distance, count)| {
            rank += distance;
            (rank, count)
        });
        try_extend(&mut self.0, counts)
    }
}

impl RoundTrip for Counts {
    fn take_from_child(&mut self, note: &[u8]) -> Result {
        self.take(note)
    }

    fn note_for_parent(&mut self, own: &Branch) -> Result<Vec<u8>> {
        self.note_for(|rank| !own.contains(&rank))
    }

    fn take_from_parent(&mut self, note: &[u8], _: bool) -> Result {
        self.take(note)
    }

    fn note_for_child(&mut self, child: &Branch) -> Result<Vec<u8>> {
        self.note_for(|rank| child.contains(&rank))
    }
}

/// Gives the messages for this rank, in order of rank. `outgoing` has at most one for each rank.
pub(super) fn exchange(
    connection: &mut Connection,
    purpose: &str,
    outgoing: Vec<PeerMessage>,
) -> Result<Vec<PeerMessage>> {
    let rank = connection.roster().rank;
    let others = outgoing.iter().filter(|(to, _)| *to != rank);
    let mut counts = Counts(try_collect(others.map(|&(to, _)| (to, 1)))?);
    let channel = connection.begin_exchange();
    let to_itself = send_all(connection, channel, outgoing)?;
    tree::run(connection, purpose, &mut counts)?;
    // All other counts have been passed on. Every rank has sent its messages by now, so they come
    // even if it fails.
    let expected = counts.0.iter().map(|&(_, count)| count).sum();
    let mut incoming = connection.receive_from_any(channel, expected)?;
    to_itself.map_or(Ok(()), |bytes| try_push(&mut incoming, (rank, bytes)))?;
    incoming.sort_unstable_by_key(|&(from, _)| from);
    Ok(incoming)
}

/// As [`exchange`], where every rank knows the `senders` of its messages. That needs no round trip.
pub(super) fn reply(
    connection: &mut Connection,
    outgoing: Vec<PeerMessage>,
    senders: &mut dyn Iterator<Item = usize>,
) -> Result<Vec<PeerMessage>> {
    let rank = connection.roster().rank;
    let mut to_itself = send_all(connection, Channel::Reply, outgoing)?;
    try_collect_results(senders.map(|from| match to_itself.take_if(|_| from == rank) {
        Some(bytes) => Ok((from, bytes)),
        None => Ok((from, connection.receive(from, Channel::Reply)?)),
    }))
}

/// Gives back the message that is for this rank itself.
fn send_all(
    connection: &mut Connection,
    channel: Channel,
    outgoing: Vec<PeerMessage>,
) -> Result<Option<Vec<u8>>> {
    let mut to_itself = None;
    for (to, bytes) in outgoing {
        if to == connection.roster().rank {
            to_itself = Some(bytes);
        } else {
            connection.send(to, channel, bytes)?;
        }
    }
    Ok(to_itself)
}
