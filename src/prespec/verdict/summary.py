"""A verdict as plain JSON: what `prespec score --json` prints."""

from typing import Any

from prespec.registry.history import History
from prespec.verdict.calibration import outcomes, skill
from prespec.verdict.comparisons import Comparison
from prespec.verdict.contrasts import Corrected
from prespec.verdict.controls import controls
from prespec.verdict.effects import effects
from prespec.verdict.error_bars import sentences
from prespec.verdict.flags import flags
from prespec.verdict.gaps import Difference, ablation_costs, gaps, ranking
from prespec.verdict.intervals import Estimate
from prespec.verdict.repeats import repeats
from prespec.verdict.scoring import Verdict, score
from prespec.verdict.values import read, read_study


def summary(history: History) -> dict[str, Any]:
    plan, verdict = history.plan, score(history)
    return {
        "study": plan.study,
        "scale": plan.scale,
        "lock": history.lock.digest,
        "predictions": {
            name: {
                "p": each.prediction.p,
                "outcome": each.outcome,
                "brier": each.brier,
                "worst_brier": each.worst_brier,
                "post_hoc": each.post_hoc,
                "reason": each.reason,
                "claim": each.prediction.claim,
                "values": {term.text: term.value for c in each.clauses for term in c.terms},
                "close": each.close,
                "comparisons": [_comparison(found) for found in each.comparisons],
                "family": each.family or None,
                "adjusted_p": each.adjusted_p,
            }
            for name, each in verdict.predictions.items()
        },
        "gates": {name: each.outcome for name, each in verdict.gates.items()},
        "flagged": {name: each.flagged for name, each in verdict.gates.items() if each.flagged},
        "mean_brier": verdict.mean_brier,
        "strict_brier": verdict.strict_brier,
        "worst_case_brier": verdict.worst_case_brier,
        "skill": _skill(verdict),
        "resolved": verdict.resolved,
        "total": verdict.total,
        "arms": {
            arm: {result: read(history, arm, result).value for result in planned.results}
            for arm, planned in plan.arms.items()
        },
        "study_results": {name: read_study(history, name).value for name in plan.study_results},
        "forecasts": {
            name: {
                "point": each.forecast.point,
                "band": each.forecast.band,
                "value": each.evaluation.value,
                "outcome": each.outcome,
                "post_hoc": each.post_hoc,
            }
            for name, each in verdict.forecasts.items()
        },
        "ranking": {
            rung.arm: {"ratio": rung.against_first.ratio, "beaten_by": list(rung.beaten_by)}
            for rung in ranking(history)
        },
        "gaps": [
            each.gap.model_dump()
            | _figures(each.difference)
            | {"reason": each.difference.lacks, **_corrected(each)}
            for each in gaps(history)
        ],
        "effects": [
            {"kind": each.kind, "label": each.label, "keys": each.keys, "result": each.result}
            | {"value": each.value, "reason": each.lacks, **_estimate(each.contrast.estimate)}
            | _corrected(each)
            for each in effects(history)
        ],
        "repeats": [
            {"line": each.line, "outcomes": each.outcomes, "gaps": each.gaps}
            for each in repeats(history)
        ],
        "confidence": plan.confidence,
        "error_bars": " ".join(sentences(history, verdict)),
        "ablations": {
            name: {
                "switched_off": _figures(cost.switched_off),
                "trained_without": _figures(cost.trained_without),
                "overstatement_ratio": cost.overstatement_ratio,
                "overstatement_log": cost.overstatement_log,
            }
            for name, cost in ablation_costs(history).items()
        },
        "flags": [{"kind": flag.kind, "text": flag.text} for flag in flags(history, verdict)],
        "controls_not_held": [each.name for each in controls(history) if not each.holds],
    }


def _figures(difference: Difference) -> dict[str, Any]:
    names = ("change", "ratio", "log_ratio", "interval", "within_noise", "seeds")
    return {name: getattr(difference, name) for name in names} | _estimate(difference.estimate)


def _estimate(estimate: Estimate | None) -> dict[str, Any]:
    names = ("interval", "se", "freedom", "method")
    return {name: getattr(estimate, name, None) for name in names}


def _corrected(row: Corrected) -> dict[str, Any]:
    return {
        "corrected_interval": row.corrected.interval if row.corrected else None,
        "corrected_within_noise": row.within_noise,
        "still_possible": row.still_possible,
        "no_interval": row.no_interval,
    }


def _comparison(comparison: Comparison) -> dict[str, Any]:
    names = ("text", "value", "low", "high", "tested", "finding", "close", "no_interval")
    return {name: getattr(comparison, name) for name in names} | _estimate(comparison.estimate)


def _skill(verdict: Verdict) -> dict[str, Any] | None:
    found = skill(outcomes(verdict.scored))
    names = ("count", "brier", "interval", "base_rate", "base_rate_brier")
    return {name: getattr(found, name) for name in names} if found else None
