"""Write the small tables in this folder: `python datasets/generate.py [FOLDER]`."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

CONCEPT_SHAPES = list(itertools.product(range(1, 5), range(1, 4)))
"""The 12 concepts, as (terms, attributes fixed by each term)."""


def every_combination(values: dict[str, Sequence[object]]) -> pd.DataFrame:
    return pd.DataFrame(itertools.product(*values.values()), columns=list(values))


def pendulum(n_rows: int = 200) -> pd.DataFrame:
    """Metres, m/s², kilograms and seconds. The mass is there to be ignored."""
    rng = np.random.default_rng(0)
    length = rng.uniform(0.1, 3.0, n_rows).round(2)
    gravity = rng.uniform(1.6, 24.8, n_rows).round(2)  # From the Moon to Jupiter.
    mass = rng.uniform(0.1, 5.0, n_rows).round(1)
    period = [float(f"{seconds:.10g}") for seconds in 2 * np.pi * np.sqrt(length / gravity)]
    return pd.DataFrame({"length": length, "gravity": gravity, "mass": mass, "period": period})


def play_tennis() -> pd.DataFrame:
    """Quinlan's 14 Saturday mornings."""
    days = [
        "sunny hot high weak no",
        "sunny hot high strong no",
        "overcast hot high weak yes",
        "rain mild high weak yes",
        "rain cool normal weak yes",
        "rain cool normal strong no",
        "overcast cool normal strong yes",
        "sunny mild high weak no",
        "sunny cool normal weak yes",
        "rain mild normal weak yes",
        "sunny mild normal strong yes",
        "overcast mild high strong yes",
        "overcast hot normal weak yes",
        "rain mild high strong no",
    ]
    names = ["outlook", "temperature", "humidity", "wind", "play"]
    return pd.DataFrame([day.split() for day in days], columns=names)


def monk(problem: int) -> pd.DataFrame:
    """All 432 robots of a MONK problem (1, 2 or 3), with no noise."""
    shapes, flags = ["round", "square", "octagon"], ["yes", "no"]
    values = {
        "head": shapes,
        "body": shapes,
        "smiling": flags,
        "holding": ["sword", "balloon", "flag"],
        "jacket": ["red", "yellow", "green", "blue"],
        "tie": flags,
    }
    robots = every_combination(dict(values))
    head, body, _, holding, jacket, _ = (robots[name] for name in values)
    accepted = {
        1: (head == body) | (jacket == "red"),
        2: (robots == [choices[0] for choices in values.values()]).sum(axis=1) == 2,
        3: (jacket == "green") & (holding == "sword") | (jacket != "blue") & (body != "octagon"),
    }
    return robots.assign(target=accepted[problem].astype(int))


def multiplexer(address_bits: int = 3) -> pd.DataFrame:
    """The target is the data bit that the address bits point to; a0 is the lowest."""
    address = [f"a{bit}" for bit in range(address_bits)]
    data = [f"d{line}" for line in range(2**address_bits)]
    cases = every_combination(dict.fromkeys(address + data, (0, 1)))
    line = cases[address].to_numpy() @ 2 ** np.arange(address_bits)
    return cases.assign(target=cases[data].to_numpy()[np.arange(len(cases)), line])


def concept(n_terms: int, term_size: int, draw: int = 0) -> pd.DataFrame:
    """Concept nDmC on all 256 examples: an OR of n terms that each fix m of four attributes."""
    rng = np.random.default_rng([n_terms, term_size, draw])
    values = ["a", "b", "c", "d"]
    examples = every_combination(dict.fromkeys(["f1", "f2", "f3", "f4"], values))

    def random_term() -> np.ndarray:
        fixed = examples.iloc[:, rng.choice(4, term_size, replace=False)]
        return (fixed.to_numpy() == rng.choice(values, term_size)).all(axis=1)

    while True:
        terms = np.array([random_term() for _ in range(n_terms)])
        none_redundant = (terms & (terms.sum(axis=0) == 1)).any(axis=1).all()
        if none_redundant and not terms.any(axis=0).all():
            return examples.assign(target=terms.any(axis=0).astype(int))


def loans(n_rows: int, first_day: str, days: int, seed: int) -> pd.DataFrame:
    """Made-up loans, as untidy as an export from a lender's system."""
    rng = np.random.default_rng(seed)
    issued = pd.Timestamp(first_day) + pd.to_timedelta(np.sort(rng.integers(0, days, n_rows)), "D")
    income = rng.lognormal(10.6, 0.45, n_rows).round(-2)
    debt_ratio = rng.beta(2.5, 6, n_rows).round(2)
    late_payments = rng.poisson(0.5, n_rows)
    home = rng.choice(["own", "mortgage", "rent"], n_rows, p=[0.2, 0.4, 0.4])
    amount = rng.integers(10, 250, n_rows) * 100
    log_odds = (
        -4.2
        + 7 * (debt_ratio - 0.2).clip(0)
        + 0.8 * late_payments
        + 1.1 * (home == "rent")
        + 1.0 * (income < 30_000)
    )
    default = rng.uniform(size=n_rows) < 1 / (1 + np.exp(-log_odds))
    return pd.DataFrame(
        {
            "loan_id": 10_000 * seed + np.arange(n_rows),
            "issued": issued.strftime("%d/%m/%Y"),
            "amount": [f"${dollars:,.2f}" for dollars in amount],
            "income": np.where(rng.uniform(size=n_rows) < 0.04, "n/a", income.astype(int)),
            "debt_ratio": [f"{share:.0%}" for share in debt_ratio],
            "late_payments": late_payments,
            "home": np.where(rng.uniform(size=n_rows) < 0.1, np.char.upper(home), home),
            "collection_fee": np.where(
                default, [f"${dollars / 20:,.2f}" for dollars in amount], ""
            ),
            "defaulted": np.where(default, "yes", "no"),
        }
    )


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    yield "pendulum.csv", pendulum()
    yield "play-tennis.csv", play_tennis()
    yield "loans.csv", loans(3000, "2023-01-01", 730, seed=1)
    later = loans(800, "2025-01-01", 180, seed=2)
    yield "loans-later.csv", later.replace({"home": {"rent": "tenant", "RENT": "tenant"}})
    for problem in (1, 2, 3):
        yield f"monk{problem}.csv", monk(problem)
    yield "multiplexer11.csv", multiplexer()
    for n_terms, term_size in CONCEPT_SHAPES:
        yield f"concepts/{n_terms}D{term_size}C.csv", concept(n_terms, term_size)


def main(folder: Path) -> None:
    for name, table in tables():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(folder / name, index=False, lineterminator="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
