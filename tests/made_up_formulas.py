"""Queries whose peaks are parts of a given formula."""

import numpy as np
import pyarrow as pa
from spectra_tables import table_of

from casmi_eval.chem.adducts import PROTON_DA, parse_adduct
from casmi_eval.fragments.formulas.elements import masses_da, parse
from casmi_eval.fragments.formulas.listing import list_formulas
from casmi_eval.fragments.formulas.model import FormulaModel
from casmi_eval.fragments.formulas.ranking import rank_listed
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.settings import Peaks, Pool


def mass_of(formula):
    return float(masses_da(parse([formula])[0])[0])


def spectrum_of(formula, parts, adduct="[M+H]+", error_ppm=0.0, **columns):
    """`parts` are neutral formulas, which gain or lose a proton."""
    ion = parse_adduct(adduct)
    polarity = np.sign(ion.charge)
    return {
        "peaks": {mass_of(part) + polarity * PROTON_DA: 1.0 + place for place, part in enumerate(parts.split())},
        "precursor_mz": ion.precursor_mz(mass_of(formula) * (1 + 1e-6 * error_ppm)),
        "polarity": polarity,
        "adduct": adduct,
    } | columns


def made_up(count, seed, error_ppm=0.0):
    """Formulas, each with a spectrum of successive losses."""
    rng, losses = np.random.default_rng(seed), parse(["H2O", "CO", "C2H4", "H3N", "CH2O", "C3H6", "C2H2O"])[0]
    for _ in range(count):
        carbons, nitrogens, oxygens = rng.integers(14, 26), rng.integers(4), rng.integers(3, 9)
        counts = np.array([carbons, 2 * (carbons - rng.integers(4, 8)) + nitrogens, nitrogens, oxygens])
        steps = counts - np.cumsum(np.vstack([0 * losses[0], losses[rng.integers(len(losses), size=6)]]), axis=0)[:, :4]
        texts = [
            "".join(f"{symbol}{n if n > 1 else ''}" for symbol, n in zip("CHNO", step, strict=True) if n)
            for step in steps
            if step.min() >= 0
        ]
        yield texts[0], spectrum_of(texts[0], " ".join(texts[1:]), error_ppm=error_ppm + rng.normal(0, 0.5))


def queries_of(*spectra, **columns):
    """A molecule for each spectrum. `columns` give a value for each molecule."""
    table = table_of(*spectra).append_column("molecule", pa.array(range(len(spectra)), pa.int64()))
    ratios = pa.array([spectrum.get("isotope_ratios") for spectrum in spectra], pa.list_(pa.float64()))
    table = table.select([name for name in table.column_names if name != "isotope_ratios"])
    molecules = [
        {"molecule": number, "molecule_id": f"m{number}"} | {name: own[number] for name, own in columns.items()}
        for number in range(len(spectra))
    ]
    return QuerySet.of(molecules, table.append_column("isotope_ratios", ratios))


def listing_of(queries, threads=1, **pool):
    listed, failures = list_formulas(queries, CleanedQueries(queries, Peaks()), Pool(**pool), threads)
    assert not failures, failures[0].trace
    return listed


def ranked(queries, model=None, **pool):
    tolerance_ppm = max(Pool(**pool).tolerances_ppm)
    return rank_listed(listing_of(queries, **pool), queries, model or FormulaModel.untrained(), tolerance_ppm)
