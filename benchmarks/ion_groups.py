"""How well a run's features are grouped: on simulated runs, on real ones, and at scale.

python benchmarks/ion_groups.py simulated
python benchmarks/ion_groups.py real FOLDER     # with lichen_standards/, msdial_mix.txt.gz and one_minute.mzML.gz
python benchmarks/ion_groups.py scale
"""

import sys
import time
from collections import Counter
from math import exp
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from rdkit import Chem

from casmi_eval.chem.parent import atoms_mass_da
from casmi_eval.example.run import SimulatedFeature, mgf_text, simulated_run
from casmi_eval.io.queries import read_queries
from casmi_eval.queries.hypotheses import hypotheses_of
from casmi_eval.queries.ion_groups.grouped import with_ion_groups
from casmi_eval.queries.query_files import query_set
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.settings import Peaks, Pool

SAME_MASS_PPM = 15
N_AT_SCALE, SECONDS_AT_SCALE = 100_000, 1800


def read(*files: Path, group_by: str | None = None) -> QuerySet:
    return query_set(*read_queries(list(files), group_by))


def read_simulated(features: list[SimulatedFeature]) -> QuerySet:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "run.mgf"
        path.write_text(mgf_text(features))
        return read(path)


def judged(queries: QuerySet, smiles_by_id: dict[str, str]) -> pd.DataFrame:
    """A row for each answer: whether its mass is the first hypothesis or any, and the first one's probability."""
    cleaned, rows = CleanedQueries(queries, Peaks()), []
    for query in queries:
        if smiles := smiles_by_id.get(query.molecule_id):
            mass_da, hypotheses = atoms_mass_da(Chem.MolFromSmiles(smiles)), hypotheses_of(cleaned.of(query), Pool())
            fits = [abs(each.neutral_da / mass_da - 1) < SAME_MASS_PPM * 1e-6 for each in hypotheses]
            priors = [exp(each.log_prior) for each in hypotheses]
            rows.append((query.molecule_id, fits[0], any(fits), priors[0] / sum(priors), len(fits)))
    return pd.DataFrame(rows, columns=["id", "first", "among", "probability", "hypotheses"]).set_index("id")


def group_sizes(queries: QuerySet) -> pd.Series:
    """By feature."""
    groups = (
        queries.spectra.select(["molecule_id", "ion_group"]).to_pandas().groupby("molecule_id")["ion_group"].first()
    )
    return groups.map(Counter(groups))


def simulated() -> None:
    for n_background in (40, 3000):
        before, after, linked_background = [], [], []
        for seed in range(1, 6):
            features = simulated_run(seed, n_background)
            answers = {str(number): feature.smiles for number, feature in enumerate(features, 1)}
            queries = read_simulated(features)
            grouped = with_ion_groups(queries)
            before.append(judged(queries, answers))
            after.append(judged(grouped, answers))
            linked_background += [size > 1 for name, size in group_sizes(grouped).items() if not answers[name]]
        table = pd.concat(after)
        print(
            f"{n_background} background features, of which {np.mean(linked_background):.3f} linked; {len(table)} ions"
        )
        print(pd.DataFrame({"alone": pd.concat(before).mean(), "grouped": table.mean()}).round(3))
        bins = pd.cut(table["probability"], [0, 0.6, 0.9, 0.99, 1])
        print(table.groupby(bins).agg(n=("first", "size"), said=("probability", "mean"), right=("first", "mean")))


def real(folder: Path) -> None:
    lichens = folder / "lichen_standards"
    ions = pd.read_csv(lichens / "ions.csv")
    answers = dict(zip(ions["polarity"] + ":" + ions["feature_id"].astype(str), ions["smiles"], strict=True))
    with TemporaryDirectory() as scratch:
        for header in ("", "IONMODE=negative\n"):
            Path(scratch, "positive.mgf").write_text((lichens / "positive.mgf").read_text())
            Path(scratch, "negative.mgf").write_text(header + (lichens / "negative.mgf").read_text())
            queries = read(Path(scratch))
            grouped = with_ion_groups(queries)
            print(f"lichens, {header.strip() or 'as exported'}: {len(answers)} ions")
            for name, own in (("alone", queries), ("grouped", grouped)):
                print(" ", name, judged(own, answers)[["first", "among"]].sum().to_dict())
            sizes = group_sizes(grouped)
            print((sizes > 1).groupby(sizes.index.str.split(":").str[0]).agg(linked="sum", features="size"))
    for name in ("msdial_mix.txt.gz", "one_minute.mzML.gz"):
        queries = read(folder / name)
        sizes = group_sizes(with_ion_groups(queries))
        n_patterns = len(queries.spectra) - queries.spectra["isotope_ratios"].null_count
        print(f"{name}: {len(queries.spectra)} spectra, {n_patterns} with a pattern")
        print(f"  {len(queries)} features, {(sizes > 1).sum()} linked")


def scale() -> None:
    rng, base, features = np.random.default_rng(0), simulated_run(), []
    while len(features) < N_AT_SCALE:
        shift_da, shift_s = rng.integers(400) * rng.normal(1.0005, 0.0002), rng.uniform(0, SECONDS_AT_SCALE)
        for each in base:
            mz, time_s = each.mz + shift_da * (1 + each.adduct.startswith("[2M")), each.time_s + shift_s
            features.append(each._replace(mz=mz, time_s=time_s % SECONDS_AT_SCALE + 1, isotope_ratios=()))
    queries = read_simulated(features[:N_AT_SCALE])
    start = time.process_time()
    grouped = with_ion_groups(queries)
    print(
        f"{len(queries):,} features: {time.process_time() - start:.0f} s, {(group_sizes(grouped) > 1).sum():,} linked"
    )


if __name__ == "__main__":
    {"simulated": simulated, "real": real, "scale": scale}[sys.argv[1]](*map(Path, sys.argv[2:]))
