//! The ghosts, in one global order, and the search for neighbours among them.
//!
//! Before a tick every entity's id, position and shared fields are copied to one table, which all
//! cells read. So the cost does not grow with the number of cells, and strays and thin cells need
//! no special care. Space is cut into *rows* along x, one reach wide in y and z. Ghosts are
//! ordered by row, then x, then id, all as of the last rebuild. Nothing in that depends on cells,
//! so neighbours always come in the same order. A ghost's place in the order is its *slot*.

mod ghosts;
mod halo;
mod images;
mod lists;
mod merge;
mod neighbours;
mod pick;
mod rebuild;
mod scan;
mod seam;
mod simd;
mod sort;
mod strips;
mod vectors;

pub use ghosts::Ghosts;
pub(super) use ghosts::Index;
pub(super) use lists::CellLists;
pub(super) use neighbours::SearchScratch;
pub use neighbours::{Block, Neighbours};
pub use simd::SimdLevel;
pub use vectors::LANES;
pub(super) use vectors::extent;
