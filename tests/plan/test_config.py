import re

import pytest
import yaml

from casmi_eval.plan.config import Method, load_config
from casmi_eval.settings import Prior
from casmi_eval.support.errors import InputError

BASE = {"library": "a.mgf", "queries": "b.mgf", "structures": "c.csv"}


def method(**keys):
    return {"methods": {"a": keys}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"libary": "x"}, "unknown key `libary`. Did you mean `library`?"),
        ({"zzz": 1}, "unknown key `zzz`. The keys there are peaks, search"),
        ({3: 1}, "unknown key `3`."),
        ({"peaks": {"max_peak": 3}}, "unknown key `peaks.max_peak`. Did you mean `max_peaks`?"),
        ({"search": {"tolerance": 3}}, "Did you mean `tolerance_da`?"),
        ({"pool": {"size": 3}}, "unknown key `pool.size`. Did you mean `sizes`?"),
        ({"panel": {"mixx": 3}}, "Did you mean `mix`?"),
        ({"prior": {"colum": "x"}}, "unknown key `prior.colum`. Did you mean `column`?"),
        ({"tolerance_da": 0.1}, "Did you mean `search.tolerance_da`?"),
        ({"submission": "x.csv"}, "move it under `methods.NAME`"),
        (method(k=5), "unknown key `methods.a.k`. It holds for all methods: move it to the top level."),
        (method(treshold=1), "unknown key `methods.a.treshold`. Did you mean `threshold`?"),
        (method(pool={"size": 1}), "unknown key `methods.a.pool.size`. Did you mean `sizes`?"),
        ({"compared_searches": {"a": {}, "b": {"similarty": "cosine"}}}, "Did you mean `similarity`?"),
        ({"k": "many"}, "`k` is 'many'. Input should be a valid integer"),
        ({"k": 0}, "`k` is 0. Input should be greater than 0"),
        ({"threshold": 75}, "`threshold` is 75. Input should be less than or equal to 1"),
        ({"threshold": {"a": 1}}, "`threshold` is {'a': 1}. Input should be a valid number"),
        ({"ranker": "best"}, "`ranker` is 'best'. Input should be 'learned' or 'untrained'"),
        ({"evidence": ["analogs"]}, "`evidence.0` is 'analogs'. Input should be 'library', 'analog'"),
        ({"library": ""}, "`library.0` is ''."),
        ({"library": None}, "`library` has too few entries. Give at least 1."),
        ({"pool": 5}, "`pool` is 5. Give it keys with values"),
        ({"methods": ["a"]}, "`methods` is ['a']. Give it keys with values"),
        ({"methods": {"a": "x.csv"}}, "`methods.a` is 'x.csv'. Give it keys with values"),
        ({"panel": {"mix": [1, 2]}}, "`panel.mix` needs the shares of classes 1, 2 and 3"),
        ({"panel": {"mix": "25/60/15"}}, "Write it as [25, 60, 15]"),
        ({"panel": {"mix": [0, 0, 1]}}, "`panel.mix` is [0, 0, 1]. Give class 1 or class 2 a share."),
        ({"pool": {"adducts": ["M+Qq"]}}, "`pool.adducts` is ['M+Qq']."),
        ({"mz_offsets": {"lab": {"pos": 1}}}, "`mz_offsets.lab` is no offset. Give a number in Da"),
        ({"methods": {"a/b": {}}}, "the method name 'a/b' cannot name a folder"),
        ({"methods": {"Diffs": {}}}, "the method name 'Diffs' cannot name a folder"),
        ({"methods": {"a": {}, "A": {}}}, "differ only in case"),
        (
            method(submission="x", scores="y"),
            "methods.a: give only one of submission, scores, scorer and score_command",
        ),
        (method(submission="x", fuse=1), "methods.a: fuse needs scores, a scorer or"),
        (method(submission="x", prior="n"), "methods.a: a file's ranking is taken as it is"),
        (method(scorer="model.py"), "methods.a: scorer is 'model.py'; write file.py:function"),
        (method(scorer="m.py:f", model="m"), "methods.a: an outside model alone has no use for a frozen model"),
        (method(scorer="m.py:f", fuse="auto", model="m"), "methods.a: fuse: auto needs panels"),
        (method(scorer_options={"x": 1}), "methods.a: scorer_options needs a scorer or a score_command"),
        (method(score_command="go {input}"), "methods.a: score_command lacks {output}"),
        (method(score_command="go {model} {input} {output}"), "must have {model} if there is a train_command"),
        (method(score_command="go {input} {output}", train_command="fit {library} {model}"), "must have {model}"),
        (method(score_command="go {input} {output}", scorer_options={"x": 1}), "no command has a {x}"),
        (method(ranker="untrained", evidence="formula"), "the untrained ranker needs one of library"),
        ({"queries": None, "solution": "s.csv"}, "solution needs queries"),
        ({"queries": None, "candidates": "s.csv"}, "candidates needs queries"),
        ({"queries": None, "model": "m"}, "model needs queries"),
        ({"structures": None, "prior": "n"}, "prior needs a structure database"),
    ],
)
def test_a_fault_gets_one_message_with_its_place_and_fix(changes, message):
    with pytest.raises(InputError) as raised:
        load_config(BASE | changes, "my.yaml")
    assert str(raised.value).startswith("my.yaml: ") and "\n" not in str(raised.value)
    assert message in str(raised.value)


def test_the_library_is_required():
    with pytest.raises(InputError, match="the key `library` is missing"):
        load_config({})


def test_methods_inherit_key_by_key():
    top = {"search": {"tolerance_da": 0.02}, "prior": "cited", "threshold": 0.6}
    own = {"a": None, "b": {"search": {"similarity": "cosine"}, "prior": {"weight": 2}, "threshold": None}}
    a, b = load_config(BASE | top | {"methods": own}).methods.values()
    assert (a.search.tolerance_da, a.search.similarity, a.threshold) == (0.02, "entropy", 0.6)
    assert (b.search.tolerance_da, b.search.similarity, b.threshold) == (0.02, "cosine", None)
    assert (a.prior, b.prior) == (Prior(column="cited"), Prior(column="cited", weight=2))


def test_an_outside_model_inherits_no_prior_or_frozen_model():
    found = load_config(BASE | {"prior": "cited", "model": "m"} | method(scorer="m.py:f")).methods["a"]
    assert (found.prior, found.model) == (None, None)


def test_an_empty_section_means_its_defaults():
    empty = yaml.safe_load("pool:\npanel:\nmethods:\nmz_offsets:\n")
    assert load_config(BASE | empty) == load_config(BASE)
    assert load_config(BASE).methods == {"default": Method()}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"library": "absent.mgf"}, "absent.mgf: no such file, for the config's `library`"),
        ({"library": ["example:train.parquet"] * 2}, "`library` names a file twice"),
        (method(scorer="no_such_module.inner:f"), "names the module 'no_such_module.inner', which is not found"),
        ({"outdir": "a{b}"}, "takes { for a placeholder"),
        ({"work_dir": "a<b>"}, "takes <b> for a placeholder"),
    ],
)
def test_inputs_are_found_before_anything_runs(method_of, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        method_of(**changes).result.lineage()


def test_a_list_of_one_needs_no_brackets():
    pool = {"adducts": "[M+H]+", "sizes": 5, "tolerances_ppm": 10}
    config = load_config({"library": "library.msp", "pool": pool, "wide": {"sizes": 50}})
    assert (config.pool.adducts, config.pool.sizes, config.pool.tolerances_ppm) == (["[M+H]+"], [5], [10])
    assert config.wide.sizes == [50]
