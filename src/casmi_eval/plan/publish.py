"""What a run publishes to `outdir`."""

from pathlib import Path

from casmi_eval.assessment.near_misses.mces import require_mces
from casmi_eval.engine.publishing import Publication, claim, copy_out, mark, publication, publish_folder, unmark
from casmi_eval.plan.plan import Plan
from casmi_eval.support.atomic import remove
from casmi_eval.support.steps import SUMMARY_FILE

SUBMITTED = ("submission.csv", "ranking.parquet")
EVALUATED = (
    "molecules.csv",
    "metrics.json",
    "views",
    "annotations.csv",
    "details",
    "skipped.csv",
    "findings.json",
    "run.json",
    "report.html",
)


class Publications:
    """`submissions` and `results` are by method, and `folders` by their name in `outdir`."""

    def __init__(self, plan: Plan) -> None:
        if plan.config.mces:
            require_mces()
        self.submissions: dict[str, Publication] = {}
        self.results: dict[str, Publication] = {}
        answered = ("molecules.csv", "metrics.json") if plan.prepared.has_answers else ()
        annotated = ("annotations.csv",) if plan.prepared.queries else ()
        for name, method in plan.methods.items():
            folder = plan.outdir / name
            submission = publication(
                f"Publish the submission of {name}.",
                publish_submission,
                folder,
                "submitted",
                SUBMITTED,
                ranking=method.ranking,
            )
            self.submissions[name] = submission
            self.results[name] = publication(
                f"Publish the result of {name}.",
                publish_result,
                folder,
                "published",
                ("report.html", *answered, *annotated),
                after=[str(submission.marker)],
                result=method.result,
                model=method.model,
            )
        steps = {"diffs": plan.diff(), "panel": plan.exported_panel(), "search_comparison": plan.compared_searches()}
        inputs = plan.input_paths()
        self.folders = {
            name: publication(
                f"Publish {name}/.", publish_folder, plan.outdir / name, "published", (), source=step, inputs=inputs
            )
            for name, step in steps.items()
            if step
        }
        self.by_rule = {
            **{f"submit_{number}": each for number, each in enumerate(self.submissions.values(), 1)},
            **{f"publish_{number}": each for number, each in enumerate(self.results.values(), 1)},
            **{f"export_{name}": each for name, each in self.folders.items()},
        }
        on_request = ("export_panel", "export_search_comparison")
        self.by_default = [each for rule, each in self.by_rule.items() if rule not in on_request]


def publish_submission(*, ranking: Path, marker: Path) -> None:
    folder = marker.parent
    claim(folder)
    # Should the run stop here, the old scores must not pass for the new submission's. Their version is kept.
    for path in [*folder.glob(".published-*"), *(folder / name for name in EVALUATED)]:
        remove(path)
    unmark(marker)
    for name in SUBMITTED:
        copy_out(ranking / name, folder / name)
    mark(marker, SUBMITTED)


def publish_result(*, result: Path, model: Path | None, marker: Path) -> None:
    from casmi_eval.comparison.versions import what_moved
    from casmi_eval.results.folders import archive_version

    folder = marker.parent
    claim(folder)
    unmark(marker)
    before = sorted(folder.glob("versions/[0-9]*"))
    is_new = archive_version(result, folder) not in before
    for name in EVALUATED:
        copy_out(result / name, folder / name)
    copy_out(model or result / "model", folder / "model")
    moved = what_moved(folder) if is_new else None
    since = "\n  Since the previous version: " + moved.replace("\n", "\n  ") if moved else ""
    mark(marker, [*EVALUATED, "model"], (result / SUMMARY_FILE).read_text(encoding="utf-8") + since)
