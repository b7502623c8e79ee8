//! Cell spaces.
//!
//! | Files | Job |
//! |---|---|
//! | `params`, `fields`, `schema`, `model` | what a space is made from |
//! | `space`, `space_handle` | making, running and ending a space |
//! | `access`, `locating`, `values` | what the host does to entities between ticks |
//! | `cell`, `cell_info`, `ticking` | what a callback is given |
//! | `neighbours`, `bundles`, `query` | reading neighbours in `cell_tick` |
//! | `actions`, `claims`, `bulk` | what `cell_tick` can do, and the same for whole arrays |
//! | `objects`, `columns`, `wide_columns` | the fields that are kept out of line |
//! | `links`, `grid` | links and the grid, for the host and for passes |

mod access;
mod actions;
mod bulk;
mod bundles;
mod cell;
mod cell_info;
mod claims;
mod columns;
mod fields;
mod grid;
mod links;
mod locating;
mod model;
mod neighbours;
mod objects;
mod params;
mod query;
mod schema;
mod space;
mod space_handle;
mod ticking;
mod values;
mod wide_columns;

pub(super) use fields::{code_of_element, wg_scalar};
pub(super) use space_handle::wg_space;
