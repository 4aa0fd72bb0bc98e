"""Random scripts of assertions about small models, and running them through kcshell and the checker."""

import io
import itertools
import json
import random
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import kcshell_check
from kcshell.shell import cli

VALUES = {"a": ["0", "1"], "b": ["0", "1"], "c": ["lo", "mid", "hi"], "x": ["1", "2", "5"]}
ASSERTIONS = 24


@dataclass
class Claims:
    """Writes assertions about the models `m` and `n`. `numeric` features are compared by order."""

    random: random.Random
    labels: list[str]
    values: dict[str, list[str]]
    numeric: list[str]
    distributions: list[str]

    def model(self):
        return self.random.choice("mmn")

    def decision(self):
        return f"{self.model()} {self.random.choice(['==', '==', '!='])} {self.random.choice(self.labels)}"

    def features(self, least, most):
        return self.random.sample(list(self.values), self.random.randint(least, most))

    def test(self, name=None):
        name = name or self.features(1, 1)[0]
        relation = self.random.choice(["<=", ">", "<", ">="] if name in self.numeric else ["==", "==", "!="])
        return f"{name} {relation} {self.random.choice(self.values[name])}"

    def term(self, least, most):
        return " & ".join(map(self.test, self.features(least, most)))

    def formula(self, depth=2):
        pick, bits = self.random.random(), [name for name, own in self.values.items() if own == ["0", "1"]]
        if not depth or pick < 0.25:
            return self.decision() if self.random.random() < 0.6 else self.test()
        if pick < 0.35:
            quantifier = self.random.choice(["exists", "forall"])
            return f"{quantifier}({self.features(1, 1)[0]}: {self.decision()})"
        if pick < 0.45 and len(bits) > 1:
            (u, v), (i, j) = self.random.sample(bits, 2), self.random.choices(range(1, 4), k=2)
            return f"threshold({i}*{u} + 2*{v} - {j}*{u}*{v} >= {self.random.randint(1, 3)})"
        connective = self.random.choice(["&", "|", "|", "=>", "^", "<=>"])
        return f"({self.formula(depth - 1)} {connective} {self.formula(depth - 1)})"

    def constraint(self):
        first, second = map(self.test, self.features(2, 2))
        return self.random.choice([first, f"{first} => {second}", f"{first} | {second}", self.decision()])

    def implication(self):
        return f"implies {self.term(2, 4)}, {self.decision()}"

    def between(self):
        return f"implies {self.decision()} & {self.term(1, 2)}, {self.decision()}"

    def validity(self):
        return f"valid {self.formula()}"

    def impossibility(self):
        return f"not sat {self.formula(1)} & {self.term(1, 3)}"

    def equivalence(self):
        return self.random.choice(["equiv m, n", f"equiv {self.decision()}, {self.formula(1)}"])

    def independence(self):
        subject = self.random.choice([self.model(), self.decision()])
        return f"independent {subject}, {self.random.choice([', '.join(self.features(1, 2)), self.test()])}"

    def monotonicity(self):
        (name,) = self.features(1, 1)
        order = self.random.sample(self.values[name], self.random.randint(2, len(self.values[name])))
        way = (
            self.random.choice(["", " --decreasing"])
            if name in self.numeric
            else f" --order {', '.join(order)}"
        )
        return f"monotone {self.model()}, {name} --label {self.random.choice(self.labels)}{way}"

    def robustness(self):
        instance = ", ".join(f"{name}={self.random.choice(own)}" for name, own in self.values.items())
        return f"robust {self.model()}, {{{instance}}} --radius {self.random.choice([1, 1, 2])}"

    def given(self):
        return f" --given {self.constraint()}" if self.random.random() < 0.35 else ""

    def verdict(self):
        kinds = [self.implication, self.between, self.validity, self.impossibility, self.equivalence]
        kinds += [self.independence, self.monotonicity, self.robustness]
        return f"assert {'not ' * (self.random.random() < 0.1)}{self.random.choice(kinds)()}{self.given()}"

    def bound(self):
        under, level = f"--under {self.random.choice(self.distributions)}", self.random.randint(1, 9) / 10
        relation, given = self.random.choice(["<", "<=", ">", ">="]), self.given()
        return self.random.choice(
            [
                f"assert prob {self.formula(1)} {under}{given} {relation} {level}",
                f"assert diff m, n {under}{given} {relation} {level}",
                f"assert count {self.formula(1)} --over m{given} {relation} {round(30 * level)}",
                f"p = prob {self.decision()} {under}{given}; q = prob {self.formula(1)} {under}; "
                f"assert p {self.random.choice('+-*/')} q {relation} {level}",
            ]
        )

    def lines(self, count):
        for place in range(count):
            if place == count * 2 // 3:
                yield f"assume {self.constraint()}"
            yield self.bound() if self.random.random() < 0.25 else self.verdict()


