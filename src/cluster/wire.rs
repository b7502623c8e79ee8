//! Whole messages of any length between two ranks, over a transport's pieces. Nothing here waits.

use super::{Roster, Transport};
use crate::fallible::try_collect;
use crate::{Error, Result};
use std::collections::VecDeque;

/// The tag bit of a piece that is not the last of its message.
const MORE: u8 = 8;
/// That of one that is not the first. A send that failed may have left a message unended.
const LATER: u8 = 16;

/// Messages of one channel keep their order, and do not wait for those of another.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    /// The two ways of a round's notes.
    Up,
    Down,
    Bulk,
    Direct,
    /// The name of another communicator, which the sender is closing.
    Closing,
    Goodbye,
}

/// How many ranks there are, and what this one has sent them.
#[derive(Clone, Copy)]
pub(crate) struct Traffic {
    pub ranks: usize,
    pub bytes: u64,
    pub pieces: u64,
}

impl Default for Traffic {
    fn default() -> Self {
        Self { ranks: 1, bytes: 0, pieces: 0 }
    }
}

#[derive(Default)]
struct Peer {
    partial: Vec<u8>,
    queues: [VecDeque<Vec<u8>>; Channel::Goodbye as usize + 1],
}

pub(super) struct Wire {
    pub transport: Box<dyn Transport>,
    pub traffic: Traffic,
    rank: usize,
    piece_bytes: usize,
    peers: Vec<Peer>,
}

impl Wire {
    pub fn new(transport: Box<dyn Transport>, roster: Roster) -> Result<Self> {
        Ok(Self {
            transport,
            traffic: Traffic { ranks: roster.ranks, ..Traffic::default() },
            rank: roster.rank,
            piece_bytes: roster.piece_bytes,
            peers: try_collect((0..roster.max_ranks).map(|_| Peer::default()))?,
        })
    }

    pub fn others(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        (0..self.rank).chain(self.rank + 1..self.traffic.ranks)
    }

    pub fn send(&mut self, to: usize, channel: Channel, message: Vec<u8>) -> Result {
        let pieces = message.len().div_ceil(self.piece_bytes).max(1);
        self.traffic.bytes += message.len() as u64;
        self.traffic.pieces += pieces as u64;
        if pieces == 1 {
            return self.transport.send(to, channel as u8, message);
        }
        message.chunks(self.piece_bytes).zip(1..).try_for_each(|(piece, number)| {
            let more = if number < pieces { MORE } else { 0 };
            let later = if number > 1 { LATER } else { 0 };
            self.transport.send(
                to,
                channel as u8 | more | later,
                try_collect(piece.iter().copied())?,
            )
        })
    }

    /// Makes progress, and takes in one piece. False if none has come.
    pub fn receive_piece(&mut self) -> Result<bool> {
        let Some((from, tag, mut piece)) = self.transport.receive()? else { return Ok(false) };
        let foreign = || Error::wrong_state(format!("a message from rank {from} is not ours"));
        let peer = self.peers.get_mut(from).ok_or_else(foreign)?;
        let mut earlier = std::mem::take(&mut peer.partial);
        if tag & LATER != 0 {
            earlier.try_reserve(piece.len())?;
            earlier.append(&mut piece);
            piece = earlier;
        }
        if tag & MORE == 0 {
            let queue = peer.queues.get_mut(usize::from(tag & !LATER)).ok_or_else(foreign)?;
            queue.try_reserve(1)?;
            queue.push_back(piece);
        } else {
            peer.partial = piece;
        }
        Ok(true)
    }

    pub fn receive_all(&mut self) -> Result {
        while self.receive_piece()? {}
        Ok(())
    }

    /// The whole messages that have been taken in from a rank.
    pub fn inbox(&mut self, from: usize, channel: Channel) -> &mut VecDeque<Vec<u8>> {
        &mut self.peers[from].queues[channel as usize]
    }
}
