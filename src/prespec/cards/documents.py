"""Every document of one study at one scale."""

from prespec.cards.arm_card import arm_card
from prespec.cards.dossier import Dossier
from prespec.cards.drawing.svg import sheet
from prespec.cards.figures import draw_figures
from prespec.cards.rendering import markdown
from prespec.cards.report import report


def documents(d: Dossier) -> dict[str, str]:
    """By path within cards/STUDY/SCALE/."""
    figures = draw_figures(d)
    opening, findings, evidence = (
        markdown(part, d=d) for part in ("opening", "findings", "evidence")
    )
    drawn = markdown("figures", d=d, figures=figures)
    return {
        "PREREG.md": markdown("prereg", d=d),
        "RESULT.md": "\n\n".join(filter(None, [opening, findings, drawn, evidence])),
        "report.html": report(d, opening, figures, f"{findings}\n\n{evidence}"),
        **{f"{arm}.md": arm_card(d, arm, figures) for arm in d.plan.arms},
        **{figure.path: sheet(figure.chart, figure.title) for figure in figures if figure.chart},
    }
