"""How often the likeliest formula is right, with adducts stated and hidden. Each laboratory is a batch of its own.

python benchmarks/formulas.py MODEL LABORATORY...

MODEL is a frozen model. Each LABORATORY has a test.parquet and a solution.csv.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.chem.describe import describe_batch
from casmi_eval.fragments.formulas.elements import neutral_spellings
from casmi_eval.fragments.formulas.listing import list_formulas
from casmi_eval.fragments.formulas.model import FormulaModel
from casmi_eval.fragments.formulas.ranking import rank_listed
from casmi_eval.queries.hypotheses import hypotheses_of
from casmi_eval.queries.query_files import prepare_queries
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.settings import Peaks, Pool
from casmi_eval.support.formats import FORMULAS_FOLDER

POOL = Pool()
CONFIDENCE_EDGES = [0, 0.3, 0.5, 0.7, 0.9, 0.97, 1]


def read_queries(laboratory: Path) -> QuerySet:
    with tempfile.TemporaryDirectory() as folder:
        prepare_queries(Path(folder), files=[laboratory / "test.parquet"], group_by=None)
        return QuerySet.load(Path(folder))


def without_adducts(queries: QuerySet) -> QuerySet:
    spectra = queries.spectra.drop_columns("adduct")
    return QuerySet(queries.molecules, spectra.append_column("adduct", pa.nulls(len(spectra), pa.string())))


def best_guesses(queries: QuerySet, model: FormulaModel) -> pd.DataFrame:
    """By molecule, the likeliest formula and the likeliest adduct, each with its probability."""
    cleaned, key = CleanedQueries(queries, Peaks()), ["molecule", "hypothesis"]
    table = rank_listed(list_formulas(queries, cleaned, POOL)[0], queries, model, max(POOL.tolerances_ppm)).table
    rows = [
        (query.molecule, place, hypothesis.adduct, hypothesis.log_prior, hypothesis.is_stated)
        for query in queries
        for place, hypothesis in enumerate(hypotheses_of(cleaned.of(query), POOL))
    ]
    hypotheses = pd.DataFrame(rows, columns=[*key, "adduct", "log_prior", "is_stated"]).set_index(key)
    hypotheses = hypotheses[hypotheses["is_stated"] == hypotheses.groupby("molecule")["is_stated"].transform("any")]
    ratios = table.assign(ratio=np.exp(table["score"])).groupby(key)["ratio"].sum()
    odds = np.exp(hypotheses["log_prior"]) * (1 + ratios.reindex(hypotheses.index, fill_value=0))
    hypotheses["adduct_confidence"] = odds / odds.groupby("molecule").transform("sum")
    table = table.join(hypotheses["adduct_confidence"], on=key)
    table["confidence"] = table["probability"] * table["adduct_confidence"]
    formulas = table.sort_values("confidence").groupby("molecule")[["formula", "confidence"]].last()
    adducts = hypotheses.sort_values("adduct_confidence").groupby("molecule")[["adduct", "adduct_confidence"]].last()
    return adducts.join(formulas).reindex(queries.numbers).fillna({"formula": "", "confidence": 0.0})


def judged(laboratory: Path, model: FormulaModel) -> pd.DataFrame:
    queries = read_queries(laboratory)
    solution = pd.read_csv(laboratory / "solution.csv", dtype={"molecule_id": str}).set_index("molecule_id")
    solution = solution.loc[queries.molecules["molecule_id"].to_pylist()]
    answers = neutral_spellings(describe_batch(solution["smiles"].str.split(",").str[0].tolist())[0].formula)
    tables = []
    for adducts, own in (("stated", queries), ("hidden", without_adducts(queries))):
        start = time.process_time()
        guesses = best_guesses(own, model)
        print(f"{laboratory.name}, {adducts}: {time.process_time() - start:.1f} s of processor time")
        facts = {
            "laboratory": laboratory.name,
            "adducts": adducts,
            "novelty_class": solution["novelty_class"].to_numpy(),
            "is_right": np.array(neutral_spellings(guesses["formula"])) == answers,
            "true_adduct": queries.conditions.groupby("molecule")["adduct"].first(),
        }
        tables.append(guesses.assign(**facts))
    return pd.concat(tables, ignore_index=True)


def show(title: str, table: pd.DataFrame, by: list[str], confidence: str = "confidence") -> None:
    shares = table.groupby(by, observed=True).agg(
        molecules=("is_right", "size"), right=("is_right", "mean"), confidence=(confidence, "mean")
    )
    print(f"\n{title}\n{shares.round(3).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("laboratories", type=Path, nargs="+")
    arguments = parser.parse_args()
    model = FormulaModel.load(arguments.model / FORMULAS_FOLDER)
    table = pd.concat([judged(laboratory, model) for laboratory in arguments.laboratories], ignore_index=True)
    show("Formulas", table, ["adducts", "laboratory"])
    show("Formulas of class 3", table[table["novelty_class"] == 3], ["adducts", "laboratory"])
    show("Calibration", table.assign(band=pd.cut(table["confidence"], CONFIDENCE_EDGES)), ["adducts", "band"])
    hidden = table[table["adducts"] == "hidden"]
    hidden = hidden.assign(is_right=hidden["adduct"] == hidden["true_adduct"])
    show("Hidden adducts", hidden, ["true_adduct"], "adduct_confidence")
    show("Hidden adducts, by the guess", hidden, ["adduct"], "adduct_confidence")


if __name__ == "__main__":
    main()
