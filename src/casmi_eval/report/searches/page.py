"""Several search settings side by side, and the page that tells which measures separate them."""

import json
from pathlib import Path
from typing import Any, cast

from casmi_eval.assessment.answer_groups import answer_groups, shared_answers_note
from casmi_eval.assessment.judged_pools import Judged, JudgingInputs
from casmi_eval.assessment.views import compare_settings
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.panels.tables import read_answers
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.policy import Policy, Tuning, TuningFindings
from casmi_eval.ranking.threshold import NEVER
from casmi_eval.report.render import write_page
from casmi_eval.results.layout import FORMAT_VERSION
from casmi_eval.search.masked import SourceFolders
from casmi_eval.settings import Peaks, Pool
from casmi_eval.support.steps import Record, Resources, step


def write_search_comparison(path: Path, comparison: dict[str, Any]) -> None:
    """Write each measure's mean under each setting, with its discriminative power and tie rate."""
    write_page(path, "search.html", comparison=comparison)


class SharedSettings(Record):
    """What the compared searches agree on."""

    pool: Pool
    peaks: Peaks
    k: int
    identity: Identity = "contest"


@step("compare_searches", Resources(2500, per_library_mb=0.6))
def compare_searches(
    out: Path,
    *,
    queries: Path,
    purpose: str,
    scored: dict[str, Path],
    references: dict[str, list[Path]],
    answers: Path,
    sources: SourceFolders,
    settings: SharedSettings,
) -> None:
    own, library = QuerySet.load(queries).for_purpose(purpose), sources.open_library()
    database = sources.open_database()
    uncut = Policy(NEVER, max(settings.pool.sizes), max(settings.pool.tolerances_ppm))
    untuned = Tuning(uncut, cast(TuningFindings, {}))
    views = {}
    for name, folder in scored.items():
        judged = Judged.of(own, purpose, JudgingInputs(folder, answers, untuned, settings.peaks, settings.k))
        views[name] = judged.views(own, references[name], library, database)
    table = read_answers(answers, purpose)
    groups = answer_groups(table["smiles"], settings.identity).tolist()
    comparison = compare_settings(views, settings.k, dict(zip(table["molecule_id"], groups, strict=True)))
    comparison["notes"] = list(filter(None, [shared_answers_note(len(groups), len(set(groups)))]))
    (out / "comparison.json").write_text(json.dumps({"format_version": FORMAT_VERSION, **comparison}), encoding="utf-8")
    write_search_comparison(out / "comparison.html", comparison)
