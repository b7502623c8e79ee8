//! Links between entities.

use super::access::with_entities;
use super::cell::wg_cell;
use super::fields::wg_field;
use super::space_handle::wg_space;
use super::ticking::{with_cell, with_cell_in_hosts_mode};
use crate::cells::{Link, LinkType, Linking, check_field_count};
use crate::error::require;
use crate::fallible::try_collect_results;
use crate::ffi::flags::check_flags;
use crate::ffi::pointer::{array, array_mut, optional_array, output, text};
use crate::ffi::status::wg_status;
use crate::{Error, Result};
use std::ffi::{c_char, c_void};
use std::ptr;

/// Only the entity that a link comes from has it.
pub const WG_LINKS_ONE_WAY: u32 = 0;
/// Both entities have it, and each has its own copy of the fields.
pub const WG_LINKS_TWO_WAY: u32 = 1;
/// Two-way links, which the library keeps between exactly those entities of two kinds that touch. If
/// neither kind has a reach, those are the ones within the radius. The fields of a new link are 0.
pub const WG_LINKS_OF_CONTACT: u32 = 2;

/// Links that have the same fields. A type is known by its place in the list.
#[repr(C)]
pub struct wg_link_type {
    /// Unique in its space.
    pub name: *const c_char,
    /// Plain fields that are not shared. They are numbered from 0 in each type.
    pub fields: *const wg_field,
    /// How many there are.
    pub field_count: usize,
    /// One of `WG_LINKS_...`.
    pub linking: u32,
    /// The two kinds, for `WG_LINKS_OF_CONTACT`. They may be the same.
    pub kinds: [u32; 2],
}

/// The links of one type that a cell's entities have, as they were when the pass began. They are
/// numbered row after row, and those of one row are in order of their partners' ids.
#[repr(C)]
pub struct wg_links {
    /// The number of links.
    pub count: usize,
    /// The number of each row's first link, and then `count`.
    pub starts: *const u32,
    /// Each link's slot in the partners' columns. Slots differ between layouts, so a result must
    /// not depend on their numbers.
    pub slots: *const u32,
    /// The length of the partners' columns, which are the same for all types.
    pub partner_count: usize,
    /// The partners' ids.
    pub partner_ids: *const u64,
    /// The numbers of their kinds.
    pub partner_kinds: *const u8,
    /// One column for each axis. In 2D the last is null, and with `WG_NO_POSITIONS` all are.
    pub partner_position: [*const f64; 3],
}

/// A one-way link leads from the partner to the entity in the row, and so is the partner's.
pub const WG_LINK_REVERSED: u32 = 1;
/// Each partner is not an id, but the number of an entity that the row spawns in this pass. A row's
/// daughters are numbered from 0, in order of their kinds and then of the calls.
pub const WG_LINK_DAUGHTERS: u32 = 2;

impl wg_link_type {
    pub(super) unsafe fn convert(&self) -> Result<LinkType> {
        check_field_count(self.field_count)?;
        let linking = match self.linking {
            WG_LINKS_ONE_WAY => Linking::OneWay,
            WG_LINKS_TWO_WAY => Linking::TwoWay,
            WG_LINKS_OF_CONTACT => Linking::Contact(self.kinds[0] as usize, self.kinds[1] as usize),
            code => {
                let message = format!("wg_link_type.linking is {code}, which is unknown");
                return Err(Error::invalid(message));
            }
        };
        // SAFETY: promised by the caller.
        unsafe {
            let fields = array(self.fields, self.field_count, "the fields of a link type")?;
            let fields = try_collect_results(fields.iter().map(|field| field.convert()))?;
            Ok(LinkType::new(&text(self.name, "the name of a link type")?, linking, fields))
        }
    }
}

/// The arrays that `fields` points to, each with the values of `count` links.
unsafe fn read_values<'a>(
    link_type: &LinkType,
    count: usize,
    fields: *const *const c_void,
) -> Result<Vec<Option<&'a [u8]>>> {
    let given = if fields.is_null() { 0 } else { link_type.fields.len() };
    // SAFETY: promised by the caller.
    unsafe {
        let arrays = array(fields, given, "fields")?.iter().zip(&link_type.fields);
        try_collect_results(arrays.map(|(&values, field)| {
            let bytes = count.saturating_mul(field.bytes());
            optional_array(values.cast(), bytes, "a field's values")
        }))
    }
}

/// Each row with the link that it makes or breaks.
unsafe fn read_links(
    count: usize,
    rows: *const u32,
    partners: *const u64,
    flags: u32,
) -> Result<impl ExactSizeIterator<Item = (usize, Link)> + Clone> {
    check_flags("flags", flags, WG_LINK_REVERSED | WG_LINK_DAUGHTERS)?;
    let link: fn(u64) -> Link = match flags {
        0 => Link::To,
        WG_LINK_REVERSED => Link::From,
        WG_LINK_DAUGHTERS => Link::ToDaughter,
        _ => Link::FromDaughter,
    };
    // SAFETY: promised by the caller.
    let (rows, partners) =
        unsafe { (array(rows, count, "rows")?, array(partners, count, "partners")?) };
    Ok(rows.iter().zip(partners).map(move |(&row, &partner)| (row as usize, link(partner))))
}

/// Sets `*links` to the cell's links of a type. The arrays are valid until `cell_tick` returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_links(
    cell: *const wg_cell,
    link_type: u32,
    links: *mut wg_links,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        let (lists, partners) = (cell.links.of(link_type as usize)?, cell.links.partners());
        let address = |axis: &[f64]| if axis.is_empty() { ptr::null() } else { axis.as_ptr() };
        // SAFETY: promised by the caller.
        unsafe { output(links, "links") }?.write(wg_links {
            count: lists.slots.len(),
            starts: lists.starts.as_ptr(),
            slots: lists.slots.as_ptr(),
            partner_count: partners.ids.len(),
            partner_ids: partners.ids.as_ptr(),
            partner_kinds: partners.kinds.as_ptr(),
            partner_position: partners.position.map(address),
        });
        Ok(())
    })
}

