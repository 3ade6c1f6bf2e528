"""A user's program that forks: `forking_program.py MODEL LIBRARY STRUCTURES QUERIES [WORK_DIR]`.

It ends with an error, or never, unless each child ranks as its parent does.
"""

import gc
import multiprocessing
import os
import sys
import tempfile
import threading
from pathlib import Path

import pandas as pd

import casmi_eval

model, library, structures, queries, *work_dir = sys.argv[1:]
batch = pd.read_parquet(queries)
batch = batch[batch["molecule_id"].isin(batch["molecule_id"].unique()[:17])]  # enough for two threads
one = batch[batch["molecule_id"] == batch["molecule_id"].iloc[0]]
config = {"work_dir": work_dir[0]} if work_dir else {}


def new_predictor():
    return casmi_eval.Predictor(library=library, structures=structures, model=model, config=config)


def with_the_parents(spectra):
    return predictor.predict(spectra)


def with_its_own(spectra):
    return new_predictor().predict(spectra)


def assert_children_agree(*calls):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for call in calls:
            for spectra, ranking in zip((one, batch), expected, strict=True):
                pd.testing.assert_frame_equal(pool.apply(call, [spectra]).ranking, ranking, check_exact=True)


def keep_predicting():
    while not is_done.is_set():
        is_busy.set()
        predictor.predict(batch)


predictor = new_predictor()
expected = [predictor.predict(spectra).ranking for spectra in (one, batch)]
assert_children_agree(with_the_parents, with_its_own)

is_busy, is_done = threading.Event(), threading.Event()
other_thread = threading.Thread(target=keep_predicting, daemon=True)
other_thread.start()
is_busy.wait()
predictor.predict(one)  # The other thread is in its call once this one has had its turn.
assert_children_agree(with_the_parents)
is_done.set()
other_thread.join()

own_files = set(Path(tempfile.gettempdir()).rglob("*.parquet"))
assert own_files or work_dir
if not os.fork():
    sys.exit()  # unlike a pool's worker, with all that Python does at its end
os.wait()
assert all(path.exists() for path in own_files)
predictor = None
gc.collect()
assert not any(path.exists() for path in own_files)
