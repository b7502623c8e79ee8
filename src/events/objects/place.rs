//! The memory of one object, and what is known about it.

use super::class::Class;
use crate::advice::prefetch;
use crate::events::Agent;
use crate::events::memory::Memory;
use crate::fallible::try_collect;
use crate::{Error, ErrorKind, Result};
use crossbeam_utils::atomic::AtomicCell;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};

/// The id of an object that was given none.
const NO_ID: i32 = -1;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Life {
    #[default]
    Vacant,
    Alive,
    /// It was freed lazily, and may still be freed outright.
    Doomed,
    /// It was freed outright while its event could be running.
    Condemned,
    Destroying,
    /// Its agent is still in the engine.
    Destroyed,
}

/// It lies outside the object, so that it outlasts any constructor and destructor.
#[derive(Default)]
struct Record {
    agent: AtomicU64,
    id: AtomicI32,
    life: AtomicCell<Life>,
}

/// Objects of one type side by side.
pub(super) struct Chunk {
    memory: Memory,
    class: Arc<Class>,
    records: Vec<Record>,
}

impl Chunk {
    /// The size of `memory` is a multiple of the class's.
    pub fn new(class: Arc<Class>, memory: Memory) -> Result<Self> {
        let count = memory.size() / class.layout.size();
        let records = try_collect((0..count).map(|_| Record::default()))?;
        Ok(Self { memory, class, records })
    }

    pub fn addresses(&self) -> Range<usize> {
        let start = self.memory.start().addr();
        start..start + self.memory.size()
    }

    pub fn places(&'static self) -> impl ExactSizeIterator<Item = Place> {
        (0..self.records.len()).map(move |index| Place { chunk: self, index })
    }

    /// The place that an address lies in.
    #[inline]
    pub fn place_at(&'static self, address: usize) -> Option<Place> {
        let offset = address.wrapping_sub(self.memory.start().addr());
        (offset < self.memory.size())
            .then(|| Place { chunk: self, index: offset / self.class.layout.size() })
    }

    /// Whether the host may still read one of its objects.
    pub fn is_in_use(&self) -> bool {
        let is_gone =
            |record: &Record| matches!(record.life.load(), Life::Vacant | Life::Destroyed);
        !self.records.iter().all(is_gone)
    }
}

/// Room for one object. It is valid for as long as the store that gave it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    chunk: &'static Chunk,
    index: usize,
}

impl Place {
    #[inline]
    fn record(&self) -> &Record {
        &self.chunk.records[self.index]
    }

    /// Fetches what is known about it from memory.
    #[inline]
    pub fn prefetch(self) {
        prefetch(self.record());
    }

    #[inline]
    pub fn class(&self) -> &Class {
        &self.chunk.class
    }

    #[inline]
    pub fn object(self) -> *mut u8 {
        self.chunk.memory.start().wrapping_add(self.index * self.class().layout.size())
    }

    /// Null until the object's birth has been applied.
    #[inline]
    pub fn agent(self) -> Agent {
        Agent(self.record().agent.load(Relaxed))
    }

    pub fn set_agent(self, agent: Agent) {
        self.record().agent.store(agent.0, Relaxed);
    }

    pub fn id(self) -> Option<i32> {
        Some(self.record().id.load(Relaxed)).filter(|&id| id != NO_ID)
    }

    #[inline]
    pub fn life(self) -> Life {
        self.record().life.load()
    }

    pub fn set_life(self, life: Life) {
        self.record().life.store(life);
    }

    /// Changes the life if it is one of `from`. Of several threads that try, one succeeds.
    pub fn change_life(self, from: &[Life], to: Life) -> bool {
        self.record().life.fetch_update(|life| from.contains(&life).then_some(to)).is_ok()
    }

    /// Begins a new object's life in a vacant place that only the caller has. Its bytes are zeroed,
    /// so that what a constructor leaves out does not depend on who had the place before.
    pub fn occupy(self, id: i32) {
        assert!(self.life() == Life::Vacant);
        self.set_life(Life::Alive);
        self.set_agent(Agent::NULL);
        self.record().id.store(id, Relaxed);
        // SAFETY: the bytes lie in the chunk, and no object was in them.
        unsafe { self.object().write_bytes(0, self.class().layout.size()) };
    }

    /// The name of its type, and what tells the object from others of that type.
    pub fn type_and_identity(self) -> String {
        let id = self.id().map(|id| format!("pid {id}, ")).unwrap_or_default();
        format!("{} ({id}at {:p})", self.class().name, self.object())
    }

    #[cold]
    pub fn was_freed(self) -> Error {
        Error::new(ErrorKind::NotFound, format!("{self} was used after it was freed"))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.agent() {
            Agent::NULL => write!(formatter, "a new agent of type {}", self.type_and_identity()),
            agent => write!(formatter, "{agent} of type {}", self.type_and_identity()),
        }
    }
}
