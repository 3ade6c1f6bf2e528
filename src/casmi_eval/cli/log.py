"""`casmi-eval log`: every version of every method."""

import argparse
import json
import sys
from pathlib import Path

from casmi_eval.cli.options import add_force_argument, print_warning
from casmi_eval.history.log import log_records, logged_methods, read_log
from casmi_eval.history.log_text import format_log
from casmi_eval.locations import OWN_CONFIG
from casmi_eval.plan.config_files import given_or_own, read_config
from casmi_eval.report.log.page import write_log_page
from casmi_eval.results import output_kinds
from casmi_eval.results.overwriting import Output, check_outputs
from casmi_eval.support.atomic import delivering


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("outdir", type=Path, metavar="OUTDIR", nargs="?", help="default: the config's `outdir`")
    where.add_argument(
        "--configfile", action="append", type=Path, metavar="F", help=f"default: {OWN_CONFIG} if it is here"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write the log's page")
    add_force_argument(parser)


def execute(arguments: argparse.Namespace) -> int:
    configs = given_or_own(arguments.configfile)
    outdir = arguments.outdir or Path(read_config(configs).outdir).expanduser()
    methods = logged_methods(outdir)
    if arguments.html:
        check_outputs([Output(arguments.html, output_kinds.LOG_PAGE)], [*methods, *configs], force=arguments.force)
    if methods == [outdir]:
        print_warning(f"{outdir} is one method's folder, so the tries of other methods are not counted.")
    log = read_log(methods)
    if arguments.html:
        with delivering(arguments.html) as draft:
            write_log_page(draft, log)
    print(json.dumps(log_records(log), indent=2, allow_nan=False) if arguments.json else format_log(log))
    if arguments.html:
        print(f"Written: {arguments.html}", file=sys.stderr)
    return 0
