# What all rules share: the plan, the words that the rules are written in, and how a run starts and ends.

import re
import sys
from contextlib import contextmanager

from casmi_eval.engine.publishing import EXPORTED, marker_of
from casmi_eval.engine.rules import USER
from casmi_eval.engine.terminal import full_disk_message, spare_tracebacks
from casmi_eval.engine.terminal import Run, Terminal
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.running.dag import Dag, rule_texts
from casmi_eval.plan.running.publish import DIFFS, EVALUATED, FITTED, PANEL, SEARCH_COMPARISON, SUBMITTED
from casmi_eval.results import layout
from casmi_eval.support.errors import InputError

DRY_RUN = workflow.output_settings.dryrun
# As a module of another workflow, locking and the terminal are that workflow's business.
STANDALONE = workflow.modifier.is_main_snakefile()
TERMINAL = Terminal()


@contextmanager
def plain_errors():
    try:
        yield
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


with plain_errors():
    PLAN = Dag(config, workflow.overwrite_configfiles, timeless=ancient)

COMMAND = PLAN.command(defer_errors=STANDALONE)
# `made_by(...)` is an input, by the rules that it can come from. `folder(...)` is an output: a folder for each job.
made_by = PLAN.rules.made_by
folder = PLAN.rules.folder
QUERY_SETS = ("read_queries", "panels")
# A method with `filters` has its own version of each.
OWN_PANELS = ("panels", "filter_panel")
OWN_QUERIES = ("read_queries", "filter_queries", "group_features")
OWN_SETS = (*OWN_QUERIES, *OWN_PANELS)
# Where there are answers, each molecule is also scored with another's spectra.
SCORED_SETS = (*OWN_SETS, "control")
# A wide database gives each molecule a second pool, in which its answer is looked for again.
DATABASES = ("database", "wide_database", "priors")
POOLS = ("pool", "wide_pool")
ANSWERS = ("find_answers", "find_wide_answers")
PANEL_ANSWERS = ("find_panel_answers", "find_wide_panel_answers")
BUILT_IN_EVIDENCE = [f"{name}_evidence" for name in declarations().kinds]
TRAINING = [f"train_{name}" for name, kind in declarations().kinds.items() if kind.trains]


def needs(wildcards):
    """The threads, memory and time that the step's function declares, or that its method asks for."""
    return PLAN.rules.step_of(wildcards).resources


def start():
    """Once all rules are read."""
    with plain_errors():
        PLAN.check_rules({name: proxy.rule for name, proxy in rules._rules.items() if hasattr(proxy.rule, "ruleinfo")})
        if not workflow.is_main_process:
            return
        if STANDALONE and not DRY_RUN and (message := full_disk_message()):
            raise InputError(message)
        if workflow.non_local_exec:
            PLAN.forgo_warm_process()
        elif STANDALONE and not DRY_RUN:
            PLAN.start_warm_process()  # It imports while the inputs are checked.
        PLAN.check()
        if STANDALONE and not DRY_RUN:
            PLAN.lock()
        if not DRY_RUN:
            PLAN.make_way()
    if STANDALONE:
        spare_tracebacks()
    if STANDALONE and not workflow.output_settings.printshellcmds:
        TERMINAL.attach(logger, Run(rule_texts(workflow.rules), PLAN.reports, is_idle, DRY_RUN))


def to_confirm(_):
    with plain_errors():
        return PLAN.to_confirm()


def is_idle():
    return workflow.scheduler is not None and not len(workflow.dag)


onsuccess:
    summary = PLAN.summary()
    PLAN.close()
    TERMINAL.close()
    print(summary, flush=True)


onerror:
    PLAN.close()
    TERMINAL.close()
    print(PLAN.errors(TERMINAL.failed_rules, log), file=sys.stderr)
