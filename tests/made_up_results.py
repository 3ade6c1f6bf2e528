"""Made-up results for the tests of summaries, diffs and pages."""

import json

import numpy as np
import pandas as pd

from casmi_eval.assessment.summary import summarise
from casmi_eval.io.contest import write_submission
from casmi_eval.results.folders import Result, write_molecules

CAFFEINE = "Cn1cnc2c1c(=O)n(C)c(=O)n2C"
SALICYLIC_ACID = "OC(=O)c1ccccc1O"
HOSTILE = [
    "<script>window.hacked=1</script>",
    '"><img src=x onerror=window.hacked=1>',
    "=1+1",
    "__proto__",
    "007",
    "NA",
]


def category(rank, k):
    if rank is None:
        return "not_in_database"
    return "correct" if rank == 1 else "beyond_cutoff" if rank > k else "outranked_by_isomer"


def distinct_answers(n):
    """Caffeine, then ethers that spell their number."""
    chains = ("".join("C(C)" if digit == "1" else "C" for digit in f"{number:b}") for number in range(1, n))
    return [CAFFEINE, *(f"CO{chain}N" for chain in chains)][:n]


def molecules(ranks, k=25, **columns):
    """A molecule for each rank; None is not in the pool."""
    answers = distinct_answers(len(ranks))
    return pd.DataFrame(
        {
            "molecule_id": [f"m{number}" for number in range(len(ranks))],
            "route": "class2",
            "pool_size": 40,
            "rank": pd.array(ranks, dtype="Int64"),
            "reciprocal_rank": [1 / rank if rank and rank <= k else 0.0 for rank in ranks],
            "category": [category(rank, k) for rank in ranks],
            "answer_smiles": answers,
            "top_smiles": [
                answer if rank == 1 else SALICYLIC_ACID for rank, answer in zip(ranks, answers, strict=True)
            ],
            **columns,
        }
    )


def varied_molecules(n, seed=0):
    """Every column filled. The seed changes the method's luck, not the molecules."""
    fixed, luck = np.random.default_rng(0), np.random.default_rng(seed + 1)
    classes = fixed.choice([1, 2, 3], n, p=[0.25, 0.6, 0.15])
    ranks = [None if kind == 3 else min(40, int(luck.zipf(2.5 if kind == 1 else 1.6))) for kind in classes]
    return molecules(
        ranks,
        novelty_class=classes,
        route=np.where((classes == 1) ^ (luck.random(n) < 0.2), "class1", "class2"),
        pool_size=fixed.integers(40, 300, n),
        confidence=luck.random(n),
        library_similarity=luck.random(n),
        tied=luck.random(n) < 0.03,
        fallback=np.where(luck.random(n) < 0.02, "no candidates", None),
        chance_reciprocal_rank=fixed.random(n) / 5,
        control_reciprocal_rank=fixed.random(n) / 4,
        instrument=fixed.choice(["QTOF", "Orbitrap"], n),
        adduct=fixed.choice(["[M+H]+", "[M-H]-", "[M+Na]+"], n),
        polarity=fixed.choice(["positive", "negative", "both"], n),
        neutral_mass_da=fixed.uniform(150, 700, n),
        n_spectra=fixed.integers(1, 8, n),
    )


def run(**changes):
    return {
        "format_version": 1,
        "method": "default",
        "k": 25,
        "identity": "contest",
        "simulated": False,
        "seed": 0,
        "scored_on": "queries",
        "queries_digest": "abc",
        "config": {"threshold": 0.5, "search": {"similarity": "entropy"}},
        "inputs": {"library": [{"path": "train.parquet", "sha256": "a" * 64, "bytes": 1000}]},
        "code": {"rank": "1111"},
        "versions": {"casmi-eval": "0.1.0", "rdkit": "2026.03.3"},
        **changes,
    }


def result(table, name="run", reference_ranks=None, **run_changes):
    return Result(name, table, run(**run_changes), reference_ranks=reference_ranks)


def write_folder(folder, table, *, answers=True, **run_changes):
    folder.mkdir(parents=True, exist_ok=True)
    settings = run(**{"scored_on": "queries" if answers else "panel_estimate", **run_changes})
    (folder / "run.json").write_text(json.dumps(settings))
    write_submission({row.molecule_id: [row.top_smiles] for row in table.itertuples()}, folder / "submission.csv")
    table[["molecule_id", "route"]].assign(rank=1).to_parquet(folder / "ranking.parquet")
    if answers:
        write_molecules(table, folder / "molecules.csv")
        (folder / "metrics.json").write_text(json.dumps(summarise(table, k=settings["k"], threshold=0.5)))
    return folder


