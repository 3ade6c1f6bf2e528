import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from rdkit import Chem
from spectra_tables import cleaned

from casmi_eval.chem.describe import describe_parents
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.kind import Candidates
from casmi_eval.evidence.kinds.cleavage.inputs import batch_of
from casmi_eval.evidence.kinds.cleavage.kind import Cleavage, credible_weights
from casmi_eval.evidence.kinds.cleavage.learning import IonLearner, gradients_of
from casmi_eval.evidence.kinds.cleavage.links import SOURCE, linked_sums
from casmi_eval.evidence.kinds.cleavage.scoring import fit_scores
from casmi_eval.fragments.ions import MODES, PooledPeaks, merged_peaks, telling_needs, telling_weights
from casmi_eval.library.conditions import Conditions
from casmi_eval.queries.query_spectra import Hints, QuerySpectra
from casmi_eval.settings import Search
from casmi_eval.stored.version1.kinds import LinearCleavage
from casmi_eval.stored.version1.linear_cleavage import N_MODES, WEIGHT_ROWS

SEARCH = Search(tolerance_da=0.005)
TROPYLIUM_MZ, CRESOL_MZ = 91.0542, 109.0648
TESTOSTERONE = "CC12CCC(=O)C=C1CCC1C2CCC2(C)C(O)CCC12"


def described(*smiles):
    return Descriptors(describe_parents(smiles)[1])


def query_of(*mzs, adduct="[M+H]+"):
    conditions = Conditions(np.array([adduct], object), np.zeros(1, int), np.full(1, np.nan))
    return QuerySpectra(0, cleaned({"peaks": dict.fromkeys(mzs, 1.0)}), conditions, [Hints({})])


def example_of(smiles, query):
    return Cleavage(SEARCH).example(described(smiles), query.spectra, query.conditions)


def new_learner(width=32):
    return IonLearner(width, np.random.default_rng(0))


def scores_of(smiles, query, model=None, version=2):
    blank = {"weights": np.zeros((WEIGHT_ROWS, N_MODES), np.float32)} if version == 1 else new_learner().model()
    rows = np.arange(len(smiles))
    candidates = Candidates(np.array(smiles), rows, described(*smiles), rows)
    case = SimpleNamespace(query=query, candidates=candidates, model=model or blank)
    kind = LinearCleavage if version == 1 else Cleavage
    return kind(SEARCH).score(case)["cleavage_score"]


@pytest.fixture(scope="module")
def benzyl_model():
    learner, chains = new_learner(), ("C", "CC", "CCCC", "CC(C)", "CCCCC")
    examples = [example_of(f"{chain}OCc1ccccc1", query_of(TROPYLIUM_MZ)) for chain in chains]
    examples += [example_of(f"{chain}Oc1ccc(C)cc1", query_of(CRESOL_MZ)) for chain in chains]
    for step in range(40):
        learner.learn(examples, step / 40)
    return learner.model()


def test_cleavages_learned_on_some_molecules_tell_other_isomers_apart(benzyl_model):
    """Both candidates can give C7H7+ by one cut, but only benzyl ethers did in training."""
    isomers, query = ["CCCOCc1ccccc1", "CCCOc1ccc(C)cc1"], query_of(TROPYLIUM_MZ)
    before, after = (np.subtract(*scores_of(isomers, query, model)) for model in (None, benzyl_model))
    assert before < 0.3 and after > 1


@pytest.mark.parametrize("version", [1, 2])
def test_a_fragment_loses_no_more_water_than_it_has_oxygen(version):
    """Each candidate's whole molecule less two waters has the peak's mass."""
    assert scores_of(["OCCCCCCCO"], query_of(97.1012), version=version) > 0
    assert scores_of(["OCCCCCCS"], query_of(99.0627), version=version) == 0


def test_the_linear_model_has_a_weight_for_each_mode():
    assert len(MODES) == N_MODES


@pytest.mark.parametrize(
    ("smiles", "mz"),
    [
        ("C1CCN2CCCCC2C1", 56.0495),  # C3H6N+ needs a cut through both rings
        ("C1CCCCC1", 79.0542),  # C6H7+ has lost more hydrogens than version 1 allows
    ],
)
def test_only_the_network_has_the_rarer_ions(smiles, mz):
    assert scores_of([smiles], query_of(mz), version=2) > scores_of([smiles], query_of(mz), version=1) == 0


