"""Two sentences for a paper's checklist: what the error bars vary over, and how they were made."""

from collections.abc import Sequence

from prespec.registry.history import History
from prespec.verdict.contrasts import Corrected
from prespec.verdict.effects import effects
from prespec.verdict.gaps import gaps
from prespec.verdict.intervals import Method, percent
from prespec.verdict.scoring import Verdict, score
from prespec.wording import counted, listed

METHODS: dict[Method, str] = {
    "paired seeds": "on values taken seed by seed, so that arms are paired",
    "unpaired seeds": "with the Welch-Satterthwaite approximation for arms that differ in seeds",
    "pooled seeds": "with the noise pooled over arms by a model of arm and seed effects",
    "items": "on test items paired by id",
    "clustered items": "on test items paired by id, with cluster-robust standard errors",
    "seeds and items": "from crossed variance components of seeds and test items paired by id, "
    "with Satterthwaite's degrees of freedom",
}


def sentences(history: History, verdict: Verdict | None = None) -> tuple[str, str]:
    plan, verdict = history.plan, verdict or score(history)
    tables: dict[str, Sequence[Corrected]] = {"gap": gaps(history), "effect": effects(history)}
    estimates = [row.corrected for rows in tables.values() for row in rows]
    estimates += [c.estimate for each in verdict.predictions.values() for c in each.comparisons]
    used = {each.method for each in estimates if each}
    if not used:
        return (
            "No error bars are given, because the runs hold no estimate of the noise.",
            "That takes several seeds that change the results, or a score for each test item.",
        )
    over = [_seeds(history)] if any("seeds" in method for method in used) else []
    over += _items(history) if any("items" in method for method in used) else []
    if not any("items" in method for method in used):
        fixed = "the test data and all settings are"
    elif not any("seeds" in method for method in used):
        fixed = "each arm's model and all settings are"
    else:
        fixed = "all settings are"
    corrections = [
        f"Bonferroni's correction over the {counted(len(rows), name)}"
        for name, rows in tables.items()
        if len(rows) > 1 and any(row.corrected for row in rows)
    ]
    if plan.families:
        corrections.append("Holm's method within each family of predictions")
    how = "; ".join(words for method, words in METHODS.items() if method in used)
    corrected = f"they use {listed(corrections)}" if corrections else "they are not corrected"
    return (
        f"Error bars show the variation over {listed(over)}; {fixed} held fixed.",
        f"They are two-sided {percent(plan.confidence)} Student's t intervals, computed {how}; "
        f"they assume roughly normal means, and for multiple comparisons {corrected}.",
    )


def _seeds(history: History) -> str:
    counts = sorted({len(arm.seeds) for arm in history.plan.arms.values()})
    many = str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
    return f"{many} random seeds for each arm"


def _items(history: History) -> list[str]:
    sizes = {
        (result, file.count, file.clusters): None
        for arm in history.plan.arms
        for run in history.runs(arm)
        for result, file in run.items.items()
        if result in history.plan.arms[arm].results
    }
    return [
        f"the {counted(count, 'test item')} of {result}"
        + (f" in {counted(clusters, 'cluster')}" if clusters else "")
        for result, count, clusters in sizes
    ] or ["the comparison's test items"]
