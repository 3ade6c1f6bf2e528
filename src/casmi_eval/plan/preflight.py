"""Stop on bad input before any job starts, not after the index is built."""

from pathlib import Path

from casmi_eval.engine.published_files import is_claimed, refuse_existing, refuse_inputs
from casmi_eval.engine.store import Step
from casmi_eval.plan.plan import Plan
from casmi_eval.results import layout
from casmi_eval.support.errors import InputError

_CHECKED_RULES = ("catalog", "read_queries", "database", "wide_database", "priors", "read_solution")


def _check(step: Step) -> None:
    # Imported here, since a run whose inputs have been read before needs none of it.
    from casmi_eval.io.labelled_solution import read_any_solution
    from casmi_eval.io.queries import read_queries
    from casmi_eval.io.spectra.reading import check_spectra_file
    from casmi_eval.io.structures.reading import check_structures_file, files_with_prior

    files: list[Path] = step.files
    if step.rule == "read_queries" and not step.before:
        read_queries(files, step.arguments["group_by"])
    if step.rule == "priors" and not step.before:
        column = step.arguments["column"]
        for path in files_with_prior(step.arguments["structures"], step.arguments["others"], column):
            check_structures_file(path, [column])
    for path in files:
        if step.rule == "catalog":
            check_spectra_file(path, "library")
        elif step.rule in ("database", "wide_database") and step.arguments["shard"][0] == 0:
            check_structures_file(path, [])
        elif step.rule == "read_solution":
            read_any_solution(path, step.arguments["group_by"])


def check_inputs(plan: Plan) -> None:
    for step in plan.store.steps.values():
        if step.rule in _CHECKED_RULES and step.files and not step.manifest.exists():
            _check(step)


def check_outputs(plan: Plan) -> None:
    """A run never writes over an input, into one, or over a file of the user's own."""
    inputs = plan.input_paths()
    for name, method in plan.methods.items():
        folder = plan.outdir / name
        targets = [folder / name for name in (*layout.SUBMITTED, *layout.EVALUATED)]
        model = folder / layout.MODEL
        if not (isinstance(method.model, Path) and method.model.resolve() == model.resolve()):
            targets.append(model)
        refuse_inputs(targets, inputs)
        if not (is_claimed(folder) or layout.was_published_to(folder)):
            refuse_existing(targets)
    for key, folder in [*(("outdir", plan.outdir / name) for name in plan.methods), ("work_dir", plan.store.folder)]:
        for path in inputs:
            if folder.resolve().is_relative_to(path.resolve()):
                raise InputError(f"{path} is an input, but this run would write {folder} into it. Set another `{key}`.")
