"""One method on the two sets of a run: the panels, and the user's queries."""

from dataclasses import dataclass, replace
from functools import cached_property

from casmi_eval.engine.store import Step
from casmi_eval.plan.config import Method
from casmi_eval.plan.predict import Generation, Outside, Prediction
from casmi_eval.plan.prepare import Prepared


@dataclass
class QuerySets:
    prepared: Prepared
    method: Method
    generation: Generation | None
    compares_all_keys: bool = False

    @cached_property
    def panel(self) -> Prediction:
        return self._prediction(self.prepared.panel, is_submitted=not self.prepared.queries)

    @cached_property
    def submitted(self) -> Prediction:
        """The queries, or without any the panel."""
        queries = self.prepared.queries
        return self._prediction(queries, is_submitted=True) if queries else self.panel

    def _unseen(self) -> Step:
        lists = self.prepared.inputs.several(self.method.training_lists, "training_structures")
        return self.prepared.step("find_unseen", panel=self.prepared.panel, training_structures=lists)

    def _prediction(self, queries: Step, *, is_submitted: bool) -> Prediction:
        prepared, method, config = self.prepared, self.method, self.prepared.config
        outside = Outside(
            prepared.inputs.optional(method.scores, "scores") if is_submitted and method.fuse else None,
            [prepared.inputs.scorer_file(scorer) for scorer in method.scorers],
            self._unseen() if method.fuses_on_panel and queries is not prepared.queries else None,
        )
        prediction = Prediction.of(
            prepared.store,
            prepared.sources(method),
            method,
            queries,
            identity=config.identity,
            shards=config.shards,
            candidates=list(prepared.candidates) if is_submitted else None,
            compares_all_keys=self.compares_all_keys,
            generation=self.generation,
            priors=prepared.priors(method),
            outside=outside,
        )
        has_answers = queries is not prepared.queries or config.solution
        is_a_table = outside.scores or method.is_file  # which cannot be made blind
        if is_a_table or not has_answers:
            return prediction
        return replace(prediction, controls=prepared.step("control", queries=queries, seed=config.seed))
