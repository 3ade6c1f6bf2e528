"""A proposal's edit in a chemist's words. The stored `edit` spells mined groups as SMILES."""

import re
from functools import cache

from casmi_eval.candidates.generation.edit_table import BUILT_IN, HYDROGEN, read_edits, spelt_group
from casmi_eval.chem.identity.keys import quick_formula

# Common groups that the table of built-in edits does not name.
_MORE_GROUPS = {
    "*CCC": "propyl",
    "*C(C)C": "isopropyl",
    "*CCCC": "butyl",
    "*CC(C)C": "isobutyl",
    "*C(C)CC": "sec-butyl",
    "*C(C)(C)C": "tert-butyl",
    "*CCCCC": "pentyl",
    "*C=C": "vinyl",
    "*CC=C": "allyl",
    "*C(=C)C": "isopropenyl",
    "*C1CC1": "cyclopropyl",
    "*C1CCCCC1": "cyclohexyl",
    "*c1ccccc1": "phenyl",
    "*Cc1ccccc1": "benzyl",
    "*c1ccc(C)cc1": "4-methylphenyl",
    "*c1ccc(O)cc1": "4-hydroxyphenyl",
    "*c1ccc(OC)cc1": "4-methoxyphenyl",
    "*c1ccc(F)cc1": "4-fluorophenyl",
    "*c1ccc(Cl)cc1": "4-chlorophenyl",
    "*c1ccc(O)c(O)c1": "3,4-dihydroxyphenyl",
    "*c1ccc(O)c(OC)c1": "4-hydroxy-3-methoxyphenyl",
    "*c1ccc(OC)c(OC)c1": "3,4-dimethoxyphenyl",
    "*c1ccc2OCOc2c1": "3,4-methylenedioxyphenyl",
    "*c1ccoc1": "3-furyl",
    "*OCC": "ethoxy",
    "*Oc1ccccc1": "phenoxy",
    "*OO": "hydroperoxy",
    "*CCO": "2-hydroxyethyl",
    "*COC": "methoxymethyl",
    "*COC(C)=O": "acetoxymethyl",
    "*CC(=O)O": "carboxymethyl",
    "*CCC(=O)O": "2-carboxyethyl",
    "*C=CC(=O)O": "2-carboxyvinyl",
    "*C(=O)OC": "methoxycarbonyl",
    "*C(=O)OCC": "ethoxycarbonyl",
    "*C(N)=O": "carbamoyl",
    "*NC": "methylamino",
    "*N(C)C": "dimethylamino",
    "*NC(C)=O": "acetamido",
    "*N1CCOCC1": "morpholino",
    "*C#N": "cyano",
    "*[N+](=O)[O-]": "nitro",
    "*C(F)(F)F": "trifluoromethyl",
    "*I": "iodo",
    "*S": "sulfanyl",
    "*SC": "methylsulfanyl",
    "*S(C)(=O)=O": "methylsulfonyl",
    "*S(N)(=O)=O": "sulfamoyl",
    "*OC1OC(CO)C(O)C(O)C1O": "O-hexosyl",
    "*OC1OC(C)C(O)C(O)C1O": "O-deoxyhexosyl",
    "*OC1OCC(O)C(O)C1O": "O-pentosyl",
}
_WHOLE_EDITS = {
    "saturate": "reduce a double bond",
    "desaturate": "form a double bond",
    "move a double bond": "move a double bond",
    "make carboxyl from methyl": "oxidise methyl to carboxyl",
    "undo carboxyl from methyl": "reduce carboxyl to methyl",
}
_NEXT_EDIT = re.compile(r", (?=(?:add|remove|replace|make|undo) |(?:de)?saturate$)")


@cache
def _group_names() -> dict[str | None, str]:
    listed = {edit.new: edit.name.removeprefix("add ") for edit in read_edits(BUILT_IN) if edit.old == HYDROGEN}
    return {spelt_group(group): name for group, name in (_MORE_GROUPS | listed).items()}


def _group_in_words(group: str) -> str:
    """`group` is a name already, or a SMILES with a `*`."""
    spelt = spelt_group(group) if group.startswith("*") else None
    if spelt is None:
        return group
    return _group_names().get(spelt) or f"a {quick_formula(spelt).replace('*', '')} group"


def _step_in_words(step: str) -> str:
    if step in _WHOLE_EDITS:
        return _WHOLE_EDITS[step]
    verb, _, rest = step.partition(" ")
    if verb == "replace":
        old, new = (_group_in_words(group) for group in rest.split(" with ", 1))
        return f"replace {old} with {'an isomer of it' if old == new else new}"
    if verb == "move":
        return f"move {_group_in_words(rest)} to another atom"
    if verb in ("make", "undo"):
        return f"{verb} the {rest}"
    return f"{verb} {_group_in_words(rest)}" if verb in ("add", "remove") else step


@cache
def edit_in_words(edit: str) -> str:
    if edit.startswith("join "):
        return "join a part of the seed to a part of a second seed"
    steps = [_step_in_words(step) for step in _NEXT_EDIT.split(edit)]
    return f"{steps[0]}, twice" if steps[1:] == steps[:1] else ", then ".join(steps)
