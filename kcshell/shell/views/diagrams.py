"""Formulas, and the diagrams compiled from them."""

from collections.abc import Iterator
from dataclasses import dataclass

from kcshell.reasoning.compiled import Compiled, CompiledModel, DiagramFormula, GeneratorObdd
from kcshell.reasoning.formulas import Formula, models_in, named_features
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural, round_up
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import NOT_MET, distribution_name, distribution_text
from kcshell.shell.views.base import MAX_ROWS, Fields, View, listing, register
from kcshell.shell.views.data import classifier_fields, classifier_text
from kcshell.shell.views.explanations import WHILE_UNKNOWN
from kcshell.shell.views.tabulated import with_unknown


@dataclass(frozen=True, eq=False)
class CompleteReason(DiagramFormula):
    """All the reasons for a decision, as one formula. They suffice while the `unknown` features stay so."""

    unknown: tuple[str, ...] = ()


def _formula_text(formula: Formula, reply: Reply, session: Session) -> Iterator[Block]:
    yield f"the formula {reply.subject}"
    if reply.detailed:
        for model in models_in(formula):
            yield f"  about the model {session.title_of(model)}"
        if names := list(dict.fromkeys(feature.name for feature in named_features(formula))):
            yield f"  names {listing(names, MAX_ROWS)}"


def _compiled_text(compiled: Compiled | CompiledModel, reply: Reply, session: Session) -> Iterator[Block]:
    lower, upper = compiled.nodes
    if compiled.exact:
        yield f"compiled {reply.subject} exactly, to {plural(upper, 'node')}"
    else:
        under = distribution_text(compiled.under, reply, session)
        yield f"compiled {reply.subject} to within a gap of {round_up(compiled.gap)} under {under}"
        yield f"  lower diagram {plural(lower, 'node')}, upper diagram {plural(upper, 'node')}"
    if not compiled.met:
        yield NOT_MET
    if reply.detailed:
        yield f"  order {listing(compiled.order, MAX_ROWS)}"
        yield f"  a frontier of at most {plural(compiled.frontier, 'feature')}, in {compiled.backend}"


def _compiled_fields(compiled: Compiled | CompiledModel, reply: Reply, session: Session) -> Fields:
    return {
        "gap": float(compiled.gap),
        "exact": bool(compiled.exact),
        "met": bool(compiled.met),
        "nodes": {"lower": int(compiled.nodes[0]), "upper": int(compiled.nodes[1])},
        "order": compiled.order,
        "frontier": int(compiled.frontier),
        "layers": [int(width) for width in compiled.layers],
        "under": distribution_name(compiled.under, reply, session),
        "backend": compiled.backend,
    }


def _model_text(compiled: CompiledModel, reply: Reply, session: Session) -> Iterator[Block]:
    yield from _compiled_text(compiled, reply, session)
    if reply.detailed:
        yield from classifier_text(compiled.model, reply, session)


def _model_fields(compiled: CompiledModel, reply: Reply, session: Session) -> Fields:
    return classifier_fields(compiled.model, reply, session) | _compiled_fields(compiled, reply, session)


def _diagram_text(diagram: DiagramFormula, reply: Reply, _: Session) -> Iterator[Block]:
    yield f"{reply.subject}, an exact formula of {plural(diagram.nodes, 'node')}"


def _diagram_fields(diagram: DiagramFormula, reply: Reply, _: Session) -> Fields:
    assumed: Fields = {"assumptions": reply.restrictions} if reply.restrictions else {}
    return {"nodes": int(diagram.nodes), **assumed}


def _generator_text(generator: GeneratorObdd, reply: Reply, _: Session) -> Iterator[Block]:
    size = f"width {max(generator.layers, default=1):,} and {plural(sum(generator.layers), 'node')}"
    yield f"a generator within 1 ± {generator.eps:g} of the distribution of {reply.subject}, of {size}"


def _generator_fields(generator: GeneratorObdd, *_: object) -> Fields:
    order = [feature.name for feature in generator.features]
    return {
        "width": max(generator.layers, default=1),
        "layers": generator.layers,
        "order": order,
        "eps": generator.eps,
    }


register(GeneratorObdd, View("a distribution", _generator_text, _generator_fields, measure="width"))
register(Formula, View("a formula", _formula_text, lambda _, reply, __: {"formula": reply.subject}))
register(Compiled, View("a compiled formula", _compiled_text, _compiled_fields, measure="gap"))
register(CompiledModel, View("a compiled model", _model_text, _model_fields, measure="gap"))
_DIAGRAM = View("a formula", _diagram_text, _diagram_fields, measure="nodes")
register(DiagramFormula, _DIAGRAM)
register(CompleteReason, with_unknown(_DIAGRAM, WHILE_UNKNOWN))
