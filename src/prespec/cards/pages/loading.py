"""The part of a model card that tells how to get the weights, load them and train them again."""

from collections.abc import Sequence
from dataclasses import dataclass

from prespec.cards.blocks import Blocks, Bold, Code, Listing, joined, names, paragraph
from prespec.cards.sections import runs
from prespec.cards.typography import number
from prespec.cards.view import StudyView
from prespec.registry.formats import ModelInfo, Record

_PREAMBLE = 'import sys\n\nsys.path.insert(0, "code")\nfrom prespec.lab.models.text import '
EXAMPLES = {
    "language-model": f"""{_PREAMBLE}LanguageModel

model = LanguageModel(".")
print(model.validation_perplexity())
print(model.continue_text("The state of the"))""",
    "autoencoder": f"""{_PREAMBLE}TextAutoencoder

model = TextAutoencoder(".")
print(model.reconstruct("We will meet this challenge."))
print(model.encode("We will meet this challenge.").shape)""",
}


@dataclass(frozen=True)
class Export:
    """What is known only once a model has been exported."""

    code: Sequence[tuple[str, int, str]]  # each file's path, size and SHA-256
    requirements: Sequence[str]
    changed: Sequence[str] = ()  # modules that are not as the run had them


def loading(view: StudyView, run: Record, model: ModelInfo, export: Export | None) -> Blocks:
    if export:
        stale = " changed after the run, so this code may not give the recorded results."
        yield from paragraph(
            ("It needs ", joined(map(Code, export.requirements)), ", and not prespec."),
            Bold((names(export.changed), stale)) if export.changed else "",
        )
    else:
        plan = view.plan
        yield from paragraph("Export the weights with the code that loads them:")
        yield Listing(f"prespec export {plan.study}/{run.arm} DIR --scale {plan.scale}", "sh")
    if model.task not in EXAMPLES:
        path = ("Put the exported ", Code("code/"), " on Python's path and import ")
        yield from paragraph((path, names(model.modules), "."))
        return
    yield from paragraph("In a fresh Python process in the exported folder:")
    yield Listing(EXAMPLES[model.task], "python")
    if model.task == "language-model" and (curve := view.evidence(run).curves.get("val_ppl")):
        last = number(curve[-1][1], 2)
        yield from paragraph(f"The perplexity is that of the run's last evaluation, {last}.")


def reproduction(view: StudyView, arm: str, run: Record | None) -> Blocks:
    study, scale = view.plan.study, view.plan.scale
    seed = run.seed if run and run.seed is not None else view.plan.arms[arm].seeds[0]
    lines = [f"mlflow run . -P study={study} -P scale={scale} -P arm={arm} -P seed={seed}"]
    if run and run.kind == "measured":
        lines.append(f"prespec reproduce {study}/{arm} --scale {scale} --seed {seed}")
    yield Listing("\n".join(lines), "sh")
    if run and run.code:
        yield from paragraph(("The run's code had ", runs.code(view, run), "."))
