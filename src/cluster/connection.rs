//! Waiting for another rank's message, and leaving the run.
//!
//! A rank that fails or shuts down says goodbye to all others, as its last message. Whoever waits
//! for that rank then gets its error, so no failure leaves another rank waiting.

use super::polling::PollPacer;
use super::siblings::Siblings;
use super::wire::{Channel, Wire};
use super::{Roster, Transport, decode, encode};
use crate::fallible::{deserialize_list, try_collect, try_collect_results};
use crate::sync::{Monitor, WaitTimer};
use crate::trace::Activity;
use crate::world::{SharedStops, State};
use crate::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Instant;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Goodbye {
    /// Why the rank left, with the number of the rank where that began.
    pub failure: Option<(ErrorKind, String)>,
    pub note: Vec<u8>,
    /// For rank 0 alone: what the rank has recorded of the run.
    #[serde(deserialize_with = "deserialize_list")]
    pub recording: Vec<u8>,
}

/// What ends a wait for a rank.
enum Answer {
    Message(Vec<u8>),
    Goodbye(Vec<u8>),
    ClosingAnotherCommunicator,
}

pub(super) struct Connection {
    /// Shared with the siblings.
    pub wire: Arc<Monitor<Wire>>,
    pub roster: Roster,
    pub world: Arc<State>,
    pub pacer: PollPacer,
    /// Once the communicator has a name.
    pub siblings: Option<Siblings>,
    /// Until this rank leaves.
    stops: Option<SharedStops>,
    /// Another rank's failure, which this one passes on in place of its own.
    heard: Option<(ErrorKind, String)>,
    /// This rank's goodbye, once it has left, and the ranks that have yet to be sent it.
    parting: Option<(Goodbye, Vec<usize>)>,
}

impl Connection {
    pub fn new(transport: Box<dyn Transport>, world: Arc<State>) -> Result<Self> {
        let roster = transport.roster();
        roster.check()?;
        world.recorder().inspect(|recorder| recorder.set_rank(roster.rank, roster.max_ranks));
        Ok(Self {
            wire: Arc::new(Monitor::new(Wire::new(transport, roster)?)),
            stops: (roster.max_ranks > 1).then(|| SharedStops::new(&world)),
            roster,
            world,
            pacer: PollPacer::new(),
            siblings: None,
            heard: None,
            parting: None,
        })
    }

    pub fn set_id(&mut self, name: u64) {
        self.siblings = Some(Siblings::join(name, &self.world, &self.wire));
    }

    pub fn send(&mut self, to: usize, channel: Channel, message: Vec<u8>) -> Result {
        if self.parting.is_some() {
            return Err(Error::wrong_state("this rank has left the run"));
        }
        self.wire.with(|wire| wire.send(to, channel, message))
    }

    /// Moves messages along while this rank does other work.
    pub fn poll(&mut self) -> Result {
        self.pacer.poll_if_cheap(|| self.wire.with(Wire::receive_all)).unwrap_or(Ok(()))
    }

    /// Waits for a rank's next message on a channel, or for its goodbye.
    pub fn receive(&mut self, from: usize, channel: Channel) -> Result<Vec<u8>> {
        let arrived = |connection: &Self| {
            let answer = connection.wire.with(|wire| match wire.inbox(from, channel).pop_front() {
                Some(message) => Some(Answer::Message(message)),
                None => wire.inbox(from, Channel::Goodbye).front().cloned().map(Answer::Goodbye),
            });
            let crossed = |siblings: &&Siblings| siblings.wait_for_us(from);
            answer.or_else(|| {
                connection
                    .siblings
                    .as_ref()
                    .filter(crossed)
                    .map(|_| Answer::ClosingAnotherCommunicator)
            })
        };
        // Any rank may be what holds up the way down, and is named on the way up. Only rank 0 has
        // nobody above it to do that.
        let suspect = !matches!(channel, Channel::Down) || self.roster.rank == 1;
        let failure = match self.wait(suspect.then_some(from), arrived)? {
            Answer::Message(message) => return Ok(message),
            Answer::Goodbye(goodbye) => decode::<Goodbye>(&goodbye)?.failure,
            Answer::ClosingAnotherCommunicator => None,
        };
        let early = || (ErrorKind::WrongState, format!("rank {from} has shut a space down"));
        let (kind, message) = self.heard.insert(failure.unwrap_or_else(early));
        Err(Error::new(*kind, message.clone()))
    }

