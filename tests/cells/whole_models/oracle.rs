//! The model by brute force, from the manual alone: no cells, no index and no threads.

use super::rules::{Entity, Perception, Rules, ground};
use std::array::from_fn;
use worldgate::Random;
use worldgate::cells::{Address, Point};

pub struct Oracle {
    rules: Rules,
    tick: u64,
    /// By ascending id.
    entities: Vec<Entity>,
    /// Where they were at the last rebuild. `None` if the next tick rebuilds.
    anchors: Option<Vec<Point>>,
    next_id: u64,
    /// By sender, and then in the order of sending.
    mail: Vec<(Address, u64)>,
    total: f64,
}

fn squared_distance(a: Point, b: Point) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum()
}

fn shifted(point: Point, shift: Point) -> Point {
    from_fn(|axis| point[axis] + shift[axis])
}

impl Oracle {
    pub fn new(rules: &Rules) -> Self {
        Self {
            rules: rules.clone(),
            tick: 0,
            entities: rules.first_entities().collect(),
            anchors: None,
            next_id: rules.population,
            mail: Vec::new(),
            total: 0.0,
        }
    }

    /// The entities as the host reads them, and total 0.
    pub fn state(&self) -> (Vec<Entity>, f64) {
        let wrap = |entity: &Entity| Entity { position: self.wrap(entity.position), ..*entity };
        (self.entities.iter().map(wrap).collect(), self.total)
    }

    pub fn run_until(&mut self, end: u64) {
        while self.tick < end {
            self.tick();
        }
    }

    fn tick(&mut self) {
        let anchors = self.anchors.take().unwrap_or_else(|| {
            self.entities = self.state().0;
            self.entities.iter().map(|entity| entity.position).collect()
        });
        let (mut next, mut children, mut mail, mut total) = (vec![], vec![], vec![], 0.0);
        for (entity, &anchor) in self.entities.iter().zip(&anchors) {
            let (mut entity, perceived) = (*entity, self.perception(entity, anchor));
            let random = Random::new(self.rules.seed, entity.id, self.tick);
            let deeds = self.rules.tick(&mut entity, &perceived, random);
            total += entity.weight();
            mail.extend(deeds.mail);
            children.extend(deeds.births);
            next.extend((!deeds.dies).then_some(entity));
        }

        let half_skin = self.rules.skin / 2.0;
        let stayed_near = |(entity, &anchor): (&Entity, &Point)| {
            squared_distance(entity.position, anchor) <= half_skin * half_skin
        };
        let are_the_same = children.is_empty() && next.len() == anchors.len();
        if half_skin > 0.0 && are_the_same && next.iter().zip(&anchors).all(stayed_near) {
            self.anchors = Some(anchors);
        }
        for position in children {
            next.push(Entity { id: self.next_id, position, mood: 0 });
            self.next_id += 1;
        }
        (self.entities, self.mail, self.total) = (next, mail, total);
        self.tick += 1;
    }

    fn perception(&self, entity: &Entity, anchor: Point) -> Perception {
        let others = self.entities.iter().filter(|other| other.id != entity.id);
        let neighbours =
            others.filter(|other| self.are_neighbours(entity.position, other.position));
        let mail = self.mail.iter().filter(|&&(to, _)| self.reaches(to, entity));
        Perception {
            tick: self.tick,
            ground: ground(anchor.map(|coordinate| self.plot_at(coordinate))),
            neighbours: neighbours.map(|other| (other.id, other.mood)).collect(),
            mail: mail.map(|&(_, content)| content).collect(),
            last_total: self.total,
        }
    }

    /// Each must find the other, or its image, within the radius.
    fn are_neighbours(&self, a: Point, b: Point) -> bool {
        let shift = self.shift_to_nearest(a, b);
        let limit = self.rules.radius * self.rules.radius;
        squared_distance(a, shifted(b, shift)) <= limit
            && squared_distance(b, shifted(a, shift.map(|shift| -shift))) <= limit
    }

    /// Across the edge of the box, whichever of the two is higher moves down.
    fn reaches(&self, to: Address, entity: &Entity) -> bool {
        let Address::Ball { centre, radius } = to else { return to == Address::Entity(entity.id) };
        let (centre, point) = (self.wrap(centre), self.wrap(entity.position));
        let lowered = |from, to| shifted(to, self.shift_to_nearest(from, to).map(|s| s.min(0.0)));
        squared_distance(lowered(centre, point), lowered(point, centre)) <= radius * radius
    }

    /// The shift by periods that brings `to` nearest to `from`.
    fn shift_to_nearest(&self, from: Point, to: Point) -> Point {
        from_fn(|axis| match self.rules.period[axis] {
            0.0 => 0.0,
            period => period * ((from[axis] - to[axis]) / period).round(),
        })
    }

    fn wrap(&self, point: Point) -> Point {
        from_fn(|axis| match self.rules.period[axis] {
            0.0 => point[axis],
            period => point[axis].rem_euclid(period) % period,
        })
    }

    /// The face between two plots is their side times a whole number, rounded.
    fn plot_at(&self, coordinate: f64) -> i64 {
        let guess = (coordinate / self.rules.plot).floor() as i64;
        let is_above = |number: &i64| *number as f64 * self.rules.plot <= coordinate;
        (guess - 1..=guess + 1).rev().find(is_above).unwrap()
    }
}
