"""A spectrum's label and its ion, made to agree where the record leaves a choice."""

from casmi_eval.io.fields.modes import Ion
from casmi_eval.io.schema import Role


def fit_to_precursor(smiles: str, precursor_mz: float, ion: Ion, role: Role) -> tuple[str, Ion]:
    """The part of a salt that was measured, and of several adducts the one that fits. Without a fit, both stay."""
    # The label of a query is its answer, which must not steer the search.
    is_adduct_open = len(ion.adducts) > 1 and role != "queries"
    if "." not in smiles and not is_adduct_open:
        return smiles, ion
    from casmi_eval.chem.measured import measured_part  # RDKit is slow to import, and most files never need it.

    measured = measured_part(smiles, precursor_mz, ion.adducts, ion.polarity)
    if measured is None:
        return smiles, ion
    if is_adduct_open and measured.adduct is not None:
        ion = Ion((measured.adduct,), ion.polarity, None)
    return measured.smiles, ion
