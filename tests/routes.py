"""The ways that a query can go through the product."""

from contextlib import contextmanager

import pytest
from hypothesis import given, settings

from kcshell.budget import without_methods
from kcshell.compiler.building import approximation
from kcshell.reasoning.encoding import grounding

_NO_ROWS = ("small-diagram", "training-rows")
_MERGING_ONLY = (*_NO_ROWS, "characteristic-function", "bonferroni")
_TRELLISES = ("max-plus", "weighted-totals", "beam-search", "bounding-diagrams")

ROUTES_WITHOUT = {
    "shortcuts": (),
    "cells": _NO_ROWS,
    "clauses": (*_MERGING_ONLY, *_TRELLISES, "guards"),
    "solver": (*_NO_ROWS, *_TRELLISES, "guards", "sat-solver", "max-sum", "own-tables", "changed-rows"),
    "relaxed": (*_MERGING_ONLY, "meet-in-the-middle", "additive-merging", "interval-logic"),
    "logic": (*_MERGING_ONLY, "cells", "meet-in-the-middle", "additive-merging", "relative-merging"),
}
"""Small cases take shortcuts. Without those methods, they go the ways that large cases go."""

ROUTES = tuple(ROUTES_WITHOUT)


@contextmanager
def take_route(route):
    """Two size limits are lowered as well, since no small case would reach them."""
    with without_methods(*ROUTES_WITHOUT[route]), pytest.MonkeyPatch.context() as patch:
        if route != "shortcuts":
            patch.setattr(approximation, "_SNAPPING_WIDTH", 8)
        if route == "logic":
            patch.setattr(grounding, "_MOST_CASES", 0)
        yield


def given_on_routes(*strategies, examples=100):
    """`given` on each `route`, for a test of many searches. On the logic route each rebuilds its diagrams."""

    def decorate(test):
        def run(route):
            settings(max_examples=examples // 6 if route == "logic" else examples)(given(*strategies)(test))()

        return run

    return decorate
