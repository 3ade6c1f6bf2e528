"""Read `filters` from a config, in each way that a pipeline is usually written. It does not import matchms."""

from collections.abc import Mapping

from casmi_eval.settings import Filter

_HOW = "Write each filter as `- NAME` or as `- NAME: {OPTION: VALUE}`"
_KEYS_OF_A_WORKFLOW = ("query_filters", "reference_filters", "Processing steps")


def _is_options(value: object) -> bool:
    """As against a filter with its options, which is a mapping too."""
    return isinstance(value, Mapping) and any(not isinstance(each, Mapping | bool | None) for each in value.values())


def _filter(name: object, options: object) -> Filter:
    if not isinstance(name, str):
        raise ValueError(f"{name!r} is no filter's name. {_HOW}")
    if name in _KEYS_OF_A_WORKFLOW or name.endswith((".yaml", ".yml")):
        raise ValueError(f"give the list of filters itself, not {name!r}. One list serves the library and the queries")
    if options is None or options is True:
        return Filter(name=name)
    if not isinstance(options, Mapping):
        raise ValueError(
            f"`{name}: {options}` is no filter with its options. If it is an option, indent it under its filter. {_HOW}"
        )
    return Filter(name=name, options={str(key): value for key, value in options.items()})


def _of_item(item: object) -> list[Filter]:
    if isinstance(item, Filter):
        return [item]
    if isinstance(item, Mapping):
        if "name" in item and item.keys() <= {"name", "options"}:  # as results and models store it
            return [_filter(item["name"], item.get("options"))]
        return [_filter(name, options) for name, options in item.items() if options is not False]
    if isinstance(item, list | tuple) and len(item) in (1, 2):
        return [_filter(item[0], item[1] if item[1:] else None)]
    return [_filter(item, None)]


def listed_filters(given: object) -> list[Filter]:
    """Raise `ValueError` for what is no pipeline. The names and options are not checked."""
    if given is None:
        return []
    if not isinstance(given, list | tuple):
        return _of_item(given)
    is_one_pair = len(given) == 2 and isinstance(given[0], str) and _is_options(given[1]) and "name" not in given[1]
    return _of_item(given) if is_one_pair else [each for item in given for each in _of_item(item)]
