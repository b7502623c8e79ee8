//! Whole messages between two ranks, and how a rank waits for one.
//!
//! A rank that fails or shuts down says goodbye to all others, as its last message. Whoever waits
//! for that rank then gets its error, so no failure leaves another rank waiting.

use super::{Roster, Transport, decode, encode};
use crate::trace::Activity;
use crate::world::State;
use crate::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

/// A rank with work of its own polls without sleeping for this long.
const STAY_AWAKE: Duration = Duration::from_micros(500);
/// A rank on standby, for less than one sleep takes: enough for rounds that follow each other.
const STAY_AWAKE_ON_STANDBY: Duration = Duration::from_micros(50);
/// After that it sleeps for this fraction of its wait so far, which bounds what sleeping costs.
const SLEEP_FRACTION: u32 = 16;
const LONGEST_SLEEP: Duration = Duration::from_millis(5);
/// The tag bit of a piece that is not the last of its message.
const MORE: u8 = 8;

/// Messages of one channel keep their order, and do not wait for those of another.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    /// The two ways of a round's notes.
    Up,
    Down,
    Parcel,
    Direct,
    /// The name of another link of the sender's World, which it is closing.
    Closing,
    Goodbye,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Goodbye {
    /// Why the rank left, with the number of the rank where that began.
    pub failure: Option<(ErrorKind, String)>,
    pub note: Vec<u8>,
    /// For rank 0 alone: what the rank has recorded of the run.
    pub recording: Vec<u8>,
}

/// What ends a wait for a rank.
enum Answer {
    Message(Vec<u8>),
    Goodbye(Vec<u8>),
    ClosingAnotherLink,
}

#[derive(Default)]
struct Peer {
    partial: Vec<u8>,
    queues: [VecDeque<Vec<u8>>; Channel::Goodbye as usize + 1],
}

pub(super) struct Mailbox {
    pub transport: Box<dyn Transport>,
    pub roster: Roster,
    pub world: Arc<State>,
    /// It has no cells, and so sleeps sooner.
    pub on_standby: bool,
    pub bytes_sent: u64,
    pub messages_sent: u64,
    /// The same on all ranks, and unlike that of any other link. A recruit's has none.
    pub name: Option<u64>,
    peers: Vec<Peer>,
    /// Another rank's failure, which this one passes on in place of its own.
    heard: Option<(ErrorKind, String)>,
    /// This rank's goodbye, once it has left, and the ranks that have yet to be sent it.
    parting: Option<(Goodbye, Vec<usize>)>,
}

impl Mailbox {
    pub fn new(transport: Box<dyn Transport>, world: Arc<State>) -> Result<Self> {
        let roster = transport.roster();
        roster.check()?;
        world.recorder().inspect(|recorder| recorder.set_rank(roster.rank, roster.max_ranks));
        Ok(Self {
            peers: (0..roster.max_ranks).map(|_| Peer::default()).collect(),
            transport,
            roster,
            world,
            on_standby: false,
            bytes_sent: 0,
            messages_sent: 0,
            name: None,
            heard: None,
            parting: None,
        })
    }

    pub fn send(&mut self, to: usize, channel: Channel, message: Vec<u8>) -> Result {
        if self.parting.is_some() {
            return Err(Error::wrong_state("this rank has left the run"));
        }
        let pieces = message.len().div_ceil(self.roster.piece_bytes).max(1);
        self.bytes_sent += message.len() as u64;
        self.messages_sent += pieces as u64;
        if pieces == 1 {
            return self.transport.send(to, channel as u8, message);
        }
        message.chunks(self.roster.piece_bytes).zip(1..).try_for_each(|(piece, number)| {
            let more = if number < pieces { MORE } else { 0 };
            self.transport.send(to, channel as u8 | more, piece.to_vec())
        })
    }

    /// Makes progress, and sorts what has arrived.
    pub fn poll(&mut self) -> Result {
        while let Some((from, tag, mut piece)) = self.transport.receive()? {
            let foreign = || Error::wrong_state(format!("a message from rank {from} is not ours"));
            let peer = self.peers.get_mut(from).ok_or_else(foreign)?;
            if !peer.partial.is_empty() {
                peer.partial.try_reserve(piece.len())?;
                peer.partial.append(&mut piece);
                piece = std::mem::take(&mut peer.partial);
            }
            if tag & MORE == 0 {
                peer.queues.get_mut(usize::from(tag)).ok_or_else(foreign)?.push_back(piece);
            } else {
                peer.partial = piece;
            }
        }
        Ok(())
    }

