"""Join a result's audits, so that what it calls checked covers every set of molecules whose figures it shows."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casmi_eval.panels.tables import AUDIT_FILE, CHECKED, SEEN_PANELS_FILE

_ONLY_THE_PANEL = "the queries have no answers, so only the panel was checked"


def _read(folder: Path | None, name: str) -> dict[str, Any]:
    return json.loads((folder / name).read_bytes()) if folder and (folder / name).exists() else {}


@dataclass(frozen=True)
class Audits:
    """The folders of the audits of the user's queries, which needs their answers, and of the panels that are shown."""

    of_queries: Path | None
    of_panels: Path | None
    has_queries: bool

    def withheld_panels(self) -> dict[str, int]:
        """Name the panels whose figures are left out, each with the number of its answers that the model saw."""
        seen = _read(self.of_panels, SEEN_PANELS_FILE)
        if not self.of_queries:
            seen.pop("matched", None)  # The result is about that one, so its leaks are listed one by one.
        return seen

    def _checks(self) -> dict[str, str]:
        of_queries = _read(self.of_queries, AUDIT_FILE).get("leak_checks", {})
        of_panels = _read(self.of_panels, AUDIT_FILE).get("leak_checks", {})
        if not self.has_queries:
            return of_panels
        if not self.of_queries:
            return {kind: _ONLY_THE_PANEL if status == CHECKED else status for kind, status in of_panels.items()}
        return {
            kind: of_panels.get(kind, CHECKED) if status == CHECKED else status for kind, status in of_queries.items()
        }

    def findings(self) -> dict[str, Any]:
        """Their part of `findings.json`."""
        if not (self.of_queries or self.of_panels):
            return {}
        warnings = [
            f"The {panel} panel's score is left out, since the outside model was trained on {count} of its answers."
            for panel, count in self.withheld_panels().items()
        ]
        leaks = _read(self.of_queries or self.of_panels, AUDIT_FILE)["leaks"]
        return {"leaks": leaks, "leak_checks": self._checks(), "warnings": warnings}
