"""Claims, each with its evidence or the reason why it has none, and the certificate that lists them."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.columns import FEW_NUMBERS
from kcshell.models.features import Instance
from kcshell.models.spelling import MISSING, OTHER, WITHHELD
from kcshell.reasoning.asked import AskedOfFormula, AskedOfPairs, AskedRobustness
from kcshell.reasoning.auditing.pairs import find_violation
from kcshell.reasoning.certifying.models import Json, Model, Names, NoEvidenceError, is_checkable, model_json
from kcshell.reasoning.certifying.questions import Posed, pose_verdict
from kcshell.reasoning.certifying.refutations import CounterexampleError, refute
from kcshell.reasoning.formulas import all_of
from kcshell.reasoning.queries.arithmetic import Relation
from kcshell.reasoning.queries.coverage import LACKING_VALUES
from kcshell.reasoning.results import Outcome, Verdict
from kcshell.reasoning.solving.witnesses import TrainingRows, find_input

HEADER = {"format": "kcshell certificate", "version": 1}

MOST_BYTES = 2**28
"""The largest file that the checker reads."""

_PAST_BUDGET = "the time or memory for certifying ran out; `set timeout` and `set memory` raise them"
_TOO_LARGE = "the file would pass the checker's 256 MiB; certify fewer assertions at a time"


@dataclass(frozen=True)
class Stated:
    """An assertion. One that compares numbers has a `relation`."""

    text: str
    name: str
    verdict: Verdict
    relation: Relation | None = None


def unsupported(text: str, reason: str, outcome: str = "error", name: str = "") -> Json:
    return {"text": text, "name": name, "outcome": outcome, "evidence": None, "reason": reason}


def certified(stated: Sequence[Stated], names: Names, budget: Budget, rows: bool = False) -> list[Json]:
    """Each claim gets a share of the time, so a hard one starves no other. A second pass uses the rest."""
    claims: list[Json] = [None] * len(stated)
    waiting = list(range(len(stated)))
    for _ in range(2):
        for done, i in enumerate(waiting):
            claims[i] = _claim(stated[i], names, budget.share(min(1, 2 / (len(waiting) - done))), rows)
        waiting = [i for i in waiting if claims[i].get("reason") == _PAST_BUDGET]
    return claims


def certificate(
    claims: Sequence[Json], names: Names | None = None, sources: Mapping[Model, bytes] | None = None
) -> Json:
    """`sources` has the files that networks and scorecards were read from."""
    names = names or Names()
    questions = [question for claim in claims for question in _questions_of(claim)]
    for question in questions:
        _withhold(question, names)
    used = {name for question in questions for name in _models_of(question)}
    models = {}
    for name, model in names.models.items():
        if name in used:
            models[name] = model_json(model)
            read = model.network if isinstance(model, Classifier) and model.is_generative else model
            if sources and read in sources:
                models[name]["source"] = b64encode(sources[read]).decode()
    return HEADER | {"models": models, "claims": list(claims)}


def encoded(
    claims: Sequence[Json], names: Names | None = None, sources: Mapping[Model, bytes] | None = None
) -> bytes:
    """The certificate's file. If it is too large, the largest claims lose their evidence, in place."""
    while True:
        content = certificate(claims, names, sources)
        data = json.dumps(content, allow_nan=False).encode() + b"\n"
        stated = [claim for claim in claims if _questions_of(claim)]
        if (excess := len(data) - MOST_BYTES) <= 0 or not stated:
            return data
        models = {name: len(json.dumps(model)) for name, model in content["models"].items()}
        sized = []
        for claim in stated:
            read = set().union(*map(_models_of, _questions_of(claim)))
            sized.append((len(json.dumps(claim)) + sum(models[name] for name in read), claim))
        for size, claim in sorted(sized, key=itemgetter(0), reverse=True):
            if excess > 0:
                bare = unsupported(claim["text"], _TOO_LARGE, claim["outcome"], claim["name"])
                claim.clear()
                claim.update(bare)
                excess -= size


def _questions_of(claim: Json) -> list[Json]:
    return [each for each in claim.get("numbers", [claim]) if "formulas" in each]


