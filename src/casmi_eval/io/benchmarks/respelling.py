"""One spelling for every structure of a benchmark, so that none shows where it came from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from joblib import cpu_count
from rdkit import Chem, rdBase
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.support import limits
from casmi_eval.support.parallel import map_processes

# Chirality, the sides of a double bond, and atom-map numbers. The benchmark's identity rule ignores all three.
_MARKS = re.compile(r"@(?:TH|AL|SP|TB|OH)\d+|[@/\\]|:\d+(?=\])")
_CHARGED_ATOM = re.compile(r"[+-]\d*\]")
_UNCHARGER = rdMolStandardize.Uncharger()


@lru_cache(maxsize=2**16)
def respelt(smiles: str) -> str | None:
    """RDKit's canonical SMILES, without stereochemistry or charges that a proton removes. None if it is unparseable."""
    words = smiles.split(maxsplit=1)  # A name may follow.
    if not words or len(words[0]) > limits.MAX_SMILES_CHARACTERS:
        return None
    plain = _MARKS.sub("", words[0])
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(plain)
        if mol is not None and _CHARGED_ATOM.search(plain):
            mol = Chem.MolFromSmiles(Chem.MolToSmiles(_UNCHARGER.uncharge(mol))) or mol
    return None if mol is None else str(Chem.MolToSmiles(mol))


def _respelt_list(structures: Sequence[str]) -> list[str | None]:
    return [respelt(smiles) for smiles in structures]


def respelt_lists(lists: Iterable[Sequence[str]]) -> Iterator[list[str | None]]:
    """On all cores: a benchmark has millions of candidates."""
    return map_processes(_respelt_list, lists, cpu_count(), "Respelling structures")
