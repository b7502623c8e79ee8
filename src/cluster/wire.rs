//! Whole messages of any length between two ranks, over a transport's pieces. Nothing here waits.

use super::transport::{Roster, Transport};
use crate::fallible::{try_collect, try_push};
use crate::{Error, Result};
use std::collections::VecDeque;

/// A piece's tag is its channel and two bits. This bit marks a piece that is not the last of its
/// message.
const NOT_LAST: u8 = 8;
/// This bit marks a piece that is not the first. It is needed because a send that failed may have
/// left an earlier message unfinished.
const NOT_FIRST: u8 = 16;

/// The rank that some bytes go to or came from, and those bytes.
pub(crate) type PeerMessage = (usize, Vec<u8>);

/// Messages of one channel keep their order, and do not wait for those of another.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    /// The messages of every other exchange. A rank can be one exchange ahead of another, but not
    /// two, so two channels keep them apart. Only these are received from any rank.
    EvenExchange,
    OddExchange,
    /// The notes of a round trip, on their way up the tree to rank 0.
    Up,
    /// Those on their way down.
    Down,
    /// The replies to an exchange.
    Reply,
    /// Messages between two ranks, outside any collective operation.
    Direct,
    /// The id of another connection, which the sender is closing.
    Closing,
    /// The sender has left.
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

/// What has arrived from one rank.
#[derive(Default)]
struct Peer {
    /// The pieces so far of a message that is not complete.
    partial: Vec<u8>,
    queues: [VecDeque<Vec<u8>>; Channel::Goodbye as usize + 1],
}

pub(super) struct Wire {
    transport: Box<dyn Transport>,
    traffic: Traffic,
    rank: usize,
    piece_bytes: usize,
    peers: Vec<Peer>,
    /// What has arrived on the two channels of exchanges.
    exchanged: [Vec<PeerMessage>; 2],
}

impl Wire {
    pub fn new(transport: Box<dyn Transport>, roster: Roster) -> Result<Self> {
        Ok(Self {
            transport,
            traffic: Traffic { ranks: roster.ranks, ..Traffic::default() },
            rank: roster.rank,
            piece_bytes: roster.piece_bytes,
            peers: try_collect((0..roster.max_ranks).map(|_| Peer::default()))?,
            exchanged: Default::default(),
        })
    }

    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    pub fn other_ranks(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.rank).chain(self.rank + 1..self.traffic.ranks)
    }

    pub fn set_ranks(&mut self, ranks: usize) {
        self.traffic.ranks = ranks;
    }

    /// See [`Transport::recruiter`].
    pub fn recruiting_job(&self, recruits: usize) -> Box<dyn FnOnce() -> Result + Send> {
        self.transport.recruiter(recruits)
    }

    /// See [`Transport::admit`].
    pub fn connect_recruits(&mut self) -> Result {
        self.transport.admit()
    }

    pub fn is_sending(&self) -> bool {
        self.transport.is_sending()
    }

    pub fn send(&mut self, to: usize, channel: Channel, message: Vec<u8>) -> Result {
        let pieces = message.len().div_ceil(self.piece_bytes).max(1);
        self.traffic.bytes += message.len() as u64;
        self.traffic.pieces += pieces as u64;
        if pieces == 1 {
            return self.transport.send(to, channel as u8, message);
        }
        for (index, piece) in message.chunks(self.piece_bytes).enumerate() {
            let mut tag = channel as u8;
            if index > 0 {
                tag |= NOT_FIRST;
            }
            if index + 1 < pieces {
                tag |= NOT_LAST;
            }
            self.transport.send(to, tag, try_collect(piece.iter().copied())?)?;
        }
        Ok(())
    }

    pub fn send_to_others(&mut self, channel: Channel, message: &[u8]) -> Result {
        self.other_ranks().try_for_each(|to| self.send(to, channel, message.to_vec()))
    }

    /// Lets the transport make progress, and takes one piece from it. It gives false if none has
    /// come.
    pub fn receive_piece(&mut self) -> Result<bool> {
        let Some((from, tag, mut piece)) = self.transport.receive()? else { return Ok(false) };
        let foreign = || Error::wrong_state(format!("a message from rank {from} is not ours"));
        let peer = self.peers.get_mut(from).ok_or_else(foreign)?;
        let mut earlier = std::mem::take(&mut peer.partial);
        if tag & NOT_FIRST != 0 {
            earlier.try_reserve(piece.len())?;
            earlier.append(&mut piece);
            piece = earlier;
        }
        let channel = usize::from(tag & !NOT_FIRST);
        if tag & NOT_LAST != 0 {
            peer.partial = piece;
        } else if let Some(messages) = self.exchanged.get_mut(channel) {
            try_push(messages, (from, piece))?;
        } else {
            let queue = peer.queues.get_mut(channel).ok_or_else(foreign)?;
            queue.try_reserve(1)?;
            queue.push_back(piece);
        }
        Ok(true)
    }

    pub fn receive_all(&mut self) -> Result {
        while self.receive_piece()? {}
        Ok(())
    }

    /// The whole messages that have arrived on the channel of an exchange, from any rank.
    pub fn exchanged(&mut self, channel: Channel) -> &mut Vec<PeerMessage> {
        &mut self.exchanged[channel as usize]
    }

    /// The whole messages that have arrived from a rank, on any other channel.
    pub fn inbox(&mut self, from: usize, channel: Channel) -> &mut VecDeque<Vec<u8>> {
        &mut self.peers[from].queues[channel as usize]
    }
}
