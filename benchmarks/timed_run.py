"""Time one `casmi-eval run`, and watch the memory of all its processes.

python benchmarks/timed_run.py CONFIG.yaml [Snakemake's options]
"""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml


@dataclass
class Cost:
    seconds: float
    peak_gb: float  # summed over processes, mapped files aside

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s, {self.peak_gb:.1f} GB"


def timed_run(config_file: Path, *options: str) -> Cost:
    start = time.perf_counter()
    cost = Cost(0, 0)
    with subprocess.Popen([sys.executable, "-m", "casmi_eval", "run", "--configfile", config_file, *options]) as run:
        while run.poll() is None:
            private_bytes = 0
            with suppress(psutil.Error):
                for process in [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]:
                    memory = process.memory_info()
                    private_bytes += memory.rss - getattr(memory, "shared", 0)
            cost.peak_gb = max(cost.peak_gb, private_bytes / 1e9)
            time.sleep(0.5)
    if run.returncode:
        raise SystemExit(f"the run of {config_file} failed")
    cost.seconds = time.perf_counter() - start
    return cost


def run_config(config: dict, *options: str) -> Cost:
    """Write the config into its `outdir`, and run it."""
    path = Path(config["outdir"]) / "config.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    return timed_run(path, *options)


if __name__ == "__main__":
    print(timed_run(Path(sys.argv[1]), *sys.argv[2:]))
