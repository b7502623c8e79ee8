//! Rounds in which every rank takes part, in the same order on all of them.
//!
//! A round's small notes go up a tree to rank 0 and down again to everyone, so no rank talks to
//! more than a few, and each knows who below it is late. Its parcels, which hold the bulk, go
//! straight to the ranks that need them.

use super::growth::Growth;
use super::mailbox::{Channel, Mailbox};
use super::{Roster, Transport};
use crate::world::State;
use crate::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The most ranks that report to one. A thousand ranks are then five levels deep.
const BRANCHES: usize = 4;

/// Bytes, and the rank that they go to or came from.
pub(crate) type Parcel = (usize, Vec<u8>);

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(value)
        .map_err(|error| Error::wrong_state(format!("cannot encode: {error}")))
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    decode_first(bytes).map(|(value, _)| value)
}

/// Also gives the bytes that follow.
fn decode_first<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8])> {
    postcard::take_from_bytes(bytes)
        .map_err(|error| Error::wrong_state(format!("another rank's message is garbled: {error}")))
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    rank: usize,
    note: T,
    /// The ranks that get a parcel from this one.
    addressees: Vec<usize>,
}

/// This rank's connection to the others. In a single process it has none, and rounds cost nothing.
#[derive(Default)]
pub(crate) struct Link {
    pub(super) mailbox: Option<Mailbox>,
    pub(super) growth: Growth,
}

impl Link {
    pub fn new(transport: Box<dyn Transport>, world: &Arc<State>) -> Result<Self> {
        Ok(Self {
            mailbox: Some(Mailbox::new(transport, Arc::clone(world))?),
            growth: Growth::Idle,
        })
    }

    pub fn roster(&self) -> Roster {
        self.mailbox.as_ref().map_or(Roster::ALONE, |mailbox| mailbox.roster)
    }

    pub fn rank(&self) -> usize {
        self.roster().rank
    }

    pub fn is_alone(&self) -> bool {
        self.roster().ranks == 1
    }

    /// The bytes and the messages that this rank has sent.
    pub fn traffic(&self) -> (u64, u64) {
        self.mailbox.as_ref().map_or((0, 0), |mailbox| (mailbox.bytes_sent, mailbox.messages_sent))
    }

    pub fn set_standby(&mut self, on_standby: bool) {
        self.mailbox.iter_mut().for_each(|mailbox| mailbox.on_standby = on_standby);
    }

