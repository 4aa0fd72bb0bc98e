"""Random formulas, each as text and as its truth at every input."""

import math
import operator
from dataclasses import dataclass, replace

import numpy as np

from tests.scripts.grid import quoted

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
CONNECTIVES = {
    "&": (2, operator.and_),
    "and": (2, operator.and_),
    "^": (3, operator.xor),
    "|": (4, operator.or_),
    "or": (4, operator.or_),
    "=>": (5, operator.le),
    "<=>": (6, operator.eq),
}
"""How loosely each binds, and what it means."""

MOST_CASES = 32
"""The joint values of a formula's quantified features. With more, a few statements take most of a run."""


@dataclass(frozen=True, eq=False)
class Formula:
    """`names` are all its features, and `free` those outside a quantifier over them.

    `compared` holds the (feature, cut) pairs of its comparisons, and `frozen` the features of its snapshots.
    `tested` has those pairs for ordered features, of which `by_order` are compared by order and `exact` are
    read by a threshold or a snapshot. `ranges` has a (feature, every number) pair where the truth depends on
    which numbers a quantifier takes.
    """

    text: str
    truth: np.ndarray
    names: frozenset = frozenset()
    free: frozenset = frozenset()
    models: tuple = ()
    compared: frozenset = frozenset()
    frozen: frozenset = frozenset()
    quantified: frozenset = frozenset()
    looseness: int = 0
    tested: frozenset = frozenset()
    by_order: frozenset = frozenset()
    exact: frozenset = frozenset()
    ranges: frozenset = frozenset()

    def called(self, name):
        return replace(self, text=name, looseness=0)

    def operand(self, looseness):
        return self.text if self.looseness <= looseness else f"({self.text})"

    def negated(self, word="~"):
        return replace(self, text=word + self.operand(1), truth=~self.truth, looseness=1)

    def joined(self, symbol, other):
        """With no more brackets than the grammar needs."""
        looseness, meaning = CONNECTIVES[symbol]
        return Formula(
            f"{self.operand(looseness - (symbol == '=>'))} {symbol} {other.operand(looseness)}",
            meaning(self.truth, other.truth),
            self.names | other.names,
            self.free | other.free,
            self.models + other.models,
            self.compared | other.compared,
            self.frozen | other.frozen,
            self.quantified | other.quantified,
            looseness,
            self.tested | other.tested,
            self.by_order | other.by_order,
            self.exact | other.exact,
            self.ranges | other.ranges,
        )


def about(model, text, truth):
    return Formula(text, truth, model.names, model.names, (model,))


def random_formula(script, depth=None, models=True):
    """Over the script's features and, with `models`, its models and bound formulas."""
    random = script.random
    depth = random.choice([0, 0, 0, 1, 1, 2, 3]) if depth is None else depth
    if not depth:
        if models and (favourites := script.favourites(Formula)):
            return random.choice(favourites)[1]
        leaves = [_decision, _bound, atom, _threshold, _constant]
        return random.choices(leaves, [14 * models, 4 * models, 5, 2, 0.2])[0](script)
    body, kind = random_formula(script, depth - 1, models), random.random()
    if kind < 0.15:
        return body.negated(random.choice(["~", "not "]))
    if kind < 0.3:
        return _quantified(script, body)
    parts = [body, random_formula(script, random.randrange(depth), models)]
    random.shuffle(parts)
    return parts[0].joined(random.choice(list(CONNECTIVES)), parts[1])


def random_condition(script):
    """Mostly a clause on features, which leaves most inputs."""
    kind = script.random.random()
    if kind < 0.5:
        return atom(script).joined(script.random.choice(["|", "=>", "|", "^"]), atom(script))
    return random_formula(script, script.random.choice([0, 0, 1]), models=kind > 0.75)


def _constant(script):
    truth = script.random.random() < 0.7
    return Formula(str(truth).lower(), script.grid.true & truth)


def _bound(script):
    return script.pick(Formula)[1] if script.bound(Formula) else _decision(script)


