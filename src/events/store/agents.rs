//! All agents and their types. It makes and destroys agents, and finds them by their handles.

use super::agent_type::{AgentType, RunsOn};
use super::block::{Block, WORN_OUT};
use super::blocks::{Blocks, MOST_BLOCKS};
use super::memory::Memory;
use super::prefetch::{BURST, Prefetcher};
use super::slabs::BulkAllocator;
use super::slot::Slot;
use crate::checkpoint::{Reader, Sink, Source, Writer, expect, refusal};
use crate::error::require;
use crate::events::agent::{Agent, BLOCK_SLOTS, in_same_block};
use crate::events::containers::{Marks, Raw, append_ones, between_borders};
use crate::events::time::{ASLEEP, FREED, Next, Present, Time};
use crate::fallible::{make_room, try_push, try_sort_by};
use crate::world::{Disjoint, Driver};
use crate::{Error, ErrorKind, Result};
use std::any::{TypeId, type_name};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The slots and first cache lines of this many agents fit in an L2 cache.
pub const CACHED_AGENTS: usize = 2048;
/// When the host allocates, this many vacant slots are fetched from memory together.
const VACANT_FETCHED: usize = 16;
/// A checkpoint has this in place of the type, for a block number that is not in use.
const NO_BLOCK: u32 = u32::MAX;

const _: () = assert!(BLOCK_SLOTS == Marks::PART);

/// What the engine knows of an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentInfo {
    /// The number of its type.
    pub agent_type: u32,
    /// The number of the callback that its next event runs.
    pub callback: u32,
    /// Its pending event, or sleep.
    pub next: Next,
}

/// An agent to be made, as the user describes it.
#[derive(Clone, Copy)]
pub(crate) struct Birth {
    pub agent_type: u32,
    pub callback: u32,
    pub first: Next,
}

/// Room in one block for some of a revision's new agents.
#[derive(Clone, Copy)]
struct Allotment {
    block: usize,
    /// The position of the first of them among all the new agents.
    first: usize,
    count: usize,
}

#[derive(Default)]
pub struct Agents {
    types: Vec<AgentType>,
    blocks: Blocks,
    count: usize,
    /// The block whose vacant slots were last prefetched, and how many of those are still unused.
    fetched_block: usize,
    fetched_slots: usize,
    /// Only [`Self::reserve`] uses it. It is kept for its memory.
    allotments: Vec<Allotment>,
}

// Types.
impl Agents {
    pub fn define(&mut self, agent_type: AgentType) -> Result<u32> {
        agent_type.check()?;
        let same = |other: &AgentType| {
            other.name == agent_type.name
                || other.rust_types.is_some() && other.rust_types == agent_type.rust_types
        };
        require!(!self.types.iter().any(same), "type {} is already defined", agent_type.name);
        self.types.try_reserve(1)?;
        self.blocks.add_type(agent_type.layout)?;
        self.types.push(agent_type);
        Ok(self.types.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn agent_type(&self, number: u32) -> Result<&AgentType> {
        self.types.get(number as usize).ok_or_else(move || not_defined(number))
    }

    /// The number of the type whose data is a `T`.
    pub fn number_of<T: 'static>(&self) -> Result<u32> {
        let is_it =
            |it: &AgentType| it.rust_types.is_some_and(|[data, _]| data == TypeId::of::<T>());
        let found = self.types.iter().position(is_it).map(|number| number as u32);
        found.ok_or_else(|| Error::invalid(format!("type {} is not defined", type_name::<T>())))
    }

    #[inline]
    pub fn type_of(&self, block: &Block) -> &AgentType {
        &self.types[block.agent_type() as usize]
    }

    /// Refuses a birth that cannot be, and gives the time and the callback that it begins with.
    #[inline(always)]
    pub fn check_birth(&self, birth: Birth, present: &Present) -> Result<(Time, u8)> {
        let agent_type = self.agent_type(birth.agent_type)?;
        let time = present.check(birth.first, Agent::NULL, &agent_type.name)?;
        Ok((time, agent_type.check_callback(birth.callback)?))
    }
}

// Finding agents.
impl Agents {
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether there are too many agents to count on their being in the cache.
    #[inline]
    pub fn are_many(&self) -> bool {
        self.count > CACHED_AGENTS
    }

