// As in the run's own CSV files, an apostrophe keeps a spreadsheet from taking text for a formula.
function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^'*(\s*[=+\-@]|[\t\r\n])/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

function downloadCsv(name, lines) {
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\n`).join("");
  const url = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60000);
}
