import json
import shutil
from xml.etree import ElementTree

import made_up_results as made_up
import pandas as pd
import pytest
from made_up_results import HOSTILE

import casmi_eval
from casmi_eval.assessment.labels_to_check import COLUMNS as LABEL_COLUMNS
from casmi_eval.assessment.summary import summarise
from casmi_eval.cli.main import main
from casmi_eval.io.files.spreadsheet import read_spreadsheet
from casmi_eval.report import compared_rows
from casmi_eval.report.comparisons import write_method_diffs, write_method_leaderboard
from casmi_eval.report.result.page import write_report
from casmi_eval.report.searches.page import write_search_comparison
from casmi_eval.results.details import Details
from casmi_eval.results.folders import load_result, read_findings

MARKUP = "</script>" + HOSTILE[1]


def hostile_molecules(seed=0):
    table = made_up.varied_molecules(120, seed)
    table.loc[: len(HOSTILE) - 1, "molecule_id"] = HOSTILE
    table.loc[110:, "answer_smiles"] = table.at[110, "answer_smiles"]  # Shared answers widen the tables.
    table.loc[0, ["instrument", "adduct", "fallback"]] = MARKUP
    return table


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path, table = tmp_path_factory.mktemp("report") / "report.html", hostile_molecules()
    details = made_up.details(table, MARKUP)
    details["m77"]["guesses"][0]["name"] = "Guaranine"
    details["NA"] = {"guesses": [{"smiles": MARKUP}]}
    write_report(
        path,
        molecules=table,
        metrics=summarise(table, k=25, threshold=0.6),
        run=made_up.run(method=MARKUP, config={MARKUP: MARKUP}),
        findings=made_up.findings(MARKUP, HOSTILE[0]),
        details=details,
    )
    return path


def column(page, title):
    position = page.locator("#table > thead th").all_text_contents().index(title) + 1
    return page.locator(f".row > td:nth-child({position})").all_text_contents()


def show_all(page):
    while page.locator("#more").is_visible():
        page.click("#more")


def n_found(page):
    return int(page.inner_text("output").split()[0])


def test_hostile_text_stays_text(visit, report):
    page = visit(report)
    assert column(page, "Molecule")[: len(HOSTILE)] == HOSTILE
    assert f"Method {MARKUP}" in page.inner_text("#top .facts")
    for index in range(len(HOSTILE)):
        page.locator(".row").nth(index).click()
    assert MARKUP in page.locator(".opened").first.text_content()
    assert "cannot be drawn" in page.locator(".opened").last.text_content()


def test_sorting_puts_missing_ranks_last(visit, report):
    page = visit(report)
    ranks = sorted(hostile_molecules()["rank"].dropna())
    missing = ["\N{EN DASH}"] * (120 - len(ranks))
    for order in (ranks, ranks[::-1]):
        page.get_by_role("button", name="Rank").click()
        show_all(page)
        assert column(page, "Rank") == [*map(str, order), *missing]


def test_filters_search_and_links(visit, report):
    page, table = visit(report), hostile_molecules()
    page.get_by_label("Class", exact=True).select_option("1")
    page.get_by_label("Route", exact=True).select_option("candidate ranking")
    assert column(page, "Molecule") == list(table.query("novelty_class == 1 and route == 'class2'")["molecule_id"])
    page.click("#costliest >> text=Not in database")
    show_all(page)
    assert column(page, "Molecule") == list(table.query("category == 'not_in_database'")["molecule_id"])
    page.get_by_role("link", name="1 of 120 molecules").click()
    assert column(page, "Molecule") == HOSTILE[:1]
    page.get_by_title("Remove this filter").click()
    page.get_by_label("Search").fill("guaranINE")
    assert column(page, "Molecule") == ["m77"]
    assert page.locator("output").text_content() == "1 of 120 molecules"