def _decision(script):
    (name, model), random = script.model(), script.random
    first, second = random.sample(model.labels, 2)
    if len(model.labels) > 2 and random.random() < 0.15:
        return about(model, f"{name} in {{{first}, {second}}}", model.decides(first) | model.decides(second))
    symbol = random.choice(["==", "==", "==", "!="])
    return about(model, f"{name} {symbol} {first}", model.decides(first) ^ (symbol == "!="))


def atom(script):
    grid, random = script.grid, script.random
    feature = grid.features[name := random.choice(grid.names)]
    names = frozenset([name])
    if random.random() < {"binned": 0.15, "spaced": 0.3}.get(feature.kind, 1):
        chosen = random.sample(feature.observable, random.randint(1, max(1, len(feature.observable) // 2)))
        values = ", ".join(quoted(feature.points[i]) for i in chosen)
        symbol = "in" if len(chosen) > 1 else random.choice(["==", "!="])
        text = f"{name} in {{{values}}}" if symbol == "in" else f"{name} {symbol} {values}"
        truth = grid.among(name, chosen) ^ (symbol == "!=")
        cuts = [i + side for i in chosen if i < len(feature.numbers) for side in (0, 1)]
    else:
        at = random.choice([i for i in feature.observable if i < len(feature.numbers)])
        symbol = random.choice(["<", "<=", ">", ">="])
        if (
            own := sorted(cut for other, cut in script.model()[1].cuts if other == name)
        ) and random.random() < 0.6:
            at, symbol = random.choice(own) - 1, random.choice(["<=", ">"])
        text = f"{name} {symbol} {feature.points[at]}"
        truth = grid.among(name, np.flatnonzero(RELATIONS[symbol](feature.numbers, feature.numbers[at])))
        cuts = [at + (symbol in ("<=", ">"))]
    formula, pairs = Formula(text, truth, names, names), frozenset((name, cut) for cut in cuts)
    if name in grid.binned:
        return replace(formula, compared=pairs)
    return replace(formula, tested=pairs, by_order=names if symbol[0] in "<>" else frozenset())


def _threshold(script):
    grid, random = script.grid, script.random
    if not (bits := [name for name, feature in grid.features.items() if feature.points == ("0", "1")]):
        return atom(script)
    names = random.sample(bits, random.randint(1, len(bits)))
    products = [[name] for name in names] + [random.choices(names, k=2) for _ in range(random.randrange(3))]
    most = random.choice([3, 9, 200])
    weights = [random.randint(-most, most) / 2 for _ in products]
    terms = list(zip(weights, products, strict=True))
    total = sum(weight * math.prod(grid.along(name, [0, 1]) for name in product) for weight, product in terms)
    symbol, bound = random.choice(list(RELATIONS)), random.choice(total.ravel()) + 0.0
    text = " ".join(f"{'-' if w < 0 else '+'} {abs(w):g}*{'*'.join(product)}" for w, product in terms)
    text = f"threshold({text.removeprefix('+ ')} {symbol} {bound:g})"
    names = frozenset(names)
    return Formula(text, RELATIONS[symbol](total, bound), names, names, exact=names)


def _quantified(script, body):
    """A binned feature needs a model in the body: otherwise it may mean a table's column of a few numbers."""
    grid, random = script.grid, script.random
    read = {name for model in body.models for name in model.names}
    candidates = [name for name in grid.names if name in read or name not in grid.binned]
    names = random.sample(candidates, min(len(candidates), random.choice([1, 1, 2, 3])))
    while math.prod(len(grid.features[n].observable) for n in body.quantified.union(names)) > MOST_CASES:
        names.pop()
        if not names:
            return body
    word = random.choice(["exists", "forall"])
    truth, ranges = body.truth ^ (word == "forall"), body.ranges
    for name in names:
        every, known = grid.some([name], truth), grid.some([name], truth & grid.known([name]))
        truth = every if name in body.by_order else known
        ranges |= {(name, name in body.by_order)} if (every != known).any() else set()
    return replace(
        body,
        text=f"{word}({', '.join(names)}: {body.text})",
        truth=truth ^ (word == "forall"),
        ranges=ranges,
        names=body.names.union(names),
        free=body.free.difference(names),
        quantified=body.quantified.union(names),
        looseness=0,
    )
