//! Results as tables, and the files that they are recorded in. This layer knows neither cells nor
//! events.
//!
//! Each file uses only those above it.
//!
//! | File | Job |
//! |---|---|
//! | `element`, `column`, `table` | A table, which owns its columns of numbers |
//! | `shape` | Turns fields of any type into columns, and names them |
//! | `order`, `builder` | Finds each row's place, and puts the values there |
//! | `merging` | Streams the rows of all ranks to rank 0, in order |
//! | `difference` | Finds where two tables first differ |
//! | `records` | What passes and events emit |
//! | `parts` | A folder of files, each of which appears only when it is whole |
//! | `csv`, `parquet`, `vtk` | The formats |
//! | `series`, `writer` | Tables that follow each other in time, and the thread that writes them |

mod builder;
mod column;
mod csv;
mod difference;
mod element;
mod merging;
mod order;
mod parquet;
mod parts;
mod records;
mod series;
mod shape;
mod table;
mod vtk;
mod writer;

pub(crate) use builder::TableBuilder;
pub use column::{Column, Heading};
pub use csv::write_csv;
pub(crate) use difference::first_difference;
pub use element::Element;
pub(crate) use merging::{PIECE_BYTES, stream_to_rank_0};
pub use parquet::write_parquet;
pub use records::RecordType;
pub(crate) use records::{Emitted, Stamp, check_record_types};
pub(crate) use series::{Format, Series, is_vtk_path, path_beside, recording_path};
pub(crate) use shape::{Input, Shape};
pub use table::Table;
pub(crate) use vtk::{VtkGeometry, VtkLattice};
pub(crate) use writer::BackgroundWriter;
