import numpy as np
import pytest

from kcshell.budget import Budget
from kcshell.models.columns import Column, Numerals
from kcshell.models.learning.training import training_set
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table


@pytest.mark.parametrize("rows", [slice(None), slice(150)])
@pytest.mark.parametrize("gaps", [0, 9])
def test_numerals_are_binned_as_their_texts_are(rows, gaps):
    cells = np.random.default_rng(0).normal(size=300).round(1)
    labels = Column.of("y", np.where(cells > 0.4, "p", "q").tolist())
    cells[:gaps] = np.nan
    numbers, codes = np.unique(cells, return_inverse=True)
    compact = Column("x", Numerals(numbers), codes.astype(np.int32))
    ours, theirs = (
        training_set(Table((column, labels)).select(rows), Recipe("nb", "y"), Budget()).features[0].feature
        for column in (compact, Column.of("x", (compact.texts[code] for code in codes)))
    )
    assert ours == theirs and 0.4 in ours.cuts
    assert ours.training.numbers.tolist() == theirs.training.numbers.tolist()
    assert ours.training.counts.tolist() == theirs.training.counts.tolist()
