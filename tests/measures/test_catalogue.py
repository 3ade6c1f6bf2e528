import re

import pytest

from casmi_eval.measures.catalogue import measure_named
from casmi_eval.measures.rankings import Rankings
from casmi_eval.support.errors import InputError


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ndgc@10", "Did you mean 'ndcg'"),
        ("bpref", "unknown measure"),
        ("", "unknown measure"),
        ("lexirecall", "--compare"),
        ("map@0", "whole number"),
        ("map@", "whole number"),
        ("map@2.5", "whole number"),
        ("auc@5", "no cut-off"),
        ("map:gain=linear", "no option 'gain'"),
        ("ndcg:gain=square", "linear or exponential"),
        ("rbp:patience=1", "between 0 and 1"),
        ("rbp:patience=nan", "between 0 and 1"),
        ("f2:beta=3", "twice"),
        ("tse:patience=0.5", "exposure=geometric"),
    ],
)
def test_a_bad_name_is_quoted_with_its_cause(name, cause):
    with pytest.raises(InputError, match=re.escape(repr(name))) as caught:
        measure_named(name)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("other", "name"), [("nDCG@3", "ndcg@3"), ("AP", "map"), ("RR", "mrr"), ("P@3", "precision@3")]
)
def test_usual_spellings(other, name):
    rankings = Rankings.from_ranks([2, 5])
    assert measure_named(other)(rankings) == measure_named(name)(rankings)
