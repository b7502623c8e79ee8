//! A tree of points, for searches whose distance differs from one search to the next.
//!
//! It is a k-d tree in which three levels make one node. So a node has eight children and a leaf has
//! eight points, and one vector operation tests them all. Its shape depends on the number of workers
//! and on the order of the points, but no result does: lists are sorted before anybody sees them.
//!
//! | File | Job |
//! |---|---|
//! | `tree` | the `PointTree`, and how it is built on all workers |
//! | `node` | nodes and leaves, and the distances to what they hold |
//! | `parts` | divides the points into parts that workers can build side by side |
//! | `halving` | puts the points of one part in the order of the leaves |
//! | `walk` | finds the points in some balls |
//! | `nearest` | finds the points that are nearest to some centres |
//! | `lists` | the results, and how they are sorted |

mod halving;
mod lists;
mod nearest;
mod node;
mod parts;
#[cfg(test)]
mod tests;
mod tree;
mod walk;

pub(super) use lists::{ListSorter, Lists};
pub(super) use nearest::NearestFinder;
pub(super) use node::NO_POINT;
pub(super) use tree::PointTree;
pub(super) use walk::{Ball, Walker};

use crate::Result;
use crate::world::Driver;

/// Calls `body(worker, item)` for every item: on all workers, or without a driver on this thread.
#[track_caller]
fn for_each<T: Send>(
    driver: Option<&Driver>,
    items: &mut [T],
    body: impl Fn(usize, &mut T) -> Result + Sync,
) -> Result {
    match driver {
        Some(driver) => driver.for_each(items, |worker, _, item| body(worker as usize, item)),
        None => items.iter_mut().try_for_each(|item| body(0, item)),
    }
}
