"""How like an answer some guesses are: by formula, scaffold, Tanimoto similarity and MCES distance."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from casmi_eval.assessment.near_misses.mces import Distance, nearest
from casmi_eval.chem.canonical import SANITISING_CHECKS
from casmi_eval.chem.identity.skeletons import is_plain, scaffold_hash, skeleton_of
from casmi_eval.contest.judged_guesses import Smiles, is_too_long
from casmi_eval.support import limits

_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
_HETEROATOM = Chem.MolFromSmarts("[!#6]")
_RING_ATOM = Chem.MolFromSmarts("[R]")
_MAX_RINGS = 40  # RDKit's search for rings can take minutes on a tangled graph.


class Likeness(NamedTuple):
    """Of the first guess, and of the best in the list. All is None for an answer that is too large to measure."""

    same_formula: bool | None = None
    same_scaffold: bool | None = None
    tanimoto: float | None = None
    best_tanimoto: float | None = None
    mces: Distance | None = None
    best_mces: Distance | None = None


class _Structure:
    def __init__(self, smiles: str, mol: Chem.Mol) -> None:
        self.smiles, self.mol = smiles, mol
        self.fingerprint = _MORGAN.GetFingerprint(mol)

    @cached_property
    def formula(self) -> str:
        return str(rdMolDescriptors.CalcMolFormula(self.mol))

    @cached_property
    def canonical(self) -> str:
        return str(Chem.MolToSmiles(self.mol, isomericSmiles=False))

    @cached_property
    def n_ring_atoms(self) -> int:
        return len(self.mol.GetSubstructMatches(_RING_ATOM))

    @cached_property
    def scaffold(self) -> int:
        """Without a ring, the carbon skeleton: a hydroxyl that moves along a chain leaves it as it is."""
        if self.n_ring_atoms:
            return scaffold_hash(self.smiles if is_plain(self.smiles) else self.canonical)
        return skeleton_of(Chem.DeleteSubstructs(self.mol, _HETEROATOM))

    def shares_scaffold(self, other: "_Structure") -> bool:
        if self is other:
            return True
        return self.n_ring_atoms == other.n_ring_atoms and self.scaffold == other.scaffold


def _read(smiles: str) -> _Structure | None:
    mol = None if is_too_long(smiles) else Chem.MolFromSmiles(smiles, sanitize=False)
    if mol is None or not 0 < mol.GetNumHeavyAtoms() <= limits.MAX_HEAVY_ATOMS:
        return None
    if mol.GetNumBonds() - mol.GetNumAtoms() + smiles.count(".") >= _MAX_RINGS:
        return None
    try:
        if mol.GetNumAtoms() > mol.GetNumHeavyAtoms():
            mol = Chem.RemoveHs(mol, sanitize=False)
        Chem.SanitizeMol(mol, SANITISING_CHECKS)
    except (RuntimeError, ValueError):
        return None
    return _Structure(smiles, mol)


def likenesses(answers: Smiles, lists: Sequence[Smiles], *, mces: bool) -> list[Likeness]:
    """For each list of guesses. Of several accepted answers the nearest counts; an invalid guess is like none."""
    read = cache(_read)
    targets = [structure for structure in map(read, answers) if structure]
    if not targets:
        return [Likeness()] * len(lists)
    fingerprints = [target.fingerprint for target in targets]

    @cache
    def tanimoto(guess: str) -> float:
        structure = read(guess)
        return max(DataStructs.BulkTanimotoSimilarity(structure.fingerprint, fingerprints)) if structure else 0.0

    def distance(guesses: Smiles) -> Distance | None:
        if not mces:
            return None
        valid = [structure.canonical for structure in map(read, guesses) if structure]
        return nearest(valid, [target.canonical for target in targets])

    def likeness(guesses: Smiles) -> Likeness:
        first = read(guesses[0]) if guesses else None
        holds_an_answer = any(answer in guesses and read(answer) for answer in answers)
        return Likeness(
            same_formula=first is not None and any(first.formula == target.formula for target in targets),
            same_scaffold=first is not None and any(map(first.shares_scaffold, targets)),
            tanimoto=tanimoto(guesses[0]) if guesses else 0.0,
            best_tanimoto=1.0 if holds_an_answer else max(map(tanimoto, guesses), default=0.0),
            mces=distance(guesses[:1]),
            best_mces=distance(guesses),
        )

    return [likeness(guesses) for guesses in lists]
