//! The model as data: what the user has declared, checked once.
//!
//! | File | Job |
//! |---|---|
//! | `params`, `flags` | the settings |
//! | `field` | the data that every entity has |
//! | `values` | arrays of such data, on their way in or out |
//! | `definition` | all of a space's declarations, and what follows from them |

mod definition;
mod field;
mod flags;
mod params;
mod values;

pub(super) use definition::Definition;
pub use field::Field;
pub(crate) use field::check_field_count;
pub use flags::Flags;
pub use params::OctreeParams;
pub use values::{Values, ValuesMut};
