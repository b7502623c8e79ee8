//! Space divided into cells that split, merge and appear as load moves. This layer runs on a World,
//! and does not know `events`.
//!
//! Begin with `tick.rs`, which has one whole tick in order. Each part uses only those below it
//! here.
//!
//! | Part | Job |
//! |---|---|
//! | `space` | the handle that the host makes, runs and shuts down, and the `Model` trait |
//! | `engine` | owns the parts, and lends each job those that it needs |
//! | `tick` | one tick, from start to end |
//! | `passes` | the passes of a tick, and what happens between them |
//! | `entities` | what the host does to entities between ticks |
//! | `locator` | the host's searches between ticks |
//! | `check`, `check_neighbours` | the checking mode |
//! | `ranks` | what the ranks tell each other as a tick opens and closes, and as new ones join |
//! | `results` | tables, recordings, checkpoints that open without their model, and the check of layouts |
//! | `snapshot` | reads all entities without moving them: checkpoints, the hash and the replay |
//! | `shares` | collects the counters from the parts |
//! | `pass` | one pass, which runs the user's `cell_tick` on every cell |
//! | `cell_parts` | keeps in step the parts that have a list of the cells |
//! | `partition` | decides which cells exist, and keeps their workers |
//! | `callbacks` | what the user's code implements, and what it sees |
//! | `grid` | the lattice of sites: what entities read and deposit, and the passes over its tiles |
//! | `links` | bonds between entities at any distance |
//! | `effects` | messages, births, changes to links, and totals |
//! | `claims` | entities compete for each other and for keys |
//! | `exchange` | brings together the effects that have one key, from all workers and ranks |
//! | `search` | ghosts and neighbours |
//! | `splitters` | divides keys into even ranges, for sorting on all workers |
//! | `point_tree` | a tree of points, for searches whose distances differ |
//! | `population` | the entities of each cell, and how they move between cells |
//! | `voting`, `context` | how ranks stop and wait together, and what every phase of a tick is given |
//! | `octree` | the list of live cells |
//! | `model` | the settings, fields, kinds and passes that the user has declared |
//! | `store`, `geometry`, `simd`, `stats`, `caller` | tables, shapes, vectors, counters, and who calls |
//!
//! | To add | Change |
//! |---|---|
//! | a setting, or a property of fields | `model` |
//! | something that a cell's tick can read | `callbacks/cell.rs`, filled in by `pass/cell_tick.rs` |
//! | something that entities do to others | `callbacks/actions.rs` asks for it, `effects` buffers it, `ranks/closing.rs` exchanges it, and `close` in `passes.rs` applies it. Entities learn the outcome as they do their mail, in `pass/cell_tick.rs` |
//! | a kind of query | `search/neighbours.rs`. If it reaches further than the radius, so must `search/exports.rs` and `search/images.rs` |
//! | a rule for splits and merges | `partition/policy.rs` |
//! | state that lasts from tick to tick | a part of `engine`, with its place in `snapshot` and in `ranks/joining.rs` |

mod callbacks;
mod caller;
mod cell_parts;
mod check;
mod check_neighbours;
#[cfg(test)]
mod check_tests;
mod claims;
mod context;
mod effects;
mod engine;
mod entities;
mod exchange;
mod geometry;
mod grid;
mod links;
mod locator;
mod model;
mod octree;
mod partition;
mod pass;
mod passes;
mod point_tree;
mod population;
mod ranks;
mod results;
mod search;
mod shares;
mod simd;
mod snapshot;
mod space;
mod splitters;
mod stats;
mod store;
mod tick;
mod voting;

pub use callbacks::{Actions, Cell, UserState};
pub use claims::{Claim, ClaimOutcome, Claimant, Outcomes, Target};
pub use effects::{Address, Link, Message, Total};
pub use entities::Entities;
pub use geometry::Point;
pub(crate) use grid::{BATCH, Points};
pub use grid::{
    Deposit, GridReader, LayerView, LayerViewMut, Neighbourhood, Site, SiteBox, Tile, View,
};
pub use links::{CellLinks, FoundLinks, LinkLists, Partners};
pub use model::{
    Beyond, Field, Flags, Grid, Group, Kind, Layer, LinkType, Linking, MAX_KINDS, MAX_LAYERS,
    MAX_LINK_TYPES, MAX_TOTALS, OctreeParams, Pass, Reach, Repeat, Schema, Values, ValuesMut,
    ValuesWithObjects,
};
pub(crate) use model::{
    check_field_count, check_kind_count, check_layer_count, check_link_type_count,
    check_pass_counts, check_total_count,
};
pub use octree::CellInfo;
pub use results::{Checkpoint, RecordOptions, Selection, StoredSpace, Subject, check_layouts};
pub use search::{
    Block, Bundle, Ghosts, LANES_F32, LANES_F64, Neighbours, Pairs, Queries, Query, Rule,
};
pub use simd::{LANES, SimdLevel};
pub(crate) use space::checkpointing;
pub use space::{Model, Space};
pub use stats::Stats;
pub(crate) use store::{ColumnLease, Destructor, NewObjects, ObjectAddress, ObjectCode};
pub use store::{FieldValues, Fields, MAX_ENTITIES, ObjectType, Scalar};
