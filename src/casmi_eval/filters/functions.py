"""The filters that matchms has, what each needs, and a check of their options. Only a call imports matchms."""

import difflib
import inspect
import logging
import math
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from casmi_eval.settings import Filter

NEED_THE_STRUCTURE = frozenset(
    {
        "add_fingerprint",
        "add_precursor_formula",
        "derive_formula_from_smiles",
        "derive_inchi_from_smiles",
        "derive_inchikey_from_inchi",
        "derive_smiles_from_inchi",
        "harmonize_undefined_inchi",
        "harmonize_undefined_inchikey",
        "harmonize_undefined_smiles",
        "repair_adduct_and_parent_mass_based_on_smiles",
        "repair_inchi_inchikey_smiles",
        "repair_not_matching_annotation",
        "repair_parent_mass_from_smiles",
        "repair_parent_mass_is_molar_mass",
        "repair_parent_mass_match_smiles_wrapper",
        "repair_smiles_of_salts",
        "require_formula",
        "require_parent_mass_match_smiles",
        "require_valid_annotation",
    }
)
_NEED_THE_NAME = frozenset(
    {
        "add_compound_name",
        "clean_compound_name",
        "derive_adduct_from_name",
        "derive_formula_from_name",
        "require_compound_name",
    }
)
# A compound's name tells the answer as its structure does. No filter gets either of a query, so these skip queries.
LIBRARY_ONLY = NEED_THE_STRUCTURE | _NEED_THE_NAME
_REFUSED = {
    "derive_annotation_from_compound_name": "asks PubChem over the network",
    "require_retention_index": "would drop every spectrum, since retention indices are not read",
}
_NOT_AN_OPTION = "clone"  # matchms writes it into its YAML, but it changes no result.
_TYPES_THAT_MATCHMS_OMITS = {"ion_mode_to_keep": str, "overwrite": bool}  # All its other untyped options are numbers.


@cache
def _functions() -> dict[str, Callable[..., Any]]:
    import matchms.filtering
    from rdkit import RDLogger

    RDLogger.DisableLog("rdApp.*")  # Importing matchms turns it on.
    named = {name: getattr(matchms.filtering, name) for name in matchms.filtering.__all__}
    return {name: function for name, function in named.items() if not inspect.isclass(function)}


@contextmanager
def quietly() -> Iterator[None]:
    """matchms would print a line for each spectrum that it has doubts of. The counts tell what it did."""
    logger = logging.getLogger("matchms")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.disabled = was_disabled


def function_of(chosen: Filter) -> Callable[[Any], Any]:
    """It may change the spectrum that it is given."""
    function = _functions()[chosen.name]
    in_place = {_NOT_AN_OPTION: False} if _NOT_AN_OPTION in inspect.signature(function).parameters else {}
    # JSON has no tuples, and matchms asks for them.
    options = {key: tuple(value) if isinstance(value, list) else value for key, value in chosen.options.items()}
    return partial(function, **options, **in_place)


def _closest(word: str, known: Collection[str]) -> str | None:
    close = difflib.get_close_matches(word.lower(), known, 1)
    return f"Did you mean `{close[0]}`?" if close else None


def _typed(name: str, parameter: inspect.Parameter, value: object) -> object:
    """The value in the option's type, as JSON can hold it. YAML reads 1e-3 as text."""
    kind = parameter.annotation
    if kind is parameter.empty:
        kind = _TYPES_THAT_MATCHMS_OMITS.get(parameter.name, float)
    adapter = TypeAdapter(kind)
    try:
        typed = adapter.validate_python(value)
    except ValidationError as error:
        raise ValueError(f"`{parameter.name}` of {name} is {value!r}. {error.errors()[0]['msg']}") from None
    if isinstance(typed, float) and math.isnan(typed):
        raise ValueError(f"`{parameter.name}` of {name} is {value!r}. Give a number")
    if isinstance(typed, float) and math.isinf(typed):
        return math.copysign(sys.float_info.max, typed)
    return adapter.dump_python(typed, mode="json")


def _checked_options(chosen: Filter) -> dict[str, object]:
    """Without those that have their default, and in one order, so that pipelines that agree share their steps."""
    _, *rest = inspect.signature(_functions()[chosen.name]).parameters.values()
    parameters = {each.name: each for each in rest if each.name != _NOT_AN_OPTION}
    if unknown := sorted(chosen.options.keys() - {*parameters, _NOT_AN_OPTION}):
        listed = f"Its options are {', '.join(parameters)}" if parameters else "It takes none"
        raise ValueError(f"{chosen.name} has no option `{unknown[0]}`. {_closest(unknown[0], parameters) or listed}")
    options = {}
    for key, parameter in parameters.items():
        value = chosen.options.get(key, parameter.default)
        if value is parameter.empty:
            raise ValueError(f"{chosen.name} needs the option `{key}`. Add it")
        if value != parameter.default:
            options[key] = _typed(chosen.name, parameter, value)
    return {key: value for key, value in options.items() if value != parameters[key].default}


def _try_out(chosen: Filter) -> None:
    """matchms checks the values of options only when it is given a spectrum."""
    from matchms import Spectrum

    ethanol = {"smiles": "CCO", "precursor_mz": 47.049, "parent_mass": 46.042, "ionmode": "positive"}
    try:
        with quietly():
            function_of(chosen)(Spectrum(np.array([19.018, 29.039]), np.array([0.5, 1.0]), ethanol))
    except Exception as error:
        raise ValueError(f"{chosen.name} cannot run with {chosen.options}: {error}") from None


def checked_filter(chosen: Filter) -> Filter:
    """Raise `ValueError` unless matchms can run it here."""
    if chosen.name in _REFUSED:
        raise ValueError(f"{chosen.name} {_REFUSED[chosen.name]}. Remove it")
    if chosen.name not in _functions():
        hint = _closest(chosen.name, _functions().keys() - _REFUSED.keys()) or "Name a function of matchms.filtering"
        raise ValueError(f"matchms has no filter `{chosen.name}`. {hint}")
    checked = Filter(name=chosen.name, options=_checked_options(chosen))
    _try_out(checked)
    return checked
