"""Reads runs that MLflow already holds. Each becomes a table, as an export of it would be."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import track

from prespec.errors import BadInput, PrespecError, unknown
from prespec.importing.gathering import Gathering
from prespec.importing.readers.table import Row, Table

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

PAGE = 1000
ENDED = ("FINISHED", "FAILED", "KILLED")
OWN_TAGS = "prespec."


def add_runs(gathering: Gathering, client: MlflowClient, experiment: str, query: str) -> None:
    from mlflow.exceptions import MlflowException

    passed_over, console = gathering.remarks.passed_over, Console(stderr=True)
    try:
        runs = list(_search(client, experiment, query))
        if not runs:
            raise BadInput(f"experiment {experiment!r} has no run that matches.")
        quiet = not console.is_terminal
        for run in track(runs, "Reading runs", console=console, transient=True, disable=quiet):
            if any(tag.startswith(OWN_TAGS) for tag in run.data.tags):
                passed_over["made by prespec itself"] += 1
            elif run.info.status not in ENDED:
                passed_over["still running"] += 1
            else:
                metrics = gathering.words.metrics_among(run.data.metrics)
                gathering.add(_table(client, run, metrics), f"MLflow run {run.info.run_id}")
    except MlflowException as error:
        if error.error_code == "INVALID_PARAMETER_VALUE":
            raise BadInput(
                f"--filter: {error.message}\nExpected a search such as \"params.lr = '0.1'\"."
            ) from None
        raise PrespecError(f"cannot read the MLflow store: {error.message}") from None


def _search(client: MlflowClient, name: str, query: str) -> Iterator[Run]:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        names = [each.name for each in client.search_experiments(max_results=50)]
        raise BadInput(
            f"{unknown('MLflow experiment', name, names)} MLFLOW_TRACKING_URI chooses the store."
        )
    token = None
    while True:
        # Oldest first, so that a run which starts meanwhile shifts no page.
        page = client.search_runs(
            [experiment.experiment_id],
            query,
            max_results=PAGE,
            order_by=["attributes.start_time ASC"],
            page_token=token,
        )
        yield from page
        if not (token := page.token):
            return


def _table(client: MlflowClient, run: Run, metrics: list[str]) -> Table:
    """In the order logged. MLflow's own "latest" is by step, and misses a closing summary."""
    info = run.info
    context = {f"params.{key}": value for key, value in run.data.params.items()}
    context |= {f"tags.{key}": value for key, value in run.data.tags.items()}
    context |= {"run_id": info.run_id, "run_name": info.run_name, "status": info.status}
    context |= {"start_time": info.start_time}
    context |= {"runtime": ((info.end_time or info.start_time) - info.start_time) / 1000}
    points = [
        point for key in set(metrics) for point in client.get_metric_history(info.run_id, key)
    ]
    points.sort(key=lambda point: (point.timestamp, point.step))
    cells = [{"mlflow/step": point.step, f"metrics.{point.key}": point.value} for point in points]
    rows = [Row("", each, context) for each in [*cells, {}]]
    return Table(rows, f"MLflow run {info.run_id} ({info.run_name})", is_log=True)
