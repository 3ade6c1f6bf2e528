"""From a config to all that a run can make: each method's steps, their diff, and the optional exports."""

from pathlib import Path

from casmi_eval.engine.store import Fields, Step
from casmi_eval.plan.config import Config, Method
from casmi_eval.plan.evaluate import Evaluation
from casmi_eval.plan.method import MethodSteps
from casmi_eval.plan.predict import Fitted
from casmi_eval.plan.prepare import Prepared
from casmi_eval.results import layout
from casmi_eval.support.errors import InputError


class Plan:
    def __init__(self, config: Config) -> None:
        self.config, self.prepared = config, Prepared(config)
        self.store, self.outdir = self.prepared.store, self.prepared.outdir
        self.methods = {
            name: Evaluation(name, MethodSteps(self.prepared.for_method(name), method))
            for name, method in config.methods.items()
        }
        self._protect_models()

    def _protect_models(self) -> None:
        """Each method replaces its own folder's model, unless that is the very one that it uses."""
        used = {name: method.steps.frozen.folder for name, method in self.methods.items() if method.steps.frozen}
        for name in self.methods:
            published = (self.outdir / name / layout.MODEL).resolve()
            if name in used and used[name].resolve() == published:
                continue
            for folder in used.values():
                if folder.resolve() == published:
                    raise InputError(
                        f"config: `model` is {folder}, which the method {name} would replace in this run. "
                        "Copy the folder elsewhere, and name the copy."
                    )

    def input_paths(self) -> list[Path]:
        """Of the steps planned so far."""
        return sorted({path for step in self.store.steps.values() for path in step.files})

    def diff(self) -> Step | None:
        results = {name: method.result for name, method in self.methods.items()}
        if len(results) < 2:
            return None
        sweeps = {name: self._sweep(name) for name, points in self.config.swept.items() if len(points) > 1}
        return self.store.step("diff", results=results, sweeps=sweeps, seed=self.config.seed)

    def _sweep(self, name: str) -> Step:
        points = self.config.swept[name]
        results = {point: self.methods[point].result for point in points}
        estimates = {point: result.fields["estimate"] for point, result in results.items()}
        step = self.prepared.for_method(name).step
        return step("draw_sweep", name=name, points=points, results=results, estimates=estimates)

    def exported_panel(self) -> Step:
        prepared = self.prepared
        sources = prepared.sources(self.config)
        return self.store.step("write_panel", panel=prepared.panel, library=prepared.library, **vars(sources))

    def compared_searches(self) -> Step:
        """On the queries if they have answers, else on the panel. Nothing is fitted, so only the search differs."""
        config, prepared = self.config, self.prepared
        shared = {key: getattr(config, key) for key in ("filters", "peaks", "pool")}
        base = Method(**shared, ranker="untrained", evidence=["library", "analog"], wide=False)
        methods = {
            name: MethodSteps(prepared.for_method("searches"), base.model_copy(update={"search": search}))
            for name, search in config.compared_searches.items()
        }
        sets = {
            name: steps.sets.submitted if prepared.solution else steps.sets.panel for name, steps in methods.items()
        }
        first = next(iter(sets))
        return self.store.step(
            "compare_searches",
            queries=sets[first].filtered,
            purpose="queries" if prepared.solution else "report",
            scored={name: prediction.scored(Fitted()) for name, prediction in sets.items()},
            references={name: prediction.evidence(Fitted())["library"] for name, prediction in sets.items()},
            answers=methods[first].judge.answers(sets[first]),
            sources=sets[first].sources.of_both,
            settings=Fields(pool=config.pool, peaks=config.peaks, k=config.k, identity=config.identity),
        )
