"""The steps from a query set to scored candidates. Real queries, panels, controls and bundles all take these."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from casmi_eval.engine.store import Fields, Part, Step, Store
from casmi_eval.plan.config import UNTRAINED_EVIDENCE, Method
from casmi_eval.plan.declarations import declarations
from casmi_eval.settings import Generate, OutsideResources, Pool, Search, Wide

Folder = Step | Part | Path


@dataclass(frozen=True)
class Sources:
    catalog: Folder
    index: Folder
    database: list[Folder]

    @property
    def of_library(self) -> Fields:
        return Fields(catalog=self.catalog, index=self.index)

    @property
    def of_both(self) -> Fields:
        return Fields(self.of_library, database=self.database)


@dataclass(frozen=True)
class Fitted:
    """By kind of evidence, its trained `models`, and the `classes` that give a frozen model its features."""

    models: dict[str, Folder] = field(default_factory=dict)
    ranker: Folder | None = None
    classes: dict[str, str] = field(default_factory=dict)
    outside_weights: Folder | list[float] | None = None


@dataclass(frozen=True)
class Outside:
    scores: Folder | None = None
    programs: Sequence[Fields] = ()
    # The programs get the molecules of these purposes, and the unseen ones of a panel.
    purposes: Sequence[str] = ()
    unseen: Folder | None = None


@dataclass(frozen=True)
class Generation:
    settings: Generate
    edits: Folder


@dataclass(frozen=True)
class WideSearch:
    """The second pools of a query set. A panel has `masks`."""

    settings: Wide
    database: list[Step]
    pools: list[Step]
    masks: Step | None
    priors: Step | None


def with_resources(step: Step, asked: OutsideResources) -> Step:
    changes: dict[str, Any] = {
        "threads": asked.threads,
        "base_mb": asked.mem_mb,
        "minutes": asked.runtime,
        "gpus": asked.gpu,
    }
    step.resources = replace(step.resources, **{name: value for name, value in changes.items() if value})
    return step


def widest(pool: Pool) -> Pool:
    """Return `pool` with only its widest tolerance. Tuning cuts the pool later, so new sizes do not rebuild it."""
    return pool.model_copy(update={"tolerances_ppm": [max(pool.tolerances_ppm)], "sizes": [1]})


def outside_name(number: int) -> str:
    """Of a program's evidence."""
    return f"outside_{number + 1}" if number else "outside"


def given_weights(method: Method) -> list[float] | None:
    if method.fuse is None or method.fuse == "auto":
        return None
    return [method.fuse] * max(1, len(method.program_names))


def evidence_kinds(method: Method) -> list[str]:
    if method.is_scorer_alone:
        return ["library", "analog"]  # for the first stage and the mirror plots
    return sorted({kind for kind in method.evidence if method.ranker == "learned" or kind in UNTRAINED_EVIDENCE})


def usable_kinds(method: Method, fitted: Fitted) -> list[str]:
    """Name the method's kinds of evidence, less those that need a model and have none."""
    return [name for name in evidence_kinds(method) if name in fitted.models or not declarations().kinds[name].trains]


def kind_choice(name: str, search: Search, fitted: Fitted) -> Fields:
    """A kind gets only the search settings that it declares, so that a change to another does not rerun it."""
    kind = declarations().kinds[name]
    return Fields(
        name=name,
        path=fitted.classes.get(name, kind.path),
        search=Search(**{key: getattr(search, key) for key in kind.search_keys}),
    )


@dataclass(frozen=True)
class Prediction:
    """One method on one query set."""

    store: Store
    sources: Sources
    method: Method
    queries: Folder  # as all methods have them
    filtered: Folder  # `queries` as this method has them
    pools: list[Step]
    outside: Outside = Outside()
    priors: Folder | None = None  # of the database's rows
    generation: Generation | None = None
    formulas: Step | None = None
    controls: Step | None = None  # `filtered` again, with their blind twins
    # A further fit has no control. It still shares the first's steps that nothing trained enters, twins and all.
    controls_the_fit: bool = True
    wide: WideSearch | None = None

    def _queries(self, *, of_the_fit: bool) -> Folder:
        return self.filtered if of_the_fit and not self.controls_the_fit else self.controls or self.filtered

    def hits(self) -> list[Step]:
        settings = {"peaks": self.method.peaks, "search": self.method.search}
        return [self._for_shard(number, "search", **self.sources.of_library, **settings) for number in self._shards]

    @property
    def _shards(self) -> range:
        return range(len(self.pools))

    def _for_shard(self, number: int, rule: str, /, **arguments: object) -> Step:
        shard, queries = (number, len(self.pools)), self._queries(of_the_fit=bool(arguments.get("models")))
        return self.store.step(rule, queries=queries, shard=shard, **arguments)

    def evidence(self, fitted: Fitted, hits: list[Step] | None = None) -> dict[str, list[Step]]:
        steps, hits = {}, hits or self.hits()
        for name in usable_kinds(self.method, fitted):
            kind = declarations().kinds[name]
            steps[name] = [
                self._for_shard(
                    number,
                    f"{name}_evidence",
                    found=Fields(pool=self.pools[number], hits=hits[number] if kind.uses_analogs else None),
                    choice=kind_choice(name, self.method.search, fitted),
                    sources=self.sources.of_library,
                    peaks=self.method.peaks,
                    models=fitted.models.get(name),
                )
                for number in self._shards
            ]
        return steps

    def calls(self) -> dict[str, list[Step]]:
        """The evidence of each outside program."""
        outside, calls = self.outside, {}
        for number, program in enumerate(outside.programs):
            steps = []
            for shard, pool in enumerate(self.pools):
                called_on = Fields(
                    queries=self._queries(of_the_fit=bool(self.method.train_command)),
                    pool=pool,
                    purposes=outside.purposes,
                    unseen=outside.unseen,
                    shard=(shard, len(self.pools)),
                )
                arguments = {"program": program, "number": number, "sources": self.sources.of_library}
                step = self.store.step("outside_evidence", called_on=called_on, **arguments)
                steps.append(with_resources(step, self.method.resources))
            calls[outside_name(number)] = steps
        return calls

    def _wide_candidates(self, fitted: Fitted) -> Fields | None:
        """They have no controls, since each molecule's own spectra chose them."""
        if self.wide is None:
            return None
        second = replace(self, pools=self.wide.pools, controls=None)
        return Fields(
            wide_pools=self.wide.pools,
            wide_evidence=second.evidence(fitted, self.hits()) | second.calls(),
            wide_priors=self.wide.priors,
            settings=self.wide.settings,
        )

    def scored(self, fitted: Fitted) -> Step:
        method, evidence = self.method, self.evidence(fitted) | self.calls()
        return self.store.step(
            "score",
            queries=self._queries(of_the_fit=True),
            pools=self.pools,
            evidence=evidence,
            ranker=fitted.ranker,
            formulas=self.formulas,
            wide=self._wide_candidates(fitted),
            adjustments=Fields(
                priors=self.priors,
                prior_weight=method.prior.weight if method.prior else None,
                outside_weights=fitted.outside_weights or [],
                outside_only=method.is_scorer_alone,
            ),
        )
