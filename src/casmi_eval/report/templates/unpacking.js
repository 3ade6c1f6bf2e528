// One row of the columns that `packing.py` wrote. A missing value has no key.
function rowAt(columns, place) {
  const row = {};
  for (const [name, column] of columns) {
    const value = Array.isArray(column) ? column[place] : rowAt(Object.entries(column), place);
    if (value !== null) row[name] = value;
  }
  return row;
}

function unpacked(packed) {
  const columns = Object.entries(packed.rows);
  return { ...packed, rows: Array.from({ length: packed.n_rows }, (_, place) => rowAt(columns, place)) };
}
