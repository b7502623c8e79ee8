//! Rounds in which every rank takes part, in the same order on all of them.
//!
//! A round's small notes go up a tree to rank 0 and down again to everyone, so no rank talks to
//! more than a few, and each knows who below it is late. Its parcels, which hold the bulk, go
//! straight to the ranks that need them.

use super::connection::{Connection, Goodbye};
use super::growth::Growth;
use super::siblings::Siblings;
use super::wire::{Channel, Traffic};
use super::{Roster, Transport};
use crate::fallible::{deserialize_list, try_collect, try_collect_results, try_extend_from_slice};
use crate::world::State;
use crate::{Error, ErrorKind, Result};
use postcard::ser_flavors::Flavor;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

/// The most ranks that report to one. A thousand ranks are then five levels deep.
const BRANCHES: usize = 4;

/// Bytes, and the rank that they go to or came from.
pub(crate) type PeerMessage = (usize, Vec<u8>);

/// Bytes that grow without aborting.
struct Encoded(Vec<u8>);

impl Flavor for Encoded {
    type Output = Vec<u8>;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.try_reserve(bytes.len()).map_err(|_| postcard::Error::SerializeBufferFull)?;
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
}

fn out_of_memory() -> Error {
    crate::fallible::release_reserve();
    Error::new(ErrorKind::OutOfResources, "out of memory for a message between ranks")
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::serialize_with_flavor(value, Encoded(Vec::new())).map_err(|error| match error {
        postcard::Error::SerializeBufferFull => out_of_memory(),
        _ => Error::wrong_state(format!("cannot encode: {error}")),
    })
}

/// A list that grows with the model must be a [`List`], or be marked with [`deserialize_list`].
///
/// [`List`]: crate::fallible::List
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    decode_first(bytes).map(|(value, _)| value)
}

/// Also gives the bytes that follow.
fn decode_first<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8])> {
    postcard::take_from_bytes(bytes).map_err(|error| match error {
        // This is all that is left of the error of a list that was refused memory.
        postcard::Error::SerdeDeCustom => out_of_memory(),
        _ => Error::wrong_state(format!("another rank's message is garbled: {error}")),
    })
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    rank: usize,
    note: T,
    /// The ranks that get a parcel from this one.
    #[serde(deserialize_with = "deserialize_list")]
    addressees: Vec<usize>,
}

/// This rank's connection to the others. In a single process it has none, and rounds cost nothing.
#[derive(Default)]
pub(crate) struct Communicator {
    pub(super) connection: Option<Connection>,
    pub(super) growth: Growth,
    /// What the connection had counted when it was closed.
    last_traffic: Traffic,
}

impl Communicator {
    pub fn new(transport: Box<dyn Transport>, world: &Arc<State>) -> Result<Self> {
        Ok(Self {
            connection: Some(Connection::new(transport, Arc::clone(world))?),
            ..Self::default()
        })
    }

    pub fn roster(&self) -> Roster {
        self.connection.as_ref().map_or(Roster::ALONE, |connection| connection.roster)
    }

    pub fn rank(&self) -> usize {
        self.roster().rank
    }

    pub fn is_alone(&self) -> bool {
        self.roster().ranks == 1
    }

    pub fn traffic(&self) -> Traffic {
        let open = |connection: &Connection| connection.wire.with(|wire| wire.traffic);
        self.connection.as_ref().map_or(self.last_traffic, open)
    }

    pub fn set_standby(&mut self, on_standby: bool) {
        self.connection.iter_mut().for_each(|connection| connection.pacer.on_standby = on_standby);
    }

    /// This rank's vote on stopping. A request that the World keeps for other communicators is none.
    pub fn wants_stop(&self, world: &State) -> bool {
        world.is_stopping() || (self.roster().max_ranks > 1 && world.stop_is_proposed())
    }

