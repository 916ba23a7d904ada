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
  faster: {lr: 0.2}
predictions:
  P1: {p: 0.8, claim: fast.loss < slow.loss}
  P2: {p: 0.3, claim: study.spread > 2}
  P3: {p: 0.9, claim: slow.loss > 1}
  P4: {p: 0.6, claim: faster.loss < 2}
