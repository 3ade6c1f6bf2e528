"""`column` gives zeros for a kind of evidence that a method lacks, and so it would for a misspelt name."""

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import POOL_COLUMNS
from casmi_eval.evidence.columns import OF_A_PROPOSAL, OF_THE_POOL
from casmi_eval.evidence.kind import kind_at
from casmi_eval.evidence.registry import KINDS
from casmi_eval.ranking import fusion
from casmi_eval.ranking.confidence.adducts import hypotheses_in_play
from casmi_eval.ranking.confidence.outcomes import outcome_features
from casmi_eval.ranking.confidence.probability import choice_features
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranker import features_of
from casmi_eval.ranking.routing import Router
from casmi_eval.ranking.table import Groups


def test_each_column_that_ranking_reads_is_one_that_something_gives():
    asked = set()

    class Watched(pd.DataFrame):
        def __contains__(self, name):
            asked.add(name)
            return super().__contains__(name)

    table = Watched({"molecule": [0, 0], "by_mass": True})
    hypotheses = hypotheses_in_play(QueryFacts(pd.Series([True])), table)
    outcome_features(table, np.array([True, False]), np.array([False, True]), hypotheses)
    features_of(table, {})
    fusion.prior_score(table, Groups(np.zeros(2)))
    for read in (choice_features, Router, fusion.first_stage_score, fusion.untrained_library_score):
        read(table)
    of_kinds = {name for path in KINDS.values() for name in kind_at(path).columns}
    assert len(asked & of_kinds) > 15
    of_scoring = {"class1_score", "class2_score", "first_stage_score"}
    assert asked - of_kinds - {*POOL_COLUMNS, *OF_THE_POOL, *OF_A_PROPOSAL} == of_scoring
