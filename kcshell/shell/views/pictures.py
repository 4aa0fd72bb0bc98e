"""Pictures in the terminal."""

import sys
from collections.abc import Iterator

import numpy as np

from kcshell.pictures.charts import (
    Bars,
    Chart,
    Graph,
    Picture,
    Profile,
    Square,
    Squares,
    Strips,
    Tradeoff,
    Trend,
    legible,
)
from kcshell.shell.output.blocks import Block, Grid
from kcshell.shell.output.numbers import round_up
from kcshell.shell.views.base import Fields, View, register

_CELLS = 28
_PROFILE_ROWS = 24


def _shades() -> list[str]:
    """Solid, light and empty, in characters that standard output can spell."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return list("█░·" if encoding.lower().startswith("utf") else "#+.")


def _bar(lower: float, upper: float, low: float, high: float) -> str:
    """From zero to `lower`, and lighter on to `upper`, on an axis from `low` to `high`."""
    solid, light, _ = _shades()
    zero, near, far = (round((x - low) / (high - low or 1) * _CELLS) for x in (0, lower, upper))
    return " " * min(zero, near) + solid * abs(near - zero) + light * (far - near)


def _bars(chart: Bars) -> Grid:
    low = min([0, *(bar.lower for bar in chart.bars)])
    high = max([chart.scale, *(bar.upper for bar in chart.bars)])
    rows = [[legible(bar.label), bar.text, _bar(bar.lower, bar.upper, low, high)] for bar in chart.bars]
    return Grid([chart.heading, chart.axis, ""], rows)


def _strips(chart: Strips) -> Iterator[Block]:
    own, also, other = _shades()
    rows = []
    for strip in chart.strips:
        cells = enumerate(strip.allowed)
        shades = "".join(own if i == strip.own else also if ok else other for i, ok in cells)
        value = "" if strip.own is None else strip.values[strip.own]
        rows.append([strip.label, value, shades if len(shades) <= 2 * _CELLS else ""])
    if rows:
        yield Grid(["condition", "this input", "values"], rows)
        yield f"  {own} this input   {also} also suffices   {other} outside the reason"


def _outline(graph: Graph) -> Iterator[Block]:
    """A tree of the edges. A node that is reached again is not opened again."""
    leaving = [[link for link in graph.links if link.source == node] for node in range(len(graph.labels))]
    labelled, numbers = any(link.label for link in graph.links), dict[int, int]()
    targets = [link.target for link in graph.links]

    def lines(node: int, indent: str, lead: str) -> Iterator[str]:
        name = legible(graph.labels[node]) + (
            f" [{graph.mark}]" if graph.mark and node in graph.marked else ""
        )
        seen = node in numbers
        if leaving[node] and targets.count(node) > 1:
            number = numbers.setdefault(node, len(numbers) + 1)
            name += (f" #{number}" if labelled else "") + (" (see above)" if seen else "")
        yield indent + lead + name
        for link in [] if seen else leaving[node]:
            lead = f"{legible(link.label, 60)} -> " if link.label else "-> "
            yield from lines(link.target, indent + "  ", lead)

    for root in range(len(graph.labels)):
        if root not in targets:
            yield from lines(root, "  ", "")


def _profile(chart: Profile) -> Grid:
    """Many levels share a row, which shows the widest of them."""
    stride = len(chart.features) // (_PROFILE_ROWS + 1) + 1
    high, rows = max(max(widths, default=0) for _, widths in chart.widths), []
    for level in range(0, len(chart.features), stride):
        sizes = [max(widths[level : level + stride]) for _, widths in chart.widths]
        bar = _bar(min(sizes), max(sizes), 0, high)
        rows.append([legible(chart.features[level]), *(f"{size:,}" for size in sizes), bar])
    heading = "feature" if stride == 1 else f"widest of {stride} levels from"
    return Grid([heading, *(name for name, _ in chart.widths), ""], rows)


def _tradeoff(chart: Tradeoff) -> Grid:
    high, rows = max(max(step.lower, step.upper) for step in chart.steps), []
    for eps, gap, lower, upper in chart.steps:
        bar = _bar(min(lower, upper), max(lower, upper), 0, high)
        rows.append([f"{eps:g}", round_up(gap), f"{lower:,}", f"{upper:,}", bar])
    return Grid(["eps", "gap", "lower nodes", "upper nodes", ""], rows)


def _square(square: Square) -> Iterator[Block]:
    """A curve without sizes is read off at each tenth."""
    for curve in square.curves:
        name = f": {legible(curve.name)}" if len(square.curves) > 1 else ""
        yield f"  {legible(square.heading, 80)}{name}"
        xs, ys = np.transpose(curve.points)
        if not curve.sizes:
            xs, ys = (tenths := np.arange(10) / 10), np.interp(tenths, xs, ys)
        sizes = [[f"{size:,}"] for size in curve.sizes] or [[]] * len(xs)
        rows = [[f"{x:.2f}", f"{y:.2f}", *n, _bar(y, y, 0, 1)] for x, y, n in zip(xs, ys, sizes, strict=True)]
        yield Grid([square.x, square.y, *(["rows"] if curve.sizes else []), ""], rows)


def _trend(chart: Trend) -> Grid:
    """The bars start a little below the least figure, since log-likelihoods have no natural zero."""
    low, high = min(score.lower for score in chart.scores), max(score.upper for score in chart.scores)
    low -= (high - low) / 10 or 1
    rows = [
        [legible(label), f"{value:.5g}", _bar(lower - low, upper - low, 0, high - low)]
        for label, _, value, lower, upper in chart.scores
    ]
    return Grid([legible(chart.x), chart.y, f"from {low:.4g}"], rows)


def _chart(chart: Chart) -> Iterator[Block]:
    match chart:
        case Bars():
            yield _bars(chart)
        case Strips():
            yield from _strips(chart)
        case Graph():
            yield from _outline(chart)
        case Profile():
            yield _profile(chart)
        case Tradeoff():
            yield _tradeoff(chart)
        case Trend():
            yield _trend(chart)
        case Squares():
            yield from (block for square in chart.squares for block in _square(square))


def _text(picture: Picture, *_: object) -> Iterator[Block]:
    if picture.file:
        yield f"saved the picture to {picture.file}"
        if not picture.met:
            yield "  the budget ran out first; its caption says what that cost"
        return
    yield picture.title
    yield from (f"  {caption}" for caption in picture.captions)
    yield from _chart(picture.chart)


def _plain(part: object) -> object:
    if hasattr(part, "_asdict"):
        return {name: _plain(field) for name, field in part._asdict().items()}
    if isinstance(part, frozenset):
        return sorted(part)
    return list(map(_plain, part)) if isinstance(part, tuple) else part


def _fields(picture: Picture, *_: object) -> Fields:
    kind = type(picture.chart).__name__.lower()
    return vars(picture) | {"kind": kind, "chart": _plain(picture.chart), "met": bool(picture.met)}


register(Picture, View("a picture", _text, _fields))
