//! An infection spreads among walkers on a torus: `cargo run --release --example epidemic`.
//! The output does not depend on the number of threads, or on where the cells are.

use std::sync::Arc;
use worldgate::cells::{Cell, Field, Model, OctreeParams, Scalar, Space, UserState, Values};
use worldgate::world::{Config, World};
use worldgate::{Random, Result};

const WALKERS: usize = 2000;
const SIDE: f64 = 50.0;
const CONTAGION: f64 = 0.2;
/// The place of the only field in the list.
const SICK: usize = 0;

struct Epidemic;

impl Model for Epidemic {
    fn create_state(&self) -> Result<Box<dyn UserState>> {
        Ok(Box::new(Epidemic))
    }
}

impl UserState for Epidemic {
    fn cell_tick(&mut self, cell: &mut Cell) -> Result {
        let was_sick = cell.ghosts.fields[SICK].values::<u8>();
        let mut cases = 0.0;
        for (row, sick) in cell.fields[SICK].values_mut::<u8>().iter_mut().enumerate() {
            let mut random = cell.actions.random(row)?;
            for &slot in cell.neighbours.of(row)? {
                if was_sick[slot as usize] == 1 && random.uniform() < CONTAGION {
                    *sick = 1;
                }
            }
            for axis in &mut cell.position[..2] {
                axis[row] += random.uniform() - 0.5;
            }
            cases += f64::from(*sick);
        }
        cell.actions.add_to_total(0, &[cases])
    }
}

fn main() -> Result {
    let world = Arc::new(World::new(Config::default())?);
    let period = [SIDE, SIDE, 0.0];
    let params = OctreeParams { dimensions: 2, radius: 1.0, period, ..OctreeParams::default() };
    let space = Space::new(&world, params, vec![Field::shared("sick", Scalar::U8)], Epidemic)?;

    let mut random = Random::new(1, 0, 0);
    let positions: Vec<f64> = (0..2 * WALKERS).map(|_| SIDE * random.uniform()).collect();
    let sick: Vec<u8> = (0..WALKERS).map(|walker| u8::from(walker < 10)).collect();
    let values = Values { positions: Some(&positions), fields: &[Some(&sick)] };
    space.access(|all| all.spawn_fresh(WALKERS, values))?;

    for _ in 0..5 {
        space.run(10)?;
        let cases = space.access(|all| all.total(0))?.sum;
        println!("tick {}: {cases} of {WALKERS} are sick", space.get_tick());
    }
    space.shut_down()
}
