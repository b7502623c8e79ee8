//! What the layers above use to talk to the other ranks.

use super::collective;
use super::connection::Connection;
use super::encoding::{decode, encode};
use super::exchange;
use super::growth::Growth;
use super::transport::{Roster, Transport};
use super::wire::{Channel, PeerMessage, Traffic};
use crate::fallible::{List, try_collect_results, try_extend};
use crate::world::State;
use crate::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

/// One rank's place among the ranks of a run, like a communicator of MPI.
///
/// Every rank must make the *collective* calls, and in the same order. Their `purpose` names the
/// call, so that ranks which are out of step get an error. The default communicator is that of a
/// single process, where such calls cost nothing.
#[derive(Default)]
pub(crate) struct Communicator {
    /// There is none in a single process, or once the communicator is closed.
    connection: Option<Connection>,
    growth: Growth,
    /// This is a recruit that has yet to learn whether the others admit it.
    awaits_welcome: bool,
    /// What the connection had counted when it was closed.
    final_traffic: Traffic,
}

impl Communicator {
    pub fn new(transport: Box<dyn Transport>, world: &Arc<State>) -> Result<Self> {
        let connection = Connection::new(transport, Arc::clone(world))?;
        let awaits_welcome = connection.roster().is_recruit;
        Ok(Self { connection: Some(connection), awaits_welcome, ..Self::default() })
    }

    /// Collective, and the last step of setting up. The ranks agree on an id that tells this
    /// communicator from the others of their processes.
    pub fn agree_on_id(&mut self, purpose: &str) -> Result {
        let id = self.of_rank_0(purpose, RandomState::new().hash_one(()))?;
        self.set_id(id);
        Ok(())
    }

    fn set_id(&mut self, id: u64) {
        if let Some(connection) = &mut self.connection {
            connection.set_id(id);
        }
    }

    pub fn roster(&self) -> Roster {
        self.connection.as_ref().map_or(Roster::ALONE, Connection::roster)
    }

    pub fn rank(&self) -> usize {
        self.roster().rank
    }

    pub fn is_alone(&self) -> bool {
        self.roster().ranks == 1
    }

    pub fn traffic(&self) -> Traffic {
        self.connection.as_ref().map_or(self.final_traffic, Connection::traffic)
    }

    /// A rank on standby has no work of its own, and so sleeps sooner when it waits.
    pub fn set_standby(&mut self, on_standby: bool) {
        if let Some(connection) = &mut self.connection {
            connection.set_standby(on_standby);
        }
    }

    /// This rank's vote on stopping. A World with several ranks holds a stop request back until
    /// they agree on it, and such a request counts only for a communicator that has ranks to ask.
    pub fn wants_stop(&self, world: &State) -> bool {
        world.is_stopping() || (self.roster().max_ranks > 1 && world.stop_is_proposed())
    }

    /// The connection, if there are other ranks to talk to.
    #[inline]
    fn in_company(&mut self) -> Option<&mut Connection> {
        self.connection.as_mut().filter(|connection| connection.roster().ranks > 1)
    }

