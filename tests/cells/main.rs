//! Cell spaces, through the Rust interface and through the programs that use the others.

#[path = "../common/mod.rs"]
mod common;

mod access;
mod areas;
mod bundles;
mod changes;
mod checkpoint_files;
mod checkpoint_parts;
mod checkpoints;
mod claims;
mod distributions;
mod effects;
mod failures;
mod fuzzing;
mod grids;
mod handover;
mod host_order;
mod hosts;
mod kinds;
mod layouts;
mod links;
mod locating;
mod many_workers;
mod models;
mod neighbours;
mod objects;
mod passes;
mod pinned;
mod places;
mod random_streams;
mod rank_failures;
mod rank_growth;
mod rank_layouts;
mod rank_stops;
mod rank_traffic;
mod ranks;
mod reaches;
mod recorded_ranks;
mod results;
mod rig;
mod stops;
mod swarm;
mod whole_models;
mod wide_fields;
mod workers;
