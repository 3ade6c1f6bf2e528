"""Other tools' results. The files follow each tool's layout, with made-up values."""

import shutil

import pytest

from casmi_eval.contest.ranked_guesses import read_ranked
from casmi_eval.io.rankings.candidates import read_candidates, read_scores
from casmi_eval.io.schema import TOOL_NOTE
from casmi_eval.support.errors import InputError

ETHANOL_INCHI = "InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3"
METFRAG = "Score,SMILES,Identifier,FragmenterScore\n"
GNPS = "#Scan#\tSpectrumFile\tCompound_Name\tMQScore\tSmiles\tINCHI\n"
MS2QUERY = "query_spectrum_nr,ms2query_model_prediction,smiles,feature_id\n"
SIRIUS_5 = "confidenceRank\tCSI:FingerIDScore\tsmiles\tid\tfeatureId\n"
SIRIUS_6 = "structurePerIdRank\tCSI:FingerIDScore\tsmiles\talignedFeatureId\tmappingFeatureId\n"
SIRIUS_FEATURE = "structureRankPerFormula\tformulaRank\tCSI:FingerIDScore\tsmiles\n"
MZTAB = """MTD\tmzTab-version\t2.0.0-M
MTD\tsoftware[1]\t[, , {software}, 1]

SMH\tSML_ID\tSMF_ID_REFS\tsmiles\tinchi
SML\t1\t1\tCCO\tnull
SML\t2\tnull\tCCN|CNC\tnull
SML\t3\tnull\tnull\tnull

SFH\tSMF_ID\tSME_ID_REFS
SMF\t1\t1|2|3|4

SEH\tSME_ID\tevidence_input_id\tsmiles\trank
SME\t1\t0_input_11:47.05\tnull\t1
SME\t2\t0_input_11:C2H6O\tCCC\t3
SME\t3\t0_input_11:C2H6O\tCOC\t2
SME\t4\t0_input_11:C2H6O\tCCO\t1
"""


@pytest.fixture
def save(tmp_path):
    def save(files):
        """One text as a file, or texts by name as a folder."""
        for name, text in ({"result.txt": files} if isinstance(files, str) else files).items():
            (tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "out" / name).write_text(text)
        return tmp_path / "out" / ("result.txt" if isinstance(files, str) else "")

    return save


def read(path, *known_ids):
    return read_ranked(path, 25, "ranking", known_ids=known_ids)


def test_a_sirius_project_is_read_at_its_greatest_depth(save):
    candidates = SIRIUS_FEATURE + "1\t1\t-50\tCCO\n2\t1\t-90\tCCC\n1\t2\t-20\tCOC\n"
    project = {
        "0_my_input_FEATURE_11/structure_candidates.tsv": candidates,
        "0_my_input_FEATURE_11/formula_candidates.tsv": "rank\tmolecularFormula\tSiriusScore\n1\tC2H6O\t3\n",
        "compound_identifications.tsv": SIRIUS_5 + "1\t-20\tCOC\t0_my_input_FEATURE_11\tN/A\n",
        "report.mztab": MZTAB.format(software="SIRIUS"),
    }
    run = read(save(project))
    assert run.guesses == {"11": ["COC", "CCO", "CCC"]}
    assert "passed over" in run.warnings[0] and ": 3," in run.warnings[0]
    assert list(read(save(project), "FEATURE_11").guesses) == ["FEATURE_11"]


def test_the_index_of_a_sirius_feature_is_never_its_id(save):
    path = save(SIRIUS_5 + "1\t-9\tCCO\t1_input_7\tN/A\n2\t-3\tCCN\t2_input_1\tN/A\n")
    assert read(path, "1", "2").guesses == {"7": ["CCO"], "1": ["CCN"]}
    unnamed = save(SIRIUS_5 + "1\t-9\tCCO\t1_input_x\tN/A\n2\t-3\tCCN\t2_input_x\tN/A\n")
    assert set(read(unnamed, "1", "2").guesses) == {"1_input_x", "2_input_x"}


def test_of_sirius_summaries_the_fullest_database_search_is_read(save):
    top = SIRIUS_6 + "1\t-9\tCCO\t710000000000000011\t11\n"
    folder = {
        "structure_identifications.tsv": top,
        "structure_identifications_all.tsv": top + "2\t-19\tCOC\t710000000000000011\t11\n",
        "denovo_structure_identifications_all.tsv": "CSI:FingerIDScore\tModelScore\tsmiles\tmappingFeatureId\n"
        + "".join(f"-{n}\t0\t{'C' * n}\t11\n" for n in range(1, 5)),
    }
    path = save(folder)
    assert read(path).guesses == {"11": ["CCO", "COC"]}
    assert read(path / "denovo_structure_identifications_all.tsv").guesses == {"11": ["C", "CC", "CCC", "CCCC"]}
    assert list(read(path, "710000000000000011").guesses) == ["710000000000000011"]


