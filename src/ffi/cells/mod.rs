//! Cell spaces.

mod access;
mod actions;
mod bulk;
mod cell;
mod fields;
mod model;
mod neighbours;
mod params;
mod space;
mod values;

pub(super) use space::wg_space;
