//! The C ABI: checks and conversions only, one file per area.
//!
//! The doc comments of exported items become `include/worldgate.h`. Every function trusts that a
//! pointer which is not null is valid for what its comment says. Handles are checked in full.
//!
//! | Shared by all areas | Job |
//! |---|---|
//! | `status` | Status codes, the last error, and the guard that stops panics |
//! | `pointer` | Turns the caller's pointers into references, slices and text |
//! | `flags` | Refuses bits that have no meaning |
//! | `handle`, `recent` | The table of checked handles, and each thread's cache of its last World |
//! | `callback_scope` | Views that are valid only during a callback |
//! | `saving` | The callback that turns an agent or an object into bytes |
//!
//! | Area | What it exports |
//! |---|---|
//! | `world`, `world_config`, `failure` | Worlds, their settings and their failures |
//! | `sync`, `random` | Locks, gates and random streams |
//! | `cells`, `cluster` | Cell spaces, and the transport between their ranks |
//! | `events` | Event engines |
//! | `checkpoint`, `trace` | Saving and restoring, and what a World has recorded |
//! | `results`, `record_type` | Tables, recordings, and checkpoints that open without their model |
//! | `interpreter`, `polaris` | What an interpreted language and a POLARIS host need |

#![allow(non_camel_case_types, non_upper_case_globals, clippy::missing_safety_doc)]

mod callback_scope;
mod cells;
mod checkpoint;
mod cluster;
mod events;
mod failure;
mod flags;
mod handle;
mod interpreter;
mod pointer;
mod polaris;
mod random;
mod recent;
mod record_type;
mod results;
mod saving;
mod status;
mod sync;
mod trace;
mod world;
mod world_config;
