"""Made-up structures: families of positional isomers, and a database like PubChem. Also the cost of a command."""

import re
import resource
import subprocess
import sys
import time
import zlib
from collections.abc import Iterable
from itertools import combinations, islice, pairwise, permutations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rdkit import Chem, rdBase

_CORE = "O=c1c({})c(-c2ccc({})c({})c2)oc2c({})c({})cc({})c12"
_GROUPS = ("O", "OC", "C", "N", "Cl", "F", "CC", "OCC", "C=O", "CO", "C#N", "Br", "S", "NC", "C(=O)O", "OC(C)=O")
_GROUPS += ("CCC", "C(C)C", "CC=C", "SC", "CCO", "CN")

_TOKEN = re.compile(r"\[[^]]*]|Cl|Br|%\d\d|.")
_SAMPLED, _ROWS_AT_ONCE = 100_000, 500_000
_SHORTEST = 28  # characters. Shorter rows would be a few small molecules over and over.
# What may end a row in place of a real tail, and in which share of the rows.
_ENDINGS = {
    "N.Cl": 0.015, "C(=O)[O-].[Na+]": 0.006, "[N+](C)(C)C.[Br-]": 0.004, "[NH+](C)C.[Cl-]": 0.004,
    "N.C(=O)(C(F)(F)F)O": 0.003, "N(C)C.C(=C\\C(=O)O)\\C(=O)O": 0.002, "O.O": 0.002, "C1=CC=CC=[C-]1.[Ir]": 0.002,
    "[NH3+]": 0.01, "C(=O)[O-]": 0.01, "C([2H])([2H])[2H]": 0.008, "[Sn](C)(C)C": 0.002,
    "[C+](C)C": 0.001, "[B-](F)(F)F.[K+]": 0.001,  # Only RDKit can weigh these two.
}  # fmt: skip
_MIXTURE_SHARE, _REAL_SALT_SHARE = 0.014, 0.007


def isomer_families(n_families: int, size: int):
    """Lists of `size` flavones of some 27 heavy atoms. Those of a list have the same groups in other places."""
    for groups in islice(combinations(_GROUPS, 6), n_families):
        yield [_CORE.format(*order) for order in islice(permutations(groups), size)]


def real_smiles(paths: list[Path]) -> list[str]:
    """The distinct SMILES of these structure files."""
    from casmi_eval.io.structures.reading import read_structures

    tables = (table for path in paths for table in read_structures(path, on_skip=lambda _: None))
    return sorted({smiles for table in tables for smiles in table["smiles"].to_pylist()})


def kekule_smiles(smiles: str) -> str | None:
    """As PubChem spells rings. None if RDKit cannot."""
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    steps = Chem.SANITIZE_CLEANUP | Chem.SANITIZE_PROPERTIES | Chem.SANITIZE_KEKULIZE | Chem.SANITIZE_FINDRADICALS
    if mol is None or Chem.SanitizeMol(mol, steps, catchErrors=True):
        return None
    return Chem.MolToSmiles(mol, canonical=False)


def kekule_sample(real: list[str]) -> list[str]:
    rows = np.random.default_rng(0).permutation(len(real))[:_SAMPLED]
    with rdBase.BlockLogs():
        return [smiles for row in rows if (smiles := kekule_smiles(real[row]))]


def _cuts(smiles: str) -> list[int]:
    """The places of single bonds outside all rings and branches. Any text before one can go before any after one."""
    cuts, open_rings, depth, follows_a_bond = [], set(), 0, True
    for token in _TOKEN.finditer(smiles):
        first = token[0][0]
        if (first.isalpha() or first == "[") and not (depth or open_rings or follows_a_bond):
            cuts.append(token.start())
        if first.isdigit() or first == "%":
            open_rings ^= {token[0]}
        depth += (first == "(") - (first == ")")
        follows_a_bond = first in "=#/\\-<>"
    return cuts


