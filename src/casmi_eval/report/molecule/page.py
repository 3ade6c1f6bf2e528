"""One molecule's page, from a result folder alone."""

from difflib import get_close_matches
from pathlib import Path

from casmi_eval.io.fields.ids import normal_id
from casmi_eval.report.molecule.rows import annotated_rows
from casmi_eval.report.render import write_page
from casmi_eval.results.details import Details
from casmi_eval.results.folders import load_result, read_findings
from casmi_eval.support.errors import InputError


def write_molecule_page(folder: Path, typed_id: str, path: Path) -> None:
    details, result, findings = Details.of_result(folder), load_result(folder), read_findings(folder)
    molecules = result.molecules if result.has_answers else None
    ids = sorted({*details.annotations["molecule_id"], *result.molecules["molecule_id"]})
    molecule_id = typed_id if typed_id in ids else normal_id(typed_id)
    if molecule_id not in ids:
        near = ", ".join(map(repr, get_close_matches(typed_id, ids) or ids[:3]))
        raise InputError(f"{folder} has no molecule {typed_id!r}. Give a molecule_id of its tables, such as {near}.")
    table = annotated_rows(details, molecules, findings.get("leaks", []), only=molecule_id)
    data = {**table, "tolerance_da": details.notes["tolerance_da"]}
    write_page(path, "molecule.html", molecule_id=molecule_id, run=result.run, findings=findings, data=data)
