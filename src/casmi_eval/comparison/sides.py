"""Open the things to compare: result folders, submissions, tables of scores and published ranks."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from casmi_eval.assessment.molecule_columns import column_or_empty
from casmi_eval.assessment.near_misses.columns import Guessed, submitted, with_near_misses
from casmi_eval.assessment.near_misses.mces import require_mces
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.comparison.given_repeats import as_repeats
from casmi_eval.comparison.leaderboard import Entrant
from casmi_eval.comparison.names import NamedPath, by_name, distinct_names
from casmi_eval.comparison.pairing import same_answers, with_normal_ids
from casmi_eval.contest.published_runs import read_published_runs
from casmi_eval.contest.ranked_guesses import read_ranked
from casmi_eval.contest.scorer import Score, load_answers, score_runs, solution_table
from casmi_eval.contest.submission import ANSWER_SEPARATOR, PathOrTable, as_path, some_of, source_name
from casmi_eval.io.rankings.published_ranks import holds_published_ranks
from casmi_eval.io.rankings.tools.reading import holds_tool_results
from casmi_eval.results import layout
from casmi_eval.results.folders import Result, load_result, previous_version
from casmi_eval.support.errors import InputError

Repeats = PathOrTable | list[PathOrTable] | tuple[PathOrTable, ...]  # one source, or one for each fit

_RANKS_ALONE = (
    "it holds ranks alone, which count as they were published. Failure categories, near misses and the effect of "
    "ties need structures, and are left out"
)


@dataclass(frozen=True)
class Options:
    """A file's cut-off and identity rule default to those of the first folder, else to the contest's."""

    solution: PathOrTable | None = None
    k: int | None = None
    identity: Identity | None = None
    common: bool = False
    mces: bool = False
    threads: int = 1
    on_warning: Callable[[str], None] | None = None  # It gets the files' warnings, which are among the notes too.


class _Rule(NamedTuple):
    k: int
    identity: Identity


@dataclass(frozen=True)
class _Side:
    source: PathOrTable
    role: str
    folder: Result | None
    name: str  # that of no other side
    is_named: bool  # by the user

    @property
    def ranking(self) -> PathOrTable:
        return self.source if self.folder is None else Path(self.source) / layout.SUBMISSION


class _Opened(NamedTuple):
    result: Result
    guessed: Guessed | None  # None unless its near misses are still to be measured


def open_sides(
    old: Repeats, new: Repeats | None, options: Options, names: Sequence[str | None] = (None, None)
) -> tuple[Result, Result]:
    """Given one folder, its previous version and itself. `names` are those that the user gave."""
    if new is None:
        old, new = _with_previous(_listed(old))
        names = (None, names[0])
    methods = _sides_by_method([_listed(old), _listed(new)], ["old submission", "new submission"], names)
    _check_options([side for fits in methods for side in fits], options)
    first, second = _methods(methods, options)
    is_one_a_file = (first.metrics is None) != (second.metrics is None)
    if is_one_a_file and first.has_answers and second.has_answers:
        note = "A submission's pool is only its guesses, so recall and categories do not mean the same on both sides."
        second = replace(second, notes=[*second.notes, note])
    return first, second


def open_runs(runs: Sequence[NamedPath], options: Options) -> list[Entrant]:
    """A file is scored against the solution, else against the answers in the first folder that has them.

    A table of published ranks gives a run for each of its tools, after the other runs. Runs with one name are the
    repeats of one method.
    """
    _refuse_twice([Path(run.path) for run in runs])
    named = by_name(runs)
    sources = [[Path(run.path) for run in fits] for fits in named]
    methods = _sides_by_method(sources, ["run"] * len(named), [fits[0].name for fits in named])
    _check_options([side for fits in methods for side in fits], options)
    typed = {fits[0].name: given[0].path for fits, given in zip(methods, named, strict=True)}
    are_tables = list(map(_is_published_table, methods))
    tables = [fits[0] for fits, is_table in zip(methods, are_tables, strict=True) if is_table]
    others = [fits for fits, is_table in zip(methods, are_tables, strict=True) if not is_table]
    entrants = [Entrant(typed[result.name], result) for result in _methods(others, options)]
    folders = [side.folder for fits in others for side in fits if side.folder is not None]
    for table in tables:
        tools = _published(table, _rule(table, folders, options), options)
        taken = {entrant.result.name for entrant in entrants}
        if table.is_named or len(tables) > 1 or any(tool.name in taken for tool in tools):
            tools = [replace(tool, name=f"{table.name}: {tool.name}") for tool in tools]
        entrants += [Entrant(typed[table.name], tool) for tool in tools]
    return entrants


def _listed(given: Repeats) -> list[PathOrTable]:
    sources = list(given) if isinstance(given, list | tuple) else [given]
    if not sources:
        raise InputError("a list of repeats is empty. Give at least one result folder or submission.")
    _refuse_twice([Path(source) for source in sources if isinstance(source, str | Path)])
    return sources


def _refuse_twice(paths: Sequence[Path]) -> None:
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise InputError(f"{path} is given {count} times. Give each run once.")


def _is_published_table(fits: list[_Side]) -> bool:
    tables = [side for side in fits if side.folder is None and holds_published_ranks(as_path(side.source, side.role))]
    if tables and len(fits) > 1:
        raise InputError(f"{tables[0].source} holds published ranks, which are no repeat. Give it a name of its own.")
    return bool(tables)


def _sides_by_method(
    sources: Sequence[Sequence[PathOrTable]], roles: Sequence[str], given: Sequence[str | None]
) -> list[list[_Side]]:
    """For each method, a side for each of its sources. The first bears the method's name."""
    methods = []
    for first, (_, *further) in zip(_sides([own[0] for own in sources], roles, given), sources, strict=True):
        names = [f"{first.name} (repeat {number})" for number in range(2, len(further) + 2)]
        methods.append([first, *_sides(further, [first.role] * len(further), names)])
    return methods


