//! One column of a table.

use super::element::Element;
use crate::advice::{Advice, advise};
use crate::fallible::{check_headroom, try_extend_from_slice, try_filled};
use crate::{Error, ErrorKind, Result};
use bytemuck::Pod;
use std::ops::Range;

/// What a column is called, and what it holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Heading {
    /// Unique in its table.
    pub name: String,
    /// What each value is made of.
    pub element: Element,
    /// If each value is a list, the length of the lists.
    pub list_length: Option<usize>,
    /// If there are any, each value is an `i16` that stands for one of them.
    pub labels: Vec<String>,
    /// Whether a row can be without a value, as an entity is whose kind lacks the field.
    pub may_be_absent: bool,
}

impl Heading {
    /// How many elements one value has.
    pub fn elements(&self) -> usize {
        self.list_length.unwrap_or(1)
    }

    pub(super) fn bytes(&self) -> usize {
        self.elements() * self.element.bytes()
    }
}

/// One value for each row of a [`Table`](super::Table).
#[derive(Debug)]
pub struct Column {
    heading: Heading,
    rows: usize,
    /// The bytes of the values. They are kept as words, so that any element is aligned.
    words: Vec<u64>,
    /// 1 for each row that has a value. It is empty unless values may be absent.
    presence: Vec<u8>,
}

impl Column {
    /// All values are 0, and absent if they may be.
    pub(super) fn zeroed(heading: Heading, rows: usize) -> Result<Self> {
        let bytes = rows.saturating_mul(heading.bytes());
        // The system gives pages that are 0 already, so each is touched only once.
        let mut words = bytemuck::try_zeroed_vec::<u64>(bytes.div_ceil(8)).map_err(|()| {
            let message = format!("out of memory: a column of a table needs {bytes} bytes");
            Error::new(ErrorKind::OutOfResources, message)
        })?;
        check_headroom(bytes)?;
        // SAFETY: the words are allocated, and this advice keeps their values.
        unsafe { advise(words.as_mut_ptr().cast(), bytes, Advice::HugePages) };
        let presence = try_filled(0, if heading.may_be_absent { rows } else { 0 })?;
        Ok(Self { heading, rows, words, presence })
    }

    /// Its name and its type.
    pub fn heading(&self) -> &Heading {
        &self.heading
    }

    /// The elements of one row after another. Those of an absent value are 0.
    ///
    /// # Panics
    /// If they do not make a whole number of `T`.
    pub fn values<T: Pod>(&self) -> &[T] {
        let bytes: &[u8] = bytemuck::cast_slice(&self.words);
        bytemuck::cast_slice(&bytes[..self.rows * self.heading.bytes()])
    }

    /// If values may be absent, 1 for each row that has one and 0 for each other.
    pub fn presence(&self) -> Option<&[u8]> {
        self.heading.may_be_absent.then_some(&self.presence)
    }

    /// The bytes of the values, and their presence, which may be empty.
    pub(super) fn slices_mut(&mut self) -> (&mut [u8], &mut [u8]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words);
        (&mut bytes[..self.rows * self.heading.bytes()], &mut self.presence)
    }

    /// The same for some rows, to read.
    pub(super) fn slices_of(&self, rows: Range<usize>) -> (&[u8], &[u8]) {
        let width = self.heading.bytes();
        let presence = self.presence().map_or(&[][..], |all| &all[rows.clone()]);
        (&self.values()[rows.start * width..rows.end * width], presence)
    }

    /// Takes on the labels that a later column has beyond its own. The earlier ones are the same.
    pub(super) fn add_labels_of(&mut self, later: &Self) {
        let own = &mut self.heading.labels;
        own.extend(later.heading.labels.iter().skip(own.len()).cloned());
    }

    /// Adds rows that [`Self::slices_of`] has given for a column with the same heading.
    pub(super) fn append(&mut self, rows: usize, (values, presence): (&[u8], &[u8])) -> Result {
        let start = self.rows * self.heading.bytes();
        let words = (start + values.len()).div_ceil(8);
        self.words.try_reserve(words - self.words.len())?;
        self.words.resize(words, 0);
        try_extend_from_slice(&mut self.presence, presence)?;
        self.rows += rows;
        self.slices_mut().0[start..].copy_from_slice(values);
        Ok(())
    }
}
