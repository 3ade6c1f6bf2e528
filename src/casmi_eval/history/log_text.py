"""The log in words, for the terminal and the page."""

from casmi_eval.assessment.fit_spread import spread_in_words
from casmi_eval.comparison.diff_text import format_p_value
from casmi_eval.comparison.verdict import NOT_DISTINGUISHABLE, UNTRUSTED, leak_clause
from casmi_eval.contest.submission import molecules_leak
from casmi_eval.history import public_scores
from casmi_eval.history.log import Entry, Log, kept_code
from casmi_eval.history.looks import look_lines, wear_sentences
from casmi_eval.history.public_scores import Agreement
from casmi_eval.history.records import Checkout
from casmi_eval.history.tries import Best, Tries
from casmi_eval.history.versions import PANEL_ESTIMATE, QUERIES, Version
from casmi_eval.io.problems import printable
from casmi_eval.results import layout

_SHORT_COMMIT = 10
_TREES = {True: ", with uncommitted changes", False: "", None: ", perhaps with uncommitted changes"}
_CONCLUSIONS = {
    public_scores.NOT_SHOWN: "has not been shown to order methods as the public score does",
    public_scores.ROUGH: "is only a rough guide to the order of methods",
    public_scores.TRUSTED: "can be trusted to order methods that differ as much as these",
    public_scores.REVERSED: "cannot be trusted to order methods, and tends to reverse them",
}


def _counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def date_text(version: Version) -> str:
    return f"{version.origin.date.astimezone():%Y-%m-%d %H:%M %Z}" if version.origin else "no date recorded"


def _commit_text(checkout: Checkout) -> str:
    whose = "the scorer's commit" if checkout.of == "scorer" else "commit"
    return f"{whose} {checkout.commit[:_SHORT_COMMIT]}{_TREES[checkout.dirty]}"


def commit_texts(version: Version) -> list[str]:
    return [_commit_text(checkout) for checkout in version.origin.checkouts] if version.origin else []


def score_lines(entry: Entry) -> list[str]:
    version = entry.version
    if version.result is None:
        return []
    measure = f"MRR@{version.run['k']}"
    molecule_set = f" ({entry.tries.name})" if entry.tries else ""
    repeats = [f"that is the first fit, which is submitted; {spread_in_words(version.fits)}"] if version.fits else []
    if version.mrr is not None:
        basis = "queries" if version.run["scored_on"] == QUERIES else "molecules held out from the library"
        return [f"{measure} {version.mrr:.3f} on {version.n_molecules:,} {basis}{molecule_set}", *repeats]
    lines = ["no answers, so no measured MRR"]
    if version.forecast_mrr is not None:
        lines.append(f"forecast for the queries: {measure} {version.forecast_mrr:.3f}")
    if version.estimate_mrr is not None:
        lines.append(f"estimate from {version.n_molecules:,} panel molecules: {version.estimate_mrr:.3f}{molecule_set}")
    return lines + repeats


def warning_lines(version: Version) -> list[str]:
    lines = [f"{molecules_leak(version.n_leaked)}, so its score may be too high."] if version.n_leaked else []
    lines += [f"Its score cannot be trusted. {doubt}" for doubt in version.doubts]
    return lines + [f"Damaged: {problem}" for problem in version.problems]


def verdict_text(entry: Entry) -> str:
    """Empty for a method's first version."""
    if entry.previous is None:
        return ""
    before, found = f"version {entry.previous.number}", entry.comparison
    if found is None:
        return f"not compared with {before}: {entry.why_not_compared}"
    if found.verdict == UNTRUSTED:
        side = "above" if found.delta > 0 else "below"
        words = f"{side} {before}, but the higher score cannot be trusted, so neither wins"
    else:
        words = f"{found.verdict} {'from' if found.verdict == NOT_DISTINGUISHABLE else 'than'} {before}"
    words += leak_clause(found.n, found.n_tested)
    if not found.n_tested:
        return words
    low, high = found.delta_interval
    cutoff = "" if entry.previous.run["k"] == entry.version.run["k"] else f", both at the cut-off {found.k}"
    figures = f"95% interval {low:+.3f} to {high:+.3f}, p {format_p_value(found.p_value)}{cutoff}"
    ties = "; the order of ties alone could reverse that" if found.rests_on_ties else ""
    over_fits = ", over all fits" if entry.version.fits or entry.previous.fits else ""
    return f"{words}{over_fits}: {found.delta:+.3f} ({figures}){ties}"


def note_lines(version: Version) -> list[str]:
    """Each line of each note, with the public score that was given with it."""
    lines = []
    for note in version.notes:
        score = [] if note.public_score is None else [f"(public score {note.public_score})"]
        lines += " ".join([note.text, *score]).strip().replace("\r\n", "\n").split("\n")
    return lines


def _choice_sentences(best: Best) -> list[str]:
    curse = best.curse
    if curse is None:
        return ["There are too few distinct answers to tell how much of that is luck."]
    if curse.n_distinct == 1:
        return ["All gave each molecule the same score, so the choice among them explains nothing."]
    if curse.n_contenders == 1:
        return [f"It is clearly above every other try, so the choice explains none of its lead of {curse.lead:.3f}."]
    rivals = _counted(curse.n_contenders - 1, "other result", "other results")
    return [
        f"It leads the average try by {curse.lead:.3f}, and cannot be told from {rivals}.",
        f"Picking the best explains about {curse.luck:.3f} of its score, so expect about {best.mrr - curse.luck:.3f} "
        "on new molecules like these.",
        f"Tries that are alike count as fewer: these have the luck of about {curse.n_independent:.1f} unrelated ones.",
    ]


