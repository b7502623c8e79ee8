//! Exchange between the processes of one run, which are its *ranks*. This layer knows the World,
//! and nothing of what is exchanged.
//!
//! The host supplies a [`Transport`], such as the one in `worldgate_mpi.h`. Over it, `mailbox`
//! passes whole messages, `link` holds rounds in which every rank takes part, and `growth` takes
//! in new processes.

mod growth;
mod link;
mod mailbox;
mod transport;

pub(crate) use link::{Link, Parcel, decode, encode};
pub use transport::{Roster, Transport};
