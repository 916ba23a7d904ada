title: Does the new prompt help?
factor: [prompt]
arms: {old: {prompt: short}, new: {prompt: long}}
seeds: [0, 1]
results: [acc]
predictions:
  P1: {p: 0.7, claim: new.acc > old.acc}
