//! The C interface of event engines.
//!
//! | Module | Its job |
//! |---|---|
//! | `engine` | making, running and ending an engine |
//! | `definition` | defining a type of agent |
//! | `behaviour`, `codec` | calling a type's callbacks, in a run and for a checkpoint |
//! | `agents` | what the host does to agents between revisions |
//! | `batch` | what an agent's callback can do |
//! | `bulk` | the calls of those two, for whole arrays |
//! | `following` | running the engines of a World under a host's own clock |
//! | `values` | handles, answers and births as C has them |
//! | `objects` | the engine for POLARIS's unchanged agents |

mod agents;
mod batch;
mod behaviour;
mod bulk;
mod codec;
mod definition;
mod engine;
mod following;
mod objects;
mod values;

pub(super) use engine::wg_events;