def test_a_row_opens_to_structures_evidence_and_spectra(visit, report):
    page = visit(report)
    page.locator(".row").first.press("Enter")
    opened = page.locator(".opened")
    assert opened.locator("svg.structure").count() == 3  # two guesses, of which one is the answer, and the reference
    assert sorted(opened.locator("svg.structure").first.locator("text").all_text_contents()) == list("NNNNOO")
    assert opened.locator(".evidence").first.locator("td").all_text_contents()[:2] == ["library similarity", "0.900"]
    assert [opened.locator(f".peak.c{colour}").count() for colour in (0, 1, 2)] == [1, 2, 2]  # alone, shared, shifted
    page.locator(".row").first.click()
    assert opened.count() == 0


@pytest.mark.parametrize("answers", [True, False])
def test_the_diff_page(visit, tmp_path, answers):
    old, new = hostile_molecules(0), hostile_molecules(1)
    folders = {
        name: made_up.write_folder(tmp_path / name, table, answers=answers, config={"note": name + MARKUP})
        for name, table in (("old", old), ("new", new))
    }
    write_method_diffs(folders, tmp_path)
    page = visit(tmp_path / "old-vs-new/diff.html")
    assert page.locator("#verdict").count() == answers
    assert "new" + MARKUP in page.locator("#changes").text_content()
    page.get_by_label("Search").fill("<script>")
    assert column(page, "Molecule") == HOSTILE[:1]
    page.locator(".row").click()
    assert page.locator(".opened .card").count() == 2 + answers
    assert page.locator(".opened svg.structure").get_attribute("aria-label") == made_up.CAFFEINE  # It is drawn once.
    page.get_by_role("link", name="First places lost" if answers else "First guesses changed").click()
    show_all(page)
    was_first, is_first = old["reciprocal_rank"] == 1, new["reciprocal_rank"] == 1
    expected = was_first & ~is_first if answers else was_first != is_first
    assert set(column(page, "Molecule")) == set(old["molecule_id"][expected])


def test_the_search_page(visit, tmp_path):
    write_search_comparison(tmp_path / "search.html", made_up.search_comparison(MARKUP))
    assert MARKUP in visit(tmp_path / "search.html").locator("th").all_text_contents()


def test_the_leaderboard_narrows_its_molecules_and_saves_a_figure(visit, tmp_path):
    names = [MARKUP, "second", "third"]
    folders = {
        name: made_up.write_folder(tmp_path / str(seed), hostile_molecules(seed)) for seed, name in enumerate(names)
    }
    write_method_leaderboard(folders, tmp_path)
    never_solved = json.loads((tmp_path / "compare.json").read_text())["never_solved"]
    page = visit(tmp_path / "compare.html")
    assert MARKUP in page.inner_text("#leaderboard")
    page.click("text=Show them")
    show_all(page)
    assert column(page, "Molecule") == never_solved
    page.click("#table .row")
    assert page.locator(".opened .card").count() == 4
    assert page.locator(".opened svg.structure").count() == 2  # the answer, and the guess that all runs share
    with page.expect_download() as download:
        page.click("text=Save as SVG")
    assert "second" in "".join(ElementTree.parse(download.value.path()).getroot().itertext())


def test_an_evaluation_narrows_to_its_positional_isomers(visit, tmp_path):
    solution = pd.DataFrame({"molecule_id": HOSTILE[:2], "smiles": "CCCO"})
    casmi_eval.evaluate(solution.assign(smiles=["CC(C)O;CCCO", "COCC;CCCO"]), solution).write_report(
        tmp_path / "a.html"
    )
    page = visit(tmp_path / "a.html")
    page.click("#failures >> text=Positional")
    assert column(page, "Molecule") == HOSTILE[:1]
    page.click("#table .row")
    assert "Tanimoto@10 1.00" in page.inner_text(".opened")
    assert "MCES" not in page.text_content("main")


@pytest.fixture(scope="module")
def diff_page(tmp_path_factory):
    out = tmp_path_factory.mktemp("diff")
    folders = {name: made_up.write_folder(out / name, hostile_molecules(seed)) for seed, name in enumerate("ab")}
    write_method_diffs(folders, out)
    return out / "a-vs-b/diff.html"


