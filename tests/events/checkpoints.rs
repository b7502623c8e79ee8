//! A resumed engine gives the same handles, events, messages and random numbers.

use crate::script::{Actor, Request, Script};
use crate::{add, closures, engine};
use worldgate::events::{Agent, AgentInfo, Event, Events, Model, Next, Saved, Statistics};
use worldgate::world::Revision;
use worldgate::{Error, ErrorKind, Result, Simulation};

/// With much padding a block holds few, so that blocks come and go.
struct Player<const PADDING: usize> {
    /// A history, and three friends.
    words: [u64; 4],
    _padding: [u8; PADDING],
}

type Small = Player<0>;
type Large = Player<{ 1 << 17 }>;

const SCRIPT: Script = Script { seed: 3, horizons: 3, calm: 1 };

impl<const PADDING: usize> Player<PADDING> {
    fn new(words: [u64; 4]) -> Self {
        Self { words, _padding: [0; PADDING] }
    }

    fn act(&mut self, event: &mut Event, input: u64, pending: Option<Next>) -> Result<Next> {
        let [history, friends @ ..] = self.words;
        let mut actor = Actor::new(SCRIPT, history, friends.map(Agent));
        let (place, input) = ((event.agent(), event.now()), [input, event.random().bits()]);
        let (next, requests) = actor.act(place, input, pending, |agent| event.is_alive(agent));
        self.words[0] = actor.history;
        for request in requests {
            match request {
                Request::Reschedule(agent, next) => event.reschedule(agent, next),
                Request::Swap(agent, callback) => event.swap_callback(agent, callback),
                Request::Post(agent, message) => event.post(agent, message),
                Request::PostAt(agent, at, message) => event.post_at(agent, at, message),
                Request::Allocate(first, child) if child.name.is_multiple_of(3) => {
                    event.allocate(first, Large::new([child.name, 0, 0, 0]))
                }
                Request::Allocate(first, child) => {
                    event.allocate(first, Small::new([child.name, place.0.0, 0, 0]))
                }
            }?;
        }
        Ok(next)
    }
}

impl<const PADDING: usize> Model for Player<PADDING> {
    type Message = u64;
    const CALLBACKS: u32 = 3;

    fn event(&mut self, event: &mut Event) -> Result<Next> {
        self.act(event, event.callback().into(), None)
    }

    fn receive(&mut self, message: u64, from: Agent, event: &mut Event) -> Result<Next> {
        self.act(event, message ^ from.0, Some(event.pending()))
    }

    fn allocated(&mut self, child: Agent) {
        self.words[1 + self.words[0] as usize % 3] = child.0;
    }
}

impl<const PADDING: usize> Saved for Player<PADDING> {
    fn save(&self, bytes: &mut Vec<u8>) -> Result {
        bytes.extend(self.words.iter().flat_map(|word| word.to_le_bytes()));
        Ok(())
    }

    fn load(bytes: &[u8]) -> Result<Self> {
        let words = worldgate::bytemuck::try_pod_read_unaligned(bytes);
        words.map(Self::new).map_err(|_| Error::callback("not a player"))
    }
}

fn defined(events: Events) -> Events {
    events.define_saved::<Small>("small").unwrap();
    events.define_saved::<Large>("large").unwrap();
    events
}

fn players<const PADDING: usize>(events: &Events) -> Vec<(Agent, AgentInfo, [u64; 4])> {
    let words = |agent| events.with(agent, |it: &mut Player<PADDING>| it.words).unwrap();
    let agents = events.list::<Player<PADDING>>().unwrap().into_iter();
    agents.map(|agent| (agent, events.info(agent).unwrap(), words(agent))).collect()
}

fn state(events: &Events) -> impl PartialEq + std::fmt::Debug + use<> {
    let counts = Statistics { bytes: 0, ..events.statistics().unwrap() };
    (counts, players::<0>(events), players::<{ 1 << 17 }>(events))
}

