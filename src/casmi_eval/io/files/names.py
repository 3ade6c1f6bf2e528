"""File names for users' ids: a name of its own for each, on any file system."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_MAX_STEM_BYTES = 200  # File systems take 255, and a draft's name is longer.
_HASH_CHARACTERS = 10


def _folded(name: str) -> str:
    """Some file systems ignore letter case, and how an accent is encoded."""
    return unicodedata.normalize("NFD", name).casefold()


def file_stems(ids: Iterable[str], prefix: str, unsafe: re.Pattern[str]) -> dict[str, str]:
    """By id, `prefix` and the id, with `_` for what is `unsafe`. A shared or overlong stem ends in the id's hash."""
    stems = {name: unsafe.sub("_", prefix + name) for name in ids}
    unchanged = {name for name in stems if not unsafe.search(name)}
    n_sharing = Counter(map(_folded, stems.values()))
    n_unchanged_sharing = Counter(_folded(stems[name]) for name in unchanged)
    for name, stem in stems.items():
        # `a_b` keeps its name beside `a/b`.
        rivals = n_unchanged_sharing if name in unchanged else n_sharing
        if rivals[_folded(stem)] > 1 or len(stem.encode()) > _MAX_STEM_BYTES:
            start = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
            stems[name] = f"{start}-{hashlib.sha256(name.encode()).hexdigest()[:_HASH_CHARACTERS]}"
    return stems
