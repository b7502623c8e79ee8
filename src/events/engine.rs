//! The state of an engine, and what can be done to it by whoever holds its lock.

use super::agent::Agent;
use super::containers::Raw;
use super::mail::{Outboxes, Post};
use super::recording::Recording;
use super::revision::{Behaviour, Counts, RevisionRunner};
use super::schedule::{SavedTimes, Scheduler, Upcoming};
use super::store::{AgentInfo, AgentType, Agents, Birth};
use super::time::{END, FREED, Next, Present, Time};
use crate::Result;
use crate::checkpoint::{Reader, Resume, Section, Sink, Source, Streams, Writer, expect};
use crate::output::RecordType;
use crate::random::Branch;
use crate::world::{
    ClockDependant, Driver, Occasion, Outcome, Revision, SeedInstance, SeedUser, State, World,
};

/// Logs up to this size are kept from one run to the next.
const KEPT_BYTES: usize = 1 << 20;

/// What an engine holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Agents that are alive.
    pub agents: u64,
    /// Revisions that have run.
    pub revisions: u64,
    /// Events that have run.
    pub events: u64,
    /// Messages that were delivered.
    pub messages: u64,
    /// Memory for blocks, calendars and logs. It varies with the threads.
    pub bytes: u64,
}

/// What a checkpoint holds of an engine, beside the agents.
pub(super) struct SavedState {
    streams: Streams,
    times: SavedTimes,
    counts: Counts,
    mail: Outboxes,
}

#[derive(Default)]
pub(crate) struct Engine {
    agents: Agents,
    mail: Outboxes,
    scheduler: Scheduler,
    runner: RevisionRunner,
    seed: u64,
    /// It tells this engine from others of its World that have the same seed.
    instance: SeedInstance,
    /// A restore sets it, so that no checkpoint of another moment can be restored on the World.
    restored_clock: Option<ClockDependant>,
    recording: Recording,
}

// Making an engine, and reading it.
impl Engine {
    pub(super) fn new(world: &World, seed: u64) -> Self {
        let mut engine = Self::default();
        engine.seed = seed;
        engine.instance = SeedInstance::new(world, SeedUser::Engine, seed);
        engine
    }

    #[inline]
    pub(super) fn agents(&self) -> &Agents {
        &self.agents
    }

    #[inline]
    pub(super) fn present(&self, clock: Revision) -> Present {
        self.scheduler.present(clock)
    }

    /// What is known of an agent, and the address of its data.
    pub fn inspect(&self, agent: Agent) -> Result<(AgentInfo, *mut u8)> {
        self.agents.inspect(agent)
    }

    /// The data of an agent that must be of this type.
    pub fn data_of(&self, agent_type: u32, agent: Agent) -> Result<*const Raw> {
        self.agents.data_of(agent_type, agent)
    }

    pub fn check_type(&self, agent_type: u32) -> Result {
        self.agents.agent_type(agent_type).map(drop)
    }

    /// The agents of a type, in order.
    pub fn list(&self, agent_type: u32) -> Result<impl Iterator<Item = Agent>> {
        self.check_type(agent_type)?;
        Ok(self.agents.iter(move |its| its == agent_type).map(|(agent, _)| agent))
    }

    pub(super) fn statistics(&self) -> Statistics {
        let Counts { revisions, events, messages } = self.runner.counts();
        let bytes =
            self.agents.bytes() + self.mail.bytes() + self.scheduler.bytes() + self.runner.bytes();
        let agents = self.agents.count() as u64;
        Statistics { agents, revisions, events, messages, bytes: bytes as u64 }
    }

    /// The revision that would run next. The clock and the agents stay as they are.
    pub(super) fn next_revision(&mut self, clock: Revision) -> Result<Option<Revision>> {
        self.mail.flush_hosts_letters()?;
        self.scheduler.next_revision(&self.agents, &self.mail, clock)
    }
}

// Changes between revisions.
impl Engine {
    pub fn define(&mut self, agent_type: AgentType, behaviour: Box<dyn Behaviour>) -> Result<u32> {
        self.runner.add_behaviour(behaviour, || self.agents.define(agent_type))
    }

    pub(super) fn define_record(&mut self, world: &State, record_type: RecordType) -> Result<u32> {
        self.collect_records(world)?;
        let number = self.recording.define(world, record_type)?;
        self.runner.learn_record_types(self.recording.types());
        Ok(number)
    }

    pub(super) fn recording(&mut self) -> &mut Recording {
        &mut self.recording
    }

    /// Makes an agent at once, whose data `construct` writes.
    ///
    /// # Safety
    /// When `construct` succeeds, it must have left valid data of the type at the address.
    #[inline]
    pub(super) unsafe fn allocate(
        &mut self,
        clock: Revision,
        birth: Birth,
        construct: impl FnOnce(&AgentType, *mut u8, Agent) -> Result,
    ) -> Result<Agent> {
        let (time, callback) = self.agents.check_birth(birth, &self.present(clock))?;
        let agent = self.agents.allocate(birth.agent_type, time, callback, construct)?;
        self.scheduler.schedule(agent.slot(), time);
        Ok(agent)
    }

