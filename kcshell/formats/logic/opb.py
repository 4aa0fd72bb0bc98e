"""OPB, the pseudo-Boolean competitions' format (Roussel and Manquinho).

A file is read as a conjunction of threshold functions. An objective does not constrain, and is skipped.
A verdict's question is written in the competitions' strict linear form: only >= and =, and no ~.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.formats.logic.variables import bits, check_count, over
from kcshell.formats.options import DEFAULTS, Options
from kcshell.formats.text import at_line, encoded, open_text
from kcshell.models.features import Feature
from kcshell.reasoning.formulas import Formula, named_features, threshold
from kcshell.reasoning.results import Verdict

MAX_LITERALS = 10
"""In one product, which negations expand into as many as 2^10 monomials."""

_SIZES = re.compile(r"\*\s*#variable=\s*([0-9]{1,18})\s+#constraint=\s*([0-9]{1,18})")
_NUMBER = r"[+-]?\s*[0-9]{1,40}(?:\.[0-9]{1,40})?(?![0-9.])"
_LITERAL = re.compile(r"(~?)x([1-9][0-9]{0,17})(?![0-9])")
_TERM = re.compile(rf"\s*+({_NUMBER})((?:\s*+(?:\*\s*+)?{_LITERAL.pattern})++)")
_BOUND = re.compile(rf"\s*+(>=|<=|!=|[=><≥≤≠])\s*+({_NUMBER})\s*")
_RELATIONS = {"=": "==", "≥": ">=", "≤": "<=", "≠": "!="}
_TERM_BYTES = 700
_UNSAT = "UNSAT: the claim"

_SOLUTIONS = {
    "sat": "an input that satisfies the formula",
    "valid": "an input that falsifies the formula",
    "independent": "two inputs that differ only in what may change, and are decided differently",
    "monotone": "two inputs, where one move along the feature's order loses the outcome",
    "robust": "an input within the radius of an instance, and decided differently",
}

Monomial = tuple[Fraction, list[Feature]]


class WordedVerdict(NamedTuple):
    """What `write` takes: a verdict, with the user's words for its claim and its assumptions."""

    verdict: object
    claim: str = ""
    assumptions: tuple[str, ...] = ()


def read(data: bytes, options: Options = DEFAULTS) -> Formula:
    budget, text = options.budget, open_text(data, options.encoding)[0]
    lines = list(budget.metered(text, lambda line: 3 * len(line) + 200, "the file"))
    try:
        return _formula(lines, budget)
    except KcshellError as error:
        if "2^60" not in str(error) or not any(line.startswith(f"* {_UNSAT}") for line in lines):
            raise
        raise KcshellError(
            "it is the question of a verdict, whose exact scores total 2^60 or more, which is beyond `load`; "
            "give it to a pseudo-Boolean solver with exact integers, or save the verdict as .kcw to load it"
        ) from None


def _formula(lines: list[str], budget: Budget) -> Formula:
    sizes = next(filter(None, map(_SIZES.match, lines)), None)
    statements = list(budget.metered(_statements(lines), _statement_bytes, "the constraints"))
    found = (match for _, written in statements for match in _LITERAL.finditer(written))
    numbers = (int(match[2]) for match in budget.metered(found, lambda _: _TERM_BYTES, "the constraints"))
    features = bits(int(sizes[1]) if sizes else max(numbers, default=0), {}, budget)
    constraints, used = [], set[str]()
    for line, written in statements:
        try:
            if not written.startswith(("min:", "max:")):
                constraints.append(_constraint(written, features, budget))
                used.update(feature.name for feature in named_features(constraints[-1]))
        except BudgetError:
            raise
        except KcshellError as error:
            raise at_line(line, str(error)) from None
    if sizes:
        check_count(len(constraints), int(sizes[2]), "constraints")
    elif not statements:
        raise KcshellError("it holds no constraint")
    return over(features, {n for n, feature in features.items() if feature.name in used}, constraints, budget)


def _statement_bytes(statement: tuple[int, str]) -> int:
    return _TERM_BYTES * (statement[1].count("x") + 1)