    /// Collective. Gives every rank the same combination of all values. `combine` gets the value of
    /// some ranks, and that of the ranks which follow them.
    #[inline]
    pub fn all_reduce<T: Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        value: T,
        combine: impl Fn(T, T) -> Result<T>,
    ) -> Result<T> {
        match self.in_company() {
            Some(connection) => collective::all_reduce(connection, purpose, value, combine),
            None => Ok(value),
        }
    }

    /// Collective. Whether something is true on any rank.
    pub fn any(&mut self, purpose: &str, is_true: bool) -> Result<bool> {
        self.all_reduce(purpose, is_true, |one, other| Ok(one || other))
    }

    /// Collective. Gives the sum of all ranks' numbers, which wraps around.
    pub fn sum(&mut self, purpose: &str, number: u64) -> Result<u64> {
        self.all_reduce(purpose, number, |one, other| Ok(one.wrapping_add(other)))
    }

    /// Collective. Gives the sum of the numbers of all lower ranks.
    pub fn sum_of_lower_ranks(&mut self, purpose: &str, number: u64) -> Result<u64> {
        let Some(connection) = self.in_company() else { return Ok(0) };
        collective::sum_of_lower_ranks(connection, purpose, number)
    }

    /// Collective. Gives the value of rank 0.
    pub fn of_rank_0<T: Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        value: T,
    ) -> Result<T> {
        self.all_reduce(purpose, value, |first, _| Ok(first))
    }

    /// Collective. Gives the items of all ranks, in order of rank.
    pub fn concatenate<T: Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        items: Vec<T>,
    ) -> Result<Vec<T>> {
        let all = self.all_reduce(purpose, List(items), |List(mut all), List(later)| {
            try_extend(&mut all, later).map(|()| List(all))
        });
        Ok(all?.0)
    }

    /// Collective. Gives every rank's value, in order of rank. Its cost to each rank grows with
    /// their number, so it is not for what happens in every tick.
    pub fn all_gather<T: Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        value: T,
    ) -> Result<Vec<T>> {
        match self.in_company() {
            Some(connection) => collective::all_gather(connection, purpose, value),
            None => Ok(vec![value]),
        }
    }

    /// Collective. Gives every rank the same outcome of a step that may fail on some. The inner
    /// result is every rank's value, or else the error of the lowest rank that has one.
    pub fn agree<T: Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        own: Result<T>,
    ) -> Result<Result<Vec<T>>> {
        // An error's payload cannot be sent, so rank 0 keeps its own error whole.
        let own_on_rank_0 = own.as_ref().err().filter(|_| self.rank() == 0).cloned();
        let sendable = own.map_err(|error| (error.kind(), error.to_string()));
        let all: std::result::Result<_, _> =
            self.all_gather(purpose, sendable)?.into_iter().collect();
        Ok(all
            .map_err(|(kind, message)| own_on_rank_0.unwrap_or_else(|| Error::new(kind, message))))
    }

    /// Collective. Sends each message to its rank, and gives those for this one, in order of rank.
    /// There is at most one message for each rank.
    pub fn exchange(
        &mut self,
        purpose: &str,
        outgoing: Vec<PeerMessage>,
    ) -> Result<Vec<PeerMessage>> {
        let Some(connection) = self.in_company() else { return Ok(outgoing) };
        exchange::exchange(connection, purpose, outgoing)
    }

    /// Collective. As [`Self::exchange`], where every rank knows the ascending `senders` of its
    /// messages from an earlier one. It waits only for those.
    pub fn reply(
        &mut self,
        outgoing: Vec<PeerMessage>,
        mut senders: impl Iterator<Item = usize>,
    ) -> Result<Vec<PeerMessage>> {
        let Some(connection) = self.in_company() else { return Ok(outgoing) };
        exchange::reply(connection, outgoing, &mut senders)
    }

    /// Begins to send bytes to one rank, which must expect them.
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

    /// Collective. Begins to double the ranks, which must be below their limit.
    pub fn recruit(&mut self) -> Result {
        let Some(connection) = &mut self.connection else { return Ok(()) };
        self.growth.begin(connection)
    }

    /// Waits for this rank's recruiter to end, but no longer than `timeout`. It gives false if no
    /// recruits can be expected any more.
    pub fn wait_for_recruiter(&mut self, timeout: Duration) -> bool {
        self.growth.wait_for_recruiter(timeout)
    }

    /// Collective. Whether the recruits are ready on every rank.
    pub fn has_recruits(&mut self) -> Result<bool> {
        let Some(connection) = &mut self.connection else { return Ok(false) };
        self.growth.has_recruits(connection)
    }

    /// Collective. Takes the recruits in, and has rank 0 send each of them `welcome`.
    pub fn admit(&mut self, welcome: &impl Serialize) -> Result {
        let Some(connection) = &mut self.connection else { return Ok(()) };
        let id_and_welcome = (connection.id(), welcome);
        self.growth.admit(connection, &id_and_welcome)
    }

    /// On a recruit: waits for what rank 0 gave to [`Self::admit`].
    pub fn await_welcome<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (id, welcome) = decode(&self.receive_welcome()?)?;
        self.set_id(id);
        Ok(welcome)
    }

    fn receive_welcome(&mut self) -> Result<Vec<u8>> {
        self.awaits_welcome = false;
        self.set_standby(true);
        self.receive(0).inspect_err(|error| {
            // A recruit that hears of a failure was admitted, and owes the others a goodbye. After
            // any other error they do not know of it, so it drops the connection without one.
            let has_heard = self.connection.as_ref().is_some_and(Connection::has_heard_of_failure);
            let was_admitted = has_heard && error.kind() != ErrorKind::NotNeeded;
            if !was_admitted {
                self.connection = None;
            }
        })
    }

    /// The connection, if the other ranks expect a goodbye on it. A recruit that leaves early must
    /// wait to find that out, since those that never admit it would never answer its goodbye.
    fn connection_to_leave(&mut self) -> &mut Option<Connection> {
        if self.awaits_welcome {
            // The recruit has an error of its own to report.
            drop(self.receive_welcome());
        }
        &mut self.connection
    }

    /// Ends every other rank's run with this error, without waiting for them.
    pub fn abandon(&mut self, failure: &Error) {
        if let Some(connection) = self.connection_to_leave() {
            // If the transport fails too, the host is about to get the first error anyway.
            let _ = connection.send_goodbye(Some(failure), Vec::new());
        }
    }

    /// Leaves a run before it has begun. The caller reports `failure`, whatever the others answer.
    pub fn refuse(mut self, failure: &Error) {
        self.abandon(failure);
        drop(self.close(&()));
    }

    /// Waits until every rank has left. It gives the last values of the others, or else the first
    /// of their failures.
    pub fn close<T: Serialize + DeserializeOwned>(&mut self, last_value: &T) -> Result<Vec<T>> {
        let Some(mut connection) = self.connection_to_leave().take() else { return Ok(Vec::new()) };
        let sent = connection.send_goodbye(None, encode(last_value)?);
        let goodbyes = sent.and_then(|()| connection.receive_goodbyes());
        self.final_traffic = connection.traffic();
        std::mem::take(&mut self.growth).end(connection)?;
        try_collect_results(goodbyes?.into_iter().map(|goodbye| decode(&goodbye.into_value()?)))
    }
}