class _Pieces:
    """Texts in order of length, each as often as it occurs."""

    def __init__(self, texts: list[str]) -> None:
        self.texts = pa.array(sorted(texts, key=len))
        self.lengths = pc.binary_length(self.texts).to_numpy()
        self._firsts = self.lengths.searchsorted(np.arange(self.lengths[-1] + 2))

    def draw(self, least: np.ndarray, most: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each range of lengths the number of a piece within it, or else of one of the next length."""
        start, stop = (self._firsts[bound.clip(0, self.lengths[-1] + 1)] for bound in (least, most + 1))
        return (start + rng.random(len(start)) * (stop - start)).astype(int).clip(0, len(self.lengths) - 1)


class _Assembler:
    """Joins the head of one real structure, the middle of another and the tail of a third, to a fourth's length."""

    def __init__(self, sample: list[str]) -> None:
        single = [smiles for smiles in sample if "." not in smiles]
        cuts = {smiles: _cuts(smiles) for smiles in single}
        self._heads = _Pieces([smiles[:cut] for smiles in single for cut in cuts[smiles]])
        self._middles = _Pieces([smiles[start:stop] for smiles in single for start, stop in pairwise(cuts[smiles])])
        self._tails = _Pieces([smiles[cut:] for smiles in single for cut in cuts[smiles]])
        self._lengths = np.array([len(smiles) for smiles in single if len(smiles) >= _SHORTEST])
        self._salts = pa.array([smiles for smiles in sample if "." in smiles] or ["CCCCN.Cl"])

    def _molecules(self, size: int, rng: np.random.Generator) -> pa.Array:
        left, pieces = rng.choice(self._lengths, size), []
        for kind, (least, most) in ((self._heads, (0.15, 0.7)), (self._middles, (0, 0.7)), (self._tails, (0.9, 1.1))):
            drawn = kind.draw((least * left).astype(int), (most * left).astype(int), rng)
            pieces.append(kind.texts.take(drawn))
            left = left - kind.lengths[drawn]
        shares = np.cumsum(list(_ENDINGS.values()))
        endings = pa.array([*_ENDINGS, None]).take(shares.searchsorted(rng.random(size)))
        return pc.binary_join_element_wise(*pieces[:2], pc.coalesce(endings, pieces[2]), "")

    def rows(self, size: int, rng: np.random.Generator) -> pa.Array:
        rows, lot = self._molecules(size, rng), rng.random(size)
        is_mixture, is_real_salt = lot < _MIXTURE_SHARE, lot > 1 - _REAL_SALT_SHARE
        mixtures = pc.binary_join_element_wise(rows.filter(is_mixture), self._molecules(is_mixture.sum(), rng), ".")
        salts = self._salts.take(rng.integers(len(self._salts), size=is_real_salt.sum()))
        return pc.replace_with_mask(pc.replace_with_mask(rows, is_mixture, mixtures), is_real_salt, salts)


def write_cid_smiles(target: Path, batches: Iterable[pa.Array]) -> None:
    """In the layout of PubChem's CID-SMILES.gz, whose ids ascend with gaps."""
    rng, last_id = np.random.default_rng(1), 0
    gzip = zlib.compressobj(wbits=zlib.MAX_WBITS | 16, strategy=zlib.Z_HUFFMAN_ONLY)  # the quickest to write
    with target.open("wb") as file:
        for smiles in batches:
            ids = last_id + rng.geometric(0.7, len(smiles)).cumsum()
            lines = pc.binary_join_element_wise(pa.array(ids).cast(pa.string()), "\t", smiles, "\n", "")
            file.write(gzip.compress(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]))
            last_id = ids[-1]
        file.write(gzip.flush())


def write_made_up_database(target: Path, sample: list[str], n_rows: int) -> None:
    """Rows about as long as those of `kekule_sample`, of which 6% are salts or mixtures. Not all are distinct."""
    assembler, rng = _Assembler(sample), np.random.default_rng(0)
    sizes = (min(_ROWS_AT_ONCE, n_rows - start) for start in range(0, n_rows, _ROWS_AT_ONCE))
    write_cid_smiles(target, (assembler.rows(size, rng) for size in sizes))


def cost_of(*words: object) -> str:
    """Of one `casmi-eval` command. The memory is the most that any command of this script has taken."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "casmi_eval", *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{time.perf_counter() - start:.0f} s, {cpu_s:.0f} CPU s, {after.ru_maxrss / 1e6:.2f} GB"
