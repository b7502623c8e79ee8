//! The engine agrees with a plain sorted list, on any number of threads.

use crate::script::{Actor, Request, Script};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use worldgate::events::{Agent, Event, Events, Model, Next};
use worldgate::world::{Outcome, Revision};
use worldgate::{Random, Result};

/// The handles of the agents that an engine has just made, by name.
type Births = Arc<Mutex<BTreeMap<u64, Agent>>>;

struct Player<const PADDING: usize> {
    actor: Actor,
    births: Births,
    drawn: u64,
    _padding: MaybeUninit<[u8; PADDING]>,
}

type Small = Player<0>;
/// Few fit in a block, so blocks come and go.
type Large = Player<60_000>;

fn is_large(actor: &Actor) -> bool {
    actor.name % 32 == 5
}

impl<const PADDING: usize> Player<PADDING> {
    fn new(actor: Actor, births: &Births) -> Self {
        Self { actor, births: births.clone(), drawn: 0, _padding: MaybeUninit::uninit() }
    }

    fn act(&mut self, event: &mut Event, input: [u64; 2], pending: Option<Next>) -> Result<Next> {
        self.drawn = self.drawn.rotate_left(1) ^ event.random().bits();
        if self.drawn.is_multiple_of(512) {
            std::thread::yield_now(); // Lets in the workers that have no core.
        }
        let me = (event.agent(), event.now());
        let (next, requests) = self.actor.act(me, input, pending, |agent| event.is_alive(agent));
        requests.into_iter().try_for_each(|request| match request {
            Request::Reschedule(agent, next) => event.reschedule(agent, next),
            Request::Swap(agent, callback) => event.swap_callback(agent, callback),
            Request::Post(agent, message) => event.post(agent, message),
            Request::PostAt(agent, at, message) => event.post_at(agent, at, message),
            Request::Allocate(first, actor) if is_large(&actor) => {
                event.allocate(first, Large::new(actor, &self.births))
            }
            Request::Allocate(first, actor) => {
                event.allocate(first, Small::new(actor, &self.births))
            }
        })?;
        Ok(next)
    }
}

impl<const PADDING: usize> Model for Player<PADDING> {
    type Message = u64;
    const CALLBACKS: u32 = 3;

    fn event(&mut self, event: &mut Event) -> Result<Next> {
        self.act(event, [event.callback().into(), 0], None)
    }

    fn receive(&mut self, message: u64, from: Agent, event: &mut Event) -> Result<Next> {
        self.act(event, [message, from.0], Some(event.pending()))
    }

    fn allocated(&mut self, child: Agent) {
        self.births.lock().unwrap().insert(self.actor.adopt(child), child);
    }
}

/// The receiver, the sender and the message.
type Letter = (Agent, Agent, u64);

fn is_news(revision: Revision) -> bool {
    revision.iteration % 3 == 0 && revision.sub_iteration == 0
}

/// The rules as the manual gives them. It takes its handles from the engine.
#[derive(Default)]
struct List {
    agents: BTreeMap<Agent, (Actor, u32, Next)>,
    mail: Vec<Letter>,
    delayed_mail: BTreeMap<Revision, Vec<Letter>>,
    /// Whom the hook tells of some revisions.
    listener: Option<Agent>,
    given_out: BTreeSet<Agent>,
    clock: Revision,
    earliest: Revision,
    callbacks: u64,
}

impl List {
    fn add(&mut self, agent: Agent, actor: Actor, first: Next) {
        assert!(self.given_out.insert(agent), "{agent} was given out twice");
        self.agents.insert(agent, (actor, 0, first));
    }

    fn upcoming(&self) -> Option<Revision> {
        let times = self.agents.values().filter(|it| it.2 != Next::SLEEP).map(|it| it.2.revision());
        let times = times.chain(self.delayed_mail.keys().next().copied());
        times.chain(self.mail.first().map(|_| self.earliest)).min()
    }

