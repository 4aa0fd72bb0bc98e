"""The methods for a formula that is no small union of cells, such as one with a quantifier: compile it.

A path of a lower diagram is a witness, and an upper diagram with no path in the box proves absence.
"""

from kcshell.arrays import Ints
from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.compiler.building.approximation import first_price
from kcshell.compiler.diagram import Diagram
from kcshell.compiler.max_plus import Paths
from kcshell.compiler.trellis import build_trellis
from kcshell.reasoning.encoding.cells import Cell
from kcshell.reasoning.formulas import TRUE
from kcshell.reasoning.solving.bounds import Bounder
from kcshell.reasoning.solving.compiled_cases import DD
from kcshell.reasoning.solving.counting.exact import CHEAP_NODES
from kcshell.reasoning.solving.searches.protocol import NEVER, Result
from kcshell.reasoning.solving.searches.questions import ALWAYS, PathResult, Question

_REFINEMENTS = 4


class CompiledSides:
    """The diagrams are there already, if the formula holds compiled values."""

    name = DD

    def cost(self, question: Question, done: int) -> float:
        return 0.5 if question.goal.compiled and not done else NEVER

    def step(self, question: Question, done: int, budget: Budget) -> PathResult | None:
        assert question.goal.compiled
        return question.goal.compiled.search(question.box, budget)


class ExactDiagramSearch:
    """The formula's own diagram, of as many nodes as the memory allows."""

    name, passes = "exact-diagram", 1e7

    def cost(self, question: Question, done: int) -> float:
        return self.passes if _applies(question) else NEVER

    def most_nodes(self, budget: Budget) -> float:
        return budget.memory / 100

    def step(self, question: Question, done: int, budget: Budget) -> PathResult | None:
        diagram = question.goal.problem.exact(question.goal.formula, self.most_nodes(budget), budget)
        return _between(diagram, diagram, question, budget)


class SmallDiagramSearch(ExactDiagramSearch):
    """The same, given up early, before approximations are tried."""

    name, passes = "small-diagram", 1e2

    def most_nodes(self, budget: Budget) -> float:
        return CHEAP_NODES


class BoundingDiagrams:
    """Lower and upper diagrams, whose gap is ten times smaller at each step."""

    name = "bounding-diagrams"

    def cost(self, question: Question, done: int) -> float:
        return 1e3 * 10.0**done if done < _REFINEMENTS and _applies(question) else NEVER

    def step(self, question: Question, done: int, budget: Budget) -> PathResult | None:
        problem = question.goal.problem
        bounder = Bounder(problem, question.goal.formula, TRUE, problem.log_mass(logic.TRUE, budget), 16)
        lower, upper = bounder.additive(first_price(len(problem.layout), 0.1**done), 1, budget).diagrams(
            budget
        )
        return _between(lower, upper, question, budget)


def _applies(question: Question) -> bool:
    goal = question.goal
    return not (goal.loose or (goal.has_cells and goal.cells_suffice))


def _between(lower: Diagram, upper: Diagram, question: Question, budget: Budget) -> PathResult | None:
    """An exact diagram becomes the formula's one cell, so that later questions need only a sweep."""
    if lower is upper:
        question.goal.use([Cell((), lower)])
    if (path := _path_in(upper, question, budget)) is None:
        return Result()
    path = path if lower is upper else _path_in(lower, question, budget)
    return None if path is None else Result(path)


def _path_in(diagram: Diagram, question: Question, budget: Budget) -> Ints | None:
    if not diagram.root:
        return None
    if (goal := question.goal).has_cells:
        paths = goal.paths(ALWAYS, diagram, budget)
    else:
        paths = Paths(build_trellis(goal.problem.layout, ALWAYS, budget, guard=diagram))
    return paths.greatest(paths.weights[0], question.box)[1]