    /// Gives every rank's note, in order of rank. `purpose` catches ranks that are out of step.
    pub fn all_gather<T: Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        note: T,
    ) -> Result<Vec<T>> {
        Ok(self.round(purpose, note, Vec::new())?.0)
    }

    /// Sends each parcel to its rank, and gives those for this one, in order of rank.
    pub fn exchange(
        &mut self,
        purpose: &str,
        parcels: Vec<PeerMessage>,
    ) -> Result<Vec<PeerMessage>> {
        Ok(self.round(purpose, (), parcels)?.1)
    }

    /// [`Self::all_gather`] and [`Self::exchange`] in one. There is at most one parcel for each rank.
    pub fn round<T: Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        note: T,
        parcels: Vec<PeerMessage>,
    ) -> Result<(Vec<T>, Vec<PeerMessage>)> {
        let Some(connection) =
            self.connection.as_mut().filter(|connection| connection.roster.ranks > 1)
        else {
            return Ok((vec![note], parcels));
        };
        connection.siblings.iter().for_each(Siblings::note_use);
        let (rank, mut own) = (connection.roster.rank, None);
        let entry =
            Entry { rank, note, addressees: try_collect(parcels.iter().map(|parcel| parcel.0))? };
        for (to, bytes) in parcels {
            if to == rank {
                own = Some(bytes);
            } else {
                connection.send(to, Channel::Bulk, bytes)?;
            }
        }
        let entries = all_gather_entries(connection, purpose, entry)?;
        let senders = entries.iter().filter(|entry| entry.addressees.contains(&rank));
        let fetch = |from| match own.take_if(|_| from == rank) {
            Some(bytes) => Ok((from, bytes)),
            None => Ok((from, connection.receive(from, Channel::Bulk)?)),
        };
        let parcels = try_collect_results(senders.map(|entry| entry.rank).map(fetch))?;
        Ok((try_collect(entries.into_iter().map(|entry| entry.note))?, parcels))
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
        self.connection.as_mut().map_or(Ok(()), Connection::poll)
    }

    fn connected(&mut self) -> Result<&mut Connection> {
        self.connection.as_mut().ok_or_else(|| Error::wrong_state("there are no other ranks"))
    }

    /// Ends every other rank's run with this error, without waiting for them.
    pub fn abandon(&mut self, failure: &Error) {
        // If the transport fails too, the host is about to get the first error anyway.
        let _ = self
            .connection
            .as_mut()
            .map(|connection| connection.send_goodbye(Some(failure), Vec::new()));
    }

    /// A last round of setting up, in which the ranks agree on a name for this communicator.
    pub fn agree_on_id(&mut self, purpose: &str) -> Result {
        let name = self.all_gather(purpose, RandomState::new().hash_one(()))?[0];
        self.connection.iter_mut().for_each(|connection| connection.set_id(name));
        Ok(())
    }

    /// Leaves a run before it has begun. The error stays the one to give, whatever others answer.
    pub fn refuse(mut self, failure: &Error) {
        self.abandon(failure);
        drop(self.close(&()));
    }

    /// Waits until every rank has left, and gives the notes of the others, or the first failure.
    pub fn close<T: Serialize + DeserializeOwned>(&mut self, note: &T) -> Result<Vec<T>> {
        let Some(mut connection) = self.connection.take() else { return Ok(Vec::new()) };
        let goodbyes = connection
            .send_goodbye(None, encode(note)?)
            .and_then(|()| connection.receive_goodbyes());
        self.last_traffic = connection.wire.with(|wire| wire.traffic);
        std::mem::take(&mut self.growth).end(connection)?;
        let note = |goodbye: Goodbye| match goodbye.failure {
            Some((kind, message)) => Err(Error::new(kind, message)),
            None => decode(&goodbye.note),
        };
        try_collect_results(goodbyes?.into_iter().map(note))
    }
}

/// Gives every rank's entry, in order of rank.
fn all_gather_entries<T: Serialize + DeserializeOwned>(
    connection: &mut Connection,
    purpose: &str,
    own: Entry<T>,
) -> Result<Vec<Entry<T>>> {
    let Roster { rank, ranks, .. } = connection.roster;
    let below = Vec::from_iter((rank * BRANCHES + 1..ranks).take(BRANCHES));
    // This rank's entry, those of each branch below it, and then all others.
    let mut parts = vec![encode(&own)?];
    // The last to be heard by rank 0 need not be waited for to be told of all others. With two
    // ranks that halves a round.
    let told_early = below.last().copied().filter(|_| rank == 0);
    for &from in &below {
        if Some(from) == told_early {
            send_entries(connection, (from, Channel::Down), purpose, &parts)?;
        }
        parts.push(receive_entries(connection, (from, Channel::Up), purpose)?);
    }
    if let Some(above) = rank.checked_sub(1).map(|earlier| earlier / BRANCHES) {
        send_entries(connection, (above, Channel::Up), purpose, &parts)?;
        parts.push(receive_entries(connection, (above, Channel::Down), purpose)?);
    }
    for (&to, theirs) in below.iter().zip(1..).filter(|&(&to, _)| Some(to) != told_early) {
        let news = parts[..theirs].iter().chain(&parts[theirs + 1..]);
        send_entries(connection, (to, Channel::Down), purpose, news)?;
    }

    let mut entries = Vec::new();
    entries.try_reserve_exact(ranks)?;
    entries.push(own);
    for mut rest in parts[1..].iter().map(Vec::as_slice) {
        while !rest.is_empty() {
            let (entry, later) = decode_first(rest)?;
            entries.push(entry);
            rest = later;
        }
    }
    entries.sort_unstable_by_key(|entry| entry.rank);
    Ok(entries)
}

fn send_entries<'a>(
    connection: &mut Connection,
    (to, channel): (usize, Channel),
    purpose: &str,
    parts: impl IntoIterator<Item = &'a Vec<u8>>,
) -> Result {
    let mut message = encode(&purpose)?;
    parts.into_iter().try_for_each(|part| try_extend_from_slice(&mut message, part))?;
    connection.send(to, channel, message)
}

/// Gives the entries that a rank tells, if they are for the same purpose.
fn receive_entries(
    connection: &mut Connection,
    (from, channel): (usize, Channel),
    ours: &str,
) -> Result<Vec<u8>> {
    let mut message = connection.receive(from, channel)?;
    let (theirs, entries) = decode_first::<&str>(&message)?;
    if theirs != ours {
        return Err(Error::wrong_state(format!(
            "the ranks are out of step: rank {} is at {ours:?} and rank {from} at {theirs:?}",
            connection.roster.rank
        )));
    }
    let head = message.len() - entries.len();
    message.drain(..head);
    Ok(message)
}
