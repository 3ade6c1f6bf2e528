"""From files to the hypotheses of their features."""

from math import exp

import numpy as np
import pytest

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.example.run import mgf_text, simulated_run
from casmi_eval.io.queries import read_queries
from casmi_eval.queries.hypotheses import hypotheses_of
from casmi_eval.queries.ion_groups.grouped import group_features, with_ion_groups
from casmi_eval.queries.query_files import add_controls, query_set
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.settings import Peaks, Pool

MASS_DA = 354.0951
FIVE_IONS = ["[M+H]+", "[M+Na]+", "[M+NH4]+", "[M+K]+", "[2M+Na]+"]


def mz_of(adduct, mass_da=MASS_DA):
    return parse_adduct(adduct).precursor_mz(mass_da)


def block(name, adduct, time_s=100, *, mass_da=MASS_DA, peaks=(77.039, 91.054), key="FEATURE_ID", **fields):
    fields = {key: name, "PEPMASS": f"{mz_of(adduct, mass_da):.4f}", "CHARGE": f"1{adduct[-1]}"} | fields
    lines = [f"{field}={value}" for field, value in (fields | {"RTINSECONDS": time_s}).items() if value]
    return "\n".join(["BEGIN IONS", *lines, *(f"{mz:.4f} 100" for mz in peaks), "END IONS\n"])


@pytest.fixture
def read(tmp_path_factory):
    """Each keyword is an MGF file's name and blocks."""

    def read(group_by=None, others=(), **files):
        folder = tmp_path_factory.mktemp("run")
        for name, text in [*((f"{name}.mgf", "".join(blocks)) for name, blocks in files.items()), *others]:
            (folder / name).write_text(text)
        paths = list(folder.iterdir())
        return query_set(*read_queries([folder] if len(paths) > 1 else paths, group_by))

    return read


def own_column(queries, name):
    return {row["molecule_id"]: row[name] for row in queries.spectra.to_pylist() if not row["is_borrowed"]}


def hypotheses(queries):
    cleaned = CleanedQueries(queries, Peaks())
    return {query.molecule_id: hypotheses_of(cleaned.of(query), Pool()) for query in queries}


def priors(queries):
    weights = {name: {each.adduct: exp(each.log_prior) for each in own} for name, own in hypotheses(queries).items()}
    return {name: {adduct: own[adduct] / sum(own.values()) for adduct in own} for name, own in weights.items()}


def test_five_ions_are_near_certain_and_a_stranger_stays_alone(read):
    blocks = [block(f"f{number}", adduct, 100 + number / 5) for number, adduct in enumerate(FIVE_IONS)]
    grouped = with_ion_groups(read(run=[*blocks, block("late", "[M+Na]+", 160)]))
    assert own_column(grouped, "ion_group") == {**{f"f{number}": "f0" for number in range(5)}, "late": "late"}
    assert all(priors(grouped)[f"f{number}"][adduct] > 0.98 for number, adduct in enumerate(FIVE_IONS))
    assert own_column(grouped, "hinted_adducts")["late"] is None


def test_a_lone_difference_of_water_has_both_readings(read):
    found = priors(with_ion_groups(read(run=[block("light", "[M-H2O+H]+"), block("heavy", "[M+H]+")])))
    assert 0.5 < found["light"]["[M-H2O+H]+"] < 0.97
    assert min(found["light"]["[M+H]+"], found["heavy"]["[M+H2O+H]+"]) > 0.02


def test_a_loss_that_the_parents_spectrum_shows_is_likelier(read):
    loss = "[M-C6H10O5+H]+"
    crowd = [block(number, "[M+H]+", 100, mass_da=200 + 1.371 * number) for number in range(1, 200)]

    def prior(peaks):
        blocks = [*crowd, block("light", loss), block("heavy", "[M+H]+", peaks=peaks)]
        return priors(with_ion_groups(read(run=blocks)))["light"].get(loss, 0)

    assert prior([mz_of(loss)]) > 0.4 > 0.1 > prior([91.054])


