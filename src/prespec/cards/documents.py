"""Every document of one study at one scale."""

from prespec.cards.arm_card import arm_card
from prespec.cards.dossier import Dossier
from prespec.cards.old_figures import draw_figures, figures_of_arm, sheets
from prespec.cards.rendering import markdown
from prespec.cards.report import report
from prespec.cards.text import anchor, joined, link


def documents(d: Dossier) -> dict[str, str]:
    """By path within cards/STUDY/SCALE/."""
    figures = draw_figures(d)
    opening, findings, evidence = (markdown(p, d=d) for p in ("opening", "findings", "evidence"))
    drawn = markdown("figures", d=d, figures=figures)
    result = [opening, _contents(findings, drawn, evidence), findings, drawn, evidence]
    above = f"{opening}\n\n{_contents(drawn, findings, evidence)}"
    files = sheets(figures) | {
        "PREREG.md": markdown("prereg", d=d),
        "RESULT.md": "\n\n".join(filter(None, result)),
        "report.html": report(d, above, figures, f"{findings}\n\n{evidence}"),
    }
    for arm in d.plan.arms:
        own = figures_of_arm(d, arm, figures)
        files |= sheets([each for each in own if each.path not in files])
        files[f"{arm}.md"] = arm_card(d, arm, own)
    return files


def _contents(*parts: str) -> str:
    lines = (line for part in parts for line in part.split("\n"))
    headings = [
        line[3:]
        for line in lines
        if line.startswith("## ") and "\\" not in line and "&" not in line
    ]
    return "Below: " + joined((link(each, f"#{anchor(each)}") for each in headings), " · ")
