"""What every conversion needs: to recognise an object, and to check the network read from it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kcshell.api.data import text
from kcshell.errors import KcshellError
from kcshell.formats.networks.checks import NEAR, ROUNDING
from kcshell.models.features import Feature
from kcshell.models.network import Network, Variable

_PREDICTING = re.compile("predict|decision_function|joint_log_likelihood")


def is_a(value: object, library: str, name: str) -> bool:
    """`isinstance`, without importing the library, unless a class from elsewhere predicts in its own way."""
    for kind in type(value).__mro__:
        own = kind.__module__.partition(".")[0].lower() == library
        if own and kind.__name__ == name:
            return True
        if not own and any(_PREDICTING.search(attribute) for attribute in vars(kind)):
            return False
    return False


def check_distinct(names: Iterable[str], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise KcshellError(f'two {what} are both called "{repeated[0]}"; rename one')


def feature_of(name: str, states: Iterable[object]) -> Feature:
    """The feature whose values are these states, spelt as the cells of a frame are."""
    values = list(map(text, states))
    check_distinct(values, f'values of "{name}"')
    return Feature.of_states(name, values)


def shortest(number: float) -> float:
    """The number that a float32 cell stands for, if this one was widened from a float32; else itself.

    >>> shortest(0.699999988079071), shortest(1 / 3) == 1 / 3
    (0.7, True)
    """
    if number.is_integer() or float(narrow := np.float32(number)) != number:
        return number
    return float(str(narrow))


def network_of(variables: Sequence[Variable]) -> Network:
    """The network, with its own copy of each table. Rows near a distribution are normalised, as in files.

    pgmpy, pyAgrum and scikit-learn decide by an argmax that takes the first of equal values.
    """
    if not variables:
        raise KcshellError("this network has no variables")
    check_distinct((variable.name for variable in variables), "variables")
    normalised, errors = [], []
    for variable in variables:
        table = np.array(variable.table, np.float64, order="C")
        sums = table.sum(axis=-1, keepdims=True)
        error = np.abs(sums - 1)
        if not ((table >= 0).all() and (error <= NEAR).all()):
            raise KcshellError(f'a row of "{variable.name}" is no probability distribution; fill its table')
        normalised.append(replace(variable, table=table / np.where(error > ROUNDING, sums, 1)))
        errors.append((float(error.max()), variable.name))
    worst, name = max(errors)
    note = f'rows normalised to sum to 1; the furthest, of "{name}", was off by {worst:.2g}'
    return Network(tuple(normalised), (note,) if worst > ROUNDING else (), ties="first")
