"""One molecule's page, from a result folder alone."""

import re
from difflib import get_close_matches
from pathlib import Path

from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.files.names import file_stems
from casmi_eval.report.molecule.rows import annotated_rows
from casmi_eval.report.render import write_page
from casmi_eval.results.details import Details
from casmi_eval.results.folders import load_result, read_findings
from casmi_eval.support.errors import InputError

_UNSAFE_IN_FILE_NAME = re.compile(r"[^\w.-]")


class MoleculePages:
    def __init__(self, folder: Path) -> None:
        self._folder, self._details, self._result = folder, Details.of_result(folder), load_result(folder)
        self._ids = sorted({*self._details.annotations["molecule_id"], *self._result.molecules["molecule_id"]})

    def find(self, typed_id: str) -> str:
        """The id as the result's tables have it."""
        molecule_id = typed_id if typed_id in self._ids else normal_id(typed_id)
        if molecule_id is None or molecule_id not in self._ids:
            near = ", ".join(map(repr, get_close_matches(typed_id, self._ids) or self._ids[:3]))
            raise InputError(
                f"{self._folder} has no molecule {typed_id!r}. Give a molecule_id of its tables, such as {near}."
            )
        return molecule_id

    def file_name(self, molecule_id: str) -> str:
        """One that no other molecule of the result has."""
        return file_stems(self._ids, "molecule-", _UNSAFE_IN_FILE_NAME)[molecule_id] + ".html"

    def write(self, molecule_id: str, path: Path) -> None:
        result, findings = self._result, read_findings(self._folder)
        molecules = result.molecules if result.has_answers else None
        table = annotated_rows(self._details, molecules, findings.get("leaks", []), only=molecule_id)
        data = {**table, "tolerance_da": self._details.notes["tolerance_da"]}
        write_page(path, "molecule.html", molecule_id=molecule_id, run=result.run, findings=findings, data=data)
