"""What a bundle's notebook runs: `python -m casmi_eval.bundle.submit BUNDLE SUBMISSION QUERIES...`."""

import os
import sys
from pathlib import Path

from casmi_eval.io.problems import printable
from casmi_eval.outside.commands import PYTHON_VARIABLE
from casmi_eval.predictor.bundle_folder import open_bundle
from casmi_eval.predictor.given_spectra import GivenSpectra
from casmi_eval.predictor.predictions import account
from casmi_eval.predictor.predictor import predict_with
from casmi_eval.report.result.sentences import forecast_lines
from casmi_eval.support.errors import InputError


def main(folder: str, submission: str, *files: str) -> int:
    try:
        bundle = open_bundle(Path(folder))
        predictions = predict_with(bundle, GivenSpectra(files, "queries", bundle.group_by), [*map(Path, files)])
        predictions.write_submission(submission)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    forecast = forecast_lines(predictions.forecast, predictions.k) if predictions.forecast else []
    lines = [
        *(f"warning: {message}" for message in bundle.warnings),
        *account(predictions),
        *forecast,
        f"Written: {submission}",
    ]
    print(*map(printable, lines), sep="\n")
    return 0


if __name__ == "__main__":
    os.environ[PYTHON_VARIABLE] = sys.executable  # The wheels were installed for this one.
    sys.exit(main(*sys.argv[1:]))
