"""The cheapest path of a trellis whose sums are all at least zero: a constrained shortest path.

It is NP-hard, as knapsack is. This is depth-first branch and bound, under the exact max-plus bound of each
sum and under Lagrangian bounds on the cost (Handler and Zang, 1980). Those are in floating point, with a
margin for its rounding, and only cut branches. Costs and sums are compared as integers.
"""

import math

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.compiler.max_plus import NOTHING, then
from kcshell.compiler.primitives import plus
from kcshell.jit import kernel
from kcshell.models.sums import FAR, SURE

_MULTIPLIERS, _ASCENTS = 8, 200


@kernel
def _reached(levels: Ints, targets: Indices, box: Bools) -> tuple[Ints, Ints]:
    """The blocks that the box reaches, as nodes in the order of their levels.

    Node i has the arcs from `firsts[i]` to `firsts[i + 1]`. An arc is (edge, slot of its value, head).
    """
    nodes, blocks = np.zeros(levels[-1, 0], np.int64), np.zeros(levels[-1, 0], np.int64)
    firsts, arcs = np.empty(len(nodes) + 1, np.int64), np.empty((len(targets), 3), np.int64)
    begun, found, count = 0, 1, 0
    for level in range(len(levels) - 2):
        arity, slot, end = levels[level, 2], levels[level, 3], found
        for node in range(begun, end):
            firsts[node] = count
            for value in range(arity):
                edge = levels[level, 1] + blocks[node] * arity + value
                if box[slot + value] and targets[edge] >= 0:
                    head = levels[level + 1, 0] + targets[edge]
                    if nodes[head] == 0:
                        nodes[head], blocks[found] = found, targets[edge]
                        found += 1
                    arcs[count, 0], arcs[count, 1], arcs[count, 2] = edge, slot + value, nodes[head]
                    count += 1
        begun = end
    if begun == found:  # the bottom is out of reach
        count = found = 0
    firsts[begun] = firsts[found] = count
    return firsts[: found + 1], arcs[:count]


@kernel
def _relaxed(weight: int, depth: int) -> float:
    """A finite stand-in for an infinity, such that a sum which is at least zero stays so."""
    return float(FAR) * (depth + 2) if weight >= FAR else float(max(weight, -FAR))


@kernel
def _sweep(
    firsts: Ints, arcs: Ints, costs: Ints, gains: Floats, price: float, least: Floats
) -> tuple[float, float]:
    """Set each node's `least` future cost less `price` times its gain. Returns the top's cost and gain."""
    spent, gained = np.zeros(len(least)), np.zeros(len(least))
    least[-1] = 0
    for node in range(len(least) - 2, -1, -1):
        least[node] = np.inf
        for arc in range(firsts[node], firsts[node + 1]):
            cost, head = costs[arcs[arc, 1]], arcs[arc, 2]
            total = cost - price * gains[arc] + least[head]
            if total < least[node]:
                least[node], spent[node], gained[node] = total, cost + spent[head], gains[arc] + gained[head]
    return spent[0], gained[0]


@kernel
def _lagrangians(
    firsts: Ints, arcs: Ints, costs: Ints, gains: Floats, start: Floats, depth: int
) -> tuple[Ints, Floats, Floats]:
    """For each bound, its sum j, its price, and a table that holds the margin.

    From a node at which sum j stands at s, a path that ends at zero or more costs table[node] - price * s
    or more. The prices are those of the cutting-plane method, between a failing and a passing path.
    """
    size = 1 + _MULTIPLIERS * len(start)
    which, prices, tables = np.zeros(size, np.int64), np.zeros(size), np.empty((size, len(firsts) - 1))
    count, dearest = 0, (depth + 1.0) * costs.max()
    for j in range(len(start)):
        low_cost, low_gain = _sweep(firsts, arcs, costs, gains[j], 0.0, tables[0])
        count = max(count, 1)
        if start[j] + low_gain >= 0:
            continue
        high_cost, high_gain = _sweep(firsts, arcs, costs, gains[j], 1e30, tables[count])
        extent = abs(start[j]) + depth * np.abs(gains[j]).max()
        for _ in range(_MULTIPLIERS):
            if high_cost <= low_cost or high_gain <= low_gain:
                break
            price = (high_cost - low_cost) / (high_gain - low_gain)
            which[count], prices[count] = j, price
            cost, gain = _sweep(firsts, arcs, costs, gains[j], price, tables[count])
            tables[count] -= 1e-15 * (depth + 4) * (dearest + price * extent)
            count += 1
            if gain in (low_gain, high_gain):
                break
            if start[j] + gain >= 0:
                high_cost, high_gain = cost, gain
            else:
                low_cost, low_gain = cost, gain
    tables[0] -= 1e-15 * (depth + 4) * dearest
    return which[:count], prices[:count], tables[:count]


