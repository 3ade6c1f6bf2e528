#!/usr/bin/env bash
# Draw docs/rules.svg, the example's rule graph. It needs Graphviz, and casmi-eval on the PATH.
set -euo pipefail
picture="$(cd "$(dirname "$0")/.." && pwd)/docs/rules.svg"
scratch="$(mktemp -d)"
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

# `tred` leaves out each arrow that a longer path implies. The rules that follow from the solution are shaded.
casmi-eval run --rulegraph | python3 -c '
import re, sys
graph = sys.stdin.read()
names = dict(re.findall(r"(\d+)\[label = \"(\w+)", graph))
edges = sorted((names[before], names[after]) for before, after in re.findall(r"(\d+) -> (\d+)", graph))
edges = [edge for edge in edges if not {"example", "all"} & set(edge)]
shaded = {"read_solution", "hash_input"}
while new := {after for before, after in edges if before in shaded} - shaded:
    shaded |= new
print("digraph rules { ranksep=0.3; nodesep=0.2; edge [color=gray40, arrowsize=0.7]")
print("node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica, fontsize=11, height=0.3]")
print(*(f"{rule} [fillcolor=moccasin]" for rule in sorted(shaded)), sep="\n")
print(*(f"{before} -> {after}" for before, after in edges), "}", sep="\n")
' | tred | dot -Tsvg >"$picture"
