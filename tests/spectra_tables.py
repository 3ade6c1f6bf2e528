"""Small tables of spectra and structures for tests."""

import numpy as np
import pyarrow as pa

from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.io.schema import SPECTRA
from casmi_eval.library.inverted_index import InvertedIndex, spectra_arrays, write_postings
from casmi_eval.library.peaks import clean_spectra
from casmi_eval.library.structure_table import describe_structures
from casmi_eval.settings import Peaks
from casmi_eval.support.arrays import save_arrays


def table_of(*spectra):
    """Each spectrum is a dict with `peaks` as {m/z: intensity}, and any columns of the schema."""
    defaults = {"polarity": 1, "precursor_mz": 500.0, "source": "lab"}
    rows = [defaults | {"mzs": list(row["peaks"]), "intensities": list(row["peaks"].values())} | row for row in spectra]
    return pa.Table.from_pylist(rows, SPECTRA)


def cleaned(*spectra, **settings):
    return clean_spectra(table_of(*spectra), Peaks(**settings))


def related_spectra(count, seed):
    """Spectra that share peaks and losses, so that both kinds of match are common and collide."""
    rng = np.random.default_rng(seed)
    spectra = []
    for _ in range(count):
        precursor_mz = 400.2 + 14.0156 * rng.integers(12) + rng.normal(0, 0.001)
        steps = rng.choice(24, rng.integers(2, 14), replace=False)
        mzs = np.where(
            rng.random(len(steps)) < 0.5, 50.0751 + 14.0156 * steps, precursor_mz - 18.0106 - 14.0156 * steps
        )
        peaks = dict(zip(mzs + rng.normal(0, 0.003, len(mzs)), rng.lognormal(0, 1.2, len(mzs)), strict=True))
        spectra.append({"precursor_mz": precursor_mz, "peaks": peaks})
    return cleaned(*spectra)


def index_of(spectra, folder):
    save_arrays(folder, [spectra_arrays(spectra)])
    write_postings(folder)
    return InvertedIndex(folder)


def descriptors_of(smiles, folder):
    describe_structures(list(map(parent_smiles, smiles)), folder, 1)
    return Descriptors.load(folder)
