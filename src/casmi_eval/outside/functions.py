"""Load and call a Python `scorer`, a molecule at a time."""

import importlib
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.evidence.tables import pool_rows
from casmi_eval.library.library import Library
from casmi_eval.locations import PACKAGE
from casmi_eval.outside.library_view import LibraryView
from casmi_eval.outside.own_code import is_installed
from casmi_eval.outside.program import Program
from casmi_eval.queries.failures import Failure, attempt
from casmi_eval.queries.query_set import Query, QuerySet
from casmi_eval.search.masked import MaskedLibrary
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import progress

_SPECTRUM_COLUMNS = ["precursor_mz", "adduct", "polarity", "instrument", "collision_energy_ev", "mzs", "intensities"]
CANDIDATE_COLUMNS = ["smiles", "formula", "mass_da"]  # A name or an id would tell a panel's class.
Scores = list[tuple[Query, Array, Array] | Failure]  # by molecule, the rows of its pool and their scores
Following = Callable[[], AbstractContextManager[None]]


class ScoringFunction:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._target, self._function_name = program.name.rsplit(":", 1)
        home = (program.frozen_files or Path.cwd()).absolute()
        self._file = home / self._target if self._target.endswith(".py") else None
        self.folder = self._file.parent if self._file else home
        self._home, self._trained = home, program.trained and program.trained.absolute()
        self._modules: dict[str, ModuleType] = {}
        self._function: Callable[..., Any] | None = None

    @contextmanager
    def _at_home(self) -> Iterator[None]:
        """Let it import what lies beside it, but leave none of that for another model with the same file names."""
        # After the standard library, so that a user's statistics.py is never taken for Python's.
        standard = Path(sysconfig.get_path("stdlib"))
        place = max((number for number, entry in enumerate(sys.path) if Path(entry) == standard), default=-1) + 1
        usual_path, usual_modules, writes_none = list(sys.path), set(sys.modules), sys.dont_write_bytecode
        sys.path.insert(place, str(self.folder))
        sys.modules.update(self._modules)
        sys.dont_write_bytecode = True  # A frozen model's folder is an input.
        try:
            with chdir(self._home):
                yield
        finally:
            for name in set(sys.modules) - usual_modules:
                if self._is_own(sys.modules[name]):
                    self._modules[name] = sys.modules.pop(name)
            sys.path[:], sys.dont_write_bytecode = usual_path, writes_none

    def _is_own(self, module: ModuleType) -> bool:
        spec = getattr(module, "__spec__", None)
        places = [spec.origin] if spec and spec.has_location else list((spec and spec.submodule_search_locations) or ())
        paths = [Path(place) for place in places if not is_installed(Path(place))]
        return any(path.is_relative_to(self.folder) and not path.is_relative_to(PACKAGE) for path in paths)

    def own_files(self) -> list[Path]:
        """Of the modules that it has imported from its folder."""
        return [Path(file) for module in self._modules.values() if (file := getattr(module, "__file__", None))]

    def _load(self) -> Callable[..., Any]:
        importlib.invalidate_caches()
        if self._file:
            spec = importlib.util.spec_from_file_location(f"outside_{self._file.stem}", self._file)
            assert spec and spec.loader
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(self._target)
        function: Callable[..., Any] | None = getattr(module, self._function_name, None)
        if not callable(function):
            raise InputError(f"{self._target} has no function {self._function_name!r}. Correct the method's `scorer`.")
        return function

    def _keywords(self, function: Callable[..., Any]) -> tuple[dict[str, Any], bool]:
        """The keywords that every call gets, and whether the function asks for the library."""
        keywords = dict(self._program.options)
        if self._trained:
            keywords["model"] = self._trained
        signature = inspect.signature(function)
        asked = signature.parameters.get("library")
        # With a default of its own, such as a path, the argument is the user's.
        wants_library = bool(asked and "library" not in keywords and asked.default in (asked.empty, None))
        try:
            signature.bind("spectra", "candidates", **keywords, **({"library": None} if wants_library else {}))
        except TypeError as error:
            names = ", ".join(["spectra", "candidates", *keywords])
            raise InputError(
                f"{self._program.name} cannot be called with {names}: {error}. Correct it, or `scorer_options`."
            ) from None
        return keywords, wants_library

    def score(
        self, molecules: QuerySet, pool: pd.DataFrame, library: Library, following: Following = nullcontext
    ) -> Scores:
        """`following` is entered for the loading, and for the first molecule with each set of adducts."""
        owners, is_generated = pool["molecule"].to_numpy(), (pool["origin"] == "generated").to_numpy(bool)
        adducts_met: set[frozenset[str]] = set()

        def call(query: Query, rows: Array) -> tuple[Query, Array, Array]:
            spectra = molecules.spectra.take(query.rows).select(_SPECTRUM_COLUMNS).to_pandas()
            own = pool.iloc[rows]
            view = {}
            if wants_library:
                masked = MaskedLibrary.of(library, query)
                view["library"] = LibraryView(masked, own["smiles"].to_numpy(), own["structure"].to_numpy())
            adducts = frozenset(spectra["adduct"].dropna())
            with nullcontext() if adducts in adducts_met else following():
                given = function(spectra, own[CANDIDATE_COLUMNS].reset_index(drop=True), **keywords, **view)
            adducts_met.add(adducts)
            return query, rows, self._checked(given, len(rows))

        with self._at_home():
            with following():
                function = self._function = self._function or self._load()
            keywords, wants_library = self._keywords(function)
            return [
                attempt("outside scorer", query, partial(call, query, rows))
                for query in progress(molecules, f"Calling {self._program.name}", len(molecules))
                if len(rows := pool_rows(owners, is_generated, query)) and len(query.rows)
            ]

    def _checked(self, given: Any, n_candidates: int) -> Array:
        values: Array = pd.to_numeric(np.ravel(given), errors="coerce").astype(float)
        if len(values) != n_candidates or not np.isfinite(values).all():
            raise InputError(
                f"{self._program.name} gave {np.isfinite(values).sum()} finite numbers for {n_candidates} candidates. "
                "Return one finite score for each, in order."
            )
        return values
