"""What a picture shows. These records hold only text and numbers, never the value that was plotted."""

from dataclasses import dataclass
from typing import NamedTuple

from kcshell.display import Displayed

MAX_BARS = 30
MAX_NODES = 40


class Bar(NamedTuple):
    """The value lies between `lower` and `upper`, and `text` spells it. A series shares one colour."""

    label: str
    lower: float
    upper: float
    text: str
    series: str = ""


class Bars(NamedTuple):
    """Bars from zero. The axis reaches at least `scale`."""

    heading: str
    axis: str
    bars: tuple[Bar, ...]
    scale: float = 0.0


class Strip(NamedTuple):
    """A feature's `values`, of which a reason allows some. `own` is the position of the instance's."""

    label: str
    values: tuple[str, ...]
    allowed: tuple[bool, ...]
    own: int | None


class Strips(NamedTuple):
    strips: tuple[Strip, ...]


class Link(NamedTuple):
    """An edge between two positions in a graph's `labels`."""

    source: int
    target: int
    label: str = ""


class Graph(NamedTuple):
    """A DAG whose edges all lead to a higher rank. `mark` says what the `marked` nodes are."""

    labels: tuple[str, ...]
    ranks: tuple[int, ...]
    links: tuple[Link, ...]
    marked: frozenset[int]
    mark: str = ""


class Profile(NamedTuple):
    """For each named diagram, the number of its nodes that test each of the `features`."""

    features: tuple[str, ...]
    widths: tuple[tuple[str, tuple[int, ...]], ...]


class TradeoffPoint(NamedTuple):
    """One compilation: the gap asked for and the gap reached, and the nodes of its two diagrams."""

    eps: float
    gap: float
    lower: int
    upper: int


class Tradeoff(NamedTuple):
    steps: tuple[TradeoffPoint, ...]


class Curve(NamedTuple):
    """Points (x, y), joined by lines. If they have `sizes`, each is marked and stands for so many rows."""

    name: str
    points: tuple[tuple[float, float], ...]
    sizes: tuple[int, ...] = ()


class Square(NamedTuple):
    """Curves in the unit square, beside its diagonal."""

    heading: str
    x: str
    y: str
    curves: tuple[Curve, ...]


class Squares(NamedTuple):
    squares: tuple[Square, ...]


class Score(NamedTuple):
    """An answer's figure, and the ends of its interval. `at` is the number that its label spells, if any."""

    label: str
    at: float | None
    value: float
    lower: float
    upper: float


class Trend(NamedTuple):
    """One measure of several answers. Those `at` numbers are joined, and any others are then levels."""

    x: str
    y: str
    scores: tuple[Score, ...]


Chart = Bars | Strips | Graph | Profile | Tradeoff | Squares | Trend


@dataclass(frozen=True)
class Picture(Displayed):
    """`captions` say how to read the chart and what it leaves out. `file` is where it was saved."""

    title: str
    chart: Chart
    captions: tuple[str, ...] = ()
    met: bool = True
    file: str | None = None


def legible(text: str, width: int = 40) -> str:
    r"""At most `width` characters, with escapes for those that cannot be drawn.

    A long text loses its middle, since similar names tend to differ at an end.

    >>> legible("a\tb"), legible("question-number-17", 11)
    ('a\\tb', 'quest…er-17')
    """
    shown = "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)
    return shown if len(shown) <= width else f"{shown[: width // 2]}…{shown[-((width - 1) // 2) :]}"