    /// Every slot's number is below this.
    #[inline]
    pub fn slot_bound(&self) -> usize {
        self.blocks.bound() * BLOCK_SLOTS
    }

    #[inline]
    pub fn block_of(&self, slot: u32) -> Option<&Block> {
        self.blocks.get(slot as usize / BLOCK_SLOTS)
    }

    #[inline]
    pub fn slot(&self, slot: u32) -> Option<&Slot> {
        self.block_of(slot)?.slots().get(slot as usize % BLOCK_SLOTS)
    }

    #[inline]
    pub fn time_of(&self, slot: u32) -> Time {
        self.slot(slot).map_or(FREED, Slot::time)
    }

    /// The handle of the agent that is in a slot, or that will be there next.
    #[inline]
    pub fn agent_in(&self, slot: u32) -> Agent {
        Agent::new(slot as usize, self.slot(slot).map_or(0, Slot::generation))
    }

    #[inline]
    pub fn prefetch(&self, slot: u32) {
        if let Some(block) = self.block_of(slot) {
            block.prefetch(slot as usize % BLOCK_SLOTS);
        }
    }

    /// Fetches the first agents of a list that is about to be visited.
    #[inline]
    pub fn prefetch_first(&self, slots: &[u32]) {
        if self.are_many() {
            slots.iter().take(BURST).for_each(|&slot| self.prefetch(slot));
        }
    }

    /// For the rest of a list that was given to [`Self::prefetch_first`].
    #[inline]
    pub fn prefetcher(&self) -> Prefetcher {
        Prefetcher::after(if self.are_many() { BURST } else { usize::MAX })
    }

    /// The block of an agent that is alive.
    #[inline]
    pub fn find(&self, agent: Agent) -> Option<&Block> {
        let block = self.block_of(agent.slot())?;
        block.has(agent.index(), agent.generation()).then_some(block)
    }

    /// As [`Self::find`], with an error for an agent that is not alive.
    #[inline(always)]
    pub fn get(&self, agent: Agent) -> Result<&Block> {
        self.find(agent).ok_or_else(move || not_alive(agent))
    }

    /// What is known of an agent, and the address of its data.
    pub fn inspect(&self, agent: Agent) -> Result<(AgentInfo, *mut u8)> {
        let block = self.get(agent)?;
        let slot = &block.slots()[agent.index()];
        let info = AgentInfo {
            agent_type: block.agent_type(),
            callback: slot.callback().into(),
            next: Next::of(slot.time()),
        };
        Ok((info, block.data(agent.index())))
    }

    /// The data of an agent that is alive and has this type.
    pub fn data_of(&self, agent_type: u32, agent: Agent) -> Result<*const Raw> {
        let block = self.get(agent)?;
        let name = &self.agent_type(agent_type)?.name;
        require!(block.agent_type() == agent_type, "{agent} is not of type {name}");
        Ok(std::ptr::slice_from_raw_parts(block.data(agent.index()).cast(), block.stride()))
    }

