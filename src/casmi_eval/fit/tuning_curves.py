"""TRANSITIONAL: import these from `fit.trials` and `fit.threshold`."""

from casmi_eval.fit.threshold import threshold_curve  # noqa: F401
from casmi_eval.fit.trials import Trials, pool_curves, pool_trials, routed  # noqa: F401
