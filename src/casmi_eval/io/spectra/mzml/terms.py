"""The vocabulary terms on mzML's elements. They are known by their accession, so no vocabulary is fetched."""

from collections.abc import Iterator
from typing import Any

Element = Any  # of lxml
Terms = dict[str, Element]  # cvParam elements by accession
Groups = dict[str, list[Element]]  # the parameters of each referenceableParamGroup, by its id


def parameters_in(element: Element, groups: Groups) -> Iterator[Element]:
    """Each cvParam and userParam anywhere in an element, those of the groups it refers to included."""
    for child in element.iter("{*}cvParam", "{*}userParam", "{*}referenceableParamGroupRef"):
        if child.get("ref") is None:
            yield child
        else:
            yield from groups.get(child.get("ref"), ())


def terms_in(element: Element, groups: Groups) -> Terms:
    """The first of each term."""
    terms: Terms = {}
    for parameter in parameters_in(element, groups):
        terms.setdefault(parameter.get("accession", ""), parameter)
    return terms


def text_of(terms: Terms, accession: str) -> str:
    return str(terms[accession].get("value", "")) if accession in terms else ""


def number_of(terms: Terms, accession: str) -> float:
    """0 if the term is absent or holds no number, as converters themselves write for none."""
    try:
        return float(text_of(terms, accession).replace(",", "."))
    except ValueError:
        return 0.0
