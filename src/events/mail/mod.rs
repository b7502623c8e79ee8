//! Messages between agents.
//!
//! A message and its envelope are a letter. It waits in the outbox of the worker that posted it, so
//! posting needs no step on the driver. When a revision begins, the inbox gathers the letters of
//! that time and sorts them by receiver. Each letter has a stamp, by which those of one receiver are
//! put back in the order of posting, whichever workers had them.

mod inbox;
mod letter;
mod outbox;
mod post;

pub(super) use inbox::{Arrival, Inbox};
pub(super) use letter::{Envelope, LARGEST_MESSAGE, SOON};
pub(super) use outbox::Outbox;
pub(crate) use post::Post;
