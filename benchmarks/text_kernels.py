"""Hold the kernels that read SMILES in any spelling to RDKit, on real structures as given and in Kekulé form.

python benchmarks/text_kernels.py STRUCTURE_FILE ...
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from made_up_structures import kekule_smiles, real_smiles

from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.describe import describe_parents
from casmi_eval.chem.graphs.text_parents import main_parts
from casmi_eval.chem.graphs.text_prints import text_prints
from casmi_eval.chem.graphs.text_weights import weigh_texts
from casmi_eval.support.parallel import chunks

MOST_ERROR_DA = 1e-8


def compare(texts: list[str], totals: Counter) -> pd.DataFrame:
    """Add to `totals`, print each disagreement, and give the usable texts' parents with their hashes."""

    def timed(name: str, work, *arguments):
        start = time.process_time()
        result = work(*arguments)
        totals[f"{name}, CPU s"] += time.process_time() - start
        return result

    def count(name: str, spelt: list[str], flags: np.ndarray) -> None:
        totals[name] += int(flags.sum())
        for row in np.flatnonzero(flags):
            print(f"{name}: {spelt[row]}")

    parents = np.array([parent for parent, _ in timed("RDKit's parents", parents_and_causes, texts)], object)
    expected, arrays = describe_parents(parents.tolist())
    formulas = arrays["formulas"]
    parent_prints, parent_hashes = text_prints(parents)
    is_usable = np.isfinite(expected.mass_da)
    for name, spelt in (("as given", texts), ("Kekulé", [kekule_smiles(text) or text for text in texts])):
        found = timed(f"{name}: weighing", weigh_texts, spelt)
        prints, hashes = timed(f"{name}: prints", text_prints, spelt)
        totals[f"{name}: left to RDKit"] += found.n_by_rdkit
        totals[f"{name}: weighed, but refused by RDKit"] += int((~is_usable & np.isfinite(found.mass_da)).sum())
        agrees = (abs(found.mass_da - expected.mass_da) < MOST_ERROR_DA) & (found.charge == expected.charge)
        count(f"{name}: another composition", spelt, is_usable & ~(agrees & (found.formulas == formulas).all(axis=1)))
        is_alike = (hashes == parent_hashes) & (prints == parent_prints).all(axis=1)
        count(f"{name}: another print than its parent's", spelt, is_usable & ~is_alike)
    salts = [row for row, text in enumerate(texts) if "." in text]
    shortened = main_parts([texts[row] for row in salts])
    count(
        "another parent from the main part",
        shortened,
        parents[salts] != [own for own, _ in parents_and_causes(shortened)],
    )
    table = pd.DataFrame({"parent": parents, "hash": parent_hashes, "mass_da": expected.mass_da.round(6)})
    return table[is_usable]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    texts, totals = real_smiles(parser.parse_args().files), Counter()
    text_prints(["CCO"]), weigh_texts(["C[C+](C)C"])  # so that no time is the compiler's
    parents = pd.concat(compare(batch, totals) for batch in chunks(texts, 20_000)).drop_duplicates("parent")
    sharing = parents[parents.duplicated(["hash", "mass_da"], keep=False)].groupby("hash")["parent"].agg(" ".join)
    print(*(f"one hash: {isomers}" for isomers in sharing), sep="\n")
    print(f"{len(texts):,} texts, {len(parents):,} parents, {len(sharing):,} hashes that isomers share")
    print(*(f"{name}: {round(total, 1):,}" for name, total in totals.items()), sep="\n")


if __name__ == "__main__":
    main()
