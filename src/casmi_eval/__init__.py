"""Identify molecules from MS/MS spectra, and measure how good a method is and why it fails.

The names in `__all__` are the Python API; `docs/reference/python.md` describes it. Each is imported at its first
use, since every step of the pipeline starts a process that imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "InputError",
    "Predictor",
    "RecallLevelMetric",
    "diff",
    "evaluate",
    "judgement_pool",
    "metrics",
    "predict",
    "score",
]

if TYPE_CHECKING:
    from casmi_eval.api import diff, evaluate, predict, score
    from casmi_eval.comparison.run_metrics import judgement_pool, metrics
    from casmi_eval.measures.recall_level import RecallLevelMetric
    from casmi_eval.predictor.predictor import Predictor
    from casmi_eval.support.errors import InputError
else:
    _MODULES = {
        **dict.fromkeys(("diff", "evaluate", "predict", "score"), "api"),
        **dict.fromkeys(("judgement_pool", "metrics"), "comparison.run_metrics"),
        "InputError": "support.errors",
        "Predictor": "predictor.predictor",
        "RecallLevelMetric": "measures.recall_level",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
