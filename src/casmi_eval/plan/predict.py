"""The steps from a query set to scored candidates. Real queries, panels, controls and bundles all take these."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from casmi_eval.engine.store import Part, Step, Store
from casmi_eval.plan.config import UNTRAINED_EVIDENCE, Method
from casmi_eval.plan.declarations import declarations
from casmi_eval.settings import Generate, Pool, Search

if TYPE_CHECKING:  # Planning has no other use for RDKit.
    from casmi_eval.chem.identity.keys import Identity

Folder = Step | Part | Path


@dataclass(frozen=True)
class Sources:
    catalog: Folder
    index: Folder
    database: list[Folder]


@dataclass(frozen=True)
class Fitted:
    """By kind of evidence, its trained `models`, and its `feature_versions` where those are not the newest."""

    models: dict[str, Folder] = field(default_factory=dict)
    ranker: Folder | None = None
    feature_versions: dict[str, int] = field(default_factory=dict)
    outside_weights: Folder | None = None


@dataclass(frozen=True)
class Outside:
    scores: Folder | None = None
    scorer_files: Sequence[Folder] = ()
    unseen: Folder | None = None  # the only molecules of a panel that the scorers get


@dataclass(frozen=True)
class Generation:
    settings: Generate
    edits: Folder


def widest(pool: Pool) -> Pool:
    """The sizes and the narrower tolerances are chosen later, from this pool."""
    return pool.model_copy(update={"tolerances_ppm": [max(pool.tolerances_ppm)], "sizes": [1]})


def evidence_kinds(method: Method) -> list[str]:
    if method.is_scorer_alone:
        return ["library", "analog"]  # for the first stage and the mirror plots
    return sorted({kind for kind in method.evidence if method.ranker == "learned" or kind in UNTRAINED_EVIDENCE})


def search_of_kind(name: str, search: Search) -> Search:
    """A kind gets only the search settings that it declares, so that a change to another does not rerun it."""
    return Search(**{key: getattr(search, key) for key in declarations().kinds[name].search_keys})


def kind_arguments(name: str, search: Search, fitted: Fitted) -> dict[str, object]:
    kind = declarations().kinds[name]
    return {
        "name": name,
        "kind": kind.path,
        "version": fitted.feature_versions.get(name, kind.feature_version),
        "search": search_of_kind(name, search),
    }


@dataclass(frozen=True)
class Prediction:
    """One method on one query set."""

    store: Store
    sources: Sources
    method: Method
    queries: Folder
    pools: list[Step]
    outside: Outside = Outside()
    priors: Folder | None = None  # of the database's rows
    generation: Generation | None = None
    controls: Step | None = None  # `queries` again, with their blind twins

    @classmethod
    def of(
        cls,
        store: Store,
        sources: Sources,
        method: Method,
        queries: Folder,
        *,
        identity: "Identity",
        shards: int = 1,
        candidates: list[Folder] | None = None,
        compares_all_keys: bool = False,
        priors: Folder | None = None,
        generation: Generation | None = None,
        outside: Outside | None = None,
    ) -> "Prediction":
        outside = outside or Outside()
        pools = [
            store.step(
                "pool",
                queries=queries,
                catalog=sources.catalog,
                index=sources.index,
                database=[] if candidates else sources.database,
                candidates=candidates or [],
                pool=widest(method.pool),
                peaks=method.peaks,
                identity=identity,
                scores=outside.scores,
                compares_all_keys=compares_all_keys,
                prior_column=method.prior.column if method.prior and candidates else None,
                generate=generation and generation.settings,
                edits=generation and generation.edits,
                shard=(number, shards),
            )
            for number in range(shards)
        ]
        return cls(store, sources, method, queries, pools, outside, None if candidates else priors, generation)

    def _sharded(self, rule: str, by_shard: dict[str, list[Step]], **arguments: object) -> list[Step]:
        return [
            self.store.step(
                rule,
                queries=self.controls or self.queries,
                shard=(number, len(self.pools)),
                **{name: steps[number] for name, steps in by_shard.items()},
                **arguments,
            )
            for number in range(len(self.pools))
        ]

    def hits(self) -> list[Step]:
        library = {"catalog": self.sources.catalog, "index": self.sources.index}
        return self._sharded("search", {}, peaks=self.method.peaks, search=self.method.search, **library)

    def evidence(self, fitted: Fitted) -> dict[str, list[Step]]:
        steps = {}
        for name in evidence_kinds(self.method):
            kind = declarations().kinds[name]
            if kind.trains and name not in fitted.models:
                continue
            steps[name] = self._sharded(
                f"{name}_evidence",
                {"pool": self.pools, "hits": self.hits()} if kind.uses_analogs else {"pool": self.pools},
                **kind_arguments(name, self.method.search, fitted),
                catalog=self.sources.catalog,
                index=self.sources.index,
                peaks=self.method.peaks,
                models=fitted.models.get(name),
            )
        return steps

    def scored(self, fitted: Fitted) -> Step:
        method, evidence = self.method, self.evidence(fitted)
        for number, (scorer, file) in enumerate(zip(method.scorers, self.outside.scorer_files, strict=True)):
            evidence[f"outside_{number + 1}" if number else "outside"] = self._sharded(
                "outside_evidence",
                {"pool": self.pools},
                scorer=scorer,
                number=number,
                file=file,
                unseen=self.outside.unseen,
            )
        has_given_weight = method.fuse and not method.fuses_on_panel
        given_weights = [method.fuse] * max(1, len(method.scorers)) if has_given_weight else []
        return self.store.step(
            "score",
            queries=self.controls or self.queries,
            pools=self.pools,
            evidence=evidence,
            ranker=fitted.ranker,
            priors=self.priors,
            prior_weight=method.prior.weight if method.prior else None,
            outside_weights=fitted.outside_weights or given_weights,
            outside_only=method.is_scorer_alone,
        )
