"""Another model's finished ranking: a submission or a table of scores."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.contest.ranked_guesses import by_falling_score
from casmi_eval.contest.submission import parse_submission, some_of
from casmi_eval.io.rankings.candidates import read_scores
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.fallbacks import NO_CANDIDATE, PLACEHOLDER_SMILES
from casmi_eval.ranking.predict import public_ranking, write_ranking
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Resources, step


@step("rank_outside", "Take an outside model's ranking as it is.", "predict", Resources(1500))
def rank_outside(
    out: Path, *, queries: Path, purpose: str, submission: Path | None, scores: Path | None, k: int
) -> None:
    """Take a file's ranking as it is: a repeated or unparseable guess keeps its rank, as in the contest."""
    if submission:
        guesses, rejections = parse_submission(submission, k)
        if rejections:
            raise InputError(rejections[0])
        table = pd.DataFrame(
            [(name, text) for name, texts in guesses.items() for text in texts], columns=["molecule_id", "smiles"]
        )
    else:
        assert scores
        table = read_scores(scores)
        if (joined := table["smiles"].str.contains(";")).any():
            raise InputError(f"{scores}: {table['smiles'][joined].iloc[0]!r} holds a ';'. Give one structure a row.")
        table = by_falling_score(table.assign(outside_score=table["score"]))
    ids = QuerySet.load(queries).for_purpose(purpose).molecules["molecule_id"].to_pylist()
    known = table["molecule_id"].isin(ids)
    if not known.any():
        raise InputError(
            f"{submission or scores}: none of its ids is a query's, such as {some_of(ids)}. Predict for these queries."
        )
    absent = pd.DataFrame({"molecule_id": sorted(set(ids) - set(table["molecule_id"]))}, dtype="str")
    ranking = pd.concat(
        [table[known].assign(origin="outside"), absent.assign(smiles=PLACEHOLDER_SMILES, fallback=NO_CANDIDATE)],
        ignore_index=True,
    )
    ranking = ranking.iloc[np.argsort(pd.Index(ids).get_indexer(ranking["molecule_id"]), kind="stable")]
    ranking = ranking.assign(rank=ranking.groupby("molecule_id").cumcount() + 1, route="outside")
    write_ranking(out, public_ranking(ranking, ["outside_score"] if scores else []), {"errors": []}, queries, k)
    (out / "unknown_ids.txt").write_text(
        "".join(f"{name!r}\n" for name in sorted(set(table["molecule_id"][~known]))), "utf-8"
    )