#[test]
fn an_engine_that_is_resumed_again_and_again_equals_one_that_never_stops() {
    let folder = tempfile::tempdir().unwrap();
    let (path, (world, whole)) = (folder.path().join("run"), engine(1));
    let (whole, mut resumed) = (defined(whole), defined(engine(2).1));
    for events in [&whole, &resumed] {
        for name in 0..5000 {
            events.allocate(Next::at(name as i64 % 9, 0), Small::new([name, 0, 0, 0])).unwrap();
        }
    }
    for leg in 0..30 {
        Simulation::from(&resumed).save(&path, &[]).unwrap();
        let later = engine(1 + leg % 3).0;
        resumed = defined(Events::new(later.clone(), 0));
        Simulation::from(&resumed).restore(&path).unwrap();
        assert_eq!(later.revision(), world.revision());
        let end = world.revision().iteration + 3;
        for events in [&whole, &resumed] {
            match leg % 3 {
                0 => events.run_until(end).map(drop),
                _ => (0..leg).try_for_each(|_| events.step().map(drop)),
            }
            .unwrap();
        }
        assert!(state(&resumed) == state(&whole), "leg {leg}");
        assert_eq!(resumed.next_revision().unwrap(), whole.next_revision().unwrap());
    }
    let counts = whole.statistics().unwrap();
    assert!(counts.agents > 100 && counts.messages > 1000, "{counts:?}");
}

#[test]
fn a_freed_agent_stays_freed_and_a_letter_to_it_still_moves_the_clock() {
    let folder = tempfile::tempdir().unwrap();
    let (path, first) = (folder.path().join("run"), defined(engine(1).1));
    let gone = first.allocate(Next::SLEEP, Small::new([0; 4])).unwrap();
    first.run_until(5).and_then(|_| first.post(gone, 1u64)).unwrap();
    first.reschedule(gone, Next::FREE).unwrap();
    Simulation::from(&first).save(&path, &[]).unwrap();

    let (world, resumed) = engine(1);
    let resumed = defined(resumed);
    Simulation::from(&resumed).restore(&path).unwrap();
    let [ours, theirs] =
        [&resumed, &first].map(|events| events.allocate(Next::SLEEP, Small::new([0; 4])).unwrap());
    assert!(ours == theirs && ours != gone);
    assert_eq!(resumed.info(gone).unwrap_err().kind(), ErrorKind::NotFound);
    resumed.run().unwrap();
    let counts = resumed.statistics().unwrap();
    assert_eq!((counts.revisions, counts.messages, world.revision()), (1, 0, Revision::new(5, 0)));
}

#[test]
fn a_checkpoint_from_the_hook_resumes_after_that_call() {
    let folder = tempfile::tempdir().unwrap();
    let [whole, resumed] = [2, 1].map(|threads| defined(engine(threads).1));
    for events in [&whole, &resumed] {
        let path = folder.path().join("run");
        let hook = move |events: &Events, now: Revision| {
            let first = events.list::<Small>()?[0];
            if now.sub_iteration == 0 {
                events.post(first, 1u64)?;
                events.post_at(first, Next::at(now.iteration + 2, 0), 2u64)?;
            }
            if now == Revision::new(4, 0) {
                assert!(!path.exists(), "the hook was called twice");
                Simulation::from(events).save(&path, &[])?;
            }
            Ok(())
        };
        events.before_revision(hook).unwrap();
    }
    for name in 0..500 {
        whole.allocate(Next::at(name as i64 % 9, 0), Small::new([name, 0, 0, 0])).unwrap();
    }
    whole.run_until(10).unwrap();
    Simulation::from(&resumed).restore(folder.path().join("run")).unwrap();
    assert_eq!(resumed.next_revision().unwrap(), Some(Revision::new(4, 0)));
    resumed.run_until(10).unwrap();
    assert!(state(&resumed) == state(&whole));
}

