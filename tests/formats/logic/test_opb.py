import json
import re
from collections import defaultdict
from itertools import product
from operator import eq, ge, gt, le, lt, ne
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import kcshell as kc
from kcshell.formats.logic import opb
from kcshell.models.features import Feature
from kcshell.models.table import Table
from kcshell.reasoning.formulas import member
from tests.worlds import worlds

RELATIONS = {"=": eq, ">=": ge, "≥": ge, ">": gt, "<=": le, "≤": le, "<": lt, "!=": ne, "≠": ne}


@pytest.mark.parametrize("relation", RELATIONS)
def test_every_relation_has_its_meaning(relation):
    formula = opb.read(f"+1 x1 x1 +2 ~x2 +3 x2 ~x3 {relation} 1;".encode())
    sums = (a + 2 * (1 - b) + 3 * b * (1 - c) for a, b, c in product((0, 1), repeat=3))
    assert kc.count(formula).lower == sum(RELATIONS[relation](total, 1) for total in sums)


STRICT = re.compile(r"((?:[+-][1-9]\d* x[1-9]\d* )+)(>=|=) (-?\d+) ;")
VALUE = re.compile(r'\* x(\d+): ("(?:[^"\\]|\\.)*") = ("(?:[^"\\]|\\.)*")( in the second input)?')


class Saved:
    """A file in the competitions' strict grammar, whose header must be right."""

    def __init__(self, path):
        self.text = path.read_bytes().decode("ascii")
        header, *lines = self.text.splitlines()
        self.constraints, self.values = [], {}
        for line in lines:
            if value := VALUE.fullmatch(line):
                self.values[int(value[1])] = bool(value[4]), json.loads(value[2]), json.loads(value[3])
            elif not line.startswith("*"):
                terms, relation, bound = STRICT.fullmatch(line).groups()
                terms = [(int(x), int(factor)) for factor, x in re.findall(r"(\S+) x(\d+)", terms)]
                assert len(dict(terms)) == len(terms)
                self.constraints.append((terms, relation, int(bound)))
        self.size = max(x for terms, _, _ in self.constraints for x, _ in terms)
        equal = sum(relation == "=" for _, relation, _ in self.constraints)
        bits = max(sum(abs(f) for _, f in terms) + abs(b) for terms, _, b in self.constraints).bit_length()
        counts = f"#variable= {self.size} #constraint= {len(self.constraints)} #equal= {equal}"
        assert header == f"* {counts} intsize= {bits}"
        self.holding = defaultdict(list)
        for terms, relation, bound in self.constraints:
            for sign in (1, -1) if relation == "=" else (1,):
                for x, _ in terms:
                    self.holding[x].append((terms, sign, bound))

    def solutions(self, known=(), pending=None):
        """Every solution, by branching and propagation in Python's integers."""
        known, pending = dict(known), set(self.holding) if pending is None else pending
        while pending:
            rows, pending = {id(row[0]) * row[1]: row for x in pending for row in self.holding[x]}, set()
            for terms, sign, bound in rows.values():
                slack = sum(sign * f * known.get(x, sign * f > 0) for x, f in terms) - sign * bound
                if slack < 0:
                    return
                forced = {x: sign * f > 0 for x, f in terms if abs(f) > slack and x not in known}
                known |= forced
                pending |= forced.keys()
        if free := next((x for x in range(1, self.size + 1) if x not in known), None):
            for truth in (True, False):
                yield from self.solutions(known | {free: truth}, {free})
        else:
            yield [self.values[x] for x in self.values if known[x]]

    def holds(self):
        unsat, sat = re.search(r"\* UNSAT: the claim (\w+)\. SAT: the claim (\w+)", self.text).groups()
        return (unsat if next(self.solutions(), None) is None else sat) == "holds"


@pytest.fixture
def save(tmp_path):
    def saved(verdict):
        kc.save(verdict, tmp_path / "question.opb")
        return Saved(tmp_path / "question.opb")

    return saved


def assert_solutions(saved, world, expected):
    """The solutions are just these pairs of inputs. The oracle lacks the numbers that training lacked."""
    expected = {tuple(v for v in saved.values.values() if pair[v[0]][v[1]] == v[2]) for pair in expected}
    known = (tuple(each) for each in saved.solutions() if all(v in world.values[f] for _, f, v in each))
    assert sorted(known) == sorted(expected)


def assumed(world):
    condition = world.condition()
    condition = condition if world.satisfying(condition) else ("true",)
    return world.satisfying(condition), world.build(condition)


