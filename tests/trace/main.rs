//! Statistics, the report, the timeline, the replay, and settings from the environment.

#[path = "../common/mod.rs"]
mod common;
mod hosts;
mod page;
mod spaces;
