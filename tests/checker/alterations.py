"""Ways to alter a certificate of one claim. Each changes it in place, or raises if it has no such part."""

import copy
import json
import math
from fractions import Fraction

from tests.checker.meaning import RELATIONS, Inputs, assignments, plain_models, sides

STRANGE = [None, True, False, 0, 1, -1, 2, 0.5, 1.0, 2**70, 1e308, math.inf, math.nan]
STRANGE += ["", "0", "1/0", "a", "m", "?", [], [[]], [0], [None, None], {}, {"is": "and"}]


def places(part):
    """Each (container, key) within a part of the file."""
    for key in part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ():
        yield part, key
        yield from places(part[key])


class Forger:
    """`checker` only supplies the logarithms that it will expect, so that altered tables get past it."""

    def __init__(self, certificate, chooser, checker):
        self.certificate, self.random, self.checker = json.loads(json.dumps(certificate)), chooser, checker
        self.pick, (self.claim,) = chooser.choice, self.certificate["claims"]
        self.question = self.pick(self.claim.get("numbers") or [self.claim])

    def model(self):
        return self.pick(list(self.certificate["models"].values()))

    def inputs(self):
        return Inputs(self.question, plain_models(self.certificate))

    def formula(self, *kinds):
        return self.pick([formula for formula in self.question["formulas"] if formula["is"] in kinds])

    def nudge(self, part):
        """Move a number, drop, repeat or swap items, or copy one text over another."""
        container, key = self.pick([*places(part)])
        value = container[key]
        if isinstance(value, bool):
            container[key] = not value
        elif isinstance(value, int | float):
            container[key] = self.pick([value + 1, value - 1, -value, 2 * value, 0])
        elif isinstance(value, str):
            container[key] = self.pick([c[k] for c, k in places(part) if isinstance(c[k], str)])
        elif isinstance(value, list) and value and self.random.random() < 0.8:
            i, j = self.random.choices(range(len(value)), k=2)
            value[i], value[j] = value[j], value[i]
            value[i : i + 1] = [copy.deepcopy(value[i]) for _ in range(self.pick([0, 1, 1, 2]))]
        else:
            del container[key]

    def round_again(self, model):
        if "points" in model:
            return
        rounded = model["rounded"]
        plain, scale = self.checker.Model(model), rounded["scale"]

        def rows(table, key):
            if len(key) < len(table.scope):
                return [rows(table, (*key, i)) for i in plain.positions(table.scope[len(key)])]
            return [
                x if x is None else round(Fraction(x * scale, self.checker.ONE)) for x in table.entries[key]
            ]

        tables = [{"features": list(table.scope), "table": rows(table, ())} for table in plain.true_scores()]
        ranks, lifts = model["labels"][:: -1 if model.get("ties") == "first" else 1], {}
        if threshold := model.get("threshold"):
            label, level = threshold["label"], float(threshold["level"])
            ranks = sorted(ranks, key=lambda other: other == label)
            lifts[label] = round(math.log((1 - level) / level) * scale)
        bias = [lifts.get(label, 0) + ranks.index(label) * (scale >> 40) for label in model["labels"]]
        rounded.update(tables=tables, bias=bias)

    # Models

    def stale_tables(self):
        model = self.model()
        if "points" in model:
            points = self.pick(list(model["points"].values()))
            points[self.random.randrange(len(points))] = self.pick([0, 0.1, 0.2, -0.1, 0.5])
            return model
        row = self.pick(model["scores"] if "scores" in model else model["variables"])["table"]
        while isinstance(row[0], list):
            row = self.pick(row)
        i, j = self.random.sample(range(len(row)), 2)
        total, share = row[i] + row[j], self.pick([None, None, 0, 0.5, 0.5 + 1e-8, self.random.random()])
        row[i], row[j] = (row[j], row[i]) if share is None else (total * share, total - total * share)
        return model

    def tables(self):
        self.round_again(self.stale_tables())

    def stale_rule(self):
        model = self.model()
        if "points" in model:
            model[self.pick(["base", "cutoff"])] = self.pick([0.9, 1, 1.1, 1.2, 1.3, 1.4, 1.5])
        elif len(model["labels"]) == 2 and self.random.random() < 0.5:
            threshold = {"label": self.pick(model["labels"]), "level": self.pick([0.25, 0.5, 0.6, 0.75])}
            model["threshold"] = self.pick([threshold, threshold, None])
        else:
            model["ties"] = "last" if model.get("ties") == "first" else "first"
        return model

    def rule(self):
        self.round_again(self.stale_rule())

    def bins(self):
        model = self.model()
        numbers = self.pick([*model.get("cuts", {}).values(), *model.get("numbers", {}).values()])
        place = self.random.randrange(len(numbers))
        numbers[place] = self.pick(
            [numbers[place] + 1, numbers[place] - 1, math.nextafter(numbers[place], 9)]
        )

    def any_of_a_model(self):
        model = self.model()
        part = {key: model.pop(key) for key in self.random.sample(list(model), 2)}
        self.nudge(part)
        model.update(part)

    # Claims

    def outcome(self):
        self.claim["outcome"] = "fails" if self.claim["outcome"] == "holds" else "holds"

    def negation(self):
        self.claim["negated"] = not self.claim.get("negated")

    def label(self):
        formula = self.formula("decides")
        formula["model"] = self.pick([formula["model"], *self.certificate["models"]])
        formula["label"] = self.pick(self.certificate["models"][formula["model"]]["labels"])

    def values(self):
        formula = self.formula("in")
        cells = [spelt(value) for value in self.inputs().values[formula["feature"]]]
        formula["values"] = self.pick([[*formula["values"], self.pick(cells)], self.random.sample(cells, 1)])

    def connective(self):
        formula = self.formula("and", "or", "implies", "xor", "iff")
        formula["is"] = self.pick(
            ["and", "or", "implies", "xor", "iff"] if len(formula["of"]) == 2 else ["and", "or"]
        )
        formula["of"].reverse()

    def operand(self):
        parts = self.formula("and", "or")["of"]
        parts.remove(self.pick(parts))

    def subject(self):
        question, values = self.question, self.inputs().values
        name = self.pick(list(values))
        match question["kind"]:
            case "robust" if self.random.random() < 0.5:
                self.pick(question["instances"])[name] = self.random.randrange(len(values[name]))
            case "robust":
                question.update(radius=question["radius"] + self.pick([1, -1]), keep=self.pick([[], [name]]))
            case "independent":
                question["features"] = self.pick([[name], sorted({name, *question["features"]})])
            case "monotone" if self.random.random() < 0.5:
                question["decreasing"] = not question.get("decreasing")
            case "monotone":
                cells = [*map(spelt, values[question["feature"]])]
                question["order"] = self.random.sample(cells, len(cells))
            case "valid" | "sat":
                question["formula"] = self.random.randrange(len(question["formulas"]))
            case _:
                question["under"] = self.pick([None, *self.certificate["models"]])

    def limit(self):
        """Put the limit at the true value, or just beside it."""
        value = sides(self.claim, plain_models(self.certificate))[0][0]
        self.claim["right"] = str(value + self.pick([0, 0, 1, -1]) * Fraction(1, 10 ** self.pick([1, 2, 30])))
        self.claim["relation"] = self.pick(list(RELATIONS))

    def any_of_a_claim(self):
        evidence = self.claim.pop("evidence")
        self.nudge(self.claim)
        self.claim["evidence"] = evidence

    # Assumptions and domains

    def fewer_assumptions(self):
        self.question["assumptions"].remove(self.pick(self.question["assumptions"]))

    def more_assumptions(self):
        self.question["assumptions"].append(self.random.randrange(len(self.question["formulas"])))

    def domain(self):
        name, values = self.pick(list(self.inputs().values.items()))
        cells = self.random.sample([*map(spelt, values)], len(values))
        others = [[], [], ["?"], ["other"], [7], [[1, 2]], [[None, 0]], [1.5]]
        self.question.setdefault("domain", {})[name] = cells[self.pick([0, 0, 1]) :] + self.pick(others)

    # Evidence

    def any_of_the_evidence(self):
        self.nudge(self.claim["evidence"])

    def forged_evidence(self):
        """Make up evidence of every sort for the other outcome, which the claim does not have."""
        self.outcome()
        values = self.inputs().values
        if self.claim["kind"] == "compare":
            self.limit()
            for diagrams in self.claim["evidence"]["diagrams"]:
                if diagrams:
                    diagrams[self.pick([0, 1]) :] = [self.diagram(diagrams[0]["order"])]
            return
        second = [self.claim["feature"]] if "feature" in self.claim else self.claim.get("features", [])
        second = [*second, *(name for group in self.claim.get("groups", []) for name in group["features"])]
        variables = [*values, *([name, None] for name in dict.fromkeys(second))]
        sizes = {name: len(own) for name, own in values.items()}
        point = self.pick(assignments({name: range(size) for name, size in sizes.items()}))
        made_up = [
            [v, point[v] if isinstance(v, str) else self.random.randrange(sizes[v[0]])] for v in variables
        ]
        real = self.claim["evidence"].get("witness", made_up)
        count = len(self.claim.get("instances") or self.claim.get("outcomes") or [0])
        proofs = [self.proof(variables, sizes, dict.fromkeys(second)) for _ in range(count)]
        orders = [self.random.sample(variables, self.random.randint(0, len(variables)))]
        self.claim["evidence"] = {"witness": made_up, "example": real, "orders": orders, "proofs": proofs}

    def diagram(self, order):
        width, order = self.pick([1, 2, 4, 50]), self.random.sample(order, len(order))

        def node():
            return [None if self.random.random() < 0.02 else self.random.randrange(width) for _ in range(9)]

        layers = [[node() for _ in range(width)] for _ in order]
        return {"order": order, "temperature": self.temperature(), "layers": layers}

    def temperature(self):
        scale = self.pick(
            [1, *(m["rounded"]["scale"] for m in self.certificate["models"].values() if "rounded" in m)]
        )
        return self.pick([0, -scale, scale // 30, scale // 3, scale, 3 * scale])

    def heated(self):
        """Merge a real diagram's nodes, so that it rests on Chernoff's bound, and claim the other outcome."""
        for diagram in self.pick(self.claim["evidence"]["diagrams"]):
            width, diagram["temperature"] = self.pick([1, 2, 3]), self.temperature()
            diagram["layers"] = [
                [[child and child % width for child in node] for node in layer] for layer in diagram["layers"]
            ]
        self.limit()
        self.outcome()

    def proof(self, variables, sizes, second):
        """A chain of case splits, and then one attempt that is made at every leaf."""
        comparisons = [
            {"model": name, "beats": self.random.sample(model["labels"], 2), "at": at}
            for name, model in self.certificate["models"].items()
            if "labels" in model
            for at in ({}, second)
        ]
        used = self.random.sample(comparisons, self.random.randint(1, min(2, len(comparisons))))
        used += [{"near": 0}] * ("instances" in self.claim)
        test = {"variable": self.pick(variables), "positions": [self.pick([0, 1])]}
        cases = self.pick([[], [test], used, [test, *used]])
        steps = [{"case": case, "true": i + 1, "false": i + 1} for i, case in enumerate(cases)]
        if self.random.random() < 0.4:
            return [*steps, {"diagram": self.diagram(variables)}]
        name, size = self.pick(list(sizes.items()))
        moved = [self.random.randint(-(2**56), 2**50) for _ in range(size)]
        potentials = self.pick([[], [[self.random.sample(variables, 2), name, moved]]])
        weighted = [[comparison, self.pick([1, 1, 2, 0, -1, 2**48])] for comparison in used]
        return [*steps, {"bound": weighted, "order": 0, "potentials": potentials}]

    def wrong_type(self):
        part = self.pick([self.certificate, self.claim, self.claim["evidence"]])
        container, key = self.pick([*places(part)])
        container[key] = copy.deepcopy(self.pick(STRANGE))


def spelt(value):
    """A text or a span, as the file has it."""
    if isinstance(value, str):
        return value
    low, high = math.nextafter(value[0], -math.inf), value[1]
    return high if value[0] == high else [None if abs(end) > 1e308 else end for end in (low, high)]


ALTERATIONS = {
    "tables": [Forger.tables] * 3 + [Forger.stale_tables, Forger.bins, Forger.any_of_a_model],
    "ties": [Forger.rule, Forger.stale_rule],
    "claims": [
        Forger.outcome,
        Forger.negation,
        Forger.label,
        Forger.values,
        Forger.connective,
        Forger.operand,
    ]
    + [Forger.subject, Forger.limit, Forger.any_of_a_claim] * 2,
    "assumptions": [Forger.fewer_assumptions, Forger.more_assumptions],
    "domains": [Forger.domain],
    "evidence": [Forger.any_of_the_evidence, Forger.heated] + [Forger.forged_evidence] * 3,
    "types": [Forger.wrong_type],
}
