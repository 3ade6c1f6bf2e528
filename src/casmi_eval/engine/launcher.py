"""Start Snakemake so that Ctrl-C ends it without a traceback: `python -P launcher.py OPTIONS`.

The caller blocks the signal until this script runs. The Snakefile gives it back to Python once there is work to undo.
"""

import runpy
import signal

if __name__ == "__main__":
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # It is ignored in a background job.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
