# Publish: from the store to the folders that users open. A marker, written last, says what a folder now holds.

OUTDIR = PLAN.plan.outdir
METHOD = OUTDIR / "{method}"
METHOD_NAMES = "|".join(map(re.escape, PLAN.plan.methods))


def in_report(path, category):
    """Snakemake's `--report` holds the file."""
    return report(str(path), category=category, labels={"file": path.name})


def job_of(name, kind):
    return PLAN.publications.all[name, kind].job.as_json()


rule submit:
    """Publish a method's submission."""
    input:
        ranking=lambda wildcards: PLAN.source_of(wildcards.method, SUBMITTED),
    output:
        marker_of(METHOD, SUBMITTED),
        in_report(METHOD / layout.SUBMISSION, "{method}"),
        METHOD / layout.RANKING,
    wildcard_constraints:
        method=METHOD_NAMES,
    localrule: True
    threads: 1
    resources:
        mem_mb=1000,
    params:
        job=lambda wildcards: job_of(wildcards.method, SUBMITTED),
    shell:
        COMMAND


use rule submit as publish_model with:
    """Publish a method's frozen model."""
    input:
        model=lambda wildcards: PLAN.source_of(wildcards.method, FITTED),
    output:
        marker_of(METHOD, FITTED),
    localrule: True
    params:
        job=lambda wildcards: job_of(wildcards.method, FITTED),


use rule submit as publish with:
    """Publish a method's result, and keep it as a version."""
    input:
        result=lambda wildcards: PLAN.source_of(wildcards.method, EVALUATED),
        submission=marker_of(METHOD, SUBMITTED),
        model=marker_of(METHOD, FITTED),
    output:
        marker_of(METHOD, EVALUATED),
        [in_report(METHOD / name, "{method}") for name in PLAN.publications.result_files()],
    localrule: True
    params:
        job=lambda wildcards: job_of(wildcards.method, EVALUATED),


use rule submit as export_diffs with:
    """Publish the diffs between the methods."""
    input:
        diffs=lambda _: PLAN.source_of(DIFFS, EXPORTED),
    output:
        marker_of(OUTDIR / DIFFS, EXPORTED),
        [in_report(OUTDIR / DIFFS / page, DIFFS) for page in PLAN.publications.diff_pages()],
    localrule: True
    params:
        job=lambda _: job_of(DIFFS, EXPORTED),


use rule submit as export_panel with:
    """Publish the reported panel as a contest. It runs on request."""
    input:
        panel=lambda _: PLAN.source_of(PANEL, EXPORTED),
    output:
        marker_of(OUTDIR / PANEL, EXPORTED),
    localrule: True
    params:
        job=lambda _: job_of(PANEL, EXPORTED),


use rule submit as export_search_comparison with:
    """Publish the comparison of search settings. It runs on request."""
    input:
        comparison=lambda _: PLAN.source_of(SEARCH_COMPARISON, EXPORTED),
    output:
        marker_of(OUTDIR / SEARCH_COMPARISON, EXPORTED),
    localrule: True
    params:
        job=lambda _: job_of(SEARCH_COMPARISON, EXPORTED),


# Users keep files of their own in these folders, so no rule has a whole folder as its output.
use rule submit as publish_file with:
    """Publish one file within a folder, such as panel/train.parquet, when it is named as a target."""
    input:
        marker=lambda wildcards: PLAN.marker_behind(wildcards.file),
    output:
        OUTDIR / "{file}",
    wildcard_constraints:
        file=PLAN.publications.nested_file_pattern(),
    localrule: True
    params:
        job=lambda wildcards: PLAN.publications.nested_file_job(wildcards.file).as_json(),


# It has no output, so it runs whenever it is asked for, and each look is recorded.
rule confirm:
    """Give the named methods' scores on the sealed keys, and record the look. It runs on request."""
    input:
        to_confirm,
    localrule: True
    threads: 1
    resources:
        mem_mb=1000,
    params:
        job=lambda _: PLAN.confirming_job().as_json(),
    shell:
        COMMAND
