//! Many changes between revisions, of which either all are made or none.

use super::agent::Agent;
use super::containers::Raw;
use super::engine::Engine;
use super::store::Birth;
use super::time::{FREED, Next};
use crate::world::Revision;
use crate::{Error, ErrorKind, Result};
use rustc_hash::FxHashSet;

/// If a constructor fails or memory runs out, the agents before that one are destroyed again.
///
/// # Safety
/// Each argument must suit the constructor of its birth's type.
pub(crate) unsafe fn construct_all<'a>(
    engine: &mut Engine,
    clock: Revision,
    births: impl ExactSizeIterator<Item = Result<(Birth, &'a Raw)>> + Clone,
) -> Result<Vec<Agent>> {
    let present = engine.present(clock);
    for each in births.clone() {
        let (birth, argument) = each?;
        engine.agents().check_birth(birth, &present)?;
        engine.agents().agent_type(birth.agent_type)?.check_argument(argument)?;
    }
    let mut made = Vec::new();
    made.try_reserve_exact(births.len())?;
    for each in births {
        // SAFETY: promised by the caller.
        match each.and_then(|(birth, argument)| unsafe { engine.construct(clock, birth, argument) })
        {
            Ok(agent) => made.push(agent),
            Err(error) => {
                engine.take_back(&made);
                return Err(error);
            }
        }
    }
    Ok(made)
}

pub(crate) fn reschedule_all(
    engine: &mut Engine,
    clock: Revision,
    mut changes: impl Iterator<Item = (Agent, Next)> + Clone,
) -> Result {
    let present = engine.present(clock);
    let agents = engine.agents();
    let mut freed = FxHashSet::default();
    for (agent, next) in changes.clone() {
        let type_name = &agents.type_of(agents.get(agent)?).name;
        if freed.contains(&agent.slot()) {
            let message = format!("{agent} is freed earlier in the same call");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        if present.check(next, agent, type_name)? == FREED {
            freed.try_reserve(1)?;
            freed.insert(agent.slot());
        }
    }
    changes.try_for_each(|(agent, next)| engine.reschedule(clock, agent, next))
}

pub(crate) fn swap_callback_all(
    engine: &mut Engine,
    mut changes: impl Iterator<Item = (Agent, u32)> + Clone,
) -> Result {
    let agents = engine.agents();
    for (agent, callback) in changes.clone() {
        agents.type_of(agents.get(agent)?).check_callback(callback)?;
    }
    changes.try_for_each(|(agent, callback)| engine.swap_callback(agent, callback))
}
