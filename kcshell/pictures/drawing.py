"""Pictures as SVG and PNG, by matplotlib with neither a display nor the user's own settings."""

import io
import textwrap
import warnings

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from kcshell.pictures.charts import (
    MAX_BARS,
    Bars,
    Chart,
    Graph,
    Picture,
    Profile,
    Squares,
    Strips,
    Tradeoff,
    Trend,
    legible,
)
from kcshell.pictures.graph_drawing import draw_graph
from kcshell.pictures.palette import INK, MUTED, PALE, SERIES, TINT

_STYLE = {
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "svg.fonttype": "none",
    "svg.hashsalt": "kcshell",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "grid.color": PALE,
    "legend.frameon": False,
}
_WIDTH = 6.0
_MAX_PIXELS = 6000
_LABELLED_VALUES = 10

Size = tuple[float, float]


def draw(picture: Picture, format: str) -> bytes:
    """The same picture gives the same bytes. `format` is "svg" or "png"."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure()
        axes = figure.add_axes((0, 0, 1, 1))
        size = _draw_chart(axes, picture.chart)
        figure.set_size_inches(size)
        _head(axes, picture, max(size[0], _WIDTH))
        page, metadata = io.BytesIO(), {"Date": None} if format == "svg" else {}
        dpi = min(150, _MAX_PIXELS / max(size))
        figure.savefig(page, format=format, dpi=dpi, bbox_inches="tight", pad_inches=0.2, metadata=metadata)
        return page.getvalue()


def _head(axes: Axes, picture: Picture, inches: float) -> None:
    captions = (legible(text, 400) for text in picture.captions)
    lines = [line for text in captions for line in textwrap.wrap(text, int(inches * 16))]
    title = textwrap.fill(legible(picture.title, 200), int(inches * 11))
    for text, rise, colour, size in ("\n".join(lines), 8, MUTED, 9), (title, 14 + 11.5 * len(lines), INK, 12):
        axes.annotate(
            text, (0, 1), (0, rise), "axes fraction", "offset points", va="bottom", c=colour, size=size
        )


def _draw_chart(axes: Axes, chart: Chart) -> Size:
    match chart:
        case Bars():
            return _bars(axes, chart)
        case Strips():
            return _strips(axes, chart)
        case Graph():
            return draw_graph(axes, chart)
        case Profile():
            return _profile(axes, chart)
        case Tradeoff():
            return _tradeoff(axes, chart)
        case Squares():
            return _squares(axes, chart)
        case Trend():
            return _trend(axes, chart)


def _label_rows(axes: Axes, labels: list[str]) -> float:
    """Gives the height that the rows need."""
    axes.set_yticks(range(len(labels)), [legible(label, 60) for label in labels])
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return 0.28 * len(labels) + 0.2


def _legend(axes: Axes, colours: dict[str, str]) -> None:
    patches = [Patch(color=colour) for colour in colours.values()]
    axes.legend(patches, list(map(legible, colours)), loc="upper left", bbox_to_anchor=(1.02, 1))


def _bars(axes: Axes, chart: Bars) -> Size:
    series = dict.fromkeys(bar.series for bar in chart.bars)
    colours = {name: SERIES[i % len(SERIES)] for i, name in enumerate(series)}
    for row, bar in enumerate(chart.bars):
        axes.barh(row, bar.lower, 0.7, color=colours[bar.series])
        if bar.upper > bar.lower:
            axes.barh(row, bar.upper - bar.lower, 0.7, bar.lower, color=colours[bar.series], alpha=0.35)
        axes.annotate(bar.text, (max(bar.upper, 0), row), (4, 0), textcoords="offset points", va="center")
    low = min([0, *(bar.lower for bar in chart.bars)])
    high = max([chart.scale, *(bar.upper for bar in chart.bars)])
    span = high - low or 1
    axes.set_xlim(low * 1.05, high + span * 0.03 if chart.scale else high + span * 0.15)
    axes.set_xlabel(legible(chart.axis, 90))
    axes.axvline(0, color=MUTED, lw=0.8)
    axes.grid(axis="x")
    if len(colours) > 1:
        _legend(axes, colours)
    return _WIDTH, _label_rows(axes, [bar.label for bar in chart.bars])


def _strips(axes: Axes, chart: Strips) -> Size:
    for row, strip in enumerate(chart.strips):
        count = len(strip.values)
        for i, (value, allowed) in enumerate(zip(strip.values, strip.allowed, strict=True)):
            fill, ink = (SERIES[0], "white") if i == strip.own else (TINT if allowed else PALE, INK)
            cell = Rectangle(
                (i / count, row - 0.42), 1 / count, 0.84, fc=fill, ec="white", lw=min(1, 30 / count)
            )
            axes.add_artist(cell)
            if count <= _LABELLED_VALUES:
                text = legible(value, 110 // count)
                axes.text((i + 0.5) / count, row, text, ha="center", va="center", color=ink, size=8)
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)
    if chart.strips:
        _legend(axes, {"this input": SERIES[0], "also suffices": TINT, "outside the reason": PALE})
    return 7.5, _label_rows(axes, [strip.label for strip in chart.strips])


def _profile(axes: Axes, chart: Profile) -> Size:
    count = len(chart.features)
    for (name, widths), colour in zip(chart.widths, SERIES, strict=False):
        edges = [level - 0.5 for level in range(count + 1)]
        axes.stairs(widths, edges, color=colour, fill=True, alpha=0.15)
        axes.stairs(widths, edges, color=colour, label=name, lw=1 if count < 200 else 0.4)
    levels = range(0, count, count // MAX_BARS + 1)
    names = [legible(chart.features[level], 28) for level in levels]
    axes.set_xticks(levels, names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlabel=f"the {count:,} features, in the diagram's order", ylabel="nodes")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return _finish_curves(axes)


def _tradeoff(axes: Axes, chart: Tradeoff) -> Size:
    gaps = [step.gap for step in chart.steps]
    axes.plot(gaps, [step.upper for step in chart.steps], "o-", color=SERIES[0], label="upper")
    axes.plot(gaps, [step.lower for step in chart.steps], "s--", color=SERIES[1], label="lower", mfc="none")
    least = min(filter(None, gaps), default=0.1)
    axes.set_xscale("symlog", linthresh=10.0 ** int(f"{least:e}".partition("e")[2]), linscale=0.5)
    axes.xaxis.set_major_formatter(lambda gap, _: f"{gap:g}" if gap else "exact")
    axes.set_xlim(1, -least / 30 if 0 in gaps else least / 2)
    sizes = [size for step in chart.steps for size in (step.lower, step.upper)]
    if max(sizes) > 30 * min(sizes) > 0:
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, max(sizes) * 1.1 + 1)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="gap: the probability between the lower and upper diagrams", ylabel="nodes in dd")
    return _finish_curves(axes)


def _squares(whole: Axes, chart: Squares) -> Size:
    whole.set_axis_off()
    count = len(chart.squares)
    for i, square in enumerate(chart.squares):
        axes = whole.inset_axes((i / count, 0, 0.8 / count, 0.9))
        axes.plot([0, 1], [0, 1], "--", color=MUTED, lw=0.8)
        lines = []
        for curve, colour in zip(square.curves, SERIES, strict=False):
            xs, ys = zip(*curve.points, strict=True)
            lines += axes.plot(xs, ys, color=colour, clip_on=False)
            if curve.sizes:
                areas = [6 + 150 * size / max(curve.sizes) for size in curve.sizes]
                axes.scatter(xs, ys, areas, color=colour, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=legible(square.x, 50), ylabel=legible(square.y, 50))
        axes.set_title(legible(square.heading, 50), loc="left", size=10)
        axes.grid()
        if len(lines) > 1:
            axes.legend(lines, [legible(curve.name, 24) for curve in square.curves], loc="lower right")
    return 3.9 * count, 3.45


def _trend(axes: Axes, chart: Trend) -> Size:
    placed = sorted(((s.at, s) for s in chart.scores if s.at is not None), key=lambda pair: pair[0])
    xs, scores = zip(*(placed or enumerate(chart.scores)), strict=True)
    axes.plot(xs, [score.value for score in scores], "o-" if placed else "o", color=SERIES[0])
    axes.vlines(xs, [score.lower for score in scores], [score.upper for score in scores], SERIES[0])
    axes.set_xticks(xs, [legible(score.label, 16) for score in scores])
    for level in (score for score in chart.scores if placed and score.at is None):
        axes.axhline(level.value, ls="--", color=SERIES[1])
        axes.axhspan(level.lower, level.upper, color=SERIES[1], alpha=0.1, lw=0)
        place = (1.01, level.value)
        axes.annotate(legible(level.label), place, xycoords=("axes fraction", "data"), va="center")
    axes.set(xlabel=legible(chart.x, 90), ylabel=chart.y)
    axes.use_sticky_edges = False
    axes.grid(axis="y")
    return _WIDTH, 3.2


def _finish_curves(axes: Axes) -> Size:
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y")
    if len(axes.get_legend_handles_labels()[1]) > 1:
        axes.legend()
    return 7.0, 3.2
