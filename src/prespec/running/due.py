"""Which of the runs that were asked for must still be made, as the registry grows."""

from collections.abc import Sequence

from prespec import kit
from prespec.registry.history import History, load_history
from prespec.running.planned import Run
from prespec.running.reuse import forewarning, why_run
from prespec.running.sealing import Sealer
from prespec.running.versioning import restore_files
from prespec.running.watching.digests import Today


class Due:
    def __init__(self, sealer: Sealer) -> None:
        self._sealer = sealer
        self.histories: dict[str, History] = {}  # by study
        self._judged: dict[str, History] = {}  # as each stood when its runs were found to be due

    def history(self, run: Run) -> History:
        """As it stands now."""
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
            due += self._of_study([run for run in runs if run.plan.study == study])
        return due

    def why(self, run: Run, history: History) -> str | None:
        """`why_run` once more, as a run starts.

        It learns from all the records which files are outputs. That work is kept from `among`,
        unless the run itself has a new record or a new lock.
        """
        judged = self._judged[run.plan.study]
        return why_run(run, judged if _known(run, judged) == _known(run, history) else history)

    def _of_study(self, runs: Sequence[Run]) -> list[Run]:
        workspace, plan, history = runs[0].workspace, runs[0].plan, self.history(runs[0])
        today, self._judged[plan.study] = Today(workspace.root), history

        def is_due(asked: Run) -> bool:
            run = asked.ready(history)
            return not run or bool(why_run(run, history, today))

        if not (due := list(filter(is_due, runs))):
            return []
        kit.require_for(plan.study, [plan.entry or "", plan.compare or ""])
        if any(run.key.is_study or run.counted(history) for run in due):
            restore_files(workspace, history, self._sealer.say)
            due = list(filter(is_due, due))
        if warning := forewarning(due, history, today):
            self._sealer.say(warning)
        return due


def _known(run: Run, history: History) -> list[str]:
    records = (counted, *history.repeats(counted)) if (counted := run.counted(history)) else ()
    return [each.id for each in (*history.locks, *records)]
