"""A line a job on the terminal. Snakemake's log file, and `--verbose`, still have all its messages."""

import logging
from collections.abc import Callable
from typing import Any

UP_TO_DATE = "Nothing to be done: all is up to date."
_DROPPED_EVENTS = {"job_started", "job_finished", "group_info", "progress", "resources_info"}
_DROPPED_STARTS = (
    "Building DAG of jobs",
    "Will exit after",
    "Using shell",
    "Select jobs",
    "Shutting down",
    "Exiting because a job",
    "Removing output files of failed job",
    "Reasons:",
    "This was a dry-run",
    "Shell command: None",
)


class Terminal(logging.Filter):
    """Filters the terminal's handler of Snakemake's logger. A message that it does not know passes."""

    def __init__(
        self,
        describe: Callable[[str], str],
        reports: Callable[[], str],
        dry_run: bool,
        stage_of: Callable[[str], str] = lambda rule: "",
    ) -> None:
        super().__init__()
        self._stage_of = stage_of
        self._stages_begun = {""}
        self._describe, self._reports, self._dry_run = describe, reports, dry_run
        self._started = self._total = 0
        self._closed = False
        self.failed_rules: list[str] = []

    def attach(self, logger: logging.Logger) -> None:
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler" and not logger.isEnabledFor(logging.DEBUG):
                self._handler = handler
                handler.addFilter(self)

    def close(self) -> None:
        """What is printed next is the run's last word."""
        self._closed = True

    def filter(self, record: logging.LogRecord) -> bool:
        text = "" if self._closed else self._instead(vars(record))
        if text:  # A record of its own, since the log file gets this one too.
            self._handler.acquire()  # First, as `handle` does: `emit` alone takes two locks in the other order.
            try:
                self._handler.emit(logging.makeLogRecord({"msg": text}))
            finally:
                self._handler.release()
        return text is None

    def _instead(self, record: dict[str, Any]) -> str | None:
        """The text to show in a record's place, or None to let it pass."""
        event, message = getattr(record.get("event"), "value", None), str(record["msg"])
        if event == "run_info" and "stats" in record:
            repeated, self._total = self._total > 0, record["stats"]["total"] - record["stats"].get("all", 0)
            return self._plan(record["stats"]) if self._dry_run and not repeated else ""
        if event == "job_info":
            if self._dry_run or record["rule_name"] == "all":
                return ""
            self._started += 1
            count = f"[{self._started:>{len(str(self._total))}}/{self._total}]"
            rule = record["rule_name"]
            return f"{self._heading(rule)}{count} {rule}: {self._describe(rule)}"
        if event == "group_error":
            return "".join(f"A group of jobs failed. See {log}" for log in record["aux_logs"][:1])
        if event == "job_error":
            self.failed_rules.append(record["rule_name"])
            logs = "".join(f" See {log}" for log in record.get("log") or ())  # A cluster's
            return f"{record['rule_name']} failed.{logs}"
        if message.startswith("Nothing to be done"):
            return f"{UP_TO_DATE}\n{self._reports()}".rstrip()
        failed_command = message.startswith("RuleException") and "CalledProcessError" in message
        unrecorded = "provenance/metadata" in message  # Steps made without Snakemake; their names say all.
        return (
            ""
            if failed_command or unrecorded or event in _DROPPED_EVENTS or message.startswith(_DROPPED_STARTS)
            else None
        )

    def _heading(self, rule: str) -> str:
        """Stages overlap, so each is named once, when its first job starts."""
        stage = self._stage_of(rule)
        if stage in self._stages_begun:
            return ""
        self._stages_begun.add(stage)
        return f"{stage} ...\n"

    def _plan(self, counts: dict[str, int]) -> str:
        rules = [rule for rule in counts if rule not in ("all", "total")]
        width = max(map(len, ["total", *rules]))
        lines = [f"{rule:<{width}} {counts[rule]:>4}  {self._describe(rule)}" for rule in rules]
        return "\n".join(["Would run these jobs:", *lines, f"{'total':<{width}} {self._total:>4}"])
