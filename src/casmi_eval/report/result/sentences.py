"""The forecast, and the gain from a method's scorers, in words for the terminal and the report."""

from casmi_eval.ranking.confidence.forecast import Forecast
from casmi_eval.ranking.policy import FusionSummary

_NOTABLE_SHARE = 0.05


def forecast_warnings(forecast: Forecast | None) -> list[str]:
    if forecast and forecast["is_outside"]:
        return [
            f"{forecast['outside_share']:.0%} of these molecules lie outside what the panels cover. The forecast's "
            "interval is widened, and the confidence and q-values may be off. Fit a model with these spectra as "
            "`tune_like`, or check some against standards."
        ]
    return []


def forecast_lines(forecast: Forecast, k: int) -> list[str]:
    low, high = forecast["interval"]
    shares = ", ".join(f"{share:.0%}" for share in forecast["mix"])
    passing = ", ".join(f"{count:,} at {float(rate):.0%}" for rate, count in forecast["passing"].items())
    if (foreign := forecast.get("no_candidate_share", 0)) >= _NOTABLE_SHARE:
        shares += f"; {foreign:.0%} of the spectra fit no candidate, as noise does"
    return [
        f"Forecast, made without answers: MRR@{k} {forecast['mrr']:.3f} (95% interval {low:.3f} to {high:.3f}, "
        f"n = {forecast['n']})",
        f"  classes 1, 2 and 3, as {forecast['mix_source']}: {shares}",
        f"  first guesses that pass a false discovery rate: {passing}",
    ]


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