def _claim(stated: Stated, names: Names, budget: Budget, rows: bool) -> Json:
    verdict, question = stated.verdict, {}
    head = {"text": stated.text, "name": stated.name, "outcome": verdict.outcome.value}
    try:
        if verdict.outcome is Outcome.UNKNOWN:
            raise NoEvidenceError("kcshell did not settle it")
        if verdict.method == LACKING_VALUES:
            raise NoEvidenceError("it rests on a value that a model lacks")
        if stated.relation is not None:
            if verdict.method == "sampling":
                raise NoEvidenceError("it was decided by sampling")
            from kcshell.reasoning.certifying.numbers import compare  # late, since numba is slow to import

            claim = compare(stated.relation, names, budget, rows)
            _require_checkable(claim["numbers"], names)
            if claim["outcome"] != head["outcome"]:
                raise _contradicted(stated)
            return head | claim
        _require_checkable([(posed := pose_verdict(verdict, names)).spec], names)
        question = posed.spec
        if verdict.witnesses:
            return head | question | {"evidence": {"witness": _witness(verdict, posed, budget, rows)}}
        budget.check()
        return head | question | {"evidence": refute(posed, budget)}
    except NoEvidenceError as error:
        reason = str(error)
    except (BudgetError, MemoryError):
        reason = _PAST_BUDGET
    except CounterexampleError as error:
        raise _contradicted(stated) from error
    return head | question | {"evidence": None, "reason": reason}


def _contradicted(stated: Stated) -> AssertionError:
    return AssertionError(f"`{stated.text}` was answered wrongly, for its evidence shows the opposite")


def _require_checkable(questions: Sequence[Json], names: Names) -> None:
    """The checker would refuse the whole file."""
    for name in sorted({name for question in questions for name in _models_of(question)}):
        if not is_checkable(names.models[name]):
            raise NoEvidenceError(f"the tables of {name} are too large for the checker")


def _witness(verdict: Verdict, posed: Posed, budget: Budget, rows: bool) -> Json:
    """The last witness, or of a pair both."""
    instances, asked = [witness.instance for witness in verdict.witnesses], verdict.about
    if isinstance(asked, AskedRobustness):
        return [*map(list, asked.positions(instances[-1]).items())]
    if not rows and any(getattr(model, "training", None) for model in posed.models.values()):
        instances = _synthetic(asked, replace(budget, without=budget.without | {TrainingRows.name}))
    varied = [feature.name for feature in asked.claim.varied] if isinstance(asked, AskedOfPairs) else []
    first = instances[0 if varied else -1]
    try:
        positions = posed.space.encode(first, [name for name in posed.space.features if name in first])
        second = posed.space.encode(instances[-1], varied)
    except KcshellError:
        raise NoEvidenceError("the witness has a value outside the claim's domain") from None
    return [*map(list, positions.items()), *([[name, None], at] for name, at in second.items())]


def _synthetic(asked: AskedOfPairs | AskedOfFormula, budget: Budget) -> list[Instance]:
    """Another witness, since a verdict's own is often a training row."""
    if isinstance(asked, AskedOfPairs):
        found = list(find_violation(asked.claim, budget).witness or ())
    else:
        wanted = [~asked.formula if asked.every else asked.formula, asked.given]
        wanted += [] if asked.premise is None else [asked.premise]
        instance = find_input(all_of(wanted), asked.space, budget)
        found = [] if instance is None else [instance]
    assert found, "a claim that had a witness now has none"
    return found


def _withhold(question: Json, names: Names) -> None:
    """Many words may identify people, so those that no model has and no formula names are only counted."""
    named = [
        *question.get("order", ()),
        *(v for part in question["formulas"] for v in part.get("values", ())),
    ]
    kept = {MISSING, OTHER, *(value for value in named if isinstance(value, str))}
    read = {feature.name for name in _models_of(question) for feature in names.models[name].features}
    for name, cells in question.get("domain", {}).items():
        if name not in read and len(cells) > FEW_NUMBERS:
            question["domain"][name] = [
                WITHHELD.format(i) if isinstance(cell, str) and cell not in kept else cell
                for i, cell in enumerate(cells, 1)
            ]


def _models_of(question: Json) -> set[str]:
    return {question.get("under"), *(part.get("model") for part in question["formulas"])} - {None}
