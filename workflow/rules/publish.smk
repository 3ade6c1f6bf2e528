# From the store to the folders that users open.

PUBLICATIONS = {
    **{f"submit_{number}": publication for number, publication in enumerate(STEPS.submissions.values(), 1)},
    **{f"publish_{number}": publication for number, publication in enumerate(STEPS.results.values(), 1)},
    # Among them the optional targets `export_panel` and `export_search_comparison`.
    **{f"export_{name}": publication for name, publication in STEPS.folders.items()},
}

for rule_name, publication in PUBLICATIONS.items():

    rule:
        name:
            rule_name
        input:
            publication.inputs,
        output:
            publication.outputs,
        localrule: True
        threads: 1
        resources:
            mem_mb=1000,
        params:
            job=lambda _, job=publication.job: job,
        shell:
            COMMAND
