//! An event engine in a checkpoint. Every slot is stored, vacant ones too, so that a resumed run
//! gives out the same handles. The calendars are rebuilt.

mod blocks;
mod storage;
mod types;

pub use storage::Saved;
pub(crate) use storage::{Codec, Storage};
pub(crate) use types::Declarations;

use super::engine::Engine;
use super::lanes::Lanes;
use super::mail::{Envelope, SOON};
use super::time::{END, Time};
use super::{Agent, AgentType, Events, Raw};
use crate::checkpoint::{Reader, Resume, Section, Sink, Source, Streams, Writer, expect};
use crate::fallible::try_push;
use crate::{Error, Result};

/// An engine that has been given the agents of a checkpoint. It loses them again unless this is kept.
pub(crate) struct RestoredEvents<'a> {
    events: &'a Events,
    resume: Resume,
    /// It is taken when it is kept.
    rest: Option<Rest>,
}

/// What a checkpoint holds of an engine, beside the agents.
struct Rest {
    streams: Streams,
    floor: Time,
    announced: Option<Time>,
    revisions: u64,
    lanes: Lanes,
}

impl RestoredEvents<'_> {
    pub fn keep(mut self) -> Result {
        let Some(rest) = self.rest.take() else { return Ok(()) };
        self.events.read(|engine| {
            let (seed, twin) = rest.streams.resumed(engine.seed, self.resume);
            engine.twin.resume(seed, twin);
            (engine.seed, engine.floor, engine.revisions) = (seed, rest.floor, rest.revisions);
            (engine.lanes, engine.announced) = (rest.lanes, rest.announced);
            engine.restored_clock = Some(self.events.world().depend_on_clock());
            Ok(())
        })
    }
}

impl Drop for RestoredEvents<'_> {
    fn drop(&mut self) {
        if self.rest.is_some() {
            // This thread has just had the engine, so only a World that has failed can refuse it.
            let _ = self.events.read(|engine| {
                engine.agents.clear();
                Ok(())
            });
        }
    }
}

impl Events {
    /// Refuses a type of agent or of message that would be stored as bytes of unknown meaning.
    pub(crate) fn check_types(&self) -> Result {
        self.read(|engine| engine.agents.types.iter().try_for_each(AgentType::check_declared))
    }

    /// Adds the engine to a checkpoint.
    pub(crate) fn write(&self, writer: &mut Writer) -> Result {
        self.read(|engine| engine.write(writer))
    }

    /// Reads the next engine of a checkpoint into this one, which must be new.
    pub(crate) fn fill(&self, reader: &mut Reader, resume: Resume) -> Result<RestoredEvents<'_>> {
        let rest = self.read(|engine| {
            if engine.agents.slot_bound() > 0 {
                return Err(Error::wrong_state("the event engine must be new, without agents"));
            }
            let mut filling = scopeguard::guard(engine, |engine| engine.agents.clear());
            let rest = filling.fill(reader)?;
            scopeguard::ScopeGuard::into_inner(filling);
            Ok(rest)
        })?;
        Ok(RestoredEvents { events: self, resume, rest: Some(rest) })
    }
}

impl Engine {
    /// After an error, the agents that were read are there to be cleared.
    fn fill(&mut self, reader: &mut Reader) -> Result<Rest> {
        reader.section(Section::Events)?;
        let (streams, floor, revisions) = (Streams::get(reader)?, reader.u64()?, reader.u64()?);
        let mut lanes = Lanes::default();
        lanes.provide(1)?;
        let lane = lanes.get(0);
        (lane.events, lane.messages) = (reader.u64()?, reader.u64()?);
        expect(floor <= END && revisions | lane.events | lane.messages < 1 << 63, "a counter")?;
        let type_count = types::compare_types(reader, &self.agents.types)?;
        self.agents.get_blocks(reader, type_count, floor)?;
        self.get_letters(reader, &mut lanes, floor)?;
        let announced = if reader.version() > 1 { reader.u64()? } else { END };
        expect((floor..=END).contains(&announced), "the time of a revision")?;
        Ok(Rest {
            streams,
            floor,
            announced: (announced < END).then_some(announced),
            revisions,
            lanes,
        })
    }

    fn write(&mut self, writer: &mut Writer) -> Result {
        let counts = self.statistics();
        writer.section(Section::Events);
        Streams { seed: self.seed, twin: self.twin.number() }.put(writer);
        for number in [self.floor, counts.revisions, counts.events, counts.messages] {
            writer.put_u64(number);
        }
        types::put_types(writer, &self.agents.types);
        self.agents.put_blocks(writer)?;
        self.put_letters(writer)?;
        writer.put_u64(self.announced.filter(|&time| time >= self.floor).unwrap_or(END));
        Ok(())
    }

    /// They are stored in the order of their delivery, so they need no stamps.
    fn put_letters(&mut self, writer: &mut Writer) -> Result {
        let mut letters = Vec::new();
        for letter in self.lanes.outboxes().flat_map(|outbox| outbox.letters()) {
            let number = letters.len();
            try_push(&mut letters, (number, letter))?;
        }
        letters.sort_unstable_by_key(|&(number, letter)| (letter.rank(), number));
        writer.put_u64(letters.len() as u64);
        for (_, letter) in letters {
            let Envelope { from, to, time } = *letter.envelope();
            // A letter to an agent that was freed is never read, but it still causes a revision.
            let (to, message) = match self.agents.find(to) {
                Some(_) => (to, letter.message()),
                None => (Agent::NULL, &[][..]),
            };
            [time, from.0, to.0].into_iter().for_each(|number| writer.put_u64(number));
            // SAFETY: the receiver has been saved, so its messages are plain bytes.
            writer.put_string(unsafe { &*(message as *const Raw as *const [u8]) });
        }
        Ok(())
    }

    fn get_letters(&self, reader: &mut Reader, lanes: &mut Lanes, floor: Time) -> Result {
        let (outbox, mut bytes) = (lanes.hosts_outbox()?, Vec::new());
        for _ in 0..reader.u64()? {
            let time = if reader.version() > 1 { reader.u64()? } else { SOON };
            let (from, to) = (Agent(reader.u64()?), Agent(reader.u64()?));
            reader.string_into(&mut bytes)?;
            let size = match to {
                Agent::NULL => Some(0),
                _ => self.agents.find(to).and_then(|block| self.agents.type_of(block).message_size),
            };
            expect(size == Some(bytes.len()) && (floor..=SOON).contains(&time), "a message")?;
            // SAFETY: any bytes are valid as `MaybeUninit`.
            let message = unsafe { &*(&*bytes as *const [u8] as *const Raw) };
            outbox.post(Envelope { from, to, time }, message)?;
            outbox.file()?;
        }
        Ok(())
    }
}