@pytest.mark.parametrize("pattern", ["{}.csv", "{}/out.csv", "{}_metfrag_result.csv", "query_{}.csv", "results{}.csv"])
def test_a_file_or_its_folder_names_its_query(save, pattern):
    folder = save({pattern.format(11): METFRAG + "1,CCO,7,5\n", pattern.format(12): METFRAG + "1,CCN,7,5\n"})
    archive = shutil.make_archive(str(folder), "zip", folder)
    for path in (folder, archive):
        run = read(path, "11", "12")
        assert run.guesses == {"11": ["CCO"], "12": ["CCN"]}
        assert bool(run.warnings) == (pattern not in ("{}.csv", "{}/out.csv"))


def test_metfrag_in_galaxy_names_the_spectrum_and_counts_a_structure_once(save):
    rows = "a\t5_result\tx\t3\tCS(=O)C\t2\na\t5_result\ty\t3\tCS(C)=O\t1.5\na\t5_result\tz\t3\tCCO\t1\n"
    path = save("name\tsample_name\tName\tFragmenterScore\tSMILES\tScore\n" + rows)
    run = read(path)
    assert run.guesses == {"a": ["CS(=O)C", "CCO"]}
    assert "repeat a structure" in run.warnings[0]
    assert list(read(path, "5_result").guesses) == ["5_result"]


def test_cfmid_parts_are_ordered_by_score_and_stereoisomers_are_one_guess(save):
    lines = f"1 0.5 a C[C@H](N)O\n2 0.5 b C[C@@H](N)O\n3 1e-05 c CC\n1 0.75 d {ETHANOL_INCHI}\n2 -nan e C\n"
    run = read(save({"11.txt": lines}))
    assert run.guesses == {"11": ["CCO", "C[C@@H](N)O", "CC", "C"]}
    assert "without a score, which rank last: 1" in run.warnings[1]


@pytest.mark.parametrize("suffix", ["", " {}", ".{}"])
def test_msfinder_ranks_in_columns(save, suffix):
    ranks = [f"Structure rank {n}\tTotal score{suffix.format(n)}\tSMILES{suffix.format(n)}\t" for n in (1, 2)]
    rows = "f1\t11\tx\t7,5\tCCO\ty\t6,25\tCOC\t\nf2\t12\tx\t5\tCCN\t\t\t\t\nf3\t13\t\t\t\t\t\t\t\n"
    path = save("File name\tTitle\t" + "".join(ranks) + "\n" + rows)
    assert read(path).guesses == {"f1": ["CCO", "COC"], "f2": ["CCN"]}
    assert read(path, "11", "12").scores["11"].tolist() == [7.5, 6.25]


