"""Reads runs that MLflow already holds, as reports for the registry."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from prespec.errors import BadInput, PrespecError, unknown
from prespec.importing.reported import Report, finite, planned_seed
from prespec.importing.tables import column_key
from prespec.plan.schema import Plan
from prespec.registry.formats import Evidence, Status

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

PAGE = 1000
STATUSES: dict[str, Status] = {"FINISHED": "complete", "FAILED": "failed", "KILLED": "stopped"}
OWN_TAGS = "prespec."


def harvest(
    client: "MlflowClient", plan: Plan, experiment: str, query: str, arm_key: str, seed_key: str
) -> tuple[list[Report], Counter[str]]:
    """A report for each run that matches, and how many were passed over for each reason."""
    from mlflow.exceptions import MlflowException

    reports, passed_over = [], Counter[str]()
    try:
        for run in _search(client, experiment, query):
            if any(tag.startswith(OWN_TAGS) for tag in run.data.tags):
                passed_over["made by prespec itself"] += 1
            elif run.info.status not in STATUSES:
                passed_over["still running"] += 1
            else:
                reports.append(_report(client, plan, run, arm_key, seed_key))
    except MlflowException as error:
        if error.error_code == "INVALID_PARAMETER_VALUE":
            raise BadInput(
                f"--filter: {error.message}\nExpected a search such as \"params.lr = '0.1'\"."
            ) from None
        raise PrespecError(f"cannot read the MLflow store: {error.message}") from None
    if not reports:
        others = "".join(f", and {count} {why}" for why, count in passed_over.items())
        raise BadInput(f"experiment {experiment!r} has no ended run that matches{others}.")
    return reports, passed_over


def _search(client: "MlflowClient", name: str, query: str) -> Iterator["Run"]:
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


def _report(client: "MlflowClient", plan: Plan, run: "Run", arm_key: str, seed_key: str) -> Report:
    info, labels = run.info, run.data.tags | run.data.params
    where = f"MLflow run {info.run_id} ({info.run_name})"
    arm = labels.get(arm_key, info.run_name)
    try:
        seed = planned_seed(plan, arm, labels.get(seed_key, ""))
        if seed is None and plan.arms[arm].seeds[1:]:
            raise BadInput(f"it has no parameter or tag {seed_key!r}.")
    except BadInput as error:
        raise BadInput(
            f"{where}: {error} Nothing was imported. --arm-key and --seed-key name the parameter "
            "or tag to read, and --filter leaves runs out."
        ) from None
    metrics = run.data.metrics
    logged = {column_key(key): key for key in metrics}

    def matching(names: list[str]) -> dict[str, str]:
        keys = {name: name if name in metrics else logged.get(column_key(name)) for name in names}
        return {name: key for name, key in keys.items() if key}

    def points(key: str) -> list[tuple[int, float | None]]:
        """In the order logged. MLflow's own "latest" is by step, and misses a closing summary."""
        history = client.get_metric_history(info.run_id, key)
        history.sort(key=lambda point: (point.timestamp, point.step))
        return [(point.step, finite(point.value)) for point in history]

    curves = {
        name: sorted(dict(points(key)).items()) for name, key in matching(plan.curves).items()
    }
    return Report(
        where=where,
        subject=arm,
        seed=plan.arms[arm].seeds[0] if seed is None else seed,
        source=f"MLflow run {info.run_id}",
        results={n: points(key)[-1][1] for n, key in matching(plan.arms[arm].results).items()},
        attempt=f"mlflow-{info.run_id}",
        started=datetime.fromtimestamp(info.start_time / 1000, UTC),
        seconds=((info.end_time or info.start_time) - info.start_time) / 1000,
        status=STATUSES[info.status],
        evidence=Evidence(curves=curves),
    )
