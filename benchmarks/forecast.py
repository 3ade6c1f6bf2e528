"""How well the forecast holds on laboratories that the library lacks, under any mix of classes.

python benchmarks/forecast.py PRACTICE_FOLDER OUTDIR

Whole sources are taken out of the library, and their molecules become the queries. Of those that the rest of the
library lacks, two in five are taken out of the database too. One model, fitted for queries like the practice
contest's, then ranks samples of each source's molecules with 0 to 95% of class 3. No contest's answer is read.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from timed_run import run_config

from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.describe import weigh_parents
from casmi_eval.engine.local import make
from casmi_eval.panels.tables import read_answers, with_judgements
from casmi_eval.plan.config import load_config
from casmi_eval.plan.plan import Plan
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.candidate_table import load_scored
from casmi_eval.ranking.policy import Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.settings import Peaks

N_SOURCES, MOLECULES_A_SOURCE, SPECTRA_A_MOLECULE = 5, 300, 3
CLASS3_SHARES, SAMPLE_SIZE, N_SAMPLES, K = (0.0, 0.15, 0.4, 0.7, 0.95), 100, 6, 25


def skeletons(texts: pd.Series) -> pd.Series:
    distinct = texts.unique().tolist()
    found = weigh_parents([smiles for smiles, _ in parents_and_causes(distinct)])[0].skeleton
    return texts.map(dict(zip(distinct, found, strict=True)))


def write_contest(practice: Path, folder: Path, rng: np.random.Generator) -> None:
    library, database = pd.read_parquet(practice / "train.parquet"), pd.read_csv(practice / "structures.csv.gz")
    library["skeleton"], database["skeleton"] = (
        skeletons(library["normalized_smiles"]),
        skeletons(database["canonical_smiles"]),
    )
    is_exact = library["instrument_type"].str.contains("TOF|FT|Orbitrap", case=False, na=False)
    usable = library[is_exact & (library["precursor_error_ppm"].abs() < 10) & (library["num_peaks"] > 2)]
    # The largest stay, so that the library keeps most of its size.
    sources = usable.groupby("ingest_lib")["skeleton"].nunique().sort_values(ascending=False).index[3 : 3 + N_SOURCES]
    rest = library[~library["ingest_lib"].isin(sources)]
    queries = usable[usable["ingest_lib"].isin(sources)].sample(frac=1, random_state=rng)
    queries = queries.assign(molecule_id=queries["ingest_lib"] + " " + queries["inchikey14"])
    chosen = queries.drop_duplicates("molecule_id").groupby("ingest_lib").head(MOLECULES_A_SOURCE)
    has_references = chosen["inchikey14"].isin(rest["inchikey14"])
    chosen = chosen[has_references | ~chosen["skeleton"].isin(rest["skeleton"])]  # The others' class is in doubt.
    has_references = has_references[chosen.index]
    removed = chosen.loc[~has_references & (chosen["skeleton"] % 5 < 2), "skeleton"]
    database = database[~database["skeleton"].isin(removed)]
    classes = np.select([has_references, chosen["skeleton"].isin(database["skeleton"])], [1, 2], 3)
    queries = (
        queries[queries["molecule_id"].isin(chosen["molecule_id"])].groupby("molecule_id").head(SPECTRA_A_MOLECULE)
    )
    # A library's precursors are often computed, which would tell the formula.
    measured_mz = queries["precursor_mz"] * (1 + 2e-6 * rng.standard_normal(len(queries)))
    columns = [
        "molecule_id",
        "ms2_mzs",
        "ms2_normalized_intensities",
        "adduct",
        "ionization_mode",
        "instrument_type",
        "collision_energy_ev",
    ]
    folder.mkdir(parents=True, exist_ok=True)
    queries[columns].assign(precursor_mz=measured_mz).to_parquet(folder / "test.parquet", index=False)
    rest.drop(columns="skeleton").to_parquet(folder / "train.parquet", index=False)
    database.drop(columns="skeleton").to_csv(folder / "structures.csv", index=False)
    answers = chosen[["molecule_id"]].assign(smiles=chosen["normalized_smiles"], novelty_class=classes)
    answers.to_csv(folder / "solution.csv", index=False)


def trial(judged: pd.DataFrame, facts: QueryFacts, tuning: Tuning, drawn: np.ndarray) -> dict:
    ranked = Ranked(judged[judged["molecule"].isin(drawn)].reset_index(drop=True), facts, tuning, None)
    forecast, table = ranked.forecast(K), ranked.table
    ranks = table[table["right"] & table["rank"].between(1, K)].groupby("molecule")["rank"].min()
    mrr, (low, high) = (1 / ranks).sum() / len(drawn), forecast["interval"]
    return {
        "mrr": mrr,
        "forecast": forecast["mrr"],
        "error": abs(forecast["mrr"] - mrr),
        "covered": low <= mrr <= high,
        "width": high - low,
        "class1_inferred": forecast["mix"][0],
        "class3_inferred": forecast["mix"][2],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("outdir", type=Path)
    arguments = parser.parse_args()
    folder, rng = arguments.outdir / "contest", np.random.default_rng(0)
    if not (folder / "solution.csv").exists():
        write_contest(arguments.practice, folder, np.random.default_rng(0))
    files = {
        "library": "train.parquet",
        "structures": "structures.csv",
        "queries": "test.parquet",
        "solution": "solution.csv",
    }
    config = {key: str(folder / name) for key, name in files.items()}
    config |= {"tune_like": str(arguments.practice / "test.parquet"), "outdir": str(arguments.outdir)}
    run_config(config, "--quiet", "all", "--until", "rank")
    steps = Plan(load_config(config)).methods["default"].steps
    prediction, tuning = steps.sets.submitted, Tuning.load(make(steps.fit.policy))
    queries, answers = QuerySet.load(make(prediction.queries)), make(steps.judge.answers(prediction))
    scored = make(prediction.scored(steps.fit.fitted))
    judged, molecules, rows = with_judgements(load_scored(scored, queries), answers), read_answers(answers), []
    for source, own in molecules.groupby(molecules["molecule_id"].str.rsplit(" ", n=1).str[0]):
        of_class3, others = own.index[own["novelty_class"] == 3], own.index[own["novelty_class"] < 3]
        print(source, own["novelty_class"].value_counts().sort_index().to_dict())
        for share in CLASS3_SHARES if len(of_class3) >= 10 else CLASS3_SHARES[:1]:
            for _ in range(N_SAMPLES):
                size = int(min(SAMPLE_SIZE, len(others), len(of_class3) / share if share else np.inf))
                n_class3 = round(share * size)
                drawn = np.r_[rng.permutation(of_class3)[:n_class3], rng.permutation(others)[: size - n_class3]]
                class1 = (molecules.loc[drawn, "novelty_class"] == 1).mean()
                facts = QueryFacts.load(scored, queries.among(drawn), Peaks())
                rows.append(
                    {"source": source, "class3": share, "class1": class1, **trial(judged, facts, tuning, drawn)}
                )
    table = pd.DataFrame(rows)
    for key in ("class3", "source"):
        print(table.groupby(key).mean(numeric_only=True).round(3).to_string())
    print(f"All {len(table)} samples:", table.mean(numeric_only=True).round(3).to_dict())


if __name__ == "__main__":
    main()
