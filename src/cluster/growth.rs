//! More processes while the run goes on.
//!
//! Every rank runs the transport's recruiter in the background. The ranks compare how far they
//! are once a tick, and all admit the recruits between the same two ticks.

use super::connection::{Connection, Goodbye};
use super::siblings::Siblings;
use super::wire::Channel;
use super::{Communicator, decode, encode};
use crate::sync::{Monitor, WaitTimer};
use crate::world::{LogLevel, State, Thread};
use crate::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::sync::Arc;
use std::time::Duration;

/// Recruiting is called slow after this long, or when a callback would be called stuck.
const SLOW: Duration = Duration::from_secs(10);
/// The most that one tick counts for in that time. A longer one may have been a suspension.
const LONGEST_TICK: Duration = Duration::from_secs(1);
/// How long recruits are waited for: by a tick that needs their workers, and by the end of a run,
/// which they would otherwise never learn of.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How soon that wait notices a stop request.
const POLL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) enum Growth {
    #[default]
    Idle,
    Recruiting(Recruiting),
    /// It failed on some rank, and is not tried again.
    Failed(Recruiting),
}

pub(super) struct Recruiting {
    count: usize,
    thread: Option<Thread>,
    /// Once it is over: why it failed, if it did.
    outcome: Arc<Monitor<Option<Option<String>>>>,
    timer: WaitTimer,
    called_slow: bool,
}

impl Communicator {
    /// Begins to double the ranks, which are below their limit. All must call it at the same tick.
    pub fn recruit(&mut self) -> Result {
        let (Some(connection), Growth::Idle) = (&self.connection, &self.growth) else {
            return Ok(());
        };
        let count =
            connection.roster.ranks.min(connection.roster.max_ranks - connection.roster.ranks);
        let job = connection.wire.with(|wire| wire.transport.recruiter(count));
        let (outcome, go) = (Arc::new(Monitor::new(None)), Arc::new(Monitor::new(None)));
        let (report, gate) = (Arc::clone(&outcome), Arc::clone(&go));
        let thread = connection.world.spawn_background("wg-recruiter".into(), move || {
            if gate.wait_for(Duration::MAX, |go| *go) == Some(true) {
                let failure = job().err().map(|error| error.to_string());
                report.update(|outcome| *outcome = Some(failure));
            }
        });
        // The job is collective, so no rank may begin it unless all can.
        let refusals =
            self.all_gather("starting recruiters", thread.as_ref().err().map(Error::to_string));
        let refusal = match &refusals {
            Ok(all) => all.iter().flatten().next().cloned(),
            Err(error) => Some(error.to_string()),
        };
        let all_can = refusal.is_none();
        outcome.with(|outcome| *outcome = refusal.map(Some));
        go.update(|go| *go = Some(all_can));
        let (thread, timer) = (thread.ok(), WaitTimer::start());
        self.growth =
            Growth::Recruiting(Recruiting { count, thread, outcome, timer, called_slow: false });
        refusals.map(drop)
    }

    /// Waits for this rank's recruiter to end, but no longer than `timeout`. False if there is no
    /// more hope of recruits.
    pub fn wait_for_recruiter(&mut self, timeout: Duration) -> bool {
        let Growth::Recruiting(recruiting) = &mut self.growth else { return false };
        let has_ended = recruiting.outcome.wait_for(timeout, |outcome| outcome.clone()).is_some();
        has_ended || recruiting.timer.waited() < LONGEST_WAIT
    }

    /// Whether recruits are ready on every rank. All ranks must call it at the same tick.
    pub fn has_recruits(&mut self) -> Result<bool> {
        let Growth::Recruiting(recruiting) = &self.growth else { return Ok(false) };
        let outcomes =
            self.all_gather("recruiting", recruiting.outcome.with(|outcome| outcome.clone()))?;
        let (Some(connection), Growth::Recruiting(mut recruiting)) =
            (&self.connection, std::mem::take(&mut self.growth))
        else {
            return Ok(false);
        };
        let warn = |what: &str| {
            if connection.roster.rank == 0 {
                let (count, ranks) = (recruiting.count, connection.roster.ranks);
                connection.world.warn(&format!(
                    "growing to {} ranks {what}; the run goes on with {ranks}",
                    ranks + count
                ));
            }
        };
        if let Some(why) = outcomes.iter().flatten().flatten().next() {
            warn(&format!("failed ({why})"));
            self.growth = Growth::Failed(recruiting);
            return Ok(false);
        }
        let ready = outcomes.iter().all(Option::is_some);
        let stuck = connection.world.config().stuck_after;
        let slow = if stuck.is_zero() { SLOW } else { stuck.min(SLOW) };
        let waited = recruiting.timer.waited_with_gaps_of(LONGEST_TICK);
        if !ready && !recruiting.called_slow && waited > slow {
            warn("is slow");
            recruiting.called_slow = true;
        }
        self.growth = Growth::Recruiting(recruiting);
        Ok(ready)
    }

