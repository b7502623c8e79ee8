//! What a callback can do. Each request is checked at once, and logged for the revision's end.

use crate::error::require;
use crate::events::agent::Agent;
use crate::events::containers::Raw;
use crate::events::effects::{AgentChange, EffectLog, Notify};
use crate::events::mail::{Outbox, Post};
use crate::events::store::{Agents, Birth, Block};
use crate::events::time::{FREED, Next, Present, Time};
use crate::output::{Emitted, RecordType, Stamp};
use crate::random::{Asks, Streams, mix};
use crate::world::Revision;
use crate::{Error, Random, Result};

/// One agent's turn. C sees it as a `wg_event`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub agent: Agent,
    /// The agent's position in its block.
    pub index: u32,
    pub callback: u32,
    pub next: Next,
}

/// What is the same for all callbacks of a revision.
#[derive(Clone, Copy)]
pub struct RevisionContext<'a> {
    pub agents: &'a Agents,
    pub now: Time,
    /// The seed of the agents' random streams.
    pub seed: u64,
}

impl RevisionContext<'_> {
    #[inline]
    pub fn present(&self) -> Present {
        Present::during(self.now)
    }
}

/// What a worker keeps from one batch to the next.
#[derive(Default)]
pub struct BatchScratch {
    streams: StreamCounts,
    record_types: Vec<RecordType>,
    records: Emitted,
}

impl BatchScratch {
    pub fn learn_record_types(&mut self, types: &[RecordType]) {
        self.record_types.extend_from_slice(&types[self.record_types.len()..]);
    }

    pub fn records(&mut self) -> &mut Emitted {
        &mut self.records
    }
}

/// How many random streams each agent of a worker's latest batch has had.
#[derive(Default)]
struct StreamCounts {
    asks: Asks,
    /// The time, the message number and the first agent of that batch.
    batch: (Time, u64, Agent),
}

/// One worker's view of a revision, while it runs callbacks on the agents of one block at a time.
pub(crate) struct Batch<'a> {
    context: RevisionContext<'a>,
    worker: u32,
    log: &'a mut EffectLog,
    outbox: &'a mut Outbox,
    scratch: &'a mut BatchScratch,
    /// The block whose agents have their turn. There is one whenever a callback runs.
    block: Option<&'a Block>,
    /// It is 0 for events, and `n` for an agent's `n`th message of the revision.
    message_number: u64,
    /// Whether the receiver has answered with a time, which may equal its pending one.
    has_answered: bool,
}

// For the engine.
impl<'a> Batch<'a> {
    #[inline(always)]
    pub(super) fn new(
        context: RevisionContext<'a>,
        worker: u32,
        log: &'a mut EffectLog,
        outbox: &'a mut Outbox,
        scratch: &'a mut BatchScratch,
    ) -> Self {
        Self {
            context,
            worker,
            log,
            outbox,
            scratch,
            block: None,
            message_number: 0,
            has_answered: false,
        }
    }

    #[inline]
    pub(in crate::events) fn context(&self) -> RevisionContext<'a> {
        self.context
    }

    #[inline]
    pub(super) fn log(&mut self) -> &mut EffectLog {
        self.log
    }

    #[inline]
    fn block(&self) -> &'a Block {
        self.block.expect("a callback has a block")
    }

    /// Must come before events of this block's agents.
    #[inline]
    pub(super) fn begin_events(&mut self, block: &'a Block) {
        self.block = Some(block);
    }

    /// Must come before the messages to one agent of this block.
    #[inline]
    pub(super) fn begin_receiver(&mut self, block: &'a Block) {
        self.block = Some(block);
        self.message_number = 0;
        self.has_answered = false;
    }

    /// Must come before each message to the receiver.
    #[inline]
    pub(super) fn begin_message(&mut self) {
        self.message_number += 1;
    }

    #[inline]
    pub(super) fn messages(&self) -> u64 {
        self.message_number
    }

    #[inline]
    pub(super) fn has_answered(&self) -> bool {
        self.has_answered
    }

    /// Makes the receiver's answer count, even if it equals the agent's pending time.
    #[inline]
    pub(in crate::events) fn note_answer(&mut self) {
        self.has_answered = true;
    }
}

