import json
import re

import made_up_results as made_up
import pandas as pd
import pytest

import casmi_eval
from casmi_eval.assessment.summary import summarise
from casmi_eval.report.comparisons import write_method_diffs
from casmi_eval.report.drawing import depict
from casmi_eval.report.headings import result_heading
from casmi_eval.report.plots import BOTTOM, LEFT, RIGHT, TOP, Line, line_plot
from casmi_eval.report.render import merged_notes, write_page
from casmi_eval.report.result.page import write_report
from casmi_eval.report.searches.page import write_search_comparison


@pytest.fixture
def report(tmp_path):
    def write(table, findings=None, **run_changes):
        path, metrics = tmp_path / "report.html", summarise(table, k=25, threshold=0.6)
        run = made_up.run(**run_changes)
        write_report(path, molecules=table, metrics=metrics, run=run, findings=findings or {}, details={})
        return path.read_text(encoding="utf-8")

    return write


def test_sections_come_in_order_and_the_page_is_reproducible(report):
    page = report(made_up.varied_molecules(40), made_up.findings())
    order = "top molecules failures checks run"
    assert re.findall(r'<section id="(\w+)"', page) == order.split()
    assert page.index("Leak: the score may be too high") < page.index('class="headline"')
    assert page.index("One source: QTOF") < page.index('id="molecules"')
    for text in ("Routing gains nothing", "would cost 0.012", "too high</span>", "not checked", "1,234"):
        assert text in page
    assert page == report(made_up.varied_molecules(40), made_up.findings())


@pytest.mark.parametrize(
    ("run", "notice"),
    [
        ({"simulated": True}, "Simulated data"),
        ({"scored_on": "panel_estimate"}, "An estimate, not your queries"),
        ({"scored_on": "panel"}, "Scored on a panel"),
    ],
)
def test_the_top_says_what_the_score_is(report, run, notice):
    assert notice not in report(made_up.molecules([None]))
    page = report(made_up.molecules([1]), **run)
    assert page.index(notice) < page.index('class="headline"')


@pytest.mark.parametrize(
    ("scored_on", "section"), [("panel", "top"), ("panel_estimate", "panel"), ("queries", "checks")]
)
def test_a_panels_warning_stands_with_its_figures_and_a_doubt_above_the_score(report, scored_on, section):
    findings = {
        "warnings": ["Untrusted. Memorised.", "One source."],
        "panel_warnings": ["One source."],
        "doubts": ["Memorised."],
    }
    page = report(made_up.molecules([1, 2]), findings, scored_on=scored_on)
    assert page.count("One source.") == 1
    assert re.findall(r'<section id="(\w+)"', page[: page.index("One source.")])[-1] == section
    assert page.index("Memorised.") < page.index('class="headline"')


@pytest.mark.parametrize(
    ("scored_on", "paths", "title"),
    [
        ("queries", ["/data/lichens/test.parquet"], "7 molecules of lichens/test.parquet"),
        ("panel_estimate", ["a.mgf", "b.mgf", "c.mgf"], "7 molecules of a.mgf and 2 more"),
        ("panel", [], "7 molecules held out from train.parquet"),
    ],
)
def test_the_title_names_the_data(scored_on, paths, title):
    run = made_up.run(scored_on=scored_on)
    run["inputs"]["queries"] = [{"path": path} for path in paths]
    assert result_heading(run, 7).title == title


def test_a_score_page_leaves_out_what_it_cannot_have(tmp_path):
    solution = pd.DataFrame({"molecule_id": ["a", "b", "c"], "smiles": ["CCCO", "CCCN", "CCCS"]})
    casmi_eval.evaluate(solution.assign(smiles="CC(C)O;CCCO;CCCN"), solution).write_report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    shown = page[page.index("<body>") : page.index("<script")].lower()
    assert "outranked by isomer" in shown
    assert not [
        word
        for word in ("spectr", "control", "provenance", "leak", "skipped", "route")
        if word in re.sub("<.*?>", "", shown)
    ]


def test_a_tiny_slice_is_not_called_the_worst(report):
    table = made_up.molecules([1] * 10 + [2] * 10 + [None], instrument=["good"] * 10 + ["poor"] * 10 + ["rare"])
    assert re.findall(r">(\w+)</a> <span[^>]*>worst", report(table)) == ["poor"]


def test_a_run_without_any_score_still_shows_what_was_skipped(tmp_path):
    findings = {key: made_up.findings()[key] for key in ("warnings", "skipped")}
    write_page(
        tmp_path / "report.html",
        "unscored.html",
        heading=result_heading(made_up.run(), 1),
        run=made_up.run(),
        findings=findings,
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("No score", "One source: QTOF", "1,234", "train.parquet"))


