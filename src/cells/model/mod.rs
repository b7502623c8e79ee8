//! The model as data: what the user has declared, checked once.
//!
//! | File | Job |
//! |---|---|
//! | `params`, `flags` | the settings |
//! | `schema` | the fields, kinds and passes together |
//! | `field`, `kind`, `kind_set` | the data that entities have, and which of them have which |
//! | `reach` | the field that holds each entity's own reach |
//! | `grid` | the lattice of sites, and its layers |
//! | `link_type` | the links that entities can have |
//! | `pass` | the passes of a tick, and how they repeat |
//! | `values` | arrays of such data, on their way in or out |
//! | `definition` | all of a space's declarations, and what follows from them |

mod definition;
mod field;
mod flags;
mod grid;
mod kind;
mod kind_set;
mod link_type;
mod params;
mod pass;
mod reach;
mod schema;
mod values;

pub(super) use definition::Definition;
pub use field::Field;
pub(crate) use field::check_field_count;
pub(super) use field::{MAX_FIELD_BYTES, MAX_FIELDS};
pub use flags::Flags;
pub(crate) use grid::check_layer_count;
pub(super) use grid::no_grid;
pub use grid::{Beyond, Grid, Layer, MAX_LAYERS};
pub use kind::Kind;
pub(crate) use kind::check_kind_count;
pub(super) use kind_set::KindSet;
pub use kind_set::MAX_KINDS;
pub(crate) use link_type::check_link_type_count;
pub use link_type::{LinkType, Linking, MAX_LINK_TYPES};
pub use params::OctreeParams;
pub use pass::{Group, MAX_TOTALS, Pass, Repeat};
pub(super) use pass::{MAX_PASSES, Stage, check_total};
pub(crate) use pass::{check_pass_counts, check_total_count};
pub use reach::Reach;
pub use schema::Schema;
pub use values::{Values, ValuesMut, ValuesWithObjects};
