"""The shares of the outcomes among a set of molecules, by expectation maximisation."""

import numpy as np

from casmi_eval.ranking.confidence.outcomes import GENERATED, UNREACHED
from casmi_eval.settings import Mix
from casmi_eval.support.arrays import Array

# The model's own shares count as this many molecules. Each query tells far less than a labelled one would, so more
# flatters a batch that is mostly of class 3. Chosen with benchmarks/forecast.py.
PRIOR_MOLECULES = 2.0
_MOST_ROUNDS, _SETTLED = 300, 1e-5


def posteriors(likelihoods: Array, shares: Array) -> Array:
    """By molecule and outcome. Where no outcome is left possible, the shares."""
    joint = likelihoods * shares
    joint = np.where(joint.sum(1, keepdims=True) > 0, joint, shares)
    return joint / joint.sum(1, keepdims=True)


def inferred_shares(likelihoods: Array, prior: Array, counts: Array) -> Array:
    """A row of shares for each row of `counts`, which says how often each molecule counts. So may `prior` have."""
    shares = np.broadcast_to(prior, (len(counts), likelihoods.shape[1]))
    for _ in range(_MOST_ROUNDS):
        expected = shares * ((counts / (shares @ likelihoods.T).clip(1e-300)) @ likelihoods) + PRIOR_MOLECULES * prior
        before, shares = shares, expected / expected.sum(1, keepdims=True)
        if np.abs(shares - before).max() < _SETTLED:
            break
    return shares


def shares_of_mix(mix: Mix, usual: Array) -> Array:
    """Class 3 is split as in `usual`."""
    class3 = usual[[GENERATED, UNREACHED]]
    split = class3 / class3.sum() if class3.sum() else np.array([0.0, 1.0])
    return np.array([mix[0], mix[1], *(mix[2] * split)]) / sum(mix)


def by_class(shares: Array) -> Array:
    """The last axis, of the four outcomes, as the three classes."""
    return np.stack([shares[..., 0], shares[..., 1], shares[..., GENERATED] + shares[..., UNREACHED]], -1)
