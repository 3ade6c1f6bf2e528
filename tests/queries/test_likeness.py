import numpy as np
import pyarrow as pa
import pytest
from spectra_tables import table_of

from casmi_eval.queries import likeness
from casmi_eval.queries.likeness import molecule_weights
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.confidence.outcomes import inferred_shares
from casmi_eval.settings import Peaks


def spectrum(seed, **columns):
    """Twelve peaks, which no other seed has."""
    rng = np.random.default_rng(seed)
    return {"peaks": dict(zip(rng.uniform(50, 450, 12), rng.uniform(0.1, 1, 12), strict=True)), **columns}


def noisy(original, rng):
    """Lose a fifth of the peaks, move the others, and add ten weak ones."""
    kept = [peak for peak in original["peaks"].items() if rng.random() > 0.2]
    peaks = {mz + rng.normal(0, 0.002): height * rng.lognormal(0, 0.4) for mz, height in kept}
    peaks |= dict(zip(rng.uniform(50, 450, 10), rng.uniform(0, 0.05, 10), strict=True))
    return original | {"peaks": peaks, "precursor_mz": 500 + rng.normal(0, 0.002)}


def queries_of(*molecules, numbers=None):
    """Each molecule is a spectrum or a list of them."""
    numbers = range(len(molecules)) if numbers is None else numbers
    rows = [
        row | {"molecule": number}
        for number, own in zip(numbers, molecules, strict=True)
        for row in (own if isinstance(own, list) else [own])
    ]
    table = table_of(*rows).append_column("molecule", pa.array([row["molecule"] for row in rows], pa.int64()))
    for name, kind in (("ion_group", pa.string()), ("is_borrowed", pa.bool_())):
        if any(name in row for row in rows):
            table = table.append_column(name, pa.array([row.get(name) for row in rows], kind))
    return QuerySet.of([{"molecule": number, "molecule_id": str(number)} for number in numbers], table)


def weights_of(*molecules):
    return molecule_weights(queries_of(*molecules), Peaks()).tolist()


def test_copies_weigh_one_together_and_another_spectrum_of_their_precursor_weighs_one():
    assert weights_of(*[spectrum(0)] * 4, spectrum(1)) == [0.25] * 4 + [1]


@pytest.mark.parametrize("difference", [{"polarity": -1}, {"precursor_mz": 500.05}, {"precursor_mz": 514.0}])
def test_the_same_peaks_of_another_precursor_or_polarity_are_no_copy(difference):
    assert weights_of(spectrum(0), spectrum(0, **difference)) == [1, 1]


def test_noisy_copies_of_two_isomers_weigh_one_each():
    rng = np.random.default_rng(0)
    weights = weights_of(*(noisy(spectrum(seed), rng) for seed in [0] * 200 + [1] * 100))
    assert weights == pytest.approx([1 / 200] * 200 + [1 / 100] * 100)


def test_copies_are_found_among_many_other_spectra_of_their_precursor():
    rng = np.random.default_rng(0)
    others = [spectrum(seed, precursor_mz=500 + rng.normal(0, 0.002)) for seed in range(1, 500)]
    pair = [spectrum(0, precursor_mz=499.996), spectrum(0, precursor_mz=500.004)]
    assert weights_of(*pair, *others) == [0.5, 0.5] + [1] * len(others)


def test_a_peak_on_either_side_of_a_half_mass_still_files_copies_together():
    assert weights_of({"peaks": {200.499: 1.0}}, {"peaks": {200.501: 1.0}}) == [0.5, 0.5]


def test_one_shared_spectrum_makes_a_copy_and_a_molecule_is_no_copy_of_itself():
    assert weights_of([spectrum(0), spectrum(1)], spectrum(1), [spectrum(2), spectrum(2)]) == [0.5, 0.5, 1]


def test_an_ion_group_weighs_one_and_a_blank_name_is_no_group():
    names = ["a", "a", "b", None, None, "", ""]
    assert weights_of(*(spectrum(seed, ion_group=name) for seed, name in enumerate(names))) == [0.5, 0.5] + [1] * 5


