import io
import logging
from threading import Thread

from snakemake.logging import ColorizingTextHandler, LogEvent

from casmi_eval.engine.terminal import Terminal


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

    handler = ColorizingTextHandler(stream=InterruptedStream())
    handler.name = "DefaultStreamHandler"
    logger.addHandler(handler)
    Terminal(lambda rule: "Retrieve candidates.", str, dry_run=False).attach(logger)
    announcer.start()
    announcer.join(10)
    submitter.join(10)
    handler.createLock()  # A lock that stayed held would hang the exit too.

    assert handler.stream.getvalue() == "[1/0] pool: Retrieve candidates.\nSubmitted\n"
    assert not announcer.is_alive() and not submitter.is_alive()


def test_each_stage_is_named_once_before_its_first_job():
    logger, handler = logging.Logger("snakemake", logging.INFO), ColorizingTextHandler(stream=io.StringIO())
    handler.name = "DefaultStreamHandler"
    logger.addHandler(handler)
    stages = {"index": "Reading", "audit": "", "pool": "Finding"}
    Terminal(str.upper, str, dry_run=False, stage_of=stages.get).attach(logger)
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
