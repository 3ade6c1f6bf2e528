import io
import logging
from threading import Thread

import snakemake.logging
from snakemake.logging import ColorizingTextHandler, LogEvent

from casmi_eval.engine.terminal import UP_TO_DATE, RuleText, Run, Terminal


def attached(logger, stream, rules, *, is_idle=False):
    handler = ColorizingTextHandler(stream=stream)
    handler.name = "DefaultStreamHandler"
    logger.addHandler(handler)
    Terminal().attach(logger, Run(rules, reports=str, is_idle=lambda: is_idle, is_dry=False))
    logger.info("", extra={"event": LogEvent.WORKFLOW_STARTED})
    return handler


def from_snakemake(logger, level, words):
    logger.handle(logger.makeRecord("snakemake", level, snakemake.logging.__file__, 1, words, (), None))


def test_snakemakes_remarks_are_told_by_their_level_in_any_words():
    logger, stream = logging.Logger("snakemake", logging.INFO), io.StringIO()
    attached(logger, stream, {})
    from_snakemake(logger, logging.INFO, "Wähle Aufträge aus")
    from_snakemake(logger, logging.WARNING, "Achtung")
    assert stream.getvalue() == "Achtung\n"


def test_an_idle_run_says_so_in_any_words():
    logger, stream = logging.Logger("snakemake", logging.INFO), io.StringIO()
    attached(logger, stream, {}, is_idle=True)
    from_snakemake(logger, logging.INFO, "Nichts zu tun")
    assert stream.getvalue() == f"{UP_TO_DATE}\n"


def test_a_message_from_another_thread_during_a_jobs_line_waits_its_turn():
    """As when the SLURM plugin's threads report one submission while the next is announced."""
    logger = logging.Logger("snakemake", logging.INFO)
    job = {"event": LogEvent.JOB_INFO, "rule_name": "pool"}
    announcer = Thread(target=logger.info, args=["Rule: pool"], kwargs={"extra": job}, daemon=True)
    submitter = Thread(target=logger.info, args=["Submitted"], daemon=True)

    class InterruptedStream(io.StringIO):
        def write(self, text):
            if "pool" in text:
                submitter.start()
                submitter.join(0.2)
            return super().write(text)

    handler = attached(logger, InterruptedStream(), {"pool": RuleText("Retrieve candidates.")})
    announcer.start()
    announcer.join(10)
    submitter.join(10)
    handler.createLock()  # A lock that stayed held would hang the exit too.

    assert handler.stream.getvalue() == "[1/0] pool: Retrieve candidates.\nSubmitted\n"
    assert not announcer.is_alive() and not submitter.is_alive()


def test_each_stage_is_named_once_before_its_first_job():
    logger, stages = logging.Logger("snakemake", logging.INFO), {"index": "Reading", "audit": "", "pool": "Finding"}
    handler = attached(logger, io.StringIO(), {rule: RuleText(rule.upper(), stage) for rule, stage in stages.items()})
    for rule in ("index", "audit", "pool", "index"):
        logger.info("Rule", extra={"event": LogEvent.JOB_INFO, "rule_name": rule})
    assert handler.stream.getvalue().splitlines() == [
        "Reading ...",
        "[1/0] index: INDEX",
        "[2/0] audit: AUDIT",
        "Finding ...",
        "[3/0] pool: POOL",
        "[4/0] index: INDEX",
    ]