def candidate(smiles, rank, name):
    evidence = {"library_similarity": 0.9 / rank, "analog_score": 0.4, "prior": float("nan")}
    return {"smiles": smiles, "name": name, "database_id": name, "formula": "C8", "rank": rank, "evidence": evidence}


def details(table, name="theine"):
    reference = {
        "peaks": [[110.072, 0.3], [124.050, 1.0]],
        "precursor_mz": 181.072,
        "smiles": "Cn1cnc2c1c(=O)[nH]c(=O)n2C",
        "source": name,
        "accession": name,
        "similarity": 0.8,
        "kind": "analog",
    }
    peaks = [[110.071, 0.2], [138.066, 1.0], [150.0, 0.1]]
    spectrum = {"spectrum_id": name, "peaks": peaks, "precursor_mz": 195.088, "polarity": 1, "references": [reference]}
    return {
        row.molecule_id: {
            "answer": candidate(row.answer_smiles, 1, name),
            "guesses": [candidate(row.top_smiles, 1, name), candidate("C[N+](C)(C)CC#N.[Cl-]", 2, name)],
            "spectra": [spectrum],
        }
        for row in table.itertuples()
    }


def search_comparison(name="entropy"):
    rows = [("map", 1.0, {name: 0.7, "cosine": 0.6}), ("tse", 0.0, {name: 0.2, "cosine": None})]
    return {
        "settings": [name, "cosine"],
        "measures": [
            {"view": "reference spectra", "measure": measure, "discriminative_power": power, "tie_rate": 0.4}
            | {"means": means}
            for measure, power, means in rows
        ],
    }


def findings(text="QTOF", leaked_id="m0"):
    """Every kind of finding, with `text` wherever a user's words can appear."""
    thresholds = np.linspace(0, 1, 21)
    routing = {"chosen": 0.6, "mrr_at_chosen": 0.55, "mrr_at_used": 0.54, "always_class1": 0.4, "always_class2": 0.53}
    slices = [("matched panel", "all"), ("whole library", "all"), ("matched panel", f"instrument: {text}")]
    estimate = {"novelty_class": 2, "n": 300, "mrr": 0.6, "low": 0.55, "high": 0.65}
    shares = {"level": text, "target": 1.0, "matched": 0.9, "unmatched": 0.5}
    return {
        "warnings": [f"One source: {text}"],
        "leaks": [{"kind": "query_in_library", "molecule_id": leaked_id, "detail": text}],
        "leak_checks": {"query_in_library": "checked", "tautomer_twin": "checked", "seen_in_training": "no list"},
        "unsupported_categories": ["cut_from_pool"],
        "skipped": [{"role": "library", "cause": text, "count": 1234}],
        "fallbacks": {"no candidates": 2},
        "fit": {
            "ranker": "learned",
            "routing": True,
            "threshold": 0.6,
            "threshold_source": "tuned",
            "pool_size": 100,
            "tolerance_ppm": 10.0,
            "n_molecules": 3000,
            "routing_gain": 0.001,
            "routing_gains_nothing": True,
            "wrong_threshold_cost": 0.012,
        },
        "threshold_curves": [
            {"set": name, "slice": part, "n": 200, "thresholds": list(thresholds), "oracle": 0.62, **routing}
            | {"mrr": list(0.55 - (thresholds - 0.6 - 0.1 * number) ** 2 / 3)}
            for number, (name, part) in enumerate(slices)
        ],
        "pool_curves": [
            {"set": "matched panel", "tolerance_ppm": ppm, "pool_size": size, "recall": recall}
            | {"conditional_mrr": 0.5 / recall, "mrr": 0.5}
            for ppm in (5.0, None)
            for size, recall in ((10, 0.6), (100, 0.8), (1000, 0.85))
        ],
        "mismatch": [{"variable": "instrument", "matched": 0.1, "unmatched": 0.5, "levels": [shares]}],
        "estimates": [
            {"panel": "matched", **estimate, "difference": 0.1, "difference_low": 0.03, "difference_high": 0.17},
            {"panel": "queries", **estimate},
        ],
        "views": {"reference spectra": {"n_queries": 125, "measures": {"map": 0.712}}},
        "router": {
            "confusion": {"tp": 90, "fp": 40, "fn": 35, "tn": 335},
            "precision": 0.69,
            "recall": 0.72,
            "auc": 0.88,
            "average_precision": 0.75,
            "pr": {"recall": [0.1, 0.7, 1.0], "precision": [1.0, 0.7, 0.25]},
            "roc": {"fpr": [0.0, 0.1, 1.0], "tpr": [0.0, 0.7, 1.0]},
        },
        "search_comparison": search_comparison(text),
    }
