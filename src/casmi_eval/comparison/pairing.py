"""Line up results molecule by molecule, or refuse to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import ANSWER_GROUP, answer_groups, count_answers, shared_answers_note
from casmi_eval.assessment.fit_spread import FitSpread, spread_in_words
from casmi_eval.assessment.molecule_columns import column_or_empty, numbers
from casmi_eval.assessment.near_misses.columns import with_right_guesses_exact
from casmi_eval.assessment.near_misses.means import N_BEST
from casmi_eval.assessment.slices import METHOD_DEPENDENT, slice_levels
from casmi_eval.chem.identity.keys import Identity, same_structure
from casmi_eval.comparison.fits import Fits
from casmi_eval.contest.judged_guesses import with_faults_of_the_file
from casmi_eval.contest.submission import molecules_leak
from casmi_eval.io.fields.ids import normal_id
from casmi_eval.ranking.fallbacks import NO_CANDIDATE
from casmi_eval.results.folders import Result
from casmi_eval.support.errors import InputError

IS_LEAKED = "is_leaked"  # a working column: whether the run's own audit found a leak in the molecule
STORED_ID = "stored_id"  # a working column, only where ids were changed: the id in the run's own files
_RESPELT = "ids_were_respelt"
_OTHER_SPELLINGS = "The ids were stored in two spellings, so the query spectra could not be compared."
_OTHER_IDENTITY = "The identity rules differ, so a rank can change although the guesses do not."
_FILES_AND_FOLDERS = (
    "A file's pool is only what it lists, so its recall and categories do not mean the same as a folder's."
)
OVER_FITS = (
    "Scores, intervals and verdicts are over all fits. Guesses, ranks, routes, categories, near misses and ties are "
    "those of the first."
)
_SIMULATED = "The spectra are simulated: these figures say nothing about accuracy on real ones."


@dataclass(frozen=True)
class Pair:
    """The same molecules, in the same order, at the same cut-off, with `ANSWER_GROUP` and `IS_LEAKED`."""

    old: pd.DataFrame
    new: pd.DataFrame
    k: int
    notes: list[str]
    old_fits: Fits
    new_fits: Fits


@dataclass(frozen=True)
class Lineup:
    """As a `Pair`, of any number of results."""

    tables: list[pd.DataFrame]
    k: int
    notes: list[str]
    fits: list[Fits]


def is_ranks_alone(molecules: pd.DataFrame) -> bool:
    """Whether a run with answers is a column of published ranks. Its guesses are unknown, and so why they failed."""
    return "category" not in molecules


def same_answers(first: str, second: str) -> bool:
    """Whether two lists of accepted answers, joined by commas, accept the same structures."""

    def covers(these: str, those: str) -> bool:
        return all(any(same_structure(this, that) for this in these.split(",")) for that in those.split(","))

    return first == second or (covers(first, second) and covers(second, first))


def with_normal_ids(result: Result) -> Result:
    """A stored result may hold its ids as they were typed. Those that the rule would merge or empty stay apart."""
    normal = {stored: normal_id(stored) for stored in result.molecules["molecule_id"]}
    counts = Counter(normal.values())
    changed = {stored: name for stored, name in normal.items() if name not in (None, stored) and counts[name] == 1}
    if not changed:
        return result
    return replace(_renamed(result, changed), run=result.run | {_RESPELT: True})


def _renamed(result: Result, names: Mapping[str, str | None]) -> Result:
    def renamed(stored: str) -> str:
        return names.get(stored) or stored

    ids = result.molecules["molecule_id"]
    molecules = result.molecules.assign(
        molecule_id=ids.map(renamed), **{STORED_ID: result.molecules.get(STORED_ID, ids)}
    )
    references = result.reference_ranks
    if references is not None:
        references = {renamed(stored): ranks for stored, ranks in references.items()}
    leaked_ids = frozenset(map(renamed, result.leaked_ids))
    fits = None if result.fits is None else result.fits.assign(molecule_id=result.fits["molecule_id"].map(renamed))
    return replace(result, molecules=molecules, reference_ranks=references, leaked_ids=leaked_ids, fits=fits)


def _identity(results: Sequence[Result]) -> Identity:
    """Of two rules, the one that takes more structures to be the same."""
    return "inchikey14" if all(result.run.get("identity") == "inchikey14" for result in results) else "contest"


def are_different_panels(old: Result, new: Result) -> bool:
    are_panels = all(result.run.get("scored_on") == "panel" for result in (old, new))
    return are_panels and old.run.get("queries_digest") != new.run.get("queries_digest")


def _with_ids_of(reference: Result, panel: Result) -> Result:
    """A panel's id is only a place in it. Two panels share a molecule where its answer and its class agree."""
    both = pd.concat([reference.molecules, panel.molecules], ignore_index=True)
    groups = answer_groups(column_or_empty(both, "answer_smiles"), _identity([reference, panel]))
    classes = np.nan_to_num(numbers(both, "novelty_class"))
    rows = list(zip(zip(groups.tolist(), classes.tolist(), strict=True), both["molecule_id"], strict=True))
    unclaimed, own = dict(rows[: len(reference.molecules)]), rows[len(reference.molecules) :]
    return _renamed(panel, {name: unclaimed.pop(molecule, f"{name} of another panel") for molecule, name in own})