@settings(max_examples=60)
@given(worlds(most_inputs=24), st.sampled_from(["valid", "sat", "implies", "equiv"]))
def test_the_solutions_are_the_witnesses_of_a_formula(save, world, kind):
    (allowed, condition), a, b = assumed(world), world.formula(1), world.formula(1)
    arguments, found = {
        "valid": ([world.build(a)], lambda x: not world.holds(a, x)),
        "sat": ([world.build(a)], lambda x: world.holds(a, x)),
        "implies": ([world.build(a), world.build(b)], lambda x: world.holds(a, x) and not world.holds(b, x)),
        "equiv": (world.classifiers.values(), lambda x: len({m.decide(x) for m in world.models}) > 1),
    }[kind]
    saved = save(getattr(kc, kind)(*arguments, given=condition))
    assert_solutions(saved, world, [(x, x) for x in allowed if found(x)])
    assert saved.holds() == (any(map(found, allowed)) == (kind == "sat"))


@settings(max_examples=60)
@given(worlds(most_inputs=24), st.sampled_from(["independent", "rising", "falling"]))
def test_the_solutions_are_the_pairs_that_break_a_property(save, world, kind):
    (allowed, condition), model = assumed(world), world.models[0]
    name, label = world.random.choice(list(world.values)), world.random.choice(world.labels)
    pairs = [(x, y) for x in allowed for y in allowed if x != y and x | {name: y[name]} == y]
    assume(pairs)
    subject = world.classifiers[model], world.features[name]
    if kind == "independent":
        verdict = kc.independent(*subject, given=condition)
        broken = [(x, y) for x, y in pairs if model.decide(x) != model.decide(y)]
    else:
        verdict = kc.monotone(*subject, label=label, decreasing=kind == "falling", given=condition)
        pairs = [(x, y) for x, y in pairs if (x[name] < y[name]) == (kind == "rising")]
        broken = [(x, y) for x, y in pairs if model.decide(x) == label != model.decide(y)]
    assert_solutions(saved := save(verdict), world, broken)
    assert saved.holds() == bool(verdict)


@settings(max_examples=40)
@given(worlds(most_inputs=40), st.integers(1, 2))
def test_the_solutions_are_the_near_inputs_with_another_decision(save, world, radius):
    (allowed, condition), model = assumed(world), world.models[0]
    rows = world.random.choices(allowed, k=2)
    near = [(x, y) for x in rows for y in allowed if 0 < sum(x[name] != y[name] for name in x) <= radius]
    assume(near)
    table = Table.of(rows, world.values)
    saved = save(kc.robust(world.classifiers[model], table, radius=radius, given=condition))
    broken = [(y, y) for x, y in near if model.decide(x) != model.decide(y)]
    assert_solutions(saved, world, broken)
    assert saved.holds() == (not broken)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shell = kc.Shell()
    shell.run("d = demo; m = learn tan d --class decision --features sex, history, income")
    shell.run("n = learn nb d --class decision --features history, income --bins 7")
    return shell


@pytest.mark.parametrize(
    "statement",
    [
        "valid true",
        "sat false",
        "independent m, sex",
        "independent m, income > 40",
        "monotone m, income --label approve",
        "implies income > 33.3, m == approve --given history == default",
        "equiv m, n",
        "implies m == refuse & income > 70, n == refuse",
        "assert m == approve | m == refuse",
        "assert not sat m == approve",
        "assert not independent m, history",
        "assert robust m, d[0:3] --radius 1",
    ],
)
def test_a_statement_and_its_file_agree(shell, statement):
    verdict = shell.run(f"v = {statement}")
    shell.run("save v, question.opb")
    assert Saved(Path("question.opb")).holds() == bool(verdict)


def test_what_has_no_question_is_refused(shell):
    shell.run("v = sat m == approve; save v, v.kcw")
    for value in ("m", "m == approve", "load v.kcw", "assert prob m == approve > 0.1"):
        shell.run(f"w = {value}")
        with pytest.raises(kc.KcshellError, match="question"):
            shell.run("save w, question.opb")
    assert not Path("question.opb").exists()


def test_a_question_too_large_to_load_says_why(shell):
    shell.run("zeros = learn tan d[0:20] --class decision --alpha 0")
    shell.run("v = sat zeros == approve; save v, question.opb")
    with pytest.raises(kc.KcshellError, match=r"question of a verdict.*exact integers"):
        shell.run("load question.opb")


def test_users_text_stays_in_comments(save):
    texts = ("a\n+1 x1 >= 2 ;", 'é"\u2028\r')
    feature = Feature(texts[0], texts)
    saved = save(kc.sat(member(feature, texts[1:])))
    assert list(saved.solutions()) == [[(False, *texts)]]
