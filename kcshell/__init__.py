"""Reasoning, with proof, about Bayesian network classifiers. See docs/python.md.

>>> import kcshell as kc
>>> m = kc.learn({"sky": ["sun", "sun", "rain", "rain"], "go": ["yes", "yes", "no", "no"]}, "go")
>>> bool(kc.equiv(kc.decides(m, "yes"), kc.feature(m, "sky") == "sun"))
True
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kcshell.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        """The API is imported on first use, so that the command starts quickly."""
        if (name.startswith("_") and name != "__all__") or find_spec(f"kcshell.{name}"):
            raise AttributeError(name)
        return getattr(import_module("kcshell.public"), name)

    def __dir__() -> list[str]:
        return import_module("kcshell.public").__all__
