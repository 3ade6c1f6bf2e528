# Prepare: the user's files become tables that all later steps share.


use rule step as example with:
    """Simulate the built-in example."""
    output:
        folder("example"),
    priority: 9


use rule step as example_run with:
    """Simulate the example's LC-MS/MS run."""
    output:
        folder("example_run"),
    priority: 9


use rule step as download with:
    """Fetch an input that is given by its address."""
    output:
        folder("download"),
    priority: 9
    localrule: True


use rule step as read_queries with:
    """Read the queries."""
    input:
        files=made_by(USER),
    output:
        folder("read_queries"),
    priority: 9


use rule step as filter_queries with:
    """Run a method's matchms filters on the queries."""
    input:
        queries=made_by("read_queries"),
    output:
        folder("filter_queries"),


use rule step as group_features with:
    """Link the features of a run that are ions of one compound."""
    input:
        queries=made_by("read_queries", "filter_queries"),
    output:
        folder("group_features"),


use rule step as catalog with:
    """Describe the library's structures, one for each key."""
    input:
        library=made_by(USER),
    output:
        folder("catalog"),


use rule step as filter_library with:
    """Run a method's matchms filters on a shard of the library."""
    input:
        library=made_by(USER),
        catalog=made_by("catalog"),
    output:
        folder("filter_library"),


use rule step as clean_library with:
    """Read and clean a shard of the library."""
    input:
        library=made_by(USER),
        filtered=made_by("filter_library"),
        catalog=made_by("catalog"),
    output:
        folder("clean_library"),


use rule step as index with:
    """Join the shards and build the inverted index."""
    input:
        shards=made_by("clean_library"),
        filtered=made_by("filter_library"),
    output:
        folder("index"),


use rule step as folds with:
    """Assign each key to a fold."""
    input:
        catalog=made_by("catalog"),
        index=made_by("index"),
    output:
        folder("folds"),
    group:
        "panels"


use rule step as database with:
    """Weigh and sort a shard of the structure database."""
    input:
        structures=made_by(USER),
        catalog=made_by("catalog"),
    output:
        folder("database"),


use rule step as wide_database with:
    """Weigh a shard of the wide database from its texts, and sort it."""
    input:
        structures=made_by(USER),
    output:
        folder("wide_database"),


use rule step as priors with:
    """Read a prior's column."""
    input:
        structures=made_by(USER),
        others=made_by(USER),
    output:
        folder("priors"),