def test_a_score_depends_neither_on_the_order_of_the_atoms_nor_on_the_other_candidates(benzyl_model):
    query = query_of(97.0648, 109.0648, 253.1951, 271.2056)
    spellings = list(Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(TESTOSTERONE), 20, randomSeed=1))
    alone = scores_of([TESTOSTERONE], query, benzyl_model)[0]
    assert alone > 0
    assert scores_of(["C", "CCO", *spellings], query, benzyl_model)[2:] == pytest.approx(alone, rel=1e-4)


def test_a_zwitterion_scores_as_its_neutral_form(benzyl_model):
    forms = ["[NH3+]C(Cc1ccccc1)C(=O)[O-]", "NC(Cc1ccccc1)C(=O)O"]
    first, second = scores_of(forms, query_of(120.0808, 149.0597, TROPYLIUM_MZ), benzyl_model)
    assert first == pytest.approx(second)


def test_a_peak_that_several_energies_show_is_one_peak():
    spectra = cleaned({"peaks": {100.0: 1.0, 200.0: 1.0}}, {"peaks": {100.002: 1.0}})
    (peaks,) = merged_peaks(spectra, np.arange(2), ["[M+H]+"] * 2, 0.005)
    telling = np.array([0.75**0.5 * 100, 0.25**0.5 * 200])
    assert telling_weights(peaks) == pytest.approx(telling / telling.sum(), rel=1e-4)


def credible(peaks):
    """The weights and their count under benzyl propyl ether."""
    mz, weight = np.array(list(peaks.items())).T
    weights, counts = credible_weights(
        PooledPeaks(mz, weight / weight.sum(), 1, 0.0), described("CCCOCc1ccccc1").formulas, 0.005
    )
    return weights[0], counts[0]


def test_weak_noise_takes_only_the_root_of_its_intensity_from_the_real_peaks():
    real = {TROPYLIUM_MZ: 0.54, CRESOL_MZ: 0.27}
    (alone, n_alone), (noisy, n_noisy) = credible(real), credible(real | dict.fromkeys(np.arange(60.5, 79), 0.01))
    assert alone.sum() == pytest.approx(1)
    assert noisy == pytest.approx([*0.9 * alone, *[0] * 19])
    assert n_noisy == n_alone == 2


def test_a_peak_with_a_formula_counts_little_if_those_as_strong_have_none():
    weights, count = credible({TROPYLIUM_MZ: 1.0, CRESOL_MZ: 0.01} | dict.fromkeys(np.arange(60.5, 78), 0.01))
    assert count == pytest.approx(1 + (2 / 20) ** 2)
    assert 0 < weights[1] < 0.002 * weights[0]


def test_a_formula_that_explains_no_peak_gives_them_no_weight():
    weights, count = credible({60.5: 1.0})
    assert weights.tolist() == [0] and count == 0


@pytest.mark.parametrize("width", [32, 64])
def test_the_gradients_of_training_are_the_slopes_of_the_score_of_prediction(width):
    """So the batch's first layers and the kernel's are one network."""
    model, query = new_learner(width).model(), query_of(TROPYLIUM_MZ, 97.0648, 109.0648)
    smiles = ["CCCOCc1ccccc1", TESTOSTERONE]
    batch = batch_of([structure for text in smiles for structure in example_of(text, query)])
    (peaks,) = merged_peaks(query.spectra, query.usable, query.conditions.adduct, SEARCH.tolerance_da)
    needs = telling_needs(peaks, SEARCH.tolerance_da)

    def score(layers):
        return fit_scores(model | layers, described(*smiles).graphs, needs, np.tile(needs.weight, (2, 1)))[:, 0].sum()

    gradients = gradients_of(model, batch)
    assert set(gradients) == set(model)
    for name, links in batch.codes.items():
        gradients[name] = linked_sums(gradients[name], links, len(model[name]), SOURCE)
    for name, gradient in gradients.items():
        step = 0.01 * gradient / np.linalg.norm(gradient)
        up, down = (score({name: model[name] + own}) for own in (step, -step))
        assert (up - down) / 2 == pytest.approx((gradient * step).sum(), rel=0.05), name


def test_prediction_does_without_autograd():
    code = "import sys, casmi_eval.evidence.kinds.cleavage.kind; sys.exit('autograd' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
