"""Evidence from a fingerprint predicted for the spectra. Training time grows with the library, up to a cap."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.arrays import Array, load_arrays, offsets_of
from casmi_eval.parallel import map_threads
from casmi_eval.ranking.evidence import Candidates, Columns, Pools
from casmi_eval.ranking.network import Sparse, predict_logits, sigmoid, train_network
from casmi_eval.ranking.spectrum_features import merged, spectrum_features
from casmi_eval.ranking.training_spectra import MODELS, Sampler, model_folder, train_models, trainable_spectra
from casmi_eval.retrieval.folds import Folds
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.queries import Query
from casmi_eval.settings import WHOLE, Peaks, Shard

_EPOCHS, _MAX_EXAMPLES, _BATCH = 20, 600_000, 128
_MAX_SPECTRA, _SPECTRA_AN_EXAMPLE = 600_000, 3
_MAX_FEATURES = 40_000
_BITS, _SURVEY = 1024, 40_000


def _thinned(library: Library, spectra: Array, rng: np.random.Generator) -> Array:
    """At most `_MAX_SPECTRA`, taken evenly from all structures."""
    shuffled = rng.permutation(spectra)
    turn = library.spectra.iloc[shuffled].groupby("structure").cumcount().to_numpy()
    return np.sort(shuffled[np.argsort(turn, kind="stable")[:_MAX_SPECTRA]])


def _joined(parts: list[Sparse]) -> Sparse:
    starts, codes, values = zip(*parts, strict=True)
    return offsets_of(np.concatenate(list(map(np.diff, starts)))), np.concatenate(codes), np.concatenate(values)


def train_fingerprint(
    out: Path, *, catalog: Path, index: Path, folds: Path, tolerance_da: float, seed: int, threads: int = 1
) -> None:
    library = Library(catalog, index)
    spectra = _thinned(library, trainable_spectra(library), np.random.default_rng(seed))
    adducts, descriptors = library.spectra["adduct"].to_numpy(), library.descriptors

    def annotated(rows: Array) -> Sparse:
        formulas = descriptors.formulas[library.descriptor_of[library.structure_of[rows]]]
        return spectrum_features(library.index.spectra, rows, formulas, adducts[rows], tolerance_da)

    blocks = np.array_split(spectra, len(spectra) // 5000 + 1)
    features = _joined(list(map_threads(annotated, blocks, threads, "Annotating the library")))

    def train(sampler: Sampler, rng: np.random.Generator) -> dict[str, Array]:
        surveyed, examples = next(sampler.batches(1, min(_SURVEY, len(sampler.structures)), 1))
        codes, counts = np.unique(annotated(examples[:, 0])[1], return_counts=True)
        common = np.argsort(-counts, kind="stable")[:_MAX_FEATURES]
        vocabulary = pd.Index(np.sort(codes[common[counts[common] >= 2]]))
        frequency = (descriptors.bits(library.descriptor_of[surveyed]).sum(0) + 0.5) / (len(surveyed) + 1)
        bits = np.sort(np.argsort(np.abs(frequency - 0.5), kind="stable")[:_BITS])
        total = min(_MAX_EXAMPLES, _EPOCHS * len(sampler.structures))

        def batches() -> Iterator[tuple[Sparse, Array]]:
            for structures, rows in sampler.batches(total, _BATCH, _SPECTRA_AN_EXAMPLE):
                yield (
                    merged(features, spectra.searchsorted(rows), vocabulary),
                    descriptors.bits(library.descriptor_of[structures]).take(bits, 1),
                )

        layers = train_network(batches(), -(-total // _BATCH), len(vocabulary), frequency[bits], rng)
        return layers | {
            "vocabulary": vocabulary.to_numpy(),
            "bits": bits,
            "frequency": frequency[bits].astype(np.float32),
        }

    train_models(out, library, Folds(folds, library), spectra, train, seed, threads, "Training fingerprint networks")


def _cosines(first: Array, second: Array) -> Array:
    return (first * second).sum(1) / np.sqrt((first**2).sum(1) * (second**2).sum(1)).clip(1e-9)


def score_fingerprint(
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
        if not (model := trained.get(query.model)):
            return {}
        rows = pools.usable_rows(query)
        formulas, kind = np.unique(pools.descriptors.formulas[candidates.descriptor], axis=0, return_inverse=True)
        repeated = np.tile(rows, len(formulas))
        features = spectrum_features(
            pools.spectra, repeated, formulas.repeat(len(rows), 0), pools.adducts[repeated], tolerance_da
        )
        vocabulary = pd.Index(model["vocabulary"])
        # The network learns from one polarity at a time mostly, so each gets its own prediction.
        places, polarity = np.arange(len(repeated)).reshape(len(formulas), -1), pools.spectra.polarity[rows]
        logits = np.mean(
            [
                predict_logits(merged(features, places[:, polarity == sign], vocabulary), model)
                for sign in np.unique(polarity)
            ],
            0,
        )
        expected, usual = sigmoid(logits), model["frequency"]
        bits = pools.descriptors.bits(candidates.descriptor).take(model["bits"], 1).astype(np.float32)
        likelihood = (bits * logits[kind]).sum(1) - np.logaddexp(0, logits).sum(1)[kind]
        chance = (bits * np.log(usual / (1 - usual))).sum(1) + np.log1p(-usual).sum()
        spread = np.sqrt(usual * (1 - usual))
        return {
            "fingerprint_score": _cosines(bits - usual, (expected - usual)[kind]),
            "fingerprint_rare_bits": _cosines((bits - usual) / spread, ((expected - usual) / spread)[kind]),
            "fingerprint_likelihood": likelihood / 100,
            "fingerprint_likelihood_ratio": (likelihood - chance) / 100,
        }

    pools.write(out, score, threads, "Predicting fingerprints")
