//! The entities of this rank, in one table for each kind and cell. Only this part adds entities,
//! removes them, and moves them between tables. It reads the octree, and never changes it.
//!
//! | File | Job |
//! |---|---|
//! | `all_entities` | the `Population`, which is the way in for other parts |
//! | `kind_entities` | the entities of one kind |
//! | `cell_entities` | those of them that one cell owns |
//! | `out_of_bounds` | finds those that have left their cell |
//! | `placing` | gives places to entities that have no positions |
//! | `routing` | decides which cell each entity goes to |
//! | `shipping` | moves rows into cells, on this rank and on others |
//! | `ids` | which ids have been used |
//! | `directory` | finds entities by id, between ticks |

mod all_entities;
mod cell_entities;
mod directory;
mod ids;
mod kind_entities;
mod out_of_bounds;
mod placing;
mod routing;
mod shipping;

pub(super) use all_entities::{Population, PopulationStatus};
pub(super) use cell_entities::CellEntities;
pub(super) use directory::Place;
pub(super) use ids::{find_repeated, find_repeated_on_ranks};
pub(super) use kind_entities::{KindEntities, Staleness};
