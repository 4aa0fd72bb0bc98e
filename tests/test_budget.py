"""Waiting for work that cannot be interrupted."""

import threading

import pytest

from kcshell.budget import Budget
from kcshell.errors import BudgetError


def test_the_result_or_the_error_comes_back():
    assert Budget().interruptibly(lambda: 6 * 7) == 42
    with pytest.raises(ZeroDivisionError):
        Budget().interruptibly(lambda: 1 / 0)


def test_stopping_ends_the_wait_before_the_work():
    release = threading.Event()
    with pytest.raises(BudgetError):
        Budget(stopped=[True]).interruptibly(release.wait)
    release.set()