def with_shared_ids(results: Sequence[Result]) -> list[Result]:
    """The results, with ids that mean the same in all. Comparisons start with this."""
    results = [with_normal_ids(result) for result in results]
    reference = _reference(results)
    return [_with_ids_of(reference, each) if are_different_panels(reference, each) else each for each in results]


def _spelt_alike(old: Result, new: Result) -> bool:
    """The digest of the queries covers their ids as stored, so only then does it compare the spectra."""
    return old.run.get(_RESPELT) == new.run.get(_RESPELT)


def _answers(result: Result) -> dict[str, str | None]:
    table = with_normal_ids(result).molecules
    rows = zip(table["molecule_id"], column_or_empty(table, "answer_smiles"), strict=True)
    return {name: None if pd.isna(answer) else answer for name, answer in rows}


def common_ids(old: Result, new: Result) -> list[str]:
    """The molecules of both. Two panels may give one id to different molecules, so known answers must agree too."""
    before = _answers(old)
    return [
        name
        for name, answer in _answers(new).items()
        if name in before and (answer is None or (other := before[name]) is None or same_answers(answer, other))
    ]


def _difference(old: Result, new: Result, n_common: int) -> str | None:
    if are_different_panels(old, new):
        return (
            f"they are different panels, of {len(old.molecules)} and {len(new.molecules)} molecules, "
            f"and {n_common} have the same answer and class"
        )
    if not n_common == len(old.molecules) == len(new.molecules):
        return (
            f"they have {len(old.molecules)} and {len(new.molecules)} molecules, "
            f"and {n_common} with the same id and answer"
        )
    digests = {result.run.get("queries_digest") for result in (old, new)} - {None}
    return "the ids agree, but the spectra do not" if len(digests) > 1 and _spelt_alike(old, new) else None


def _at_cutoff(molecules: pd.DataFrame, k: int) -> pd.DataFrame:
    if k < N_BEST:  # The best of ten would count guesses past the cut-off.
        molecules = molecules.drop(columns=[name for name in molecules if name.startswith("best_of_ten")])
    beyond = numbers(molecules, "rank") > k
    molecules = molecules.assign(reciprocal_rank=molecules["reciprocal_rank"].mask(beyond, 0.0))
    if is_ranks_alone(molecules):
        return molecules
    outranked = molecules["category"].str.startswith("outranked")
    return molecules.assign(category=molecules["category"].mask(beyond & outranked, "beyond_cutoff"))


def _as_judged_today(result: Result, ids: list[str]) -> pd.DataFrame:
    """What an earlier release stored must not show as a change."""
    table = result.molecules.set_index("molecule_id").loc[ids].reset_index()
    if not result.has_answers:
        return table
    if "top_smiles" in table and table["route"].isin(["outside"]).all():
        table = with_faults_of_the_file(table, column_or_empty(table, "fallback").isin([NO_CANDIDATE]))
    table[IS_LEAKED] = [name in result.leaked_ids or normal_id(name) in result.leaked_ids for name in ids]
    return with_right_guesses_exact(table, result.run["k"])


def _rows_of(results: Sequence[Result], ids: list[str]) -> list[pd.DataFrame]:
    tables = [_as_judged_today(result, ids) for result in results]
    answers = reduce(
        pd.Series.combine_first, (column_or_empty(table, "answer_smiles").astype(object) for table in tables)
    )
    groups = answer_groups(answers, _identity(results))
    return [table.assign(**{ANSWER_GROUP: groups}) for table in tables]


def leak_free(tables: Sequence[pd.DataFrame]) -> np.ndarray:
    """A mask of the molecules that leak in none of the runs. Only they decide a verdict."""
    return ~np.any([table[IS_LEAKED].to_numpy(bool) for table in tables], axis=0)


def _notes_on_trust(results: Sequence[Result], tables: list[pd.DataFrame]) -> list[str]:
    if not all(result.has_answers for result in results):
        return []
    notes = []
    for result, table in zip(results, tables, strict=True):
        if n_leaked := int(table[IS_LEAKED].sum()):
            notes.append(f"{result.name}: {molecules_leak(n_leaked)}, so its score may be too high. See its report.")
        notes += [f"{result.name}: its score cannot be trusted. {doubt}" for doubt in result.doubts]
    if shared := shared_answers_note(len(tables[0]), count_answers(tables[0])):
        notes.append(shared)
    return notes


def _notes_on_fits(results: Sequence[Result], fits: Sequence[Fits]) -> list[str]:
    if not all(result.has_answers for result in results) or all(len(own) == 1 for own in fits):
        return []
    named = [(result.name, own) for result, own in zip(results, fits, strict=True)]
    notes = [f"{name}: {spread_in_words(spread)}." for name, own in named if (spread := own.spread)]
    if lone := [name for name, own in named if len(own) == 1 and own.has_luck]:
        notes.append(
            f"With one fit, {', '.join(lone)} is taken to vary as much as a repeated run that it is held against."
        )
    return [*notes, OVER_FITS]


