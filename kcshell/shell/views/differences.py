"""How often two models or formulas disagree, and where."""

from collections.abc import Iterator

from kcshell.reasoning.results import Difference
from kcshell.shell.output.blocks import Block, Grid, Hinted
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import probability_fields, probability_text, witness_fields, witness_text
from kcshell.shell.views.base import Fields, View, excerpt, register
from kcshell.shell.views.conditions import (
    conditions_fields,
    is_long,
    rule_lines,
    rules_fields,
    spell_conditions,
)


def _difference_text(difference: Difference, reply: Reply, session: Session) -> Iterator[Block]:
    yield from probability_text(difference, reply, session)
    if swaps := difference.swaps:
        yield "  who is swapped" + (":" if swaps[0].exact else " (estimated from samples):")
        header = ["from", "to", "share of all", *([] if swaps[0].rows is None else ["rows"])]
        cells = [[s.before, s.after, f"{100 * s.share:.3g}%", f"{s.rows or 0:,}"] for s in swaps]
        yield from excerpt(header, len(cells), lambda i: cells[i][: len(header)])
    if difference.regions:
        yield "  they disagree most here" + (
            ":" if difference.regions[0].exact else " (estimated from samples):"
        )
        rows = [
            [spell_conditions(r.conditions), f"{r.share:.0%}", f"{r.rate:.0%}"] for r in difference.regions
        ]
        yield Grid(["region", "share of all disagreements", "rate of disagreement there"], rows)
    rules = [rule.conditions for rule in difference.rules]
    if any(map(is_long, rules)) and not reply.detailed:
        size = f"{plural(len(rules), 'rule')} of up to {plural(max(map(len, rules)), 'condition')}"
        yield Hinted(f"  they differ on every input of {size}", "; `show` lists them")
    elif rules:
        yield "  they differ on every input of these rules:"
        for rule in rules:
            yield from rule_lines(rule, "    ")
    yield from witness_text(difference.witnesses, session)


def _difference_fields(difference: Difference, reply: Reply, session: Session) -> Fields:
    regions = [
        conditions_fields(r.conditions) | {"share": r.share, "rate": r.rate, "exact": r.exact}
        for r in difference.regions
    ]
    return {
        **probability_fields(difference, reply, session),
        **rules_fields("rules", difference.rules),
        "swaps": [
            {"from": s.before, "to": s.after, "share": s.share, "exact": s.exact, "rows": s.rows}
            for s in difference.swaps
        ],
        "regions": regions,
        **witness_fields(difference.witnesses),
    }


register(Difference, View("a probability", _difference_text, _difference_fields))