    /// Makes an agent with its type's own constructor.
    ///
    /// # Safety
    /// `argument` must suit that constructor.
    #[inline]
    pub unsafe fn construct(
        &mut self,
        clock: Revision,
        birth: Birth,
        argument: &Raw,
    ) -> Result<Agent> {
        // SAFETY: promised by the caller, and the type's own constructor makes the data.
        unsafe {
            self.allocate(clock, birth, |agent_type, data, agent| {
                agent_type.check_argument(argument)?;
                agent_type.lifecycle.construct(data, agent, argument)
            })
        }
    }

    pub(super) fn reschedule(&mut self, clock: Revision, agent: Agent, next: Next) -> Result {
        let block = self.agents.get(agent)?;
        let time = self.present(clock).check(next, agent, &self.agents.type_of(block).name)?;
        if time == FREED {
            self.agents.free(agent.slot());
        } else {
            block.slots()[agent.index()].set_time(time);
            self.scheduler.schedule(agent.slot(), time);
        }
        self.limit_waste();
        Ok(())
    }

    /// Undoes the latest allocations, so that the next agents get the same handles.
    pub(super) fn take_back(&mut self, made: &[Agent]) {
        made.iter().rev().for_each(|agent| self.agents.take_back(agent.slot()));
        self.limit_waste();
    }

    /// Bounds the memory that empty blocks and stale entries take.
    fn limit_waste(&mut self) {
        self.agents.trim();
        self.scheduler.limit_stale(&self.agents);
    }

    pub(super) fn swap_callback(&mut self, agent: Agent, callback: u32) -> Result {
        let block = self.agents.get(agent)?;
        let callback = self.agents.type_of(block).check_callback(callback)?;
        block.slots()[agent.index()].set_callback(callback);
        Ok(())
    }

    pub fn post(&mut self, clock: Revision, post: Post) -> Result {
        self.post_all(clock, std::iter::once(post))
    }

    /// Posts either all or none.
    pub fn post_all<'a>(
        &mut self,
        clock: Revision,
        posts: impl Iterator<Item = Post<'a>>,
    ) -> Result {
        self.mail.post_all(posts, &self.agents, &self.scheduler.present(clock))
    }
}

// Running, when the engine moves the clock.
impl Engine {
    pub(super) fn prepare_to_run(&mut self, driver: &Driver) -> Result {
        self.prepare_workers(driver)?;
        self.scheduler.prepare_to_run(driver.loop_workers())
    }

    fn prepare_workers(&mut self, driver: &Driver) -> Result {
        let seed = Branch::Instance.of(self.seed, self.instance.number());
        self.runner.prepare_to_run(driver.loop_workers(), seed)?;
        if !self.recording.types().is_empty() {
            self.runner.learn_record_types(self.recording.types());
        }
        self.mail.provide(driver.loop_workers())?;
        self.mail.flush_hosts_letters()
    }

    /// Runs up to `count` revisions before `end`. If a hook or an attachment must have its turn
    /// before a revision, it only finds that revision, and gives its time.
    pub(super) fn run_revisions(
        &mut self,
        driver: &Driver,
        end: Time,
        count: u32,
        has_hook: bool,
    ) -> Result<Upcoming> {
        let upcoming = self.run_from(driver, None, end, count, has_hook);
        self.after_revisions(driver, upcoming)
    }

    /// Runs the revision that was found, with whatever the host has added to it since.
    pub(super) fn run_found_revision(&mut self, driver: &Driver, now: Time) -> Result {
        self.mail.flush_hosts_letters()?;
        self.scheduler.collect_late(&self.agents, driver, now)?;
        let upcoming = self.run_from(driver, Some(now), END, 1, false);
        self.after_revisions(driver, upcoming).map(drop)
    }

    /// Keeps the records even of revisions that have failed.
    #[inline]
    fn after_revisions(&mut self, driver: &Driver, outcome: Result<Upcoming>) -> Result<Upcoming> {
        if self.recording.types().is_empty() {
            return outcome;
        }
        let collected = self.collect_records(driver.state());
        outcome.and_then(|upcoming| collected.map(|()| upcoming))
    }

    #[inline(never)]
    fn collect_records(&mut self, world: &State) -> Result {
        self.recording.collect(world, self.runner.counts().revisions, self.runner.records())
    }

