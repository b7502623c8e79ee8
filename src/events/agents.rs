//! All agents, by handle.
//!
//! A new agent gets the lowest free slot of its type, and a new block the lowest free number. So
//! handles follow from which slots are taken, and there is no free list whose order matters.

use super::bits::BitSet;
use super::block::{BLOCK_SLOTS, Block, WORN_OUT};
use super::memory::{Supply, bytes_of};
use super::slot::Slot;
use super::time::{FREED, Time};
use super::{Agent, AgentType};
use crate::error::require;
use crate::fallible::try_push;
use crate::{Error, ErrorKind, Result};
use std::any::{TypeId, type_name};

pub(super) const MOST_BLOCKS: usize = 1 << (32 - BLOCK_SLOTS.ilog2());
/// Empty blocks that are kept, so that one agent's coming and going does not cost a block each time.
const SPARE_BLOCKS: usize = 2;
/// Vacant slots that are fetched from memory together.
const ROOM_FETCHED: usize = 16;
/// The slots and first cache lines of so many agents fit in an L2 cache.
pub(super) const CACHED_AGENTS: usize = 2048;

#[derive(Default)]
pub(super) struct Agents {
    pub types: Vec<AgentType>,
    /// For each type, its blocks that have room.
    pub with_room: Vec<BitSet>,
    /// For each type, where the memory of its blocks comes from.
    supplies: Vec<Supply>,
    pub blocks: Vec<Option<Block>>,
    /// For each block number, a generation that its earlier blocks never gave out.
    pub first_generations: Vec<u32>,
    pub free_numbers: BitSet,
    /// Empty blocks, which have no number and so no effect on handles.
    spare: Vec<Block>,
    pub count: usize,
    /// A block, and how many of its vacant slots have been prefetched.
    fetched: (usize, usize),
}

impl Agents {
    pub fn define(&mut self, agent_type: AgentType) -> Result<u32> {
        agent_type.check()?;
        let same = |other: &AgentType| {
            other.name == agent_type.name
                || other.rust_types.is_some() && other.rust_types == agent_type.rust_types
        };
        require!(!self.types.iter().any(same), "type {} is already defined", agent_type.name);
        self.with_room.try_reserve(1)?;
        self.supplies.try_reserve(1)?;
        try_push(&mut self.types, agent_type)?;
        self.with_room.push(BitSet::default());
        self.supplies.push(Supply::default());
        Ok(self.types.len() as u32 - 1)
    }

    #[inline]
    pub fn agent_type(&self, number: u32) -> Result<&AgentType> {
        let found = self.types.get(number as usize);
        found.ok_or_else(|| Error::invalid(format!("type {number} is not defined")))
    }

