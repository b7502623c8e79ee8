//! The kinds of a space, and the passes of its tick.

use super::cell::wg_cell;
use super::fields::wg_field;
use super::grid::{wg_grid, wg_tile_tick_fn};
use super::links::wg_link_type;
use super::objects::wg_object_field;
use super::values::set_bits;
use crate::cells::{
    Group, Kind, Pass, Repeat, Schema, check_field_count, check_kind_count, check_link_type_count,
    check_pass_counts, check_total_count,
};
use crate::error::require;
use crate::ffi::flags::check_flags;
use crate::ffi::pointer::{Growable, array, input, text};
use crate::ffi::record_type::wg_record_type;
use crate::ffi::status::wg_status;
use crate::{Error, Result};
use std::ffi::{c_char, c_void};

/// Entities that have the same fields and the same passes. A kind is known by its place in the
/// list.
#[repr(C)]
pub struct wg_kind {
    /// Unique in its space.
    pub name: *const c_char,
    /// The numbers of the fields that it has. Other kinds may have some of them too.
    pub fields: *const u32,
    /// How many there are.
    pub field_count: usize,
    /// If it is not 0, each entity has a reach of its own, from 0 to this.
    pub max_reach: f64,
    /// The number of the field that holds that reach. It is shared, and is one `WG_F64`.
    pub reach_field: u32,
}

/// Steps the entities of one kind in one cell, on a thread of the World.
pub type wg_cell_tick_fn = Option<
    unsafe extern "C" fn(user: *mut c_void, state: *mut c_void, cell: *const wg_cell) -> wg_status,
>;

/// The tick's moves, births and removals so far take effect before the pass.
pub const WG_FRESH_NEIGHBOURS: u64 = 1;

/// One call for each cell and each of some kinds. A pass is known by its place in the list.
#[repr(C)]
pub struct wg_pass {
    /// What errors call it.
    pub name: *const c_char,
    /// What it calls. Null stands for the `cell_tick` of the callbacks.
    pub cell_tick: wg_cell_tick_fn,
    /// It runs for kind `k` if bit `k` is set. 0 stands for every kind.
    pub kinds: u64,
    /// 0 or `WG_FRESH_NEIGHBOURS`.
    pub flags: u64,
    /// If it is set, this is a grid pass, which calls it for each tile and steps no entity.
    pub tile_tick: wg_tile_tick_fn,
    /// A grid pass writes layer `l` if bit `l` is set.
    pub layers: u64,
}

/// What one pass calls.
#[derive(Clone, Copy)]
pub(super) struct PassCallback {
    pub cell_tick: wg_cell_tick_fn,
    pub tile_tick: wg_tile_tick_fn,
}

/// The passes run `turns` times.
pub const WG_REPEAT_TIMES: u32 = 0;
/// They run until the sum that they add to `total` in one turn is 0. The run fails if `turns` are
/// not enough.
pub const WG_REPEAT_UNTIL_ZERO: u32 = 1;
/// They run `turns` times, and each entity acts in one of those rounds: see `wg_cell_acting`.
pub const WG_REPEAT_ROUNDS: u32 = 2;

/// Passes that repeat together. A group may lie inside another. Of two with the same passes, the
/// earlier in the list is the outer one.
#[repr(C)]
pub struct wg_group {
    /// The number of its first pass.
    pub first_pass: u32,
    /// How many passes it has.
    pub pass_count: u32,
    /// One of `WG_REPEAT_...`.
    pub repeat: u32,
    /// The number of a total, for `WG_REPEAT_UNTIL_ZERO`.
    pub total: u32,
    /// From 1 to 10^9.
    pub turns: u64,
}

/// The model calls `wg_cell_column` for a column that is null. Then rebuilds need not move the large
/// private fields that it does not use.
pub const WG_ASKS_FOR_COLUMNS: u64 = 1;
/// The model is only a network. The library places each entity by its id, whatever position it is
/// spawned with, and the settings have no lengths.
pub const WG_NO_POSITIONS: u64 = 2;

/// What a model declares about its entities and its ticks. Zero it, and set `size` and the lists
/// that it has. Everything is copied.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct wg_schema {
    /// The size of this struct.
    pub size: usize,
    /// The fields of all kinds.
    pub fields: *const wg_field,
    /// How many there are.
    pub field_count: usize,
    /// Without any, there is one kind that has every field.
    pub kinds: *const wg_kind,
    /// How many there are.
    pub kind_count: usize,
    /// What a tick does, in order. Without any, it has one pass for every kind.
    pub passes: *const wg_pass,
    /// How many there are.
    pub pass_count: usize,
    /// The passes that repeat.
    pub groups: *const wg_group,
    /// How many there are.
    pub group_count: usize,
    /// One for each field of `WG_OBJECT`.
    pub objects: *const wg_object_field,
    /// How many there are.
    pub object_count: usize,
    /// Any of `WG_ASKS_FOR_COLUMNS` and `WG_NO_POSITIONS`.
    pub flags: u64,
    /// A lattice of sites over the space, or null.
    pub grid: *const wg_grid,
    /// The types of link between entities.
    pub link_types: *const wg_link_type,
    /// How many there are.
    pub link_type_count: usize,
    /// Total `n` has the `n`th name, and those beyond the list have none. The names are unique and
    /// not empty. A total that has a name keeps its history.
    pub total_names: *const *const c_char,
    /// How many there are.
    pub total_name_count: usize,
    /// The types of record that passes can emit.
    pub record_types: *const wg_record_type,
    /// How many there are.
    pub record_type_count: usize,
}

