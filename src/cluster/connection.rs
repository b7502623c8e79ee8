//! Waiting for another rank's message, and leaving the run.
//!
//! A rank that fails or shuts down sends a *goodbye* to all others, as its last message. Whoever
//! waits for that rank then gets its error, so no failure leaves another rank waiting.

use super::encoding::{decode, encode};
use super::polling::PollPacer;
use super::siblings::Siblings;
use super::transport::{Roster, Transport};
use super::wire::{Channel, PeerMessage, Traffic, Wire};
use crate::fallible::{deserialize_list, try_collect, try_collect_results};
use crate::sync::{Monitor, WaitTimer};
use crate::trace::Activity;
use crate::world::{SharedStops, State};
use crate::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

/// An error in the form in which it travels. Its message names the rank where it began.
#[derive(Clone, Serialize, Deserialize)]
struct RemoteFailure {
    kind: ErrorKind,
    message: String,
}

impl From<RemoteFailure> for Error {
    fn from(failure: RemoteFailure) -> Self {
        Self::new(failure.kind, failure.message)
    }
}

/// A rank's last message.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Goodbye {
    /// Why the rank left, unless it shut down in good order.
    failure: Option<RemoteFailure>,
    /// The encoded value that the rank closed its communicator with.
    value: Vec<u8>,
    /// What the rank has recorded of the run. Only rank 0 is sent that.
    #[serde(deserialize_with = "deserialize_list")]
    capture: Vec<u8>,
}

impl Goodbye {
    /// The rank's last value, or its failure.
    pub fn into_value(self) -> Result<Vec<u8>> {
        match self.failure {
            Some(failure) => Err(failure.into()),
            None => Ok(self.value),
        }
    }
}

/// This rank's own goodbye, once it has begun to leave.
struct Departure {
    goodbye: Goodbye,
    /// The ranks that the goodbye has not been sent to yet.
    untold: Vec<usize>,
}

/// Who keeps a rank waiting.
enum Awaited {
    Rank(usize),
    /// Those of an exchange, of which only the number is known.
    Senders,
}

/// What ends a wait for a rank.
enum Answer {
    Message(Vec<u8>),
    Goodbye(Vec<u8>),
    /// The rank will not answer here, since it waits for this one to close another communicator.
    ClosingAnotherCommunicator,
}

pub(super) struct Connection {
    /// The siblings send on it too.
    wire: Arc<Monitor<Wire>>,
    roster: Roster,
    world: Arc<State>,
    pacer: PollPacer,
    /// How many exchanges the present ranks have begun.
    exchanges: u64,
    /// It is set once the ranks have agreed on an id.
    siblings: Option<Siblings>,
    /// Until this rank leaves, it makes the World hold stop requests back for the ranks' vote.
    stops: Option<SharedStops>,
    /// Another rank's failure, which this one passes on in place of its own.
    heard_failure: Option<RemoteFailure>,
    departure: Option<Departure>,
}

impl Connection {
    pub fn new(transport: Box<dyn Transport>, world: Arc<State>) -> Result<Self> {
        let roster = transport.roster();
        roster.check()?;
        if let Some(recorder) = world.recorder() {
            recorder.set_rank(roster.rank, roster.max_ranks);
        }
        Ok(Self {
            wire: Arc::new(Monitor::new(Wire::new(transport, roster)?)),
            stops: (roster.max_ranks > 1).then(|| SharedStops::new(&world)),
            roster,
            world,
            pacer: PollPacer::new(),
            exchanges: 0,
            siblings: None,
            heard_failure: None,
            departure: None,
        })
    }

    pub fn roster(&self) -> Roster {
        self.roster
    }

    pub fn world(&self) -> &Arc<State> {
        &self.world
    }

    pub fn traffic(&self) -> Traffic {
        self.wire.with(|wire| wire.traffic())
    }

    pub fn set_standby(&mut self, on_standby: bool) {
        self.pacer.set_standby(on_standby);
    }

    /// It is 0 until [`Self::set_id`].
    pub fn id(&self) -> u64 {
        self.siblings.as_ref().map_or(0, Siblings::id)
    }

    /// `id` must be the same on all ranks, and unlike that of any other connection.
    pub fn set_id(&mut self, id: u64) {
        self.siblings = Some(Siblings::join(id, &self.world, &self.wire));
    }

    /// Notes that the calling thread attends to this connection.
    pub fn note_use(&self) {
        if let Some(siblings) = &self.siblings {
            siblings.note_use();
        }
    }

