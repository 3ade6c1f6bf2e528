"""The name of every file in a result folder, `<outdir>/<method>`. `docs/reference/outputs.md` says what each holds.

Planning imports this module, so it must stay free of numeric libraries.
"""

from pathlib import Path

from casmi_eval.support.formats import RESULT_FORMAT_VERSION

FORMAT_VERSION = RESULT_FORMAT_VERSION  # of the JSON files, and so of the tables that they describe
RANKING_FORMAT_VERSION = 1
DETAILS_FORMAT_VERSION = 2
ORIGIN_FORMAT_VERSION = 1
NOTE_FORMAT_VERSION = 1
PANEL_RANKS_FORMAT_VERSION = 1
FITS_FORMAT_VERSION = 1
LOOK_FORMAT_VERSION = 1

SUBMISSION = "submission.csv"
RANKING = "ranking.parquet"
ANNOTATIONS = "annotations.csv"
MOLECULES = "molecules.csv"
LABELS_TO_CHECK = "labels_to_check.csv"
METRICS = "metrics.json"
FITS = "fits.parquet"  # Only with `repeats`.
SKIPPED = "skipped.csv"
FINDINGS = "findings.json"
RUN = "run.json"
REPORT = "report.html"
MODEL = "model"

VIEWS = "views"
REFERENCE_RANKS = f"{VIEWS}/reference_ranks.json"

DETAILS = "details"
# The files in DETAILS.
DETAIL_NOTES = "details.json"
DETAIL_ANNOTATIONS = "annotations.parquet"
DETAIL_CANDIDATES = "candidates.parquet"
DETAIL_PEAKS = "peaks.parquet"
DETAIL_REFERENCES = "references.parquet"
DETAIL_SPECTRA = "spectra.parquet"

VERSIONS = "versions"
# Only in a version without answers: it has no MOLECULES, and RANKING is too large to keep.
FIRST_GUESSES = "first_guesses.csv"
SCORER_FILES = "scorer_files"  # Only in a version: an outside model's code and small files.
# Only in a version, for the log. They are no part of its hash, and earlier releases wrote none of them.
ORIGIN = "origin.json"
NOTES = "notes"
PANEL_RANKS = "panel_ranks.json"  # Only without answers.

LOOKS = "_looks"  # In `outdir`, where no method can have this name: a file for each look at the sealed keys.

# Published as soon as the molecules are ranked.
SUBMITTED = (SUBMISSION, RANKING)
# Published after them, as is MODEL. A run writes those that apply to it.
EVALUATED = (MOLECULES, METRICS, FITS, VIEWS, ANNOTATIONS, LABELS_TO_CHECK, DETAILS, SKIPPED, FINDINGS, RUN, REPORT)
WITH_ANSWERS = (MOLECULES, METRICS, LABELS_TO_CHECK)
WITH_QUERIES = (ANNOTATIONS, LABELS_TO_CHECK)
# A version's name holds a hash of these, in this order.
KEPT_IN_A_VERSION = (RUN, SUBMISSION, MOLECULES, METRICS, FINDINGS, REFERENCE_RANKS, FITS)


def was_published_to(folder: Path) -> bool:
    """Whether `folder` keeps a version of a result, as every method's folder does after a run."""
    return any(folder.glob(f"{VERSIONS}/*/{RUN}"))
