//! The grid of a cell space.
//!
//! | File | Job |
//! |---|---|
//! | `declaration` | the grid that a model declares |
//! | `view` | some sites of one layer, as an array |
//! | `access`, `in_cell`, `tile` | what the host, an entity and a grid pass can do |

mod access;
mod declaration;
mod in_cell;
mod tile;
mod view;

pub(super) use declaration::wg_grid;
pub(super) use tile::{lend_tile, wg_tile_tick_fn};
