//! Entities in columns. This part knows nothing of cells.

mod column;
mod field;
mod moves;
mod prefetch;
mod table;
mod views;

pub(crate) use column::{Column, ColumnLease};
pub(super) use field::Schema;
pub(crate) use field::check_field_count;
pub use field::{Field, Scalar, Values, ValuesMut};
pub(super) use prefetch::for_each_table;
pub use table::MAX_ENTITIES;
pub(super) use table::{Columns, Table, check_entity_count, point_at};
pub use views::{FieldValues, Fields};