    /// A slow rank is named in the log, once, and is waited for as long as it takes.
    fn wait<T>(&mut self, rank: Option<usize>, ready: impl Fn(&Self) -> Option<T>) -> Result<T> {
        let _waiting = self.world.doing(Activity::RankWait);
        let (start, mut unnamed, mut slept) = (Instant::now(), rank, false);
        let mut timer = WaitTimer::since(start);
        loop {
            if let Some(value) = ready(self) {
                return Ok(value);
            }
            // MPI may take a message in at one probe and report it only at the next.
            if self.wire.with(Wire::receive_piece)? | std::mem::take(&mut slept) {
                continue;
            }
            let limit = self.world.config().stuck_after;
            if let Some(slow) = unnamed.take_if(|_| !limit.is_zero() && timer.waited() >= limit) {
                let (own, revision) = (self.roster.rank, self.world.revision());
                self.world.warn(&format!(
                    "rank {own} has waited over {limit:?} for rank {slow} at revision {revision}"
                ));
                self.world.write_outputs_now();
            }
            let is_sending = self.wire.with(|wire| wire.transport.is_sending());
            slept = self.pacer.pause(start, is_sending);
        }
    }

    pub fn has_heard_of_failure(&self) -> bool {
        self.heard.is_some()
    }

    /// Tells the other ranks, once, that nothing more will come from this one. If the transport
    /// fails, as it may on the wrong thread, the next call goes on with the same goodbye.
    pub fn send_goodbye(&mut self, failure: Option<&Error>, note: Vec<u8>) -> Result {
        self.siblings.iter().for_each(Siblings::leave);
        drop(self.stops.take());
        let own =
            failure.map(|error| (error.kind(), format!("rank {}: {error}", self.roster.rank)));
        let (goodbye, mut untold) = match self.parting.take() {
            Some(parting) => parting,
            None => (
                Goodbye { failure: self.heard.clone().or(own), note, recording: Vec::new() },
                try_collect(self.wire.with(|wire| wire.others()))?,
            ),
        };
        let mut sent = Ok(());
        untold.retain(|&to| {
            let recorder = self.world.recorder().filter(|_| to == 0);
            let recording = recorder.map_or(Vec::new(), |recorder| recorder.export_recording());
            let message = encode(&Goodbye { recording, ..goodbye.clone() });
            let told = message.and_then(|message| self.send(to, Channel::Goodbye, message));
            told.map_err(|why| sent = Err(why)).is_err()
        });
        self.parting = Some((goodbye, untold));
        sent.and_then(|()| self.wire.with(Wire::receive_all))
    }

    /// Waits for the goodbyes of all other ranks, after which nothing is on its way here.
    pub fn receive_goodbyes(&mut self) -> Result<Vec<Goodbye>> {
        self.siblings.iter().for_each(Siblings::announce_closing);
        self.pacer.on_standby = true;
        let mut others = self.wire.with(|wire| wire.others());
        let hear = |from| {
            let goodbye: Goodbye = decode(&self.receive(from, Channel::Goodbye)?)?;
            self.world.recorder().inspect(|recorder| recorder.import_recording(&goodbye.recording));
            Ok(goodbye)
        };
        let goodbyes = try_collect_results(others.clone().map(hear));
        if goodbyes.is_err() {
            // A second goodbye says that this rank has stopped listening.
            let _ = self
                .wire
                .with(|wire| others.try_for_each(|to| wire.send(to, Channel::Goodbye, Vec::new())));
        }
        goodbyes
    }

    /// After all goodbyes: waits until nothing is on its way out, or a rank has stopped listening.
    pub fn flush(&mut self) -> Result {
        let over = |wire: &mut Wire| {
            !wire.transport.is_sending()
                || wire.others().any(|rank| !wire.inbox(rank, Channel::Goodbye).is_empty())
        };
        self.wait(None, |connection| connection.wire.with(over).then_some(()))
    }
}
