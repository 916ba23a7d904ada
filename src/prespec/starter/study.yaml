# yaml-language-server: $schema=../study.schema.json
# Edit this freely until it is frozen, which `prespec freeze` or the first run does.
title: Does momentum speed up gradient descent?
entry: $module:run # the function `run` in $module.py
# command: [python, train.py]   # or any program, in place of `entry`

config: # what every arm starts from
  lr: 0.05
  momentum: 0.0
  steps: 100
factor: [momentum] # the only keys in which arms may differ
arms:
  plain: {}
  light: {momentum: 0.5}
  heavy: {momentum: 0.9}
seeds: [0, 1, 2]

results: [loss, examples] # every run must report these; the first is the headline

gates: # a failed gate voids the predictions that it names, and never drops an arm
  G1:
    says: Every arm saw as many examples.
    check: same(arms.examples)
    voids: [P1, P2]

predictions: # `heavy.loss` is the mean over seeds, and `arms.loss` lists those means
  P1:
    p: 0.8 # your probability that the claim holds
    says: Light momentum beats none.
    claim: light.loss < plain.loss
  P2:
    p: 0.4
    says: Heavy momentum halves the loss.
    claim: heavy.loss < 0.5 * plain.loss

# Write this after the runs; it is not frozen. Figures come from the records.
interpretation: Heavy momentum ends at ${heavy.loss}, against ${plain.loss} with none.
