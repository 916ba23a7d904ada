"""`prespec import`: results obtained elsewhere, from a table or from MLflow."""

from collections import Counter
from pathlib import Path

import click

from prespec.cards.folder import refresh_cards
from prespec.cli import planning
from prespec.cli.terminal import print_table, scale_option
from prespec.errors import BadInput, PrespecError
from prespec.importing import reported
from prespec.importing.reported import Report
from prespec.importing.rows import from_table
from prespec.importing.tables import read_table
from prespec.masking import Redactor
from prespec.plan.claims import STUDY
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import freezing
from prespec.registry.formats import Record

MOST_NOTES = 10


@click.command("import")
@click.argument("study")
@click.argument("file", required=False, type=click.Path(path_type=Path, dir_okay=False))
@scale_option
@click.option("--source", help="Where a table's figures come from. Default: the file's name.")
@click.option("--encoding", default="utf-8", show_default=True, help="The table's encoding.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark.")
@click.option("--mlflow", "experiment", metavar="EXPERIMENT", help="Read its runs, not a table.")
@click.option("--filter", "query", default="", help="An MLflow search: \"params.lr = '0.1'\".")
@click.option("--arm-key", default="arm", show_default=True, help="A run's parameter or tag.")
@click.option("--seed-key", default="seed", show_default=True, help="A run's parameter or tag.")
@click.option("--dry-run", is_flag=True, help="Show what was read, and record nothing.")
def import_(
    study: str,
    file: Path | None,
    scale: str | None,
    source: str | None,
    encoding: str,
    decimal: str | None,
    experiment: str | None,
    query: str,
    arm_key: str,
    seed_key: str,
    dry_run: bool,
) -> None:
    """Record results for STUDY as reported, all of them or none.

    FILE is CSV, TSV, JSON or JSON Lines, with the columns `arm`, optionally `seed`, and one for
    each result. The table registry/STUDY/SCALE.csv goes to that scale.
    """
    if (file is None) == (experiment is None):
        raise BadInput("give either a FILE or --mlflow EXPERIMENT.")
    if file and query:
        raise BadInput("--filter chooses MLflow runs; it cannot be used with a FILE.")
    workspace = Workspace.find()
    plan = workspace.study(study, scale or _scale_named_by(file, workspace, study)).plan
    if file:
        rows = read_table(file, encoding, decimal)
        reports = from_table(plan, rows, str(file), source or plan.source or file.name)
    else:
        reports = _from_mlflow(workspace, plan, experiment or "", query, arm_key, seed_key)
    redactor = Redactor(workspace.root)
    for report in reports:
        report.source = redactor.reason(report.source)
        report.results = redactor.data(report.results, redactor.reason)
    if dry_run:
        print_table(["Arm", "Seed", "Results"], map(_as_read, reports))
        click.echo("Nothing was recorded.")
        return
    if (study, plan.scale) in workspace.frozen():
        freezing.freeze(workspace, plan)  # refuses a plan that has changed
    else:
        click.get_current_context().invoke(planning.freeze, study=study, scale=plan.scale)
    written = reported.record(workspace, plan, reports)
    known = len(reports) - len(written)
    click.echo(
        f"Imported {len(written):,} reported record{'s' * (len(written) != 1)} into {study} at "
        f"scale {plan.scale}" + (f"; {known:,} already there." if known else ".")
    )
    _print_notes(written)
    refresh_cards(workspace, study)


def _scale_named_by(file: Path | None, workspace: Workspace, study: str) -> str | None:
    is_beside = file and file.resolve().parent == workspace.registry / study
    return file.stem if file and is_beside and file.stem in workspace.scales(study) else None


def _from_mlflow(workspace: Workspace, plan: Plan, *choice: str) -> list[Report]:
    from prespec.importing.mlflow_runs import harvest
    from prespec.tracking.database import open_store

    try:
        reports, passed_over = harvest(open_store(workspace.root, click.echo), plan, *choice)
    except PrespecError as error:
        raise type(error)(Redactor(workspace.root).text(str(error))) from None
    for why, count in passed_over.items():
        click.echo(f"Passed over {count:,} {why}.")
    return reports


def _as_read(report: Report) -> list[str]:
    values = report.results | report.pairs | report.ablated
    return [
        "study" if report.subject == STUDY else report.subject,
        "" if report.seed is None else str(report.seed),
        ", ".join(f"{name} = {value!r}" for name, value in values.items()),
    ]


def _print_notes(records: list[Record]) -> None:
    totals = Counter[str]()
    for record in records:
        totals["Not pre-registered, having started before the lock"] += not record.preregistered
        totals["Replications of runs that already count"] += record.replicates is not None
        totals["Kept as attempts, which do not count"] += not record.ended
    for note, count in (+totals).items():
        click.echo(f"{note}: {count:,}.")
    for record in [record for record in records if not record.ended][:MOST_NOTES]:
        click.echo(f"  {record.label}: {record.reason or record.status}")
