"""How an mzML scan was measured: its instrument, analyser and collision energy."""

import re
from typing import NamedTuple

from lxml import etree

from casmi_eval.io.spectra.mzml.terms import Element, Groups, parameters_in

# Terms that state energies, best first, and whether those are normalised.
_ENERGY_TERMS = (
    (("MS:1002218", "MS:1002219"), True),  # start and end of a ramp in percent
    (("MS:1002013", "MS:1002014"), False),  # start and end of a ramp, beside which converters write its middle
    (("MS:1000138",), True),  # normalized collision energy
    (("MS:1000045",), False),  # collision energy
    (("MS:1000509",), False),  # activation energy
)
_PERCENT = "UO:0000187"
# Converters give Thermo's normalised energy the unit eV. Only its triple quadrupoles, with no analyser here, mean it.
_NORMALISED_IN_FILTER = re.compile(r"@hcd|^(IT|FT|AST)MS.*@(cid|pqd)")
_ENERGY_IN_FILTER = re.compile(r"@(?:hcd|cid|pqd)(\d+\.?\d*)")


class Instrument(NamedTuple):
    model: list[str]
    analysers: list[str]

    def text(self, thermo_filter: str) -> str:
        """Such as `Q Exactive, quadrupole, orbitrap`. A scan's filter corrects a configuration that lists both."""
        analysers = self.analysers
        if thermo_filter.startswith("ITMS"):
            analysers = [name for name in analysers if "ion trap" in name] or ["ion trap"]
        elif thermo_filter.startswith("FTMS"):
            analysers = [name for name in analysers if "ion trap" not in name] or ["FTMS"]
        return ", ".join([*self.model, *analysers])


def instrument_of(configuration: Element, groups: Groups) -> Instrument:
    model, analysers = [], []
    for child in configuration.iterchildren(etree.Element):
        if etree.QName(child).localname in ("cvParam", "userParam", "referenceableParamGroupRef"):
            model += [_model_name(parameter) for parameter in parameters_in(child, groups)]
        for analyser in child.iter("{*}analyzer"):
            analysers += [term.get("name", "") for term in parameters_in(analyser, groups) if not term.get("value")]
    return Instrument(_distinct(model), _distinct(analysers))


def _model_name(parameter: Element) -> str:
    """A model is a term without a value, or the value of "instrument model" where the vocabulary lacks it."""
    name, value = str(parameter.get("name", "")), str(parameter.get("value", ""))
    if not value:
        return name
    return value if name.lower().endswith("model") else ""


def energy_text(spectrum: Element, groups: Groups, thermo_filter: str) -> str:
    """Each distinct step, or the ends of a ramp, with the unit."""
    stated = [parameter for parameter in parameters_in(spectrum, groups) if parameter.get("value")]
    values, is_normalised = _ENERGY_IN_FILTER.findall(thermo_filter), False
    for accessions, in_percent in _ENERGY_TERMS:
        if terms := [parameter for parameter in stated if parameter.get("accession") in accessions]:
            values = [term.get("value") for term in terms]
            is_normalised = in_percent or _is_in_percent(terms[0])
            break
    if not values:
        return ""
    unit = "%" if is_normalised or _NORMALISED_IN_FILTER.search(thermo_filter) else "eV"
    return f"{'; '.join(_distinct(values))} {unit}"


def _is_in_percent(term: Element) -> bool:
    return bool(term.get("unitAccession") == _PERCENT or term.get("unitName") == "percent")


def _distinct(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))
