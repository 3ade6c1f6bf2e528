"""One method's steps that read answers: a panel's for fitting, and the solution for evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from casmi_eval.engine.store import Fields, Step, plain_spelling
from casmi_eval.plan.config import Method
from casmi_eval.plan.inputs import Source
from casmi_eval.plan.predict import Folder, Prediction
from casmi_eval.plan.prepare import Prepared


@dataclass(frozen=True)
class Judge:
    prepared: Prepared
    method: Method

    def answers(self, prediction: Prediction) -> Step:
        answers, wide = self.first_answers(prediction), prediction.wide
        if wide is None:
            return answers
        return self.prepared.step(
            "find_wide_panel_answers" if wide.masks else "find_wide_answers",
            answers=answers,
            wide_pools=wide.pools,
            wide_database=wide.database,
            masks=wide.masks,
            identity=self.prepared.config.identity,
        )

    def first_answers(self, prediction: Prediction) -> Step:
        """As they are without a wide database."""
        prepared = self.prepared
        on_panel = prediction.queries is not prepared.queries
        return prepared.step(
            "find_panel_answers" if on_panel else "find_answers",
            answers=prepared.panel if on_panel else prepared.solution,
            queries=prediction.queries,
            pools=prediction.pools,
            **vars(prediction.sources),
            identity=prepared.config.identity,
        )

    def _plain_library_names(self) -> list[str]:
        """Training waits for a panel's audit, and must not be run again for another spelling of a path."""
        named = zip(self.prepared.config.library, self.prepared.library, strict=True)
        return [plain_spelling(source) if isinstance(source, Path) else text for text, source in named]

    def audit(
        self,
        prediction: Prediction,
        models: dict[str, Folder],
        *,
        frozen: Path | None = None,
        training_structures: Sequence[Source] | None = None,
        stops_outside_leaks: bool = True,
    ) -> Step:
        """Without `training_structures`, not even an empty list, it is a fit's audit, which outside models share."""
        prepared = self.prepared
        on_panel = prediction.queries is not prepared.queries
        # What counts as a copy depends on the cleaning, and a panel masks those of the top level's.
        settings = prepared.config if on_panel else self.method
        return prepared.step(
            "audit_panel" if on_panel else "audit",
            queries=prediction.queries if on_panel else prediction.filtered,
            answers=self.first_answers(prediction),
            pools=prediction.pools,
            sources=prepared.sources(settings).of_library,
            trained=Fields(
                models=list(models.values()) if on_panel else [],
                edits=prediction.generation and prediction.generation.edits,
                frozen=frozen,
                training_structures=list(training_structures or ()),
                is_outside=self.method.is_outside and training_structures is not None,
                is_file=self.method.is_file,
            ),
            settings=Fields(
                library_names=self._plain_library_names() if on_panel else prepared.config.library,
                peaks=settings.peaks,
                scored_purpose=prepared.purpose if stops_outside_leaks else None,
            ),
        )