    fn run(&mut self, now: Revision, births: &BTreeMap<u64, Agent>) {
        (self.clock, self.earliest) = (now, Revision::new(now.iteration, now.sub_iteration + 1));
        let (mut requests, mut mail) =
            (Vec::new(), self.delayed_mail.remove(&now).unwrap_or_default());
        mail.append(&mut self.mail);
        mail.extend(self.listener.filter(|_| is_news(now)).map(|to| (to, Agent::NULL, 0)));
        let mut act = |list: &mut Self, me, input, pending| {
            let mut actor = list.agents[&me].0;
            let (next, asked) =
                actor.act((me, now), input, pending, |it| list.agents.contains_key(&it));
            list.agents.get_mut(&me).unwrap().0 = actor;
            list.callbacks += 1;
            requests.extend(asked.into_iter().map(|request| (me, request)));
            next
        };
        let mut answers = BTreeMap::new();
        mail.retain(|letter| self.agents.contains_key(&letter.0));
        mail.sort_by_key(|letter| letter.0);
        for letters in mail.chunk_by(|one, other| one.0 == other.0) {
            let me = letters[0].0;
            // The actor gives this back if it answers with its pending event.
            const KEPT: Next = Next::at(-1, 0);
            let mut answer = None;
            for &(_, from, message) in letters {
                if answer != Some(Next::FREE) {
                    let next = act(self, me, [message, from.0], Some(KEPT));
                    answer = Some(next).filter(|&next| next != KEPT).or(answer);
                }
            }
            answers.extend(answer.map(|next| (me, next)));
        }
        let due =
            self.agents.iter().filter(|(me, it)| it.2 == now.into() && !answers.contains_key(*me));
        for (me, callback) in due.map(|(&me, it)| (me, it.1)).collect::<Vec<_>>() {
            answers.insert(me, act(self, me, [callback.into(), 0], None));
        }
        for (me, request) in requests {
            match request {
                Request::Reschedule(agent, next) => {
                    let rank = |next: &Next| (*next != Next::FREE, next.revision());
                    let kept = answers.entry(agent).or_insert(next);
                    *kept = std::cmp::min_by_key(*kept, next, rank);
                }
                Request::Swap(agent, callback) => self.agents.get_mut(&agent).unwrap().1 = callback,
                Request::Post(to, message) => self.mail.push((to, me, message)),
                Request::PostAt(to, at, message) => self.post_at(at, (to, me, message)),
                Request::Allocate(first, actor) => {
                    self.add(births[&actor.name], actor, first);
                    self.agents.get_mut(&me).unwrap().0.adopt(births[&actor.name]);
                }
            }
        }
        answers.into_iter().for_each(|(agent, next)| self.reschedule(agent, next));
    }

    fn post_at(&mut self, arrival: Next, letter: Letter) {
        match arrival.revision() {
            soon if soon == self.earliest => self.mail.push(letter),
            later => self.delayed_mail.entry(later).or_default().push(letter),
        }
    }

    fn reschedule(&mut self, agent: Agent, next: Next) {
        self.agents.get_mut(&agent).unwrap().2 = next;
        if next == Next::FREE {
            self.agents.remove(&agent);
        }
    }

