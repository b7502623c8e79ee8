//! What an entity of the model does in a tick. The space and the oracle both follow these rules,
//! and each finds out for itself what the entity perceives.

use worldgate::Random;
use worldgate::cells::{Address, Point};

/// All that may change an answer.
#[derive(Clone, Debug)]
pub struct Rules {
    pub seed: u64,
    pub dimensions: usize,
    pub radius: f64,
    pub skin: f64,
    pub period: Point,
    /// The side of the largest cells, each of which has a ground of its own.
    pub plot: f64,
    /// How many entities there are at first.
    pub population: u64,
    /// How far all entities move along x in a tick, in tenths.
    pub drift: i64,
    /// Births, deaths and jumps come only in every so many ticks, so that a skin can last.
    pub eventful_every: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entity {
    pub id: u64,
    pub position: Point,
    /// Its neighbours see it, and all that it has perceived goes into it.
    pub mood: u64,
}

pub struct Perception {
    pub tick: u64,
    /// The ground of the plot that the entity belongs to.
    pub ground: u64,
    /// The id and the mood of each neighbour, in any order.
    pub neighbours: Vec<(u64, u64)>,
    pub mail: Vec<u64>,
    pub last_total: f64,
}

#[derive(Default)]
pub struct Deeds {
    pub mail: Vec<(Address, u64)>,
    /// Where each child is born.
    pub births: Vec<Point>,
    pub dies: bool,
}

fn mix(a: u64, b: u64) -> u64 {
    Random::new(a, b, 0).bits()
}

/// The ground of the plot with these numbers along the axes.
pub fn ground(plot: [i64; 3]) -> u64 {
    plot.into_iter().fold(0, |ground, number| mix(ground, number as u64))
}

impl Entity {
    /// What it adds to total 0. It is a small whole number, so a plain sum is exact.
    pub fn weight(&self) -> f64 {
        (self.mood % 1000) as f64
    }
}

impl Rules {
    /// Coordinates are tenths, so many distances are one radius but for rounding.
    pub fn first_entities(&self) -> impl Iterator<Item = Entity> {
        (0..self.population).map(|id| {
            let mut random = Random::new(!self.seed, id, 0);
            let tenths = if self.dimensions == 2 { 50 } else { 24 };
            let position = std::array::from_fn(|axis| match axis < self.dimensions {
                true => ((random.bits() % tenths) as f64 - 12.0) / 10.0,
                false => 0.0,
            });
            Entity { id, position, mood: id }
        })
    }

    pub fn tick(&self, entity: &mut Entity, perceived: &Perception, mut random: Random) -> Deeds {
        let company = perceived.neighbours.iter().map(|&(id, mood)| mix(id, mood));
        let news =
            [company.fold(0, u64::wrapping_add), perceived.ground, perceived.last_total as u64];
        entity.mood = news.iter().chain(&perceived.mail).fold(entity.mood, |mood, &x| mix(mood, x));

        let mut deeds = Deeds::default();
        let is_eventful = perceived.tick % self.eventful_every == 2;
        let (here, mood) = (entity.position, entity.mood);
        match random.bits() % 24 {
            0 => {
                let to = Address::Entity(random.bits() % (self.population + 9));
                deeds.mail = vec![(to, mood), (to, !mood)];
            }
            1 => deeds.mail.push((Address::Ball { centre: here, radius: self.radius }, mood)),
            2 if is_eventful => deeds.dies = true,
            3 if is_eventful => deeds.births = vec![here, here.map(|coordinate| -coordinate)],
            4 if is_eventful => entity.position[1] += (mood % 400) as f64 / 10.0 - 20.0,
            _ => {}
        }
        entity.position[0] += self.drift as f64 / 10.0;
        if random.bits().is_multiple_of(4) {
            entity.position[mood as usize % self.dimensions] += [-0.1, 0.1][(mood >> 63) as usize];
        }
        deeds
    }
}