// SAFETY: it is `repr(C)`, begins with its size, ends without padding and holds only plain values.
unsafe impl Growable for wg_schema {
    const NAME: &str = "wg_schema";
}

impl wg_schema {
    /// The schema, and the callback of each pass. `cell_tick` is that of the passes which have none.
    pub(super) unsafe fn convert(
        &self,
        cell_tick: wg_cell_tick_fn,
    ) -> Result<(Schema, Vec<PassCallback>)> {
        check_field_count(self.field_count)?;
        check_field_count(self.object_count)?;
        check_flags("wg_schema.flags", self.flags, WG_ASKS_FOR_COLUMNS | WG_NO_POSITIONS)?;
        check_kind_count(self.kind_count)?;
        check_pass_counts(self.pass_count, self.group_count)?;
        check_link_type_count(self.link_type_count)?;
        check_total_count(self.total_name_count)?;
        let mut schema = Schema::default();
        schema.has_no_positions = self.flags & WG_NO_POSITIONS != 0;
        let mut callbacks = Vec::new();
        // SAFETY: promised by the caller.
        unsafe {
            for field in array(self.fields, self.field_count, "fields")? {
                schema.fields.push(field.convert()?);
            }
            for objects in array(self.objects, self.object_count, "objects")? {
                objects.add_to(&mut schema)?;
            }
            for kind in array(self.kinds, self.kind_count, "kinds")? {
                schema.add_kind(kind.convert()?);
            }
            for link_type in array(self.link_types, self.link_type_count, "link_types")? {
                schema.add_link_type(link_type.convert()?);
            }
            for pass in array(self.passes, self.pass_count, "passes")? {
                schema.add_pass(pass.convert()?);
                let cell_tick = pass.cell_tick.or(cell_tick);
                callbacks.push(PassCallback { cell_tick, tile_tick: pass.tile_tick });
            }
            for group in array(self.groups, self.group_count, "groups")? {
                schema.groups.push(group.convert()?);
            }
            for &name in array(self.total_names, self.total_name_count, "total_names")? {
                schema.add_total(&text(name, "the name of a total")?);
            }
            for record_type in array(self.record_types, self.record_type_count, "record_types")? {
                schema.add_record_type(record_type.convert()?);
            }
            if !self.grid.is_null() {
                schema.grid = Some(input(self.grid, "grid")?.convert()?);
            }
        }
        if callbacks.is_empty() {
            callbacks.push(PassCallback { cell_tick, tile_tick: None });
        }
        let is_set = |it: &PassCallback| it.cell_tick.is_some() || it.tile_tick.is_some();
        require!(callbacks.iter().all(is_set), "wg_cell_callbacks.cell_tick is null");
        Ok((schema, callbacks))
    }
}

impl wg_kind {
    unsafe fn convert(&self) -> Result<Kind> {
        check_field_count(self.field_count)?;
        // SAFETY: promised by the caller.
        unsafe {
            let fields = array(self.fields, self.field_count, "the list of a kind's fields")?;
            let fields = fields.iter().map(|&field| field as usize);
            let kind = Kind::new(&text(self.name, "the name of a kind")?, fields);
            let (field, most) = (self.reach_field as usize, self.max_reach);
            Ok(if most == 0.0 { kind } else { kind.with_reach(field, most) })
        }
    }
}

impl wg_pass {
    unsafe fn convert(&self) -> Result<Pass> {
        // SAFETY: promised by the caller.
        let name = unsafe { text(self.name, "the name of a pass") }?;
        check_flags(format_args!("wg_pass.flags of {name:?}"), self.flags, WG_FRESH_NEIGHBOURS)?;
        let mut pass = Pass::new(&name).for_kinds(set_bits(self.kinds));
        require!(
            self.tile_tick.is_some() || self.layers == 0,
            "pass {name:?} has layers, but no tile_tick"
        );
        pass.layers = self.tile_tick.map(|_| set_bits(self.layers).collect());
        Ok(if self.flags == 0 { pass } else { pass.with_fresh_neighbours() })
    }
}

impl wg_group {
    fn convert(&self) -> Result<Group> {
        let repeat = match self.repeat {
            WG_REPEAT_TIMES => Repeat::Times(self.turns),
            WG_REPEAT_UNTIL_ZERO => {
                Repeat::UntilZero { total: self.total as usize, most: self.turns }
            }
            WG_REPEAT_ROUNDS => Repeat::Rounds(self.turns),
            code => {
                return Err(Error::invalid(format!("wg_group.repeat is {code}, which is unknown")));
            }
        };
        let first = self.first_pass as usize;
        Ok(Group { passes: first..first + self.pass_count as usize, repeat })
    }
}