def test_a_lone_dimer_is_told_by_its_monomer(read):
    blocks = [block("dimer", "[2M+Na]+", peaks=[mz_of("[M+Na]+")]), block("other", "[2M+Na]+", 300)]
    found = priors(with_ion_groups(read(run=blocks)))
    assert found["dimer"]["[2M+Na]+"] > 0.3
    assert "[2M+Na]+" not in found["other"]


def test_isotope_peaks_follow_their_parent(read):
    adducts = ["[M+H]+", "[M+Na]+", "[M+Na+i]+", "[M+Na+2i]+", "[M+H+i37Cl]+"]
    grouped = with_ion_groups(read(run=[block(adduct, adduct) for adduct in adducts]))
    assert set(own_column(grouped, "ion_group").values()) == {"[M+H]+"}
    assert [own[0].adduct for own in hypotheses(grouped).values()] == adducts


def test_a_feature_borrows_the_protonated_ions_spectrum_under_the_groups_mass_alone(read):
    blocks = [block("sodiated", "[M+Na]+"), block("h", "[M+H]+", peaks=[163.039]), block("k", "[M+K]+", peaks=[])]
    grouped = with_ion_groups(read(run=blocks))
    rows = [(row["molecule_id"], row["is_borrowed"], row["mzs"]) for row in grouped.spectra.to_pylist()]
    assert rows == [
        ("sodiated", False, [77.039, 91.054]),
        ("sodiated", True, [163.039]),
        ("h", False, [163.039]),
        ("k", False, []),
    ]
    first, *others = hypotheses(grouped)["sodiated"]
    assert list(first.adducts) == ["[M+Na]+", "[M+H]+"]
    assert {other.adducts[1] for other in others} == {""}


def test_a_stated_adduct_stays_and_anchors_its_group(read):
    grouped = with_ion_groups(read(run=[block("a", "[M+H]+", ADDUCT="[M+H]+"), block("b", "[M+H2O+H]+")]))
    assert own_column(grouped, "adduct") == {"a": "[M+H]+", "b": None}
    assert "[M+H2O+H]+" in priors(grouped)["b"]
    assert own_column(grouped, "ion_group") == {"a": "a", "b": "a"}


@pytest.mark.parametrize("links", [True, False])
def test_ms_dials_default_is_a_hint(read, links):
    def feature(number, adduct, written, time_s):
        return block(f"Unknown|ID={number}|MZ=1", adduct, time_s, key="TITLE", ION=written)

    blocks = [feature(1, "[M+H]+", "[M+H]+", 100), feature(2, "[M+Na]+", "[M+H]+", 100)]
    grouped = with_ion_groups(read(run=[*blocks, feature(3, "[M+K]+", "[M+K]+", 200)]), links=links)
    assert own_column(grouped, "adduct") == {"1": None, "2": None, "3": "[M+K]+"}
    assert hypotheses(grouped)["2"][0].adduct == ("[M+Na]+" if links else "[M+H]+")
    assert own_column(grouped, "ion_group")["2"] == ("1" if links else "2")


def test_mzmines_table_links_features_that_elute_too_far_apart_for_us(read):
    table = "row ID,annotation network number,best ion,\n1,7,[M+H]+,\n2,7,[M+ACN+H]+,\n3,,,\n"
    blocks = [block(1, "[M+H]+"), block(2, "[M+ACN+H]+", 125), block(3, "[M+Na]+", 150)]
    grouped = with_ion_groups(read(run=blocks, others=[("run_quant.csv", table)]))
    assert list(own_column(grouped, "ion_group").values()) == ["run:1", "run:1", "run:3"]
    assert hypotheses(grouped)["run:2"][0].adduct == "[M+C2H3N+H]+"


