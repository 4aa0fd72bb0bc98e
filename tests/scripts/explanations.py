"""`why`, `flip`, `necessary`, `relevant` and `robust`."""

import itertools
import re
from fractions import Fraction

from tests.scripts.contrasts import Contrasts, random_instances
from tests.scripts.diagrams import truth_of
from tests.scripts.formulas import about, random_formula
from tests.scripts.grid import UndefinedError
from tests.scripts.queries import Query, check_interval, share
from tests.scripts.rules import widened_inputs
from tests.scripts.verdicts import ask_verdict, check_pair


class Question(Query):
    """About the decisions of a model or a formula at some points. `decisions` indexes `outcomes`.

    A partial instance leaves out the `unknown` features.
    """

    def __init__(self, script, formulas=True, tables=True):
        self.unknown, self.labels = [], (False, True)
        if formulas and script.chance(0.25):
            subject = random_formula(script)
            decisions, self.outcomes = subject.truth * 1, (False, True)
        else:
            name, model = script.model()
            self.labels = model.labels
            if tables and len(model.names) > 2 and not model.lacking and script.chance(0.25):
                self.unknown = script.some(model.names, 2)
                if (model := model.observing(model.names.difference(self.unknown))).decisions is None:
                    raise UndefinedError
            subject, decisions, self.outcomes = about(model, name, None), model.decisions, script.grid.labels
        super().__init__(script, subject, searching=True)
        if any(other.names.intersection(self.unknown) for other in self.models):
            raise UndefinedError  # the models of the assumptions sum them out too
        if self.unknown and not self.quantified <= subject.free:
            raise UndefinedError  # in a partial instance, such a name counts as misspelt
        self.allowed = self.grid.some(self.unknown, self.allowed)
        argument, self.points = random_instances(self, tables, self.unknown)
        self.arguments, self.free, self.decisions = (
            f"{subject.text}, {argument}",
            subject.free,
            self.grid.full(decisions),
        )
        self.unread = [self._unread(subject, point) for point in self.points]
        self.reaches = list(map(self._range, self.points, self.unread))
        self.excluded = [
            not self.grid.full(allowed)[point]
            for allowed, point in zip(self.reaches, self.points, strict=True)
        ]
        self.broken, self.is_table = any(self.excluded), bool(re.fullmatch(r"d\[\d+:\d+\]", argument))

    def _unread(self, subject, point):
        """The features in which a row has a value that the subject's model lacks. They are summed out."""
        lacked = ((name, model.shares[name]) for model in subject.models for name in model.lacking)
        names = {name for name, shares in lacked if not self.grid.full(shares)[point]}
        if names and (subject.truth is not None or len(self.models) > 1 or names & self.constrained):
            raise UndefinedError  # another part of the query reads them too
        return names

    def _range(self, point, unread):
        """The allowed inputs in which the unread features stay as they are."""
        return self.grid.some(unread, self.allowed) & self.agreeing(point, unread) if unread else self.allowed

    def require_read(self):
        if any(self.unread):
            raise UndefinedError

    def answers(self, command, refused=False, already=False):
        """Each point with its answer. In a table, a row that has none must have the right status."""
        refused = refused or all(self.excluded) or (already and not self.is_table)
        found = self.ask(f"{command} {self.arguments}", refused)
        answers = found.get("answers", [found]) if found else []
        assert not (found and found["met"]) or len(answers) == len(self.points), "rows are missing"
        rows = zip(self.points, self.excluded, self.unread, self.reaches, answers, strict=False)
        for point, excluded, unread, allowed, answer in rows:
            status = "excluded" if excluded else "already" if already else None
            if status and self.lacking and answer.get("status") == "unsettled":  # either cause may be given
                continue
            assert answer.get("status") == status, f"the status is {status}"
            if status:
                continue
            assert set(answer.get("unknown", ())) == unread.union(self.unknown), "others are unknown"
            assert answer["decision"] == self.outcomes[self.decisions[point]], "the decision is wrong"
            self.allowed = allowed
            yield point, answer

    def agreeing(self, point, names):
        """The inputs that share the point's values, or bins, of these features."""
        same = self.grid.true
        for name, at in zip(self.grid.names, point, strict=True):
            if name in names:
                same = same & self.grid.among(name, [next(c for c in self.cells(name) if at < c.stop)])
        return same

    def exceptions(self, point):
        return self.allowed & (self.decisions != self.decisions[point])

    def contrasts(self, point):
        return Contrasts(self.grid, self.free, point, self.exceptions(point))


def why(script):
    question, grid, limit = Question(script), script.grid, script.random.randint(1, 6)
    smallest = question.option(0.3, "smallest")
    if not question.option(0.25, f"limit {limit}"):
        limit = None if len(grid.names) < 12 and question.option(0.25, "all") else 1
    for point, found in question.answers("why"):
        for reason, wide in zip(found["reasons"], found["widened"], strict=True):
            assert reason.items() <= grid.instance(point).items(), f"{reason} is not of the instance"
            grown = grid.full(widened_inputs(grid, wide))
            assert wide["values"].keys() == reason.keys() and grown[point], f"{wide} is not {reason} widened"
            assert not (grown & question.exceptions(point)).any(), f"{wide} does not suffice"
        listed, reasons = set(map(frozenset, found["reasons"])), question.contrasts(point).reasons
        if smallest:
            fewest = min(map(len, reasons))
            reasons = {reason for reason in reasons if len(reason) == fewest}
        assert len(listed) == len(found["reasons"]) > 0, "a reason is repeated, or there is none"
        if found["met"]:
            assert listed <= reasons, "a reason is not minimal, or not smallest"
            assert len(listed) == min(limit or len(reasons), len(reasons)), f"there are {len(reasons)}"
        assert not found["complete"] or listed == reasons, f"there are {len(reasons)}"


