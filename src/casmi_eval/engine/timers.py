"""Let Snakemake's process end as soon as its last job has."""

import threading


def cancel_timers() -> None:
    """Its scheduler sets a timer of one second after each job, and Python would wait for the last before it exits."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()
