"""`prespec import`: results obtained elsewhere, from files or from MLflow."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from prespec.cards.folder import refresh_cards
from prespec.cli.terminal import print_table, scale_option
from prespec.errors import BadInput, PrespecError
from prespec.importing import reported
from prespec.importing.columns import declared_results
from prespec.importing.gathering import Gathering
from prespec.importing.options import Options
from prespec.importing.reported import Report
from prespec.masking import Redactor
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import load_history
from prespec.running.freezing import freeze
from prespec.verdict.standing import started_before
from prespec.wording import counted

MOST_NOTES = 10


@click.command("import")
@click.argument("study")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@scale_option
@click.option("--mlflow", "experiment", metavar="EXPERIMENT", help="Read its runs, not files.")
@click.option("--filter", "query", default="", help="An MLflow search: \"params.lr = '0.1'\".")
@click.option("--arm-key", metavar="COLUMN", help="The column, parameter or tag that has the arm.")
@click.option("--seed-key", metavar="COLUMN", help="The one that has the seed.")
@click.option("--arm", help="The arm of every row, as in a file that holds one run.")
@click.option("--seed", metavar="N|all", help="The seed of every row; `all` for means over seeds.")
@click.option(
    "--column",
    multiple=True,
    metavar="NAME=COLUMN",
    help="The column of a result, a config key, or `status`, `started`, `step`, `run` or `item`.",
)
@click.option("--rename", multiple=True, metavar="NAME=ARM[/SEED]", help="A run's arm, by name.")
@click.option("--skip-unplanned", is_flag=True, help="Leave out rows of no planned arm and seed.")
@click.option("--nested", is_flag=True, help="Read nested runs in place of their parents.")
@click.option(
    "--repeats",
    type=click.Choice(["join", "separate"]),
    help="Whether runs of one arm and seed are parts of a resumed job, or tries of their own.",
)
@click.option("--source", help="Where a file's figures come from. Default: the file's name.")
@click.option("--sheet", help="A workbook's sheet, or the number of a table in a Markdown file.")
@click.option("--encoding", default="utf-8", show_default=True, help="The files' encoding.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The files' decimal mark.")
@click.option("--timezone", metavar="ZONE", help="Of start times. Default: this machine's.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2026.")
@click.option("--dry-run", is_flag=True, help="Show what was read, and record nothing.")
def import_(
    study: str,
    files: tuple[Path, ...],
    scale: str | None,
    experiment: str | None,
    query: str,
    source: str | None,
    dry_run: bool,
    **choices: Any,
) -> None:
    """Record results for STUDY as reported, all of them or none.

    FILE is a table or a tracker's export, as CSV, JSON, JSON Lines, Markdown or a workbook, or the
    folder of one TensorBoard or W&B run. A row belongs to the arm that its `arm` column names, or
    else to the arm whose factor values it has. registry/STUDY/SCALE.csv goes to that scale.
    """
    if bool(files) == (experiment is not None):
        raise BadInput("give either one FILE or more, or --mlflow EXPERIMENT.")
    if files and query:
        raise BadInput("--filter chooses MLflow runs; it cannot be used with a FILE.")
    workspace = Workspace.find()
    plan = workspace.study(study, scale or _scale_named_by(files, workspace, study)).plan
    redactor = Redactor(workspace.root)
    gathering = Gathering(plan, _options(**choices), _results_elsewhere(workspace, plan))
    try:
        if experiment is not None:
            _add_mlflow(gathering, workspace, experiment, query)
        sources = {file: source or plan.source or file.resolve().name for file in files}
        gathering.add_files(sources, click.echo)
        reports = gathering.reports()
    except PrespecError as error:
        raise type(error)(f"{redactor.text(str(error))}\nNothing was imported.") from None
    for report in reports:
        _mask(report, redactor)
    for line in (*gathering.remarks.notes, *gathering.left_out()):
        click.echo(redactor.text(line))
    if dry_run:
        print_table(["Arm", "Seed", "Status", "Results"], (_as_read(plan, r) for r in reports))
        click.echo("Nothing was recorded.")
        return
    lock, is_new = freeze(workspace, plan, click.echo)  # refuses a plan that has changed
    if is_new:
        click.echo(f"Froze {study} at scale {plan.scale} as {lock.digest[:12]}.")
    written = reported.record(workspace, plan, reports, gathering.remarks.skipped)
    known = len(reports) - len(written)
    click.echo(
        f"Imported {counted(len(written), 'reported record')} into {study} at scale {plan.scale}"
        + (f"; {known:,} already there." if known else ".")
    )
    _print_notes(workspace, plan, written)
    refresh_cards(workspace, study)


def _options(
    arm_key: str | None, seed_key: str | None, column: list[str], rename: list[str], **others: Any
) -> Options:
    columns = {name: key for name, key in (("arm", arm_key), ("seed", seed_key)) if key is not None}
    for option, texts in (("--column", column), ("--rename", rename)):
        if wrong := next((text for text in texts if "=" not in text), None):
            raise BadInput(f"{option}: expected NAME=..., but found {wrong!r}.")
    # A heading or a run's name may hold `=`, but the plan's names cannot.
    columns |= dict(text.split("=", 1) for text in column)
    arms = dict(text.rsplit("=", 1) for text in rename)
    return Options(columns=columns, rename=arms, **others)


def _scale_named_by(files: Sequence[Path], workspace: Workspace, study: str) -> str | None:
    is_beside = len(files) == 1 and files[0].resolve().parent == workspace.registry / study
    return files[0].stem if is_beside and files[0].stem in workspace.scales(study) else None


def _results_elsewhere(workspace: Workspace, plan: Plan) -> Iterator[str]:
    """A publication's scale may require fewer results than the others, and still give them."""
    for scale in workspace.scales(plan.study) if plan.source else ():
        with suppress(BadInput):  # a fault in another scale need not stop this one
            yield from declared_results(workspace.study(plan.study, scale).plan)


