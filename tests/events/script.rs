//! Agents that do a bit of everything, whichever engine runs them.

use worldgate::Random;
use worldgate::events::{Agent, Next};
use worldgate::world::Revision;

/// Gaps that end up in each level of the calendar.
const HORIZONS: [u64; 7] = [1, 3, 40, 700, 300_000, 1 << 28, 1 << 36];

#[derive(Clone, Copy, Debug)]
pub struct Script {
    pub seed: u64,
    /// How many of the horizons are in use.
    pub horizons: usize,
    /// One callback in this many does more than answer.
    pub calm: u64,
}

#[derive(Clone, Copy)]
pub enum Request {
    Reschedule(Agent, Next),
    Swap(Agent, u32),
    Post(Agent, u64),
    PostAt(Agent, Next, u64),
    Allocate(Next, Actor),
}

#[derive(Clone, Copy)]
pub struct Actor {
    pub script: Script,
    /// Follows from its ancestry, and not from its handle.
    pub name: u64,
    /// Follows from all that has happened to it, in order.
    pub history: u64,
    pub friends: [Agent; 3],
    asked_for: u64,
    told_of: u64,
}

fn hash(one: u64, other: u64) -> u64 {
    Random::new(0, one, other).bits()
}

impl Script {
    /// A revision after `now`, or now and then sleep or free.
    pub fn next(self, now: Revision, random: &mut Random) -> Next {
        let horizon = HORIZONS[random.bits() as usize % self.horizons];
        let iteration = now.iteration + 1 + (random.bits() % horizon) as i64;
        match random.bits() % (12 * self.calm) {
            0 => Next::SLEEP,
            1 => Next::FREE,
            2 | 3 if now.sub_iteration < 900 => Next::at(now.iteration, now.sub_iteration + 1),
            4 => Next::at(iteration, (random.bits() % 1000) as i64),
            _ => Next::at(iteration, 0),
        }
    }

    /// `known` are agents that are alive. A new agent gets the name `name`.
    pub fn request(
        self,
        now: Revision,
        random: &mut Random,
        known: &[Agent],
        name: u64,
    ) -> Request {
        let [target, a, b, c] = [(); 4].map(|()| known[random.bits() as usize % known.len()]);
        let next = self.next(now, random);
        match random.bits() % 10 {
            0 if next != Next::FREE => Request::Allocate(next, Actor::new(self, name, [a, b, c])),
            1 => Request::Swap(target, random.bits() as u32 % 3),
            2 | 3 => Request::Post(target, random.bits()),
            4 | 5 if next != Next::FREE && next != Next::SLEEP => {
                Request::PostAt(target, next, random.bits())
            }
            _ => Request::Reschedule(target, next),
        }
    }
}

impl Actor {
    pub fn new(script: Script, name: u64, friends: [Agent; 3]) -> Self {
        Self { script, name, history: hash(script.seed, name), friends, asked_for: 0, told_of: 0 }
    }

    /// One callback. `input` is its number, or the message and its sender.
    pub fn act(
        &mut self,
        (me, now): (Agent, Revision),
        input: [u64; 2],
        pending: Option<Next>,
        is_alive: impl Fn(Agent) -> bool,
    ) -> (Next, Vec<Request>) {
        let seen = [input[0], input[1], me.0, now.iteration as u64, now.sub_iteration as u64];
        self.history = seen.into_iter().fold(self.history, hash);
        let mut random = Random::new(self.history, 0, 0);
        let mut known = vec![me];
        known.extend(self.friends.into_iter().filter(|&friend| is_alive(friend)));
        let count =
            if random.bits().is_multiple_of(self.script.calm) { random.bits() % 4 } else { 0 };
        let requests = (0..count).map(|_| {
            let request =
                self.script.request(now, &mut random, &known, hash(self.name, self.asked_for));
            self.asked_for += u64::from(matches!(request, Request::Allocate(..)));
            request
        });
        let requests = requests.collect();
        let kept = pending.filter(|_| random.bits().is_multiple_of(2));
        (kept.unwrap_or_else(|| self.script.next(now, &mut random)), requests)
    }

    /// Learns the handle of its next child, and gives that child's name.
    pub fn adopt(&mut self, child: Agent) -> u64 {
        self.friends[self.told_of as usize % 3] = child;
        self.told_of += 1;
        hash(self.name, self.told_of - 1)
    }
}
