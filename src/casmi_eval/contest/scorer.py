"""The contest's score."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

import pandas as pd

from casmi_eval.chem.identity.keys import Identity, has_key
from casmi_eval.contest.judged_guesses import (
    CONTEST_COLUMNS,
    Attempt,
    Smiles,
    first_right_ranks,
    is_isomer,
    is_too_long,
    is_unparseable,
    map_by_answer,
    with_faults_of_the_file,
    with_outcomes,
)
from casmi_eval.contest.ranked_guesses import RankedGuesses, read_entry
from casmi_eval.contest.submission import (
    ANSWER_SEPARATOR,
    PathOrTable,
    as_path,
    as_text,
    some_of,
    source_name,
    split_answers,
)
from casmi_eval.contest.ties import Ties, measure_ties, ties_of
from casmi_eval.io.contest import parse_novelty_class, read_solution
from casmi_eval.io.fields.guesses import are_columns_of_guesses, guesses_as_solution
from casmi_eval.io.fields.values import quoted
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError

_MANY_UNPARSEABLE_SHARE = 0.1
_SAMPLE_GUESSES = 200  # To parse every guess would take longer than scoring does.


@dataclass(frozen=True)
class Score:
    mrr: float
    ranks: dict[str, int | None]  # for each molecule of the solution; None if no guess is right
    missing: list[str]  # molecules that the submission leaves out; each scores 0
    unknown: list[str]  # ids that the solution does not have
    molecules: pd.DataFrame  # as in molecules.csv, with the guesses as the pool
    unparseable_warning: str | None = None
    reading_warnings: Sequence[str] = ()  # what was merged, passed over or assumed in another tool's results
    ties: Ties | None = None  # None unless the guesses were ranked by scores

    @property
    def warnings(self) -> list[str]:
        kinds = (("left out, scoring 0", self.missing), ("not in the solution, ignored", self.unknown))
        unmatched = [f"{len(ids)} {what}: {some_of(ids)}" for what, ids in kinds if ids]
        return [*self.reading_warnings, *unmatched, *filter(None, [self.unparseable_warning])]


class Answers(NamedTuple):
    by_id: dict[str, list[str]]  # the accepted ones
    novelty_classes: pd.api.extensions.ExtensionArray | None  # in the same order


def unparseable_warning(rows: Collection[list[str]]) -> str | None:
    """First guesses count apart too: a row that is joined by the wrong mark is only one guess among many."""
    kinds = {"guesses": [guess for row in rows for guess in row], "first guesses": [row[0] for row in rows]}
    for kind, guesses in kinds.items():
        is_sampled = len(guesses) > _SAMPLE_GUESSES
        sample = random.Random(0).sample(guesses, _SAMPLE_GUESSES) if is_sampled else guesses
        unparseable = [guess for guess in sample if is_unparseable(guess)]
        if len(unparseable) > _MANY_UNPARSEABLE_SHARE * len(sample):
            counted = f"{len(sample)} sampled {kind}" if is_sampled else f"{len(sample)} {kind}"
            return (
                f"{len(unparseable)} of {counted} are unparseable and can never be right, such as "
                f"{quoted(unparseable[0])}. Give SMILES, joined by ';'"
            )
    return None


def solution_table(source: PathOrTable) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame):
        return read_solution(as_path(source, "solution"))
    if are_columns_of_guesses(source.columns):
        raise guesses_as_solution("the solution")
    table = as_text(source, "the solution", ANSWER_SEPARATOR)
    if table.empty:
        raise InputError("the solution has no rows. It needs a molecule_id and a smiles for each molecule.")
    if (wrong := table["molecule_id"].duplicated() | (table["molecule_id"] == "")).any():
        raise InputError(
            f"the solution, row {wrong.argmax() + 1}: molecule_id is empty or repeated. Give each its own."
        )
    return table


def checked_answers(text: str, where: str) -> list[str]:
    """A molecule's accepted answers. One without a key could never be matched."""
    answers = list(split_answers(text))
    if not answers:
        raise InputError(f"{where} has no answer. Fill it in, or remove the row.")
    for answer in answers:
        if is_too_long(answer) or not has_key(answer):
            raise InputError(
                f"{where}: the answer {quoted(answer)} is not a SMILES of at most {limits.MAX_SMILES_CHARACTERS} "
                "characters with an InChI. Correct it, or remove the row."
            )
    return answers


def _answers_by_id(table: pd.DataFrame, name: str) -> dict[str, list[str]]:
    return {
        molecule_id: checked_answers(text, f"{name}, molecule_id {quoted(molecule_id)}")
        for molecule_id, text in zip(table["molecule_id"], table["smiles"], strict=True)
    }


