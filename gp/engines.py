"""The two engines behind one interface, and programs made of a main tree and its ADFs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, get_args

import numpy as np
from deap.gp import PrimitiveSetTyped, PrimitiveTree
from numpy.typing import NDArray

from evosearch.control.options import look_up
from evosearch.members import join, take
from evosearch.state import Turn
from gp.breeding import Method, breed, random_population
from gp.deap_engine import BUILT_IN, Operators, breed_trees, random_trees
from gp.forest import Forest, check_forest
from gp.language import Language
from gp.operators import Variation
from gp.population import Population
from gp.tree_arrays import pack_trees, unpack_trees

Arrays = Mapping[str, NDArray[Any]]
EngineName = Literal["auto", "compiled", "deap"]


def check_engine(name: str) -> None:
    look_up("engine", name, dict.fromkeys(get_args(EngineName)))


class Engine(Protocol):
    """Makes, breeds and stores members of some kind."""

    def populate(self, count: int, rng: np.random.Generator) -> Any: ...
    def breed(self, parents: Any, rng: np.random.Generator) -> Any: ...
    def pack(self, members: Any) -> Arrays: ...
    def unpack(self, arrays: Arrays) -> Any: ...

    def as_trees(self, members: Any) -> list[Any]:
        """The members as DEAP has them."""

    def as_arrays(self, members: Any) -> Any:
        """The members as compiled code has them."""

    def from_arrays(self, populations: Any) -> Any:
        """The reverse of `as_arrays`."""


@dataclass(frozen=True)
class CompiledEngine:
    """Its members are a `Population`."""

    language: Language
    variation: Variation
    method: Method
    depths: tuple[int, int]
    threads: int = 1

    def populate(self, count: int, rng: np.random.Generator) -> Population:
        settings = self.variation, rng, self.method, self.depths
        return random_population(self.language, count, *settings)

    def breed(self, parents: Population, rng: np.random.Generator) -> Population:
        return breed(parents, self.variation, rng, self.threads)

    def pack(self, members: Population) -> Arrays:
        return members.forest._asdict()

    def unpack(self, arrays: Arrays) -> Population:
        forest = Forest(**arrays)
        check_forest(forest, self.language)
        return Population(self.language, forest)

    def as_trees(self, members: Population) -> list[PrimitiveTree]:
        return members.to_trees()

    def as_arrays(self, members: Population) -> Population:
        return members

    def from_arrays(self, populations: Population) -> Population:
        return populations


@dataclass(frozen=True)
class DeapEngine:
    """Its members are a list of `PrimitiveTree`."""

    pset: PrimitiveSetTyped
    variation: Variation
    method: Method
    depths: tuple[int, int]
    operators: Operators = BUILT_IN

    def populate(self, count: int, rng: np.random.Generator) -> list[PrimitiveTree]:
        settings = self.variation, rng, self.method, self.depths, self.operators
        return random_trees(self.pset, count, *settings)

    def breed(self, parents: list[PrimitiveTree], rng: np.random.Generator) -> list[PrimitiveTree]:
        return breed_trees(parents, self.pset, self.variation, rng, self.operators)

    def pack(self, members: list[PrimitiveTree]) -> Arrays:
        return pack_trees(members, self.pset)

    def unpack(self, arrays: Arrays) -> list[PrimitiveTree]:
        return unpack_trees(arrays, self.pset)

    def as_trees(self, members: list[PrimitiveTree]) -> list[PrimitiveTree]:
        return list(map(PrimitiveTree, members))

    def as_arrays(self, members: list[PrimitiveTree]) -> Population:
        return Population.from_trees(members, self.pset)

    def from_arrays(self, populations: Population) -> list[PrimitiveTree]:
        return populations.to_trees()


@dataclass(frozen=True)
class Programs:
    """Programs of several trees. Each branch holds one tree of every program, the main one first.

    An integer index gives a program as a list of trees, as `deap.gp.compileADF` takes it.
    """

    branches: Sequence[Any]

    def __len__(self) -> int:
        return len(self.branches[0])

    def __getitem__(self, index: Any) -> Any:
        if np.ndim(index) == 0:
            return [branch[index] for branch in self.branches]
        return Programs([take(branch, index) for branch in self.branches])

    def __add__(self, other: "Programs") -> "Programs":
        return Programs(list(map(join, self.branches, other.branches)))


@dataclass(frozen=True)
class ProgramEngine:
    """Its members are `Programs`, with an engine for each branch."""

    engines: Sequence[Engine]

    def populate(self, count: int, rng: np.random.Generator) -> Programs:
        return Programs([engine.populate(count, rng) for engine in self.engines])

    def breed(self, parents: Programs, rng: np.random.Generator) -> Programs:
        """Vary one branch of each parent, chosen by size. Crossover stays within a branch."""
        if len(self.engines) == 1:
            return Programs([self.engines[0].breed(parents.branches[0], rng)])
        count = len(parents)
        ends = np.cumsum([_sizes(branch) for branch in parents.branches], axis=0)
        chosen = (ends <= rng.integers(ends[-1])).sum(axis=0)
        branches = list(parents.branches)
        for number in np.unique(chosen):
            varied = np.flatnonzero(chosen == number)
            children = self.engines[number].breed(take(branches[number], varied), rng)
            places = np.arange(count)
            places[varied] = count + np.arange(len(varied))
            branches[number] = take(join(branches[number], children), places)
        return Programs(branches)

    def pack(self, members: Programs) -> Arrays:
        return {
            f"{number}.{name}": array
            for number, engine in enumerate(self.engines)
            for name, array in engine.pack(members.branches[number]).items()
        }

    def unpack(self, arrays: Arrays) -> Programs:
        parts: list[dict[str, NDArray[Any]]] = [{} for _ in self.engines]
        for key, array in arrays.items():
            number, name = key.split(".")
            parts[int(number)][name] = array
        branches = [engine.unpack(part) for engine, part in zip(self.engines, parts, strict=True)]
        if len(set(map(len, branches))) > 1:
            raise ValueError("Some programs lack a tree.")
        return Programs(branches)

    def as_trees(self, members: Programs) -> list[list[PrimitiveTree]]:
        branches = [engine.as_trees(members.branches[n]) for n, engine in enumerate(self.engines)]
        return list(map(list, zip(*branches, strict=True)))

    def as_arrays(self, members: Programs) -> list[Population]:
        return [engine.as_arrays(members.branches[n]) for n, engine in enumerate(self.engines)]

    def from_arrays(self, populations: list[Population]) -> Programs:
        return Programs(
            [engine.from_arrays(populations[n]) for n, engine in enumerate(self.engines)]
        )


@dataclass(frozen=True)
class BreedingSteps:
    """The loop's steps that depend on the engine alone, for islands of `count` members."""

    engine: Engine
    count: int

    def populate(self, turn: Turn) -> Any:
        return self.engine.populate(self.count, turn.rng)

    def vary(self, parents: Any, turn: Turn) -> Any:
        return self.engine.breed(parents, turn.rng)

    def pack(self, members: Any) -> Arrays:
        return self.engine.pack(members)

    def unpack(self, arrays: Arrays) -> Any:
        return self.engine.unpack(arrays)


def _sizes(branch: Population | list[PrimitiveTree]) -> NDArray[np.int64]:
    return branch.sizes if isinstance(branch, Population) else np.array(list(map(len, branch)))
