"""Names and versions that both the writer and the reader of a stored format need. See `docs/formats.md`."""

MANIFEST = "manifest.json"
INPUT_HASHES_FILE = "input.json"
EDITS_FOLDER = "edits"
MODEL_FILE = "model.json"
MODEL_FORMAT_VERSION = 2