def test_repeated_injections_of_an_ion_group_weigh_one():
    features = [spectrum(ion, ion_group=f"injection {number}") for number in range(10) for ion in range(5)]
    assert weights_of(*features) == pytest.approx([1 / 50] * 50)


def test_copies_within_one_ion_group_weigh_one():
    assert weights_of(*[spectrum(0, ion_group="a")] * 2) == [0.5, 0.5]


def test_a_recurring_ion_does_not_chain_the_compounds_that_it_is_grouped_with():
    compounds = [spectrum(seed, ion_group=str(seed)) for seed in range(1, 21)]
    background = [spectrum(0, ion_group=str(seed)) for seed in range(1, 21)]
    weights = np.array(weights_of(*compounds, *background))
    assert weights[:20] + weights[20:] == pytest.approx(1)
    assert weights[20:].sum() <= 1


def test_a_borrowed_spectrum_makes_no_copy():
    assert weights_of(spectrum(0), [spectrum(1), spectrum(0, is_borrowed=True)]) == [1, 1]


def test_a_molecule_with_no_peaks_of_its_own_weighs_nothing_and_takes_nothing_from_its_group():
    empty = {"peaks": {}, "ion_group": "a"}
    borrowing = [empty, spectrum(0, ion_group="a", is_borrowed=True)]
    assert weights_of(spectrum(0, ion_group="a"), empty, borrowing, {"peaks": {}}, []) == [1, 0, 0, 0, 0]


def test_a_set_without_spectra_has_no_weight():
    assert weights_of() == []
    assert weights_of([], []) == [0, 0]


def test_weights_go_by_the_molecules_numbers():
    queries = queries_of(spectrum(0), spectrum(1), spectrum(0), numbers=[9, 2, 5])
    assert list(molecule_weights(queries, Peaks()).items()) == [(9, 0.5), (2, 1), (5, 0.5)]


def test_the_order_of_the_queries_changes_no_digit(monkeypatch):
    """So few are compared that some copies are missed, and all precursors tie."""
    monkeypatch.setattr(likeness, "_MOST_COMPARED", 1)
    rng = np.random.default_rng(0)
    masses = np.arange(60.0, 68.0)
    molecules = [
        {"peaks": dict.fromkeys(rng.choice(masses, 3) + rng.choice(5, 3) / 20, 1.0), "ion_group": str(rng.integers(60))}
        for _ in range(200)
    ]
    weights = np.array(weights_of(*molecules))
    assert len(set(weights)) > 10
    for _ in range(3):
        order = rng.permutation(len(molecules))
        assert weights_of(*(molecules[place] for place in order)) == weights[order].tolist()


def test_thousands_of_copies_take_a_few_comparisons_each(monkeypatch):
    compare, counts = likeness.pair_similarities, []

    def counting(spectra, rows, *others):
        counts.append(len(rows))
        return compare(spectra, rows, *others)

    monkeypatch.setattr(likeness, "pair_similarities", counting)
    rng, original = np.random.default_rng(0), spectrum(0)
    assert sum(weights_of(*(noisy(original, rng) for _ in range(3000)))) == pytest.approx(1)
    assert sum(counts) < 20 * 3000


def test_copies_leave_the_inferred_mix_as_it_was():
    rng, prior = np.random.default_rng(0), np.full(4, 0.25)
    likelihoods = rng.dirichlet(np.ones(4), 30)
    likelihoods[0] = [0.01, 0.01, 0.97, 0.01]
    seeds = [*range(30), *[0] * 200]
    weights = weights_of(*(noisy(spectrum(seed), rng) for seed in seeds))
    alone = inferred_shares(likelihoods, prior, np.ones((1, 30)))
    weighted, unweighted = inferred_shares(likelihoods[seeds], prior, np.array([weights, np.ones(len(seeds))]))
    assert weighted == pytest.approx(alone[0], abs=1e-3)
    assert unweighted[2] > alone[0, 2] + 0.4