@pytest.mark.parametrize("kind", ["report", "diff_page"])
def test_the_address_keeps_the_state_through_a_reload_and_the_back_button(visit, request, kind):
    page = visit(request.getfixturevalue(kind))
    page.set_viewport_size({"width": 380, "height": 800})
    unsorted = column(page, "Molecule")
    page.get_by_role("button", name="Rank").first.press("Enter")
    page.get_by_label("Class", exact=True).select_option("1")
    page.locator(".row").nth(1).press("Space")
    shown = column(page, "Molecule")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.locator("nav a").last.click()
    page.reload()
    assert column(page, "Molecule") == shown
    assert page.locator('.row[aria-expanded="true"] td').first.text_content() == shown[1]
    for _ in range(2):
        page.go_back()
    assert (column(page, "Molecule"), page.locator(".opened").count()) == (shown, 0)
    for _ in range(2):
        page.go_back()
    assert column(page, "Molecule") == unsorted


@pytest.mark.parametrize("kind", ["report", "diff_page"])
def test_the_filtered_rows_download_as_text(visit, request, kind):
    page = visit(request.getfixturevalue(kind))
    page.get_by_label("Search").fill("=1+1")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").press("Enter")
    ids = read_spreadsheet(download.value.path(), ["molecule_id"])["molecule_id"].tolist()
    assert ids == [name for name in HOSTILE if "=1+1" in name] == column(page, "Molecule")
    assert "\"'=1+1" in download.value.path().read_text()


def test_a_tautomer_reads_as_correct_and_a_proposal_shows_its_edit(visit, tmp_path):
    ketone, enol, parent = "CC(=O)Cc1ccccc1", "CC(O)=Cc1ccccc1", "Cc1ccc(CC=O)cc1"
    proposal = {"smiles": "c1cc(CC=O)c(O)cc1C", "rank": 2, "origin": "generated", "parent_smiles": parent, "edit": "+O"}
    table, right = made_up.molecules([1]).assign(answer_smiles=ketone), {"smiles": enol, "rank": 1}
    details = {table["molecule_id"][0]: {"answer": right, "guesses": [right, proposal]}}
    metrics = summarise(table, k=25, threshold=0.6)
    write_report(tmp_path / "a.html", molecules=table, metrics=metrics, run=made_up.run(), findings={}, details=details)
    page = visit(tmp_path / "a.html")
    page.click(".row")
    assert "Correct. Guess 1 is drawn differently from the answer" in page.inner_text(".opened")
    assert "Guess 2 proposal" in page.inner_text(".opened")
    marked = page.locator(".parent .marked")
    assert marked.count() == 1
    assert marked.get_attribute("data-atom") in ("3", "8")  # beside the side chain


def test_class_3_is_split_by_what_became_of_the_answer(visit, tmp_path):
    table = made_up.molecules([1, 2, None, None, 2], novelty_class=[3, 3, 3, 3, 2], known_rank=[None] * 4 + [1])
    table.loc[2:3, "category"] = ["edit_not_made", "no_seed_in_reach"]
    metrics = summarise(table.astype({"known_rank": "Int64"}), k=25, threshold=0.6)
    write_report(tmp_path / "a.html", molecules=table, metrics=metrics, run=made_up.run(), findings={}, details={})
    page = visit(tmp_path / "a.html")
    page.click("#generation summary")
    rows = [row.split("\t") for row in page.locator("#generation tr").all_inner_texts()]
    cells = {label: figures for label, *figures in rows}
    assert cells["Class 2"] == ["1", "0.500", "1.000", "\N{MINUS SIGN}0.500"]
    assert (cells["Outranked"], cells["Edit not made"]) == (["1", "0.125"], ["1", "0.250"])
    page.click("#class3 >> text=Outranked")
    assert column(page, "Molecule") == ["m1"]


