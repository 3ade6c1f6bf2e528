"""Under which keys a record of any format states each of our values."""

import re
from collections.abc import Iterable

from casmi_eval.io import schema
from casmi_eval.io.fields.guesses import GUESS_SOURCE, is_guess
from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.fields.modes import Ion, charge_sign, mode_sign, settle_ion, sign_in_polarity_field
from casmi_eval.io.fields.titles import adduct_in_name, energy_in_title, feature_in_title, plain_name, sign_in_title
from casmi_eval.io.fields.units import SECONDS_PER_UNIT, WrittenTime, written_time
from casmi_eval.io.fields.values import parse_number, quoted, stated
from casmi_eval.io.schema import BadRecordError
from casmi_eval.io.spectra.record import Record
from casmi_eval.io.structures.notations import first_smiles
from casmi_eval.support import limits

# Keys, best first.
NAME_KEYS = ("name", "compoundname", "title")
SPECTRUM_ID_KEYS = ("spectrumid", "accession", "db", "nist", "id", "usi", "scans", "scannumber", "identifier")
FEATURE_KEYS = ("featureid", "alignmentid", "featurelistfeatureid", "featurenumber", "featurename", "chrompeakid")
# Where each fragment has a row of a table, these two may number the rows instead.
FEATURE_ID_KEYS = (*FEATURE_KEYS, "peakid", "rowid")
COMPOUND_ID_KEYS = ("compoundid",)
PRECURSOR_KEYS = ("precursormz", "pepmass", "precursor", "precursormass", "selectedionmz", "parent")
ADDUCT_KEYS = ("adduct", "precursortype", "adductionname", "adducttype", "ion", "iontype")
MODE_KEYS = ("ionmode", "ionizationmode", "ionisationmode", "polarity", "ionpolarity", "scanpolarity", "mode")
STRUCTURE_KEYS = (
    "smiles", "normalizedsmiles", "canonicalsmiles", "isomericsmiles", "computedsmiles", "smilesinchi", "inchi",
    "computedinchi", "chsmiles", "chiupac",
)  # fmt: skip
INSTRUMENT_KEYS = ("instrumenttype", "sourceinstrument", "instrument")
ENERGY_KEYS = ("collisionenergyev", "collisionenergy", "collisionenergies", "ce", "energy")
NORMALISED_ENERGY_KEYS = ("normalizedcollisionenergy", "normalisedcollisionenergy", "nce")
LEVEL_KEYS = ("mslevel", "mstype", "spectrumtype", "spectype", "scantype")
NO_FEATURE = "-1"
_CHARGE_KEYS = ("charge", "precursorcharge")
_SOURCE_KEYS = ("ingestlib", "contributor", "librarymembership")
_MASSBANK_ACCESSION = re.compile(r"MSBNK-(\w+)-")
_ION_TRAP_SCAN = re.compile(r"\bIT-?MS\b")
_BETWEEN_NUMBERS = re.compile(r",?[\s;:/|()\[\]]+|(?<=\d),(?=\d+\.)")
_CHARGE = re.compile(r"[+-]?\d{1,2}(\.0)?[+-]?")
_SAME_PRECURSOR_DA = 0.01


def name_of(record: Record) -> str | None:
    name = record.get(NAME_KEYS)
    return name and stated(plain_name(name))


def spectrum_id_of(record: Record) -> str | None:
    found = next((record.fields[key] for key in SPECTRUM_ID_KEYS if key in record.fields), None)
    return None if found in ("-1", "nan", "NaN") else found


def label_of(record: Record) -> tuple[str | None, BadRecordError | None]:
    """The SMILES, or else what is wrong with the structure, if there is one."""
    smiles, fault = first_smiles(record.fields[key] for key in STRUCTURE_KEYS if key in record.fields)
    return smiles, None if smiles else fault or record.label_fault


def precursor_mz_of(record: Record) -> float | None:
    """None if the record states none, or 0 or less as libraries do for none. Raises if it is unreadable."""
    fault = None
    for key in PRECURSOR_KEYS:
        if (text := record.get((key,))) is not None:
            try:
                if (value := _read_precursor_mz(key, text)) > 0:
                    return value
            except ValueError as error:
                fault = fault or str(error)
    if fault is not None:
        raise BadRecordError(schema.NO_PRECURSOR, fault)
    return None


def _read_precursor_mz(key: str, text: str) -> float:
    first, *rest = _BETWEEN_NUMBERS.split(text.lstrip("([ ").rstrip(")], "))
    if re.fullmatch(r"\d,\d{3}(\.\d+)?", text.split()[0]):
        first, *rest = text.split()  # The comma marks thousands, or decimals.
    if re.fullmatch(r"\d,\d{3}", first):
        raise ValueError(f"{quoted(text)} is ambiguous; write it without the comma")
    value = parse_number(first, {".": True, ",": True})
    if key == "pepmass":  # It may go on with an intensity and a charge.
        rest = [word for word in rest[1:2] if not _CHARGE.fullmatch(word)] + rest[2:]
    further = [float(word.replace(",", ".")) for word in rest if re.fullmatch(r"\d+([.,]\d*)?([eE][+-]?\d+)?", word)]
    if any(abs(other - value) > _SAME_PRECURSOR_DA for other in further):
        raise ValueError(f"{quoted(text)} holds several numbers, and so no one precursor; give only its m/z")
    if value > limits.MAX_MZ:
        raise ValueError(f"{quoted(text)} is outside the limits of 0 and {limits.MAX_MZ:g}")
    return value


