"""The Python examples in Mesa, with the same rules and no collection of data."""

from statistics import pstdev
from typing import Any

from mesa import Agent, Model
from mesa.discrete_space import (
    CellAgent,
    FixedAgent,
    OrthogonalMooreGrid,
    OrthogonalVonNeumannGrid,
)


class Resident(CellAgent):
    def __init__(self, model: Any, cell: Any, group: int) -> None:
        super().__init__(model)
        self.cell, self.group, self.is_content = cell, group, False

    def step(self, reach: int, need: int) -> None:
        near = self.cell.get_neighborhood(radius=reach).agents
        self.is_content = sum(other.group == self.group for other in near) >= need
        if not self.is_content:
            self.cell = self.model.grid.select_random_empty_cell()


def schelling(seed: int, side: int, count: int, reach: int, need: int) -> float:
    model = Model(seed=seed)
    model.grid = OrthogonalMooreGrid((side, side), capacity=1, random=model.random)
    for number, cell in enumerate(model.random.sample([*model.grid.all_cells], count)):
        Resident(model, cell, number % 2)
    for _ in range(20):
        model.agents.shuffle_do("step", reach, need)
    return float(sum(agent.is_content for agent in model.agents) / count)


class Animal(CellAgent):
    LEAST_ENERGY: int

    def __init__(self, model: Any, cell: Any, energy: float) -> None:
        super().__init__(model)
        self.cell, self.energy = cell, energy

    def step(self, births: float) -> None:
        self.cell = self.cell.neighborhood.select_random_cell()
        self.energy += self.eat() - 1
        if self.energy < self.LEAST_ENERGY:
            self.remove()
        elif self.random.random() < births:
            self.energy /= 2
            type(self)(self.model, self.cell, self.energy)

    def eat(self) -> int:
        raise NotImplementedError


class Sheep(Animal):
    LEAST_ENERGY = 1

    def eat(self) -> int:
        model, site = self.model, self.cell.coordinate
        if model.wait[site] > 0:
            return 0
        model.wait[site] = model.regrowth
        return 5


class Wolf(Animal):
    LEAST_ENERGY = 0

    def eat(self) -> int:
        prey = [other for other in self.cell.agents if isinstance(other, Sheep)]
        if not prey:
            return 0
        self.random.choice(prey).remove()
        return 13


def wolves(
    seed: int,
    side: int,
    sheep: int,
    wolves: int,
    regrowth: int,
    sheep_births: float,
    wolf_births: float,
) -> int:
    model, shape = Model(seed=seed), (side, side)
    grid = OrthogonalMooreGrid(shape, random=model.random)
    model.regrowth, model.wait = regrowth, model.rng.integers(1, regrowth + 1, shape)
    model.wait *= model.rng.random(shape) < 0.5
    for kind, count, most in (Sheep, sheep, 10), (Wolf, wolves, 26):
        for cell in model.random.choices(grid.all_cells.cells, k=count):
            kind(model, cell, model.random.uniform(1, most))
    for _ in range(100):
        model.agents_by_type[Sheep].shuffle_do("step", sheep_births)
        model.agents_by_type[Wolf].shuffle_do("step", wolf_births)
        model.wait -= model.wait > 0
    return len(model.agents_by_type[Wolf])


class Tree(FixedAgent):
    def __init__(self, model: Any, cell: Any) -> None:
        super().__init__(model)
        self.cell = cell
        self.state = "burning" if cell.coordinate[0] == 0 else "green"

    def burn(self) -> None:
        for other in self.cell.neighborhood.agents:
            if other.state == "green":
                other.state = "burning"
        self.state = "burnt"


def fire(seed: int, side: int, density: float) -> float:
    model = Model(seed=seed)
    grid = OrthogonalVonNeumannGrid((side, side), random=model.random)
    for cell in grid.all_cells:
        if cell.coordinate[0] == 0 or model.random.random() < density:
            Tree(model, cell)
    for _ in range(100):
        model.agents.select(lambda tree: tree.state == "burning").do("burn")
    return float(sum(tree.state == "burnt" for tree in model.agents) / side**2)


class Person(Agent):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.opinion = self.next_opinion = self.random.random()
        self.sources: list[Person] = []

    def listen(self) -> None:
        gaps = (other.opinion - self.opinion for other in self.sources)
        heard = [gap for gap in gaps if abs(gap) < 0.2]
        self.next_opinion = self.opinion + 0.1 * sum(heard) / max(len(heard), 1)

    def advance(self) -> None:
        self.opinion = self.next_opinion


def opinions(seed: int, count: int) -> float:
    model = Model(seed=seed)
    people = [Person(model) for _ in range(count)]
    for person in people:
        person.sources = model.random.choices(people, k=10)
    for _ in range(100):
        model.agents.do("listen")
        model.agents.do("advance")
    return float(pstdev(person.opinion for person in people))


class Ant(CellAgent):
    def __init__(self, model: Any, cell: Any) -> None:
        super().__init__(model)
        self.cell, self.wealth = cell, self.random.randint(5, 25)
        self.vision = self.random.randint(1, 6)
        self.metabolism = self.random.randint(1, 4)

    def step(self) -> None:
        sugar, options = self.model.sugar, [(self.cell, 0)]
        for way in self.cell.connections:
            cell = self.cell
            for far in range(1, self.vision + 1):
                cell = cell.connections[way]
                if cell.is_empty:
                    options.append((cell, far))
        self.random.shuffle(options)
        self.cell, _ = max(options, key=lambda it: (sugar[it[0].coordinate], -it[1]))
        self.wealth += sugar[self.cell.coordinate] - self.metabolism
        sugar[self.cell.coordinate] = 0
        if self.wealth <= 0:
            self.remove()


def sugarscape(seed: int, ants: int) -> float:
    from sugarscape import two_hills

    model, capacity = Model(seed=seed), two_hills()
    model.sugar = capacity.copy()
    grid = OrthogonalVonNeumannGrid(capacity.shape, torus=True, random=model.random)
    for cell in model.random.sample([*grid.all_cells], ants):
        Ant(model, cell)
    for _ in range(200):
        model.agents.shuffle_do("step")
        model.sugar = (model.sugar + 1).clip(max=capacity)
    return float(len(model.agents))