    /// The agents of the wanted types, in order, each with its time.
    pub fn iter(&self, wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = (Agent, Time)> {
        let blocks = self.blocks.iter().filter(move |(_, block)| wanted(block.agent_type()));
        blocks.flat_map(|(number, block)| agents_of(number, block))
    }

    /// As [`Self::iter`], for all types in one of `count` stretches of the blocks.
    pub fn stretch(&self, number: usize, count: usize) -> impl Iterator<Item = (Agent, Time)> {
        let first_block = |stretch: usize| stretch * self.blocks.bound() / count;
        let numbers = first_block(number)..first_block(number + 1);
        numbers.filter_map(|number| Some(agents_of(number, self.blocks.get(number)?))).flatten()
    }

    pub fn bytes(&self) -> usize {
        self.blocks.bytes()
    }
}

// Making and destroying one agent.
impl Agents {
    /// Adds an agent of a defined type in the lowest free slot, unless `construct` fails to make
    /// its data.
    #[inline]
    pub fn allocate(
        &mut self,
        agent_type: u32,
        time: Time,
        callback: u8,
        construct: impl FnOnce(&AgentType, *mut u8, Agent) -> Result,
    ) -> Result<Agent> {
        let number = self.blocks.with_room(agent_type)?;
        let block = self.blocks.get_mut(number);
        if self.fetched_block != number || self.fetched_slots == 0 {
            block.prefetch_vacant(VACANT_FETCHED);
            self.fetched_block = number;
            self.fetched_slots = VACANT_FETCHED;
        }
        self.fetched_slots -= 1;
        let (index, generation) = block.lowest_free();
        let agent = Agent::new(number * BLOCK_SLOTS + index, generation);
        if let Err(error) = construct(&self.types[agent_type as usize], block.data(index), agent) {
            // A block that was added for this agent must not keep its number from other types.
            self.blocks.note_removals(number);
            return Err(error);
        }
        block.occupy(index, time, callback);
        self.blocks.note_additions(number);
        self.count += 1;
        Ok(agent)
    }

    /// Destroys the agent in `slot`.
    #[inline]
    pub fn free(&mut self, slot: u32) {
        self.destroy(slot, true);
    }

    /// Undoes the allocation in `slot`, so that the next agent there gets the same handle.
    pub fn take_back(&mut self, slot: u32) {
        self.destroy(slot, false);
    }

    #[inline(always)]
    fn destroy(&mut self, slot: u32, handle_is_spent: bool) {
        let number = slot as usize / BLOCK_SLOTS;
        let index = slot as usize % BLOCK_SLOTS;
        let block = self.blocks.get_mut(number);
        assert!(!block.slots()[index].is_vacant());
        block.vacate(index, handle_is_spent);
        self.count -= 1;
        let agent_type = &self.types[block.agent_type() as usize];
        let data = block.data(index);
        // This happens even if the destructor panics.
        let _note = scopeguard::guard(&mut self.blocks, |blocks| blocks.note_removals(number));
        if agent_type.destructor.is_some() {
            // SAFETY: the slot held an agent of this type, and is vacant now.
            unsafe { agent_type.lifecycle.destroy(data) };
        }
    }

    /// Gives most of the empty blocks back to the system.
    #[inline]
    pub fn trim(&mut self) {
        self.blocks.trim();
    }

    /// Destroys every agent, and keeps the types.
    pub fn clear(&mut self) {
        self.count = 0;
        // A destructor may read another agent, so no block is freed before the last has run.
        let blocks = self.blocks.take_all();
        for block in blocks.iter().flatten() {
            let lifecycle = &self.type_of(block).lifecycle;
            for (index, slot) in block.slots().iter().enumerate() {
                if !slot.is_vacant() {
                    // SAFETY: the slot holds an agent of this type, which nothing uses again.
                    unsafe { lifecycle.destroy(block.data(index)) };
                }
            }
        }
    }
}

// Making and destroying all the agents of a revision. Where a method is given a driver, the
// workers share the work by blocks.
impl Agents {
    /// Chooses slots for new agents, as if each in turn took the lowest free one of its type.
    /// `groups` gives their types in order, each with a count, and `slots` has a place for each
    /// agent. The agents are counted from now on, and [`Self::make`] must follow for each.
    /// The result says where all their constructors may run.
    pub fn reserve(
        &mut self,
        groups: impl Iterator<Item = (u32, usize)>,
        slots: &mut [u32],
        driver: Option<&Driver>,
    ) -> Result<RunsOn> {
        let mut constructors = RunsOn::AnyWorker;
        self.allotments.clear();
        let mut first = 0;
        for (agent_type, count) in groups {
            if self.types[agent_type as usize].constructor == RunsOn::Driver {
                constructors = RunsOn::Driver;
            }
            let end = first + count;
            while first < end {
                let block = self.blocks.with_room(agent_type)?;
                let count = self.blocks.get_mut(block).allot(end - first);
                self.blocks.note_additions(block);
                try_push(&mut self.allotments, Allotment { block, first, count })?;
                first += count;
            }
        }
        self.count += first;
        if driver.is_some() {
            try_sort_by(&mut self.allotments, |one, other| one.block.cmp(&other.block))?;
        }
        let allotments = &self.allotments;
        let blocks = self.blocks.disjoint();
        let slots = Disjoint::new(slots);
        run_loop(driver, allotments.len(), |range| {
            let share = between_borders(allotments, range, |one, other| one.block == other.block);
            for allotment in &allotments[share] {
                // SAFETY: all the allotments in a block are in one worker's share, and each has its
                // own part of the slots.
                let (block, slots) = unsafe {
                    (
                        blocks.get_mut(allotment.block),
                        slots.slice_mut(allotment.first, allotment.count),
                    )
                };
                let block = block.as_mut().expect("an allotment has a block");
                block.assign((allotment.block * BLOCK_SLOTS) as u32, slots);
            }
        })?;
        Ok(constructors)
    }