def notes_about_fits(notes: Sequence[str], spreads: Iterable[FitSpread | None]) -> list[str]:
    """Those of a comparison's notes that only describe the fits, and warn of nothing."""
    endings = (OVER_FITS, *(f": {spread_in_words(spread)}." for spread in spreads if spread))
    return [note for note in notes if note.endswith(endings)]


def _cautions(results: Sequence[Result]) -> list[str]:
    applies = {
        _OTHER_SPELLINGS: not all(_spelt_alike(results[0], result) for result in results),
        _OTHER_IDENTITY: len({result.run.get("identity") for result in results}) > 1,
        _SIMULATED: any(result.run.get("simulated") for result in results),
    }
    return [note for note, holds in applies.items() if holds]


def pair_up(old: Result, new: Result, *, common: bool) -> Pair:
    """Of results from `with_shared_ids`. Refuses those on different queries, unless `common`."""
    ids = common_ids(old, new)
    if not ids:
        raise InputError(f"{old.name} and {new.name} have no molecule in common. Compare runs on the same queries.")
    notes = [*old.notes, *new.notes]
    if difference := _difference(old, new, len(ids)):
        if not common:
            raise InputError(
                f"{old.name} and {new.name} were run on different queries: {difference}. "
                f"Add --common to compare the {len(ids)} molecules that they share."
            )
        notes.append(f"The queries differ: {difference}. The {len(ids)} common molecules are compared.")
    cutoffs = [result.run["k"] for result in (old, new)]
    tables, k = _rows_of([old, new], ids), min(cutoffs)
    if cutoffs[0] != cutoffs[1] and old.has_answers and new.has_answers:
        tables = [_at_cutoff(table, k) for table in tables]
        notes.append(f"The cut-offs are {cutoffs[0]} and {cutoffs[1]}. Both are compared at {k}.")
    fits = [Fits.of(result, table, k) for result, table in zip((old, new), tables, strict=True)]
    notes += [*_cautions([old, new]), *_notes_on_trust([old, new], tables), *_notes_on_fits([old, new], fits)]
    return Pair(tables[0], tables[1], k, notes, fits[0], fits[1])


def _reference(results: Sequence[Result]) -> Result:
    """The one to hold the others against. A submission does not know its spectra, so a folder is better."""
    return next((result for result in results if result.run.get("queries_digest")), results[0])


def ids_of_all(results: Sequence[Result]) -> list[str]:
    """Of results from `with_shared_ids`. Sorted, so that the order of the results changes nothing."""
    reference = _reference(results)
    return sorted(set.intersection(*(set(common_ids(reference, result)) for result in results)))


def line_up(results: Sequence[Result], *, common: bool) -> Lineup:
    """Of results with answers. Refuses those on different queries, unless `common`."""
    results = with_shared_ids(results)
    reference, ids = _reference(results), ids_of_all(results)
    if not ids:
        names = ", ".join(result.name for result in results)
        raise InputError(f"{names} have no molecule in common. Compare runs on the same queries.")
    notes = [note for result in results for note in result.notes]
    for result in results:
        if difference := _difference(reference, result, len(common_ids(reference, result))):
            fault = f"{reference.name} and {result.name} were run on different queries: {difference}."
            if not common:
                raise InputError(f"{fault} Add --common to compare the {len(ids)} molecules that all runs share.")
            notes.append(f"{fault} The {len(ids)} molecules that all runs share are compared.")
    tables = _rows_of(results, ids)
    k = min(result.run["k"] for result in results)
    if any(result.run["k"] != k for result in results):
        tables = [_at_cutoff(table, k) for table in tables]
        notes.append(f"The cut-offs differ. All runs are compared at {k}.")
    notes += _cautions(results)
    if len({result.metrics is None for result in results if not is_ranks_alone(result.molecules)}) > 1:
        notes.append(_FILES_AND_FOLDERS)
    fits = [Fits.of(result, table, k) for result, table in zip(results, tables, strict=True)]
    return Lineup(tables, k, [*notes, *_notes_on_trust(results, tables), *_notes_on_fits(results, fits)], fits)


def shared_slices(pair: Pair) -> dict[tuple[str, str], np.ndarray]:
    """A mask for each variable and level.

    Slicing by one side's route would pick that side's luck, and make the other look worse by regression to the mean.
    So a molecule has a level only where both sides agree on it.
    """
    before, after = slice_levels(pair.old), slice_levels(pair.new)
    masks = {}
    for variable in {**before, **after}:
        sides = [levels[variable] for levels in (before, after) if variable in levels]
        if len(sides) == 1 and variable in METHOD_DEPENDENT:
            continue
        first, second = sides[0].astype(str).to_numpy(), sides[-1].astype(str).to_numpy()
        levels = {level: (first == level) & (second == level) for level in sides[0].cat.categories}
        levels["differs between runs"] = first != second
        masks.update({(variable, level): mask for level, mask in levels.items() if 0 < mask.sum() < len(mask)})
    return masks
