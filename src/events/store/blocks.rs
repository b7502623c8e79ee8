//! The blocks of an engine, by number.
//!
//! A new block gets the lowest free number, and a new agent goes to the lowest block of its type
//! that has room. So handles follow from which slots are taken, and there is no free list whose
//! order would matter.

use super::block::{Block, WORN_OUT};
use super::slabs::BlockAllocator;
use crate::events::agent::BLOCK_SLOTS;
use crate::events::containers::{BitSet, bytes_of};
use crate::fallible::try_push;
use crate::world::Disjoint;
use crate::{Error, ErrorKind, Result};
use std::alloc::Layout;

pub const MOST_BLOCKS: usize = 1 << (32 - BLOCK_SLOTS.ilog2());
/// Empty blocks that are kept, so that one agent's coming and going does not cost a block each time.
const SPARE_BLOCKS: usize = 2;

/// What is kept for each type of agent.
struct TypeBlocks {
    layout: Layout,
    /// The numbers of its blocks that have room.
    with_room: BitSet,
    allocator: BlockAllocator,
}

#[derive(Default)]
pub struct Blocks {
    blocks: Vec<Option<Block>>,
    /// For each block number, a generation that its earlier blocks never gave out.
    first_generations: Vec<u32>,
    free_numbers: BitSet,
    types: Vec<TypeBlocks>,
    /// Empty blocks, which have no number and so no effect on handles.
    spare: Vec<Block>,
}

impl Blocks {
    pub fn add_type(&mut self, layout: Layout) -> Result {
        let (with_room, allocator) = Default::default();
        try_push(&mut self.types, TypeBlocks { layout, with_room, allocator })
    }

    /// Every block's number is below this.
    #[inline]
    pub fn bound(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn get(&self, number: usize) -> Option<&Block> {
        self.blocks.get(number)?.as_ref()
    }

    /// The block must exist.
    #[inline]
    pub fn get_mut(&mut self, number: usize) -> &mut Block {
        self.blocks[number].as_mut().expect("the block exists")
    }

    /// Lends the blocks to the workers of a loop.
    pub fn disjoint(&mut self) -> Disjoint<'_, Option<Block>> {
        Disjoint::new(&mut self.blocks)
    }

    /// Each block with its number, in order.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Block)> {
        let numbered = self.blocks.iter().enumerate();
        numbered.filter_map(|(number, block)| Some((number, block.as_ref()?)))
    }

    pub fn first_generation(&self, number: usize) -> u32 {
        self.first_generations[number]
    }

    /// The number of the lowest block of a type that has room. It adds a block if there is none.
    #[inline]
    pub fn with_room(&mut self, agent_type: u32) -> Result<usize> {
        match self.types[agent_type as usize].with_room.first() {
            Some(number) => Ok(number),
            None => self.add(agent_type),
        }
    }

    #[cold]
    fn add(&mut self, agent_type: u32) -> Result<usize> {
        let number = self.free_numbers.first().unwrap_or(self.blocks.len());
        if number == MOST_BLOCKS {
            let message = format!("an event engine can have only {MOST_BLOCKS} blocks");
            return Err(Error::new(ErrorKind::OutOfResources, message));
        }
        let spare = self.spare.iter().rposition(|block| block.agent_type() == agent_type);
        let block = match spare {
            Some(position) => self.spare.swap_remove(position),
            None => {
                let TypeBlocks { layout, allocator, .. } = &mut self.types[agent_type as usize];
                Block::new(agent_type, *layout, |size, align| allocator.obtain(size, align))?
            }
        };
        if number == self.blocks.len() {
            self.add_number(1)?;
        }
        self.place(number, block)?;
        Ok(number)
    }

    /// Adds the next block number, without a block.
    pub fn add_number(&mut self, first_generation: u32) -> Result {
        let number = self.blocks.len();
        self.free_numbers.cover(number + 1)?;
        self.blocks.try_reserve(1)?;
        try_push(&mut self.first_generations, first_generation)?;
        self.blocks.push(None);
        if first_generation < WORN_OUT {
            self.free_numbers.insert(number);
        }
        Ok(())
    }

    /// Gives a free number to an empty block.
    pub fn place(&mut self, number: usize, mut block: Block) -> Result {
        let with_room = &mut self.types[block.agent_type() as usize].with_room;
        with_room.cover(number + 1)?;
        with_room.insert(number);
        block.reset(self.first_generations[number]);
        self.blocks[number] = Some(block);
        self.free_numbers.remove(number);
        Ok(())
    }

    /// Must follow when agents were added to a block.
    #[inline]
    pub fn note_additions(&mut self, number: usize) {
        if let Some(block) = self.blocks[number].as_ref().filter(|block| !block.has_room()) {
            self.types[block.agent_type() as usize].with_room.remove(number);
        }
    }

    /// Must follow when agents were removed from a block. An empty block loses its number.
    #[inline]
    pub fn note_removals(&mut self, number: usize) {
        let Some(block) = &self.blocks[number] else { return };
        if block.is_empty() {
            self.remove(number);
        } else if block.has_room() {
            self.types[block.agent_type() as usize].with_room.insert(number);
        }
    }

    #[cold]
    fn remove(&mut self, number: usize) {
        let Some(block) = self.blocks[number].take() else { return };
        self.types[block.agent_type() as usize].with_room.remove(number);
        self.first_generations[number] = block.unused_generation();
        if self.first_generations[number] < WORN_OUT {
            self.free_numbers.insert(number);
        }
        // If the list cannot grow, the block's memory is simply returned now.
        let _ = try_push(&mut self.spare, block);
    }

    /// Gives most of the empty blocks back to the system.
    #[inline]
    pub fn trim(&mut self) {
        if self.spare.len() > SPARE_BLOCKS {
            self.drop_oldest_spares();
        }
    }

    #[cold]
    fn drop_oldest_spares(&mut self) {
        self.spare.drain(..self.spare.len() - SPARE_BLOCKS);
    }

    /// Forgets every block number, and gives the blocks. The types stay.
    pub fn take_all(&mut self) -> Vec<Option<Block>> {
        self.first_generations = Vec::new();
        self.free_numbers = BitSet::default();
        for of_type in &mut self.types {
            of_type.with_room = BitSet::default();
        }
        std::mem::take(&mut self.blocks)
    }

    pub fn bytes(&self) -> usize {
        let blocks = self.blocks.iter().flatten().chain(&self.spare);
        bytes_of(&self.blocks) + bytes_of(&self.spare) + blocks.map(Block::bytes).sum::<usize>()
    }
}