def why_complete(script):
    question, grid = Question(script, tables=False), script.grid
    question.require_read()
    (point,) = question.points
    agreements = {name: question.agreeing(point, [name]) for name in question.free}
    statement = f"{'r = ' * (not question.broken)}why {question.arguments} --complete"
    if question.ask(statement, question.broken) and not question.lacking:
        known = grid.known(question.free)
        expected = question.contrasts(point).forcing(agreements)
        assert ((truth_of(script, "r") == expected) | (known == 0)).all(), "it is another formula"


def why_likely(script):
    question, grid = Question(script, formulas=False, tables=False), script.grid
    weights, level = question.under(), script.random.choice(["0.55", "0.7", "0.9", "0.99"])
    question.require_read()
    (point,) = question.points
    question.options += f" --at-least {level}"

    def weights_given(names):
        return weights * question.agreeing(point, names)

    def chance(names):
        return share(question.decisions == question.decisions[point], weights_given(names))

    if weights is not None and not weights_given(question.free).any():
        raise UndefinedError  # an error or not, by the reason that the search starts from
    for _, found in question.answers("why", refused=weights is None):
        (reason,) = found["reasons"]
        assert reason.items() <= grid.instance(point).items(), f"{reason} is not of the instance"
        assert chance(reason) >= Fraction(level) - 1e-11, f"the chance is {float(chance(reason))}"
        check_interval(found["probability"], chance(reason))
        for rest in itertools.combinations(reason, len(reason) - 1) if reason and found["met"] else ():
            assert chance(rest) < Fraction(level) + 1e-11, f"{rest} suffice"


def flip(script):
    question, grid, random = Question(script), script.grid, script.random
    kept, target, limit = (
        script.some(grid.names, 2),
        random.randrange(len(question.outcomes)),
        random.randint(1, 6),
    )
    kept = (
        kept
        if question.names.difference(question.unknown) >= set(kept)
        and question.option(0.3, f"keep {', '.join(kept)}")
        else []
    )
    aimed = len(question.points) == 1 and question.outcomes[target] in question.labels
    aimed = aimed and question.option(0.3, f"to {str(question.outcomes[target]).lower()}")
    if not question.option(0.2, f"all --limit {limit}"):
        limit = None if len(grid.names) < 12 and question.option(0.2, "all") else 1
    already = aimed and question.decisions[question.points[0]] == target
    for point, found in question.answers("flip", already=already):
        instance = grid.instance(point)
        targets = question.allowed & (question.decisions == target) if aimed else question.exceptions(point)
        targets = targets & grid.within({name: [instance[name]] for name in kept})
        contrasts = Contrasts(grid, question.free, point, targets)
        for change, decision in zip(found["changes"], found["decisions"], strict=True):
            changed = {name: instance[name] for name in question.free} | change
            assert grid.at(targets, changed).any(), f"{change} is not allowed, or alters nothing"
            assert (grid.at(question.decisions, changed) == question.outcomes.index(decision)).all()
        listed = set(map(frozenset, found["changes"]))
        assert len(listed) == len(found["changes"]) and listed <= contrasts.changes, "one is not minimal"
        if found["met"] or found["distance"] is not None:
            assert found["distance"] == contrasts.distance, f"the distance is {contrasts.distance}"
        if found["met"]:
            assert len(listed) == min(limit or len(contrasts.changes), len(contrasts.changes))
        assert not found["complete"] or listed == contrasts.changes, f"there are {len(contrasts.changes)}"


def features(script):
    question, command = Question(script), script.random.choice(["necessary", "necessary", "relevant"])
    combine = frozenset.intersection if command == "necessary" else frozenset.union
    for point, found in question.answers(command):
        truth, listed = combine(*question.contrasts(point).reasons), set(found["features"])
        assert listed == truth if found["complete"] or found["met"] else listed <= truth, (
            f"they are {set(truth)}"
        )


def robust(script):
    question, grid, radius = Question(script, formulas=False), script.grid, script.random.randint(1, 3)
    question.require_read()
    distances, paired = [question.contrasts(point).distance for point in question.points], False
    for point in question.points:
        others = question.allowed & ~question.agreeing(point, question.free)
        paired |= (Contrasts(grid, question.free, point, others).distance or radius + 1) <= radius
    holds = all(distance is None or distance > radius for distance in distances)
    statement = f"robust {question.arguments} --radius {radius}"
    if not (found := ask_verdict(question, statement, holds, refused=question.broken or not paired)):
        return
    if "distances" in found:
        assert found["distances"] == distances[: len(found["distances"])], f"the distances are {distances}"
    if not holds:
        first, second = found["witness"]
        assert sum(first[name] != second[name] for name in question.free) <= radius, (
            "the pair is too far apart"
        )
        assert any(first.items() <= grid.instance(point).items() for point in question.points)
        check_pair(question, found, question.decisions)