// For callbacks.
impl Batch<'_> {
    #[inline]
    pub fn now(&self) -> Revision {
        self.context.present().clock()
    }

    #[inline]
    pub fn worker(&self) -> u32 {
        self.worker
    }

    #[inline]
    pub fn data(&self, index: u32) -> *mut u8 {
        self.block().data(index as usize)
    }

    #[inline]
    pub fn stride(&self) -> usize {
        self.block().stride()
    }

    /// Whether these bytes lie in the data of the block's agents.
    pub fn holds(&self, place: *const u8, size: usize) -> bool {
        let start = self.block().data(0).addr();
        let end = self.block().data(self.block().slots().len()).addr();
        start <= place.addr() && place.addr().saturating_add(size) <= end
    }

    #[inline]
    fn streams(&self) -> Streams {
        Streams::new(self.context.seed ^ mix(self.message_number), self.context.now)
    }

    /// The first stream of an agent's turn, for a caller that keeps it.
    #[inline]
    pub fn first_random(&self, agent: Agent) -> Random {
        self.streams().of(agent.0)
    }

    /// A stream that one of the batch's `calls` has not had yet.
    #[inline]
    pub fn next_random(&mut self, calls: &[Call], agent: Agent) -> Result<Random> {
        let streams = self.streams();
        let first_agent = calls.first().map_or(Agent::NULL, |call| call.agent);
        let this_batch = (self.context.now, self.message_number, first_agent);
        let counts = &mut self.scratch.streams;
        // The counts are cleared only here, so events that draw nothing pay nothing for them.
        if counts.batch != this_batch {
            counts.batch = this_batch;
            counts.asks.clear();
        }
        let row = Self::row_of(calls, agent, counts.asks.end())?;
        counts.asks.next(&streams, row, agent.0)
    }

    /// The position of an agent among the batch's `calls`, which is probably `likely`.
    #[inline]
    pub fn row_of(calls: &[Call], agent: Agent, likely: usize) -> Result<usize> {
        if calls.get(likely).is_some_and(|call| call.agent == agent) {
            return Ok(likely);
        }
        calls.binary_search_by_key(&agent.0, |call| call.agent.0).map_err(|_| {
            Error::invalid(format!("{agent} has no turn in this callback, and so no random stream"))
        })
    }

    /// Makes the answer to a message count, even if it equals the agent's pending time.
    #[inline]
    pub fn count_answer(&mut self) -> Result {
        require!(
            self.message_number > 0,
            "only a receive callback has a pending event to tell its answer from"
        );
        self.note_answer();
        Ok(())
    }

    /// Emits a record of one type for each of some agents, which must be among the batch's `calls`.
    /// `contents` has the records end to end.
    pub fn emit(
        &mut self,
        calls: &[Call],
        record_type: u32,
        agents: &[u64],
        contents: &[u8],
    ) -> Result {
        let has_turn =
            |agent: &&u64| calls.binary_search_by_key(*agent, |call| call.agent.0).is_ok();
        if let Some(&agent) = agents.iter().find(|agent| !has_turn(agent)) {
            let agent = Agent(agent);
            return Err(Error::invalid(format!(
                "{agent} has no turn in this callback, and so cannot emit"
            )));
        }
        // Messages are delivered before events run.
        let (time, phase) = (self.context.now, u64::from(self.message_number == 0));
        let stamps = agents.iter().map(|&emitter| Stamp { time, phase, emitter });
        let BatchScratch { record_types, records, .. } = self.scratch;
        records.push((record_types, record_type as usize), stamps, contents)
    }

    /// Runs `body`, and takes back its requests if it fails.
    pub fn all_or_none(&mut self, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let position = self.log.position();
        let savepoint = self.outbox.savepoint();
        // SAFETY: a batch can only add requests to its log, and post to its outbox.
        body(self).inspect_err(|_| unsafe {
            self.log.go_back_to(position);
            self.outbox.go_back_to(savepoint);
        })
    }

    /// The data of any agent that is alive.
    #[inline]
    pub fn find(&self, agent: Agent) -> Option<*mut u8> {
        self.context.agents.find(agent).map(|block| block.data(agent.index()))
    }

    /// The data of an agent that is alive and has this type.
    pub fn data_of(&self, agent_type: u32, agent: Agent) -> Result<*const Raw> {
        self.context.agents.data_of(agent_type, agent)
    }

    #[inline]
    pub fn reschedule(&mut self, agent: Agent, next: Next) -> Result {
        let (agents, present) = (self.context.agents, &self.context.present());
        let type_name = &agents.type_of(agents.get(agent)?).name;
        match present.check(next, agent, type_name)? {
            FREED => self.log.free(agent.slot()),
            time => self.log.change(AgentChange::Reschedule { slot: agent.slot(), time }),
        }
    }

    #[inline]
    pub fn swap_callback(&mut self, agent: Agent, callback: u32) -> Result {
        let agents = self.context.agents;
        let callback = agents.type_of(agents.get(agent)?).check_callback(callback)?;
        self.log.change(AgentChange::SwapCallback { slot: agent.slot(), callback })
    }

    #[inline(always)]
    pub fn post(&mut self, from: Agent, post: Post) -> Result {
        let (agents, present) = (self.context.agents, &self.context.present());
        post.send(from, agents, present, self.outbox)
    }

    /// On success the engine owns `argument`.
    ///
    /// # Safety
    /// `argument` must suit the type's constructor, and `notify` must be sound to call for as long
    /// as this block's agents live.
    #[inline(always)]
    pub unsafe fn allocate(
        &mut self,
        birth: Birth,
        argument: &Raw,
        notify: Option<Notify>,
    ) -> Result {
        let (agents, present) = (self.context.agents, &self.context.present());
        let (time, callback) = agents.check_birth(birth, present)?;
        agents.agent_type(birth.agent_type)?.check_argument(argument)?;
        let births = self.log.births_mut();
        // SAFETY: promised by the caller.
        unsafe { births.push(birth.agent_type, time, callback, argument, notify) }
    }
}
