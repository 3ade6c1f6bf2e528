"""Fit the ranking of formulas on the panels, once for each fold that is left out."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from casmi_eval.chem.describe import formulas_and_masses
from casmi_eval.chem.graphs.reading import read_graphs
from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.database.database import Database
from casmi_eval.fragments.formulas.chemistry import Chemistry
from casmi_eval.fragments.formulas.elements import N_SYMBOLS, SYMBOLS, C, neutralised, parse
from casmi_eval.fragments.formulas.model import PRIOR, FoldModel, FormulaModel, Weights, features_of, fixed_fold
from casmi_eval.fragments.formulas.prior import Prior, fit_prior
from casmi_eval.fragments.formulas.ranking import Batch, Runs
from casmi_eval.library.folds import N_FOLDS
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.arrays import Array
from casmi_eval.support.draws import Draws, rounded_up
from casmi_eval.support.row_groups import any_in_group, in_order

MIN_MOLECULES = 300
_PRIOR_FORMULAS = 12_000  # from the database, and at most as many from the library
_RIDGE, _UNLISTED_RIDGE = 0.3, 1.0
_MAX_STEPS, _LEAST_GAIN = 25, 1e-2
_LEAST_CURVATURE = 1e-3  # A row that is less likely is left out of the Hessian, which only steers.


def _hidden(panel: QuerySet, name: str) -> Array:
    return np.array(panel.molecules[name].combine_chunks().flatten(), np.int64)


def known_compositions(
    structures: pd.DataFrame, database: Database, panel: QuerySet, answers: pd.Series, draws: Draws
) -> Array:
    """Sample the formulas of the library's `structures` and of the database, without what the panel hides."""
    is_seen = ~structures.index.isin(_hidden(panel, "hidden_structures")) & ~structures["smiles"].isin(answers)
    seen = structures[is_seen]
    hashes = np.array([stable_hash(text) for text in seen["smiles"]], np.int64)
    formulas = seen["formula"].to_numpy(object)[draws.order(hashes)[:_PRIOR_FORMULAS]]
    # By hash, so that the sample depends on neither the database's order nor its shards.
    one_in, hidden_rows = rounded_up(max(1, database.n_structures // _PRIOR_FORMULAS)), _hidden(panel, "hidden_rows")
    parents = []
    for run in database.runs:
        is_drawn = draws.below(run["skeleton"].to_numpy(), one_in) == 0
        parents += run["parent"].filter(is_drawn & ~np.isin(run["row"].to_numpy(), hidden_rows)).to_pylist()
    listed = formulas_and_masses(read_graphs(sorted(parents)))[0]
    counts = np.vstack([neutralised(*parse(formulas)), listed[~listed[:, N_SYMBOLS:].any(axis=1), :N_SYMBOLS]])
    return counts[counts[:, C] > 0]


def are_right(listed: pd.DataFrame, formulas: pd.Series) -> Array:
    """Whether each row has the formula of its molecule. A permanent ion may be listed as itself or as neutral."""
    counts, charges = parse(formulas)
    places, own = formulas.index.get_indexer(listed["molecule"]), listed[list(SYMBOLS)].to_numpy()
    return np.asarray((own == counts[places]).all(axis=1) | (own == neutralised(counts, charges)[places]).all(axis=1))


def _fit_choices(features: Array, offsets: Array, is_right: Array, choices: Runs, usual: Array, ridge: float) -> Array:
    """Conditional logistic regression by Newton's method, drawn towards `usual`. Each choice has one right row."""

    def loss(weights: Array) -> tuple[float, Array]:
        scores = features @ weights + offsets
        totals = choices.log_totals(scores)
        value = totals.sum() - scores[is_right].sum() + ridge / 2 * ((weights - usual) ** 2).sum()
        return value, np.exp(scores - totals[choices.of_row])

    weights = usual
    value, shares = loss(weights)
    for _ in range(_MAX_STEPS):
        gradient = (shares - is_right) @ features + ridge * (weights - usual)
        rows = np.flatnonzero(shares > _LEAST_CURVATURE)
        kept, own = Runs(choices.of_row[rows]), shares[rows, None]
        means = np.add.reduceat(features[rows] * own, kept.starts) / np.add.reduceat(own, kept.starts)
        gaps = (features[rows] - means[kept.of_row]) * np.sqrt(own)
        step = np.linalg.solve(gaps.T @ gaps + ridge * np.eye(len(usual)), gradient)
        if step @ gradient < _LEAST_GAIN:
            break
        while (tried := loss(weights - step))[0] > value:
            step /= 2
        weights, (value, shares) = weights - step, tried
    return weights


def _named(names: list[str], weights: Array) -> Weights:
    return dict(zip(names, np.round(weights, 5).tolist(), strict=True))


def _adduct_offsets(lessons: pd.DataFrame) -> Array:
    """The log of how often each row's adduct is right among the lessons, so that the weights need not learn it."""
    has_rivals = lessons.groupby("molecule")["hypothesis"].transform("nunique") > 1
    n_right = lessons.loc[has_rivals & lessons["is_right"], "adduct"].value_counts()
    return np.log(n_right.reindex(lessons["adduct"], fill_value=0).to_numpy(float) + 1)


def _fit_weights(lessons: pd.DataFrame, prior: Prior) -> list[FoldModel]:
    log_priors = Chemistry(lessons[list(SYMBOLS)].to_numpy(np.int64), prior).log_priors
    features = features_of(lessons) | {PRIOR: log_priors}
    names, matrix = list(features), np.column_stack(list(features.values()))
    models = []
    for fold in range(N_FOLDS):
        rows = lessons["fold"].to_numpy() != fold
        own, fixed = lessons.loc[rows, ["molecule", "hypothesis", "adduct", "is_right"]], fixed_fold(fold)
        usual, choices = np.array([fixed.weights.get(name, 0.0) for name in names]), Runs(own["molecule"].to_numpy())
        weights = _fit_choices(matrix[rows], _adduct_offsets(own), own["is_right"].to_numpy(), choices, usual, _RIDGE)
        models.append(fixed._replace(weights=_named(names, weights)))
    return models


def _with_unlisted(model: FormulaModel, asked: pd.DataFrame, tolerance_ppm: float) -> FormulaModel:
    """Fit the odds that the right formula is not listed, on scores of models that left each molecule out."""
    batch = Batch(asked, asked["fold"].to_numpy(), model, tolerance_ppm)
    features, starts = batch.unlisted_features(), batch.molecules.starts
    names, matrix = list(features), np.column_stack(list(features.values()))
    is_listed = np.logical_or.reduceat(asked["is_right"].to_numpy(), starts)
    folds = []
    for fold in model.folds:
        rows = asked["fold"].to_numpy()[starts] != fold.left_out
        # Each molecule is a choice between "unlisted", which has its features, and "listed", which has zeros.
        pairs = np.stack([matrix[rows], np.zeros_like(matrix[rows])], axis=1).reshape(-1, len(names))
        is_right = np.column_stack([~is_listed[rows], is_listed[rows]]).ravel()
        usual, choices = np.array([fold.unlisted.get(name, 0.0) for name in names]), Runs(np.arange(len(pairs)) // 2)
        weights = _fit_choices(pairs, np.zeros(len(pairs)), is_right, choices, usual, _UNLISTED_RIDGE)
        folds.append(fold._replace(unlisted=_named(names, weights)))
    return model._replace(folds=folds)


def fit_formulas(
    listed: pd.DataFrame, panel: QuerySet, formulas: pd.Series, known: Array, tolerance_ppm: float, seed: int
) -> FormulaModel:
    """`formulas` are the panel's answers, by molecule. `known` are the compositions that the prior is fitted on."""
    listed = listed.assign(fold=panel.fitted_folds(listed["molecule"])).dropna(subset="fold")
    listed = in_order(listed[listed["molecule"].isin(formulas.index)], "molecule", "hypothesis")
    is_right = are_right(listed, formulas)
    is_right[is_right] = ~listed.loc[is_right, "molecule"].duplicated()
    listed = listed.assign(is_right=is_right)
    lessons = listed[any_in_group(is_right, Runs(listed["molecule"].to_numpy()).of_row)]
    with threadpool_limits(1):  # The order of a sum must not depend on the machine's cores.
        prior = fit_prior(known, Draws(seed))
        if lessons["molecule"].nunique() < MIN_MOLECULES or lessons["fold"].nunique() < 2:
            return FormulaModel.untrained(prior)
        model = FormulaModel(prior, _fit_weights(lessons, prior), is_trained=True)
        return _with_unlisted(model, listed[listed["is_asked"]], tolerance_ppm)