def _statements(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """What stands before each semicolon, and the line that it starts on."""
    parts: list[str] = []
    start = 0
    for line, written in enumerate(lines, 1):
        if written.lstrip().startswith("*"):
            continue
        for position, part in enumerate(written.split(";")):
            if position and parts:
                yield start, " ".join(parts)
                parts = []
            if part.strip():
                start = start if parts else line
                parts.append(part.strip())
    if parts:
        raise at_line(start, "the constraint does not end with ; and the file may be cut short")


def _constraint(written: str, features: Mapping[int, Feature], budget: Budget) -> Formula:
    monomials: list[Monomial] = []
    position = 0
    while term := _TERM.match(written, position):
        monomials += _expanded(_number(term[1]), _LITERAL.findall(term[2]), features)
        position = term.end()
        budget.reserve(_TERM_BYTES * len(monomials), "the constraints")
    if not (bound := _BOUND.fullmatch(written, position)):
        found = written[position:].strip()[:40]
        raise KcshellError(f'expected a term such as +2 x1, or a last bound such as >= 1, not "{found}"')
    return threshold([*monomials, (-_number(bound[2]), [])], _RELATIONS.get(bound[1], bound[1]))


def _number(text: str) -> Fraction:
    return Fraction("".join(text.split()))


def _expanded(
    coefficient: Fraction, literals: list[tuple[str, str]], features: Mapping[int, Feature]
) -> list[Monomial]:
    """A product as a sum of monomials, where ~x is 1 - x."""
    if len(literals) > MAX_LITERALS:
        raise KcshellError(f"a product may hold at most {MAX_LITERALS} literals")
    monomials: list[Monomial] = [(coefficient, [])]
    for negated, number in literals:
        if int(number) not in features:
            raise KcshellError(f"x{number} is beyond the {len(features)} variables that the file declares")
        times = [(weight, [*product, features[int(number)]]) for weight, product in monomials]
        monomials = [*monomials, *((-weight, product) for weight, product in times)] if negated else times
    return monomials


def write(value: object, budget: Budget) -> bytes:
    """Users' text is written as JSON strings in ASCII, so that none of it can end a comment."""
    if not isinstance(value, WordedVerdict) or not isinstance(value.verdict, Verdict):
        raise KcshellError(
            "this format holds the question of a verdict, such as that of `valid F` or `sat F`"
        )
    from kcshell.reasoning.certifying.linear import LinearQuestion  # numba is slow to import

    question = LinearQuestion(value.verdict, budget)
    lines, equalities, largest = [], 0, 0
    for terms, relation, bound in budget.metered(
        question.constraints(), lambda c: 100 * len(c[0]), "the file"
    ):
        written = "".join([f"{factor:+} x{variable + 1} " for variable, factor in terms.items()])
        lines.append(f"{written}{relation} {bound} ;")
        equalities += relation == "="
        largest = max(largest, sum(map(abs, terms.values())) + abs(bound))
    unsolved, solved = ("fails", "holds") if question.holds_if_solved else ("holds", "fails")
    comments = [
        f"#variable= {question.size} #constraint= {len(lines)} #equal= {equalities} "
        f"intsize= {largest.bit_length()}",
        *([f"Claim: {json.dumps(value.claim)}"] if value.claim else []),
        *(f"Assuming: {json.dumps(text)}" for text in value.assumptions),
        f"A solution is {_SOLUTIONS[question.kind]}, within the assumptions.",
        f"{_UNSAT} {unsolved}. SAT: the claim {solved}.",
        "Use a solver that computes in exact integers. The question ranges over the values below, where",
        "a number stands for all those that it treats alike. Any other feature plays no part.",
        *(
            f"x{variable + 1}: {json.dumps(name)} = {json.dumps(text)}{' in the second input' * second}"
            for variable, name, text, second in question.values()
        ),
        "The other variables are cells of tables, comparisons of scores, gates and quantified values.",
    ]
    return encoded([*(f"* {comment}" for comment in comments), *lines])
