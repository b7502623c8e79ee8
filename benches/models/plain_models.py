"""The yardstick: the Python examples as compiled loops over plain arrays.

Agents act one after another, in a new random order in each step.
"""

from typing import Any

import numba
import numpy as np

BARE, GREEN, BURNING, BURNT = range(4)


@numba.njit
def schelling(seed: int, side: int, count: int, reach: int, need: int) -> float:
    np.random.seed(seed)
    # A margin of empty sites stands for the walls.
    width = side + 2 * reach
    inner = np.random.permutation(side * side)
    sites = (inner // side + reach) * width + inner % side + reach
    homes, empty = sites[:count], sites[count:]
    groups = np.zeros(width * width, np.uint8)
    groups[homes[::2]], groups[homes[1::2]] = 1, 2
    for _ in range(20):
        content = 0
        for agent in np.random.permutation(count):
            home = homes[agent]
            own, alike = groups[home], -1
            for dy in range(-reach, reach + 1):
                for dx in range(-reach, reach + 1):
                    alike += groups[np.uintp(home + dy * width + dx)] == own
            if alike >= need:
                content += 1
                continue
            choice = np.random.randint(len(empty))
            homes[agent], empty[choice] = empty[choice], home
            groups[home], groups[homes[agent]] = 0, own
    return content / count


@numba.njit
def _wander(x: int, y: int, side: int) -> tuple[int, int]:
    while True:
        step = np.random.randint(8)
        step += step >= 4
        to_x, to_y = x + step % 3 - 1, y + step // 3 - 1
        if 0 <= to_x < side and 0 <= to_y < side:
            return to_x, to_y


@numba.njit
def _herd(count: int, side: int, most_energy: int) -> Any:
    herd = []
    for _ in range(count):
        x, y = np.random.randint(side), np.random.randint(side)
        herd.append((x, y, np.random.uniform(1, most_energy)))
    return herd


@numba.njit
def _go_on(herd: Any, x: int, y: int, energy: float, births: float) -> None:
    if np.random.random() < births:
        energy /= 2
        herd.append((x, y, energy))
    herd.append((x, y, energy))


@numba.njit
def wolves(
    seed: int,
    side: int,
    sheep: int,
    wolves: int,
    regrowth: int,
    sheep_births: float,
    wolf_births: float,
) -> int:
    np.random.seed(seed)
    grown_at = np.random.randint(1, regrowth + 1, (side, side))
    grown_at *= np.random.random((side, side)) < 0.5
    flock, pack = _herd(sheep, side, 10), _herd(wolves, side, 26)
    present, eaten = np.zeros((2, side, side), np.int32)
    for step in range(100):
        grazers, hunters = flock[:0], pack[:0]
        for one in np.random.permutation(len(flock)):
            x, y, energy = flock[one]
            x, y = _wander(x, y, side)
            if grown_at[x, y] <= step:
                grown_at[x, y], energy = step + regrowth, energy + 5
            if energy >= 2:
                _go_on(grazers, x, y, energy - 1, sheep_births)
        for x, y, _ in grazers:
            present[x, y] += 1
        for one in np.random.permutation(len(pack)):
            x, y, energy = pack[one]
            x, y = _wander(x, y, side)
            if eaten[x, y] < present[x, y]:
                eaten[x, y], energy = eaten[x, y] + 1, energy + 13
            if energy >= 1:
                _go_on(hunters, x, y, energy - 1, wolf_births)
        flock, pack = flock[:0], hunters
        for x, y, energy in grazers:
            # Every sheep of a site has the same chance to be among the eaten.
            if eaten[x, y] and np.random.randint(present[x, y]) < eaten[x, y]:
                eaten[x, y] -= 1
            else:
                flock.append((x, y, energy))
            present[x, y] -= 1
    return len(pack)


@numba.njit
def fire(seed: int, side: int, density: float) -> float:
    np.random.seed(seed)
    old, new = np.zeros((2, side + 2, side + 2), np.uint8)
    old[1:-1, 1:-1] = np.random.random((side, side)) < density
    old[1, 1:-1] = BURNING
    for _ in range(100):
        for y in range(1, side + 1):
            for x in range(1, side + 1):
                is_near = (old[y, x - 1] == BURNING) | (old[y, x + 1] == BURNING)
                is_near |= (old[y - 1, x] == BURNING) | (old[y + 1, x] == BURNING)
                own = old[y, x]
                new[y, x] = own + ((own == BURNING) | (own == GREEN) & is_near)
        old, new = new, old
    return float(np.count_nonzero(old == BURNT) / side**2)


@numba.njit
def opinions(seed: int, count: int) -> float:
    np.random.seed(seed)
    sources = np.random.randint(0, count, (count, 10)).astype(np.uint32)
    old, new = np.random.random(count), np.empty(count)
    for _ in range(100):
        for agent in range(count):
            pull, heard = 0.0, 0
            for source in sources[agent]:
                gap = old[source] - old[agent]
                pull += gap * (abs(gap) < 0.2)
                heard += abs(gap) < 0.2
            new[agent] = old[agent] + 0.1 * pull / max(heard, 1)
        old, new = new, old
    return float(old.std())


@numba.njit
def _forage(seed: int, capacity: Any, ants: int) -> int:
    np.random.seed(seed)
    side, sugar = len(capacity), capacity.copy()
    xs, ys = np.divmod(np.random.permutation(side * side)[:ants], side)
    is_taken = np.zeros((side, side), np.bool_)
    for x, y in zip(xs, ys):
        is_taken[x, y] = True
    wealth, vision = np.random.randint(5, 26, ants), np.random.randint(1, 7, ants)
    metabolism, alive = np.random.randint(1, 5, ants), np.arange(ants)
    for _ in range(200):
        np.random.shuffle(alive)
        for ant in alive:
            best, distance, ties = (xs[ant], ys[ant]), 0, 1
            for far in range(1, vision[ant] + 1):
                for dx, dy in (1, 0), (-1, 0), (0, 1), (0, -1):
                    x, y = xs[ant] + far * dx, ys[ant] + far * dy
                    # A negative index wraps by itself.
                    site = x - side * (x >= side), y - side * (y >= side)
                    if is_taken[site] or sugar[site] < sugar[best]:
                        continue
                    if sugar[site] > sugar[best]:
                        best, distance, ties = site, far, 1
                    elif far == distance:
                        ties += 1
                        best = site if np.random.random() * ties < 1 else best
            is_taken[xs[ant], ys[ant]] = False
            xs[ant], ys[ant] = best[0] % side, best[1] % side
            wealth[ant] += sugar[best] - metabolism[ant]
            sugar[best], is_taken[best] = 0, wealth[ant] > 0
        alive = alive[wealth[alive] > 0]
        sugar += sugar < capacity
    return len(alive)


def sugarscape(seed: int, ants: int) -> float:
    from sugarscape import two_hills

    return float(_forage(seed, two_hills().astype(np.int8), ants))
