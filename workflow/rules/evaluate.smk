# Evaluate: only these rules read the solution, and no rule of the stages before reads what they write.


use rule step as read_solution with:
    """Read the answers."""
    input:
        solution=made_by(USER),
        queries=made_by("read_queries"),
    output:
        folder("read_solution"),
    priority: 8
    group:
        "ranking"


use rule step as find_answers with:
    """Find the answers in the pools and sources."""
    input:
        answers=made_by("read_solution"),
        queries=made_by("read_queries"),
        pools=made_by("pool"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
    output:
        folder("find_answers"),
    group:
        "ranking"


use rule step as find_wide_answers with:
    """Find the answers in the wide pools and database."""
    input:
        answers=made_by("find_answers"),
        wide_pools=made_by("wide_pool"),
        wide_database=made_by("wide_database"),
    output:
        folder("find_wide_answers"),
    group:
        "ranking"


use rule step as audit with:
    """Look for leaks."""
    input:
        queries=made_by(*OWN_QUERIES),
        answers=made_by("find_answers"),
        pools=made_by("pool"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        edits=made_by("mine_edits", USER),
        training_structures=made_by("training_library", USER),
        frozen=made_by(USER),
    output:
        folder("audit"),
    group:
        "ranking"


use rule step as assess with:
    """Judge a built-in method."""
    input:
        queries=made_by(*OWN_QUERIES),
        answers=made_by(*ANSWERS),
        scored=made_by("score"),
        submitted=made_by("rank"),
        policy=made_by("tune", "adapt_model", USER),
        references=made_by("library_evidence"),
        edits=made_by("mine_edits", USER),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
    output:
        folder("assess"),
    group:
        "reports"


use rule step as assess_fit with:
    """Find each answer's rank under a further fit, or on the sealed keys."""
    input:
        queries=made_by(*OWN_SETS),
        answers=made_by(*ANSWERS, *PANEL_ANSWERS),
        scored=made_by("score"),
        submitted=made_by("rank"),
        policy=made_by("tune", "adapt_model", USER),
    output:
        folder("assess_fit"),
    group:
        "reports"


use rule step as assess_outside with:
    """Judge an outside ranking."""
    input:
        queries=made_by(*QUERY_SETS),
        answers=made_by("find_answers", "find_panel_answers"),
        ranking=made_by("rank_outside"),
    output:
        folder("assess_outside"),
    group:
        "reports"


use rule step as annotate with:
    """Gather each molecule's guesses, evidence and spectra."""
    input:
        queries=made_by(*OWN_SETS),
        ranking=made_by("rank", "rank_outside"),
        assessment=made_by("assess", "assess_panel", "assess_outside"),
        scored=made_by("score"),
        ranker=made_by("train_ranker", USER),
        evidence=made_by(*BUILT_IN_EVIDENCE),
        hits=made_by("search"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
    output:
        folder("annotate"),
    group:
        "reports"


use rule step as hash_input with:
    """Hash the input files."""
    input:
        files=made_by(USER),
    output:
        folder("hash_input"),
    group:
        "reports"


use rule step as report with:
    """Write the tables and the report."""
    input:
        queries=made_by(*QUERY_SETS),
        ranking=made_by("rank", "rank_outside"),
        details=made_by("annotate"),
        policy=made_by("tune", "adapt_model", USER),
        assessment=made_by("assess", "assess_panel", "assess_outside"),
        estimate=made_by("assess_panel", "assess_outside", USER),
        panel=made_by("panels", USER),
        audit=made_by("audit", "audit_panel"),
        panel_audit=made_by("audit_panel"),
        hashes=made_by("hash_input"),
        skipping=made_by(*OWN_SETS, "read_solution", "filter_library", "clean_library", *DATABASES, *POOLS),
        filtering=made_by("filter_library", "filter_queries", "group_features", "filter_panel"),
        further_fits=made_by("assess_fit"),
        scorer_files=made_by(USER),
    output:
        folder("report"),
    group:
        "reports"


use rule step as draw_sweep with:
    """Draw the scores of a sweep's methods against its settings."""
    input:
        results=made_by("report"),
        estimates=made_by("assess_panel", "assess_outside", USER),
    output:
        folder("draw_sweep"),
    group:
        "reports"


use rule step as diff with:
    """Compare the methods, and diff each against the first."""
    input:
        results=made_by("report"),
        sweeps=made_by("draw_sweep"),
    output:
        folder("diff"),
    group:
        "reports"


use rule step as write_panel with:
    """Write the reported panel in the contest's files."""
    input:
        panel=made_by("panels"),
        library=made_by(USER),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
    output:
        folder("write_panel"),


use rule step as compare_searches with:
    """Find which measures tell search settings apart."""
    input:
        queries=made_by(*OWN_SETS),
        scored=made_by("score"),
        references=made_by("library_evidence"),
        answers=made_by("find_answers", "find_panel_answers"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
    output:
        folder("compare_searches"),
