//! The values of one field, or one of the columns that every table has.
//!
//! Most are only a [`Buffer`]. A field of objects has their addresses there, and owns the objects
//! through handles beside it. A wide field leaves it empty, and keeps its values itself.

use super::buffer::{Buffer, ColumnLease};
use super::handles::Handles;
use super::object::{NewObjects, Object, ObjectField, SharedObject};
use super::scalar::Scalar;
use super::wide::{WideField, WideValues};
use crate::Result;
use crate::checkpoint::Sink;
use crate::world::Disjoint;
use bytemuck::Pod;
use std::borrow::Cow;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

/// Describes the column of one field.
#[derive(Clone)]
pub(crate) struct FieldColumn {
    pub width: usize,
    pub scalar: Scalar,
    pub form: Form,
}

/// How a field is kept.
#[derive(Clone)]
pub(crate) enum Form {
    Plain,
    Objects(Arc<ObjectField>),
    Wide(Arc<WideField>),
}

impl FieldColumn {
    pub fn plain(width: usize, scalar: Scalar) -> Self {
        Self { width, scalar, form: Form::Plain }
    }

    /// The bytes that one row has among the columns of a message or a file. Objects follow those.
    pub fn stored_width(&self) -> usize {
        if matches!(self.form, Form::Objects(_)) { 0 } else { self.width }
    }
}

/// One value for each entity. A column of width 0 stands for one that its table does not have.
#[derive(Default)]
pub(crate) struct Column {
    buffer: Buffer,
    extra: Option<Box<Extra>>,
    /// What the values are made of, if the column holds one of the model's fields.
    scalar: Option<Scalar>,
    /// The rows at the end that hold no entity. The model does not see them.
    padding_rows: u8,
}

/// What a column has beside its buffer, if it is not plain.
enum Extra {
    Objects(Arc<ObjectField>, Handles<Object>),
    Wide(WideValues),
}

// What a table does to a column that is not plain, and whose buffer this is. It is kept out of the
// table's loops, which a small cell or a single birth spends much of its time in.
impl Extra {
    #[inline(never)]
    fn reserve(&mut self, buffer: &mut Buffer, len: usize) -> Result {
        match self {
            Self::Objects(_, handles) => buffer.reserve(len).and(handles.reserve(len)),
            Self::Wide(wide) => wide.reserve(len),
        }
    }

    #[inline(never)]
    fn set_len(&mut self, buffer: &mut Buffer, len: usize) {
        match self {
            Self::Objects(_, handles) => {
                let kept = buffer.len().min(len);
                buffer.set_len(len);
                buffer.values_mut::<usize>()[kept..].fill(0);
                handles.set_len(len);
            }
            Self::Wide(wide) => wide.set_len(len),
        }
    }

    #[inline(never)]
    fn trim(&mut self, buffer: &mut Buffer) {
        match self {
            Self::Objects(_, handles) => {
                buffer.trim();
                handles.trim_to(buffer.len());
            }
            Self::Wide(wide) => wide.trim(),
        }
    }

    fn release_after(&mut self, buffer: &mut Buffer, len: usize) {
        match self {
            Self::Objects(_, handles) => {
                buffer.release_after(len);
                handles.set_len(len);
            }
            Self::Wide(wide) => wide.release_after(len),
        }
    }

    #[inline(never)]
    fn gather(&mut self, buffer: &mut Buffer, at: usize, source: &Column, rows: &[u32]) {
        match (self, source.extra.as_deref()) {
            (Self::Objects(_, handles), Some(Self::Objects(_, from))) => {
                buffer.gather(at, &source.buffer, rows);
                handles.gather(at, from, rows);
            }
            (Self::Wide(wide), Some(Self::Wide(from))) => wide.gather(at, from, rows),
            _ => unreachable!("both columns are of one field"),
        }
    }

    #[inline(never)]
    fn permute(&mut self, buffer: &mut Buffer, order: &[u32], scratch: &mut Buffer) {
        match self {
            Self::Objects(_, handles) => {
                buffer.permute(order, scratch);
                handles.permute(order, scratch);
            }
            Self::Wide(wide) => wide.permute(order, scratch),
        }
    }

    #[inline(never)]
    fn swap_remove(&mut self, buffer: &mut Buffer, rows: &[u32]) {
        match self {
            Self::Objects(_, handles) => {
                buffer.swap_remove(rows);
                handles.swap_remove(rows);
            }
            Self::Wide(wide) => wide.swap_remove(rows),
        }
    }
}

