"""A step is keyed by what its inputs hold."""

import hashlib
import os
import shutil

import pytest
from runs import record

from casmi_eval.engine import input_files
from casmi_eval.engine.input_files import InputHashes
from casmi_eval.engine.local import make
from casmi_eval.support.errors import InputError


def content(store, path):
    hashes = InputHashes(store)
    found = hashes.content_of(path)
    hashes.save()
    return found


@pytest.fixture
def twins(tmp_path, monkeypatch):
    """Two files of one size and time, which count as old enough for their hashes to be kept."""
    monkeypatch.setattr(input_files, "_COARSEST_TICK_NS", -(10**9))
    paths = tmp_path / "old.csv", tmp_path / "new.csv"
    for path in paths:
        path.write_text(path.stem)
        os.utime(path, (10**9, 10**9))
    return paths


def copy_keeping_times(new, old):
    before_ns = old.stat().st_ctime_ns
    while old.stat().st_ctime_ns == before_ns:
        shutil.copy2(new, old)


def link(new, old):
    old.unlink()
    old.symlink_to(new)


@pytest.mark.parametrize("swap", [copy_keeping_times, os.replace, link])
def test_a_swap_for_a_file_of_the_same_size_and_time_shows(tmp_path, twins, swap):
    old, new = twins
    assert content(tmp_path / "store", old).sha256 == hashlib.sha256(b"old").hexdigest()
    swap(new, old)
    assert content(tmp_path / "store", old).sha256 == hashlib.sha256(b"new").hexdigest()


def test_an_unchanged_file_is_not_read_again(tmp_path, twins, monkeypatch):
    first = content(tmp_path / "store", twins[0])
    monkeypatch.delattr(input_files, "_read")
    assert content(tmp_path / "store", twins[0]) == first


def test_a_change_under_a_linked_subfolder_shows(tmp_path):
    for name in ("library", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "library/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/a.mgf").write_text("one")
    before = content(tmp_path / "store", tmp_path / "library")
    (tmp_path / "elsewhere/a.mgf").write_text("two")
    assert content(tmp_path / "store", tmp_path / "library").sha256 != before.sha256
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "library")
    with pytest.raises(InputError, match="links to a folder that holds it"):
        content(tmp_path / "store", tmp_path / "library")


def test_a_touched_input_reruns_nothing_and_a_swapped_one_is_in_the_record(method_of, example, tmp_path):
    solution = shutil.copyfile(example / "solution.csv", tmp_path / "solution.csv")
    old = method_of(solution=solution).result
    os.utime(solution, (10**9, 10**9))
    assert method_of(solution=solution).result.folder == old.folder
    header, *rows = solution.read_bytes().splitlines(keepends=True)
    solution.write_bytes(b"".join([header, *reversed(rows)]))
    os.utime(solution, (10**9, 10**9))
    (stated,) = record(make(method_of(solution=solution).result), "run")["inputs"]["solution"]
    assert stated["sha256"] == hashlib.sha256(solution.read_bytes()).hexdigest()


def test_an_input_that_changes_during_a_run_stops_it(plan_of, example, tmp_path):
    solution = shutil.copyfile(example / "solution.csv", tmp_path / "solution.csv")
    step = plan_of(solution=solution).prepared.solution
    solution.write_bytes(solution.read_bytes() + b"\n")
    with pytest.raises(InputError, match="changed during the run"):
        make(step)
    assert not step.folder.exists()
