//! The C ABI: checks and conversions only, one file per area.
//!
//! The doc comments of exported items become `include/worldgate.h`. Every function trusts that a
//! pointer which is not null is valid for what its comment says. Handles are checked in full.

#![allow(non_camel_case_types, non_upper_case_globals, clippy::missing_safety_doc)]

mod callback_scope;
mod cells;
mod checkpoint;
mod cluster;
mod events;
mod failure;
mod handle;
mod interpreter;
mod pointer;
mod polaris;
mod random;
mod recent;
mod status;
mod sync;
mod trace;
mod world;
mod world_config;