// Making and reading.
impl Column {
    pub fn new(width: usize) -> Self {
        Self { buffer: Buffer::new(width), ..Self::default() }
    }

    /// A column for one of the model's fields.
    pub(super) fn for_field(field: &FieldColumn, padding_rows: u8) -> Self {
        let extra = match &field.form {
            Form::Plain => None,
            Form::Objects(field) => Some(Extra::Objects(Arc::clone(field), Handles::default())),
            Form::Wide(field) => Some(Extra::Wide(WideValues::new(Arc::clone(field)))),
        };
        let buffer = Buffer::new(field.width);
        Self { buffer, extra: extra.map(Box::new), scalar: Some(field.scalar), padding_rows }
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.buffer.width()
    }

    /// As [`FieldColumn::stored_width`].
    pub fn stored_width(&self) -> usize {
        if self.object_field().is_some() { 0 } else { self.width() }
    }

    #[inline]
    pub(super) fn scalar(&self) -> Option<Scalar> {
        self.scalar
    }

    /// The values of a plain column, or the addresses of objects. A wide field has none here.
    ///
    /// # Panics
    /// If the column's size is not a multiple of the type's.
    #[inline]
    pub fn values<T: Pod>(&self) -> &[T] {
        self.buffer.values()
    }

    /// The values of a plain column, for writing.
    #[inline]
    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        self.buffer.values_mut()
    }

    /// One value of any column. That of an object is its address.
    #[inline]
    pub fn value(&self, row: usize) -> &[u8] {
        self.wide().map_or_else(|| self.buffer.value(row), |wide| wide.value(row))
    }

    /// Changes one value of a column that does not hold objects.
    #[inline]
    pub fn set_value(&mut self, row: usize, bytes: &[u8]) {
        match self.extra.as_deref_mut() {
            None => self.buffer.value_mut(row).copy_from_slice(bytes),
            Some(Extra::Objects(..)) => unreachable!("bytes are refused for a field of objects"),
            Some(Extra::Wide(wide)) => wide.set_value(row, bytes),
        }
    }

    /// Fills the rows that have just been added, from `first` on, with these values or with 0. It
    /// gives them no objects.
    #[inline]
    pub(super) fn fill_from(&mut self, first: usize, bytes: Option<&[u8]>) {
        let width = self.width();
        let buffer = match self.extra.as_deref_mut() {
            None => Some(&mut self.buffer),
            Some(Extra::Objects(..)) => return,
            Some(Extra::Wide(wide)) => wide.in_line_mut(),
        };
        match (buffer, bytes) {
            (Some(to), Some(bytes)) => to.values_mut()[first * width..].copy_from_slice(bytes),
            (Some(to), None) => to.values_mut()[first * width..].fill(0u8),
            (None, bytes) => {
                for (row, value) in (first..).zip(bytes.unwrap_or_default().chunks_exact(width)) {
                    self.set_value(row, value);
                }
            }
        }
    }

    /// Gives a sink the [`Self::stored_width`] bytes of each of some rows.
    pub fn put_rows(&self, rows: Range<usize>, sink: &mut impl Sink) {
        let width = self.stored_width();
        match self.in_line() {
            Some(buffer) => sink.put(&buffer.values()[rows.start * width..rows.end * width]),
            None => rows.for_each(|row| sink.put(self.value(row))),
        }
    }

    /// The bytes of a plain column's values, end to end. Only those of a wide field that is out
    /// of line are copied.
    pub fn contiguous(&self, rows: usize) -> Result<Cow<'_, [u8]>> {
        if let Some(buffer) = self.in_line() {
            return Ok(Cow::Borrowed(&buffer.values()[..rows * self.width()]));
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(rows * self.width())?;
        self.put_rows(0..rows, &mut bytes);
        Ok(Cow::Owned(bytes))
    }

    /// The bytes that [`Self::put_rows`] gives for the rows from `first` on, for writing.
    pub fn stored_bytes_from(&mut self, first: usize) -> &mut [u8] {
        let start = first * self.width();
        match self.extra.as_deref_mut() {
            None => &mut self.buffer.values_mut()[start..],
            Some(Extra::Objects(..)) => &mut [],
            Some(Extra::Wide(wide)) => &mut wide.bring_in_line_mut().values_mut()[start..],
        }
    }

    /// The bytes that the model sees. A wide field notes that it has been asked for.
    #[inline]
    pub(super) fn bytes_for_model(&self) -> &[u8] {
        match self.extra.as_deref() {
            None => &self.buffer.values()[..self.bytes_before_padding()],
            Some(Extra::Objects(..)) => &[],
            Some(Extra::Wide(wide)) => wide.request().values(),
        }
    }

    #[inline]
    pub(super) fn bytes_for_model_mut(&mut self) -> &mut [u8] {
        let count = self.bytes_before_padding();
        match self.extra.as_deref_mut() {
            None => &mut self.buffer.values_mut()[..count],
            Some(Extra::Objects(..)) => &mut [],
            Some(Extra::Wide(wide)) => wide.request_mut().values_mut(),
        }
    }

    #[inline]
    fn bytes_before_padding(&self) -> usize {
        self.buffer.len().saturating_sub(self.padding_rows.into()) * self.width()
    }

    /// Where the values are side by side. It is null if they are not.
    #[inline]
    pub(super) fn start(&self) -> *const u8 {
        self.in_line().map_or(ptr::null(), Buffer::start)
    }

    /// As [`Self::start`], for a model. A wide field is brought in line, and a field of width 0 is
    /// null.
    #[inline]
    pub(super) fn request(&self) -> *const u8 {
        match self.wide() {
            Some(wide) => wide.request().start(),
            None if self.width() == 0 => ptr::null(),
            None => self.buffer.start(),
        }
    }

    #[inline]
    fn in_line(&self) -> Option<&Buffer> {
        self.wide().map_or(Some(&self.buffer), WideValues::in_line)
    }

    fn in_line_mut(&mut self) -> Option<&mut Buffer> {
        match self.extra.as_deref_mut() {
            Some(Extra::Wide(wide)) => wide.in_line_mut(),
            _ => Some(&mut self.buffer),
        }
    }
}

