"""One method's fit: its evidence models, its ranker and its policy."""

from dataclasses import dataclass
from functools import cached_property

from casmi_eval.engine.store import Step
from casmi_eval.plan.config import Method
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.judge import Judge
from casmi_eval.plan.predict import Fitted, Folder, evidence_kinds, kind_arguments
from casmi_eval.plan.prepare import Prepared
from casmi_eval.plan.query_sets import QuerySets


@dataclass
class Fit:
    """A `FrozenModel` stands in for it, with the same `fitted` and `policy`."""

    prepared: Prepared
    method: Method
    sets: QuerySets
    judge: Judge

    @cached_property
    def _models(self) -> dict[str, Folder]:
        prepared, method = self.prepared, self.method
        return {
            name: prepared.step(
                f"train_{name}",
                **kind_arguments(name, method.search, Fitted()),
                catalog=prepared.catalog,
                index=prepared.sources(method).index,
                folds=prepared.folds,
                seed=prepared.config.seed,
            )
            for name in evidence_kinds(method)
            if declarations().kinds[name].trains and method.trains
        }

    @cached_property
    def fitted(self) -> Fitted:
        if not self.method.trains:
            return Fitted()
        panel = self.sets.panel
        ranker = self.prepared.step(
            "train_ranker",
            pools=panel.pools,
            evidence=panel.evidence(Fitted(self._models)),
            answers=self.judge.answers(panel),
            audit=self.judge.audit(panel, self._models),
            catalog=self.prepared.catalog,
            seed=self.prepared.config.seed,
        )
        return Fitted(self._models, ranker)

    @cached_property
    def policy(self) -> Step:
        method, config, panel = self.method, self.prepared.config, self.sets.panel
        return self.prepared.step(
            "tune",
            panel=self.prepared.panel,
            scored=panel.scored(self.fitted),
            answers=self.judge.answers(panel),
            audit=self.judge.audit(panel, self._models),
            pool=method.pool,
            peaks=method.peaks,
            mix=config.panel.shares,
            threshold=method.threshold,
            routing=method.routing and not method.is_scorer_alone,
            outside=bool(method.scorer or method.fuse),
            tune=not method.is_scorer_alone,
            k=config.k,
            seed=config.seed,
        )
