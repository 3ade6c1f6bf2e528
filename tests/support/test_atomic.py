import os
import stat

import pytest

from casmi_eval.support.atomic import delivering


def deliver(target, text="new"):
    with delivering(target) as draft:
        draft.write_text(text)


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_written_through(tmp_path, exists):
    if exists:
        (tmp_path / "file").write_text("old")
    (tmp_path / "link").symlink_to("file")
    deliver(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "file").read_text() == "new"


def test_a_replaced_file_keeps_its_permissions_and_its_neighbours(tmp_path):
    names = ["a", ".partial-a", ".retired-a"]
    for name in names:
        (tmp_path / name).write_text("old")
    (tmp_path / "a").chmod(0o640)
    deliver(tmp_path / "a")
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o640
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(names, "old") | {"a": "new"}


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    deliver(tmp_path / "a", "old")
    with pytest.raises(KeyError), delivering(tmp_path / "a") as draft:
        draft.write_text("half")
        raise KeyError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        deliver(tmp_path / "pipe")
        assert reader.read() == "new"
    assert (tmp_path / "pipe").is_fifo()


def test_an_open_file_is_continued(tmp_path):
    deliver(tmp_path / "log", "old ")
    with (tmp_path / "log").open("a") as log:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        deliver(tmp_path / "stdout")
    assert (tmp_path / "log").read_text() == "old new"
