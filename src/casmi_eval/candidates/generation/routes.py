"""From seeds to products of a molecule's mass: by one edit, by two, by moving a group, and by joining parts."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from casmi_eval.candidates.generation.edit_book import DESATURATE, SATURATE, EditBook
from casmi_eval.candidates.generation.edit_table import HYDROGEN
from casmi_eval.candidates.generation.editing import apply_edits
from casmi_eval.candidates.generation.recombining import join_parts
from casmi_eval.candidates.generation.seeds import Seeds
from casmi_eval.chem.graphs.reading import Graphs
from casmi_eval.support.arrays import Array, expand_ranges

ONE_EDIT, MOVE, TWO_EDITS, JOIN = range(4)
NO_EDIT = -1
_COMBINED_EDITS, _MOVED_GROUPS = 30, 16
_FIT_PER_LOG = 7.0  # A seed's fit, which reaches 1, against the logarithm of an edit's frequency
_JOIN_LOG_RATE = -6.0


class Made(NamedTuple):
    """A value for each product."""

    graphs: Graphs
    seed: Array
    way: Array
    first_edit: Array
    second_edit: Array  # for a join, the other seed
    log_rate: Array

    @classmethod
    def joined(cls, parts: Sequence["Made"]) -> "Made":
        graphs, *columns = zip(*parts, strict=True)
        return cls(Graphs.joined(graphs), *map(np.concatenate, columns))


class Ways(NamedTuple):
    """Edits, or pairs of them, in order of the mass that they add."""

    first: Array
    second: Array
    shift_da: Array
    log_weight: Array


def _ways(book: EditBook, pairs: Sequence[tuple[int, int]]) -> Ways:
    first, second = np.array(pairs, np.int64).reshape(-1, 2).T
    shift_da = book.shift_da[first] + np.where(second == NO_EDIT, 0, book.shift_da[second])
    weight = book.weight[first] * np.where(second == NO_EDIT, 1, book.weight[second])
    order = np.argsort(shift_da, kind="stable")
    return Ways(first[order], second[order], shift_da[order], np.log(weight[order]))


def _moves(book: EditBook) -> list[tuple[int, int]]:
    """Taking a group or a double bond away, and putting it back."""
    number_of = {(edit.old, edit.new): number for number, edit in enumerate(book.edits)}
    commonest = (book.edits[number] for number in np.argsort(-book.weight, kind="stable"))
    groups = [edit.old for edit in commonest if edit.new == HYDROGEN != edit.old and (HYDROGEN, edit.old) in number_of]
    actions = book.compiled.action.tolist()
    moves = [(number_of[group, HYDROGEN], number_of[HYDROGEN, group]) for group in groups[:_MOVED_GROUPS]]
    return [*moves, (actions.index(SATURATE), actions.index(DESATURATE))]


class Editor:
    def __init__(self, book: EditBook) -> None:
        self._book = book
        listed = [number for number in np.argsort(-book.weight, kind="stable").tolist() if book.edits[number].is_listed]
        # What takes atoms away comes first, so that it never undoes the other.
        common = sorted(listed[:_COMBINED_EDITS], key=lambda number: book.shift_da[number])
        pairs = [
            pair for pair in combinations_with_replacement(common, 2) if abs(book.shift_da[list(pair)].sum()) > 1e-6
        ]
        self.ways = {
            ONE_EDIT: _ways(book, [(number, NO_EDIT) for number in range(len(book.edits))]),
            MOVE: _ways(book, _moves(book)),
            TWO_EDITS: _ways(book, pairs),
        }

    def edited(self, way: int, seeds: Seeds, rows: Array, low_da: Array, high_da: Array, most: int) -> Made:
        """Of these rows of `seeds`, the most promising first, until there are `most` products in the windows."""
        ways, book = self.ways[way], self._book.compiled
        rows = rows[np.isfinite(seeds.mass_da[rows])]
        starts, stops = (
            ways.shift_da.searchsorted((edge[:, None] - seeds.mass_da[rows]).ravel()) for edge in (low_da, high_da)
        )
        chosen, owner = expand_ranges(starts, stops)
        seed = rows[owner % max(1, len(rows))]
        order = np.argsort(-_FIT_PER_LOG * seeds.fit[seed] - ways.log_weight[chosen], kind="stable")
        seed, chosen = seed[order], chosen[order]
        made = apply_edits(seeds.graphs, seed, ways.first[chosen], book, most)
        job, log_rate = made.job, made.log_rate
        if way != ONE_EDIT:
            halfway = np.argsort(-_FIT_PER_LOG * seeds.fit[seed[job]] - log_rate, kind="stable")
            made = apply_edits(made.graphs, halfway, ways.second[chosen[job[halfway]]], book, most)
            job, log_rate = job[halfway[made.job]], log_rate[halfway[made.job]] + made.log_rate
        return Made(
            made.graphs, seed[job], np.full(len(job), way), ways.first[chosen[job]], ways.second[chosen[job]], log_rate
        )

    def joins(self, seeds: Seeds, rows: Array, low_da: Array, high_da: Array, most: int) -> Made:
        rows = rows[np.isfinite(seeds.mass_da[rows])]
        graphs, larger, smaller = join_parts(seeds.graphs, rows, seeds.fit, low_da, high_da, most)
        size = len(larger)
        return Made(graphs, larger, np.full(size, JOIN), np.full(size, NO_EDIT), smaller, np.full(size, _JOIN_LOG_RATE))

    def name(self, made: Made, row: int, seeds: Seeds) -> str:
        first, second = made.first_edit[row], made.second_edit[row]
        if made.way[row] == JOIN:
            return f"join a part of {seeds.smiles[second]}"
        name = self._book.edits[first].name
        if made.way[row] == MOVE:
            return "move a double bond" if name == "saturate" else "move " + name.removeprefix("remove ")
        return name if second == NO_EDIT else f"{name}, {self._book.edits[second].name}"
