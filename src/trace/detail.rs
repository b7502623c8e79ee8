//! How much a World records.

bitflags::bitflags! {
    /// What a World records beside its statistics.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Detail: u32 {
        /// Single steps, spans and waits.
        const TIMELINE = 1;
        /// Cells and entities.
        const REPLAY = 2;
    }
}