def test_method_diffs(tmp_path):
    ranks = {"base": [2] * 6, "good": [1] * 6, "same": [2] * 6}
    folders = {name: made_up.write_folder(tmp_path / name, made_up.molecules(ranks[name])) for name in ranks}
    assert "Holm-corrected among 2" in write_method_diffs(folders, tmp_path / "diffs")
    written = sorted(str(path.relative_to(tmp_path / "diffs")) for path in tmp_path.glob("diffs/*/*"))
    assert written == [f"base-vs-{name}/diff.{kind}" for name in ("good", "same") for kind in ("csv", "html", "json")]
    summary = json.loads((tmp_path / "diffs/base-vs-good/diff.json").read_text())
    assert (summary["delta"], summary["p_value"], summary["p_value_corrected"]) == (0.5, 2 / 64, 4 / 64)


def test_a_diffs_page_puts_moved_ranks_before_moved_probabilities(tmp_path):
    tables = {
        "old": made_up.molecules([1, 2, 4], answer_probability=[0.1, 0.4, 0.0]),
        "new": made_up.molecules([1, 1, 2], answer_probability=[0.9, 0.5, 0.5]),
    }
    write_method_diffs({name: made_up.write_folder(tmp_path / name, table) for name, table in tables.items()}, tmp_path)
    page = (tmp_path / "old-vs-new/diff.html").read_text(encoding="utf-8")
    assert json.loads(page.split('id="data">')[1].split("</script>")[0])["rows"]["molecule_id"] == ["m2", "m1", "m0"]


def test_method_diffs_without_answers(tmp_path):
    tables = {"a": made_up.molecules([1, 1]), "b": made_up.molecules([1, 2], route=["class2", "class1"])}
    folders = {name: made_up.write_folder(tmp_path / name, table, answers=False) for name, table in tables.items()}
    assert "1 of 2 first guesses and 1 routes changed" in write_method_diffs(folders, tmp_path)
    first_row = (tmp_path / "a-vs-b/diff.csv").read_text().splitlines()[1]
    assert first_row == f"m1,class2,class1,{made_up.distinct_answers(2)[1]},{made_up.SALICYLIC_ACID},True"


def test_search_comparison(tmp_path):
    write_search_comparison(tmp_path / "search.html", made_up.search_comparison())
    assert "telling the settings apart: map, on 100% of pairs" in (tmp_path / "search.html").read_text(encoding="utf-8")


def test_a_drawing_has_alternating_bonds_and_labels():
    positions, bonds, labels = depict("[O-]c1cc[nH]c1")
    assert len(positions) == 12
    assert sorted(bonds[2::3]) == [1, 1, 1, 1, 2, 2]
    assert labels == [[0, "O", 0, -1], [4, "N", 1, 0]]


@pytest.mark.parametrize("smiles", ["", "C1CC", "c1cccc1", "C" * 300, "C" * 100_000, "C1CC1" * 50], ids=len)
def test_what_cannot_be_drawn(smiles):
    assert depict(smiles) is None


def test_plot_geometry():
    labels = {"x_label": "x", "y_label": "y", "log_x": True}
    plot = line_plot("t", [Line("a", [1, 10, 50, 100], [0, 0.5, None, 1])], mark=("used", 10), **labels)
    middle = (LEFT + RIGHT) / 2
    assert [point[:2] for point in plot["lines"][0][1]] == [(LEFT, BOTTOM), (middle, (TOP + BOTTOM) / 2), (RIGHT, TOP)]
    assert plot["mark"] == ("used", middle)
    assert line_plot("t", [Line("a", [1], [None]), Line("b", [], [])], **labels) is None


def test_what_is_noted_alike_of_many_runs_is_said_once():
    notes = ["a: It leaks.", "b: It leaks.", "b: It is odd.", "c: d: It leaks.", "Pools differ."]
    assert merged_notes(notes, ["a", "b", "c: d"]) == [
        "b: It is odd.",
        "Pools differ.",
        "Each of a, b, c: d: It leaks.",
    ]


def test_the_checks_read_as_sentences_and_reuse_no_columns_name(report):
    table = made_up.molecules([1, 2], confidence=0.99, q_value=0.01)
    forecast = {"mrr": 0.7, "interval": [0.5, 0.9], "n": 2, "mix": [0.2, 0.7, 0.1], "passing": {"0.2": 2}}
    mismatch = [{"variable": "pool size", "matched": 0.1, "unmatched": 0.2, "levels": []}]
    page = report(table, {"forecast": forecast, "mismatch": mismatch})
    assert re.search(r"within its interval\.\s+At a false discovery rate of 20%", page)
    assert "<th>Known structures of its mass" in page
