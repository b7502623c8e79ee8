//! Exchange between the processes of one run, which are its *ranks*. This layer knows the World,
//! and nothing of what is exchanged.
//!
//! The host supplies a [`Transport`], such as the one in `worldgate_mpi.h`. Over it, `wire`
//! passes whole messages, `mailbox` and `idling` wait for them, `link` holds rounds in which every
//! rank takes part, and `growth` takes in new processes. `siblings` knows all links of a process.
//! `launcher` ends a job whose new processes never start.

mod growth;
mod idling;
#[cfg(target_os = "linux")]
mod launcher;
mod link;
mod mailbox;
mod siblings;
mod transport;
mod wire;

#[cfg(target_os = "linux")]
pub(crate) use launcher::SignalAtExit;
pub(crate) use link::{Link, Parcel, decode, encode};
pub use transport::{Roster, Transport};
pub(crate) use wire::Traffic;
