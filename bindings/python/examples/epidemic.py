"""An epidemic among people who walk, age, give birth and die.

A case is found after a few days. Those near it are traced and stay at home, and some
cases raise an alarm over their district. Travellers bring new cases every month.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import worldgate
from worldgate import Ball, Cell, CellSpace, Event, Events, World

SUSCEPTIBLE, INFECTED, RECOVERED = range(3)
PERSON = {"health": np.int8, "days_ill": np.int8, "age": np.int32, "home_until": int}
DENSITY, CONTAGION, FOUND_AFTER, ILL_FOR = 2.0, 0.2, 3, 8
QUARANTINE, ALARM_CHANCE, DISTRICT, CURFEW = 7, 0.05, 4.0, 2
BIRTH_RATE, DEATH_RATE, OLD = 0.01, 0.005, 100


def live(cell: Cell) -> None:
    """One day. A message is the day until which its receivers must stay at home."""
    today, health, days_ill = cell.tick, cell["health"], cell["days_ill"]
    luck, mail = cell.random_columns(6), cell.messages()
    catch, alarm, birth, death = luck[:4]
    np.maximum.at(cell["home_until"], mail.rows, mail.contents)
    out = cell["home_until"] <= today

    days_ill += health == INFECTED
    found = (health == INFECTED) & (days_ill == FOUND_AFTER)
    pairs = cell.pairs()
    traced = pairs.own(found)
    contacts = cell.ghosts.ids[pairs.slots[traced]]
    cell.send(pairs.rows[traced], contacts, today + QUARANTINE)
    alarming = found & (alarm < ALARM_CHANCE)
    cell.send(alarming, Ball(cell.positions(alarming), DISTRICT), today + CURFEW)

    exposure = pairs.sum(pairs.theirs(cell.ghosts["health"]) == INFECTED)
    health[(health == SUSCEPTIBLE) & out & (catch < CONTAGION * exposure)] = INFECTED
    health[days_ill == ILL_FOR] = RECOVERED

    cell.position += out * (luck[4:] - 0.5)
    cell["age"] += 1
    parents = birth < BIRTH_RATE
    cell.spawn(parents, cell.positions(parents), home_until=today + QUARANTINE)
    cell.remove(death < DEATH_RATE * (1 + (cell["age"] > OLD)))
    for kind in SUSCEPTIBLE, INFECTED, RECOVERED:
        cell.add_to_total(kind, health == kind)


def simulate(
    world: World,
    people: int,
    days: int,
    checkpoint: Path | None = None,
    model: Callable[[Cell], None] = live,
) -> CellSpace:
    """Runs until the day `days`, from the checkpoint if there is one, and renews that."""
    side = (people / DENSITY) ** 0.5
    town = CellSpace(
        world,
        model,
        PERSON,
        shared=["health"],
        message=int,
        dimensions=2,
        radius=1,
        period=side,
    )

    def arrive(_: object, event: Event) -> int:
        luck = event.random()
        places = [(side * luck.uniform(), side * luck.uniform()) for _ in range(10)]
        town.spawn_fresh(places, health=INFECTED)
        return event.now.iteration + 30

    # The town ticks on the days that have an event, so one agent is due on each.
    events = Events(world)
    dawn = events.define("dawn", [], lambda _, event: event.now.iteration + 1)
    travellers = events.define("travellers", [], arrive)
    if checkpoint and checkpoint.exists():
        worldgate.restore_checkpoint(checkpoint, town, events)
    else:
        luck = np.random.default_rng(1)
        town.spawn_fresh(
            side * luck.random((people, 2)),
            health=np.where(luck.random(people) < 0.01, INFECTED, SUSCEPTIBLE),
            age=np.arange(people) % (2 * OLD),
        )
        events.allocate(dawn, 1)
        events.allocate(travellers, 10)
    events.run(until=days + 1)
    if checkpoint:
        worldgate.save_checkpoint(checkpoint, town, events)
    return town


def main(model: Callable[[Cell], None] = live) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=20_000)
    parser.add_argument("--days", type=int, default=60)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--checkpoint", type=Path, help="to resume from and save to")
    options = parser.parse_args()
    if options.people < 10 or options.days < 1:
        parser.error("it needs at least 10 people and 1 day")
    with World(options.threads) as world:
        town = simulate(world, options.people, options.days, options.checkpoint, model)
        for kind, name in enumerate(("susceptible", "infected", "recovered")):
            print(f"{town.total(kind).sum:.0f} {name}")
        print(f"{town.stats().messages_delivered} messages")
        print(f"state {town.state_hash():016x}")


if __name__ == "__main__":
    main()
