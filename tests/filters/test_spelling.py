import json
import subprocess
import sys

import pytest
import yaml

from casmi_eval.bundle.wheels import requirements
from casmi_eval.plan.config import Method, load_config
from casmi_eval.settings import Filter
from casmi_eval.support.errors import InputError

TWO = [Filter(name="select_by_mz", options={"mz_to": 500.0}), Filter(name="normalize_intensities")]


def filters_of(text):
    return load_config({"library": "x", "filters": yaml.safe_load(text)}).methods["default"].filters


@pytest.mark.parametrize(
    "text",
    [
        "[{select_by_mz: {mz_to: 500}}, normalize_intensities]",
        "[[select_by_mz, {mz_to: 500, mz_from: 0, clone: true}], [normalize_intensities]]",
        "{select_by_mz: {mz_to: 5e2}, default_filters: false, normalize_intensities: }",
        "[{name: select_by_mz, options: {mz_to: '500'}}, {normalize_intensities: {}}]",
    ],
)
def test_every_spelling_gives_the_same_pipeline_in_the_order_given(text):
    assert filters_of(text) == TWO


def test_one_filter_needs_no_list():
    assert filters_of("[select_by_mz, {mz_to: 500}]") == TWO[:1]
    assert filters_of("normalize_intensities") == TWO[1:]
    assert filters_of("[normalize_intensities, {select_by_mz: {mz_to: 500}}]") == TWO[::-1]


def test_the_yaml_that_matchms_writes_is_read_and_survives_json():
    from matchms.filtering.default_pipelines import CLEAN_PEAKS, DEFAULT_FILTERS
    from matchms.filtering.SpectrumProcessor import SpectrumProcessor

    more = [("reduce_to_number_of_peaks", {"n_required": 2}), ("select_by_mz", {"mz_to": float("inf")})]
    processor = SpectrumProcessor([*DEFAULT_FILTERS, *CLEAN_PEAKS, *more])
    filters = filters_of(yaml.safe_dump(yaml.safe_load(str(processor))["Processing steps"]))
    assert [each.name for each in filters] == [function.__name__ for function in processor.filters]
    stored = json.dumps([each.model_dump(mode="json") for each in filters], allow_nan=False)
    assert Method(filters=json.loads(stored)).filters == filters


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[normalise_intensities]", r"filters: matchms has no filter .* Did you mean `normalize_intensities`\?$"),
        ("[{select_by_mz: {mz_too: 5}}]", r"select_by_mz has no option `mz_too`. Did you mean `mz_to`\?$"),
        ("[{select_by_mz: {mz_to: high}}]", "`mz_to` of select_by_mz is 'high'"),
        ("[{select_by_mz: {mz_to: .nan}}]", "Give a number"),
        ("[{select_by_mz: {mz_from: 9, mz_to: 5}}]", "select_by_mz cannot run with"),
        ("[{select_by_mz: , mz_to: 5}]", "indent it under its filter"),
        ("[require_correct_ionmode]", "needs the option `ion_mode_to_keep`"),
        ("[derive_annotation_from_compound_name]", "over the network"),
        ("[require_retention_index]", "would drop every spectrum"),
        ("[SpeciesString]", "has no filter"),
        ("[os.getcwd]", "has no filter"),
        ("[5]", "is no filter's name"),
        ("pipeline.yaml", "give the list of filters itself"),
    ],
)
def test_a_fault_is_told_before_any_job(text, message):
    with pytest.raises(InputError, match=message):
        filters_of(text)


def test_a_methods_pipeline_replaces_the_top_levels_and_a_file_inherits_none():
    methods = {
        "same": {},
        "own": {"filters": {"normalize_intensities": None}},
        "none": {"filters": None},
        "file": {"submission": "guesses.csv"},
    }
    config = load_config({"library": "x", "filters": {"select_by_mz": {"mz_to": 500}}, "methods": methods})
    assert [method.filters for method in config.methods.values()] == [TWO[:1], TWO[1:], [], []]
    with pytest.raises(InputError, match="remove filters"):
        load_config({"library": "x", "methods": {"file": methods["file"] | methods["own"]}})


def test_only_a_bundle_with_filters_packs_matchms():
    assert [any("matchms" in line for line in requirements(Method(filters=own))) for own in (TWO, [])] == [True, False]


def test_a_plan_without_filters_does_not_import_matchms(example_config):
    program = (
        "import sys; from casmi_eval.plan.config import load_config; from casmi_eval.plan.plan import Plan\n"
        f"Plan(load_config({example_config!r})).methods['default'].result\n"
        "sys.exit('matchms' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
