# Publish: from the store to the folders that users open. `export_panel` and `export_search_comparison` run on request.

for rule_name, publication in PLAN.publications.by_rule.items():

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
            job=lambda _, job=publication.job.as_json(): job,
        shell:
            COMMAND
