from itertools import product

import numpy as np
import pytest
from spectra_tables import cleaned, index_of, related_spectra

from casmi_eval.library import search_kernels as kernels
from casmi_eval.library.inverted_index import pair_similarities
from casmi_eval.search.copies import find_copies
from casmi_eval.search.rescore import Rescorer
from casmi_eval.settings import Search
from casmi_eval.support.errors import InputError


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return index_of(related_spectra(400, seed=1), tmp_path_factory.mktemp("index"))


@pytest.fixture(scope="module")
def queries():
    return related_spectra(12, seed=2)


def all_scores(queries, library, search, shifted):
    rows, others = np.indices((len(queries.polarity), len(library.polarity))).reshape(2, -1)
    return pair_similarities(queries, rows, library, others, search, shifted=shifted)[0].reshape(
        len(queries.polarity), -1
    )


def as_peer(spectra, row):
    return {
        "precursor_mz": float(spectra.precursor_mz[row]),
        "peaks": np.column_stack(spectra.peaks_of(row)),
        "row": row,
    }


@pytest.mark.parametrize("shifted", [False, True])
def test_entropy_equals_ms_entropy(index, queries, shifted):
    from ms_entropy import FlashEntropySearch

    peer = FlashEntropySearch(max_ms2_tolerance_in_da=0.01)
    order = [
        row["row"] for row in peer.build_index([as_peer(index.spectra, row) for row in range(400)], clean_spectra=False)
    ]
    search = peer.hybrid_search if shifted else peer.open_search
    theirs = np.array([search(**as_peer(queries, row), ms2_tolerance_in_da=0.01) for row in range(12)])
    assert (theirs > 0.2).sum() > 100
    assert all_scores(queries, index.spectra, Search(), shifted)[:, order] == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize(("name", "shifted"), [("CosineGreedy", False), ("ModifiedCosineGreedy", True)])
def test_cosine_equals_matchms(index, queries, name, shifted):
    rows, hits = np.indices((12, 100)).reshape(2, -1)
    # matchms makes no shifted match between precursors within the tolerance.
    apart = np.abs(queries.precursor_mz[rows] - index.spectra.precursor_mz[hits]) > 0.01
    rows, hits = rows[apart], hits[apart]
    theirs = Rescorer(Search(rescore=name))(queries, rows, index.spectra, hits)
    ours = pair_similarities(queries, rows, index.spectra, hits, Search(similarity="cosine"), shifted=shifted)[0]
    assert (theirs > 0.2).sum() > 50
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_an_unknown_matchms_similarity_is_named():
    with pytest.raises(InputError, match=r"'Cosin'.*CosineGreedy"):
        Rescorer(Search(rescore="Cosin"))


@pytest.mark.parametrize(
    ("similarity", "shifted", "tolerance_da"), list(product(["entropy", "cosine"], [False, True], [0.002, 0.5]))
)
def test_the_index_gives_the_top_of_an_exhaustive_search(index, queries, similarity, shifted, tolerance_da):
    search = Search(similarity=similarity, tolerance_da=tolerance_da)
    hidden, groups = np.arange(0, 400, 7), np.arange(400, dtype=np.int32) % 90
    exact = all_scores(queries, index.spectra, search, shifted)
    exact[:, hidden] = 0
    hits, scores = index.top_hits(queries, np.arange(12), search, 20, shifted=shifted, hidden=hidden, groups=groups)
    for row in range(12):
        order = [hit for hit in np.lexsort((groups, -exact[row])) if exact[row, hit] > 0]
        best = list({groups[hit]: None for hit in order})[:20]
        found = hits[row][hits[row] >= 0]
        assert groups[found].tolist() == best
        assert scores[row, : len(found)].tolist() == [exact[row, groups == group].max() for group in best]


def test_search_spans_blocks_wraps_masses_and_keeps_to_the_polarity(tmp_path):
    wanted = {"precursor_mz": 1200.0, "peaks": {511.998: 1, 1024.001: 1}}
    decoys = [
        wanted | {"polarity": -1},
        {"precursor_mz": 1100.0, "peaks": {1023.998: 1, 512.02: 1}},
        {"peaks": {60: 1}},
    ]
    library = cleaned(*decoys, wanted).take(np.r_[0, 1, np.full(kernels.BLOCK_SPECTRA, 2), 3])
    query = cleaned({"precursor_mz": 1200.0, "peaks": {512.003: 1, 1023.996: 1}})
    hits, scores = index_of(library, tmp_path).top_hits(query, np.array([0]), Search(), 3, shifted=False)
    assert hits.tolist() == [[kernels.BLOCK_SPECTRA + 2, 1, -1]]
    assert scores[0] == pytest.approx([1, 0.5, 0])


def test_a_simple_spectrum_is_a_copy_only_if_its_digits_repeat(tmp_path):
    rich, simple = {60.0 + 20 * step: step + 1.0 for step in range(8)}, {91.0542: 1.0, 119.0491: 0.4}
    jittered = {mz + 0.001: 7 * height * (1 + 0.002 * mz % 0.04) for mz, height in rich.items()}
    remeasured = {mz + 0.001: height for mz, height in simple.items()}
    index = index_of(cleaned(*({"peaks": peaks} for peaks in [*[jittered] * 40, simple, remeasured])), tmp_path)
    queries = cleaned({"peaks": rich}, {"peaks": simple})
    assert find_copies(index, queries, 0).tolist() == list(range(40))
    assert find_copies(index, queries, 1).tolist() == [40]
