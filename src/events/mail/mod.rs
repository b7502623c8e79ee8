//! Messages between agents.
//!
//! The user gives a `post`. A message with its envelope is a `letter`, and it waits in the `outbox`
//! of the worker that posted it, so posting needs no step on the driver. `outboxes` takes those as
//! one. When a revision begins, an `inbox` gathers the letters of that time and sorts them by
//! receiver, and `inboxes` divides them among the workers. Each letter has a stamp, by which those
//! of one receiver are put back in the order of posting, whichever workers had them.

mod inbox;
mod inboxes;
mod letter;
mod outbox;
mod outboxes;
mod post;

pub(super) use inbox::Arrival;
pub(super) use inboxes::{Bookmarks, Inboxes};
pub(super) use outbox::Outbox;
pub(super) use outboxes::Outboxes;
pub(crate) use post::Post;