def _methods(methods: list[list[_Side]], options: Options) -> list[Result]:
    results = iter(_results([side for fits in methods for side in fits], options))
    return [as_repeats(fits[0].name, list(islice(results, len(fits))), common=options.common) for fits in methods]


def _sides(sources: Sequence[PathOrTable], roles: Sequence[str], given: Sequence[str | None]) -> list[_Side]:
    paths = [
        None if isinstance(source, pd.DataFrame) else as_path(source, role)
        for source, role in zip(sources, roles, strict=True)
    ]
    folders = [_result_folder(path) if path else None for path in paths]
    usual = [
        folder.name if folder else path.absolute().name if path else f"the {role}"
        for folder, path, role in zip(folders, paths, roles, strict=True)
    ]
    names = distinct_names(given, usual, paths)
    return [_Side(*fields) for fields in zip(sources, roles, folders, names, map(bool, given), strict=True)]


def _check_options(sides: list[_Side], options: Options) -> None:
    if options.mces:
        require_mces()
    if all(side.folder for side in sides) and (options.k is not None or options.identity is not None):
        raise InputError(
            "--k and --identity are for submission files: a result folder records its own. Leave them out."
        )


def _published(side: _Side, rule: _Rule, options: Options) -> list[Result]:
    """A result for each tool. A solution tells the molecules' classes, and which of them share an answer."""
    runs, warnings = read_published_runs(as_path(side.source, side.role), rule.k)
    tables = [run.molecules for run in runs]
    if options.solution is not None:
        answers = load_answers(options.solution)
        known = pd.DataFrame({"molecule_id": list(answers.by_id), "novelty_class": answers.novelty_classes})
        known["answer_smiles"] = [ANSWER_SEPARATOR.join(row) for row in answers.by_id.values()]
        tables = [table.merge(known, how="left", on="molecule_id") for table in tables]
        if unknown := [name for name in tables[0]["molecule_id"] if name not in answers.by_id]:
            warnings.append(f"{len(unknown)} not in the solution: {some_of(unknown)}")
    first, *rest = [Result(run.tool, table, rule._asdict()) for run, table in zip(runs, tables, strict=True)]
    return [replace(first, notes=_notes(side, [_RANKS_ALONE, *warnings], options)), *rest]


def _notes(side: _Side, warnings: list[str], options: Options) -> list[str]:
    notes = [f"{side.name}: {warning}." for warning in warnings]
    if options.on_warning is not None:
        for note in notes:
            options.on_warning(note)
    return notes


def _results(sides: list[_Side], options: Options) -> list[Result]:
    folders = [side.folder for side in sides if side.folder is not None]
    solution = None if options.solution is None else solution_table(options.solution)
    opened: dict[int, _Opened] = {}
    unscored: dict[_Rule, dict[int, _Side]] = {}
    for place, side in enumerate(sides):
        if side.folder is not None and (solution is None or _holds_answers(side.folder, solution)):
            opened[place] = _Opened(side.folder, _unmeasured(side.folder, Path(side.source), mces=options.mces))
        else:
            unscored.setdefault(_rule(side, folders, options), {})[place] = side
    for rule, group in unscored.items():
        opened.update(zip(group, _scored(list(group.values()), rule, folders, options), strict=True))
    results = _measured([opened[place] for place in range(len(sides))], options)
    return [replace(result, name=side.name) for result, side in zip(results, sides, strict=True)]


def _rule(side: _Side, folders: list[Result], options: Options) -> _Rule:
    """A folder's submission is scored by the folder's own rule."""
    if side.folder is not None:
        return _Rule(side.folder.run["k"], side.folder.run["identity"])
    recorded = folders[0].run if folders else {}
    return _Rule(
        recorded.get("k", 25) if options.k is None else options.k,
        recorded.get("identity", "contest") if options.identity is None else options.identity,
    )