    /// Gives every rank's note, in order of rank. `purpose` catches ranks that are out of step.
    pub fn share<T: Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        note: T,
    ) -> Result<Vec<T>> {
        Ok(self.round(purpose, note, Vec::new())?.0)
    }

    /// Sends each parcel to its rank, and gives those for this one, in order of rank.
    pub fn exchange(&mut self, purpose: &str, parcels: Vec<Parcel>) -> Result<Vec<Parcel>> {
        Ok(self.round(purpose, (), parcels)?.1)
    }

    /// [`Self::share`] and [`Self::exchange`] in one. There is at most one parcel for each rank.
    pub fn round<T: Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        note: T,
        parcels: Vec<Parcel>,
    ) -> Result<(Vec<T>, Vec<Parcel>)> {
        let Some(mailbox) = self.mailbox.as_mut().filter(|mailbox| mailbox.roster.ranks > 1) else {
            return Ok((vec![note], parcels));
        };
        let (rank, mut own) = (mailbox.roster.rank, None);
        let entry =
            Entry { rank, note, addressees: parcels.iter().map(|parcel| parcel.0).collect() };
        for (to, bytes) in parcels {
            if to == rank {
                own = Some(bytes);
            } else {
                mailbox.send(to, Channel::Parcel, bytes)?;
            }
        }
        let entries = circulate(mailbox, purpose, entry)?;
        let senders = entries.iter().filter(|entry| entry.addressees.contains(&rank));
        let fetch = |from| match own.take_if(|_| from == rank) {
            Some(bytes) => Ok((from, bytes)),
            None => Ok((from, mailbox.receive(from, Channel::Parcel)?)),
        };
        let parcels = senders.map(|entry| entry.rank).map(fetch).collect::<Result<_>>()?;
        Ok((entries.into_iter().map(|entry| entry.note).collect(), parcels))
    }

    /// Begins to send bytes to a rank that expects them, outside any round.
    pub fn send(&mut self, to: usize, bytes: Vec<u8>) -> Result {
        self.connected()?.send(to, Channel::Direct, bytes)
    }

    /// Waits for what a rank gave to [`Self::send`].
    pub fn receive(&mut self, from: usize) -> Result<Vec<u8>> {
        self.connected()?.receive(from, Channel::Direct)
    }

    /// Moves messages along while this rank does other work.
    pub fn poll(&mut self) -> Result {
        self.mailbox.as_mut().map_or(Ok(()), Mailbox::poll)
    }

    fn connected(&mut self) -> Result<&mut Mailbox> {
        self.mailbox.as_mut().ok_or_else(|| Error::wrong_state("there are no other ranks"))
    }

    /// Ends every other rank's run with this error, without waiting for them.
    pub fn abandon(&mut self, failure: &Error) {
        // If the transport fails too, the host is about to get the first error anyway.
        let _ = self.mailbox.as_mut().map(|mailbox| mailbox.say_goodbye(Some(failure), Vec::new()));
    }

    /// A last round of setting up, in which the ranks agree on a name for this link.
    pub fn christen(&mut self, purpose: &str) -> Result {
        let name = self
            .share(purpose, std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()))?
            [0];
        if let Some(mailbox) = &mut self.mailbox {
            mailbox.name = Some(name);
            mailbox.world.links.with(|links| links.push(name));
        }
        Ok(())
    }

    pub fn name(&self) -> Option<u64> {
        self.mailbox.as_ref()?.name
    }

    /// Tells the other ranks that this one is about to wait for them to close the link `name`. One
    /// that is waiting for it here instead then gets an error, where both would wait for ever.
    pub fn announce_closing(&mut self, name: u64) -> Result {
        let Some(mailbox) = self.mailbox.as_mut().filter(|mailbox| mailbox.name != Some(name))
        else {
            return Ok(());
        };
        mailbox.others().try_for_each(|to| mailbox.send(to, Channel::Closing, encode(&name)?))?;
        mailbox.poll()
    }

    /// Leaves a run before it has begun. The error stays the one to give, whatever others answer.
    pub fn refuse(mut self, failure: &Error) {
        self.abandon(failure);
        drop(self.close(&()));
    }

    /// Waits until every rank has left, and gives the notes of the others, or the first failure.
    pub fn close<T: Serialize + DeserializeOwned>(&mut self, note: &T) -> Result<Vec<T>> {
        let Some(mut mailbox) = self.mailbox.take() else { return Ok(Vec::new()) };
        let goodbyes =
            mailbox.say_goodbye(None, encode(note)?).and_then(|()| mailbox.hear_goodbyes());
        std::mem::take(&mut self.growth).end(mailbox)?;
        let note = |goodbye: super::mailbox::Goodbye| match goodbye.failure {
            Some((kind, message)) => Err(Error::new(kind, message)),
            None => decode(&goodbye.note),
        };
        goodbyes?.into_iter().map(note).collect()
    }
}

/// Gives every rank's entry, in order of rank.
fn circulate<T: Serialize + DeserializeOwned>(
    mailbox: &mut Mailbox,
    purpose: &str,
    own: Entry<T>,
) -> Result<Vec<Entry<T>>> {
    let Roster { rank, ranks, .. } = mailbox.roster;
    let below = (rank * BRANCHES + 1..ranks).take(BRANCHES);
    let mut bytes = encode(&own)?;
    for from in below.clone() {
        let message = mailbox.receive(from, Channel::Up)?;
        let (theirs, entries) = decode_first::<String>(&message)?;
        if theirs != purpose {
            return Err(Error::wrong_state(format!(
                "the ranks are out of step: rank {rank} is at {purpose:?} and rank {from} at \
                 {theirs:?}"
            )));
        }
        bytes.extend_from_slice(entries);
    }
    if let Some(above) = rank.checked_sub(1).map(|earlier| earlier / BRANCHES) {
        mailbox.send(above, Channel::Up, [encode(&purpose)?, bytes].concat())?;
        bytes = mailbox.receive(above, Channel::Down)?;
    }
    below.into_iter().try_for_each(|to| mailbox.send(to, Channel::Down, bytes.clone()))?;

    let (mut entries, mut rest) = (Vec::<Entry<T>>::with_capacity(ranks), &bytes[..]);
    while !rest.is_empty() {
        let (entry, later) = decode_first(rest)?;
        entries.push(entry);
        rest = later;
    }
    entries.sort_unstable_by_key(|entry| entry.rank);
    Ok(entries)
}
