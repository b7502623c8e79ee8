//! The grid that a model declares.

use crate::Result;
use crate::cells::{Beyond, Grid, Layer, check_layer_count};
use crate::ffi::cells::fields::{scalar_of_code, wg_scalar};
use crate::ffi::cells::values::set_bits;
use crate::ffi::flags::check_flags;
use crate::ffi::pointer::{array, text};
use std::ffi::c_char;

/// Beyond a wall the layer has the value of the nearest site, so that nothing diffuses through it.
pub const WG_LAYER_NEAREST_BEYOND: u32 = 1;
/// Entities can draw one of the sites where the layer is 0: see `wg_cell_empty_sites`.
pub const WG_LAYER_LISTS_EMPTY_SITES: u32 = 2;

/// One number for each site. All are 0 at first. A layer is known by its place in the list.
#[repr(C)]
pub struct wg_layer {
    /// Unique in its grid.
    pub name: *const c_char,
    /// One of `WG_U8` to `WG_F64`.
    pub scalar: wg_scalar,
    /// `WG_LAYER_...` bits.
    pub flags: u32,
    /// What it holds beyond the walls, unless it has `WG_LAYER_NEAREST_BEYOND`.
    pub beyond: f64,
    /// If not 0, the library keeps in it the number of entities at each site. Kind `k` counts if bit
    /// `k` is set.
    pub counted_kinds: u64,
}

/// A lattice of square or cubic sites over the space. It wraps along the axes that the space wraps
/// along, and has walls along the others.
#[repr(C)]
pub struct wg_grid {
    /// The number of sites along each axis.
    pub sites: [usize; 3],
    /// The side of a site.
    pub spacing: f64,
    /// The lowest corner of the first site.
    pub origin: [f64; 3],
    /// How many sites away from its own an entity or a site may read. 0 stands for 1.
    pub reach: usize,
    /// What each site holds.
    pub layers: *const wg_layer,
    /// How many there are.
    pub layer_count: usize,
}

impl wg_grid {
    pub(in crate::ffi::cells) unsafe fn convert(&self) -> Result<Grid> {
        check_layer_count(self.layer_count)?;
        // SAFETY: promised by the caller.
        let layers = unsafe {
            array(self.layers, self.layer_count, "layers")?.iter().map(|layer| layer.convert())
        };
        let mut grid = Grid::new(self.sites, self.spacing, layers.collect::<Result<_>>()?);
        (grid.origin, grid.reach) = (self.origin, self.reach.max(1));
        Ok(grid)
    }
}

impl wg_layer {
    unsafe fn convert(&self) -> Result<Layer> {
        // SAFETY: promised by the caller.
        let name = unsafe { text(self.name, "the name of a layer") }?;
        check_flags(
            format_args!("wg_layer.flags of {name:?}"),
            self.flags,
            WG_LAYER_NEAREST_BEYOND | WG_LAYER_LISTS_EMPTY_SITES,
        )?;
        let mut layer = Layer::new(&name, scalar_of_code(self.scalar, "layer", &name)?);
        let is_nearest = self.flags & WG_LAYER_NEAREST_BEYOND != 0;
        layer.beyond = if is_nearest { Beyond::Nearest } else { Beyond::Value(self.beyond) };
        layer.lists_empty_sites = self.flags & WG_LAYER_LISTS_EMPTY_SITES != 0;
        Ok(layer.counting(set_bits(self.counted_kinds)))
    }
}
