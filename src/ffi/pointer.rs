//! The one set of pointer conversions for the whole ABI.
//!
//! Each function checks for null and misalignment. For the rest, its caller passes on the C
//! caller's promise that the pointer is valid.

use crate::error::require;
use crate::{Error, Result};
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::time::Duration;
use std::{ptr, slice};

/// Far more than any struct of this library will grow to, and far less than most garbage.
const LARGEST_STRUCT: usize = 4096;
/// Text is copied many times over, and no copy may be large enough to run out of memory.
const LONGEST_TEXT: usize = 1 << 16;

/// The user's own pointer, which the library only hands back.
#[derive(Clone, Copy)]
pub(super) struct User(pub *mut c_void);

// SAFETY: the header says on which threads each callback gets the pointer.
unsafe impl Send for User {}
// SAFETY: as above.
unsafe impl Sync for User {}

impl User {
    /// It is a method, so that a closure captures the wrapper and not its field.
    pub fn get(self) -> *mut c_void {
        self.0
    }
}

#[inline]
fn check<T>(pointer: *const T, name: &str) -> Result {
    // It is a function of its own, so that a good pointer does not pay for preparing the message.
    #[cold]
    #[inline(never)]
    fn refuse(name: &str, null: bool) -> Error {
        Error::invalid(format!("{name} is {}", if null { "null" } else { "misaligned" }))
    }
    let null = pointer.is_null();
    if null || !pointer.is_aligned() { Err(refuse(name, null)) } else { Ok(()) }
}

#[inline]
pub(super) unsafe fn input<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: checked, and otherwise promised by the caller.
    check(pointer, name).map(|()| unsafe { &*pointer })
}

#[inline]
pub(super) unsafe fn in_out<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: checked, and otherwise promised by the caller.
    check(pointer, name).map(|()| unsafe { &mut *pointer })
}

/// A place for a result, which may hold garbage until it is written.
#[inline]
pub(super) unsafe fn output<'a, T>(
    pointer: *mut T,
    name: &str,
) -> Result<&'a mut std::mem::MaybeUninit<T>> {
    // SAFETY: checked, and otherwise promised by the caller.
    check(pointer, name).map(|()| unsafe { &mut *pointer.cast() })
}

/// Writes a result that the caller may decline by passing null.
#[inline]
pub(super) unsafe fn offer<T>(pointer: *mut T, value: T) {
    if !pointer.is_null() {
        // SAFETY: promised by the caller.
        unsafe { pointer.write_unaligned(value) }
    }
}

/// An array, which may be null if it is empty.
#[inline]
pub(super) unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    // SAFETY: checked, and otherwise promised by the caller.
    Ok(unsafe { &*check_array(pointer.cast_mut(), count, name)? })
}

/// An array that the caller may leave out by passing null.
#[inline]
pub(super) unsafe fn optional_array<'a, T>(
    pointer: *const T,
    count: usize,
    name: &str,
) -> Result<Option<&'a [T]>> {
    // SAFETY: promised by the caller.
    (!pointer.is_null()).then(|| unsafe { array(pointer, count, name) }).transpose()
}

/// As [`array()`], for writing.
#[inline]
pub(super) unsafe fn array_mut<'a, T>(
    pointer: *mut T,
    count: usize,
    name: &str,
) -> Result<&'a mut [T]> {
    // SAFETY: checked, and otherwise promised by the caller.
    Ok(unsafe { &mut *check_array(pointer, count, name)? })
}

#[inline]
fn check_array<T>(pointer: *mut T, count: usize, name: &str) -> Result<*mut [T]> {
    let pointer = if count == 0 { ptr::dangling_mut() } else { pointer };
    require!(std::alloc::Layout::array::<T>(count).is_ok(), "{name} cannot have {count} elements");
    check(pointer, name).map(|()| ptr::slice_from_raw_parts_mut(pointer, count))
}

/// Writes as many of `values` as fit in an array.
pub(super) unsafe fn fill<T>(
    pointer: *mut T,
    capacity: usize,
    values: impl Iterator<Item = T>,
    name: &str,
) -> Result {
    // SAFETY: promised by the caller.
    let places = unsafe { array_mut(pointer.cast::<std::mem::MaybeUninit<T>>(), capacity, name) }?;
    for (place, value) in places.iter_mut().zip(values) {
        place.write(value);
    }
    Ok(())
}

/// The bytes before the NUL, however many.
#[inline]
pub(super) unsafe fn bytes<'a>(pointer: *const c_char, name: &str) -> Result<&'a [u8]> {
    // SAFETY: checked, and otherwise promised by the caller.
    check(pointer, name).map(|()| unsafe { CStr::from_ptr(pointer) }.to_bytes())
}

