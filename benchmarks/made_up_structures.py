"""Families of made-up positional isomers, and the cost of a command."""

import resource
import subprocess
import sys
import time
from itertools import combinations, islice, permutations

_CORE = "O=c1c({})c(-c2ccc({})c({})c2)oc2c({})c({})cc({})c12"
_GROUPS = ("O", "OC", "C", "N", "Cl", "F", "CC", "OCC", "C=O", "CO", "C#N", "Br", "S", "NC", "C(=O)O", "OC(C)=O")
_GROUPS += ("CCC", "C(C)C", "CC=C", "SC", "CCO", "CN")


def isomer_families(n_families: int, size: int):
    """Lists of `size` flavones of some 27 heavy atoms. Those of a list have the same groups in other places."""
    for groups in islice(combinations(_GROUPS, 6), n_families):
        yield [_CORE.format(*order) for order in islice(permutations(groups), size)]


def cost_of(*words: object) -> str:
    """Of one `casmi-eval` command. The memory is the most that any command of this script has taken."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "casmi_eval", *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{time.perf_counter() - start:.0f} s, {cpu_s:.0f} CPU s, {after.ru_maxrss / 1e6:.2f} GB"