@pytest.mark.parametrize(
    ("names", "adduct", "n_groups"),
    [
        (("a_pos", "a_neg"), "[M-H]-", 1),
        (("positive", "negative"), "[M-H]-", 1),
        (("a_pos", "b_neg"), "[M-H]-", 2),
        (("a", "b"), "[M+Na]+", 2),
        (("a_pos", "a_neg"), "[M+Na]+", 2),
    ],
)
def test_files_are_linked_only_as_the_polarities_of_one_run(read, names, adduct, n_groups):
    grouped = with_ion_groups(read(**{names[0]: [block(1, "[M+H]+")], names[1]: [block(1, adduct)]}))
    assert len(set(own_column(grouped, "ion_group").values())) == n_groups


def test_the_delay_between_the_polarities_is_learned(read):
    def run(adduct, delay_s):
        return [block(number, adduct, 40 * number + delay_s, mass_da=200 + 7.3 * number) for number in range(1, 13)]

    grouped = with_ion_groups(read(pos=run("[M+H]+", 0), neg=run("[M-H]-", 18)))
    assert own_column(grouped, "ion_group")["neg:5"] == "pos:5"


@pytest.mark.parametrize(
    "fields",
    [
        lambda adduct: {"time_s": None},
        lambda adduct: {"key": "MOLECULE_ID"},
        lambda adduct: {"key": "NAME"},
        lambda adduct: {"NAME": f"standard {len(adduct)}", "ADDUCT": adduct},
    ],
    ids=["no times", "given ids", "names", "names and adducts"],
)
def test_what_is_no_run_is_left_as_it_is(read, fields):
    queries = read(run=[block(f"m{len(adduct)}", adduct, **fields(adduct)) for adduct in FIVE_IONS[:3]])
    assert with_ion_groups(queries) is queries


@pytest.fixture(scope="module")
def features():
    return simulated_run(seed=1, n_background=400)


def test_a_crowded_run_is_grouped_rightly_in_any_order_and_without_feature_ids(read, features):
    blocks = [f"BEGIN IONS{text}" for text in mgf_text(features).split("BEGIN IONS")[1:]]
    grouped = with_ion_groups(read(run=blocks))
    found, groups = hypotheses(grouped), own_column(grouped, "ion_group")
    ions = {str(number): feature for number, feature in enumerate(features, 1) if feature.smiles}
    assert np.mean([found[name][0].adduct == feature.adduct for name, feature in ions.items()]) > 0.9
    assert np.mean([group != name for name, group in groups.items() if name not in ions]) < 0.03

    backwards = with_ion_groups(read(run=blocks[::-1]))
    for column in ("ion_group", "hinted_odds", "isotope_ratios"):
        assert own_column(backwards, column) == own_column(grouped, column)
    titled = with_ion_groups(read(run=[text.replace("FEATURE_ID", "TITLE") for text in blocks]))
    assert own_column(titled, "ion_group") == groups


def test_features_at_shuffled_times_are_seldom_linked(read, features):
    times_s = np.random.default_rng(0).permutation([feature.time_s for feature in features])
    shuffled = [feature._replace(time_s=time_s) for feature, time_s in zip(features, times_s, strict=True)]
    groups = own_column(with_ion_groups(read(run=[mgf_text(shuffled)])), "ion_group")
    assert np.mean([group != name for name, group in groups.items()]) < 0.02


def test_the_step_keeps_the_sets_other_files_and_its_result_can_get_controls(read, tmp_path):
    given, out, controls = (tmp_path / name for name in ("given", "out", "controls"))
    for folder in (given, out, controls):
        folder.mkdir()
    read(run=[block("h", "[M+H]+"), block("sodiated", "[M+Na]+")]).save(given)
    (given / "digest.txt").write_text("abc")
    group_features(out, queries=given, links=True)
    add_controls(controls, queries=out, seed=0)
    assert (out / "digest.txt").read_text() == "abc"
    assert [len(QuerySet.load(folder).spectra) for folder in (out, controls)] == [3, 6]