def load_answers(solution: PathOrTable) -> Answers:
    table, name = solution_table(solution), source_name(solution, "solution")
    by_id = _answers_by_id(table, name)
    if "novelty_class" not in table:
        return Answers(by_id, None)
    # A DataFrame may write its classes as a file may, and the slices need numbers.
    cells = enumerate(table["novelty_class"], 1)
    classes = [None if pd.isna(cell) else parse_novelty_class(str(cell), f"{name}, row {row}") for row, cell in cells]
    return Answers(by_id, pd.array(classes, "Int64"))


def check_identity(identity: Identity) -> None:
    if identity not in get_args(Identity):
        raise InputError(f"the identity rule {identity!r} is unknown. Choose {' or '.join(get_args(Identity))}.")


class _Verdict(NamedTuple):
    """Of one run's guesses for one molecule."""

    rank: int | None
    winner_is_isomer: bool = False
    starts_badly: bool = False  # with a guess that is unparseable


def _first_guess_facts(answers: Smiles, lists: list[Smiles]) -> list[tuple[bool, bool]]:
    """Whether each list starts with an isomer, and whether with no structure."""
    return [(is_isomer(guesses[0], answers), is_unparseable(guesses[0])) for guesses in lists]


def _verdicts(attempts: list[Attempt], identity: Identity, threads: int) -> list[_Verdict]:
    ranks = first_right_ranks(attempts, identity, threads)
    verdicts = list(map(_Verdict, ranks))
    wrong = [place for place, rank in enumerate(ranks) if rank != 1 and attempts[place].guesses]
    winners = [Attempt(attempts[place].answers, attempts[place].guesses[:1]) for place in wrong]
    facts = map_by_answer(_first_guess_facts, winners, threads=threads, label="first guesses")
    for place, (has_formula, starts_badly) in zip(wrong, facts, strict=True):
        verdicts[place] = _Verdict(ranks[place], has_formula and ranks[place] is not None, starts_badly)
    return verdicts


def _score(run: RankedGuesses, answers: Answers, verdicts: dict[str, _Verdict], k: int, identity: Identity) -> Score:
    ranks = {name: verdict.rank for name, verdict in verdicts.items()}
    lists = {name: run.guesses.get(name, []) for name in ranks}
    facts = {
        "molecule_id": list(ranks),
        "route": None,
        "pool_size": list(map(len, lists.values())),
        "rank": pd.array(list(ranks.values()), dtype="Int64"),
        "n_right": [int(rank is not None) for rank in ranks.values()],
        "winner_is_isomer": [verdict.winner_is_isomer for verdict in verdicts.values()],
        "novelty_class": answers.novelty_classes,
        "answer_smiles": [ANSWER_SEPARATOR.join(row) for row in answers.by_id.values()],
        "top_smiles": [row[0] if row else None for row in lists.values()],
    }
    of_ties = measure_ties(run, answers.by_id, ranks, identity)
    molecules = with_outcomes(pd.DataFrame(facts | of_ties), k)[[*CONTEST_COLUMNS, *of_ties, "chance_reciprocal_rank"]]
    unparseable = [lists[name][0] for name, verdict in verdicts.items() if verdict.starts_badly]
    molecules = with_faults_of_the_file(molecules, molecules["pool_size"] == 0, unparseable)
    return Score(
        mrr=float(molecules["reciprocal_rank"].mean()),
        ranks={name: rank if rank and rank <= k else None for name, rank in ranks.items()},
        missing=[name for name in ranks if name not in run.guesses],
        unknown=[name for name in run.guesses if name not in ranks],
        molecules=molecules,
        unparseable_warning=unparseable_warning(run.guesses.values()),
        reading_warnings=run.warnings,
        ties=ties_of(molecules, k),
    )


def score_runs(
    runs: Sequence[RankedGuesses], answers: Answers, *, k: int, identity: Identity, threads: int = 1
) -> list[Score]:
    """Several runs at once are quicker than each alone."""
    check_identity(identity)
    attempts = [Attempt(tuple(row), run.guesses.get(name, [])) for run in runs for name, row in answers.by_id.items()]
    verdicts = iter(_verdicts(attempts, identity, threads))
    return [_score(run, answers, {name: next(verdicts) for name in answers.by_id}, k, identity) for run in runs]


def score_submission(
    submission: PathOrTable, solution: PathOrTable, *, k: int = 25, identity: Identity = "contest", threads: int = 1
) -> Score:
    """MRR@k over all molecules of the solution. Raises `InputError` where the contest would reject the rows."""
    check_identity(identity)
    table = solution_table(solution)
    run = read_entry(submission, k, "submission", known_ids=set(table["molecule_id"]))
    classes = table["novelty_class"].array if "novelty_class" in table else None
    answers = Answers(_answers_by_id(table, source_name(solution, "solution")), classes)
    (score,) = score_runs([run], answers, k=k, identity=identity, threads=threads)
    return replace(score, molecules=score.molecules[CONTEST_COLUMNS])