def test_without_answers_the_table_has_the_queries_and_show_writes_one(visit, result_of, tmp_path):
    folder = result_of(solution=None)
    queries = read_spreadsheet(folder / "annotations.csv", ["molecule_id"]).set_index("molecule_id")
    page = visit(folder / "report.html")
    page.click("#more")
    ids = column(page, "Molecule")
    assert sorted(ids) == sorted(queries.index)
    assert queries.loc[ids, "confidence"].dropna().is_monotonic_decreasing
    assert page.locator("nav a").all_text_contents() == ["Forecast", "Molecules", "Panel", "The run"]
    assert "Recall" not in page.inner_text("#top")
    assert "depend on its batch" in page.text_content("#top .explanation")
    assert "An estimate, not your queries' score" in page.inner_text("#panel")
    assert page.locator("#panel a[data-tag]").count() == 0
    passing = page.locator("#trusted a").last
    passing.press("Enter")
    assert n_found(page) == int(passing.text_content().split()[0]) == (queries["q_value"] <= 0.2).sum()
    page.get_by_role("button", name="Clear filters").click()
    page.locator(".row").first.click()
    in_the_report = page.inner_text(".opened .structures")
    assert main(["show", str(folder), ids[0], "--html", str(tmp_path / "a.html")]) == 0
    alone = page.context.browser.new_page()
    alone.goto((tmp_path / "a.html").as_uri())
    assert alone.inner_text(".structures") == in_the_report
    alone.close()


def test_a_runs_report_leads_with_its_real_score_and_fits_a_phone(visit, result_of):
    page = visit(result_of() / "report.html")
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.locator("nav a").all_text_contents() == ["Score", "Molecules", "Failures", "Checks", "The run"]
    assert page.inner_text("h1") == "60 molecules of the built-in example"
    mrr = json.loads((result_of() / "metrics.json").read_text())["mrr"]
    assert page.locator(".lead b").all_text_contents() == [f"{mrr:.3f}"]
    assert "forecast" not in page.text_content("#top").lower()
    page.locator(".row").first.press("Enter")
    peak = page.locator(".peak-list tr", has_text="cut").last
    peak.locator("button").press("Enter")
    assert page.inner_text(".fragment b") == peak.locator("td").nth(2).text_content()
    assert page.locator(".fragment .marked").count() > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_label_to_check_is_drawn_and_opens_its_molecule_through_any_filter(visit, tmp_path):
    table, path = hostile_molecules(), tmp_path / "report.html"
    ids = [*HOSTILE, "m119"]
    texts = dict.fromkeys(("reason", "guess_name", "answer_smiles", "guess_library_accession"), MARKUP)
    facts = {"confidence": 0.5, "confidence_with_isomers": 0.9, "evidence_favours": "guess", "guess_formula": "C2H6O"}
    labels = pd.DataFrame({"molecule_id": ids, "guess_smiles": "OCC", **facts, **texts}).reindex(columns=LABEL_COLUMNS)
    metrics = summarise(table, k=25, threshold=0.6)
    write_report(path, molecules=table, metrics=metrics, run=made_up.run(), findings={}, details={}, labels=labels)
    page = visit(path)
    assert page.locator("#labels svg.structure").count() == len(ids)
    for summary in page.locator("#labels summary").all():
        summary.click()
    for link, molecule_id in zip(page.locator("#labels [data-molecule]").all(), ids, strict=True):
        page.fill("#controls input", "matches nothing")
        link.click()
        opened = page.locator('#table [aria-expanded="true"]:focus')
        assert opened.locator("td").first.text_content() == molecule_id
        assert 0 <= opened.bounding_box()["y"] < page.viewport_size["height"]


def is_on_screen(page, molecule_id):
    row = page.locator('#table [aria-expanded="true"]:focus')
    return row.locator("td").first.text_content() == molecule_id and 0 <= row.bounding_box()["y"] < 600


@pytest.fixture(scope="module")
def ten_runs(tmp_path_factory):
    out = tmp_path_factory.mktemp("ten")
    names = [f"a_method_with_a_rather_long_name_{seed}" for seed in range(10)]
    tables = [*map(hostile_molecules, range(9)), hostile_molecules().assign(rank=None, reciprocal_rank=0.0)]
    write_method_leaderboard(
        {name: made_up.write_folder(out / name, table) for name, table in zip(names, tables, strict=True)}, out
    )
    return out / "compare.html"


