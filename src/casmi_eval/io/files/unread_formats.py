"""Known formats of spectra that are not read, and how to convert each."""

import re
from pathlib import Path
from typing import NamedTuple

from casmi_eval.io.files.members import Member
from casmi_eval.support.errors import InputError

_MSCONVERT = "convert it to mzML, as with ProteoWizard's `msconvert FILE --mzML`"
_CENTROID = (
    'convert it to centroided mzML, as with ProteoWizard\'s `msconvert FILE --mzML --filter "peakPicking vendor"`'
)
_OPENMS = "convert it to mzML, as with OpenMS's FileConverter"
_EXPORT = "export its spectra as MSP or MGF from the program that wrote it"
_OF_HMDB = "give spectra as MSP or MGF, such as MoNA's export of HMDB, and structures as HMDB's SDF file"
_NEVER = "(?!)"


class UnreadFormat(NamedTuple):
    name: str
    advice: str
    path_pattern: str = _NEVER  # in any letter case
    head_pattern: str = _NEVER

    @property
    def explanation(self) -> str:
        return f"{self.name} is not read; {self.advice}"

    def error(self, path: object) -> InputError:
        return InputError(f"{path}: {self.explanation}.")


_VENDOR_FOLDERS = {
    ".d": UnreadFormat("Agilent's or Bruker's raw data (.d)", _CENTROID, r"/AcqData/|/analysis\.(baf|tdf|tsf|yep)"),
    ".raw": UnreadFormat("Waters' raw data (.raw)", _CENTROID, r"/_FUNC\d+\.(DAT|IDX)$"),
}
_UNREAD_FORMATS = (
    *_VENDOR_FOLDERS.values(),
    UnreadFormat("mzXML", _MSCONVERT, r"\.mzxml$", r"<(\w+:)?(mzXML|msRun)[\s>]"),
    UnreadFormat("mzData", _OPENMS, r"\.mzdata(\.xml)?$", r"<mzData[\s>]"),
    UnreadFormat("The MS2 format (.ms2)", _MSCONVERT, r"\.[bc]?ms[12]$", r"\A(H\t.*\s+)*S\t\d+\t\d+\t[\d.]+\s+[IZD\d]"),
    UnreadFormat(
        "Agilent's CEF", "export MGF from MassHunter, or convert the raw data to mzML", r"\.cef$", r"<CEF[\s>]"
    ),
    UnreadFormat("Thermo's raw data (.raw)", _CENTROID, r"\.raw$", "\\A\x01.F\0i\0n\0n\0i\0g\0a\0n"),
    UnreadFormat("SCIEX's raw data (.wiff)", _CENTROID, r"\.wiff2?(\.scan)?$"),
    UnreadFormat("Shimadzu's raw data (.lcd)", _CENTROID, r"\.lcd$"),
    UnreadFormat("Bruker's raw data", _CENTROID, r"\.(baf|tdf|tsf|yep)$"),
    UnreadFormat("mz5 or mzMLb", _MSCONVERT, r"\.(mz5|mzmlb)$"),
    UnreadFormat("Sequest's DTA", _OPENMS, r"\.dta$"),
    UnreadFormat("netCDF (ANDI-MS)", "convert the raw data to mzML, which keeps the precursors", r"\.cdf$"),
    UnreadFormat("JCAMP-DX", _EXPORT, r"\.(jdx|jcamp)$", r"(?m)^##JCAMP-?DX\s*="),
    UnreadFormat("HMDB's XML", _OF_HMDB, head_pattern=r"\A\s*(<\?xml[^>]*>\s*)?<(hmdb|metabolite|(ms|ei|c)-ms)[\s>]"),
    UnreadFormat("mzTab", "give the files of spectra that it refers to", r"\.mztab$", r"(?m)^MTD\tmzTab-version"),
    UnreadFormat("mzSpecLib", _EXPORT, head_pattern=r"\A\s*<mzSpecLib"),
    UnreadFormat("An SQLite database, such as mzVault's or Skyline's,", _EXPORT, head_pattern=r"\ASQLite format 3"),
    UnreadFormat("MS-DIAL's binary library", _EXPORT, r"\.(msp2|lbm2)$"),
    UnreadFormat("A SIRIUS project", "give the .ms or MGF files that it was made from", r"\.sirius$"),
    UnreadFormat("A MATLAB file", _EXPORT, head_pattern=r"\AMATLAB \d\.\d MAT-file"),
    UnreadFormat(
        "CFM-ID's plain output",
        "give cfm-predict an output name that ends in .msp",
        head_pattern=r"\A#In-silico \w+-MS",
    ),
)
# It comes last, since vendors' folders hold XML too.
_OTHER_XML = UnreadFormat(
    "XML other than mzML",
    "give spectra as mzML, MSP or MGF, and structures as CSV or SDF",
    head_pattern=r"(?i)\A\s*<(\?xml|(?!html)[a-z][\w:.-]*(\s[^<>]*)?>\s*<)",
)


def unread_format_of(member: Member) -> UnreadFormat | None:
    path = (Path(member.name).parent / member.plain_name).as_posix()
    head = member.head_text()
    by_head = (known for known in _UNREAD_FORMATS if re.search(known.head_pattern, head))
    by_path = (known for known in _UNREAD_FORMATS if re.search(known.path_pattern, path, re.IGNORECASE))
    other_xml = _OTHER_XML if re.search(_OTHER_XML.head_pattern, head) else None
    return next(by_head, None) or next(by_path, other_xml)


def refuse_vendor_folder(path: Path) -> None:
    """For a folder in which no spectra were found. Bruker's software does export MGF files into its own."""
    known = _VENDOR_FOLDERS.get(path.suffix.lower())
    if known is not None and path.is_dir():
        raise known.error(path)
