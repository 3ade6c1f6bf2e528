"""What a larger library, more examples and a wider network each buy the two networks.

python benchmarks/learning_curve.py STORE [--kinds cleavage fingerprint] [--molecules 800]

STORE is the `_work` folder of one finished run of the default method. Some of its panel's molecules are held out, with
every structure of their skeletons. Each network is trained alone on a share of the rest. It then ranks each answer
among the known isomers of its stored pool. The gain is over the usual size on the same share, or for the usual size
over the share before. Its standard error is over molecules, and leaves out the luck of the one fit.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from casmi_eval.candidates.tables import DESCRIPTORS_FOLDER, POOL_FILE, read_hypotheses
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.applying import Pools, score_pools
from casmi_eval.evidence.kind import Model, kind_at
from casmi_eval.evidence.registry import KINDS
from casmi_eval.evidence.trained_kind import LearningKind, SharedWork, Size, Training
from casmi_eval.evidence.training import MODELS, trainable_spectra
from casmi_eval.library.library import Library
from casmi_eval.panels.tables import with_judgements
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.settings import Peaks, Search
from casmi_eval.support.arrays import Array
from casmi_eval.support.draws import Draws

COLUMN_OF = {"cleavage": "cleavage_total", "fingerprint": "fingerprint_score"}
DRAWS = Draws(0)


class Trial(NamedTuple):
    share: float  # of the library's structures
    examples: float  # times the usual number for that share
    widths: tuple[int, ...]  # times the narrowest usual one


TRIALS = [*(Trial(share, 1, (1, 2)) for share in (1 / 8, 1 / 4, 1 / 2, 1)), Trial(1, 1 / 4, (1,)), Trial(1, 2, (1,))]


def only_folder(store: Path, pattern: str) -> Path:
    folders = list(store.glob(pattern))
    if len(folders) != 1:
        raise SystemExit(f"{store} has {len(folders)} folders {pattern}. Give the store of one run of one method.")
    return folders[0]


def held_out_pools(store: Path, n_molecules: int) -> Pools:
    """Of molecules with distinct skeletons, whose answer is known and has a known isomer."""
    folder = only_folder(store, "pool/panel-*")
    table = with_judgements(pd.read_parquet(folder / POOL_FILE), only_folder(store, "find_panel_answers/panel-*"))
    table = table[table["origin"] != "generated"]
    answers = table[table["right"]].drop_duplicates("molecule").drop_duplicates("skeleton")
    table = table.merge(answers[["molecule", "formula"]])
    with_rivals = table.loc[~table["right"], "molecule"].drop_duplicates()
    chosen = np.sort(with_rivals.sample(min(n_molecules, len(with_rivals)), random_state=0))
    queries = QuerySet.load(only_folder(store, "panels/[!.]*")).among(chosen)
    return Pools(
        queries,
        CleanedQueries(queries, Peaks()),
        Library(only_folder(store, "catalog/[!.]*"), only_folder(store, "index/[!.]*")),
        table[table["molecule"].isin(chosen)].reset_index(drop=True),
        Descriptors.load(folder / DESCRIPTORS_FOLDER),
        hypotheses=read_hypotheses([folder]),
    )


def spectra_to_learn_from(pools: Pools, share: float) -> Array:
    """A larger share holds each smaller one."""
    library, answers = pools.library, pools.table[pools.table["right"]]
    is_held_out = library.structures["skeleton"].isin(answers["skeleton"]).to_numpy()
    is_drawn = DRAWS.about("share").uniform(library.structure_hashes) < share
    spectra = trainable_spectra(library)
    return spectra[(is_drawn & ~is_held_out)[library.structure_of[spectra]]]


def trained(kind: LearningKind, library: Library, spectra: Array, trial: Trial) -> Iterator[tuple[Training, Model]]:
    """A model of each width. They take turns, as folds do, so that each example is made once."""
    usual = kind.size_for(len(np.unique(library.structure_of[spectra])))
    shared = SharedWork(kind, library, spectra, Size(int(trial.examples * usual.examples), 0), DRAWS, 1)
    is_seen = np.isin(np.arange(len(library.structure_of)), spectra)
    trainings = [Training(shared, is_seen, np.zeros(0, np.int64), DRAWS) for _ in trial.widths]
    for training, factor in zip(trainings, trial.widths, strict=True):
        training.width = factor * kind.widths[0]
    *_, last_models = zip(*map(kind.train, trainings), strict=True)
    return zip(trainings, last_models, strict=True)


def reciprocal_ranks(name: str, kind: LearningKind, pools: Pools, model: Model) -> pd.Series:
    """By molecule. A tie is broken by the structures' hashes."""
    evidence, _ = score_pools(name, kind, pools, dict.fromkeys(MODELS, model), 1)
    if evidence.failures:
        raise SystemExit(f"Scoring failed: {evidence.failures[0]}")
    scores = pd.Series(evidence.columns[COLUMN_OF[name]], evidence.columns["pool_row"])
    ranked = pools.table.assign(score=scores).sort_values(["score", "tiebreak"], ascending=False)
    ranks = ranked.groupby("molecule").cumcount() + 1
    return (ranked["right"] / ranks).groupby(ranked["molecule"]).max()


def print_curve(name: str, pools: Pools) -> None:
    kind, of_the_usual_size = kind_at(KINDS[name])(Search()), None
    for trial in TRIALS:
        for training, model in trained(kind, pools.library, spectra_to_learn_from(pools, trial.share), trial):
            start = time.process_time()
            own = reciprocal_ranks(name, kind, pools, model)
            gains = None if of_the_usual_size is None else own - of_the_usual_size
            gain = "" if gains is None else f"{gains.mean():+.3f} ± {gains.sem():.3f}"
            print(
                f"| {name} | {len(training.structures):,} | {training.n_examples:,} | {training.width} "
                f"| {own.mean():.3f} | {gain} | {time.process_time() - start:.1f} s |",
                flush=True,
            )
            if trial.examples == 1 and training.width == kind.widths[0]:
                of_the_usual_size = own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--kinds", nargs="+", choices=COLUMN_OF, default=list(COLUMN_OF))
    parser.add_argument("--molecules", type=int, default=800)
    arguments = parser.parse_args()
    pools = held_out_pools(arguments.store, arguments.molecules)
    print(f"{len(pools.queries)} molecules, with {len(pools.table) / len(pools.queries):.0f} isomers on average\n")
    print("| Network | Structures | Examples | Width | MRR | Gain | Scoring |\n|---|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for name in arguments.kinds:
            print_curve(name, pools)


if __name__ == "__main__":
    main()
