# The same in every workspace. Each stage finds its work in registry/*/study.yaml, at the scale
# that params.yaml names, and skips what is current. So DVC always calls it and keeps its outputs.
stages:
  pools:
    cmd: prespec stage pools
    always_changed: true
    params:
      - params.yaml:
    outs:
      - data/pools: {persist: true}
  streams:
    cmd: prespec stage streams
    always_changed: true
    deps: [data/pools]
    outs:
      - data/streams: {persist: true}
  arms:
    cmd: prespec launch --pending
    always_changed: true
    deps: [data/pools, data/streams]
    outs:
      - data/runs: {persist: true}
  cards:
    cmd: prespec stage cards
    always_changed: true
    deps: [data/runs]
    metrics: [data/metrics/results.json]
    outs: [data/metrics/curves, data/metrics/curves.vl.json]

plots:
  - data/metrics/curves:
      template: data/metrics/curves.vl.json
      x: step
      y: value