/// Sets `*column` to the values of one of a type's fields, one for each of the cell's links. They
/// may be written. An entity writes only its own copy of those of a two-way link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_link_column(
    cell: *const wg_cell,
    link_type: u32,
    field: u32,
    column: *mut *mut c_void,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        let (fields, field) = (cell.links.of_mut(link_type as usize)?.fields, field as usize);
        let count = fields.len();
        require!(field < count, "there is no field {field}: link type {link_type} has {count}");
        // SAFETY: promised by the caller.
        unsafe { output(column, "column") }?.write(fields[field].start().cast_mut().cast());
        Ok(())
    })
}

/// Sets `*column` to the partners' values of one of the space's shared fields, as they were before
/// this pass. Index it by a link's slot. A partner whose kind lacks the field has 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_partner_column(
    cell: *const wg_cell,
    field: u32,
    column: *mut *const c_void,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        let values = cell.links.partners().fields.iter().nth(field as usize);
        let values = values.filter(|values| values.width() > 0).ok_or_else(|| {
            Error::invalid(format!(
                "partners have no field {field}: it must be shared, in a space that has links"
            ))
        })?;
        // SAFETY: promised by the caller.
        unsafe { output(column, "column") }?.write(values.start().cast());
        Ok(())
    })
}

/// Writes the way from each link's entity to the nearest image of its partner, as both were when
/// the pass began. `offsets` has a column for each of the space's axes, one after another, with one
/// value for each link. The two ends of a link get exactly opposite ways.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_link_offsets(
    cell: *const wg_cell,
    link_type: u32,
    offsets: *mut f64,
) -> wg_status {
    with_cell(cell, |cell| {
        let count = cell.links.of(link_type as usize)?.slots.len() * cell.params.dimensions;
        // SAFETY: promised by the caller.
        cell.links.offsets(link_type as usize, unsafe { array_mut(offsets, count, "offsets") }?)
    })
}

/// Makes a link from each of `count` rows to its partner, which shows from the next pass on. `flags`
/// are any of `WG_LINK_...`. `fields` holds one array for each of the type's fields, and what is
/// null, at either level, is 0. A link that exists gets the new values. If the call fails, nothing
/// is linked. The run fails if a partner was not alive when the pass began.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_link(
    cell: *const wg_cell,
    link_type: u32,
    count: usize,
    rows: *const u32,
    partners: *const u64,
    flags: u32,
    fields: *const *const c_void,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell_in_hosts_mode(cell, |cell| unsafe {
        let link_type = link_type as usize;
        let values = read_values(cell.actions.schema().link_type(link_type)?, count, fields)?;
        cell.actions.link(link_type, read_links(count, rows, partners, flags)?, &values)
    })
}

/// Breaks the links that `wg_cell_link` would make. One that does not exist is left so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_unlink(
    cell: *const wg_cell,
    link_type: u32,
    count: usize,
    rows: *const u32,
    partners: *const u64,
    flags: u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell_in_hosts_mode(cell, |cell| unsafe {
        cell.actions.unlink(link_type as usize, read_links(count, rows, partners, flags)?)
    })
}

/// Makes a link from each of `count` ids to the same place in `to`, between ticks. `fields` is as
/// for `wg_cell_link`. On several ranks the entities may be on any of them, and an unknown id fails
/// the next call that all ranks make together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_link(
    space: *mut wg_space,
    link_type: u32,
    count: usize,
    from: *const u64,
    to: *const u64,
    fields: *const *const c_void,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_entities(space, |space, entities| unsafe {
        let link_type = link_type as usize;
        let values = read_values(space.schema().link_type(link_type)?, count, fields)?;
        entities.link(link_type, array(from, count, "from")?, array(to, count, "to")?, &values)
    })
}

/// Breaks the links that `wg_space_link` would make. One that does not exist is left so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_unlink(
    space: *mut wg_space,
    link_type: u32,
    count: usize,
    from: *const u64,
    to: *const u64,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_entities(space, |_, entities| unsafe {
        entities.unlink(link_type as usize, array(from, count, "from")?, array(to, count, "to")?)
    })
}

/// Reads the links of `count` entities. `starts` gets the number of each entity's first link, and
/// then the number of links. If that is at most `capacity`, then `partners` gets each link's
/// partner, and each array of `fields` its values. Whatever is null is left out, so a first call can
/// ask for `starts` alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_links(
    space: *const wg_space,
    link_type: u32,
    count: usize,
    ids: *const u64,
    starts: *mut usize,
    capacity: usize,
    partners: *mut u64,
    fields: *const *mut c_void,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_entities(space, |_, entities| unsafe {
        let found = entities.links(link_type as usize, array(ids, count, "ids")?)?;
        array_mut(starts, count + 1, "starts")?.copy_from_slice(&found.starts);
        if found.partners.len() > capacity {
            return Ok(());
        }
        if !partners.is_null() {
            array_mut(partners, found.partners.len(), "partners")?.copy_from_slice(&found.partners);
        }
        let given = if fields.is_null() { 0 } else { found.fields.len() };
        for (&place, values) in array(fields, given, "fields")?.iter().zip(&found.fields) {
            if !place.is_null() {
                array_mut(place.cast(), values.len(), "a field's values")?.copy_from_slice(values);
            }
        }
        Ok(())
    })
}
