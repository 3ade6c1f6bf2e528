"""Published ranks as runs, one for each tool. All that needs structures is absent from them."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from casmi_eval.contest.submission import check_cutoff
from casmi_eval.io.rankings.published_ranks import read_published_ranks
from casmi_eval.ranking.table import reciprocal


@dataclass(frozen=True)
class PublishedRun:
    tool: str  # the name of its column
    molecules: pd.DataFrame  # molecule_id, reciprocal_rank, and rank: a fraction for a tie, NA for a miss

    @property
    def mrr(self) -> float:
        return float(self.molecules["reciprocal_rank"].mean())


def read_published_runs(path: Path, k: int) -> tuple[list[PublishedRun], list[str]]:
    """The runs, and warnings of what was not read. A rank counts as it was published: 2.5 is worth 1 / 2.5."""
    check_cutoff(k)
    published = read_published_ranks(path)
    runs = []
    for tool, ranks in published.ranks.items():
        molecules = ranks.astype("Float64").convert_dtypes().rename("rank").reset_index()
        runs.append(PublishedRun(str(tool), molecules.assign(reciprocal_rank=reciprocal(molecules["rank"], k))))
    return runs, published.warnings