def test_tabs_with_every_field_quoted(save):
    rows = [["File name", "Structure rank 1", "Total score", "SMILES", ""], ["11", "x", "7.5", "CCO", ""]]
    text = "".join("\t".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    assert read(save(text)).guesses == {"11": ["CCO"]}


def test_msfinder_file_of_one_query(save):
    header = "File path: D:\\11.msp\nFile name: 11\nTitle: x\nRank\tTitle\tScore\tResources\tOntology\tSMILES\n"
    folder = {
        "Structure result-11-2094.txt": header + "1\tethanol\t7\t\t\tCCO\n2\tether\t6\t\t\tCOC\n",
        "Formula result-11-2094.txt": "Rank\tFormula\tMass\tMass error\tScore\tResources\n1\tC2H6O\t46\t0\t3\t\n",
    }
    assert read(save(folder)).guesses == {"11": ["CCO", "COC"]}


def test_a_gnps_hit_without_a_structure_keeps_its_rank(save):
    rows = f'1\ta.mgf\t"odd" name\t0.9\tN/A\t \n1\ta.mgf\tx\t0.8\t \t"{ETHANOL_INCHI}"\n'
    run = read(save(GNPS + rows))
    assert run.guesses == {"1": ["?", "CCO"]}
    assert "without a readable structure" in run.warnings[0] and "line 2" in run.warnings[0]


def test_gnps_scans_of_two_files_are_two_queries(save):
    path = save(GNPS + "1\tspec/a.mgf\tx\t0.9\tCCO\t\n1\tspec/b.mgf\tx\t0.8\tCCN\t\n")
    assert read(path, "a", "b").guesses == {"a": ["CCO"], "b": ["CCN"]}
    with pytest.raises(InputError, match="two queries with the id '1'"):
        read(path, "1")


def test_ms2query_positions_serve_only_without_ids(save):
    assert read(save(MS2QUERY + "1,0.9,CCO,2\n2,0.8,CCN,9\n"), "1", "2").guesses == {"2": ["CCO"], "9": ["CCN"]}
    run = read(save(MS2QUERY + "1,0.9,CCO,\n2,0.8,CCN,\n"))
    assert run.guesses == {"1": ["CCO"], "2": ["CCN"]}
    assert "position" in run.warnings[0]


def test_mztab_evidence_follows_its_ranks_and_alternatives_tie(save):
    run = read(save(MZTAB.format(software="Other")))
    assert run.guesses["1"] == ["CCO", "COC", "CCC"]
    assert sorted(run.guesses["2"]) == ["CCN", "CNC"] and len(set(run.scores["2"])) == 1
    of_sirius = MZTAB.format(software="SIRIUS").replace("CCN|CNC", "null")
    assert read(save(of_sirius)).guesses == {"11": ["CCO", "COC", "CCC"]}


def test_tautomers_of_one_inchi_are_one_guess(save):
    path = save({"11.csv": METFRAG + "3,Oc1ccccn1,1,5\n2,O=c1cccc[nH]1,2,5\n1,OC1CCCCN1,3,5\n"})
    assert read(path).guesses == {"11": ["Oc1ccccn1", "OC1CCCCN1"]}


def test_the_order_of_rows_never_breaks_a_tie(save):
    rows = [f"1,{'C' * n},{n},5\n" for n in range(1, 9)]
    assert read(save(METFRAG + "".join(rows))).guesses == read(save(METFRAG + "".join(rows[::-1]))).guesses


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("formulaRank\tmolecularFormula\tSiriusScore\n1\tC2H6O\t3\n", "no structures, only formulas"),
        ("File name\tFormula rank 1\tFormula score\na\tC2H6O\t3\n", "no structures, only formulas"),
        ("query_spectrum_nr,ms2query_model_prediction,inchikey\n1,0.5,X\n", "no column of SMILES or InChI"),
        (METFRAG, "holds no structures"),
        (METFRAG + "high,CCO,7,5\n", "line 2: the score 'high' is not a number"),
        (MS2QUERY + "1,0.9,CCO,11\n2,0.8,CCN,\n", "line 3: the query has no id in column feature_id"),
        ("1 0.5 a CCO\n2 0.4 b\n", "line 2 is not CFM-ID's"),
        (MZTAB.format(software="Other").replace("1|2|3|4", "1|5"), "refers to the row '5'"),
        ({"11.csv": METFRAG + "1,CCO,7,5\n", "12.txt": "1 0.5 a CCO\n"}, "results of MetFrag .* and CFM-ID"),
        ({"a.txt": "notes\n", "b.txt": "more notes\n"}, "none is a result of SIRIUS"),
    ],
)
def test_what_cannot_be_read_is_named(save, files, message):
    with pytest.raises(InputError, match=message):
        read(save(files))


def test_a_table_with_our_own_columns_is_ranked_by_them(save):
    path = save("molecule_id,smiles,CSI:FingerIDScore,score\na,CCO,-1,0\na,COC,-9,1\n")
    assert read(path).guesses == {"a": ["COC", "CCO"]}


def test_a_method_takes_a_tool_s_results_as_scores_and_candidates(save):
    path = save({"11.csv": METFRAG + "1,CCO,DB7,5\nNaN,COC,DB8,0\n0.5,NA,DB9,1\n"})
    (scores, warnings), skipped = read_scores(path), []
    assert scores["smiles"].tolist() == ["CCO", "?", "COC"]
    [table] = read_candidates(path, on_skip=skipped.append, numeric_columns=["score"])
    assert table.select(["molecule_id", "smiles", "database_id", "score"]).to_pydict() == {
        "molecule_id": ["11", "11"],
        "smiles": ["CCO", "COC"],
        "database_id": ["DB7", "DB8"],
        "score": [1.0, None],
    }
    assert len(warnings) == 2
    assert [record.cause for record in skipped] == [TOOL_NOTE, TOOL_NOTE, "no structure"]
