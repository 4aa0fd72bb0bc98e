"""The picture of each kind of answer, in the user's own words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kcshell.api.common import Scope
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.evaluation import Evaluation
from kcshell.models.likelihood import Likelihood
from kcshell.models.network import Network
from kcshell.models.spelling import parse_number
from kcshell.models.table import Table
from kcshell.pictures.charts import (
    MAX_BARS,
    Bar,
    Bars,
    Curve,
    Picture,
    Profile,
    Score,
    Square,
    Squares,
    Strip,
    Strips,
    Tradeoff,
    TradeoffPoint,
    Trend,
)
from kcshell.pictures.diagrams import diagram_graph, profile
from kcshell.pictures.networks import network_picture
from kcshell.pictures.palette import SERIES
from kcshell.reasoning.auditing.attributions import Attribution, Attributions
from kcshell.reasoning.auditing.results import Fairness
from kcshell.reasoning.compiled import Compiled, CompiledModel, DiagramFormula, GeneratorObdd
from kcshell.reasoning.formulas import Decision, Formula
from kcshell.reasoning.results import Explanation, rounded
from kcshell.shell import views
from kcshell.shell.output.blocks import Block, Grid
from kcshell.shell.output.numbers import spell_interval, spell_probability
from kcshell.shell.reports import rounding
from kcshell.shell.session import Reply, Session, unwrapped
from kcshell.shell.views.answers import distribution_text
from kcshell.shell.views.attributions import feature_columns
from kcshell.shell.views.conditions import rule_lines, spell_condition, spell_conditions
from kcshell.shell.views.explanations import ranked
from kcshell.structures.equivalence import StructureDifference
from kcshell.structures.optimum.learnt import Optimum
from kcshell.structures.posterior.edges import Edges

_TOLERANCES = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 3e-4, 1e-4, 1e-5, 1e-6)
_FINEST = 0.001
_PLOTTED = (
    "plot takes a network, a model, a formula, a distribution, "
    "or the answer of evaluate, why, shap, fairness or edges, bound to a name; "
    "or several answers of evaluate, as in {1=a, 2=b}"
)


class Labelled(NamedTuple):
    """Answers to draw side by side, by label. `axis` says what the labels are."""

    answers: Mapping[str, object]
    axis: str


class Plotting(NamedTuple):
    """`session` has the names of models. `scope` is called only to compile a formula."""

    session: Session
    budget: Budget
    scope: Callable[[], Scope]


def _compile(formula: Formula, scope: Scope, eps: float | None, under: object = None) -> Compiled:
    from kcshell.reasoning.queries.compilation import compile_formula

    return compile_formula(formula, scope.precision(eps), scope.budget, under)


def plot(
    context: Plotting,
    reply: Reply,
    path: Path | None = None,
    tradeoff: bool = False,
    eps: float | None = None,
) -> Picture:
    """The picture of a value, which is also saved if there is a path."""
    from kcshell.formats import files

    if path is not None and files.extension(path) not in ("svg", "png"):
        raise KcshellError(f'cannot save "{path}": the extension must be .svg or .png')
    if isinstance(reply.value, Labelled):
        if tradeoff or eps is not None:
            raise KcshellError("--eps and --tradeoff are for a formula; leave them out")
        picture = _trend(reply.value)
    else:
        picture = _tradeoff(context, reply, eps or _FINEST) if tradeoff else _picture(context, reply, eps)
    if path is None:
        return picture
    from kcshell.pictures.drawing import draw

    format = files.extension(path)
    files.save(picture, path, {format: files.Format(write=lambda *_: draw(picture, format))})
    return replace(picture, file=str(path))


def _picture(context: Plotting, reply: Reply, eps: float | None) -> Picture:
    value = reply.value
    if isinstance(value, Formula) and not isinstance(value, DiagramFormula):
        if eps is not None or not isinstance(value, Compiled):
            value = _compile(value, context.scope(), eps)
    elif eps is not None:
        raise KcshellError("--eps is for a formula that is to be compiled, or for --tradeoff")
    reply = reply._replace(value=value, detailed=False, streamed=False)
    blocks = rounding.rounded(reply, context.session)
    lines = [block.strip() for block in blocks if isinstance(block, str) and not block.startswith("  ...")]
    if isinstance(value, Explanation):
        drawn = {spell_conditions(rule.conditions) for rule in value.rules}
        drawn.update(line.strip() for line in rule_lines(ranked(value, value.rules[0])))
        lines = [line for line in lines if line not in drawn]
    picture = _chart(reply, lines[0], blocks, context.budget)
    captions = (line.removesuffix(", and the features add:") for line in lines[1:])
    return replace(picture, captions=(*captions, *picture.captions), met=getattr(value, "met", True))


def _chart(reply: Reply, title: str, blocks: Sequence[Block], budget: Budget) -> Picture:
    """The text of an answer supplies the title, so that the two make the same claim."""
    recipe = getattr(reply.value, "recipe", None)
    marked = not isinstance(reply.value, Classifier) or (recipe is not None and recipe.structure == "vc")
    match value := reply.value:
        case Classifier() if not value.is_generative:  # each table hangs on the last of its features
            scopes = [factor.scope for factor in value.factors]
            rank = {feature.name: i for i, feature in enumerate(value.features)}
            earlier = {name: {value.target.name: None} for name in rank}
            for *others, last in (sorted(scope, key=rank.__getitem__) for scope in scopes if scope):
                earlier[last].update(dict.fromkeys(others))
            links = {value.target.name: [], **{name: list(others) for name, others in earlier.items()}}
            return network_picture(title, links, value.target.name, None, budget, marked=marked)
        case Classifier() | Network():
            network, target = (
                (value.network, value.target.name) if isinstance(value, Classifier) else (value, None)
            )
            parents = {variable.name: variable.parents for variable in network.variables}
            cover = reply.search.cover if reply.search else None
            return network_picture(title, parents, target, cover, budget, marked=marked)
        case Optimum():
            families: dict[str, list[str]] = {name: [] for edge in value.edges for name in edge}
            for parent, child in value.edges:
                families[child].append(parent)
            return network_picture(title, families, None, value.cover, budget)
        case DiagramFormula():
            return _diagram(title, value, value)
        case Compiled():
            return _diagram(title, value.lower, value.upper, value.exact)
        case CompiledModel():
            label, compiled = list(value.by_label.items())[-1]
            picture = _diagram(title, compiled.lower, compiled.upper, compiled.exact)
            return replace(picture, captions=(f"for the label {label}", *picture.captions))
        case GeneratorObdd():
            names = tuple(feature.name for feature in value.features)
            return Picture(title, Profile(names, (("nodes", value.layers),)))
        case Explanation():
            return _reason(title.removesuffix(":"), value)
        case Attribution():
            return _shapley(title, value)
        case Attributions():
            (sizes,) = (block.rows for block in blocks if isinstance(block, Grid))
            bars = [Bar(name, float(size), float(size), size) for name, size in sizes]
            return _bars(title, Bars("feature", "mean size", tuple(bars)), len(feature_columns(value)))
        case Fairness():
            return _rates(title, value)
        case Evaluation():
            return _curves(title, value)
        case Edges():
            return _edges(title, value)
    raise KcshellError(f"{views.noun(value)} has no picture; {_PLOTTED}")


def _trend(labelled: Labelled) -> Picture:
    scores, measures, levels = [], set(), set()
    for label, answer in labelled.answers.items():
        match answer:
            case Likelihood() if answer.impossible_rows:
                raise KcshellError(f'"{label}" cannot be drawn: {answer.notes[0]}')
            case Likelihood():
                measure, value, ends = "log-likelihood per row", answer.log_likelihood, answer.interval
            case Evaluation():
                measure, value, ends = "accuracy", answer.accuracy, answer.intervals.get("accuracy")
            case StructureDifference():
                measure, value, ends = "structural Hamming distance", answer.shd, None
            case _:
                raise KcshellError(
                    f'"{label}" is {views.noun(answer)}; give answers of evaluate, or of diff on networks'
                )
        measures.add(measure)
        if ends and not isinstance(answer, StructureDifference):
            levels.add(f"{100 * answer.confidence:g}%")
        scores.append(Score(label, parse_number(label), value, *(ends or (value, value))))
    if len(measures) != 1:
        found = " and ".join(sorted(measures)) or "none"
        raise KcshellError(f"a picture shows one measure, and these answers have {found}")
    title = f"{measure} against {labelled.axis}" if labelled.axis else measure
    captions = (f"each has its {' or '.join(sorted(levels))} interval",) if levels else ()
    return Picture(title, Trend(labelled.axis, measure, tuple(scores)), captions)


def _diagram(title: str, lower: DiagramFormula, upper: DiagramFormula, exact: bool = True) -> Picture:
    if graph := diagram_graph(upper):
        side = "this is the upper diagram: false is certain, true is not; `lower` gives the other"
        whole = "each node here tests a whole feature; those counted in dd test one bit"
        return Picture(title, graph, (whole,) if exact else (whole, side))
    sides = {"nodes": upper} if exact else {"upper": upper, "lower": lower}
    return Picture(title, profile(sides), ("too large to draw, so these are its many-valued nodes by level",))


def _reason(title: str, found: Explanation) -> Picture:
    rule = min(found.rules, key=lambda rule: len(rule.conditions))
    strips = tuple(
        Strip(
            spell_condition(condition),
            condition.feature.values,
            tuple(value in condition.values for value in condition.feature.values),
            condition.feature.find(rule.fixed.get(condition.feature.name, "")),
        )
        for condition in ranked(found, rule)[:MAX_BARS]
    )
    captions = ["this is the shortest of them"] if len(found.rules) > 1 else []
    return Picture(title, Strips(strips), (*captions, *_omitted(len(rule.conditions), "conditions")))


def _shapley(title: str, found: Attribution) -> Picture:
    by_size = sorted(found.values.items(), key=lambda item: -abs(item[1]))
    rows = [(f"{name} = {found.instance[name]}", adds) for name, adds in by_size]
    rest = [adds for _, adds in by_size[MAX_BARS:]]
    captions = (f"the other {len(rest):,} features, not drawn, add {sum(rest):+.3f}",) if rest else ()
    bars = (
        Bar(label, adds, adds, f"{adds:+.3f}", f"for {found.label if adds >= 0 else found.against}")
        for label, adds in rows[:MAX_BARS]
    )
    return Picture(title, Bars("feature", f"adds to the {found.unit}", tuple(bars)), captions)


def _rates(title: str, found: Fairness) -> Picture:
    bars = []
    for kind in next(iter(found.groups.values())).rates:
        series = kind.replace("_", " ")
        for name, group in found.groups.items():
            if rate := group.rates[kind]:
                label = name if kind == "rate" else f"{name}: {series}"
                bars.append(_probability(label, rate.lower, rate.upper, rate.exact)._replace(series=series))
    return _bars(title, Bars("group", "rate", tuple(bars), 1.0), len(bars))


def _curves(title: str, found: Evaluation) -> Picture:
    """The ROC curves of the commonest labels, and the reliability curve."""
    rows = dict(zip(found.labels, found.confusion.sum(axis=1).tolist(), strict=True))
    drawn = sorted(found.curves, key=lambda label: -rows[label])[: len(SERIES)]
    squares, captions = [], [*found.notes]
    if drawn:
        curves = tuple(Curve(label, tuple(map(tuple, found.curves[label].tolist()))) for label in drawn)
        heading = f"ROC of {drawn[0]}: AUC" if len(drawn) == 1 else "ROC of each label: mean AUC"
        squares.append(
            Square(f"{heading} {found.auc:.3f}", "false positive rate", "true positive rate", curves)
        )
    if len(drawn) < len(found.curves):
        captions.append(f"only the {len(drawn)} commonest of {len(found.curves):,} labels are drawn")
    if found.reliability is not None:
        bins, about = (
            found.reliability.tolist(),
            found.label if len(found.curves) < 2 else "the likeliest label",
        )
        curve = Curve(str(about), tuple((x, y) for x, y, _ in bins), tuple(int(n) for *_, n in bins))
        heading = f"reliability: calibration error {found.calibration:.3f}"
        squares.append(Square(heading, f"posterior of {about}", "share of rows that have it", (curve,)))
    if not squares:
        raise KcshellError("; ".join(["this evaluation has no curves", *found.notes]))
    return Picture(title, Squares(tuple(squares)), tuple(captions))


def _edges(title: str, found: Edges) -> Picture:
    """Edges that every structure has, such as those from the class, must not crowd out the others."""
    bounds = [
        bound for bound in found.bounds if bound[1] < 1 or len(found.bounds) <= MAX_BARS
    ] or found.bounds
    bars = (_probability(" -> ".join(edge), low, high, found.exact) for edge, low, high in bounds[:MAX_BARS])
    picture = _bars(title, Bars("edge", "posterior probability", tuple(bars), 1.0), len(bounds))
    if certain := len(found.bounds) - len(bounds):
        return replace(picture, captions=(f"edges of probability 1 left out: {certain:,}", *picture.captions))
    return picture


def _probability(label: str, lower: float, upper: float, exact: bool) -> Bar:
    if exact or lower == upper:
        text = f"{lower:.3g}" if lower < 0.999 else spell_probability(rounded(upper))
    else:
        text = spell_interval(lower, upper, 3)
    return Bar(label, float(lower), float(upper), text)


def _bars(title: str, chart: Bars, count: int) -> Picture:
    return Picture(title, chart._replace(bars=chart.bars[:MAX_BARS]), _omitted(count, "bars"))


def _omitted(count: int, things: str) -> tuple[str, ...]:
    return (f"only the first {MAX_BARS} of {count:,} {things} are drawn",) if count > MAX_BARS else ()


def _tradeoff(context: Plotting, reply: Reply, finest: float) -> Picture:
    """Compiles ever more finely, until the diagrams are exact or the budget is spent."""
    subject = unwrapped(reply.value)
    if isinstance(subject, Classifier):
        subject = Decision(subject, len(subject.labels) - 1)
        reply = reply._replace(subject=f"{reply.subject} == {subject.model.labels[-1]}")
    if not isinstance(subject, Formula):
        raise KcshellError(f"--tradeoff takes a formula or a model, and this is {views.noun(subject)}")
    under = getattr(subject, "under", None)
    if isinstance(under, Table) and not under.columns:  # it was saved without its table
        under = None
    steps: list[TradeoffPoint] = []
    scope = context.scope()
    for eps in (*(eps for eps in _TOLERANCES if eps > finest), finest):
        if steps and steps[-1].gap <= eps:
            continue
        context.budget.progress(f"compiling to within {eps:g}")
        compiled = _compile(subject, scope, eps, under)
        if not steps or compiled.gap < steps[-1].gap:
            steps.append(TradeoffPoint(eps, float(compiled.gap), *map(int, compiled.nodes)))
        if not compiled.met:
            break
    captions = [f"under {distribution_text(compiled.under, reply, context.session)}"]
    captions += [f"the budget ran out before a gap of {eps:g}"] if not compiled.met else []
    return Picture(
        f"size against error for {reply.subject}", Tradeoff(tuple(steps)), tuple(captions), compiled.met
    )
