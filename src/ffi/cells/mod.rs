//! Cell spaces.

mod access;
mod cell;
mod model;
mod neighbours;
mod params;
mod space;
mod stats;
mod values;

pub(super) use space::wg_space;