// What a table does to all of its columns. `Buffer` says what each of these does.
impl Column {
    #[inline]
    pub fn reserve(&mut self, len: usize) -> Result {
        match &mut self.extra {
            None => self.buffer.reserve(len),
            Some(extra) => extra.reserve(&mut self.buffer, len),
        }
    }

    pub fn prefer_huge_pages(&mut self) {
        if let Some(buffer) = self.in_line_mut() {
            buffer.prefer_huge_pages();
        }
    }

    /// New values are unspecified, but new rows have no objects.
    #[inline]
    pub fn set_len(&mut self, len: usize) {
        match &mut self.extra {
            None => self.buffer.set_len(len),
            Some(extra) => extra.set_len(&mut self.buffer, len),
        }
    }

    #[inline]
    pub fn trim(&mut self) {
        match &mut self.extra {
            None => self.buffer.trim(),
            Some(extra) => extra.trim(&mut self.buffer),
        }
    }

    pub fn release_after(&mut self, len: usize) {
        match &mut self.extra {
            None => self.buffer.release_after(len),
            Some(extra) => extra.release_after(&mut self.buffer, len),
        }
    }

    pub(super) fn add_lease(&mut self, lease: ColumnLease) {
        if let Some(buffer) = self.in_line_mut() {
            buffer.add_lease(lease);
        }
    }

    pub(super) fn copy_if_leased(&mut self) -> Result {
        self.in_line_mut().map_or(Ok(()), Buffer::copy_if_leased)
    }

    /// Both columns are of one field. A copy of a row has the same object as the row.
    #[inline]
    pub fn gather(&mut self, at: usize, source: &Self, rows: &[u32]) {
        match &mut self.extra {
            None if self.buffer.width() == 0 => {}
            None => self.buffer.gather(at, &source.buffer, rows),
            Some(extra) => extra.gather(&mut self.buffer, at, source, rows),
        }
    }

    #[inline]
    pub(super) fn permute(&mut self, order: &[u32], scratch: &mut Self) {
        match &mut self.extra {
            None => self.buffer.permute(order, &mut scratch.buffer),
            Some(extra) => extra.permute(&mut self.buffer, order, &mut scratch.buffer),
        }
    }

    #[inline]
    pub(super) fn scratch_bytes(&self) -> usize {
        // The handles of objects are as large as their addresses.
        self.wide().map_or_else(|| self.buffer.scratch_bytes(), WideValues::scratch_bytes)
    }