    /// The loop over revisions, of which the first may have been `found` already. It is the only
    /// caller of the runner, so that the compiler makes one function of both.
    #[inline(never)]
    fn run_from(
        &mut self,
        driver: &Driver,
        mut found: Option<Time>,
        end: Time,
        count: u32,
        has_hook: bool,
    ) -> Result<Upcoming> {
        let Self { agents, mail, scheduler, runner, .. } = self;
        let mut soon =
            found.unwrap_or_else(|| scheduler.present(driver.state().revision()).earliest());
        for _ in 0..count {
            let arrival = mail.first_arrival(soon);
            let now = match found.take() {
                Some(now) => now,
                None => match scheduler.advance(agents, mail, driver, arrival, soon, end)? {
                    Upcoming::At(now) if has_hook || driver.has_attachments() => {
                        scheduler.pause_before_revision();
                        return Ok(Upcoming::At(now));
                    }
                    Upcoming::At(now) => {
                        driver.tick_attachments(Occasion::Work)?;
                        now
                    }
                    Upcoming::Pause(outcome) => return Ok(Upcoming::Pause(outcome)),
                },
            };
            runner.run(driver, agents, mail, scheduler, now, arrival == now)?;
            soon = now + 1;
        }
        Ok(Upcoming::Pause(Ok(Outcome::Stepped)))
    }

    /// A stop has come before the revision that was found.
    pub(super) fn put_off_revision(&mut self) {
        self.scheduler.put_off_revision();
    }

    /// As [`Scheduler::check_still_due`].
    pub(super) fn check_still_due(&mut self, driver: &Driver, now: Time) -> Result<bool> {
        self.mail.flush_hosts_letters()?;
        self.scheduler.check_still_due(&self.agents, &self.mail, driver, now)
    }

    /// Notes that the hook is called for `now`. False if it has been already.
    pub(super) fn announce(&mut self, now: Time) -> bool {
        self.scheduler.announce(now)
    }

    /// Gives back the memory that only a busy revision needs.
    pub(super) fn end_run(&mut self) {
        self.agents.trim();
        self.mail.shrink_to(KEPT_BYTES);
        self.runner.shrink_to(KEPT_BYTES);
    }

    /// At the end of a run or a step, says whether it was asked to stop.
    pub(super) fn stops_here(&mut self, driver: &Driver) -> Result<bool> {
        self.scheduler.stops_here(&self.agents, &self.mail, driver)
    }
}

// Running, when the host moves the clock. The scheduler's methods of the same names explain these.
impl Engine {
    pub(super) fn earliest(&mut self, driver: &Driver) -> Result<Option<Revision>> {
        self.prepare_workers(driver)?;
        self.scheduler.earliest(&self.agents, &self.mail, driver)
    }

    pub(super) fn confirm(&mut self, driver: &Driver, revision: Revision) -> Result<bool> {
        self.scheduler.confirm(&self.agents, &self.mail, driver, revision)
    }

    pub(super) fn follow(&mut self, driver: &Driver) -> Result<Option<Time>> {
        self.prepare_workers(driver)?;
        self.scheduler.follow(&self.agents, &self.mail, driver)
    }
}

// Checkpoints. The calendars are not stored, because they are rebuilt from the agents.
impl Engine {
    pub(super) fn write(&mut self, writer: &mut Writer) -> Result {
        let times = self.scheduler.saved_times();
        let counts = self.runner.counts();
        writer.section(Section::Events);
        Streams { seed: self.seed, instance: self.instance.number() }.put(writer);
        for number in [times.floor, counts.revisions, counts.events, counts.messages] {
            writer.put_u64(number);
        }
        self.agents.put(writer)?;
        self.mail.put(writer, &self.agents)?;
        writer.put_u64(times.announced.unwrap_or(END));
        Ok(())
    }

    /// Reads the agents of a checkpoint into the engine, and gives the rest for [`Self::resume`].
    /// After an error, the caller must clear the agents.
    pub(super) fn fill(&mut self, reader: &mut Reader) -> Result<SavedState> {
        reader.section(Section::Events)?;
        let streams = Streams::get(reader)?;
        let floor = reader.u64()?;
        let counts =
            Counts { revisions: reader.u64()?, events: reader.u64()?, messages: reader.u64()? };
        let largest_count = counts.revisions.max(counts.events).max(counts.messages);
        expect(floor <= END && largest_count < 1 << 63, "a counter")?;
        self.agents.fill(reader, floor)?;
        let mail = Outboxes::read(reader, &self.agents, floor)?;
        let announced = if reader.version() > 1 { reader.u64()? } else { END };
        expect((floor..=END).contains(&announced), "the time of a revision")?;
        let times = SavedTimes { floor, announced: (announced < END).then_some(announced) };
        Ok(SavedState { streams, times, counts, mail })
    }

    pub(super) fn resume(&mut self, saved: SavedState, resume: Resume, world: &World) {
        let (seed, instance) = saved.streams.resumed(self.seed, resume);
        self.seed = seed;
        self.instance.resume(seed, instance);
        self.mail = saved.mail;
        self.scheduler = Scheduler::resumed(saved.times);
        self.runner.resume(saved.counts);
        self.recording.note_restore(saved.counts.revisions);
        self.restored_clock = Some(world.depend_on_clock());
    }

    /// Destroys every agent, and keeps the types.
    pub(super) fn clear_agents(&mut self) {
        self.agents.clear();
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.runner.discard_requests(&self.agents);
    }
}
