"""Keys, placeholders and numbers, as people and tools write them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

# Whether a mark before three digits is a decimal mark or marks thousands. One that is not listed is ambiguous.
NumberStyle = Mapping[str, bool]
POINT_IS_DECIMAL: NumberStyle = {".": True}

PLACEHOLDERS = frozenset(
    {"", "-", "--", "?", "n/a", "na", "n.a.", "n\\a", "#n/a", "<na>", "nan", "null", "none", "unknown", "not available"}
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]?inf(inity)?", re.IGNORECASE)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<mark>[,. '\u00a0\u202f\u2019])\d{3}((?P=mark)\d{3})*(?P<fraction>[.,]\d+)?"
)
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_ONE_WAY = re.compile(r"[+-]?(\d*|[\d,]+(?=\.)|[\d.]+(?=,))[.,]\d+([eE][+-]?\d+)?")


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """A field or column name without case and punctuation: `Precursor_m/z` and `PRECURSORMZ` are one key."""
    return re.sub(r"[\W_]", "", name.lower())


def stated(text: str) -> str | None:
    """The text without spaces and quotes around it, or None if it is a placeholder such as `N/A`."""
    text = text.strip()
    while len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = text.strip(text[0]).strip()
    return None if text.lower() in PLACEHOLDERS else text


def quoted(text: str) -> str:
    """A user's text for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def number_style(texts: Iterable[str], delimiter: str) -> NumberStyle:
    """How a table's numbers use point and comma, as shown by those that can be read only one way."""
    shown = set()
    for text in map(str.strip, texts):
        if ("." in text or "," in text) and not _TWO_WAYS.fullmatch(text) and _ONE_WAY.fullmatch(text):
            shown.add(max(".,", key=text.rfind))
    if len(shown) == 1:
        return {mark: mark in shown for mark in ".,"}
    return {",": True} if delimiter == ";" else POINT_IS_DECIMAL


def parse_number(text: str, style: NumberStyle = POINT_IS_DECIMAL) -> float:
    """A number with either decimal mark, perhaps with thousands marked. `style` settles `1,234` and `1.234`."""
    plain = text.strip().replace("\u2212", "-")
    if two_ways := _TWO_WAYS.fullmatch(plain):
        mark = two_ways["mark"]
        if mark not in style:
            raise ValueError(f"{quoted(text)} is ambiguous; write {plain}0 or {plain.replace(mark, '')}")
        plain = plain if style[mark] else plain.replace(mark, "")
    elif (grouped := _GROUPED.fullmatch(plain)) and not (grouped["fraction"] or "").startswith(grouped["mark"]):
        plain = plain.replace(grouped["mark"], "")
    if not _NUMBER.fullmatch(plain := plain.replace(",", ".")):
        raise ValueError(f"{quoted(text)} is not a number")
    return float(plain)
