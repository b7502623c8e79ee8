//! Exchange between the processes of one run, which are its *ranks*. This layer knows the World,
//! and nothing of what is exchanged.
//!
//! The host supplies a [`Transport`], such as the one in `worldgate_mpi.h`. Over it, `wire`
//! passes whole messages, `connection` and `pacer` wait for them, `communicator` holds rounds in which every
//! rank takes part, and `growth` takes in new processes. `siblings` knows all communicators of a process.
//! `launcher` ends a job whose new processes never start.

mod communicator;
mod connection;
mod growth;
#[cfg(target_os = "linux")]
mod launcher;
mod polling;
mod siblings;
mod transport;
mod wire;

pub(crate) use communicator::{Communicator, PeerMessage, decode, encode};
#[cfg(target_os = "linux")]
pub(crate) use launcher::SignalAtExit;
pub use transport::{Roster, Transport};
pub(crate) use wire::Traffic;
