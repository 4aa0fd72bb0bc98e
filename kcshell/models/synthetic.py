"""Synthetic loan applications, with a bias planted for an audit to find. examples/loans.csv is a copy.

The imaginary lender never looks at sex. It does penalise a career break, which women take far more
often here, and which is unrelated to everything else in the table.
"""

import math
from random import Random

from kcshell.models.columns import Column
from kcshell.models.table import Table

ROWS = 2000
SEED = 1
HISTORY = {"clean": 1.2, "late": -0.8, "default": -4.0}
EMPLOYMENT = {"permanent": 0.8, "temporary": -0.5, "self-employed": 0.0}
HOUSING = {"own": 0.5, "rent": 0.0}


def _application(random: Random) -> dict[str, str | int]:
    """One row. It draws only on `random()`, whose sequence is the same in every version of Python."""

    def pick(values: list[str], weights: list[float]) -> str:
        point = random.random() * sum(weights)
        return next(value for i, value in enumerate(values) if point < sum(weights[: i + 1]))

    sex = pick(["female", "male"], [1, 1])
    age = 21 + int(45 * random.random())
    career_break = pick(["yes", "no"], [6, 4] if sex == "female" else [1, 9])
    employment = pick(list(EMPLOYMENT), [6, 3, 1])
    income = int(15 + age / 4 + 15 * (employment == "permanent") + 50 * random.random() * random.random())
    housing = pick(list(HOUSING), [income, 40])
    amount = 2 + int(income * 0.7 * random.random())
    history = pick(list(HISTORY), [13, 5, 2])
    merit = HISTORY[history] + EMPLOYMENT[employment] + HOUSING[housing] + income / 15 - amount / 7
    chance = 1 / (1 + math.exp(0.3 + 1.8 * (career_break == "yes") - merit))
    return {
        "sex": sex,
        "age": age,
        "career_break": career_break,
        "employment": employment,
        "income": income,
        "housing": housing,
        "amount": amount,
        "history": history,
        "decision": pick(["approve", "refuse"], [chance, 1 - chance]),
    }


def loans() -> Table:
    """The same table every time. Income and amount are in thousands."""
    random = Random(SEED)
    rows = [_application(random) for _ in range(ROWS)]
    columns = tuple(Column.of(name, (str(row[name]) for row in rows)) for name in rows[0])
    return Table(columns, ("these loan applications are synthetic, with a bias planted for you to find",))
