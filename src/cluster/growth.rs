//! More processes while the run goes on.
//!
//! Every rank runs the transport's recruiter in the background. The ranks compare how far they
//! are once a tick, and all admit the recruits between the same two ticks.

use super::mailbox::{Channel, Goodbye, Mailbox};
use super::{Link, decode, encode};
use crate::sync::Monitor;
use crate::world::{LogLevel, Thread};
use crate::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Recruiting is called slow after this long, or when a callback would be called stuck.
const SLOW: Duration = Duration::from_secs(10);
/// How long the end of a run waits for recruits, who would otherwise never learn of it.
const LAST_CALL: Duration = Duration::from_secs(60);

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
    began: Instant,
    called_slow: bool,
}

impl Link {
    /// Begins to double the ranks, within their limit. All ranks must call it at the same tick.
    pub fn recruit(&mut self) {
        let (Some(mailbox), Growth::Idle) = (&self.mailbox, &self.growth) else { return };
        let count = mailbox.roster.ranks.min(mailbox.roster.max_ranks - mailbox.roster.ranks);
        if count == 0 {
            return;
        }
        let (job, outcome) = (mailbox.transport.recruiter(count), Arc::new(Monitor::new(None)));
        let report = |outcome: &Monitor<_>, error: Option<Error>| {
            outcome.update(|outcome| *outcome = Some(error.map(|error| error.to_string())));
        };
        let shared = Arc::clone(&outcome);
        let thread = mailbox
            .world
            .spawn_background("wg-recruiter".into(), move || report(&shared, job().err()));
        let thread = thread.map_err(|error| report(&outcome, Some(error))).ok();
        let began = Instant::now();
        self.growth =
            Growth::Recruiting(Recruiting { count, thread, outcome, began, called_slow: false });
    }

    /// Whether recruits are ready on every rank. All ranks must call it at the same tick.
    pub fn has_recruits(&mut self) -> Result<bool> {
        let Growth::Recruiting(recruiting) = &self.growth else { return Ok(false) };
        let outcomes =
            self.share("recruiting", recruiting.outcome.with(|outcome| outcome.clone()))?;
        let (Some(mailbox), Growth::Recruiting(mut recruiting)) =
            (&self.mailbox, std::mem::take(&mut self.growth))
        else {
            return Ok(false);
        };
        let warn = |what: &str| {
            if mailbox.roster.rank == 0 {
                let (count, ranks) = (recruiting.count, mailbox.roster.ranks);
                mailbox.world.warn(&format!(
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
        let stuck = mailbox.world.config.stuck_after;
        let slow = if stuck.is_zero() { SLOW } else { stuck.min(SLOW) };
        if !ready && !recruiting.called_slow && recruiting.began.elapsed() > slow {
            warn("is slow");
            recruiting.called_slow = true;
        }
        self.growth = Growth::Recruiting(recruiting);
        Ok(ready)
    }

    /// Takes the recruits in, and has rank 0 tell them what they need to know.
    pub fn admit(&mut self, welcome: &impl Serialize) -> Result {
        // A rank that has failed since the last tick must not leave recruits known to only some.
        self.share("admitting recruits", ())?;
        let (Some(mailbox), Growth::Recruiting(recruiting)) =
            (&mut self.mailbox, std::mem::take(&mut self.growth))
        else {
            return Ok(());
        };
        let recruits = recruiting.finish(mailbox)?;
        mailbox.roster.ranks = recruits.end;
        if mailbox.roster.rank == 0 {
            let (revision, welcome) = (mailbox.world.revision(), encode(welcome)?);
            let line =
                format!("the run has grown to {} ranks at revision {revision}", recruits.end);
            (mailbox.world.config.log)(LogLevel::Info, &line);
            recruits
                .into_iter()
                .try_for_each(|to| mailbox.send(to, Channel::Direct, welcome.clone()))?;
        }
        Ok(())
    }

    /// On a recruit: waits to be admitted.
    pub fn await_welcome<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.set_standby(true);
        // Nobody expects a goodbye from a recruit that was never admitted.
        decode(&self.receive(0).inspect_err(|_| self.mailbox = None)?)
    }
}

impl Recruiting {
    /// After success: connects the recruits, and gives their ranks.
    fn finish(self, mailbox: &mut Mailbox) -> Result<std::ops::Range<usize>> {
        self.thread.into_iter().for_each(Thread::join);
        mailbox.transport.admit()?;
        Ok(mailbox.roster.ranks..mailbox.roster.ranks + self.count)
    }
}

impl Growth {
    /// Sends home recruits that came too late, and gives up the transport.
    pub(super) fn end(self, mut mailbox: Mailbox) -> Result {
        mailbox.flush()?;
        let (Self::Recruiting(recruiting) | Self::Failed(recruiting)) = self else { return Ok(()) };
        match recruiting.outcome.wait_for(LAST_CALL, |outcome| outcome.clone()) {
            None => {
                mailbox.world.warn("starting more ranks hangs, so the job may not end by itself");
                // The recruiter is still using the transport.
                std::mem::forget(mailbox);
            }
            Some(Some(_)) => recruiting.thread.into_iter().for_each(Thread::join),
            Some(None) => {
                let recruits = recruiting.finish(&mut mailbox)?;
                let failure =
                    Some((ErrorKind::NotNeeded, "the run ended before this rank joined".into()));
                let goodbye =
                    encode(&Goodbye { failure, note: Vec::new(), recording: Vec::new() })?;
                for to in recruits.filter(|_| mailbox.roster.rank == 0) {
                    mailbox.transport.send(to, Channel::Goodbye as u8, goodbye.clone())?;
                }
                mailbox.flush()?;
            }
        }
        Ok(())
    }
}
