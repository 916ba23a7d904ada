"""The `prespec` command. A subcommand's module is imported only when it is called."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from prespec.errors import PrespecError
from prespec.garbage import collect_seldom

# Each command's module, function and line of help. One with no line is hidden.
COMMANDS = {
    "init": ("starting", "init", "Make a workspace."),
    "new": ("starting", "new", "Write a commented study that runs as it stands."),
    "check": ("checking", "check", "Validate a study, and show its arms and planned runs."),
    "try": ("trying", "try_", "Run one arm in the foreground, counting nothing."),
    "freeze": ("planning", "freeze", "Write a study's lock."),
    "amend": ("planning", "amend", "Lock a changed plan, with a reason."),
    "stamp": ("stamping", "stamp", "Have a timestamp authority sign a study's locks."),
    "run": ("running", "run", "Run what is not done yet."),
    "import": ("importing", "import_", "Record results from a table or from MLflow runs."),
    "status": ("status", "status", "Show what is done and what is missing."),
    "score": ("scoring", "score", "Show a study's verdict."),
    "cards": ("cards", "cards", "Write cards/ from the registry."),
    "verify": ("verifying", "verify", "Check every lock, record and card."),
    "paper": ("paper", "paper", "Write a study's numbers, tables and figures for LaTeX."),
    "audit": ("auditing", "audit", "Look for causal leaks in a language model."),
    "reproduce": ("running", "reproduce", "Rerun a counted run, and compare the two."),
    "export": ("exporting", "export", "Write a model, its card and its code to a folder."),
    "sync": ("running", "sync", "Rebuild MLflow's view from the registry."),
    "launch": ("running", "launch", ""),
    "stage": ("stages", "stage", ""),
    "schema": ("planning", "schema", "Print the JSON Schema of a study file."),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name, (_, _, line) in COMMANDS.items() if line]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        module, function, _ = COMMANDS[name]
        return getattr(import_module(f"prespec.cli.{module}"), function)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, COMMANDS[name][2]) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this
        except (PrespecError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(getattr(error, "exit_status", 1))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="prespec")
def main() -> None:
    """Declare arms and predictions, freeze them, run them, and read the cards.

    Exit status is 0 for success, 1 when a check or a run failed, and 2 for bad input.
    """
    collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a locale that is only ASCII
