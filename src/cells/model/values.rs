//! The values of some entities, on their way into a space or out of it.

/// Values for some entities. Whatever is `None` or left off is 0 for a new entity, and stays as it
/// is for a living one.
#[derive(Clone, Copy, Default)]
pub struct Values<'a> {
    /// Two or three coordinates for each entity, one entity after another.
    pub positions: Option<&'a [f64]>,
    /// For each field, one value for each entity.
    pub fields: &'a [Option<&'a [u8]>],
}

/// Room for the values of some entities, laid out as in [`Values`].
#[derive(Default)]
pub struct ValuesMut<'a, 'b> {
    /// Two or three coordinates for each entity.
    pub positions: Option<&'a mut [f64]>,
    /// For each field, one value for each entity.
    pub fields: &'a mut [Option<&'b mut [u8]>],
}