@pytest.mark.parametrize("kind", ["report", "diff_page", "ten_runs"])
def test_a_copied_link_lands_on_its_molecule_past_show_more(visit, request, kind):
    page = visit(request.getfixturevalue(kind))
    page.evaluate("navigator.clipboard.writeText = async (text) => { window.copied = text; }; 0")
    show_all(page)
    molecule_id = column(page, "Molecule")[100]
    page.locator(".row .copy").nth(100).click()
    link = page.evaluate("window.copied")
    assert page.locator(".opened").count() == 0
    page.get_by_label("Search").fill("matches nothing")
    page.goto(link)  # as when it is pasted: the page is not loaded anew
    assert page.evaluate("window.copied") == link and is_on_screen(page, molecule_id)
    page.evaluate("scrollTo(0, 0)")
    page.reload()
    assert is_on_screen(page, molecule_id)
    assert "80 more in between" in page.inner_text("#table")
    page.goto(link + "x")
    assert page.inner_text("#unknown-molecule").endswith(f"{molecule_id}x.")


@pytest.mark.parametrize("kind", ["report", "diff_page", "ten_runs"])
def test_no_table_is_cut_off_at_1280_pixels(visit, request, kind):
    page = visit(request.getfixturevalue(kind))
    page.set_viewport_size({"width": 1265, "height": 800})  # less a scroll bar
    page.evaluate("document.querySelectorAll('details').forEach((fold) => { fold.open = true; })")
    show_all(page)
    widest = "Math.max(...[...document.querySelectorAll('table')].map((table) => table.getBoundingClientRect().right))"
    assert page.evaluate(widest) <= 1265 - 24


@pytest.mark.parametrize("kind", ["report", "ten_runs"])
def test_the_headings_stay_in_view_and_leave_a_linked_row_free(visit, request, kind):
    page = visit(request.getfixturevalue(kind))
    show_all(page)
    page.locator(".row").nth(60).click()
    page.reload()
    menu, headings, row = (page.locator(each).bounding_box() for each in ("nav", "#table > thead", ".row:focus"))
    assert headings["y"] == pytest.approx(menu["height"], abs=1)
    assert headings["y"] + headings["height"] <= row["y"] < 400


def test_a_row_shows_its_compound_and_search_finds_it(visit, result_of):
    page, table = visit(result_of() / "report.html"), read_spreadsheet(result_of() / "annotations.csv", ["molecule_id"])
    wanted = table.dropna(subset="name").iloc[-1]
    for typed in (
        wanted["name"].upper(),
        wanted["formula"],
        f"{wanted['precursor_mz']:.2f}",
        f"{wanted['precursor_mz'] + 0.001:.4f}",
    ):
        page.get_by_label("Search").fill(typed)
        assert wanted["molecule_id"] in column(page, "Molecule") and n_found(page) < 15
    row = page.locator(".row").nth(column(page, "Molecule").index(wanted["molecule_id"]))
    assert all(
        text in row.text_content() for text in (wanted["name"], wanted["formula"], f"{wanted['precursor_mz']:.4f}")
    )
    row.scroll_into_view_if_needed()
    assert row.locator("svg.structure").first.get_attribute("aria-label") == wanted["smiles"]
    page.get_by_label("Class", exact=True).select_option("3")
    page.get_by_role("button", name="Clear filters").click()
    assert n_found(page) == len(table)
    assert "class2" not in page.inner_text("main") and "class1" not in page.inner_text("main")


def test_a_filter_and_a_link_give_as_many_rows_as_their_slice(visit, result_of, tmp_path):
    folder = shutil.copytree(result_of(), tmp_path / "result")
    result, details = load_result(folder), Details.of_result(folder)
    details.annotations["adduct"] = "[M+K]+"  # No spectrum states the guesses' adduct.
    path, findings = tmp_path / "report.html", read_findings(folder)
    write_report(
        path, molecules=result.molecules, metrics=result.metrics, run=result.run, findings=findings, details=details
    )
    page = visit(path)
    for adduct, scores in result.metrics["by_slice"]["adduct"].items():
        page.get_by_label("Stated adduct").select_option(adduct)
        assert n_found(page) == scores["n"]
    page.click("#slices summary")
    for row in page.locator("#slices .group tr").all():
        row.locator("a").dispatch_event("click")
        assert n_found(page) == int(row.locator("td").nth(1).text_content().split()[0])