#[test]
fn other_types_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let (path, first) = (folder.path().join("run"), defined(engine(1).1));
    first.allocate(Next::SLEEP, Small::new([0; 4])).unwrap();
    Simulation::from(&first).save(&path, &[]).unwrap();
    let refused = |define: fn(&Events) -> Result<u32>, cause: &str| {
        let events = engine(1).1;
        define(&events).unwrap();
        let text = Simulation::from(&events).restore(&path).unwrap_err().to_string();
        assert!(text.contains(cause), "{text}");
    };
    refused(|events| events.define_saved::<Small>("small"), "type large is not defined");
    refused(|events| events.define_saved::<Small>("tiny"), "\"small\" there, and \"tiny\" here");
    refused(|events| events.define_saved::<Large>("small"), "the size of type small is 32 there");
    refused(|events| events.define::<Small>("small"), "the way of saving");
    assert_eq!(Simulation::from(&first).restore(&path).unwrap_err().kind(), ErrorKind::WrongState);

    let (_, unsaved) = closures(1);
    add(&unsaved, Next::SLEEP, |_| Ok(Next::FREE));
    let text = Simulation::from(&unsaved).save(&path, &[]).unwrap_err().to_string();
    assert!(text.contains("type closure is not plain data"), "{text}");
    Simulation::from(&defined(engine(1).1)).restore(&path).unwrap();
}

/// Every byte is saved, and a block holds few.
struct Scroll([u8; 100_000]);

impl Model for Scroll {
    type Message = u8;

    fn event(&mut self, _: &mut Event) -> Result<Next> {
        Ok(Next::SLEEP)
    }

    fn receive(&mut self, at: u8, _: Agent, event: &mut Event) -> Result<Next> {
        self.0[usize::from(at)] = event.random().bits() as u8;
        Ok(event.pending())
    }
}

impl Saved for Scroll {
    fn save(&self, bytes: &mut Vec<u8>) -> Result {
        bytes.extend(&self.0);
        Ok(())
    }

    fn load(bytes: &[u8]) -> Result<Self> {
        bytes.try_into().map(Self).map_err(|_| Error::callback("not a scroll"))
    }
}

/// Gives an engine with so many scrolls that `prepare` has seen, and its copy from a checkpoint.
fn scrolls(count: usize, prepare: impl Fn(&Events, &[Agent])) -> [Events; 2] {
    let (folder, both) = (tempfile::tempdir().unwrap(), [1, 1].map(|threads| engine(threads).1));
    both.iter().for_each(|events| _ = events.define_saved::<Scroll>("scroll").unwrap());
    let add = |number| both[0].allocate(Next::SLEEP, Scroll([number as u8; 100_000])).unwrap();
    prepare(&both[0], &Vec::from_iter((0..count).map(add)));
    Simulation::from(&both[0]).save(folder.path().join("run"), &[]).unwrap();
    Simulation::from(&both[1]).restore(folder.path().join("run")).unwrap();
    both
}

fn assert_same_scrolls([one, other]: &[Events; 2]) {
    for agent in one.list::<Scroll>().unwrap() {
        let same = |it: &mut Scroll| other.with(agent, |copy: &mut Scroll| it.0 == copy.0);
        assert!(one.with(agent, same).unwrap().unwrap(), "{agent}");
    }
}

#[test]
fn the_blocks_of_a_large_file_go_one_by_one_and_leave_their_neighbours_whole() {
    let both = scrolls(400, |_, _| ());
    for block in both[0].list::<Scroll>().unwrap().chunks(10).step_by(2) {
        for events in &both {
            block.iter().for_each(|&agent| events.reschedule(agent, Next::FREE).unwrap());
        }
    }
    assert_same_scrolls(&both);
}

#[test]
fn a_letter_to_a_freed_agent_does_not_disturb_those_of_another() {
    let both = scrolls(2, |events, agents| {
        [0, 1, 0].iter().zip(0u8..).for_each(|(&to, at)| events.post(agents[to], at).unwrap());
        events.reschedule(agents[1], Next::FREE).unwrap();
    });
    for events in &both {
        events.post(events.list::<Scroll>().unwrap()[0], 3u8).and_then(|()| events.run()).unwrap();
    }
    assert_same_scrolls(&both);
}
