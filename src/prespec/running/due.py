"""Which of the runs that were asked for must still be made, as the registry grows."""

from collections.abc import Sequence

from prespec import kit
from prespec.registry.history import History, load_history
from prespec.running.planned import Run
from prespec.running.reuse import why_run
from prespec.running.sealing import Sealer
from prespec.running.versioning import restore_files


class Due:
    def __init__(self, sealer: Sealer) -> None:
        self._sealer = sealer
        self.histories: dict[str, History] = {}  # by study

    def history(self, run: Run) -> History:
        """As it stands now. Only new files are read."""
        study = run.plan.study
        if study not in self.histories:
            self.histories[study] = load_history(run.workspace, study, run.plan.scale)
            self._sealer.settle_killed(self.histories[study])
        self.histories[study] = self.histories[study].refreshed()
        return self.histories[study]

    def among(self, runs: Sequence[Run]) -> list[Run]:
        """Those that no record can stand for, once DVC's cache has given back what it can."""
        due = []
        for study in dict.fromkeys(run.plan.study for run in runs):
            asked = [run for run in runs if run.plan.study == study]
            workspace, plan, history = asked[0].workspace, asked[0].plan, self.history(asked[0])
            if asked := _not_reusable(asked, history):
                kit.require_for(study, [plan.entry or "", plan.compare or ""])
                if any(run.key.is_study or run.counted(history) for run in asked):
                    restore_files(workspace, history, self._sealer.say)
                    asked = _not_reusable(asked, history)
            due += asked
        return due


def _not_reusable(runs: Sequence[Run], history: History) -> list[Run]:
    digests: dict[tuple[str, str], str] = {}

    def is_due(asked: Run) -> bool:
        if not (run := asked.ready(history)):
            return True
        if (code := (run.arm, run.key.candidate)) not in digests:
            digests[code] = run.closure().digest
        return bool(why_run(run, history, digests[code]))

    return list(filter(is_due, runs))