    /// Constructs an agent in a slot from [`Self::reserve`].
    ///
    /// # Safety
    /// Nothing else may use that slot or its data, and `argument` must suit the type's constructor.
    #[inline(always)]
    pub unsafe fn make(&self, number: u32, time: Time, callback: u8, argument: &Raw) -> Result {
        let block = self.block_of(number).expect("a reserved slot has a block");
        let index = number as usize % BLOCK_SLOTS;
        let slot = &block.slots()[index];
        let agent = Agent::new(number as usize, slot.generation());
        // SAFETY: promised by the caller.
        unsafe { self.type_of(block).lifecycle.construct(block.data(index), agent, argument) }?;
        slot.set_time(time);
        slot.set_callback(callback);
        Ok(())
    }

    /// Destroys the agents in these slots, which are sorted and all different. Destructors that
    /// must run on the driver do so last, in this order.
    pub fn free_all(&mut self, slots: &[u32]) {
        let mut parts = by_block(slots).peekable();
        while let Some(slots) = parts.next() {
            if let Some(next) = parts.peek() {
                self.blocks.get_mut(next[0] as usize / BLOCK_SLOTS).prefetch_slots(next);
            }
            let block = self.blocks.get_mut(slots[0] as usize / BLOCK_SLOTS);
            free_on_any_worker(block, &self.types[block.agent_type() as usize], slots);
        }
        for slots in by_block(slots) {
            let number = slots[0] as usize / BLOCK_SLOTS;
            let block = self.blocks.get_mut(number);
            let agent_type = &self.types[block.agent_type() as usize];
            if agent_type.destructor == Some(RunsOn::Driver) {
                destroy_in_block(block, agent_type, slots);
            }
            self.blocks.note_removals(number);
        }
        self.count -= slots.len();
    }

    /// As [`Self::free_all`], for the slots in a set, which it leaves empty.
    pub fn free_marked(&mut self, marks: &mut Marks, driver: &Driver) -> Result {
        marks.divide()?;
        let (types, blocks) = (&self.types, self.blocks.disjoint());
        let freed = AtomicUsize::new(0);
        driver.parallel_for(marks.part_count(), |_, range| {
            let mut slots = Vec::new();
            make_room(&mut slots, BLOCK_SLOTS + 64)?;
            let mut count = 0;
            for number in marks.parts(range) {
                // SAFETY: a loop hands out each part once.
                let block = unsafe { blocks.get_mut(number) };
                let block = block.as_mut().expect("an agent has a block");
                let agent_type = &types[block.agent_type() as usize];
                if agent_type.destructor == Some(RunsOn::Driver) {
                    continue;
                }
                slots.clear();
                marks.drain_part(number, |base, mask| append_ones(&mut slots, base, mask));
                block.prefetch_slots(&slots);
                free_on_any_worker(block, agent_type, &slots);
                count += slots.len();
            }
            freed.fetch_add(count, Relaxed);
            Ok(())
        })?;
        self.count -= freed.into_inner();
        marks.parts(0..marks.part_count()).for_each(|number| self.blocks.note_removals(number));
        marks.settle();
        marks.divide()?;
        let mut left = Vec::new();
        make_room(&mut left, marks.item_count() + 64)?;
        marks.drain(|base, mask| append_ones(&mut left, base, mask));
        self.free_all(&left);
        Ok(())
    }

