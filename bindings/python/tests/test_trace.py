import json
import time
from html.parser import HTMLParser

import pytest
import swarm
from worldgate import Observer, WrongState, span

HOSTILE = "</script></iframe> \"&amp;'"


def test_statistics_and_spans_name_the_slow_worker(world, tmp_path):
    observer = Observer(world, timeline=True)

    def step(worker):
        if worker == 1 and world.revision.iteration == 2:
            with span(HOSTILE):
                time.sleep(0.25)

    with span("everything", world):
        world.run(step, iterations=5)
    assert observer.stats().steps == 5
    assert observer.worker_stats(1).busy_seconds >= 0.25
    slowest = observer.slowest_steps()
    assert (len(slowest), slowest[0].iteration, slowest[0].worker) == (5, 2, 1)
    assert HOSTILE in observer.report()

    observer.write_timeline(tmp_path / "run.json")
    events = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    assert {HOSTILE, "everything", "step"} <= {event["name"] for event in events}
    with pytest.raises(OSError, match="cannot write"):
        observer.write_timeline(tmp_path / "missing" / "run.json")
    with pytest.raises(WrongState, match="no replay"):
        observer.replay()


def test_a_notebook_gets_the_whole_replay_in_one_frame(world):
    observer = Observer(world, replay=True)
    space = swarm.make(world)
    swarm.fill(space, swarm.scatter())
    with span(HOSTILE, world):
        space.run(3)
    replay = observer.replay()

    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(
        (tag, dict(attributes))
    )
    parser.feed(replay._repr_html_())
    [(tag, attributes)] = tags
    assert (tag, attributes["srcdoc"]) == ("iframe", replay.page)
    data = json.loads(replay.page.split('application/json">')[1].split("</script>")[0])
    assert len(data["spaces"][0]["frames"]) == 3 and HOSTILE in data["report"]
    assert len(repr(replay)) < 100
