"""The files and columns of a set of pools."""

POOL_FILE, DESCRIPTORS_FOLDER = "pool.parquet", "descriptors"
DATABASE_ROWS_FILE = "database_rows.parquet"
# Facts of a candidate that no ranker sees, since some tell how a panel was made.
POOL_COLUMNS = (
    "molecule",
    "smiles",
    "name",
    "database_id",
    "formula",
    "mass_da",
    "charge",
    "skeleton",
    "protons",
    "tiebreak",
    "descriptor",
    "structure",
    "in_database",
    "by_mass",
    "origin",
    "prior",
    "outside_score",
)
