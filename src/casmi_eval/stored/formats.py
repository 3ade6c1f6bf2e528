"""How each earlier format differs from today's. The plan reads this, so it names code and imports none of it."""

from typing import Any, NamedTuple


class ModelFormat(NamedTuple):
    """How a frozen model is used. The defaults are those of today's format."""

    feature_version: int | None = None  # of every kind, where `model.json` does not state them
    settings: dict[str, Any] | None = None  # those that `model.json` leaves out
    twin_finder: str | None = None  # module:function, in place of `one_per_key.quick_twins`
    follows_the_mix: bool = True  # whether `panel.mix` changes what it predicts
    warnings: tuple[str, ...] = ()


_MODEL_FORMATS = {
    1: ModelFormat(
        feature_version=1,
        settings={"generate": False},
        twin_finder="casmi_eval.stored.version1.database:twins_by_key",
        follows_the_mix=False,
        warnings=(
            "This model is of format 1, so it cannot forecast the score, infer the mix of classes or give q-values, "
            "and it generates no structures. Its estimate and confidence hold only for the mix that it was fitted "
            "with. Fit it again.",
        ),
    ),
}
# By a bundle's format, the class that opens its database.
EARLIER_DATABASES = {1: "casmi_eval.stored.version1.database:UnparentedDatabase"}
# By a kind's name and feature version, the class that still gives those features.
EARLIER_KINDS = {
    ("library", 1): "casmi_eval.stored.version2.library_match:FirstLibraryMatch",
    ("analog", 1): "casmi_eval.stored.version1.kinds:UnboundedAnalog",
    ("cleavage", 1): "casmi_eval.stored.version1.kinds:LinearCleavage",
}


def format_of_model(version: int) -> ModelFormat:
    return _MODEL_FORMATS.get(version, ModelFormat())


def earlier_plugins(rule: str) -> tuple[str, ...]:
    """Name the modules of `stored` that a rule's step may load by name, so that its code hash covers them."""
    paths = [path for (name, _), path in EARLIER_KINDS.items() if rule == f"{name}_evidence"]
    if rule == "pool":
        paths += [known.twin_finder for known in _MODEL_FORMATS.values() if known.twin_finder]
    return tuple(path.split(":")[0] for path in paths)
