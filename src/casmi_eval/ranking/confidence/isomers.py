"""Isomers that a spectrum cannot separate, and the probability that they share.

Two candidates are inseparable if collision breaks them into the same pieces, they explain as much of the peaks, and the
library does not show them to differ. What still sets one above the other is mostly that it is the better known.
A lipid's sn isomers share their probability evenly, and other inseparable isomers share a part of it.
"""

import numpy as np
import pandas as pd

from casmi_eval.chem.graphs.blocks import NO_KEY, block_keys
from casmi_eval.evidence.columns import Comparability
from casmi_eval.ranking.confidence.probability import never_rising
from casmi_eval.ranking.routing import is_generated, is_wide
from casmi_eval.ranking.table import column
from casmi_eval.support.arrays import Array

COMPARED_RANKS = 25
N_INSEPARABLE = "n_inseparable"
# The part of their probability that inseparable isomers pool. Panels are fitted equally well by 0.05 to 0.12. It is
# small, because the better known one is mostly right: palmitic acid is measured more often than its branched isomers.
POOLED_PART = 0.05
_SAME_EXPLANATION = 0.05  # as a share of the peaks' weight. Weak peaks meet some piece of a long chain by chance.
TELLING_SIMILARITY_GAP = 0.2
_READ_COLUMNS = ("molecule", "smiles", "origin", "fragment_two_cuts", "library_comparability", "library_similarity")


def inseparable_pairs(candidates: pd.DataFrame) -> pd.DataFrame:
    """List each pair in both orders, as the places `one` and `other`, and whether only `sn_positions` differ.

    `candidates` have a `molecule` and a canonical `smiles`. Evidence that they lack separates nothing.
    """
    structure, distinct = pd.factorize(candidates["smiles"])
    keys = block_keys(distinct.tolist())
    places = pd.DataFrame({"molecule": candidates["molecule"].to_numpy(), "key": keys.pieces[structure]})
    places = places[places["key"] != NO_KEY].reset_index(names="place")
    pairs = places.merge(places, on=["molecule", "key"]).query("place_x != place_y")
    one, other = pairs["place_x"].to_numpy(), pairs["place_y"].to_numpy()

    def gap(name: str) -> Array:
        values = column(candidates, name, np.nan)
        return np.abs(values[one] - values[other])

    differ_in_peaks = gap("fragment_two_cuts") > _SAME_EXPLANATION
    # A reference spectrum of only one says nothing: the other's might match as well.
    has_reference = column(candidates, "library_comparability") >= Comparability.SAME_ADDUCT
    both_have_references = has_reference[one] & has_reference[other]
    differ_in_library = both_have_references & (gap("library_similarity") > TELLING_SIMILARITY_GAP)
    # Acyl groups move along a glycerol, in a standard as in a sample, so neither test can tell their places.
    is_sn = keys.sn_positions[structure[one]] == keys.sn_positions[structure[other]]
    is_inseparable = is_sn | ~(differ_in_peaks | differ_in_library)
    return pd.DataFrame({"one": one, "other": other, "sn_positions": is_sn})[is_inseparable]


def _pooled(probability: Array, pairs: pd.DataFrame, part: float) -> Array:
    """Move each probability by `part` of the way to the mean of its set. What one gains, another loses."""
    one, other = pairs["one"].to_numpy(), pairs["other"].to_numpy()
    set_size = 1 + np.bincount(one, minlength=len(probability))
    # The sizes differ where the library separates two isomers, and neither from a third.
    gain = (probability[other] - probability[one]) / np.maximum(set_size[one], set_size[other])
    return probability + part * np.bincount(one, gain, len(probability))


def shared_probabilities(ranked: pd.DataFrame) -> pd.DataFrame:
    """Return each row's `probability` once isomers have shared theirs, and its `n_inseparable`, under the same index.

    Rows may come in any order. Each molecule keeps its sum, and its probabilities still never rise with `rank`. Only
    the ranks from 1 to `COMPARED_RANKS` take part: the other rows keep their probability, and have no count.
    """
    molecule, rank = ranked["molecule"].to_numpy(), ranked["rank"].to_numpy()
    rows = np.flatnonzero((rank > 0) & (rank <= COMPARED_RANKS))
    rows = rows[np.lexsort((rank[rows], molecule[rows]))]
    compared = ranked[[name for name in _READ_COLUMNS if name in ranked]].take(rows)
    pairs = inseparable_pairs(compared)
    # A proposal is counted, but gets no share. On panels, those that mirror a known structure are almost never right.
    is_known = ~is_generated(compared)
    # Which database has a structure is evidence too, so only those of one database share.
    from_wide = is_wide(compared)
    has_one_source = from_wide[pairs["one"]] == from_wide[pairs["other"]]
    sharing = pairs[is_known[pairs["one"]] & is_known[pairs["other"]] & has_one_source]

    probability = ranked["probability"].to_numpy(float, copy=True)
    # Panels cannot say how much sn isomers should share: a library draws them by custom, which the ranker learns.
    evened = _pooled(probability[rows], sharing[sharing["sn_positions"]], part=1.0)
    probability[rows] = never_rising(_pooled(evened, sharing, POOLED_PART), molecule[rows])
    counts = np.full(len(ranked), np.nan)
    counts[rows] = np.bincount(pairs["one"], minlength=len(rows))
    return pd.DataFrame({"probability": probability, N_INSEPARABLE: pd.array(counts, "Int64")}, ranked.index)
