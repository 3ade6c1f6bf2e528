# Predict: the user's queries, panels and spectrum-blind controls all run through these rules.
#
# Where a fitted input can be made by the user, it is a part of a frozen `model`.


use rule step as control with:
    """Give each molecule another's spectra."""
    input:
        queries=made_by(*OWN_SETS),
    output:
        folder("control"),
    group:
        "panels"


use rule step as search with:
    """Find the analogs of a shard of molecules."""
    input:
        queries=made_by(*SCORED_SETS),
        catalog=made_by("catalog"),
        index=made_by("index"),
    output:
        folder("search"),
    group:
        "evidence"


use rule step as enumerate_formulas with:
    """List the formulas that fit the precursors of a shard of molecules."""
    input:
        queries=made_by(*OWN_SETS),
    output:
        folder("enumerate_formulas"),
    priority: 2
    group:
        "panels"


use rule step as rank_formulas with:
    """Rank each molecule's formulas, under its batch's mass error."""
    input:
        queries=made_by(*OWN_SETS),
        listed=made_by("enumerate_formulas"),
        model=made_by("train_formulas", USER),
    output:
        folder("rank_formulas"),
    priority: 2
    group:
        "panels"


# The search for analogs takes one core, and fits better beside the evidence.
use rule step as pool with:
    """Gather the uncut pools of a shard of molecules."""
    input:
        queries=made_by(*OWN_SETS),
        catalog=made_by("catalog"),
        index=made_by("index"),
        database=made_by("database"),
        candidates=made_by(USER),
        scores=made_by(USER),
        edits=made_by("mine_edits", USER),
        formulas=made_by("rank_formulas"),
    output:
        folder("pool"),
    priority: 2
    group:
        "evidence"


use rule step as wide_pool with:
    """Cut the wide database's structures to a shortlist for each molecule of a shard."""
    input:
        queries=made_by(*OWN_SETS),
        first_pool=made_by("pool"),
        wide_database=made_by("wide_database"),
        masks=made_by("wide_masks"),
        catalog=made_by("catalog"),
        index=made_by("index"),
        formulas=made_by("rank_formulas"),
    output:
        folder("wide_pool"),
    priority: 2
    group:
        "evidence"


use rule step as library_evidence with:
    """Match each candidate's reference spectra."""
    input:
        queries=made_by(*SCORED_SETS),
        pool=made_by(*POOLS),
        catalog=made_by("catalog"),
        index=made_by("index"),
    output:
        folder("library_evidence"),
    group:
        "evidence"


use rule step as analog_evidence with:
    """Compare each candidate with the analogs' structures."""
    input:
        queries=made_by(*SCORED_SETS),
        pool=made_by(*POOLS),
        catalog=made_by("catalog"),
        index=made_by("index"),
        hits=made_by("search"),
    output:
        folder("analog_evidence"),
    group:
        "evidence"


use rule step as fragments_evidence with:
    """Explain the peaks by one or two cuts."""
    input:
        queries=made_by(*SCORED_SETS),
        pool=made_by(*POOLS),
        catalog=made_by("catalog"),
        index=made_by("index"),
    output:
        folder("fragments_evidence"),
    group:
        "evidence"


use rule step as formula_evidence with:
    """Annotate the peaks under each candidate's formula."""
    input:
        queries=made_by(*SCORED_SETS),
        pool=made_by(*POOLS),
        catalog=made_by("catalog"),
        index=made_by("index"),
    output:
        folder("formula_evidence"),
    group:
        "evidence"


# The trained kinds take longest, so the others run beside them.
use rule step as fingerprint_evidence with:
    """Compare each candidate with the predicted fingerprint."""
    input:
        queries=made_by(*SCORED_SETS),
        pool=made_by(*POOLS),
        catalog=made_by("catalog"),
        index=made_by("index"),
        models=made_by("train_fingerprint", USER),
    output:
        folder("fingerprint_evidence"),
    priority: 1
    group:
        "evidence"


use rule step as cleavage_evidence with:
    """Score the peaks by learned cleavages."""
    input:
        queries=made_by(*SCORED_SETS),
        pool=made_by(*POOLS),
        catalog=made_by("catalog"),
        index=made_by("index"),
        models=made_by("train_cleavage", USER),
    output:
        folder("cleavage_evidence"),
    priority: 1
    group:
        "evidence"


use rule step as placement_evidence with:
    """Place the analogs' mass shifts on each candidate."""
    input:
        queries=made_by(*SCORED_SETS),
        pool=made_by(*POOLS),
        catalog=made_by("catalog"),
        index=made_by("index"),
        hits=made_by("search"),
    output:
        folder("placement_evidence"),
    group:
        "evidence"


use rule step as outside_evidence with:
    """Call a method's `scorer` or `score_command`."""
    input:
        queries=made_by(*SCORED_SETS),
        pool=made_by(*POOLS),
        catalog=made_by("catalog"),
        index=made_by("index"),
        files=made_by(USER),
        frozen_files=made_by(USER),
        trained=made_by("train_outside", USER),
        unseen=made_by("find_unseen"),
    output:
        folder("outside_evidence"),


use rule step as score with:
    """Score the candidates under both routes."""
    input:
        queries=made_by(*SCORED_SETS),
        pools=made_by("pool"),
        evidence=made_by(*BUILT_IN_EVIDENCE, "outside_evidence"),
        formulas=made_by("rank_formulas"),
        ranker=made_by("train_ranker", USER),
        priors=made_by("priors"),
        outside_weights=made_by("weigh_scorers"),
        wide_pools=made_by("wide_pool"),
        wide_evidence=made_by(*BUILT_IN_EVIDENCE, "outside_evidence"),
        wide_priors=made_by("priors"),
    output:
        folder("score"),
    group:
        "ranking"


# What else follows tuning takes one core, and fits better beside what follows this.
use rule step as rank with:
    """Cut, route and rank; write the submission."""
    input:
        queries=made_by(*OWN_SETS),
        scored=made_by("score"),
        policy=made_by("tune", "adapt_model", USER),
        database_of_frozen=made_by("database"),
        wide_of_frozen=made_by("wide_database"),
    output:
        folder("rank"),
    priority: 1
    group:
        "ranking"


use rule step as rank_outside with:
    """Take an outside model's ranking as it is."""
    input:
        queries=made_by(*QUERY_SETS),
        submission=made_by(USER),
        scores=made_by(USER),
    output:
        folder("rank_outside"),
