import os

from prespec.context import Context


def run(config, ctx: Context):
    if os.environ.get("CRASH"):
        raise OSError("no such dataset")
    loss = 3 + ctx.seed / 10
    for step in range(5):
        loss *= 1 - config["lr"]
        ctx.log(step, loss=loss)
    (ctx.dir / "weights.txt").write_text(repr(loss))
    ctx.result(loss=loss)


def compare(runs, ctx: Context):
    losses = [run.results["loss"] for run in runs]
    ctx.result(spread=max(losses) - min(losses))
