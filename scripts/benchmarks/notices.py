"""Adverse action notices for a whole table, and short rules beside a decision tree.

    python -m scripts.benchmarks notices [adverse] [rules]

The tree has the depth of a rule, and learns the model's decisions from the rows or from draws. Its rules are
the ten nodes of that precision with the most refusals. It gets the best of several codings, criteria and
class weights, as judged on the rows that it is scored on.
"""

import sys
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import kcshell as kc
from kcshell.arrays import Bools, Floats
from kcshell.budget import Budget
from kcshell.models.classifier import Classifier
from kcshell.models.table import Table
from kcshell.reasoning.explaining.short_rules import short_rules
from kcshell.reasoning.formulas import TRUE
from scripts.benchmarks.common import cpu_timed, read, run_sections, tan

REFUSALS = {"german-credit": "bad", "adult": "<=50K"}
ADULT_TRAINING_ROWS = 32_561
RULES, CONDITIONS, DRAWS = 10, 4, 20_000


def _second_run(work: Callable[[], Any]) -> tuple[Any, float]:
    """In CPU seconds, once the kernels are loaded."""
    work()
    return cpu_timed(work)


def adverse() -> None:
    """all refused rows of adult's test part"""
    table, target = read("adult")
    training, test = table.select(slice(ADULT_TRAINING_ROWS)), table.select(slice(ADULT_TRAINING_ROWS, None))
    for structure in ("nb", "tan"):
        model = kc.learn(training, target, structure)
        refused = test.select(kc.holds(kc.decides(model, REFUSALS["adult"]), test))
        found, seconds = _second_run(partial(kc.adverse, model, refused, ">50K"))
        enough = sum(notice.enough for notice in found.answers)
        verdict = "within" if seconds <= 2 else "MISSED"
        print(f"{structure:4} {len(refused):,} rows, {enough:,} enough {seconds:6.2f} s  {verdict} 2 s")


def _codings(model: Classifier, table: Table, refused: Bools) -> list[Floats]:
    """Nominal values one-hot, and by their rate of refusal, which lets a split take a set of them."""
    hot, rated = [], []
    for feature in model.features:
        codes = table.column(feature.name).read(feature)
        rates = np.bincount(codes, refused) / np.maximum(np.bincount(codes), 1)
        hot.append(codes if feature.numeric else np.eye(feature.arity)[codes])
        rated.append(codes if feature.numeric else rates[codes])
    return [np.column_stack(hot), np.column_stack(rated)]


def _tree_coverage(model: Classifier, table: Table, refused: Bools, precision: float) -> float:
    from sklearn.tree import DecisionTreeClassifier

    best = 0.0
    for inputs, criterion, weight in product(
        _codings(model, table, refused), ("gini", "entropy"), (1, 4, 19)
    ):
        tree = DecisionTreeClassifier(
            max_depth=CONDITIONS, criterion=criterion, class_weight={0: weight, 1: 1}, random_state=0
        )
        nodes = tree.fit(inputs, refused.astype(int)).decision_path(inputs).toarray().T.astype(bool)
        precise, left = [node for node in nodes if refused[node].mean() >= precision], refused.copy()
        for _ in range(RULES if precise else 0):
            left &= ~precise[int(np.argmax([(node & left).sum() for node in precise]))]
        best = max(best, 1 - left.sum() / refused.sum())
    return best


def rules() -> None:
    """the share of a TAN's refusals that ten rules of four conditions cover"""
    for name, label in REFUSALS.items():
        model = tan(name)
        formula, draws = kc.decides(model, label), kc.sample(TRUE, n=DRAWS, under=model, seed=1)
        for (under, table), level in product(
            [(model.training,) * 2, (model, draws)], ("0.9", "0.95", "0.99")
        ):
            question = formula, TRUE, kc.prob(formula, under=under), Fraction(level), CONDITIONS, RULES
            ours, seconds = _second_run(partial(short_rules, *question, Budget()))
            theirs = _tree_coverage(model, table, kc.holds(formula, table), float(level))
            print(
                f"{name:14} under the {'rows ' if under is table else 'model'} at {level:4} "
                f"{len(ours.rules):2} rules {ours.coverage:6.1%} {seconds:5.2f} s   tree {theirs:6.1%}",
                flush=True,
            )


if __name__ == "__main__":
    run_sections([adverse, rules], sys.argv[1:])
