"""One method's fit: its evidence models, its ranker and its policy."""

from dataclasses import dataclass, replace
from functools import cached_property

from casmi_eval.engine.store import Fields, Step
from casmi_eval.plan.config import Method
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.frozen_model import FrozenModel
from casmi_eval.plan.judge import Judge
from casmi_eval.plan.predict import Fitted, Folder, evidence_kinds, given_weights, kind_choice
from casmi_eval.plan.prepare import Prepared
from casmi_eval.plan.query_sets import QuerySets


@dataclass
class Fit:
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
                choice=kind_choice(name, method.search, Fitted()),
                sources=prepared.sources(method).of_library,
                folds=prepared.folds,
                seed=prepared.training_seed,
                **method.networks.stated_for(name),
            )
            for name in evidence_kinds(method)
            if declarations().kinds[name].trains and method.trains
        }

    @cached_property
    def _built_in(self) -> Fitted:
        if not self.method.trains:
            return Fitted()
        panel = self.sets.panel
        ranker = self.prepared.step(
            "train_ranker",
            pools=panel.pools,
            evidence=panel.evidence(Fitted(self._models)),
            answers=self.judge.first_answers(panel),
            audit=self.judge.audit(panel, self._models),
            catalog=self.prepared.catalog,
            seed=self.prepared.training_seed,
        )
        return Fitted(self._models, ranker)

    @cached_property
    def _weighed(self) -> Step | None:
        """The outside model's weights, and the molecules on which its scores can be trusted."""
        if not self.method.is_checked_on_panels:
            return None
        panel = self.sets.panel
        return self.prepared.step(
            "weigh_scorers",
            panel=panel.filtered,
            scored=panel.scored(self._built_in),
            answers=self.judge.answers(panel),
            unseen=panel.outside.unseen,
            scorers=self.method.program_names,
            fuse=self.method.fuse,
            seed=self.prepared.training_seed,
        )

    @cached_property
    def fitted(self) -> Fitted:
        if not self.method.fuse:
            return self._built_in
        return replace(self._built_in, outside_weights=self._weighed or given_weights(self.method))

    @cached_property
    def policy(self) -> Step:
        if not self._weighed:
            return self._tune(self.fitted, outside=self.method.is_outside)
        fused: dict[str, Folder] = {"weights": self._weighed}
        if self.method.fuse:
            fused["scored"] = self.sets.panel.scored(self._built_in)
            fused["policy"] = self._tune(self._built_in, outside=False)
        return self._tune(self.fitted, outside=True, fused=fused)

    def _tune(self, fitted: Fitted, *, outside: bool, fused: dict[str, Folder] | None = None) -> Step:
        method, config, panel = self.method, self.prepared.config, self.sets.panel
        return self.prepared.step(
            "tune",
            panel=panel.filtered,
            scored=panel.scored(fitted),
            answers=self.judge.answers(panel),
            audit=self.judge.audit(panel, self._models),
            fused=fused,
            settings=Fields(
                pool=method.pool,
                peaks=method.peaks,
                mix=config.panel.shares,
                threshold=method.threshold,
                routing=method.routing and not method.is_scorer_alone,
                outside=outside,
                tune=not method.is_scorer_alone,
                k=config.k,
                wide=panel.wide and panel.wide.settings,
                seed=self.prepared.training_seed,
            ),
        )


@dataclass
class AdaptedFit:
    """A frozen model in place of a fit, with what the method changes in it or adds to it."""

    frozen: FrozenModel
    sets: QuerySets

    @property
    def fitted(self) -> Fitted:
        return self.frozen.fitted

    def _adapted(self, outside: Fields | None) -> Step:
        frozen, method = self.frozen, self.frozen.method
        changes = Fields(
            settings={key: getattr(method, key) for key in ("threshold", "pool")},
            changed=list(frozen.changed_keys),
            adds_outside=frozen.adds_outside,
        )
        return self.sets.prepared.step("adapt_model", frozen=frozen.folder, changes=changes, outside=outside)

    @cached_property
    def policy(self) -> Folder:
        """A frozen model with the method's policy, but without any outside model that the method adds."""
        return self._adapted(None) if self.frozen.is_adapted else self.frozen.folder

    @cached_property
    def model(self) -> Folder:
        calls = [step for steps in self.sets.submitted.calls().values() for step in steps]
        outside = self.sets.outside_model.to_freeze(calls, self.fitted.outside_weights)
        return self._adapted(outside) if outside else self.policy
