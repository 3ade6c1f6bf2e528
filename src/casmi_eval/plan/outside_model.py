"""The steps of a method's outside model: its trainings, and what each call of it gets."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from casmi_eval.engine.store import Fields, Part, Step, Version
from casmi_eval.outside.own_code import code_of_command
from casmi_eval.outside.program import MODEL_FOLDER, STRUCTURES_FILE, filled
from casmi_eval.outside.read_files import current_watch
from casmi_eval.plan.config import Method
from casmi_eval.plan.inputs import Source
from casmi_eval.plan.predict import Outside, with_resources
from casmi_eval.plan.prepare import Prepared

_REPORTED = ("queries", "report", "unmatched")


@dataclass
class OutsideModel:
    """`frozen` has the fields of each program, if a frozen model holds them."""

    prepared: Prepared
    method: Method
    frozen: list[dict[str, Any]] | None = None

    @cached_property
    def declared_files(self) -> list[Path]:
        return [self.prepared.inputs.local(text, "scorer_files") for text in self.method.scorer_files]

    @cached_property
    def _train_command(self) -> str:
        values = {"seed": self.prepared.training_seed, **self.method.scorer_options}
        return filled(self.method.train_command or "", values)

    @cached_property
    def training_code(self) -> list[Path]:
        return code_of_command(self._train_command)

    @cached_property
    def _programs(self) -> list[tuple[dict[str, Any], list[Path]]]:
        """Each one's `scorer`, `command` and `options`, with its own code."""
        method = self.method
        if method.score_command:
            command = filled(method.score_command, method.scorer_options)
            return [({"command": command}, code_of_command(command))]
        programs = []
        is_by_scorer = method.scorer_options.keys() <= set(method.scorers)
        for scorer in method.scorers:
            code, (target, function) = self.prepared.inputs.scorer_code(scorer), scorer.rsplit(":", 1)
            options = method.scorer_options.get(scorer, {}) if is_by_scorer else method.scorer_options
            found = f"{code[0]}:{function}" if target.endswith(".py") else scorer
            programs.append(({"scorer": found, "options": options}, code))
        return programs

    @cached_property
    def scoring_code(self) -> list[Path]:
        return [] if self.frozen else list(dict.fromkeys(path for _, code in self._programs for path in code))

    @property
    def own_files(self) -> list[Path]:
        return list(dict.fromkeys([*self.scoring_code, *self.training_code, *self.declared_files]))

    @property
    def n_trainings(self) -> int:
        """One is on the whole library. A method that is judged on panels has another for those."""
        return 1 + self.method.is_checked_on_panels if self.method.train_command else 0

    def _watch(self, model: object) -> Version:
        return Version(current_watch(self.prepared.store.folder, [str(Path.cwd()), model]))

    @cached_property
    def unseen(self) -> Step | None:
        """The panel's molecules that the model never saw, where that is known."""
        prepared, method = self.prepared, self.method
        if not method.is_checked_on_panels:
            return None
        return prepared.step(
            "find_unseen",
            panel=prepared.panel,
            training_structures=self._lists,
            trained_on=prepared.sources(method).of_library if method.train_command else None,
        )

    @property
    def _lists(self) -> list[Source]:
        return self.prepared.inputs.several(self.method.training_lists, "training_structures")

    def _library(self, *, for_panels: bool) -> Step:
        prepared = self.prepared
        return prepared.step(
            "training_library",
            library=prepared.library,
            filtered=prepared.filtered_library(self.method),
            sources=prepared.sources(self.method).of_library,
            panel=prepared.filtered(prepared.panel, self.method) if for_panels else None,
            unseen=self.unseen if for_panels else None,
        )

    def seen_structures(self, *, for_panels: bool) -> list[Source]:
        """Lists of all that the model was trained on, pretraining included."""
        if not self.method.train_command:
            return self._lists
        return [*self._lists, Part(self._library(for_panels=for_panels), STRUCTURES_FILE)]

    def _trained(self, *, for_panels: bool) -> Part | None:
        if not self.method.train_command:
            return None
        # An edit to the code that only scores must not train again.
        only_scoring = set(self.scoring_code) - set(self.training_code)
        declared = [path for path in self.declared_files if path.absolute() not in only_scoring]
        # A command without `{seed}` draws its own. The comment has it run again, and tells in its log what for.
        comment = f"\n# fit {self.prepared.fit_number}" if self.prepared.fit_number > 1 else ""
        step = self.prepared.step(
            "train_outside",
            command=self._train_command + comment,
            library=self._library(for_panels=for_panels),
            files=[*self.training_code, *declared],
            watch=self._watch(self._train_command),
        )
        return Part(with_resources(step, self.method.resources), MODEL_FOLDER)

    @property
    def fit_key(self) -> str | None:
        """Empty without an outside model. None if the run does not train it, since it may then be another training."""
        if not self.method.is_outside:
            return ""
        trained = self._trained(for_panels=False)
        return trained.step.key if trained else None

    def called(self, *, for_panels: bool) -> Outside:
        method = self.method
        if self.frozen:
            programs = [Fields(program, watch=self._watch(repr(program))) for program in self.frozen]
        else:
            trained = self._trained(for_panels=for_panels)
            programs = [
                Fields(program, files=[*code, *self.declared_files], trained=trained, watch=self._watch(program))
                for program, code in self._programs
            ]
        outside = Outside(programs=programs, purposes=_REPORTED)
        if not (for_panels and self.unseen):
            return outside
        # Fused, it adds nothing for a molecule that it saw. Alone, it must rank that too, and the audit then tells.
        return replace(outside, unseen=self.unseen, purposes=() if method.fuse else _REPORTED)

    def to_freeze(self, calls: list[Step], weights: object) -> Fields | None:
        if self.frozen or not self.method.is_called:
            return None
        return Fields(
            programs=[program for program, _ in self._programs],
            scorer_files=[*self.scoring_code, *self.declared_files],
            trained=self._trained(for_panels=False),
            calls=calls,
            weights=weights,
        )
