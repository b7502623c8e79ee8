//! What a space gives out: tables, recordings, and the tables of its checkpoints.
//!
//! Each file uses only those above it.
//!
//! | File | Job |
//! |---|---|
//! | `selection` | what the host asks for |
//! | `entity_table`, `total_tables`, `other_tables` | make the tables of one rank |
//! | `contents` | the parts of a space that tables are made from, and the way to rank 0 |
//! | `recording_files`, `recording` | the files of a recording, and what goes into them when |
//! | `layout_check` | runs a model in several layouts, and compares its tables |
//! | `stored` | a checkpoint that is opened without its model |

mod contents;
mod entity_table;
mod layout_check;
mod other_tables;
mod recording;
mod recording_files;
mod selection;
mod stored;
mod total_tables;

pub(super) use contents::Contents;
pub use layout_check::check_layouts;
pub(super) use layout_check::{CheckedSpace, Spread};
pub use recording::RecordOptions;
pub(super) use recording::{Recording, Schedule};
pub use selection::{Selection, Subject};
pub use stored::{Checkpoint, StoredSpace};
