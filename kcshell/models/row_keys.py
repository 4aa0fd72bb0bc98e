"""One integer for each row of small whole numbers, which sorts far faster than the rows do."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcshell.arrays import Ints


def row_keys(columns: Iterable[NDArray[np.integer[Any]]], rows: int) -> Ints:
    """Keys in the lexicographic order of the rows. The numbers are from 0 and below 2^31.

    >>> row_keys(np.array([[1, 0, 1], [2, 2, 0]]), 3).tolist()
    [5, 2, 3]
    """
    keys = np.zeros(rows, np.int64)
    for column in columns:
        base = int(column.max(initial=0)) + 1
        if int(keys.max(initial=0)) * base >= 2**62:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * base + column
    return keys
