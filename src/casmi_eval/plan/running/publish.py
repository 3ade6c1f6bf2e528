"""What a run publishes to `outdir`."""

import re
from pathlib import Path

from casmi_eval.assessment.near_misses.mces import require_mces
from casmi_eval.engine.jobs import Job
from casmi_eval.engine.published_files import PublishedFiles, files_to_copy
from casmi_eval.engine.publishing import EXPORTED, Publication, mark, publish_file, publish_folder, unmark
from casmi_eval.engine.store import Step
from casmi_eval.plan.evaluate import Evaluation
from casmi_eval.plan.plan import Plan
from casmi_eval.results import layout
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import SUMMARY_FILE, path_of_function

SUBMITTED, FITTED, EVALUATED = "submitted", "fitted", "evaluated"
_NAMES_BY_KIND = {SUBMITTED: layout.SUBMITTED, FITTED: (layout.MODEL,), EVALUATED: layout.EVALUATED}
_KIND_BY_SUBFOLDER = {layout.MODEL: FITTED, layout.DETAILS: EVALUATED, layout.VIEWS: EVALUATED}
DIFFS, PANEL, SEARCH_COMPARISON = "diffs", "panel", "search_comparison"


def _files(folder: Path, kind: str) -> PublishedFiles:
    return PublishedFiles(folder, kind, _NAMES_BY_KIND[kind])


class Publications:
    """`all` is by the folder's name in `outdir`, and the kind of publication."""

    def __init__(self, plan: Plan) -> None:
        if plan.config.mces:
            require_mces()
        self._plan = plan
        self.all: dict[tuple[str, str], Publication] = {}
        for name, method in plan.methods.items():
            self._add_method(name, method)
        steps = {DIFFS: plan.diff(), PANEL: plan.exported_panel(), SEARCH_COMPARISON: plan.compared_searches()}
        self._inputs = plan.input_paths()
        for name, step in steps.items():
            if step:
                files = PublishedFiles(plan.outdir / name, EXPORTED)
                self.all[name, EXPORTED] = Publication(publish_folder, files, step, step.key, {"inputs": self._inputs})

    def _add_method(self, name: str, method: Evaluation) -> None:
        folder, ranking, result = self._plan.outdir / name, method.ranking, method.result
        model = method.model
        frozen = method.steps.frozen
        if frozen and frozen.folder.resolve() == (folder / layout.MODEL).resolve():
            model = frozen.folder  # It is an input, so an adapted one must not replace it.
        assert model is None or isinstance(model, Step | Path)
        self.all[name, SUBMITTED] = Publication(publish_submission, _files(folder, SUBMITTED), ranking, ranking.key)
        self.all[name, FITTED] = Publication(publish_model, _files(folder, FITTED), model, self._stamp_of(model))
        self.all[name, EVALUATED] = Publication(publish_result, _files(folder, EVALUATED), result, result.key)

    def _stamp_of(self, model: Step | Path | None) -> str:
        if isinstance(model, Path):
            return self._plan.store.content_of(model).sha256
        return model.key if model else ""

    def markers(self, *kinds: str) -> list[str]:
        """Those of every method."""
        return [str(self.all[name, kind].marker) for name in self._plan.methods for kind in kinds]

    def result_files(self) -> list[str]:
        """Those that this run's evaluation writes directly into a method's folder."""
        prepared = self._plan.prepared
        left_out = {*_KIND_BY_SUBFOLDER, layout.FITS}  # Only some methods have fits.
        if not prepared.has_answers:
            left_out.update(layout.WITH_ANSWERS)
        if not prepared.queries:
            left_out.update(layout.WITH_QUERIES)
        return [name for name in layout.EVALUATED if name not in left_out]

    def diff_pages(self) -> list[str]:
        first, *later = self._plan.methods
        return [f"{first}-vs-{name}/diff.html" for name in later]

    def outputs(self, publication: Publication) -> list[str]:
        """The names of those of its files that its rule declares."""
        if publication.files.kind == SUBMITTED:
            return list(layout.SUBMITTED)
        if publication.files.kind == EVALUATED:
            return self.result_files()
        return self.diff_pages() if publication is self.all.get((DIFFS, EXPORTED)) else []

    def nested_file_pattern(self) -> str:
        """Matches, from `outdir`, the files that lie in published folders, but neither markers nor inputs."""
        outdir = self._plan.outdir.resolve()
        folders = [f"{name}/{subfolder}" for name in self._plan.methods for subfolder in _KIND_BY_SUBFOLDER]
        folders += [name for name, kind in self.all if kind == EXPORTED]
        inputs = [path.resolve() for path in self._inputs]
        excluded = [path.relative_to(outdir).as_posix() for path in inputs if path.is_relative_to(outdir)]
        excluded += [f"{DIFFS}/{page}" for page in self.diff_pages()]
        not_these = "".join(f"(?!{re.escape(name)}(?:/|$))" for name in excluded)
        return f"{not_these}(?:{'|'.join(map(re.escape, folders))})/[^.].*"

    def holding(self, nested_file: str) -> tuple[Publication, str]:
        """The publication of a file that `nested_file_pattern` matches, and the file's name in its folder."""
        folder, name = nested_file.split("/", 1)
        kind = _KIND_BY_SUBFOLDER[Path(name).parts[0]] if folder in self._plan.methods else EXPORTED
        publication = self.all[folder, kind]
        path = publication.files.folder / name
        if path.exists() and name not in publication.files.hashes():  # Snakemake would remove it.
            raise InputError(f"{path} is no file that casmi-eval wrote. Move it, or name another target.")
        return publication, name

    def nested_file_job(self, nested_file: str) -> Job:
        publication, name = self.holding(nested_file)
        within_source = name.removeprefix(f"{layout.MODEL}/") if publication.files.kind == FITTED else name
        source = publication.source_path / within_source if publication.source_path else ""
        return Job(path_of_function(publish_file), {"folder": publication.files.folder, "name": name, "source": source})