def tries_sentences(tries: Tries) -> list[str]:
    n_tries, best = len(tries.versions), tries.best
    sentences = [f"{_counted(n_tries, 'try', 'tries')} on {tries.name}, of {tries.n_molecules:,} molecules."]
    if tries.n_untrusted:
        sentences.append(f"{tries.n_untrusted:,} cannot win, for a score that is not trusted or that mostly leaks.")
    if best is None:
        return [*sentences, "No score is left to call the best."]
    measure = "an estimate of" if best.version.run["scored_on"] == PANEL_ESTIMATE else f"MRR@{best.version.run['k']}"
    leaks = leak_clause(tries.n_molecules, best.n_molecules)
    sentences.append(f"The best is {best.version.name}, with {measure} {best.mrr:.3f}{leaks}.")
    if len({version.run["k"] for version in tries.versions}) > 1:
        sentences.append("The tries have different cut-offs, and each is scored at its own.")
    return sentences + _choice_sentences(best) if n_tries - tries.n_untrusted > 1 else sentences


def recovery_sentences(version: Version) -> list[str]:
    """How to get back what made a version."""
    sentences = [f"Its settings are the `config` in {version.folder / layout.RUN}."]
    if code := kept_code(version):
        sentences.append(f"Its scorer's code and small files, as they ran, are in {code}: copy them back from there.")
    for checkout in version.origin.checkouts if version.origin else []:
        where = "the scorer's repository" if checkout.of == "scorer" else "the working folder"
        command = f"git worktree add ../best-{checkout.commit[:_SHORT_COMMIT]} {checkout.commit[:_SHORT_COMMIT]}"
        lacking = "" if checkout.dirty is False else ", but without any changes that were uncommitted when it ran"
        sentences.append(f"In {where}, `{command}` gives its commit{lacking}.")
    return sentences


def public_best_sentences(log: Log) -> list[str]:
    """Empty without a public score."""
    noted = [entry.version for entry in log.entries if entry.version.public_score is not None]
    if not noted:
        return []
    best = max(noted, key=lambda version: version.public_score or 0.0)
    return [f"The highest public score is {best.public_score}, of {best.name}.", *recovery_sentences(best)]


def agreement_sentence(found: Agreement) -> str:
    subject = f"the {found.local_score}"
    pairs = f"it puts {found.n_agreeing:,} of {_counted(found.n_pairs, 'pair', 'pairs')} in the public order"
    versions = _counted(found.n_distinct, "distinct result", "distinct results")
    if found.outcome == public_scores.TOO_FEW:
        sentence = (
            f"With a public score for {versions}, it is too early to tell whether {subject} orders methods rightly: "
            f"that takes at least {public_scores.MIN_POINTS}."
        )
        sentence += f" So far {pairs}." if found.n_pairs else ""
    else:
        test = "" if found.p_value is None else f" (p {format_p_value(found.p_value)})"
        sentence = f"The {found.local_score} {_CONCLUSIONS[found.outcome]}: among {versions}, {pairs}{test}."
    if found.n_untrusted:
        sentence += f" This leaves out {_counted(found.n_untrusted, 'untrusted score', 'untrusted scores')}."
    return sentence


def cautions(log: Log) -> list[str]:
    versions = [entry.version for entry in log.entries]
    lines = []
    if any(version.run.get("simulated") for version in versions):
        lines.append("Scores on simulated spectra, as some here are, say nothing about accuracy on real ones.")
    if n_uncounted := sum(entry.tries is None for entry in log.entries):
        uncounted = _counted(n_uncounted, "version is", "versions are")
        lines.append(f"{uncounted} not counted among the tries, for lack of a readable score for each molecule.")
    return lines


def _entry_lines(entry: Entry) -> list[str]:
    version, verdict = entry.version, verdict_text(entry)
    details = [*score_lines(entry), *entry.changes, *([f"verdict: {verdict}"] if verdict else [])]
    details += [f"warning: {line}" for line in warning_lines(version)]
    details += [f"note: {line}" for line in note_lines(version)]
    if code := kept_code(version):
        details.append(f"scorer's code: {code}")
    return ["; ".join([f"{version.name}: {date_text(version)}", *commit_texts(version)]), *details]


def _tries_lines(tries: Tries) -> list[str]:
    return [*tries_sentences(tries), *(recovery_sentences(tries.best.version) if tries.best else [])]


def format_log(log: Log) -> str:
    blocks = [*map(_entry_lines, log.entries), *map(_tries_lines, log.tries)]
    blocks.append([*wear_sentences(log.looks), *look_lines(log.looks)])
    blocks += [public_best_sentences(log), *([agreement_sentence(found)] for found in log.agreements)]
    blocks += [[line] for line in cautions(log)]
    return "\n\n".join("\n  ".join(map(printable, block)) for block in blocks if block)
