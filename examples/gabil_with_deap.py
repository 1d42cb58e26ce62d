"""GABIL's operators in a plain DEAP toolbox, under eaSimple, learning when to play tennis."""

import random
from pathlib import Path

import pandas as pd
from deap import algorithms, base, creator, tools

import gabil

days = pd.read_csv(Path(__file__).parent.parent / "datasets" / "play-tennis.csv", dtype="category")
codes = days.apply(lambda column: column.cat.codes).to_numpy()
values = {name: list(days[name].cat.categories) for name in days.columns[:-1]}
classes = list(days["play"].cat.categories)
sizes = [len(each) for each in values.values()]
rule_length = sum(sizes) + 1

creator.create("Fitness", base.Fitness, weights=(1.0,))
creator.create("Hypothesis", list, fitness=creator.Fitness)


def random_hypothesis():
    n_rules = random.randint(1, 4)
    return creator.Hypothesis(random.getrandbits(1) for _ in range(n_rules * rule_length))


def vary(hypothesis):
    gabil.mutate(hypothesis, probability=0.01)
    if random.random() < 0.2:
        gabil.add_alternative(hypothesis, sizes)
    if random.random() < 0.2:
        gabil.drop_condition(hypothesis, sizes, above=0.5)
    return (hypothesis,)


def show(hypothesis):
    bits = iter(hypothesis)
    for _ in range(len(hypothesis) // rule_length):
        allowed = {name: [value for value in each if next(bits)] for name, each in values.items()}
        label = classes[next(bits)]
        tests = [f"{name} in {each}" for name, each in allowed.items() if each != values[name]]
        if all(allowed.values()):
            print(f"if {' and '.join(tests) or 'anything'} then {label}")
    print(f"else {classes[0]}")


toolbox = base.Toolbox()
toolbox.register("evaluate", gabil.AccuracySquared(codes[:, :-1], codes[:, -1], sizes))
toolbox.register("select", tools.selRoulette)
toolbox.register("mate", gabil.crossover, rule_length=rule_length)
toolbox.register("mutate", vary)

random.seed(0)
fame = tools.HallOfFame(1)
population = [random_hypothesis() for _ in range(100)]
algorithms.eaSimple(population, toolbox, cxpb=0.6, mutpb=1, ngen=150, halloffame=fame, verbose=0)
show(fame[0])
print(f"{fame[0].fitness.values[0] ** 0.5:.0%} of the days are right")
