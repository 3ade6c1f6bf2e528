"""A line a job on the terminal. Snakemake's log file, `--verbose` and `-p` still have all its messages.

Records are told apart by their event, level and origin, never by their words.
"""

import logging
import shutil
import signal
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple

_OWN_FOLDER = Path(".snakemake")
_LEAST_FREE_BYTES = 2**16


def full_disk_message() -> str | None:
    """Snakemake keeps its log and its records in the working folder, whatever `outdir` is."""
    folder = _OWN_FOLDER.absolute()
    if shutil.disk_usage(folder if folder.exists() else folder.parent).free >= _LEAST_FREE_BYTES:
        return None
    return f"the disk is full, so {folder} could not be written. Free some space, and run again."


def spare_tracebacks() -> None:
    logging.raiseExceptions = False  # A log file that cannot be written is no news beside the full disk.
    usual = sys.excepthook

    def on_exception(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if not issubclass(kind, KeyboardInterrupt):
            usual(kind, error, traceback)

    sys.excepthook = on_exception
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:  # See launcher.py.
        signal.signal(signal.SIGINT, signal.default_int_handler)


UP_TO_DATE = "Nothing to be done: all is up to date."
_DROPPED_EVENTS = {"job_started", "job_finished", "group_info", "progress", "resources_info"}
_TARGET_RULES = ("all", "prepare", "fit", "predict")


class RuleText(NamedTuple):
    summary: str
    heading: str = ""  # of its stage


@dataclass(frozen=True)
class Run:
    """What the terminal asks of a run."""

    rules: Mapping[str, RuleText]
    reports: Callable[[], str]
    is_idle: Callable[[], bool]  # whether Snakemake has found that no job is needed
    is_dry: bool


def _event(record: logging.LogRecord) -> str | None:
    return getattr(getattr(record, "event", None), "value", None)


def _is_snakemakes_own(record: logging.LogRecord) -> bool:
    """As against an executor plugin's, which may tell a job's id."""
    return "snakemake" in Path(record.pathname).parts[-4:]


def _label(wildcards: Mapping[str, str]) -> str:
    """A step's name without its two hashes, or what a publication is of."""
    return wildcards["job"].rsplit("-", 2)[0] if "job" in wildcards else " ".join(wildcards.values())


class Terminal(logging.Filter):
    """Filters the terminal's handler of Snakemake's logger, from when a workflow starts to execute."""

    def __init__(self) -> None:
        super().__init__()
        self.failed_rules: list[str] = []
        self._headings_shown = {""}
        self._started = self._total = 0
        self._is_executing = self._is_closed = False

    def attach(self, logger: logging.Logger, run: Run) -> None:
        self._run = run
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler" and not logger.isEnabledFor(logging.DEBUG):
                self._handler = handler
                handler.addFilter(self)
                logger.addFilter(self._notice_start)

    def _notice_start(self, record: logging.LogRecord) -> bool:
        """On the logger, since the profile's `quiet` keeps this event from the handler."""
        self._is_executing |= _event(record) == "workflow_started"
        return True

    def close(self) -> None:
        """What is printed next is the run's last word."""
        self._is_closed = True

    def filter(self, record: logging.LogRecord) -> bool:
        if not self._is_executing:
            return True
        text = "" if self._is_closed else self._instead(record)
        if text:  # A record of its own, since the log file gets this one too.
            self._handler.acquire()  # First, as `handle` does: `emit` alone takes two locks in the other order.
            try:
                self._handler.emit(logging.makeLogRecord({"msg": text}))
            finally:
                self._handler.release()
        return text is None

    def _instead(self, record: logging.LogRecord) -> str | None:
        """The text to show in a record's place, or None to let it pass."""
        event, values = _event(record), vars(record)
        if event == "run_info":
            return self._on_counts(values["stats"]) if "stats" in values else ""
        if event == "job_info":
            return self._on_job(values["rule_name"], values.get("wildcards", {}))
        if event == "group_error":
            return "".join(f"A group of jobs failed. See {log}" for log in values["aux_logs"][:1])
        if event == "job_error":
            return self._on_failure(values)
        if record.levelno >= logging.ERROR and (message := full_disk_message()):
            self.close()
            return f"error: {message}"
        if event == "error":  # A failed command is told of by its `job_error`, and by the job's own message.
            return "" if self._started and values.get("exception") == "RuleException" else None
        if event is None and _is_snakemakes_own(record):
            return self._on_remark(record.levelno)
        return "" if event in _DROPPED_EVENTS else None

    def _on_remark(self, level: int) -> str | None:
        if self._run.is_idle():
            self.close()
            return f"{UP_TO_DATE}\n{self._run.reports()}".rstrip()
        is_about_stopping = self.failed_rules and level >= logging.ERROR
        return "" if level <= logging.INFO or is_about_stopping else None

    def _on_counts(self, counts: dict[str, int]) -> str:
        is_repeated = self._total > 0
        jobs = {rule: count for rule, count in counts.items() if rule not in ("total", *_TARGET_RULES)}
        self._total = sum(jobs.values())
        if is_repeated or not self._run.is_dry:
            return ""
        width = max(map(len, ["total", *jobs]))
        lines = [f"{rule:<{width}} {count:>4}  {self._run.rules[rule].summary}" for rule, count in jobs.items()]
        return "\n".join(["Would run these jobs:", *lines, f"{'total':<{width}} {self._total:>4}"])

    def _on_job(self, rule: str, wildcards: Mapping[str, str]) -> str:
        if self._run.is_dry or rule in _TARGET_RULES:
            return ""
        self._started += 1
        summary, heading = self._run.rules[rule]
        line = f"[{self._started:>{len(str(self._total))}}/{self._total}] {rule}: {summary}"
        if label := _label(wildcards):
            line += f" ({label})"
        if heading in self._headings_shown:  # Stages overlap, so each is named once, when its first job starts.
            return line
        self._headings_shown.add(heading)
        return f"{heading} ...\n{line}"

    def _on_failure(self, values: dict[str, Any]) -> str:
        self.failed_rules.append(values["rule_name"])
        logs = "".join(f" See {log}" for log in values.get("log") or ())  # A cluster's
        return f"{values['rule_name']} failed.{logs}"
