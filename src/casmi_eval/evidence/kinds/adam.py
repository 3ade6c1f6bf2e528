"""One step of the Adam optimiser, in place."""

import numpy as np

from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import compiler

kernel = compiler(error_model="numpy", fastmath=True)


@kernel
def step_adam(weights: Array, gradient: Array, mean: Array, square: Array, rate: float) -> None:
    for place in range(len(weights)):
        mean[place] += np.float32(0.1) * (gradient[place] - mean[place])
        square[place] += np.float32(0.01) * (gradient[place] * gradient[place] - square[place])
        weights[place] -= np.float32(rate) * mean[place] / (np.sqrt(square[place]) + np.float32(1e-6))