def test_a_costly_failure_is_drawn_and_opens(visit, report):
    page, table = visit(report), hostile_molecules()
    wrong = table[table["category"] == summarise(table, k=25, threshold=None)["lost_by_category"][0]["category"]]
    assert page.locator("#costliest .failure > div").first.get_attribute("title").startswith("The ")
    example = page.locator("#costliest .example").first
    assert example.locator("svg.structure").count() == 2
    example.click()
    assert is_on_screen(page, wrong.loc[wrong["confidence"].idxmax(), "molecule_id"])


def test_a_diffs_slices_open(visit, diff_page):
    page = visit(diff_page)
    assert "Does it rest on a few molecules?" in page.inner_text("#score")
    rows = page.locator("#slices .group tr").all()
    assert any("candidate ranking" in row.text_content() for row in rows)
    for row in rows:
        row.locator("a").dispatch_event("click")
        assert n_found(page) == int(row.locator("td").nth(1).text_content().split()[0])
        assert ("too few" in row.text_content()) == (n_found(page) < 10)


def test_a_row_past_the_limit_says_how_to_get_its_evidence(visit, result_of, tmp_path, monkeypatch):
    monkeypatch.setattr(compared_rows, "MOST_DETAILED", 2)
    write_method_diffs({"a": result_of(), "b": result_of()}, tmp_path)
    page = visit(tmp_path / "a-vs-b/diff.html")
    for place in (0, 1):
        page.locator(".row").nth(place).click()
    whole, cut = page.locator(".opened").all_inner_texts()
    assert "The evidence in Old" in whole and "To stay small" not in whole
    assert cut.strip().endswith(f"casmi-eval show RESULT {column(page, 'Molecule')[1]}")
    assert page.locator(".card.answer sub").count() > 1


@pytest.mark.parametrize("kind", ["report", "diff"])
def test_search_finds_the_mz_of_a_molecules_other_ion(visit, result_of, tmp_path, kind):
    spectra = pd.read_parquet(result_of() / "details/peaks.parquet")
    shown = spectra["molecule_id"].map(
        Details.of_result(result_of()).annotations.set_index("molecule_id")["precursor_mz"]
    )
    other = spectra[(spectra["precursor_mz"] - shown).abs() > 1].iloc[0]
    if kind == "diff":
        write_method_diffs({"a": result_of(), "b": result_of()}, tmp_path)
    page = visit(tmp_path / "a-vs-b/diff.html" if kind == "diff" else result_of() / "report.html")
    page.get_by_label("Search").fill(f"{other['precursor_mz']:.3f}")
    assert other["molecule_id"] in column(page, "Molecule")


def test_ten_runs_get_a_matrix_and_their_download_has_the_structures(visit, ten_runs):
    page, board = visit(ten_runs), json.loads(ten_runs.with_suffix(".json").read_text())
    assert page.locator("#matrix button").count() == 90
    shown = page.locator("#pair-list [data-pair]:visible")
    assert shown.get_attribute("data-pair") == str(board["verdict_pair"])
    cell, pair = page.locator("#matrix tr").last.locator("button").first, board["pairs"][8]
    assert (cell.text_content(), cell.get_attribute("class")) == (f"\N{MINUS SIGN}{pair['delta']:.3f}", "bad")
    cell.click()
    assert shown.locator("td").all_text_contents()[:2] == [pair["first"], pair["second"]]
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    saved = read_spreadsheet(download.value.path(), ["molecule_id"]).set_index("molecule_id")
    given = hostile_molecules(3).set_index("molecule_id").loc[saved.index]
    assert saved["top_smiles: a_method_with_a_rather_long_name_3"].tolist() == given["top_smiles"].tolist()
    assert saved["answer_smiles"].tolist() == given["answer_smiles"].tolist()