fn check_length<'a>(text: &'a [u8], name: &str) -> Result<&'a [u8]> {
    let length = text.len();
    require!(length <= LONGEST_TEXT, "{name} has {length} bytes, but the limit is {LONGEST_TEXT}");
    Ok(text)
}

pub(super) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<Cow<'a, str>> {
    // SAFETY: promised by the caller.
    check_length(unsafe { bytes(pointer, name) }?, name).map(String::from_utf8_lossy)
}

/// The text of an error. If it is too long it is cut, since refusing it would lose the error.
pub(super) unsafe fn message<'a>(pointer: *const c_char) -> Result<Cow<'a, str>> {
    // SAFETY: promised by the caller.
    let whole = unsafe { bytes(pointer, "message") }?;
    let kept = String::from_utf8_lossy(&whole[..whole.len().min(LONGEST_TEXT)]);
    Ok(if whole.len() > LONGEST_TEXT { kept + "..." } else { kept })
}

/// The bytes of a file's name are UTF-8, except on Unix, where they can be anything.
pub(super) unsafe fn path<'a>(pointer: *const c_char) -> Result<&'a std::path::Path> {
    // SAFETY: promised by the caller.
    let name = check_length(unsafe { bytes(pointer, "path") }?, "path")?;
    #[cfg(unix)]
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name);
    #[cfg(not(unix))]
    let name = str::from_utf8(name).map_err(|_| Error::invalid("path is not UTF-8"))?;
    Ok(name.as_ref())
}

pub(super) fn seconds(value: f64, name: &str) -> Result<Duration> {
    let _mode = crate::float_mode::plain();
    Duration::try_from_secs_f64(value)
        .map_err(|_| Error::invalid(format!("{name} is {value}, which is not a time")))
}

/// A struct that begins with its own size, so that later versions can add fields at its end.
///
/// # Safety
/// It must be `repr(C)`, begin with a `usize`, have no padding at its end, and be valid whatever
/// its bytes are.
pub(super) unsafe trait Growable: Copy + Default {
    const NAME: &str;
}

#[inline]
fn check_size(size: usize, name: &str) -> Result {
    require!(
        (size_of::<usize>()..=LARGEST_STRUCT).contains(&size)
            && size.is_multiple_of(align_of::<usize>()),
        "{name}.size is {size}: it must be the size of the struct"
    );
    Ok(())
}

/// Reads the caller's version of the struct. Fields that it lacks get their defaults.
#[inline(always)]
pub(super) unsafe fn read_growable<T: Growable>(pointer: *const T) -> Result<T> {
    // SAFETY: the struct begins with its size, and the caller promises that many bytes.
    unsafe {
        let size = *input(pointer.cast::<usize>(), T::NAME)?;
        if size == size_of::<T>() {
            Ok(pointer.read_unaligned())
        } else {
            read_other(pointer, size)
        }
    }
}

/// Reads a struct from an older or a newer header.
#[cold]
unsafe fn read_other<T: Growable>(pointer: *const T, size: usize) -> Result<T> {
    check_size(size, T::NAME)?;
    // SAFETY: the caller promises `size` bytes.
    unsafe {
        let bytes = pointer.cast::<u8>();
        let known = size.min(size_of::<T>());
        require!(
            slice::from_raw_parts(bytes.add(known), size - known).iter().all(|&byte| byte == 0),
            "{} sets fields that this version of the library does not have",
            T::NAME
        );
        let mut value = T::default();
        ptr::copy_nonoverlapping(bytes, ptr::from_mut(&mut value).cast(), known);
        Ok(value)
    }
}

/// Fills the caller's version of the struct, which has `size` bytes.
pub(super) unsafe fn write_growable<T: Growable>(pointer: *mut T, size: usize, value: T) -> Result {
    // SAFETY: promised by the caller, and the struct begins with its size.
    unsafe {
        write_prefix(pointer, size, value, T::NAME)?;
        pointer.cast::<usize>().write(size);
    }
    Ok(())
}

/// Fills the caller's version, which has `size` bytes, of a struct that grows only at its end.
pub(super) unsafe fn write_prefix<T: Copy>(
    pointer: *mut T,
    size: usize,
    value: T,
    name: &str,
) -> Result {
    check(pointer, name)?;
    check_size(size, name)?;
    // SAFETY: the caller promises `size` bytes.
    unsafe {
        pointer.cast::<u8>().write_bytes(0, size);
        let known = size.min(size_of::<T>());
        ptr::copy_nonoverlapping(ptr::from_ref(&value).cast::<u8>(), pointer.cast(), known);
    }
    Ok(())
}
