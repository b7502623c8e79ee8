//! The types of an engine's agents and messages, as a checkpoint stores and compares them.

use super::Storage;
use crate::Result;
use crate::checkpoint::{DataType, Declaration, Described, Reader, Sink, Source, Writer};
use crate::checkpoint::{refusal, require_same};
use crate::events::{Agent, AgentType};

/// In place of a message's size.
const NO_MESSAGES: u64 = u64::MAX;
const AGENTS: &str = "an agent of type";
const MESSAGES: &str = "a message to an agent of type";

/// What the agents of one type, and the messages to them, are made of.
pub(crate) struct Declarations {
    data: Declaration,
    message: Declaration,
}

impl Declarations {
    /// `name` may end in the agents' type. The messages' type is given, or else follows that.
    pub fn new(name: &str, data_size: usize, message: Option<&str>, message_size: usize) -> Self {
        let (data, second) = Declaration::from_name(name, data_size);
        let message = match (message, second) {
            _ if message_size == 0 => DataType::parse("{}"),
            (Some(text), _) => DataType::parse(text),
            (None, second) => second.ok_or_else(|| "its members are not declared".into()),
        };
        let message = message.and_then(|data_type| data_type.with_size(message_size));
        Self { message: Declaration::new(data.name(), message), data }
    }

    /// The name without the types at its end.
    pub fn name(&self) -> &str {
        self.data.name()
    }
}

impl Described for Agent {
    fn description() -> String {
        "agent".into()
    }
}

impl AgentType {
    /// Refuses a type that would be stored as bytes of unknown meaning.
    pub(super) fn check_declared(&self) -> Result {
        let Declarations { data, message } = &self.declarations;
        match self.storage {
            Storage::Refused => Ok(()),
            Storage::Coded(_) => message.require_known(MESSAGES),
            Storage::Plain(_) => data.require_known(AGENTS).and(message.require_known(MESSAGES)),
        }
    }

    /// The numbers that are stored after its name, and must be the same on resume.
    fn traits(&self) -> [(&'static str, u64); 4] {
        let (kind, size) = match self.storage {
            Storage::Refused => (0, self.layout.size()),
            Storage::Plain(size) => (1, size),
            Storage::Coded(_) => (2, self.layout.size()),
        };
        [
            ("the way of saving (0 none, 1 bytes, 2 callbacks)", kind),
            ("the size", size as u64),
            ("the number of callbacks", self.callbacks.into()),
            ("the message size", self.message_size.map_or(NO_MESSAGES, |size| size as u64)),
        ]
    }
}

pub(super) fn put_types(writer: &mut Writer, types: &[AgentType]) {
    writer.put_u64(types.len() as u64);
    for agent_type in types {
        writer.put_string(agent_type.name.as_bytes());
        agent_type.traits().into_iter().for_each(|(_, value)| writer.put_u64(value));
        agent_type.declarations.data.put_type(writer);
        agent_type.declarations.message.put_type(writer);
    }
}

/// Gives the number of types in the file. The model may have more after those.
pub(super) fn compare_types(reader: &mut Reader, types: &[AgentType]) -> Result<usize> {
    let count = reader.count(1)?;
    for number in 0..count {
        let Some(own) = types.get(number) else {
            let name = reader.text()?;
            return Err(refusal(format!(
                "it is of another model: type {name} is not defined here"
            )));
        };
        let Declarations { data, message } = &own.declarations;
        data.check_name(reader, &format!("type {number}"), Some(message))?;
        for (what, value) in own.traits() {
            require_same(&format!("{what} of type {}", own.name), reader.u64()?, value)?;
        }
        data.check_type(reader, AGENTS)?;
        message.check_type(reader, MESSAGES)?;
    }
    Ok(count)
}
