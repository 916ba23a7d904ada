"""`prespec try`: run one arm in the foreground, to debug it before anything is frozen."""

from typing import Any

import click

from prespec.cards.folder import refresh_cards
from prespec.cli.terminal import print_table, scale_option
from prespec.errors import BadInput, PrespecError
from prespec.plan.source import read_value
from prespec.plan.workspace import Workspace
from prespec.running.trial import Tried, try_arm
from prespec.running.workdirs import FILES
from prespec.wording import counted, duration, listed, number


@click.command("try")
@click.argument("target", metavar="STUDY/ARM")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a setting.")
@click.option("--pdb", is_flag=True, help="Open the debugger where an entry raises.")
@scale_option
def try_(target: str, settings: tuple[str, ...], pdb: bool, scale: str | None) -> None:
    """Run one arm on this terminal, with a seed that the plan does not use.

    Nothing is frozen or counted. The registry keeps only the number of trials.
    """
    workspace = Workspace.find()
    study, _, arm = target.partition("/")
    plan = workspace.study(study, scale).plan
    if not arm:
        raise BadInput(f"name an arm, as in {study}/ARM. Valid: {listed(plan.arms)}.")
    tried = try_arm(workspace, plan, arm, dict(map(_setting, settings)), pdb, click.echo)
    _show(tried, workspace)
    if (study, plan.scale) in workspace.frozen():
        refresh_cards(workspace, study)
    if not tried.record.ended:
        why = tried.record.reason or "it was stopped"
        raise PrespecError(f"as a run of the study, this would not count: {why}")


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise BadInput(f"--set: expected KEY=VALUE, such as steps=10, but found {text!r}")
    return key.strip(), read_value(value, f"--set {key}")


def _show(tried: Tried, workspace: Workspace) -> None:
    record = tried.record
    click.echo(
        f"\nThe trial was {record.status} after {duration(record.seconds)}. It would record:"
    )
    rows = [["result", name, number(value)] for name, value in record.results.items()]
    rows += [
        ["curve", name, counted(len(each), "point")] for name, each in tried.evidence.curves.items()
    ]
    rows += [["missing", name, ""] for name in record.missing]
    print_table(["Kind", "Name", "Value"], rows or [["nothing", "", ""]])
    if record.status == "diverged":
        click.echo(f"It diverged: {record.reason}")
    if any((tried.folder / FILES).glob("*")):
        click.echo(f"Its files are in {(tried.folder / FILES).relative_to(workspace.root)}")
    click.echo("Nothing was frozen or counted.")
