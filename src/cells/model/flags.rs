//! The switches for how cells change, and what follows from them.

use crate::{Error, Result};

bitflags::bitflags! {
    /// Switches for how cells change.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u64 {
        /// Every change that starts completes before the next tick.
        const DISABLE_ASYNC_CELLS = 1;
        /// A new area is initialised when an entity is there, and before the next tick.
        const DISABLE_ASYNC_NEW_AREA_CELLS = 2;
        /// No forced merges.
        const DISABLE_CELL_RESIZE_OR_ALLOCATE = 4;
        /// An entity goes on in its old cell until its new area is ready, so no tick waits for
        /// that. Either `ASYNC` flag overrides it.
        const ALLOW_STRAYS = 8;
    }
}

impl Flags {
    /// Reads names in any letter case, separated by commas, bars or spaces.
    pub fn parse(names: &str) -> Result<Self> {
        let flag = |name: &str| {
            Self::from_name(&name.to_ascii_uppercase()).ok_or_else(|| {
                let known: Vec<_> = Self::all().iter_names().map(|(name, _)| name).collect();
                Error::invalid(format!("unknown flag {name:?}: the flags are {}", known.join(", ")))
            })
        };
        let names = names.split(|c: char| c == ',' || c == '|' || c.is_whitespace());
        names.filter(|name| !name.is_empty()).map(flag).collect()
    }

    /// The flags that hold for a model. Strays cannot harm one that knows nothing of its area.
    pub(super) fn in_force(self, has_area_state: bool) -> Self {
        if has_area_state { self } else { self | Self::ALLOW_STRAYS }
    }

    /// Whether either `ASYNC` flag is set.
    pub(crate) fn disable_async(self) -> bool {
        self.intersects(Self::DISABLE_ASYNC_CELLS | Self::DISABLE_ASYNC_NEW_AREA_CELLS)
    }

    /// Whether a tick must wait until every entity is in a cell of its own area.
    pub(crate) fn rule_out_strays(self) -> bool {
        self.disable_async() || !self.contains(Self::ALLOW_STRAYS)
    }

    /// Whether areas are initialised before entities arrive.
    pub(crate) fn look_ahead(self) -> bool {
        self.rule_out_strays() && !self.disable_async()
    }

    /// Whether the layout of the cells can end the run. That is so if a tick cannot do without a
    /// new area, and no merge may be forced to free a worker for it. The cells must then be the
    /// same in every run, on any number of ranks.
    pub(crate) fn make_layout_fatal(self) -> bool {
        self.rule_out_strays() && self.contains(Self::DISABLE_CELL_RESIZE_OR_ALLOCATE)
    }
}
