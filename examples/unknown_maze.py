"""An agent finds its way through a maze that it has never seen, and gets better with practice."""

from evosearch import World, lrta_star, online_dfs

MAP = """\
###############
#S    #     # #
# ### # ### # #
#   #   #     #
### ##### ### #
#     #   #   #
# ### # ### ###
#   #     #  G#
###############""".splitlines()
WAYS = {"down": (1, 0), "right": (0, 1), "up": (-1, 0), "left": (0, -1)}
START, GOAL = (1, 1), (7, 13)


class Maze(World):
    def actions(self, place):
        ahead = {way: self.result(place, way) for way in WAYS}
        return [way for way, (row, column) in ahead.items() if MAP[row][column] != "#"]

    def result(self, place, way):
        return place[0] + WAYS[way][0], place[1] + WAYS[way][1]

    def is_goal(self, place):
        return place == GOAL

    def estimate(self, place):
        return abs(place[0] - GOAL[0]) + abs(place[1] - GOAL[1])


def show(walk):
    for row, line in enumerate(MAP):
        marks = ("." if (row, c) in walk.states[1:-1] else mark for c, mark in enumerate(line))
        print("".join(marks))


if __name__ == "__main__":
    print(f"Depth first: {online_dfs(Maze(), START).value:g} steps")
    result = lrta_star(Maze(), START, trials=25)
    print("LRTA*, trial by trial:", *(f"{cost:g}" for cost in result.logbook.select("cost")))
    show(result.best)
