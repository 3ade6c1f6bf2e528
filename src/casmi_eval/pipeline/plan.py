"""From a config to all that a run can make: each method's steps, their diff, and the optional exports."""

from casmi_eval.errors import InputError
from casmi_eval.pipeline.config import Config, Method
from casmi_eval.pipeline.method_plan import MethodPlan
from casmi_eval.pipeline.prediction import Fitted
from casmi_eval.pipeline.shared_steps import SharedSteps
from casmi_eval.pipeline.steps import Step


class Plan(SharedSteps):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.methods = {name: MethodPlan(self, name, method) for name, method in config.methods.items()}
        self._protect_models()

    def _protect_models(self) -> None:
        """Each method replaces its own folder's model, unless that is the very one that it uses."""
        used = {method.frozen.resolve(): method.frozen for method in self.methods.values() if method.frozen}
        for name, method in self.methods.items():
            published = (self.outdir / name / "model").resolve()
            if published in used and not (method.frozen and method.frozen.resolve() == published):
                raise InputError(
                    f"config: `model` is {used[published]}, which the method {name} would replace in this run. "
                    "Copy the folder elsewhere, and name the copy."
                )

    def diff(self) -> Step | None:
        results = {name: method.result for name, method in self.methods.items()}
        return self.step("diff", results=results, seed=self.config.seed) if len(results) > 1 else None

    def exported_panel(self) -> Step:
        return self.step("write_panel", panel=self.panel, library=self.library, **vars(self.sources(self.config)))

    def compared_searches(self) -> Step:
        """On the queries if they have answers, else on the panel. Nothing is fitted, so only the search differs."""
        config = self.config
        base = Method(peaks=config.peaks, pool=config.pool, ranker="untrained", evidence=["library", "analog"])
        plans = {
            name: MethodPlan(self, name, base.model_copy(update={"search": search}))
            for name, search in config.compared_searches.items()
        }
        sets = {name: plan.on_queries if self.solution else plan.on_panel for name, plan in plans.items()}
        first = next(iter(sets))
        return self.step(
            "compare_searches",
            queries=sets[first].queries,
            purpose="queries" if self.solution else "report",
            scored={name: prediction.scored(Fitted()) for name, prediction in sets.items()},
            references={name: prediction.evidence({})["library"] for name, prediction in sets.items()},
            answers=plans[first].answers(sets[first]),
            **vars(self.sources(config)),
            pool=config.pool,
            peaks=config.peaks,
            k=config.k,
        )