    /// Waits for a rank's next message on a channel, or for its goodbye.
    pub fn receive(&mut self, from: usize, channel: Channel) -> Result<Vec<u8>> {
        let arrived = |mailbox: &mut Self| {
            let queues = &mut mailbox.peers[from].queues;
            if let Some(message) = queues[channel as usize].pop_front() {
                Some(Answer::Message(message))
            } else if let Some(goodbye) = queues[Channel::Goodbye as usize].front() {
                Some(Answer::Goodbye(goodbye.clone()))
            } else {
                mailbox.waits_for_us(from).then_some(Answer::ClosingAnotherLink)
            }
        };
        // Any rank may be what holds up the way down, and is named on the way up. Only rank 0 has
        // nobody above it to do that.
        let suspect = !matches!(channel, Channel::Down) || self.roster.rank == 1;
        let failure = match self.wait(suspect.then_some(from), arrived)? {
            Answer::Message(message) => return Ok(message),
            Answer::Goodbye(goodbye) => decode::<Goodbye>(&goodbye)?.failure,
            Answer::ClosingAnotherLink => None,
        };
        let early = || (ErrorKind::WrongState, format!("rank {from} has shut a space down"));
        let (kind, message) = self.heard.insert(failure.unwrap_or_else(early));
        Err(Error::new(*kind, message.clone()))
    }

    /// Whether a rank is closing another link, and so waits for a goodbye that this one still owes.
    fn waits_for_us(&mut self, rank: usize) -> bool {
        let closing = &mut self.peers[rank].queues[Channel::Closing as usize];
        let open = |name: &Vec<u8>| {
            decode(name).is_ok_and(|name| self.world.links.with(|links| links.contains(&name)))
        };
        closing.retain(open);
        !closing.is_empty()
    }

    /// A slow rank is named in the log, once, and is waited for as long as it takes.
    fn wait<T>(
        &mut self,
        rank: Option<usize>,
        ready: impl Fn(&mut Self) -> Option<T>,
    ) -> Result<T> {
        let _waiting = self.world.doing(Activity::RankWait);
        let (start, mut unnamed) = (Instant::now(), rank);
        loop {
            if let Some(value) = ready(self) {
                return Ok(value);
            }
            self.poll()?;
            if let Some(value) = ready(self) {
                return Ok(value);
            }
            let (waited, limit) = (start.elapsed(), self.world.config.stuck_after);
            if let Some(slow) = unnamed.take_if(|_| waited >= limit && !limit.is_zero()) {
                let (own, revision) = (self.roster.rank, self.world.revision());
                self.world.warn(&format!(
                    "rank {own} has waited over {limit:?} for rank {slow} at revision {revision}"
                ));
                self.world.show_stuck();
            }
            // A transport moves large pieces only while it is polled.
            let awake = if self.on_standby { STAY_AWAKE_ON_STANDBY } else { STAY_AWAKE };
            if waited < awake || (self.transport.is_sending() && waited < LONGEST_SLEEP) {
                thread::yield_now();
            } else {
                thread::sleep((waited / SLEEP_FRACTION).min(LONGEST_SLEEP));
                // MPI may take a message in at one probe and report it only at the next.
                self.poll()?;
            }
        }
    }

    pub fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let Roster { rank, ranks, .. } = self.roster;
        (0..ranks).filter(move |&other| other != rank)
    }

    /// Tells the other ranks, once, that nothing more will come from this one. If the transport
    /// fails, as it may on the wrong thread, the next call goes on with the same goodbye.
    pub fn say_goodbye(&mut self, failure: Option<&Error>, note: Vec<u8>) -> Result {
        self.world.links.with(|links| links.retain(|&name| Some(name) != self.name));
        let own =
            failure.map(|error| (error.kind(), format!("rank {}: {error}", self.roster.rank)));
        let (goodbye, mut untold) = match self.parting.take() {
            Some(parting) => parting,
            None => (
                Goodbye { failure: self.heard.clone().or(own), note, recording: Vec::new() },
                self.others().collect(),
            ),
        };
        let mut sent = Ok(());
        untold.retain(|&to| {
            let recorder = self.world.recorder().filter(|_| to == 0);
            let recording = recorder.map_or(Vec::new(), |recorder| recorder.hand_over());
            let message = encode(&Goodbye { recording, ..goodbye.clone() });
            let told = message.and_then(|message| self.send(to, Channel::Goodbye, message));
            told.map_err(|why| sent = Err(why)).is_err()
        });
        self.parting = Some((goodbye, untold));
        sent.and_then(|()| self.poll())
    }

    /// Waits for the goodbyes of all other ranks, after which nothing is on its way here.
    pub fn hear_goodbyes(&mut self) -> Result<Vec<Goodbye>> {
        self.on_standby = true;
        let others = self.others();
        let hear = |from| {
            let goodbye: Goodbye = decode(&self.receive(from, Channel::Goodbye)?)?;
            self.world.recorder().inspect(|recorder| recorder.take_in(&goodbye.recording));
            Ok(goodbye)
        };
        others.map(hear).collect()
    }

    /// Waits until nothing is on its way out.
    pub fn flush(&mut self) -> Result {
        self.wait(None, |mailbox| (!mailbox.transport.is_sending()).then_some(()))
    }
}