    pub fn send(&mut self, to: usize, channel: Channel, message: Vec<u8>) -> Result {
        if self.departure.is_some() {
            return Err(Error::wrong_state("this rank has left the run"));
        }
        self.wire.with(|wire| wire.send(to, channel, message))
    }

    /// Moves messages along while this rank does other work.
    pub fn poll(&mut self) -> Result {
        self.pacer.poll_if_cheap(|| self.wire.with(Wire::receive_all)).unwrap_or(Ok(()))
    }

    /// Waits for a rank's next message on a channel. If the rank leaves instead, that is an error.
    pub fn receive(&mut self, from: usize, channel: Channel) -> Result<Vec<u8>> {
        // A message down the tree can be held up by any rank, and that rank's parent reports it.
        // Rank 0 has no parent, so rank 1 does that.
        let reports_delay = !matches!(channel, Channel::Down) || self.roster.rank == 1;
        let awaited = reports_delay.then_some(Awaited::Rank(from));
        let failure = match self.wait(awaited, |this| this.find_answer(from, channel))? {
            Answer::Message(message) => return Ok(message),
            Answer::Goodbye(goodbye) => decode::<Goodbye>(&goodbye)?.failure,
            Answer::ClosingAnotherCommunicator => None,
        };
        let failure = failure.unwrap_or_else(|| RemoteFailure {
            kind: ErrorKind::WrongState,
            message: format!("rank {from} has shut a space down"),
        });
        self.heard_failure = Some(failure.clone());
        Err(failure.into())
    }

    /// Gives the channel for the messages of a new exchange.
    pub fn begin_exchange(&mut self) -> Channel {
        self.exchanges += 1;
        if self.exchanges.is_multiple_of(2) { Channel::EvenExchange } else { Channel::OddExchange }
    }

    /// Waits for the `count` messages of an exchange. They must be known to have been sent.
    pub fn receive_from_any(&mut self, channel: Channel, count: usize) -> Result<Vec<PeerMessage>> {
        let take_all = |wire: &mut Wire| {
            let messages = wire.exchanged(channel);
            (messages.len() >= count).then(|| std::mem::take(messages))
        };
        self.wait(Some(Awaited::Senders), |this| this.wire.with(take_all))
    }

    fn find_answer(&self, from: usize, channel: Channel) -> Option<Answer> {
        let answer = self.wire.with(|wire| match wire.inbox(from, channel).pop_front() {
            Some(message) => Some(Answer::Message(message)),
            None => wire.inbox(from, Channel::Goodbye).front().cloned().map(Answer::Goodbye),
        });
        if answer.is_some() {
            return answer;
        }
        let is_blocked = self.siblings.as_ref()?.is_closing_a_sibling(from);
        is_blocked.then_some(Answer::ClosingAnotherCommunicator)
    }

    /// Polls until `ready` gives a value, however long that takes. If it takes long, whoever is
    /// `awaited` is named in the log, once.
    fn wait<T>(
        &mut self,
        mut awaited: Option<Awaited>,
        ready: impl Fn(&Self) -> Option<T>,
    ) -> Result<T> {
        let _waiting = self.world.doing(Activity::RankWait);
        let start = Instant::now();
        let mut timer = WaitTimer::since(start);
        let mut has_slept = false;
        loop {
            if let Some(value) = ready(self) {
                return Ok(value);
            }
            // MPI may take a message in at one probe and report it only at the next. So a sleep is
            // followed by two probes.
            let has_received = self.wire.with(Wire::receive_piece)?;
            if has_received || has_slept {
                has_slept = false;
                continue;
            }
            let limit = self.world.config().stuck_after;
            if let Some(slow) = awaited.take_if(|_| !limit.is_zero() && timer.waited() >= limit) {
                let own = self.roster.rank;
                let revision = self.world.revision();
                let slow = match slow {
                    Awaited::Rank(rank) => format!("rank {rank}"),
                    Awaited::Senders => "messages that other ranks have begun to send".into(),
                };
                self.world.warn(&format!(
                    "rank {own} has waited over {limit:?} for {slow} at revision {revision}"
                ));
                self.world.write_outputs_now();
            }
            let is_sending = self.wire.with(|wire| wire.is_sending());
            has_slept = self.pacer.pause(start, is_sending);
        }
    }

    pub fn has_heard_of_failure(&self) -> bool {
        self.heard_failure.is_some()
    }

