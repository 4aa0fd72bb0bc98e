"""Reasoning, with proof, about Bayesian network classifiers. See docs/python.md.

>>> import kcshell as kc
>>> m = kc.learn({"sky": ["sun", "sun", "rain", "rain"], "go": ["yes", "yes", "no", "no"]}, "go")
>>> bool(kc.equiv(kc.decides(m, "yes"), kc.feature(m, "sky") == "sun"))
True
"""

# ruff: noqa: F403
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # at run time, `public` collects these from their declarations
    from kcshell.models.likelihood import Likelihood as Likelihood
    from kcshell.public import *
    from kcshell.reasoning.auditing.attributions import *
    from kcshell.reasoning.auditing.results import *
    from kcshell.reasoning.compiled import *
    from kcshell.reasoning.explaining.recourse_results import *
    from kcshell.reasoning.queries.inference_results import *
    from kcshell.reasoning.queries.same_decision import SameDecision as SameDecision
    from kcshell.reasoning.results import *
    from kcshell.shell.commands.attributions import *
    from kcshell.shell.commands.changing import *
    from kcshell.shell.commands.compiling import *
    from kcshell.shell.commands.explaining import *
    from kcshell.shell.commands.fairness import *
    from kcshell.shell.commands.inference import *
    from kcshell.shell.commands.inputs import *
    from kcshell.shell.commands.models import *
    from kcshell.shell.commands.pictures import *
    from kcshell.shell.commands.predicting import *
    from kcshell.shell.commands.properties import *
    from kcshell.shell.commands.queries import *
    from kcshell.shell.commands.same_decision import *
    from kcshell.shell.commands.structure_learning import *
    from kcshell.shell.commands.structure_posterior import *
    from kcshell.structures.equivalence import StructureDifference as StructureDifference
    from kcshell.structures.optimum.learnt import *
    from kcshell.structures.posterior.averaging import *
else:

    def __getattr__(name: str) -> Any:
        """The API is imported on first use, so that the command starts quickly."""
        if (name.startswith("_") and name != "__all__") or find_spec(f"kcshell.{name}"):
            raise AttributeError(name)
        return globals().setdefault(name, getattr(import_module("kcshell.public"), name))

    def __dir__() -> list[str]:
        return import_module("kcshell.public").__all__
