//! The checking mode finds faults that are planted behind the back of a space.

use super::store::Table;
use super::{Cell, Model, OctreeParams, Space, UserState, Values};
use crate::world::{Config, World};
use crate::{ErrorKind, Result};
use std::sync::Arc;

struct Still;

impl Model for Still {
    fn create_state(&self) -> Result<Box<dyn UserState>> {
        Ok(Box::new(Still))
    }
}

impl UserState for Still {
    fn cell_tick(&mut self, _: &mut Cell) -> Result {
        Ok(())
    }
}

/// What the check says once `fault` has changed the first of two cells behind its back.
fn verdict(radius: f64, fault: fn(&mut Table)) -> String {
    let world = Arc::new(World::new(Config::with_threads(1)).unwrap());
    let sizes = OctreeParams { radius, skin: radius, cell_size: 50.0, ..Default::default() };
    let params = OctreeParams { dimensions: 2, check: true, ..sizes };
    let space = Space::new(&world, params, Vec::new(), Still).unwrap();
    let values = Values { positions: Some(&[1.0, 1.0, 50.5, 1.0]), fields: &[] };
    space.access(|all| all.spawn(&[1, 2], values)).unwrap();
    space.run(2).unwrap();
    let planted = space.access(|all| {
        fault(all.first_table());
        Ok(())
    });
    let error = planted.and_then(|()| space.run(1)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::CheckFailed);
    error.to_string()
}

#[test]
fn it_catches_planted_faults() {
    let teleport = |table: &mut Table| table.set_point(0, [60.5, 1.0, 0.0]);
    assert!(verdict(1.0, teleport).contains("entity 1 is at [60.5, 1.0, 0.0], beyond the margin"));
    let creep = |table: &mut Table| table.set_point(0, [49.9, 1.0, 0.0]);
    assert!(verdict(1.0, creep).contains("entity 1 has the neighbours [], not [2]"));
    assert!(verdict(0.0, teleport).contains("holds entities of other cells"));
    assert!(verdict(0.0, |table| table.ids_mut()[0] = 2).contains("entity 2 has two owners"));
}
