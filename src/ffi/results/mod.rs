//! Tables, recordings, and checkpoints that are opened without their model.
//!
//! | File | Job |
//! |---|---|
//! | `selection`, `table`, `arrow` | asking for a table, reading it, and handing it to other tools |
//! | `recording` | recordings, and the records that go into them |
//! | `stored` | checkpoints for a study |
//! | `layouts` | the test of a user's own model |

mod arrow;
mod layouts;
mod recording;
mod selection;
mod stored;
mod table;