    /// Does the same to the list and to the engine, between runs.
    fn meddle(&mut self, events: &Events, births: &Births, request: Request) -> Result {
        match request {
            Request::Allocate(first, actor) => {
                let agent = match is_large(&actor) {
                    true => events.allocate(first, Large::new(actor, births))?,
                    false => events.allocate(first, Small::new(actor, births))?,
                };
                self.add(agent, actor, first);
            }
            Request::Reschedule(agent, next) if self.agents.contains_key(&agent) => {
                self.reschedule(agent, next);
                events.reschedule(agent, next)?;
            }
            Request::Swap(agent, callback) if self.agents.contains_key(&agent) => {
                self.agents.get_mut(&agent).unwrap().1 = callback;
                events.swap_callback(agent, callback)?;
            }
            Request::Post(to, message) if self.agents.contains_key(&to) => {
                self.mail.push((to, Agent::NULL, message));
                events.post(to, message)?;
            }
            Request::PostAt(to, at, message) if self.agents.contains_key(&to) => {
                self.post_at(at, (to, Agent::NULL, message));
                events.post_at(to, at, message)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Checks every agent, and gives a digest of what they drew from their random streams.
    fn compare(&self, events: &Events) -> Result<u64> {
        let statistics = events.statistics()?;
        assert_eq!(statistics.agents, self.agents.len() as u64);
        assert_eq!(statistics.events + statistics.messages, self.callbacks);
        self.agents.iter().try_fold(0, |digest: u64, (&agent, (actor, callback, next))| {
            let info = events.info(agent)?;
            let (history, drawn) = match is_large(actor) {
                true => events.with(agent, |it: &mut Large| (it.actor.history, it.drawn))?,
                false => events.with(agent, |it: &mut Small| (it.actor.history, it.drawn))?,
            };
            assert_eq!((history, info.callback, info.next), (actor.history, *callback, *next));
            Ok(digest.rotate_left(1) ^ drawn)
        })
    }
}

/// Gives every handle that there was, and a digest of the random streams.
fn play(script: Script, population: u64, threads: usize) -> Result<(BTreeSet<Agent>, u64)> {
    let ((world, events), births) = (crate::engine(threads), Births::default());
    events.define::<Small>("small")?;
    events.define::<Large>("large")?;
    let (mut list, mut random) = (List::default(), Random::new(script.seed, 0, 0));
    let mut known = vec![Agent::NULL];
    for name in 0..population {
        let friends = [(); 3].map(|()| known[random.bits() as usize % known.len()]);
        let actor = Actor::new(script, name, friends);
        list.meddle(&events, &births, Request::Allocate(Next::at(0, 0), actor))?;
        known.extend(list.given_out.last());
    }
    if script.seed.is_multiple_of(3) {
        let listener = *list.listener.insert(known[1]);
        events.before_revision(move |events, now| {
            assert_eq!(events.next_revision()?, Some(now));
            let is_told = is_news(now) && events.info(listener).is_ok();
            if is_told { events.post(listener, 0u64) } else { Ok(()) }
        })?;
    }
    let mut digest = 0;
    for round in 1..=300 {
        let end = list.clock.iteration + (random.bits() % 4) as i64;
        if random.bits().is_multiple_of(4) {
            assert_eq!(events.run_until(end)?, Outcome::Finished);
            while let Some(now) = list.upcoming().filter(|now| now.iteration < end) {
                list.run(now, &births.lock().unwrap());
            }
            list.clock = list.clock.max(Revision::new(end, 0));
            list.earliest = list.earliest.max(list.clock);
        } else {
            assert_eq!(events.step()? == Outcome::Stepped, list.upcoming().is_some());
            list.upcoming().inspect(|&now| list.run(now, &births.lock().unwrap()));
        }
        assert_eq!(world.revision(), list.clock);
        if random.bits().is_multiple_of(2) {
            assert_eq!(events.next_revision()?, list.upcoming());
        }
        // So many leave enough stale entries for the calendar to be rebuilt.
        let meddlings = if round % 100 == 50 { 3000 } else { random.bits() % 2 };
        for _ in 0..meddlings {
            let name = random.bits();
            let request = script.request(list.clock, &mut random, &known, name);
            if meddlings == 1
                || matches!(request, Request::Reschedule(_, next) if next != Next::FREE)
            {
                list.meddle(&events, &births, request)?;
            }
        }
        if list.callbacks > 25_000 {
            break;
        } else if round % 20 == 0 {
            digest ^= list.compare(&events)?;
        }
    }
    digest ^= list.compare(&events)?;
    Ok((list.given_out, digest))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        max_shrink_iters: 50,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_engine_agrees_with_a_sorted_list_on_any_threads(
        seed: u64,
        horizons in prop_oneof![Just(1), 1..=7usize],
        calm in prop_oneof![Just(1), 1..30u64],
        population in prop_oneof![3 => 1..30u64, 2 => 30..500u64, 1 => 4000..6000u64],
    ) {
        let script = Script { seed, horizons, calm };
        let [one, two, seven] = [1, 2, 7].map(|threads| play(script, population, threads).unwrap());
        prop_assert!(one == two && one == seven);
    }
}
