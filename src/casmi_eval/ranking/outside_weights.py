"""What the panel found of a method's scorers, and its file."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

_FILE = "outside_weights.json"


@dataclass(frozen=True)
class OutsideWeights:
    weights: dict[str, float]  # by scorer, in the config's order
    is_tuned: bool
    unseen: list[int]  # the panel molecules on which the fused scores can be trusted; none if they are too few
    n_tuning_molecules: int
    warnings: list[str]

    @classmethod
    def load(cls, folder: Path) -> "OutsideWeights":
        return TypeAdapter(cls).validate_json((folder / _FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(TypeAdapter(OutsideWeights).dump_json(self))
