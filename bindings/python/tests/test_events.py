from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import worldgate
from worldgate import FREE, SLEEP, Events, Revision, World

COUNTER = np.dtype([("left", np.int64), ("rung", np.int64)])


def ring(bell, event):
    bell["left"] -= 1
    bell["rung"] += event.now.iteration
    return event.now.iteration + bell["left"] if bell["left"] else None


def ring_all(bells, batch):
    bells["left"] -= 1
    bells["rung"] += batch.now.iteration
    return np.where(bells["left"] > 0, batch.now.iteration + bells["left"], SLEEP)


def bells(count):
    data = np.zeros(count, COUNTER)
    data["left"] = np.arange(count) % 4 + 1
    return data


@pytest.mark.parametrize(
    ("define", "callback"), [("define", ring), ("define_batch", ring_all)]
)
def test_agents_run_at_their_own_times(world, define, callback):
    events = Events(world)
    bell = getattr(events, define)("bell", COUNTER, callback)
    agents = events.allocate(bell, 0, bells(5000))
    events.run()
    assert events.get(bell, agents)["rung"].tolist() == [0, 1, 5, 14] * 1250
    assert events.statistics().events == 12_500 and world.revision == Revision(6)


def test_agents_post_allocate_free_and_swap(world):
    def sell(till, items, sender, event):
        till["rung"] += items

    def pay(shopper, event):
        event.post(till, shopper["left"])
        return FREE

    def admit(door, event):
        event.allocate(shopper, Revision(event.now.iteration, 1), [(3, 0), (4, 0)])
        event.swap_callback(event.agent, 1)
        return 5

    def shut(door, event):
        event.reschedule(till, 9)
        event.free(event.agent)

    events = Events(world, message=np.int32)
    tills = events.define("till", COUNTER, ring, receive=sell)
    shopper = events.define("shopper", COUNTER, pay)
    till = events.allocate(tills)
    door = events.allocate(events.define("door", COUNTER, admit, shut), 2)
    events[till] = (1, 100)
    events.post(till, 20)
    events.run(8)
    assert events[till]["rung"] == 127 and events.info(till).next == Revision(9)
    assert len(events.list(shopper)) == 0
    with pytest.raises(worldgate.NotFound):
        events.info(door)
    with pytest.raises(ValueError, match="not of type shopper"):
        events.get(shopper, till)


def test_what_a_callback_keeps_is_its_own(world):
    kept = []
    with Events(world) as events:
        bell = events.define_batch("bell", COUNTER, lambda *given: kept.extend(given))
        agents = events.allocate(bell, 0, bells(3))
        events.run()
        events.set(bell, agents, {"left": 9})
        assert kept[0]["left"].tolist() == [1, 2, 3]
    assert kept[1].agents.tolist() == agents.tolist()
    with pytest.raises(worldgate.WrongState):
        kept[1].free(agents)


@pytest.mark.parametrize(
    ("callback", "kind"),
    [
        (lambda *_: 1 / 0, ZeroDivisionError),
        (lambda *_: 0, ValueError),
        (lambda *_: 1.5, ValueError),
    ],
)
def test_an_exception_or_a_wrong_answer_ends_the_run(world, callback, kind):
    events = Events(world)
    events.allocate(events.define_batch("bell", COUNTER, callback), 0)
    with pytest.raises(kind):
        events.run()


def test_a_checkpoint_resumes_the_run(tmp_path):
    for resuming in (False, True):
        with World(2) as world:
            events = Events(world)
            bell = events.define("bell", COUNTER, ring)
            if resuming:
                assert (
                    worldgate.restore_checkpoint(tmp_path / "bells", events=events)
                    == b""
                )
                events.run()
                assert events.get(bell)["rung"].tolist() == [0, 1, 5, 14]
            else:
                events.allocate(bell, 0, bells(4))
                events.run(3)
                worldgate.save_checkpoint(tmp_path / "bells", events=events)


def test_a_checkpoint_with_other_members_of_the_same_size_is_refused(tmp_path):
    swapped = np.dtype([("rung", np.int64), ("left", np.int64)])
    with World(1) as world:
        events = Events(world)
        events.allocate(events.define("bell", COUNTER, ring), 0, bells(4))
        worldgate.save_checkpoint(tmp_path / "bells", events=events)
    with World(1) as world, pytest.raises(worldgate.BadCheckpoint, match="bell"):
        events = Events(world)
        events.define("bell", swapped, ring)
        worldgate.restore_checkpoint(tmp_path / "bells", events=events)