def _unmeasured(result: Result, folder: Path, *, mces: bool) -> Guessed | None:
    """A result of an earlier release has no near misses, and most results have no MCES."""
    molecules = result.molecules
    wanted = "top_mces" if mces else "top_tanimoto"
    if wanted in molecules or not (folder / layout.SUBMISSION).exists():
        return None
    if "answer_smiles" not in molecules or molecules["answer_smiles"].isna().any():
        return None
    return submitted(molecules, folder / layout.SUBMISSION, result.run["k"])


def _measured(opened: list[_Opened], options: Options) -> list[Result]:
    waiting = [each.guessed for each in opened if each.guessed is not None]
    tables = iter(with_near_misses(waiting, mces=options.mces, threads=options.threads))
    return [result if guessed is None else replace(result, molecules=next(tables)) for result, guessed in opened]


def _result_folder(path: Path) -> Result | None:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a result folder or a submission file.")
    is_result = path.is_dir() and (_holds_a_result(path) or not holds_tool_results(path))
    return with_normal_ids(load_result(path)) if is_result else None


def _holds_a_result(folder: Path) -> bool:
    return (folder / layout.RUN).is_file() or any(folder.glob(f"*/{layout.RUN}"))


def _with_previous(sources: list[PathOrTable]) -> tuple[Path, Path]:
    source, *further = sources
    if further:
        raise InputError("these are the repeats of one method. Give another method to compare them with.")
    if isinstance(source, pd.DataFrame):
        raise InputError("a DataFrame has no previous version. Give both `old` and `new`.")
    folder = as_path(source, "result folder")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a result folder, so it has no previous version. Give both OLD and NEW.")
    load_result(folder)
    previous = previous_version(folder)
    if previous is None:
        raise InputError(f"{folder} has no previous version yet. Change a setting and run again, or give OLD and NEW.")
    return previous, folder


def _recorded_answers(results: list[Result]) -> pd.DataFrame | None:
    for result in results:
        if "answer_smiles" in result.molecules:
            answers = result.molecules[["molecule_id", "answer_smiles"]].rename(columns={"answer_smiles": "smiles"})
            return answers.assign(novelty_class=column_or_empty(result.molecules, "novelty_class"))
    return None


def _holds_answers(result: Result, solution: pd.DataFrame) -> bool:
    recorded = _recorded_answers([result])
    if recorded is None:
        return False
    both = recorded.merge(solution, on="molecule_id", how="outer")[["smiles_x", "smiles_y"]]
    return bool(both.notna().all(axis=None)) and all(same_answers(*pair) for pair in both.itertuples(index=False))


def _scored(sides: list[_Side], rule: _Rule, folders: list[Result], options: Options) -> list[_Opened]:
    solution = _recorded_answers(folders) if options.solution is None else options.solution
    if solution is None:
        raise InputError(f"{sides[0].name} is a submission, and there are no answers to score it by. Add --solution F.")
    answers = load_answers(solution)
    runs = [read_ranked(side.ranking, rule.k, side.role, known_ids=answers.by_id) for side in sides]
    scores = score_runs(runs, answers, k=rule.k, identity=rule.identity, threads=options.threads)
    results = [_as_result(side, score, rule, options) for side, score in zip(sides, scores, strict=True)]
    return [
        _Opened(replace(result, guesses=run.guesses), Guessed(result.molecules, run.guesses, rule.k))
        for result, run in zip(results, runs, strict=True)
    ]


def _as_result(side: _Side, score: Score, rule: _Rule, options: Options) -> Result:
    where = source_name(side.ranking, side.role)
    if len(score.missing) == len(score.ranks):
        raise InputError(f"{where} has none of the molecules that have answers. Compare runs on the same queries.")
    if score.missing and score.unknown and not options.common:
        raise InputError(
            f"{where} is of different queries than the answers ({'; '.join(score.warnings)}). "
            "Add --common to compare the molecules that they share."
        )
    molecules = score.molecules.drop(columns="pool_size")  # The number of guesses makes no meaningful slice.
    if options.common:
        molecules = molecules[~molecules["molecule_id"].isin(score.missing)]
        score = replace(score, missing=[], unknown=[])
    name, notes = side.name, _notes(side, score.warnings, options)
    if side.folder is not None and (side.folder.fits is not None or "repeats" in side.folder.run.get("config", {})):
        notes.append(
            f"{name}: only its first fit has a submission to score by these answers, so the others are left out."
        )
    run = rule._asdict() if side.folder is None else side.folder.run
    maker = side.folder or _maker_of(side.source)
    if maker is None:
        return Result(name, molecules, run, notes=notes)
    folder = None if side.folder is None else side.folder.folder
    return Result(name, molecules, run, notes=notes, leaked_ids=maker.leaked_ids, doubts=maker.doubts, folder=folder)


def _maker_of(source: PathOrTable) -> Result | None:
    """The result whose own submission or ranking this file is. Its leaks are the file's too."""
    if isinstance(source, pd.DataFrame) or Path(source).name not in layout.SUBMITTED:
        return None
    try:
        return load_result(Path(source).parent)
    except (InputError, FileNotFoundError):  # The file lies in no result, or in one that is not finished.
        return None