def _add_mlflow(gathering: Gathering, workspace: Workspace, experiment: str, query: str) -> None:
    from prespec.importing.mlflow_runs import add_runs
    from prespec.tracking.database import open_store

    add_runs(gathering, open_store(workspace.root, click.echo), experiment, query)


def _mask(report: Report, redactor: Redactor) -> None:
    """Records are published, so they take no secret and none of a machine's folders."""
    report.source = redactor.reason(report.source)
    report.results, report.pairs, report.ablated = redactor.data(
        redactor.data(report.figures), redactor.reason
    )
    report.parameters = redactor.data(redactor.settings(report.parameters), redactor.reason)


def _as_read(plan: Plan, report: Report) -> list[str]:
    values = report.results | report.pairs | report.ablated
    items = {name: f" ({counted(len(s.scores), 'item')})" for name, s in report.items.items()}
    return [
        report.key.arm or "study",
        "" if report.key.seed is None else str(report.key.seed),
        reported.ending(plan, report)[0],
        ", ".join(f"{name} = {value!r}{items.get(name, '')}" for name, value in values.items()),
    ]


def _print_notes(workspace: Workspace, plan: Plan, records: list[Record]) -> None:
    first_lock = load_history(workspace, plan.study, plan.scale).locks[0]
    totals = Counter[str]()
    for record in records:
        early = started_before(first_lock, record)
        totals["Not pre-registered, having started before the lock"] += early
        totals["Replications of runs that already count"] += record.replicates is not None
        totals["Diverged, with a result that is not finite"] += record.status == "diverged"
        totals["Kept as attempts, which do not count"] += not record.ended
    for note, count in (+totals).items():
        click.echo(f"{note}: {count:,}.")
    for record in [record for record in records if not record.ended][:MOST_NOTES]:
        click.echo(f"  {record.label}: {record.reason}")