def test_a_batch_makes_its_requests_as_arrays(world):
    def tend(parents, batch):
        toys, alive = batch.find(children, parents["child"])
        parents["seen"] += toys["left"]
        batch.post(batch.agents[alive], parents["child"][alive], toys["left"][alive])
        batch.reschedule(parents["child"][alive], Revision(9, toys["left"][alive]))
        new = {"left": parents["seen"][~alive]}
        batch.allocate_into(~alive, "child", children, SLEEP, new)
        draws = [batch.random(agent).uniform() for agent in batch.agents]
        assert (batch.random_columns(2)[0] != draws).all()
        with pytest.raises(worldgate.InvalidArgument, match="not of type child"):
            batch.find(children, batch.agents)
        return batch.now.iteration + 1

    def hear(child, toys, sender, event):
        child["rung"] += toys

    events = Events(world, message=np.int16)
    children = events.define("child", COUNTER, ring, receive=hear)
    kind = events.define_batch("parent", [("seen", int), ("child", np.uint64)], tend)
    parents = events.allocate(kind, [0, 0, SLEEP, 0])
    events.set(kind, parents, {"seen": [1, 2, 0, 3]})
    events.run(2)
    born = events.get(kind, parents)["child"][[0, 1, 3]]
    assert events.get(kind)["seen"].tolist() == [2, 4, 0, 6]
    assert events.get(children, born).tolist() == [(1, 1), (2, 2), (3, 3)]
    assert events.info(born[2]).next == Revision(9, 3)
    with pytest.raises(worldgate.InvalidArgument, match="not of type child"):
        events.set(children, parents, (0, 0))


def test_one_agent_keeps_and_finds_another(world):
    def tend(parent, event):
        seen.append(event.find(empty, parent["child"]) is not None)
        with pytest.raises(TypeError, match="not a uint64 member"):
            event.allocate_into("age", empty, 9)
        event.allocate_into("child", empty, event.now.iteration + 1 + len(seen) % 2)
        return event.now.iteration + 2

    events, seen = Events(world), []
    empty = events.define("empty", [], lambda *_: FREE)
    kind = events.define("parent", [("age", int), ("child", np.uint64)], tend)
    events.allocate(kind, [SLEEP, 0])
    events.run(5)
    assert seen == [False, True, False]


def test_another_thread_gets_an_error_and_no_stream(world):
    def draw_elsewhere(bell, event):
        with ThreadPoolExecutor() as pool:
            pool.submit(event.random).result()

    events = Events(world)
    events.allocate(events.define("bell", COUNTER, draw_elsewhere), 0, bells(1))
    with pytest.raises(worldgate.InvalidArgument, match="wg_batch"):
        events.run()


def test_a_type_of_another_engine_is_refused(world):
    theirs, events = Events(world).define("wide", "i8,i8,i8", len), Events(world)
    own = events.define("own", [], lambda _, event: event.find(theirs, event.agent))
    events.allocate(own, 0)
    for mistake in (
        lambda: events.allocate(theirs),
        lambda: events.get(theirs),
        lambda: events.define("user", [], len, args=[(theirs,)]),
        events.run,
    ):
        with pytest.raises(worldgate.InvalidArgument, match="another engine"):
            mistake()


def test_a_refused_allocation_leaves_no_agents(world):
    events = Events(world)
    bell = events.define("bell", COUNTER, ring)
    kept = events.allocate(bell)
    with pytest.raises(worldgate.InvalidArgument):
        events.allocate(bell, [1, 2, -3, 4])
    assert events.list(bell).tolist() == [kept]


def echo(record, delay, sender, event):
    record["rung"] += event.now.iteration
    event.post_at(event.agent, event.now.iteration + delay, 2 * delay)


def test_a_hook_sees_each_delayed_message_coming(world):
    def start(records, batch):
        batch.post_at(batch.agents, batch.agents, [5, 6], 1)

    events, seen = Events(world, message=np.int64), []
    kind = events.define_batch("echo", COUNTER, start, receive=echo)
    assert events.next_revision() is None
    agents = events.allocate(kind, [0, 0])
    events.post_at(agents[0], Revision(9, 2), 100)
    with pytest.raises(worldgate.InvalidArgument, match="a message to agent"):
        events.post_at(agents, [3, -1], 1)
    events.before_revision(lambda its, now: seen.append((now.iteration, its is events)))
    events.run(until=10)
    assert seen == [(iteration, True) for iteration in (0, 5, 6, 7, 8, 9, 9)]
    assert events.get(kind)["rung"].tolist() == [5 + 6 + 8 + 9, 6 + 7 + 9]
    assert events.next_revision() == Revision(12)

    events.before_revision(None)
    events.step()
    assert len(seen) == 7
    events.before_revision(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        events.step()
