//! Entities in columns. This part knows nothing of cells.

mod column;
mod field;
mod lookahead;
mod moves;
mod table;
mod views;

pub(crate) use column::{Column, Share};
pub(super) use field::Schema;
pub(crate) use field::check_field_count;
pub use field::{Field, Scalar, Values, ValuesMut};
pub(super) use lookahead::for_each_table;
pub use table::MAX_ENTITIES;
pub(super) use table::{Parts, Table, check_entity_count, point_at};
pub use views::{FieldValues, Fields};
