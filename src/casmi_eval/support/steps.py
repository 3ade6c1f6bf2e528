"""Declare a step beside its function, with the resources that it needs. Its rule is in `workflow/rules/`.

A step's function fills the folder that is its first argument. Its keywords are its inputs (`Path`) and its settings.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, ParamSpec

from pydantic import BaseModel, ConfigDict

# Of the run's cores: one, a quarter, half or all. Steps that take a share run side by side.
Threads = Literal["one", "quarter", "half", "all"]
Arguments = ParamSpec("Arguments")
SUMMARY_FILE = "summary.txt"  # What a step writes here is printed when its folder is published.


class Record(BaseModel):
    """Arguments of a step that belong together. The plan gives them as `Fields`, and a misspelt one is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, protected_namespaces=())


@dataclass(frozen=True)
class Resources:
    """Memory is `base_mb`, and more for each MB of the library's files and of those that give candidates."""

    base_mb: int = 1000
    per_library_mb: float = 0.0
    per_database_mb: float = 0.0
    threads: Threads | int = "one"
    minutes: int = 60
    gpus: int | None = None


@dataclass(frozen=True)
class Declaration:
    rule: str
    function: str  # module:name
    resources: Resources
    inputs: tuple[str, ...] = ()  # The names of its arguments that hold paths, those within records too.
    plugins: tuple[str, ...] = ()  # Modules that the function loads by name, and whose code shapes its result too.

    @property
    def modules(self) -> tuple[str, ...]:
        return (self.function.split(":")[0], *self.plugins)


DECLARED: dict[str, Declaration] = {}  # by rule, of the modules imported so far


def path_of_function(function: Callable[..., object]) -> str:
    return f"{function.__module__}:{function.__name__}"


def step(
    rule: str, resources: Resources, *, plugins: Iterable[str] = ()
) -> Callable[[Callable[Arguments, None]], Callable[Arguments, None]]:
    """`plugins` are entries of a registry, each `module:name`."""
    modules = tuple(path.split(":")[0] for path in plugins)

    def declare(function: Callable[Arguments, None]) -> Callable[Arguments, None]:
        declaration = Declaration(rule, path_of_function(function), resources, plugins=modules)
        if DECLARED.setdefault(rule, declaration).function != declaration.function:
            raise ValueError(f"the rule {rule} is declared twice")
        return function

    return declare
