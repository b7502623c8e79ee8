//! Reads all entities of a space where they are, without moving any.
//!
//! A checkpoint does not hold cells, which are laid out anew on resume. Only rank 0 has the file.
//! It takes the other ranks' entities and messages piece by piece when it writes, and sends them
//! out when it reads. An error of the file reaches every rank as the inner one of two results.
//! Unlike the outer one, it does not fail the World.
//!
//! | File | Job |
//! |---|---|
//! | `write`, `read` | a space in a checkpoint |
//! | `translation`, `field_changes` | restores into a model whose fields differ |
//! | `stored_model`, `head` | the stored forms of its model, and of its state as a whole |
//! | `batches`, `message_types`, `grid` | the stored forms of its entities, messages and layers |
//! | `link_ends` | the stored form and the hash of its links |
//! | `id_check` | refuses a file whose ids do not fit together |
//! | `hash` | the state hash |
//! | `replay` | the frames of the World's replay |

mod batches;
mod field_changes;
mod grid;
mod hash;
mod head;
mod id_check;
mod link_ends;
mod message_types;
mod read;
mod replay;
mod stored_model;
mod translation;
mod write;

pub(super) use field_changes::FieldChanges;
pub(super) use hash::state_hash;
pub(super) use link_ends::{end_bytes, hash_of_links, put_ends};
pub(super) use message_types::MessageTypes;
pub(super) use read::{LoadedSpace, read};
pub(super) use replay::{FrameSource, Replay};
pub(super) use stored_model::StoredModel;
pub(super) use translation::Translation;
pub(super) use write::{SavedSpace, write};
