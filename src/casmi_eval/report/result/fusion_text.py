"""The weights of a method's scorers and their gain, in words, for the terminal and the report."""

from casmi_eval.ranking.policy import FusionSummary


def fusion_lines(fusion: FusionSummary) -> list[str]:
    weights = ", ".join(f"{scorer} at {weight:g}" for scorer, weight in fusion["weights"].items())
    source = f"chosen on {fusion['n_tuning_molecules']:,} unseen panel molecules" if fusion["is_tuned"] else "as given"
    lines = [f"Fused {weights}, {source}."]
    if "gain" in fusion:
        low, high = fusion["gain_interval"]
        lines.append(
            f"Fusing changes MRR by {fusion['gain']:+.3f} (95% interval {low:+.3f} to {high:+.3f}) on "
            f"{fusion['n_reported_molecules']:,} unseen molecules of the reported panel."
        )
    return lines
