//! An event engine in a checkpoint. Every slot is stored, vacant ones too, so that a resumed run
//! gives out the same handles. The calendars are rebuilt.

mod blocks;
mod storage;

pub use storage::Saved;
pub(crate) use storage::{Codec, Storage};

use super::engine::Engine;
use super::lanes::Lanes;
use super::mail::Mail;
use super::time::END;
use super::{Agent, AgentType, Events, Raw};
use crate::checkpoint::{Reader, Sink, Source, Tag, Writer, expect, refusal, require_same};
use crate::{Error, Result};

const EVENTS: Tag = *b"EVNT";
/// In place of a message's size.
const NO_MESSAGES: u64 = u64::MAX;

impl Events {
    /// Adds the engine to a checkpoint.
    pub(crate) fn write(&self, writer: &mut Writer) -> Result {
        self.read(|engine| engine.write(writer))
    }

    /// Fills a new engine from a checkpoint, and empties it again unless `rest` succeeds too.
    pub(crate) fn read_before<T>(
        &self,
        mut reader: Reader,
        rest: impl FnOnce(Reader) -> Result<T>,
    ) -> Result<T> {
        self.read(|engine| {
            if engine.agents.slot_bound() > 0 {
                return Err(Error::wrong_state("the event engine must be new, without agents"));
            }
            reader.section(EVENTS, "event engine")?;
            let (seed, floor, revisions) = (reader.u64()?, reader.u64()?, reader.u64()?);
            let mut lanes = Lanes::default();
            lanes.provide(1)?;
            let lane = lanes.get(0);
            (lane.events, lane.messages) = (reader.u64()?, reader.u64()?);
            expect(floor <= END && revisions | lane.events | lane.messages < 1 << 63, "a counter")?;
            let types = check_types(&mut reader, &engine.agents.types)?;

            let mut filling = scopeguard::guard(engine, |engine| engine.agents.clear());
            filling.agents.get_blocks(&mut reader, types, floor)?;
            let mail = filling.get_mail(&mut reader)?;
            let value = rest(reader)?;
            let engine = scopeguard::ScopeGuard::into_inner(filling);
            (engine.seed, engine.floor, engine.revisions) = (seed, floor, revisions);
            (engine.lanes, engine.mail) = (lanes, mail);
            Ok(value)
        })
    }
}

impl Engine {
    fn write(&mut self, writer: &mut Writer) -> Result {
        let counts = self.statistics();
        writer.section(EVENTS);
        for number in [self.seed, self.floor, counts.revisions, counts.events, counts.messages] {
            writer.put_u64(number);
        }
        writer.put_u64(self.agents.types.len() as u64);
        for agent_type in &self.agents.types {
            writer.put_string(agent_type.name.as_bytes());
            traits_of(agent_type).into_iter().for_each(|(_, value)| writer.put_u64(value));
        }
        self.agents.put_blocks(writer)?;
        self.put_mail(writer);
        Ok(())
    }

    fn put_mail(&self, writer: &mut Writer) {
        writer.put_u64(self.mail.letters.len() as u64);
        for letter in &self.mail.letters {
            // A letter to an agent that was freed is never read, but it still causes a revision.
            let (to, message) = match self.agents.find(letter.to) {
                Some(_) => (letter.to, self.mail.message(letter)),
                None => (Agent::NULL, &[][..]),
            };
            writer.put_u64(letter.from.0);
            writer.put_u64(to.0);
            // SAFETY: the receiver has been saved, so its messages are plain bytes.
            writer.put_string(unsafe { &*(message as *const Raw as *const [u8]) });
        }
    }

    fn get_mail(&self, reader: &mut Reader) -> Result<Mail> {
        let (mut mail, mut bytes) = (Mail::default(), Vec::new());
        let mut has_dead_letter = false;
        for _ in 0..reader.u64()? {
            let (from, to) = (Agent(reader.u64()?), Agent(reader.u64()?));
            reader.string_into(&mut bytes)?;
            let size =
                self.agents.find(to).and_then(|block| self.agents.type_of(block).message_size);
            expect(to == Agent::NULL || size == Some(bytes.len()), "a message")?;
            if to == Agent::NULL {
                has_dead_letter = true;
            } else {
                // SAFETY: any bytes are valid as `MaybeUninit`.
                mail.post(from, to, unsafe { &*(&*bytes as *const [u8] as *const Raw) })?;
            }
        }
        if has_dead_letter {
            // One stands for all. It goes first, or it could part the letters of the first slot.
            mail.post(Agent::NULL, Agent::NULL, &[])?;
            mail.letters.rotate_right(1);
        }
        Ok(mail)
    }
}

/// What is stored of a type after its name, and must be the same on resume.
fn traits_of(agent_type: &AgentType) -> [(&'static str, u64); 4] {
    let (kind, size) = match agent_type.storage {
        Storage::Refused => (0, agent_type.layout.size()),
        Storage::Plain(size) => (1, size),
        Storage::Coded(_) => (2, agent_type.layout.size()),
    };
    [
        ("the way of saving (0 none, 1 bytes, 2 callbacks)", kind),
        ("the size", size as u64),
        ("the number of callbacks", agent_type.callbacks.into()),
        ("the message size", agent_type.message_size.map_or(NO_MESSAGES, |size| size as u64)),
    ]
}

/// Gives the number of types in the file. The model may have more after those.
fn check_types(reader: &mut Reader, types: &[AgentType]) -> Result<usize> {
    let count = reader.count(1)?;
    for number in 0..count {
        let name = reader.text()?;
        let missing =
            || refusal(format!("it is of another model: type {name} is not defined here"));
        let own = types.get(number).ok_or_else(missing)?;
        require_same(&format!("the name of type {number}"), &name, &own.name)?;
        for (what, value) in traits_of(own) {
            require_same(&format!("{what} of type {name}"), reader.u64()?, value)?;
        }
    }
    Ok(count)
}