def publish_submission(*, folder: Path, source: Path, stamp: str) -> None:
    # Should the run stop here, the old scores must not pass for the new submission's. Their version is kept.
    evaluated, submitted = _files(folder, EVALUATED), _files(folder, SUBMITTED)
    unmark(evaluated)
    evaluated.withdraw()
    unmark(submitted)
    submitted.replace_with({name: source / name for name in layout.SUBMITTED})
    mark(submitted, stamp)


def publish_model(*, folder: Path, source: Path | None, stamp: str) -> None:
    published, target = _files(folder, FITTED), folder / layout.MODEL
    unmark(published)
    if source is None:
        published.withdraw()
    elif source.resolve() == target.resolve():  # A method may use the model in its own folder.
        published.keep()
    else:
        published.replace_with(files_to_copy({layout.MODEL: source}))
    mark(published, stamp, f"Model: {target}" if source else "")


def publish_result(*, folder: Path, source: Path, stamp: str) -> None:
    from casmi_eval.comparison.versions import what_moved
    from casmi_eval.history.recording import record_version
    from casmi_eval.results.folders import versions_of

    published = _files(folder, EVALUATED)
    unmark(published)
    before = versions_of(folder)
    exported = [folder.parent / name for name in (DIFFS, PANEL, SEARCH_COMPARISON)]
    # The source is <store>/<rule>/<step>.
    is_new = record_version(source, folder, other_outputs=[*exported, source.parents[1]]) not in before
    published.replace_with(files_to_copy({name: source / name for name in layout.EVALUATED}))
    published.remove_earlier_markers()
    moved = what_moved(folder) if is_new else None
    since = "\n  Since the previous version: " + moved.replace("\n", "\n  ") if moved else ""
    mark(published, stamp, (source / SUMMARY_FILE).read_text(encoding="utf-8") + since)
