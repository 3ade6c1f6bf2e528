"""One spelling for every structure of a benchmark, so that none shows where it came from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from joblib import cpu_count
from rdkit import Chem, rdBase
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.chem.identity.keys import structure_key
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
        if mol is None:
            return None
        canonical = str(Chem.MolToSmiles(mol))
        return _uncharged(canonical, mol) if _CHARGED_ATOM.search(canonical) else canonical


def _uncharged(smiles: str, mol: Chem.Mol) -> str:
    """For a few ions, such as a tetrazolide, the proton would change the key, and so they stay."""
    neutral = Chem.MolFromSmiles(Chem.MolToSmiles(_UNCHARGER.uncharge(mol)))
    spelling = smiles if neutral is None else str(Chem.MolToSmiles(neutral))
    is_same = spelling == smiles or structure_key(spelling, "inchikey14") == structure_key(smiles, "inchikey14")
    return spelling if is_same else smiles


def _respelt_list(structures: Sequence[str]) -> list[str | None]:
    return [respelt(smiles) for smiles in structures]


def respelt_lists(lists: Iterable[Sequence[str]]) -> Iterator[list[str | None]]:
    """On all cores: a benchmark has millions of candidates."""
    return map_processes(_respelt_list, lists, cpu_count(), "Respelling structures")
