//! Cell spaces under Open MPI and MPICH, with one binary of the library.

#[path = "../common/mod.rs"]
mod common;
mod examples;
mod recovery;
mod transport;
