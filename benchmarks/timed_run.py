"""Time one `casmi-eval run`, and watch the memory of all its processes.

python benchmarks/timed_run.py CONFIG.yaml [Snakemake's options]
"""

import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
import yaml


@dataclass
class Cost:
    seconds: float = 0
    processor_seconds: float = 0  # of the whole machine, which must be otherwise idle
    peak_gb: float = 0  # summed over processes, mapped files aside
    stolen_share: float = 0  # of the busy cores' time, which a virtual machine's host gave to others
    rules: dict[str, "Cost"] = field(default_factory=lambda: defaultdict(Cost))

    def __str__(self) -> str:
        stolen = f", {self.stolen_share:.0%} of the CPU time stolen" if self.stolen_share >= 0.01 else ""
        return f"{self.seconds:.0f} s, {self.peak_gb:.2f} GB{stolen}"

    def by_rule(self) -> str:
        """Each rule's time over all its jobs, and the memory of its largest."""
        ranked = sorted(self.rules.items(), key=lambda item: -item[1].seconds)
        return "\n".join(f"  {rule}: {cost}" for rule, cost in ranked)


def own_bytes(process: psutil.Process) -> int:
    """Mapped files aside. A page that forks share counts once in all."""
    with suppress(OSError):
        for line in Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss_Anon:"):
                return 1024 * int(line.split()[1])
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def private_gb(parent: psutil.Process) -> float:
    total = 0
    for process in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.Error):
            total += own_bytes(process)
    return total / 1e9


def rule_of(job: psutil.Process) -> str | None:
    """A job holds a lock in its rule's folder."""
    paths = (Path(file.path) for file in job.open_files())
    return next((path.parent.name for path in paths if path.name.startswith(".lock-")), None)


def cpu_seconds() -> np.ndarray:
    """The machine's stolen and used time so far."""
    times = psutil.cpu_times()
    return np.array([getattr(times, "steal", 0), times.user + times.system])


def timed(command: Sequence[object], folder: Path | None = None) -> Cost:
    start, cpu_at_start, cost = time.perf_counter(), cpu_seconds(), Cost()
    with psutil.Popen(list(map(str, command)), cwd=folder) as run:
        while run.poll() is None:
            with suppress(psutil.TimeoutExpired):
                run.wait(0.5)
            before, cost.seconds = cost.seconds, time.perf_counter() - start
            with suppress(psutil.Error):
                cost.peak_gb = max(cost.peak_gb, private_gb(run))
                for job in run.children(recursive=True):
                    if (rule := rule_of(job)) and rule != rule_of(job.parent()):  # Its workers hold the lock too.
                        cost.rules[rule].seconds += cost.seconds - before
                        cost.rules[rule].peak_gb = max(cost.rules[rule].peak_gb, private_gb(job))
    if run.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    stolen, cost.processor_seconds = cpu_seconds() - cpu_at_start
    cost.stolen_share = stolen / (stolen + cost.processor_seconds)
    return cost


def timed_run(config_file: Path, *options: str, python: object = sys.executable) -> Cost:
    return timed([python, "-m", "casmi_eval", "run", "--configfile", config_file, *options])


def run_config(config: dict, *options: str, python: object = sys.executable) -> Cost:
    """Write the config into its `outdir`, and run it."""
    path = Path(config["outdir"]) / "config.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    return timed_run(path, *options, python=python)


if __name__ == "__main__":
    measured = timed_run(Path(sys.argv[1]), *sys.argv[2:])
    print(measured, measured.by_rule(), sep="\n")
