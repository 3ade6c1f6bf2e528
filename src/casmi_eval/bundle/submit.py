"""What a bundle's notebook runs: `python -m casmi_eval.bundle.submit BUNDLE SUBMISSION QUERIES...`."""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import cpu_count

from casmi_eval.bundle.folder import read_bundle
from casmi_eval.bundle.predictor import Predictions
from casmi_eval.errors import InputError
from casmi_eval.evaluation.submission import some_of
from casmi_eval.io.problems import printable
from casmi_eval.retrieval.query_files import prepare_queries


def account(predictions: Predictions) -> list[str]:
    """How many molecules fell back, how many spectra had a fault, and why."""
    firsts = predictions.ranking[predictions.ranking["rank"] == 1]
    fallbacks, faults = predictions.fallbacks, Counter(record.cause for record in predictions.skipped)
    return [
        f"{sum(map(len, fallbacks.values())):,} of {len(firsts):,} molecules fell back.",
        *(f"  {len(ids):,} {cause}: {some_of(ids)}" for cause, ids in fallbacks.items()),
        *(f"    {name}: {error}" for name, error in predictions.errors.items()),
        f"{faults.total():,} spectra had a fault or were left out.",
        *(f"  {count:,} {cause}" for cause, count in faults.most_common()),
    ]


def main(folder: str, submission: str, *files: str) -> int:
    try:
        bundle = read_bundle(Path(folder))
        with TemporaryDirectory() as queries:
            prepare_queries(Path(queries), files=[*map(Path, files)], group_by=bundle.group_by, strict=False)
            predictions = bundle.predictor.predict(Path(queries), cpu_count())
        predictions.write_submission(submission)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if bundle.simulated:
        print("warning: this bundle rests on the simulated example. It cannot identify real spectra.")
    print(*map(printable, account(predictions)), f"Written: {submission}", sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