    pub(super) fn reserve_scratch(&mut self, bytes: usize) -> Result {
        self.buffer.reserve_scratch(bytes)
    }

    #[inline]
    pub(super) fn swap_remove(&mut self, rows: &[u32]) {
        match &mut self.extra {
            None => self.buffer.swap_remove(rows),
            Some(extra) => extra.swap_remove(&mut self.buffer, rows),
        }
    }
}

// What the search does to ghosts, whose columns are all plain.
impl Column {
    /// As [`Buffer::unpack`].
    pub fn unpack<'a>(&mut self, count: usize, bytes: &'a [u8]) -> Result<&'a [u8]> {
        self.buffer.unpack(count, bytes)
    }

    /// # Safety
    /// As for [`Buffer::copy_between`].
    #[inline]
    pub unsafe fn copy_between(column: &Disjoint<u8>, width: usize, from: &[u32], to: &[u32]) {
        // SAFETY: promised by the caller.
        unsafe { Buffer::copy_between(column, width, from, to) }
    }

    /// # Safety
    /// As for [`Buffer::scatter`].
    #[inline]
    pub unsafe fn scatter(&self, target: &Disjoint<u8>, rows: &[u32]) {
        // SAFETY: promised by the caller.
        unsafe { self.buffer.scatter(target, rows) }
    }
}

// Objects.
impl Column {
    #[inline]
    pub fn object_field(&self) -> Option<&ObjectField> {
        self.objects().map(|(field, _)| field)
    }

    #[inline]
    fn objects(&self) -> Option<(&ObjectField, &[SharedObject])> {
        match self.extra.as_deref() {
            Some(Extra::Objects(field, handles)) => Some((field, handles.rows())),
            _ => None,
        }
    }

    /// A row's share in its object. A column of any other field has none.
    pub fn object(&self, row: usize) -> &SharedObject {
        self.objects().map_or(&None, |(_, objects)| &objects[row])
    }

    /// Gives a row an object of this field's type, and gives back the one that it had. Giving a row
    /// its own object changes nothing.
    pub fn replace_object(&mut self, row: usize, mut object: SharedObject) -> SharedObject {
        let Some(Extra::Objects(_, handles)) = self.extra.as_deref_mut() else {
            unreachable!("objects are refused for any other field")
        };
        let (handle, address) = (&mut handles.rows_mut()[row], Object::address_of(&object));
        if address == Object::address_of(handle) {
            return None;
        }
        Object::adopt(&mut object);
        self.buffer.values_mut()[row] = address;
        std::mem::replace(handle, object)
    }

    /// New objects that equal those of some rows. This is the column of the field `number`.
    pub fn copy_objects(&self, number: usize, rows: &[u32]) -> Result<NewObjects> {
        let (field, objects) = self.objects().expect("only a column of objects is asked for them");
        field.copy_all(number, rows.iter().map(|&row| objects[row as usize].as_deref()))
    }

    /// Adds a row's object to `bytes`, if the column holds objects.
    pub fn save_object(&self, row: usize, bytes: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Result {
        let Some((field, objects)) = self.objects() else { return Ok(()) };
        field.save(objects[row].as_deref(), bytes, scratch)
    }

    /// Takes a row's object from the front of `bytes`, if the column holds objects.
    pub(super) fn load_object(&mut self, row: usize, bytes: &mut &[u8]) -> Result {
        let Some(field) = self.object_field() else { return Ok(()) };
        let object = field.load(bytes)?;
        self.replace_object(row, object);
        Ok(())
    }
}

// Wide fields.
impl Column {
    #[inline]
    pub(super) fn is_wide(&self) -> bool {
        self.wide().is_some()
    }

    #[inline]
    fn wide(&self) -> Option<&WideValues> {
        match self.extra.as_deref() {
            Some(Extra::Wide(wide)) => Some(wide),
            _ => None,
        }
    }

    /// As [`WideValues::should_leave_line`].
    pub fn should_leave_line(&self) -> bool {
        self.wide().is_some_and(WideValues::should_leave_line)
    }

    /// As [`WideValues::leave_line`].
    pub fn leave_line(&mut self) {
        if let Some(Extra::Wide(wide)) = self.extra.as_deref_mut() {
            wide.leave_line();
        }
    }
}