def bif(chooser, values, parents, weights):
    """Each row is in proportion to a choice of `weights`. Few weights make for ties."""
    lines = ["network sample { }"]
    for name, own in values.items():
        lines.append(f"variable {name} {{ type discrete [ {len(own)} ] {{ {', '.join(own)} }}; }}")
    for name, above in parents.items():
        rows = []
        for key in itertools.product(*(values[parent] for parent in above)):
            row = chooser.choices(weights, k=len(values[name]))
            row[chooser.randrange(len(row))] += not any(row)
            start = f"({', '.join(key)})" if key else "table"
            rows.append(f"{start} {', '.join(str(weight / sum(row)) for weight in row)};")
        lines.append(f"probability ( {name}{' | ' * bool(above)}{', '.join(above)} ) {{ {' '.join(rows)} }}")
    return "\n".join(lines)


def with_threshold(chooser, name, labels):
    if len(labels) == 2 and chooser.random() < 0.4:
        level = chooser.choice([0.25, 0.5, 0.6, 0.75])
        yield f"{name} = classifier {name} --label {chooser.choice(labels)} --threshold {level}"


def networks(chooser, folder):
    labels, lines = ["no", "yes", "maybe", "later"][: chooser.choice([2, 2, 2, 3, 4])], []
    weights = chooser.choice([[1, 1, 3], [0, 1, 1, 2], range(1, 30), range(8)])
    for name in "mn":
        values = {"y": labels, **({"h": ["u", "v"]} if chooser.random() < 0.4 else {}), **VALUES}
        order, parents = chooser.sample(list(values)[1:], len(values) - 1), {"y": []}
        for place, child in enumerate(order):
            above = chooser.sample(order[:place], min(place, chooser.choice([0, 1, 1, 2])))
            parents[child] = ["y"] * (chooser.random() < 0.85) + above
        (folder / f"{name}.bif").write_text(bif(chooser, values, parents, weights))
        lines.append(f'net = load "{name}.bif"; {name} = classifier net --class y --features a, b, c, x')
        lines += with_threshold(chooser, name, labels)
    return lines, Claims(chooser, labels, VALUES, ["x"], ["m", "n", "uniform"])


def learnt(chooser, folder):
    labels, rows = ["no", "yes", "maybe"][: chooser.choice([2, 2, 3])], ["a,b,c,x,y"]
    for place in range(chooser.choice([12, 30, 60])):
        label = place % len(labels)
        cells = [
            own[(place if place < 6 else chooser.choice([label, label, 0, 1, 2])) % len(own)]
            for own in VALUES.values()
        ]
        cells[3] = (
            "?" if place > 6 and chooser.random() < 0.04 else str(int(cells[3]) + chooser.choice([0, 0.5]))
        )
        rows.append(",".join([*cells, labels[label]]))
    (folder / "d.csv").write_text("\n".join(rows))
    lines = ['d = load "d.csv"']
    for name in "mn":
        fit = chooser.choice(["", "", "--alpha 0.5", "--alpha 0", "--fit conditional"])
        cuts = sorted(chooser.sample([1, 1.5, 2, 3.25], 2))
        lines.append(f"{name} = learn {chooser.choice(['nb', 'tan'])} d --class y --cuts {{x={cuts}}} {fit}")
        lines += with_threshold(chooser, name, labels)
    return lines, Claims(chooser, labels, VALUES, ["x"], ["m", "d", "uniform"])


def scorecards(chooser, folder):
    lines = []
    for name in "mn":
        bins = ["a,0", "a,1", "b,0", "b,1", "c,lo", "c,mid", chooser.choice(["c,hi", "c,(any other)"])]
        bins += ['x,"(-inf, 2)"', 'x,"[2, 5)"', 'x,"[5, inf)"', *["x,Missing"] * chooser.randint(0, 1)]
        rows = [f"{each},{chooser.choice([0, 0, 0.1, 0.2, 0.3, -0.1])}" for each in bins]
        (folder / f"{name}.csv").write_text("\n".join(["feature,bin,points", "base points,,1", *rows]))
        cutoff = chooser.choice([1.2, 1.3, 1.4, 1.5])
        lines.append(
            f'{name} = load "{name}.csv" --as scorecard --cutoff {cutoff} --labels no, yes --class y'
        )
    return lines, Claims(chooser, ["no", "yes"], VALUES, ["x"], ["uniform"])


def small_script(seed, folder):
    setup, claims = [networks, learnt, networks, scorecards][seed % 4](random.Random(seed), folder)
    return [*setup, *claims.lines(ASSERTIONS)]


def certify(lines, folder):
    """kcshell's exit status, its certificate and its output, for a script of these lines."""
    script, path = folder / "script.kc", folder / "certificate.json"
    script.write_text("\n".join(lines))
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        status = cli.main(
            ["--keep-going", "--seed", "0", "--certify", str(path), "--certify-rows", str(script)]
        )
    return status, json.loads(path.read_bytes()), output.getvalue()


def check(certificate, folder, checker=kcshell_check):
    """The checker's exit status and output."""
    (path := folder / "checked.json").write_text(json.dumps(certificate))
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        status = checker.main([str(path)])
    return status, output.getvalue()


def one_by_one(certificate):
    """A certificate for each claim, with the models that it names."""
    for claim in certificate["claims"]:
        text = json.dumps(claim)
        models = {name: model for name, model in certificate["models"].items() if json.dumps(name) in text}
        yield certificate | {"models": models, "claims": [claim]}
