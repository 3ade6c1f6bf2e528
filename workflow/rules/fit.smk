# Fit: all that is learned or tuned, from the library alone. A frozen `model` takes the place of this stage.
#
# A panel is a set of queries held out from the library. It runs through the rules of predict.smk, as real queries do.


use rule step as train_fingerprint with:
    """Train the spectrum-to-fingerprint networks."""
    input:
        catalog=made_by("catalog"),
        index=made_by("index"),
        folds=made_by("folds"),
    output:
        folder("train_fingerprint"),
    priority: 3


use rule step as train_cleavage with:
    """Learn which bonds break."""
    input:
        catalog=made_by("catalog"),
        index=made_by("index"),
        folds=made_by("folds"),
    output:
        folder("train_cleavage"),
    priority: 3


# Ahead of training, so that the steps on the panels can run beside that.
use rule step as panels with:
    """Hold out panels from the library."""
    input:
        library=made_by(USER),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
        folds=made_by("folds"),
        like=made_by("read_queries"),
    output:
        folder("panels"),
    priority: 4
    group:
        "panels"


use rule step as filter_panel with:
    """Run a method's matchms filters on the panels, and hide the copies that they show."""
    input:
        panel=made_by("panels"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        folds=made_by("folds"),
    output:
        folder("filter_panel"),
    group:
        "panels"


use rule step as mine_edits with:
    """Find the common edits between known structures."""
    input:
        catalog=made_by("catalog"),
        database=made_by("database"),
        panel=made_by("panels"),
        tables=made_by(USER),
    output:
        folder("mine_edits"),
    group:
        "panels"


use rule step as wide_masks with:
    """Decide which panel molecules have their answer in the wide database."""
    input:
        panel=made_by("panels"),
        wide_database=made_by("wide_database"),
    output:
        folder("wide_masks"),
    group:
        "panels"


use rule step as train_formulas with:
    """Learn to rank a precursor's formulas."""
    input:
        panel=made_by("panels"),
        listed=made_by("enumerate_formulas"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
    output:
        folder("train_formulas"),
    group:
        "panels"


use rule step as find_panel_answers with:
    """Find the panels' answers in the pools and sources."""
    input:
        answers=made_by("panels"),
        queries=made_by("panels"),
        pools=made_by("pool"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
    output:
        folder("find_panel_answers"),
    group:
        "ranking"


use rule step as find_wide_panel_answers with:
    """Find the panels' answers in the wide pools, and stop on a leak."""
    input:
        answers=made_by("find_panel_answers"),
        wide_pools=made_by("wide_pool"),
        wide_database=made_by("wide_database"),
        masks=made_by("wide_masks"),
    output:
        folder("find_wide_panel_answers"),
    group:
        "ranking"


use rule step as audit_panel with:
    """Look for leaks in the panels, and stop on any."""
    input:
        queries=made_by("panels"),
        answers=made_by("find_panel_answers"),
        pools=made_by("pool"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        models=made_by(*TRAINING),
        edits=made_by("mine_edits"),
        training_structures=made_by("training_library", USER),
    output:
        folder("audit_panel"),
    group:
        "ranking"


use rule step as train_ranker with:
    """Train the rankers on the fitting panels."""
    input:
        pools=made_by("pool"),
        evidence=made_by(*BUILT_IN_EVIDENCE),
        answers=made_by("find_panel_answers"),
        audit=made_by("audit_panel"),
        catalog=made_by("catalog"),
    output:
        folder("train_ranker"),
    group:
        "ranking"


use rule step as find_unseen with:
    """Find the panel's molecules that the scorers never saw."""
    input:
        panel=made_by("panels"),
        training_structures=made_by(USER),
        catalog=made_by("catalog"),
        index=made_by("index"),
    output:
        folder("find_unseen"),


use rule step as training_library with:
    """Write the library for an outside model: whole, or without the panels' molecules."""
    input:
        library=made_by(USER),
        filtered=made_by("filter_library"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        panel=made_by(*OWN_PANELS),
        unseen=made_by("find_unseen"),
    output:
        folder("training_library"),


use rule step as train_outside with:
    """Train an outside model with its `train_command`."""
    input:
        library=made_by("training_library"),
        files=made_by(USER),
    output:
        folder("train_outside"),
    priority: 3


use rule step as weigh_scorers with:
    """Choose the weights of a method's scorers."""
    input:
        panel=made_by(*OWN_PANELS),
        scored=made_by("score"),
        answers=made_by(*PANEL_ANSWERS),
        unseen=made_by("find_unseen"),
    output:
        folder("weigh_scorers"),
    group:
        "ranking"


use rule step as tune with:
    """Choose the threshold, pool size and tolerance, and calibrate."""
    input:
        panel=made_by(*OWN_PANELS),
        scored=made_by("score"),
        answers=made_by(*PANEL_ANSWERS),
        audit=made_by("audit_panel"),
        fused=made_by("weigh_scorers", "score", "tune"),
    output:
        folder("tune"),
    group:
        "ranking"


use rule step as assess_panel with:
    """Judge a built-in method on the reported panel."""
    input:
        queries=made_by(*OWN_PANELS),
        answers=made_by(*PANEL_ANSWERS),
        scored=made_by("score"),
        submitted=made_by("rank"),
        policy=made_by("tune"),
        references=made_by("library_evidence"),
        edits=made_by("mine_edits"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
    output:
        folder("assess_panel"),
    group:
        "reports"


use rule step as freeze with:
    """Gather the fit into a model that `model:` can name."""
    input:
        policy=made_by("tune"),
        ranker=made_by("train_ranker"),
        models=made_by(*TRAINING),
        edits=made_by("mine_edits"),
        formulas=made_by("train_formulas"),
        training_structures=made_by("training_library", USER),
        scorer_files=made_by(USER),
        trained=made_by("train_outside"),
        calls=made_by("outside_evidence"),
        weights=made_by("weigh_scorers"),
        estimate=made_by("assess_panel"),
        panel=made_by("panels"),
        catalog=made_by("catalog"),
        database=made_by("database"),
        wide_database=made_by("wide_database"),
    output:
        folder("freeze"),
    group:
        "reports"


use rule step as adapt_model with:
    """Change a frozen model's threshold or pool, or add an outside model to it."""
    input:
        frozen=made_by(USER),
        scorer_files=made_by(USER),
        trained=made_by("train_outside"),
        calls=made_by("outside_evidence"),
    output:
        folder("adapt_model"),
