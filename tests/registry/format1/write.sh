#!/usr/bin/env bash
# Wrote workspace/ and the two verdicts beside it, with `prespec` installed from commit e4ba638.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"
prespec init
mkdir registry/toy registry/sheet

cat > toy.py <<'PY'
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
PY
cat > registry/toy/study.yaml <<'YAML'
title: Does a higher rate lower the loss?
entry: toy:run
compare: toy:compare
config: {lr: 0.01}
factor: [lr]
seeds: [0, 1]
results: [loss]
study_results: [spread]
gates:
  G1: {check: max(arms.loss) < 5, voids: [P1]}
ranking: {result: loss, order: [fast, slow]}
arms:
  slow: {}
  fast: {lr: 0.1}
predictions:
  P1: {p: 0.8, claim: fast.loss < slow.loss}
  P2: {p: 0.3, claim: study.spread > 2}
YAML
CRASH=1 prespec run toy/slow --seed 0 || true
prespec run toy
prespec reproduce toy/slow
prespec amend toy --supersede fast/1 --reason "The node was flaky."
prespec run toy
sed -i 's/^predictions:/  faster: {lr: 0.2}\n&/' registry/toy/study.yaml
echo '  P3: {p: 0.9, claim: slow.loss > 1}' >> registry/toy/study.yaml
echo '  P4: {p: 0.6, claim: faster.loss < 2}' >> registry/toy/study.yaml
prespec amend toy --reason "Add a third rate."

cat > registry/sheet/study.yaml <<'YAML'
title: Does the new prompt help?
factor: [prompt]
arms: {old: {prompt: short}, new: {prompt: long}}
seeds: [0, 1]
results: [acc]
predictions:
  P1: {p: 0.7, claim: new.acc > old.acc}
YAML
printf 'arm,seed,acc\nold,0,0.61\nold,1,0.63\nnew,0,0.6\nnew,1,0.59\n' > table.csv
prespec import sheet table.csv

for study in toy sheet; do prespec score $study --json > "$here/$study.json"; done
rm registry/study.schema.json
mkdir "$here/workspace"
cp -r registry cards toy.py "$here/workspace"
