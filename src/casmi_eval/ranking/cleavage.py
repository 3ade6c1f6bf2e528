"""Fragment evidence that learns from the library which bonds break, and which side keeps the charge."""

from pathlib import Path

import numpy as np

from casmi_eval.arrays import Array, load_arrays
from casmi_eval.ranking.evidence import Candidates, Columns, Pools
from casmi_eval.ranking.fragmenter import CLEAVAGE_SCORES, N_MODES, WEIGHT_ROWS, cleavage_likelihood
from casmi_eval.ranking.ions import ELEMENT_DA, needs_by_ion_type
from casmi_eval.ranking.training_spectra import MODELS, Sampler, model_folder, train_models, trainable_spectra
from casmi_eval.retrieval.folds import Folds
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.queries import Query
from casmi_eval.settings import WHOLE, Peaks, Shard

_EPOCHS, _MAX_EXAMPLES = 6, 200_000
_RATE, _DAMPING = 0.1, 0.02


def train_cleavage(
    out: Path, *, catalog: Path, index: Path, folds: Path, tolerance_da: float, seed: int, threads: int = 1
) -> None:
    library = Library(catalog, index)
    adducts, graphs = library.spectra["adduct"].to_numpy(), library.descriptors.graphs

    def train(sampler: Sampler, rng: np.random.Generator) -> dict[str, Array]:
        weights, squares = np.zeros((WEIGHT_ROWS, N_MODES), "f4"), np.full((WEIGHT_ROWS, N_MODES), _DAMPING, "f4")
        scores = np.zeros((1, len(CLEAVAGE_SCORES)))
        for structures, spectra in sampler.batches(min(_MAX_EXAMPLES, _EPOCHS * len(sampler.structures)), 100, 2):
            for rows, own in zip(library.descriptor_of[structures, None], spectra, strict=True):
                for needs in needs_by_ion_type(library.index.spectra, own, adducts, tolerance_da):
                    cleavage_likelihood(graphs, rows, ELEMENT_DA, needs, weights, squares, _RATE, scores)
        return {"weights": weights}

    train_models(
        out, library, Folds(folds, library), trainable_spectra(library), train, seed, threads, "Learning cleavages"
    )


def score_cleavage(
    out: Path,
    *,
    queries: Path,
    pool: Path,
    models: Path,
    peaks: Peaks,
    tolerance_da: float,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    pools = Pools(queries, pool, peaks, shard)
    trained = {model: load_arrays(model_folder(models, model)) for model in MODELS}

    def score(query: Query, candidates: Candidates) -> Columns:
        if not trained.get(query.model):
            return {}
        weights, scores = trained[query.model]["weights"], np.zeros((len(candidates), len(CLEAVAGE_SCORES)))
        for needs in needs_by_ion_type(pools.spectra, pools.usable_rows(query), pools.adducts, tolerance_da):
            cleavage_likelihood(
                pools.descriptors.graphs, candidates.descriptor, ELEMENT_DA, needs, weights, weights, 0.0, scores
            )
        return dict(zip(CLEAVAGE_SCORES, scores.T, strict=True))

    pools.write(out, score, threads, "Scoring cleavages")
