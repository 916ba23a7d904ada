"""A verdict as plain JSON: what `prespec score --json` prints."""

from typing import Any

from prespec.plan.claims import STUDY
from prespec.registry.history import History
from prespec.verdict.controls import controls
from prespec.verdict.flags import flags
from prespec.verdict.gaps import Difference, ablation_costs, gaps, ranking
from prespec.verdict.scoring import score
from prespec.verdict.values import read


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
                "post_hoc": each.post_hoc,
                "reason": each.reason,
                "claim": each.prediction.claim,
                "values": {term.text: term.value for c in each.clauses for term in c.terms},
            }
            for name, each in verdict.predictions.items()
        },
        "gates": {name: each.outcome for name, each in verdict.gates.items()},
        "flagged": {name: each.flagged for name, each in verdict.gates.items() if each.flagged},
        "mean_brier": verdict.mean_brier,
        "strict_brier": verdict.strict_brier,
        "worst_case_brier": verdict.worst_case_brier,
        "resolved": verdict.resolved,
        "total": verdict.total,
        "arms": {
            arm: {result: read(history, arm, result).value for result in planned.results}
            for arm, planned in plan.arms.items()
        },
        "study_results": {name: read(history, STUDY, name).value for name in plan.study_results},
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
        "gaps": [each.gap.model_dump() | _figures(each.difference) for each in gaps(history)],
        "ablations": {
            name: {
                "switched_off": _figures(cost.switched_off),
                "trained_without": _figures(cost.trained_without),
                "overstatement_ratio": cost.overstatement_ratio,
                "overstatement_log": cost.overstatement_log,
            }
            for name, cost in ablation_costs(history).items()
        },
        "flags": [{"kind": flag.kind, "text": flag.text} for flag in flags(history)],
        "controls_not_held": [each.name for each in controls(history) if not each.holds],
    }


def _figures(difference: Difference) -> dict[str, Any]:
    names = ("change", "ratio", "log_ratio", "interval", "within_noise", "seeds")
    return {name: getattr(difference, name) for name in names}
