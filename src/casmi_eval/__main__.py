import sys
from pathlib import Path

# `python -m` looks in the working folder first, where a user's statistics.py would pass for the library's.
if not sys.flags.safe_path and Path(sys.path[0]) == Path.cwd():
    del sys.path[0]

from casmi_eval.cli.main import main

raise SystemExit(main())
