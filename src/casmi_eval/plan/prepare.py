"""The steps that all methods share: the inputs, the index, the database, the folds and the panels."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path

from casmi_eval.engine.rules import PLACEHOLDER
from casmi_eval.engine.store import Fields, Step, Store, Version
from casmi_eval.plan.config import Config, Method, Shared
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.inputs import EXAMPLE, Inputs, Source
from casmi_eval.plan.labels import label_of
from casmi_eval.plan.predict import Generation, Sources, widest
from casmi_eval.settings import Wide
from casmi_eval.support.errors import InputError

_INPUT_ROLES = ("library", "structures", "wide_structures", "queries", "candidates", "tune_like")
_LEAST_SEARCHED = 500  # panel molecules that calibrate a wide database


def open_store(folder: Path) -> Store:
    # Another release of RDKit may spell, weigh or key a structure differently.
    return Store(folder, declarations().steps, environment=f"rdkit {version('rdkit')}", label_of=label_of)


def _output_folder(path: Path, key: str) -> Path:
    if found := PLACEHOLDER.search(str(path)):
        raise InputError(f"config: `{key}` is {path}, but Snakemake takes {found[0]} for a placeholder. Rename it.")
    return path


class Prepared:
    """Panels follow the top level's settings, so that every method meets the same molecules."""

    def __init__(self, config: Config) -> None:
        self.config, self.outdir = config, _output_folder(Path(config.outdir).expanduser(), "outdir")
        work_dir = Path(config.work_dir).expanduser() if config.work_dir else self.outdir / "_work"
        self.store = open_store(_output_folder(work_dir, "work_dir"))
        self.inputs = Inputs(config.data_dir, self.store)
        self.library, self.structures = self._files("library"), self._files("structures")
        self.wide_structures, self.candidates = self._files("wide_structures"), self._files("candidates")
        self.catalog = self.step("catalog", library=self.library, identity=config.identity)
        self.queries = self._read_queries("queries")
        self.tune_like = self._read_queries("tune_like") or self.queries
        self.has_answers = bool(config.solution or not self.queries)
        self.purpose = "queries" if self.queries else "report"
        self.fit_number = 1
        self.simulated = any(text.startswith(EXAMPLE) for role in _INPUT_ROLES for text in getattr(config, role))

    def step(self, rule: str, **arguments: object) -> Step:
        return self.store.step(rule, **arguments)

    def for_method(self, name: str) -> "Prepared":
        """The same steps. Those that are the method's own get its name in their label."""
        own = copy(self)
        own.store = self.store.labelled_by(partial(label_of, method=name))
        return own

    def for_fit(self, name: str, number: int) -> "Prepared":
        """The same steps, for a further fit of a method."""
        own = self.for_method(f"{name}.fit{number}")
        own.fit_number = number
        return own

    def with_sealed_panel(self) -> "Prepared":
        """The same steps, but that `panel` is of the sealed keys, and so the edits are mined without its answers."""
        own = copy(self)
        own.fitting_panel, own.panel = self.panel, self._panel(sealed=True)
        return own

    @property
    def training_seed(self) -> int:
        return self.config.seed + self.fit_number - 1

    def _files(self, key: str) -> list[Source]:
        return self.inputs.several(getattr(self.config, key), key)

    def _read_queries(self, key: str) -> Step | None:
        files = self._files(key)
        return self.step("read_queries", files=files, group_by=self.config.group_by) if files else None

    def shards(self, rule: str, **arguments: object) -> list[Step]:
        return [
            self.step(rule, **arguments, shard=(number, self.config.shards)) for number in range(self.config.shards)
        ]

    def _filtering(self, method: Shared) -> dict[str, object]:
        return {"filters": method.filters, "matchms_version": Version(version("matchms"))}

    def filtered_library(self, settings: Shared) -> list[Step]:
        """The top level's own library has no filters, so that no filter changes a fold, a panel or a mask."""
        if isinstance(settings, Config) or not settings.filters:
            return []
        return self.shards("filter_library", library=self.library, catalog=self.catalog, **self._filtering(settings))

    def filtered(self, queries: Step, method: Method) -> Step:
        """The queries or the panel, as the method's filters leave them."""
        if not method.filters:
            return queries
        if queries is self.queries:
            return self.step("filter_queries", queries=queries, **self._filtering(method))
        sources = Fields(self.sources(method).of_library, folds=self.folds, peaks=method.peaks)
        return self.step("filter_panel", panel=queries, sources=sources, **self._filtering(method))

    def cleaned(self, settings: Shared) -> list[Step]:
        n_shards, filtered = self.config.shards, self.filtered_library(settings)
        return [
            self.step(
                "clean_library",
                library=self.library,
                catalog=self.catalog,
                peaks=settings.peaks,
                mz_offsets=self.config.mz_offsets,
                filtered=filtered[number] if filtered else None,
                shard=(number, n_shards),
            )
            for number in range(n_shards)
        ]

    def sources(self, settings: Shared) -> Sources:
        index = self.step(
            "index",
            shards=self.cleaned(settings),
            mz_offsets=self.config.mz_offsets,
            filtered=self.filtered_library(settings),
        )
        database = self.shards(
            "database", structures=self.structures, catalog=None if self.structures else self.catalog
        )
        return Sources(self.catalog, index, list(database))

    def priors(self, settings: Shared) -> Step | None:
        if not (settings.prior and self.structures):
            return None
        others = self.wide_structures
        return self.step("priors", structures=self.structures, column=settings.prior.column, others=others)

    def wide_priors(self, settings: Shared) -> Step | None:
        if not (settings.prior and self.wide(settings)):
            return None
        others = self.structures
        return self.step("priors", structures=self.wide_structures, column=settings.prior.column, others=others)

    def wide(self, settings: Shared) -> Wide | None:
        """None for a method that searches no wide database."""
        if not (self.wide_structures and settings.wide):
            return None
        return settings.wide if isinstance(settings.wide, Wide) else Wide()

    def wide_database(self, settings: Shared) -> list[Step]:
        return self.shards("wide_database", structures=self.wide_structures) if self.wide(settings) else []

    def wide_masks(self, settings: Shared) -> Step:
        config = self.config
        return self.step(
            "wide_masks",
            panel=self.panel,
            wide_database=self.wide_database(settings),
            settings=Fields(
                tolerance_ppm=max(config.pool.tolerances_ppm),
                identity=config.identity,
                n_fitted=max(config.panel.fit_size // 3, min(config.panel.fit_size, _LEAST_SEARCHED)),
                seed=config.panel_seed,
            ),
        )

    @cached_property
    def folds(self) -> Step:
        index = self.sources(self.config).index
        return self.step(
            "folds", catalog=self.catalog, index=index, split=self.config.panel.split, seed=self.config.panel_seed
        )

    @cached_property
    def panel(self) -> Step:
        # This only adds molecules, so one method's training changes no other's panels.
        return self._panel(train=any(method.trains or method.generate for method in self.config.methods.values()))

    def _panel(self, **drawn: bool) -> Step:
        config, sources = self.config, self.sources(self.config)
        return self.step(
            "panels",
            library=self.library,
            sources=sources.of_both,
            folds=self.folds,
            like=self.tune_like,
            settings=Fields(
                panel=config.panel.model_copy(update={"mix": config.panel.shares, "seed": None}),
                pool=widest(config.pool),
                peaks=config.peaks,
                mz_offsets=config.mz_offsets,
                identity=config.identity,
                seed=config.panel_seed,
                **drawn,
            ),
        )

    def listed_formulas(self, queries: Step, method: Method) -> list[Step]:
        return self.shards("enumerate_formulas", queries=queries, pool=widest(method.pool), peaks=method.peaks)

    def formula_model(self, method: Method) -> Step:
        """It takes the panels' seed, so that the pools, which follow from it, serve every fit."""
        return self.step(
            "train_formulas",
            panel=self.fitting_panel,
            listed=self.listed_formulas(self.filtered(self.fitting_panel, method), method),
            sources=self.sources(self.config).of_both,
            pool=widest(method.pool),
            seed=self.config.panel_seed,
        )

    @cached_property
    def fitting_panel(self) -> Step:
        """`panel`, unless that is the sealed one."""
        return self.panel

    def generation(self, method: Method) -> Generation | None:
        settings = method.generation(has_lists=bool(self.candidates))
        if settings is None:
            return None
        tables = self.inputs.several(settings.edits, "generate.edits")
        database = self.sources(self.config).database
        edits = self.step("mine_edits", catalog=self.catalog, database=database, panel=self.panel, tables=tables)
        return Generation(settings, edits)

    @cached_property
    def solution(self) -> Step | None:
        source = self.inputs.optional(self.config.solution, "solution")
        if not source:
            return None
        return self.step("read_solution", solution=source, queries=self.queries, group_by=self.config.group_by)

    def hashes(self, files: Mapping[str, list[tuple[str, Source]]]) -> Step:
        """`files` has, by role, each input's name in the config and where it is."""
        return self.step("hash_input", files={role: named for role, named in files.items() if named})

    @cached_property
    def input_hashes(self) -> Step:
        return self.hashes(
            {role: list(zip(getattr(self.config, role), self._files(role), strict=True)) for role in _INPUT_ROLES}
        )