    /// Corrects the count, after a revision has failed among its births or its frees.
    #[cold]
    pub fn recount(&mut self) {
        self.count = self.iter(|_| true).count();
    }
}

// Checkpoints. Every slot is stored, vacant ones too, so that a resumed run gives out the same
// handles.
impl Agents {
    /// Refuses a type of agent or of message that would be stored as bytes of unknown meaning.
    pub fn check_declared(&self) -> Result {
        self.types.iter().try_for_each(AgentType::check_declared)
    }

    pub fn put(&self, writer: &mut Writer) -> Result {
        writer.put_u64(self.types.len() as u64);
        for agent_type in &self.types {
            agent_type.put(writer);
        }
        let mut scratch = Vec::new();
        writer.put_u64(self.blocks.bound() as u64);
        for number in 0..self.blocks.bound() {
            writer.put_u32(self.blocks.first_generation(number));
            match self.blocks.get(number) {
                Some(block) => self.put_block(writer, block, &mut scratch)?,
                None => writer.put_u32(NO_BLOCK),
            }
        }
        Ok(())
    }

    fn put_block(&self, writer: &mut Writer, block: &Block, scratch: &mut Vec<u8>) -> Result {
        let AgentType { name, storage, .. } = self.type_of(block);
        writer.put_u32(block.agent_type());
        writer.put_u32(block.slots().len() as u32);
        for (index, slot) in block.slots().iter().enumerate() {
            let time = slot.time();
            let tag = slot.generation() << 8 | u32::from(slot.callback());
            let words = [time as u32, (time >> 32) as u32, tag];
            writer.put(words.map(u32::to_le_bytes).as_flattened());
            if !slot.is_vacant() {
                // SAFETY: the slot holds an agent of this type, and the engine is locked.
                unsafe { storage.put(writer, name, block.data(index), scratch) }?;
            }
        }
        Ok(())
    }

    /// Reads agents that have no event before `floor`. After an error, the caller must clear the
    /// agents that were read.
    pub fn fill(&mut self, reader: &mut Reader, floor: Time) -> Result {
        let type_count = self.compare_types(reader)?;
        let block_count = reader.count(8)?;
        expect(block_count <= MOST_BLOCKS, "the number of blocks")?;
        let mut allocator = BulkAllocator::default();
        for number in 0..block_count {
            let first_generation = reader.u32()?;
            let agent_type = reader.u32()?;
            let last = if agent_type == NO_BLOCK { WORN_OUT } else { WORN_OUT - 1 };
            expect((1..=last).contains(&first_generation), "a generation")?;
            self.blocks.add_number(first_generation)?;
            if agent_type != NO_BLOCK {
                expect((agent_type as usize) < type_count, "the type of a block")?;
                self.fill_block(reader, number, agent_type, floor, &mut allocator)?;
            }
        }
        Ok(())
    }

    /// Gives the number of types in the checkpoint. The model may have more after those.
    fn compare_types(&self, reader: &mut Reader) -> Result<usize> {
        let count = reader.count(1)?;
        for number in 0..count {
            let Some(own) = self.types.get(number) else {
                let name = reader.text()?;
                return Err(refusal(format!(
                    "it is of another model: type {name} is not defined here"
                )));
            };
            own.compare(reader, number)?;
        }
        Ok(count)
    }

