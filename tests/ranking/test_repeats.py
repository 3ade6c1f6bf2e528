from unittest.mock import Mock

import pandas as pd

from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.identity import twins
from casmi_eval.chem.identity.keys import structure_key
from casmi_eval.ranking.policy import Policy, Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.ranking.threshold import NEVER

KETONE, ENOL, OTHER_ENOL, ALCOHOL, ETHER = "CCCCC(=O)CC", "CCCCC(O)=CC", "CCCC=C(O)CC", "C=CCCC(O)CC", "C=CCCCOCC"
# They meet only after more than the short search.
QUINONE, PHENOL = "CCCCCCC=CCCCCCCCCCC1=C(O)C(=O)C=C(OC)C1=O", "CCCCCCC=CCCCCCC=CCCc1c(O)c(O)cc(OC)c1O"


def ranked(texts, k, identity="contest", compared=None):
    table = pd.DataFrame(describe_batch(texts)[0]._asdict())
    scored = table.assign(text=texts, molecule=0, by_mass=False, origin="database", class2_score=-table.index)
    kept = (
        Ranked(scored, QueryFacts(pd.Series([True])), Tuning(Policy(NEVER, 100, 10), {}), None)
        .without_repeats(k, identity, 1, compared)
        .table
    )
    return kept.sort_values("rank")["text"].tolist()


def test_a_tautomer_of_a_better_guess_gives_up_its_slot_and_so_does_the_next():
    assert ranked([ENOL, KETONE, OTHER_ENOL, ALCOHOL, ETHER], 2) == [ENOL, ALCOHOL, ETHER]
    assert structure_key(QUINONE) == structure_key(PHENOL)
    assert ranked([QUINONE, PHENOL], 2) == [QUINONE]


def test_those_past_k_and_under_the_plain_key_stay():
    assert ranked([ENOL, ALCOHOL, KETONE], 2) == [ENOL, ALCOHOL, KETONE]
    assert ranked([ENOL, KETONE], 2, "inchikey14") == [ENOL, KETONE]


def test_what_was_compared_serves_another_order_and_more_guesses():
    compared = {}
    assert ranked([KETONE, ALCOHOL], 3, compared=compared) == [KETONE, ALCOHOL]
    assert compared
    assert ranked([KETONE, ALCOHOL, ENOL], 3, compared=compared) == [KETONE, ALCOHOL]
    assert ranked([ENOL, ALCOHOL, KETONE], 3, compared=compared) == [ENOL, ALCOHOL]


def test_guesses_with_a_thousand_tautomers_cost_no_long_search_and_both_stay(monkeypatch):
    peptide = "NC(C)C(=O)" * 6
    guesses = [parent_smiles(f"C({peptide}O){text[1:]}") for text in (QUINONE, PHENOL)]
    search = Mock(wraps=twins._meet)
    monkeypatch.setattr(twins, "_meet", search)
    assert ranked(guesses, 2) == guesses
    assert [call.args[-1] for call in search.call_args_list] == [twins._SHORT_SEARCH]
