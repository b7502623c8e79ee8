//! The blocks of agents as they are stored.

use crate::Result;
use crate::checkpoint::{Reader, Sink, Source, Writer, expect};
use crate::events::agent::Agent;
use crate::events::agents::{Agents, MOST_BLOCKS};
use crate::events::bits::BitSet;
use crate::events::block::{BLOCK_SLOTS, Block, WORN_OUT};
use crate::events::memory::{Memory, Slabs};
use crate::events::time::{ASLEEP, FREED, Time};
use crate::fallible::try_push;

/// In place of a type: no block has this number now.
const NO_BLOCK: u32 = u32::MAX;

impl Agents {
    pub(super) fn put_blocks(&self, writer: &mut Writer) -> Result {
        let mut scratch = Vec::new();
        writer.put_u64(self.blocks.len() as u64);
        for (block, &first_generation) in self.blocks.iter().zip(&self.first_generations) {
            writer.put_u32(first_generation);
            writer.put_u32(block.as_ref().map_or(NO_BLOCK, |block| block.agent_type));
            let Some(block) = block else { continue };
            let agent_type = self.type_of(block);
            writer.put_u32(block.slots.len() as u32);
            for (index, slot) in block.slots.iter().enumerate() {
                let (time, callback) = (slot.time(), u32::from(slot.callback()));
                let words = [time as u32, (time >> 32) as u32, slot.generation() << 8 | callback];
                writer.put(words.map(u32::to_le_bytes).as_flattened());
                if !slot.is_vacant() {
                    // SAFETY: the slot holds an agent of this type, and the engine is locked.
                    unsafe { agent_type.put(writer, block.data(index), &mut scratch) }?;
                }
            }
        }
        Ok(())
    }

    /// The file has the first `types` types, and no event before `floor`. After an error, what was
    /// read is there to be cleared.
    pub(super) fn get_blocks(&mut self, reader: &mut Reader, types: usize, floor: Time) -> Result {
        let count = reader.count(8)?;
        expect(count <= MOST_BLOCKS, "the number of blocks")?;
        self.free_numbers.cover(count)?;
        let mut slabs = Slabs::default();
        for number in 0..count {
            let (first_generation, agent_type) = (reader.u32()?, reader.u32()?);
            let last = if agent_type == NO_BLOCK { WORN_OUT } else { WORN_OUT - 1 };
            expect((1..=last).contains(&first_generation), "a generation")?;
            try_push(&mut self.first_generations, first_generation)?;
            try_push(&mut self.blocks, None)?;
            if agent_type != NO_BLOCK {
                expect((agent_type as usize) < types, "the type of a block")?;
                self.get_block(reader, (number, agent_type), floor, &mut slabs)?;
            } else if first_generation < WORN_OUT {
                self.free_numbers.insert(number);
            }
        }
        Ok(())
    }

    fn get_block(
        &mut self,
        reader: &mut Reader,
        (number, its): (usize, u32),
        floor: Time,
        slabs: &mut Slabs,
    ) -> Result {
        let (agent_type, with_room) =
            (&self.types[its as usize], &mut self.with_room[its as usize]);
        with_room.cover(number + 1)?;
        let (slots, capacity) = (reader.u32()? as usize, Block::capacity_for(agent_type.layout));
        expect(slots <= capacity, "the size of a block")?;
        let obtain = |size, align| match slots == capacity {
            true => slabs.cut(size, align, reader.left()),
            false => Memory::new(size, align),
        };
        let block = self.blocks[number].insert(Block::new(its, agent_type.layout, obtain)?);
        block.reset(self.first_generations[number]);
        let mut scratch = Vec::new();
        for index in 0..slots {
            let (time, tag) = (reader.u64()?, reader.u32()?);
            let (generation, callback) = (tag >> 8, tag as u8);
            let can_live = (floor..=ASLEEP).contains(&time)
                && generation < WORN_OUT
                && u32::from(callback) < agent_type.callbacks;
            expect(generation > 0 && (time == FREED || can_live), "a slot")?;
            if time != FREED {
                let agent = Agent::new(number * BLOCK_SLOTS + index, generation);
                // SAFETY: the slot is within the block's capacity, and has never been used.
                unsafe { agent_type.get(reader, (block.data(index), agent), &mut scratch) }?;
                self.count += 1;
            }
            block.append(generation, time, callback);
        }
        if block.room().is_some() {
            with_room.insert(number);
        }
        Ok(())
    }

    /// Destroys every agent, and keeps the types.
    pub(super) fn clear(&mut self) {
        self.destroy_all();
        (self.first_generations, self.free_numbers, self.count) = Default::default();
        self.with_room.fill_with(BitSet::default);
    }
}
