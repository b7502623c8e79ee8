//! The model of c_examples/boids.h on krABMaga, whose fields are `f32`.
//!
//! Usage: `krabmaga_boids BOIDS TICKS`

use krabmaga::engine::agent::Agent;
use krabmaga::engine::fields::field::Field;
use krabmaga::engine::fields::field_2d::{Field2D, Location2D, toroidal_transform};
use krabmaga::engine::location::Real2D;
use krabmaga::engine::schedule::Schedule;
use krabmaga::engine::state::State;
use krabmaga::rand::rngs::SmallRng;
use krabmaga::rand::{Rng, SeedableRng};
use std::any::Any;
use std::hash::{Hash, Hasher};
use std::time::Instant;

const RADIUS: f32 = 10.0;
const SPEED: f32 = 0.7;
const NEIGHBOURS: f32 = 15.0;
const COHESION: f32 = 0.01;
const ALIGNMENT: f32 = 0.5;
const SEPARATION: f32 = 2.0;
const NOISE: f32 = 0.3;

#[derive(Clone, Copy)]
struct Boid {
    id: u32,
    at: Real2D,
    velocity: Real2D,
}

struct Flock {
    field: Field2D<Boid>,
    boids: u32,
    random: SmallRng,
    /// Neighbours seen in this tick.
    seen: u64,
}

impl Agent for Boid {
    fn step(&mut self, state: &mut dyn State) {
        let flock: &mut Flock = state.as_any_mut().downcast_mut().expect("the state is a flock");
        let (mut urge_x, mut urge_y, mut count) = (0.0, 0.0, 0);
        // Faster than the exact query. Neither looks across the edge of the torus.
        for other in flock.field.get_neighbors_within_relax_distance(self.at, RADIUS) {
            let (dx, dy) = (other.at.x - self.at.x, other.at.y - self.at.y);
            let squared = dx * dx + dy * dy;
            if squared <= RADIUS * RADIUS && other.id != self.id {
                let pull = COHESION - SEPARATION / (squared + 1.0);
                urge_x += pull * dx + ALIGNMENT * other.velocity.x;
                urge_y += pull * dy + ALIGNMENT * other.velocity.y;
                count += 1;
            }
        }
        flock.seen += count;
        let share = if count > 0 { 1.0 / count as f32 } else { 0.0 };
        let vx = self.velocity.x + urge_x * share + NOISE * (flock.random.random::<f32>() - 0.5);
        let vy = self.velocity.y + urge_y * share + NOISE * (flock.random.random::<f32>() - 0.5);
        let speed = (vx * vx + vy * vy).sqrt();
        let scale = if speed > 0.0 { SPEED / speed } else { 0.0 };
        self.velocity = Real2D { x: vx * scale, y: vy * scale };
        self.at.x = toroidal_transform(self.at.x + self.velocity.x, flock.field.width);
        self.at.y = toroidal_transform(self.at.y + self.velocity.y, flock.field.height);
        flock.field.set_object_location(*self, self.at);
    }
}

impl State for Flock {
    fn init(&mut self, schedule: &mut Schedule) {
        for id in 0..self.boids {
            let [x, y] = self.random.random::<[f32; 2]>().map(|share| share * self.field.width);
            let boid = Boid { id, at: Real2D { x, y }, velocity: Real2D { x: 0.0, y: 0.0 } };
            self.field.set_object_location(boid, boid.at);
            schedule.schedule_repeating(Box::new(boid), 0.0, 0);
        }
    }

    fn before_step(&mut self, _: &mut Schedule) {
        self.seen = 0;
    }

    fn update(&mut self, _: u64) {
        self.field.lazy_update();
    }

    fn reset(&mut self) {}

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }

    fn as_state(&self) -> &dyn State {
        self
    }

    fn as_state_mut(&mut self) -> &mut dyn State {
        self
    }
}

impl Location2D<Real2D> for Boid {
    fn get_location(self) -> Real2D {
        self.at
    }

    fn set_location(&mut self, at: Real2D) {
        self.at = at;
    }
}

impl PartialEq for Boid {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Boid {}

impl Hash for Boid {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.id.hash(hasher);
    }
}

impl std::fmt::Display for Boid {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.id.fmt(formatter)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let numbers: Result<Vec<u32>, _> = std::env::args().skip(1).map(|word| word.parse()).collect();
    let [boids, ticks] = numbers?[..] else { return Err("give the boids and the ticks".into()) };
    let side = RADIUS * (std::f32::consts::PI * boids as f32 / NEIGHBOURS).sqrt();
    let field = Field2D::new(side, side, RADIUS, true);
    let mut flock = Flock { field, boids, random: SmallRng::seed_from_u64(1), seen: 0 };
    let mut schedule = Schedule::new();
    flock.init(&mut schedule);

    let start = Instant::now();
    (0..ticks).for_each(|_| schedule.step(&mut flock));
    let each = start.elapsed().as_secs_f64() * 1e9 / f64::from(boids) / f64::from(ticks);
    println!("value={each} neighbours={}", flock.seen as f64 / f64::from(boids));
    Ok(())
}