    fn fill_block(
        &mut self,
        reader: &mut Reader,
        number: usize,
        type_number: u32,
        floor: Time,
        allocator: &mut BulkAllocator,
    ) -> Result {
        let agent_type = &self.types[type_number as usize];
        let slot_count = reader.u32()? as usize;
        let capacity = Block::capacity_for(agent_type.layout);
        expect(slot_count <= capacity, "the size of a block")?;
        let obtain = |size, align| match slot_count == capacity {
            true => allocator.obtain(size, align, reader.left()),
            false => Memory::new(size, align),
        };
        self.blocks.place(number, Block::new(type_number, agent_type.layout, obtain)?)?;
        let block = self.blocks.get_mut(number);
        let mut scratch = Vec::new();
        for index in 0..slot_count {
            let time = reader.u64()?;
            let tag = reader.u32()?;
            let (generation, callback) = (tag >> 8, tag as u8);
            let can_live = (floor..=ASLEEP).contains(&time)
                && generation < WORN_OUT
                && u32::from(callback) < agent_type.callbacks;
            expect(generation > 0 && (time == FREED || can_live), "a slot")?;
            if time != FREED {
                let agent = Agent::new(number * BLOCK_SLOTS + index, generation);
                // SAFETY: the slot is within the block's capacity, and has never been used.
                unsafe { agent_type.storage.get(reader, block.data(index), agent, &mut scratch) }?;
                self.count += 1;
            }
            block.append(generation, time, callback);
        }
        self.blocks.note_additions(number);
        Ok(())
    }
}

impl Drop for Agents {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Runs a loop on all workers if there is a driver, and else on this thread.
#[inline]
#[track_caller]
fn run_loop(driver: Option<&Driver>, count: usize, body: impl Fn(Range<usize>) + Sync) -> Result {
    let Some(driver) = driver else {
        body(0..count);
        return Ok(());
    };
    driver.parallel_for(count, |_, range| {
        body(range);
        Ok(())
    })
}

/// The agents of the block with this number, each with its time.
#[inline]
fn agents_of(number: usize, block: &Block) -> impl Iterator<Item = (Agent, Time)> {
    let slots = (number * BLOCK_SLOTS..).zip(block.slots());
    let alive = slots.filter(|(_, slot)| !slot.is_vacant());
    alive.map(|(number, slot)| (Agent::new(number, slot.generation()), slot.time()))
}

/// Divides sorted slots into those of each block.
fn by_block(mut slots: &[u32]) -> impl Iterator<Item = &[u32]> {
    std::iter::from_fn(move || {
        let first = *slots.first()?;
        let candidates = &slots[..slots.len().min(BLOCK_SLOTS)];
        slots.split_off(..candidates.partition_point(|&slot| in_same_block(first, slot)))
    })
}

/// Frees these agents of one block, unless their destructors must run on the driver.
#[inline]
fn free_on_any_worker(block: &mut Block, agent_type: &AgentType, slots: &[u32]) {
    match agent_type.destructor {
        None => block.vacate_all(slots),
        Some(RunsOn::AnyWorker) => destroy_in_block(block, agent_type, slots),
        Some(RunsOn::Driver) => {}
    }
}

/// Vacates these slots of one block, and runs the destructor of each agent.
fn destroy_in_block(block: &mut Block, agent_type: &AgentType, slots: &[u32]) {
    let index_of = |slot: u32| slot as usize % BLOCK_SLOTS;
    let mut prefetcher = Prefetcher::after(0);
    for (position, &slot) in slots.iter().enumerate() {
        prefetcher.advance(slots, position, |&later| block.prefetch(index_of(later)));
        block.vacate(index_of(slot), true);
        // SAFETY: the slot held an agent of this type, and is vacant now even if this panics.
        unsafe { agent_type.lifecycle.destroy(block.data(index_of(slot))) };
    }
}

#[cold]
#[inline(never)]
fn not_defined(agent_type: u32) -> Error {
    Error::invalid(format!("type {agent_type} is not defined"))
}

#[cold]
#[inline(never)]
fn not_alive(agent: Agent) -> Error {
    match agent {
        Agent::NULL => Error::invalid("the agent is null"),
        _ => Error::new(ErrorKind::NotFound, format!("{agent} was freed, or never existed")),
    }
}
