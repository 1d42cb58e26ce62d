"""Plans for a vacuum cleaner on two squares: erratic, slippery, blind or near-sighted."""

from itertools import product
from pathlib import Path
from typing import NamedTuple

from evosearch import World, and_or_search, belief_search, drawing, reachable_beliefs

OTHER = {"left": "right", "right": "left"}


class Rooms(NamedTuple):
    at: str
    left: str
    right: str

    def __str__(self):
        return f"at {self.at}, left {self.left}, right {self.right}"


ANYWHERE = [Rooms(*rooms) for rooms in product(OTHER, ["dirty", "clean"], ["dirty", "clean"])]
START = Rooms("left", "dirty", "dirty")


class Vacuum(World):
    def actions(self, rooms):
        return ["suck", "right", "left"]

    def is_goal(self, rooms):
        return rooms.left == rooms.right == "clean"

    def result(self, rooms, action):
        return rooms._replace(**{rooms.at: "clean"} if action == "suck" else {"at": action})


class Erratic(Vacuum):
    """Sucking dirt may clean the other square too, and sucking a clean square may dirty it."""

    def results(self, rooms, action):
        usual = self.result(rooms, action)
        if action != "suck":
            return [usual]
        if getattr(rooms, rooms.at) == "dirty":
            return [usual, usual._replace(**{OTHER[rooms.at]: "clean"})]
        return [usual, rooms._replace(**{rooms.at: "dirty"})]


class Slippery(Vacuum):
    """A move may fail."""

    def results(self, rooms, action):
        return [self.result(rooms, action)] + [rooms] * (action != "suck")


class Sensorless(Vacuum):
    def actions(self, rooms):
        return ["right", "left", "suck"]


class NearSighted(Vacuum):
    """It senses only its own square."""

    def percept(self, rooms):
        return f"{rooms.at} is {getattr(rooms, rooms.at)}"


if __name__ == "__main__":
    plan = and_or_search(Erratic(), START).best
    Path("erratic_plan.svg").write_bytes(drawing.render(plan.to_graphviz()))
    print(f"Erratic:\n{plan}\n")
    print(f"Slippery:\n{and_or_search(Slippery(), START, loops=True).best}\n")
    print(f"Near-sighted:\n{belief_search(NearSighted(), ANYWHERE).best}\n")
    print("Sensorless:", ", ".join(belief_search(Sensorless(), ANYWHERE).best.actions))
    print(f"It has {len(reachable_beliefs(Sensorless(), ANYWHERE))} belief states.")