    /// Takes the recruits in, and has rank 0 tell them what they need to know.
    pub fn admit(&mut self, welcome: &impl Serialize) -> Result {
        // A rank that has failed since the last tick must not leave recruits known to only some.
        self.all_gather("admitting recruits", ())?;
        let (Some(connection), Growth::Recruiting(recruiting)) =
            (&mut self.connection, std::mem::take(&mut self.growth))
        else {
            return Ok(());
        };
        let recruits = recruiting.finish(connection)?;
        connection.roster.ranks = recruits.end;
        connection.wire.with(|wire| wire.traffic.ranks = recruits.end);
        if connection.roster.rank == 0 {
            let name = connection.siblings.as_ref().map_or(0, Siblings::name);
            let (revision, welcome) = (connection.world.revision(), encode(&(name, welcome))?);
            let line =
                format!("the run has grown to {} ranks at revision {revision}", recruits.end);
            (connection.world.config().log)(LogLevel::Info, &line);
            recruits
                .into_iter()
                .try_for_each(|to| connection.send(to, Channel::Direct, welcome.clone()))?;
        }
        Ok(())
    }

    /// On a recruit: waits to be admitted.
    pub fn await_welcome<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.set_standby(true);
        let message = self.receive(0).inspect_err(|error| {
            // Only a recruit that hears of a failure was admitted, and owes the others a goodbye.
            let is_needed = error.kind() != ErrorKind::NotNeeded;
            self.connection.take_if(|connection| !(is_needed && connection.has_heard_of_failure()));
        })?;
        let (name, welcome) = decode(&message)?;
        self.connection.iter_mut().for_each(|connection| connection.set_id(name));
        Ok(welcome)
    }
}

impl Recruiting {
    /// At the end of a run: waits for the outcome, until time is up or a stop is newly requested.
    fn await_outcome(&self, world: &State) -> Option<Option<String>> {
        let outcome = |timeout| self.outcome.wait_for(timeout, |outcome| outcome.clone());
        let wants_stop = || world.is_stopping() || world.stop_is_proposed();
        let (mut timer, wanted_before) = (WaitTimer::start(), wants_stop());
        outcome(POLL).or_else(|| {
            (world.config().log)(
                LogLevel::Info,
                "shutdown waits for ranks that are still starting",
            );
            let patient =
                |(): &()| timer.waited() < LONGEST_WAIT && (wanted_before || !wants_stop());
            std::iter::repeat(()).take_while(patient).find_map(|()| outcome(POLL))
        })
    }

    /// After success: connects the recruits, and gives their ranks.
    fn finish(self, connection: &mut Connection) -> Result<std::ops::Range<usize>> {
        self.thread.into_iter().for_each(Thread::join);
        connection.wire.with(|wire| wire.transport.admit())?;
        Ok(connection.roster.ranks..connection.roster.ranks + self.count)
    }
}

impl Growth {
    /// Sends home recruits that came too late, and gives up the transport.
    pub(super) fn end(self, mut connection: Connection) -> Result {
        // Not even a transport that has failed may be given up under its recruiter.
        let flushed = connection.flush();
        let (Self::Recruiting(recruiting) | Self::Failed(recruiting)) = self else {
            return flushed;
        };
        match recruiting.await_outcome(&connection.world) {
            None => {
                // The recruiter is still using the transport.
                std::mem::forget(connection);
                let message = "the ranks that were to join have not started: abort the job";
                return Err(Error::new(ErrorKind::OutOfResources, message));
            }
            Some(Some(_)) => recruiting.thread.into_iter().for_each(Thread::join),
            Some(None) => {
                let recruits = recruiting.finish(&mut connection)?;
                let failure =
                    Some((ErrorKind::NotNeeded, "the run ended before this rank joined".into()));
                let goodbye =
                    encode(&Goodbye { failure, note: Vec::new(), recording: Vec::new() })?;
                for to in recruits.filter(|_| connection.roster.rank == 0) {
                    connection
                        .wire
                        .with(|wire| wire.send(to, Channel::Goodbye, goodbye.clone()))?;
                }
                connection.flush()?;
            }
        }
        flushed
    }
}