@kernel
def _surrogate(firsts: Ints, arcs: Ints, costs: Ints, gains: Floats, start: Floats, depth: int) -> None:
    """Make the last sum a weighted total of the others, which is at least zero wherever they all are.

    The weights are Lagrange multipliers, found by subgradient ascent with Polyak's steps.
    """
    sums, least = len(start) - 1, np.empty(len(firsts) - 1)
    prices, best, highest, pace = np.zeros(sums), np.zeros(sums), -np.inf, 1.0
    for ascent in range(_ASCENTS + 1):
        if ascent == _ASCENTS:
            prices = best
        gains[sums], start[sums] = 0, 0
        for j in range(sums):
            if prices[j] > 0:
                start[sums] += prices[j] * start[j]
                for arc in range(len(arcs)):
                    gains[sums, arc] += prices[j] * gains[j, arc]
        _sweep(firsts, arcs, costs, gains[sums], 1.0, least)
        bound, node, totals = least[0] - start[sums], 0, start[:sums].copy()
        if bound > highest:
            best, highest = prices.copy(), bound
        else:
            pace *= 0.97
        while node < len(least) - 1:
            chosen, lowest = firsts[node], np.inf
            for arc in range(firsts[node], firsts[node + 1]):
                total = costs[arcs[arc, 1]] - gains[sums, arc] + least[arcs[arc, 2]]
                if total < lowest:
                    chosen, lowest = arc, total
            totals += gains[:sums, chosen]
            node = arcs[chosen, 2]
        totals[(prices == 0) & (totals > 0)] = 0
        if ascent < _ASCENTS and totals.any():
            step = pace * (highest - bound + 0.1 * highest + 0.1 * costs.max()) / (totals**2).sum()
            prices = np.maximum(prices - step * totals, 0)
    for j in range(sums):  # the margin for rounding
        start[sums] += 1e-15 * (sums + 4) * best[j] * (abs(start[j]) + depth * np.abs(gains[j]).max())


@kernel
def cheapest_path(
    levels: Ints,
    targets: Indices,
    weights: Ints,
    start: Ints,
    box: Bools,
    costs: Ints,
    limit: int,
    effort: int,
) -> tuple[Ints, int, bool]:
    """The cheapest path in the box that costs less than `limit`, its cost, and whether that is proved.

    The cost is `limit` if none was found. `costs` are by slot, and not negative. The search stops after about
    `effort` steps. If those allow, several sums get a joint bound too.
    """
    depth, sums = len(levels) - 2, len(start)
    path, (firsts, arcs) = np.zeros(depth, np.int64), _reached(levels, targets, box)
    if not len(arcs):
        return path, limit, True
    rows = sums + (sums > 1 and effort >= _ASCENTS * sums * len(arcs))
    most, gains, unit = np.zeros((len(firsts) - 1, sums), np.int64), np.empty((rows, len(arcs))), 0
    for node in range(len(most) - 2, -1, -1):
        most[node] = NOTHING
        for arc in range(firsts[node], firsts[node + 1]):
            for j in range(sums):
                weight = weights[arcs[arc, 0], j]
                most[node, j] = max(most[node, j], then(weight, most[arcs[arc, 2], j]))
                gains[j, arc] = _relaxed(weight, depth)
    # The state on arriving at each level: the node, the cost, and the sums both exact and relaxed.
    at, spent = np.zeros(depth + 1, np.int64), np.zeros(depth + 1, np.int64)
    exact, rough = np.empty((depth + 1, sums), np.int64), np.empty((depth + 1, rows))
    for j in range(sums):
        if then(start[j], most[0, j]) < 0:
            return path, limit, True
        exact[0, j], rough[0, j] = start[j], _relaxed(start[j], depth)
    for slot in range(len(box)):
        if box[slot]:
            unit = math.gcd(unit, costs[slot])
    if rows > sums:
        _surrogate(firsts, arcs, costs, gains, rough[0], depth)
    which, prices, tables = _lagrangians(firsts, arcs, costs, gains, rough[0], depth)
    bounds, taken = np.empty(len(arcs)), np.zeros(depth, np.int64)  # an arc's bound is infinite once tried
    level, fresh, target = 0, True, limit - 1
    while level >= 0:
        if effort < 0:
            return path, limit, False
        chosen, lowest = -1, np.inf
        for arc in range(firsts[at[level]], firsts[at[level] + 1]):
            if fresh:
                effort -= sums + len(prices)
                head, cost, bound = arcs[arc, 2], spent[level] + costs[arcs[arc, 1]], 0.0
                for j in range(sums):
                    if then(plus(exact[level, j], weights[arcs[arc, 0], j]), most[head, j]) < 0:
                        bound = np.inf
                for i in range(len(prices)):
                    gain = rough[level, which[i]] + gains[which[i], arc]
                    bound = max(bound, cost + tables[i, head] - prices[i] * gain)
                bounds[arc] = bound
            if bounds[arc] < lowest and spent[level] + costs[arcs[arc, 1]] <= target:
                chosen, lowest = arc, bounds[arc]
        if lowest > target:
            level, fresh = level - 1, False
            continue
        bounds[chosen], taken[level] = np.inf, arcs[chosen, 1] - levels[level, 3]
        at[level + 1], spent[level + 1] = arcs[chosen, 2], spent[level] + costs[arcs[chosen, 1]]
        for j in range(sums):
            exact[level + 1, j] = plus(exact[level, j], weights[arcs[chosen, 0], j])
        for j in range(rows):
            rough[level + 1, j] = rough[level, j] + gains[j, chosen]
        fresh = level + 1 < depth
        if fresh:
            level += 1
        else:
            path, limit = taken.copy(), spent[depth]
            target = limit - max(unit, 1)
    return path, limit, True


@kernel
def always_holds(levels: Ints, targets: Indices, weights: Ints, start: Ints, box: Bools) -> bool:
    """Whether every input of the box is a path whose sums are all at least zero."""
    least = np.full((levels[-1, 0], len(start)), SURE + 1, np.int64)
    least[0] = start
    for level in range(len(levels) - 2):
        first, arity, end = levels[level, 0], levels[level, 2], levels[level + 1, 0]
        for block in range(first, end):
            for value in range(arity if least[block, 0] <= SURE else 0):
                if box[levels[level, 3] + value]:
                    edge = levels[level, 1] + (block - first) * arity + value
                    if targets[edge] < 0:
                        return False
                    for j in range(len(start)):
                        head = end + targets[edge]
                        least[head, j] = min(least[head, j], plus(least[block, j], weights[edge, j]))
    return bool(least[-1].min() >= 0)