    pub fn number_of<T: 'static>(&self) -> Result<u32> {
        let is_it =
            |it: &AgentType| it.rust_types.is_some_and(|[data, _]| data == TypeId::of::<T>());
        let found = self.types.iter().position(is_it).map(|number| number as u32);
        found.ok_or_else(|| Error::invalid(format!("type {} is not defined", type_name::<T>())))
    }

    #[inline]
    pub fn type_of(&self, block: &Block) -> &AgentType {
        &self.types[block.agent_type as usize]
    }

    /// Whether there are too many agents to count on their being in the cache.
    #[inline]
    pub fn are_many(&self) -> bool {
        self.count > CACHED_AGENTS
    }

    /// Every slot is below this.
    pub fn slot_bound(&self) -> usize {
        self.blocks.len() * BLOCK_SLOTS
    }

    #[inline]
    pub fn block_of(&self, slot: u32) -> Option<&Block> {
        self.blocks.get(slot as usize / BLOCK_SLOTS)?.as_ref()
    }

    #[inline]
    pub fn slot(&self, slot: u32) -> Option<&Slot> {
        self.block_of(slot)?.slots.get(slot as usize % BLOCK_SLOTS)
    }

    #[inline]
    pub fn prefetch(&self, slot: u32) {
        self.block_of(slot).inspect(|block| block.prefetch(slot as usize % BLOCK_SLOTS));
    }

    #[inline]
    pub fn time_of(&self, slot: u32) -> Time {
        self.slot(slot).map_or(FREED, Slot::time)
    }

    /// The block of an agent that is alive.
    #[inline]
    pub fn find(&self, agent: Agent) -> Option<&Block> {
        let block = self.block_of(agent.slot())?;
        block.has(agent.index(), agent.0 as u32).then_some(block)
    }

    #[inline]
    pub fn get(&self, agent: Agent) -> Result<&Block> {
        self.find(agent).ok_or_else(|| not_alive(agent))
    }

    /// The data of an agent that is alive and has this type.
    pub fn bytes_of(&self, agent_type: u32, agent: Agent) -> Result<*const super::Raw> {
        let (block, name) = (self.get(agent)?, &self.agent_type(agent_type)?.name);
        crate::error::require!(block.agent_type == agent_type, "{agent} is not of type {name}");
        Ok(std::ptr::slice_from_raw_parts(block.data(agent.index()).cast(), block.stride))
    }

    /// The agents of the wanted types, in order, each with its time.
    pub fn iter(&self, wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = (Agent, Time)> {
        let blocks = self.blocks.iter().enumerate();
        let blocks = blocks.filter_map(|(number, block)| Some((number, block.as_ref()?)));
        blocks.filter(move |(_, block)| wanted(block.agent_type)).flat_map(|(number, block)| {
            let slots = (number * BLOCK_SLOTS..).zip(&*block.slots);
            let alive = slots.filter(|(_, slot)| !slot.is_vacant());
            alive.map(|(number, slot)| (Agent::new(number, slot.generation()), slot.time()))
        })
    }

    /// Adds an agent of a defined type, unless `construct` fails to make its data.
    #[inline]
    pub fn allocate(
        &mut self,
        agent_type: u32,
        (time, callback): (Time, u8),
        construct: impl FnOnce(&AgentType, *mut u8, Agent) -> Result,
    ) -> Result<Agent> {
        let number = self.block_with_room(agent_type)?;
        let block = self.blocks[number].as_mut().expect("a block with room exists");
        if self.fetched.0 != number || self.fetched.1 == 0 {
            block.prefetch_room(ROOM_FETCHED);
            self.fetched = (number, ROOM_FETCHED);
        }
        self.fetched.1 -= 1;
        let (index, generation) = block.room().expect("a block with room has room");
        let agent = Agent::new(number * BLOCK_SLOTS + index, generation);
        construct(&self.types[agent_type as usize], block.data(index), agent)?;
        block.occupy(index, time, callback);
        if block.room().is_none() {
            self.with_room[agent_type as usize].remove(number);
        }
        self.count += 1;
        Ok(agent)
    }

    /// Sets each of `slots` to the lowest free one of a defined type, which it takes. The agents are
    /// not counted yet.
    #[inline]
    pub fn reserve<'a>(
        &mut self,
        agent_type: u32,
        slots: impl Iterator<Item = &'a mut u32>,
    ) -> Result {
        let mut slots = slots.peekable();
        while slots.peek().is_some() {
            let number = self.block_with_room(agent_type)?;
            let block = self.blocks[number].as_mut().expect("a block with room exists");
            while let Some(slot) = slots.peek_mut() {
                let Some(index) = block.reserve() else { break };
                **slot = (number * BLOCK_SLOTS + index) as u32;
                slots.next();
            }
            if block.room().is_none() {
                self.with_room[agent_type as usize].remove(number);
            }
        }
        Ok(())
    }

    #[inline]
    fn block_with_room(&mut self, agent_type: u32) -> Result<usize> {
        match self.with_room[agent_type as usize].first() {
            Some(number) => Ok(number),
            None => self.add_block(agent_type),
        }
    }

    #[cold]
    fn add_block(&mut self, agent_type: u32) -> Result<usize> {
        let number = self.free_numbers.first().unwrap_or(self.blocks.len());
        if number == MOST_BLOCKS {
            let message = format!("an event engine can have only {MOST_BLOCKS} blocks");
            return Err(Error::new(ErrorKind::OutOfResources, message));
        }
        let mut block = match self.spare.iter().rposition(|block| block.agent_type == agent_type) {
            Some(spare) => self.spare.swap_remove(spare),
            None => {
                let (layout, supply) = (
                    self.types[agent_type as usize].layout,
                    &mut self.supplies[agent_type as usize],
                );
                Block::new(agent_type, layout, |size, align| supply.obtain(size, align))?
            }
        };
        self.free_numbers.cover(number + 1)?;
        self.with_room[agent_type as usize].cover(number + 1)?;
        if number == self.blocks.len() {
            self.blocks.try_reserve(1)?;
            try_push(&mut self.first_generations, 1)?;
            self.blocks.push(None);
        }
        block.reset(self.first_generations[number]);
        self.blocks[number] = Some(block);
        self.free_numbers.remove(number);
        self.with_room[agent_type as usize].insert(number);
        Ok(number)
    }

    pub fn set_callback(&mut self, slot: u32, callback: u8) {
        if let Some(block) = &mut self.blocks[slot as usize / BLOCK_SLOTS] {
            block.slots[slot as usize % BLOCK_SLOTS].set_callback(callback);
        }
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
        let (number, index) = (slot as usize / BLOCK_SLOTS, slot as usize % BLOCK_SLOTS);
        let block = self.blocks[number].as_mut().expect("an agent has a block");
        assert!(!block.slots[index].is_vacant());
        let agent_type = block.agent_type as usize;
        self.count -= 1;
        if block.vacate(index, handle_is_spent) {
            self.with_room[agent_type].insert(number);
        }
        // SAFETY: the slot held an agent of this type, and is vacant now even if this panics.
        unsafe { self.types[agent_type].behaviour.destroy(block.data(index)) };
        if block.is_empty() {
            self.remove_block(number);
        }
    }

    /// Must follow when slots of a block were vacated other than by [`Self::free`].
    pub fn note_vacancies(&mut self, number: usize) {
        let block = self.blocks[number].as_ref().expect("the block had agents");
        if block.is_empty() {
            self.remove_block(number);
        } else if block.room().is_some() {
            self.with_room[block.agent_type as usize].insert(number);
        }
    }

    #[cold]
    fn remove_block(&mut self, number: usize) {
        let Some(block) = self.blocks[number].take() else { return };
        self.with_room[block.agent_type as usize].remove(number);
        self.first_generations[number] = block.unused_generation();
        if self.first_generations[number] < WORN_OUT {
            self.free_numbers.insert(number);
        }
        // Without room in the list, the block is simply returned now.
        let _ = try_push(&mut self.spare, block);
    }

    /// Gives empty blocks back to the system.
    #[inline]
    pub fn trim(&mut self) {
        if self.spare.len() > SPARE_BLOCKS {
            self.spare.drain(..self.spare.len() - SPARE_BLOCKS);
        }
    }

    pub fn bytes(&self) -> usize {
        let blocks = self.blocks.iter().flatten().chain(&self.spare);
        bytes_of(&self.blocks) + bytes_of(&self.spare) + blocks.map(Block::bytes).sum::<usize>()
    }

    /// Leaves no blocks.
    pub fn destroy_all(&mut self) {
        for block in std::mem::take(&mut self.blocks).iter().flatten() {
            let behaviour = &self.type_of(block).behaviour;
            for (index, _) in block.slots.iter().enumerate().filter(|(_, slot)| !slot.is_vacant()) {
                // SAFETY: the slot holds an agent of this type, which nothing uses again.
                unsafe { behaviour.destroy(block.data(index)) };
            }
        }
    }
}

#[cold]
fn not_alive(agent: Agent) -> Error {
    match agent {
        Agent::NULL => Error::invalid("the agent is null"),
        _ => Error::new(ErrorKind::NotFound, format!("{agent} was freed, or never existed")),
    }
}

impl Drop for Agents {
    fn drop(&mut self) {
        self.destroy_all();
    }
}