    /// See [`Transport::recruiter`].
    pub fn recruiting_job(&self, recruits: usize) -> Box<dyn FnOnce() -> Result + Send> {
        self.wire.with(|wire| wire.recruiting_job(recruits))
    }

    /// Makes the recruits reachable. They take part in the run only after [`Self::set_ranks`].
    pub fn connect_recruits(&mut self) -> Result {
        self.wire.with(Wire::connect_recruits)
    }

    pub fn set_ranks(&mut self, ranks: usize) {
        self.roster.ranks = ranks;
        // The recruits count from 0.
        self.exchanges = 0;
        self.wire.with(|wire| wire.set_ranks(ranks));
    }

    /// Tells recruits that the run has ended without them.
    pub fn dismiss(&mut self, recruits: Range<usize>) -> Result {
        let message = "the run ended before this rank joined".into();
        let failure = Some(RemoteFailure { kind: ErrorKind::NotNeeded, message });
        let goodbye = encode(&Goodbye { failure, value: Vec::new(), capture: Vec::new() })?;
        for recruit in recruits {
            self.wire.with(|wire| wire.send(recruit, Channel::Goodbye, goodbye.clone()))?;
        }
        Ok(())
    }

    /// Tells the other ranks, once, that nothing more will come from this one. If the transport
    /// fails, as it may on the wrong thread, the next call goes on with the same goodbye.
    pub fn send_goodbye(&mut self, failure: Option<&Error>, value: Vec<u8>) -> Result {
        if let Some(siblings) = &self.siblings {
            siblings.leave();
        }
        self.stops = None;
        let mut departure = match self.departure.take() {
            Some(departure) => departure,
            None => self.prepare_departure(failure, value)?,
        };
        let mut result = Ok(());
        departure.untold.retain(|&to| match self.send_goodbye_to(to, &departure.goodbye) {
            Ok(()) => false,
            Err(error) => {
                result = Err(error);
                true
            }
        });
        self.departure = Some(departure);
        result?;
        self.wire.with(Wire::receive_all)
    }

    fn prepare_departure(&self, failure: Option<&Error>, value: Vec<u8>) -> Result<Departure> {
        let own_failure = failure.map(|error| RemoteFailure {
            kind: error.kind(),
            message: format!("rank {}: {error}", self.roster.rank),
        });
        let failure = self.heard_failure.clone().or(own_failure);
        Ok(Departure {
            goodbye: Goodbye { failure, value, capture: Vec::new() },
            untold: try_collect(self.wire.with(|wire| wire.other_ranks()))?,
        })
    }

    fn send_goodbye_to(&self, to: usize, goodbye: &Goodbye) -> Result {
        let capture = match self.world.recorder() {
            Some(recorder) if to == 0 => recorder.export_capture(),
            _ => Vec::new(),
        };
        let message = encode(&Goodbye { capture, ..goodbye.clone() })?;
        self.wire.with(|wire| wire.send(to, Channel::Goodbye, message))
    }

    /// Waits for the goodbyes of all other ranks, after which nothing is on its way here.
    pub fn receive_goodbyes(&mut self) -> Result<Vec<Goodbye>> {
        if let Some(siblings) = &self.siblings {
            siblings.announce_closing();
        }
        self.pacer.set_standby(true);
        let others = self.wire.with(|wire| wire.other_ranks());
        let goodbyes = try_collect_results(others.map(|from| self.receive_goodbye(from)));
        if goodbyes.is_err() {
            // A second goodbye says that this rank has stopped listening.
            let _ = self.wire.with(|wire| wire.send_to_others(Channel::Goodbye, &[]));
        }
        goodbyes
    }

    fn receive_goodbye(&mut self, from: usize) -> Result<Goodbye> {
        let goodbye: Goodbye = decode(&self.receive(from, Channel::Goodbye)?)?;
        if let Some(recorder) = self.world.recorder() {
            recorder.import_capture(&goodbye.capture);
        }
        Ok(goodbye)
    }

    /// After all goodbyes: waits until nothing is on its way out, or a rank has stopped listening.
    pub fn flush(&mut self) -> Result {
        let is_over = |wire: &mut Wire| {
            !wire.is_sending()
                || wire.other_ranks().any(|rank| !wire.inbox(rank, Channel::Goodbye).is_empty())
        };
        self.wait(None, |this| this.wire.with(is_over).then_some(()))
    }
}
