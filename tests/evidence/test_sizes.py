import numpy as np
import pytest

from casmi_eval.engine.local import make
from casmi_eval.evidence.kinds.cleavage.kind import Cleavage
from casmi_eval.evidence.kinds.fingerprint.kind import Fingerprint
from casmi_eval.evidence.trained_kind import Size
from casmi_eval.evidence.training import load_models, size_of
from casmi_eval.queries.query_set import FULL_MODEL
from casmi_eval.settings import Search
from casmi_eval.support.errors import InputError


@pytest.mark.parametrize(("kind", "size"), [(Cleavage, Size(32_000, 32)), (Fingerprint, Size(80_000, 256))])
def test_the_usual_size_grows_with_the_library_and_a_stated_one_does_not(kind, size):
    opened = kind(Search())
    assert opened.size_for(8000, None, None) == size
    assert opened.size_for(240_000, None, None) == Size(30 * size.examples, 2 * size.width)
    assert opened.size_for(240_000, 5000, 24) == Size(5000, 24)


@pytest.mark.parametrize(("kind", "layer"), [("cleavage", "modes"), ("fingerprint", "middle")])
def test_a_network_has_the_stated_size_and_a_fold_its_share_of_the_examples(method_of, kind, layer):
    method = method_of(ranker="learned", evidence=[kind], networks={f"{kind}_examples": 1000, f"{kind}_width": 64})
    models = load_models(make(method.steps.fit._models[kind]))
    assert size_of(models[FULL_MODEL]) == Size(1000, 64)
    assert 500 < size_of(models[0]).examples < 1000
    assert all(len(model[layer]) == 64 and np.isfinite(model[layer]).all() for model in models.values())


def test_one_networks_size_does_not_train_the_other_again(method_of):
    usual, wider = (
        method_of(ranker="learned", evidence=["fingerprint", "cleavage"], networks=own).steps.fit._models
        for own in (None, {"cleavage_width": 64})
    )
    assert usual["fingerprint"].key == wider["fingerprint"].key
    assert usual["cleavage"].key != wider["cleavage"].key


@pytest.mark.parametrize(
    ("networks", "message"),
    [
        ({"cleavage_width": 48}, "is 48. Input should be a multiple of 32"),
        ({"cleavage_widht": 8}, "mean `cleavage_width`"),
        ({"fingerprint_width": 64}, "add fingerprint to evidence"),
    ],
)
def test_a_bad_size_is_refused(plan_of, networks, message):
    with pytest.raises(InputError, match=message):
        plan_of(networks=networks)