def ion_of(record: Record) -> Ion:
    adduct = record.get(ADDUCT_KEYS)
    modes = _values(record, MODE_KEYS)
    # SIRIUS gives the adduct under this key, and others the ion source, perhaps with its sign.
    ionization = record.get(("ionization",)) or ""
    if ionization.startswith("["):
        adduct = adduct or ionization
    elif ionization:
        modes.append(ionization)
    if record.fields.get("ionmode") == "-":  # Elsewhere a dash is a placeholder.
        modes.insert(0, "-")
    mode = next(filter(mode_sign, modes), modes[0] if modes else None)
    adduct = adduct or adduct_in_name(name_of(record) or "") or _default(record, ADDUCT_KEYS)
    last_word = "".join(record.fields.get("pepmass", "").split()[-1:])
    charge = record.get(_CHARGE_KEYS) or (last_word if re.fullmatch(r"\d+[+-]", last_word) else None)
    hint = _sign_in_lesser_places(record)
    if default_charge := _default(record, _CHARGE_KEYS):
        if not charge_sign(charge or ""):
            hint = hint or charge_sign(default_charge)
        charge = charge or re.sub(r"[+-]", "", default_charge)  # Its sign is only a hint, but its size holds.
    return settle_ion(adduct, mode, charge, hint)


def is_positive_only_by_charge(record: Record) -> bool:
    """Of a positive record: whether nothing says so but a `+` charge, which several tools write in both modes."""
    modes = _values(record, (*MODE_KEYS, "ionization"))
    has_signed_adduct = (record.get((*ADDUCT_KEYS, "ionization")) or "").endswith("+")  # such as [M+?]+
    return not (
        record.has_sure_charge or has_signed_adduct or any(map(mode_sign, modes)) or _sign_in_lesser_places(record)
    )


def _sign_in_lesser_places(record: Record) -> int:
    signs = [
        sign_in_polarity_field(record.fields.get("polarity", "")),
        *map(sign_in_title, _values(record, NAME_KEYS)),
        mode_sign(_default(record, MODE_KEYS) or ""),
        sign_in_polarity_field(record.defaults.get("polarity", "")),
    ]
    return next(filter(None, signs), 0)


def energy_text_of(record: Record) -> str | None:
    if energy := record.get(ENERGY_KEYS):
        return energy
    if normalised := record.get(NORMALISED_ENERGY_KEYS):
        return f"{normalised} %"
    return energy_in_title(record.fields.get("title", "")) or _default(record, ENERGY_KEYS)


def instrument_of(record: Record) -> str | None:
    instrument = record.get(INSTRUMENT_KEYS) or _default(record, INSTRUMENT_KEYS)
    if instrument is None or "ion trap" in instrument.lower():
        return instrument
    # A hybrid instrument's analyser may show only in the title or beside the energy: "35 eV IT-MS".
    is_ion_trap_scan = any(map(_ION_TRAP_SCAN.search, _values(record, ("title", *ENERGY_KEYS))))
    return f"{instrument}, ion trap" if is_ion_trap_scan else instrument


def source_of(record: Record) -> str | None:
    if is_guess(record.fields):
        return GUESS_SOURCE
    if source := record.get(_SOURCE_KEYS):
        return source
    for key in ("accession", "db", "spectrumid"):
        if accession := _MASSBANK_ACCESSION.match(record.fields.get(key, "")):
            return accession[1]
    if record.fields.get("spectrumid", "").startswith("CCMSLIB"):
        # GNPS's MGF files name their library as the organism, a key that matchms renames.
        return record.get(("organism", "organismname"))
    return None


def feature_id_of(record: Record) -> str | None:
    stated_id = record.get(FEATURE_ID_KEYS)
    if stated_id is None:
        titles = _values(record, (*NAME_KEYS, "comment", "comments"))
        stated_id = next(filter(None, map(feature_in_title, titles)), None)
    feature_id = normal_id(stated_id)
    return None if feature_id == NO_FEATURE else feature_id


def retention_time_of(record: Record) -> WrittenTime | None:
    """Raises if it is unreadable."""
    times = (written_time(key, record.fields[key]) for key in SECONDS_PER_UNIT if key in record.fields)
    return next(filter(None, times), None)


def _values(record: Record, keys: Iterable[str]) -> list[str]:
    return [value for key in keys if key in record.fields and (value := record.get((key,)))]


def _default(record: Record, keys: Iterable[str]) -> str | None:
    return next((record.defaults[key] for key in keys if key in record.defaults), None) if record.defaults else None
