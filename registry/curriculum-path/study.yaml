title: Does the order of the data change what a sentence autoencoder becomes?
question: >-
  One autoencoder is trained from one initialisation on one multiset of sentences, in five orders.
  Which of its properties vary more across orders than across seeds: reconstruction, the length at
  which it gives way, the code for word order, or the directions of grammatical edits? If a length
  curriculum does harm, is that forgetting, and does interleaving or a balanced final phase undo it?
entry: prespec.studies.curriculum_path.run:run
compare: prespec.studies.curriculum_path.compare:compare

config:
  pool: sotu
  stream: random_a
  model: {type: autoencoder, width: 128, layers: 1, heads: 4, hidden: 128, code_size: 192, context: 64}
  noise: {delete: 0.1, mask: 0.1}
  train: {batch: 24, lr: 2.5e-3, schedule: wsd, warmup: 0.02, decay: 0.35, final_lr: 0.1, evaluations: 10}
  anatomy:
    validation_lines: 500
    lengths: [8, 12, 16, 24, 32, 40, 48, 56, 62]
    bin_lines: 96
    alignment_lines: 2048
    checkpoints: 10

streams: # each is one pass over the same sentences
  random_a: {order: shuffled, seed: 101, min_tokens: 4, max_tokens: 64}
  random_b: {order: shuffled, seed: 102, min_tokens: 4, max_tokens: 64}
  short2long: {order: short2long, seed: 103, min_tokens: 4, max_tokens: 64}
  long2short: {order: long2short, seed: 103, min_tokens: 4, max_tokens: 64}
  common2rare: {order: common2rare, seed: 103, min_tokens: 4, max_tokens: 64}
  interleaved:
    {order: interleaved, options: {cycles: 8, descending: true}, seed: 103, min_tokens: 4, max_tokens: 64}
  balanced_final:
    {order: balanced_final, options: {share: 0.2, descending: true}, seed: 103, min_tokens: 4, max_tokens: 64}

factor: [stream]
seeds: [0]
arms:
  random_a: {about: A shuffle.}
  random_b: {parent: random_a, stream: random_b, about: Another shuffle.}
  short2long: {parent: random_a, stream: short2long, about: Shortest sentences first.}
  long2short: {parent: random_a, stream: long2short, about: Longest sentences first.}
  common2rare: {parent: random_a, stream: common2rare, about: Sentences of frequent tokens first.}
  interleaved:
    parent: long2short
    stream: interleaved
    about: Long to short eight times, each time on another eighth of the sentences.
  balanced_final:
    parent: long2short
    stream: balanced_final
    about: Long to short on four fifths of the sentences, then the other fifth shuffled.
  band: {seeds: [1, 2, 3], about: "The first shuffle from three other initialisations: the seed band."}
groups:
  orders: [random_a, random_b, short2long, long2short, common2rare]
  shuffles: [random_a, random_b]
  curricula: [short2long, long2short, common2rare]

results:
  [val_f1, knee_tok, f1_short, f1_long, chrf_long, surf_x, role_x_flip, z_norm, best_val_f1,
   wrong_z_f1, untrained_surf_x, knee_censored, f1_short_path, f1_long_path, surf_x_path,
   input_digest, target_digest, lines, tokens]
curves: [loss, val_loss, val_f1, f1_short, f1_long, surf_x]
files: [model.safetensors, config.json, tokenizer.json, geometry.safetensors, untrained_geometry.safetensors]
study_results:
  [seed_cv_val_f1, seed_cv_knee_tok, seed_cv_surf_x, seed_aligned_cosine, seed_raw_cosine,
   untrained_aligned_cosine]
pair_results: [raw_cosine, aligned_cosine, chance_cosine, val_f1_gap, knee_tok_gap, surf_x_gap]

gaps:
  - {from: random_a, to: random_b, result: val_f1, prices: reshuffling}
  - {from: random_a, to: short2long, result: val_f1, prices: rising length}
  - {from: random_a, to: long2short, result: val_f1, prices: falling length}
  - {from: random_a, to: common2rare, result: val_f1, prices: rising rarity}
  - {from: long2short, to: interleaved, result: val_f1, prices: interleaving}
  - {from: long2short, to: balanced_final, result: val_f1, prices: a balanced final phase}

references:
  healthy: 0.5 # val_f1 and F1 at 8 tokens, as published
  val_f1_low: 0.526 # the published window is 0.04 wide; this one is centred on the shuffled pilots
  val_f1_high: 0.566

gates:
  G3:
    says: Every run was given the same multiset of inputs and of targets.
    check: same(arms.input_digest) and same(arms.target_digest) and same(arms.lines)
    voids: [P1, P2, P3, P4, P5, P6, N1, N2, N3, N4, N5, N6]
  G4:
    says: The arm reconstructs. One that does not is flagged, and still scored.
    check: arm.val_f1 > ref.healthy and arm.f1_short > ref.healthy
  G5:
    says: The shuffled arms read their code, scoring three times what another sentence's code gives.
    check: arm.val_f1 >= 3 * arm.wrong_z_f1
    over: shuffles

predictions:
  P1:
    p: 0.8
    origin: transcribed
    says: Reconstruction does not depend on the order, and no order collapses.
    claim:
      - cv(orders.val_f1) <= 2 * study.seed_cv_val_f1
      - all(ref.val_f1_low <= orders.val_f1 <= ref.val_f1_high)
      - min(orders.f1_short) > ref.healthy
  P2:
    p: 0.65
    origin: transcribed
    says: The knee stays within three seed bands, and starting long does not shorten it.
    claim:
      - cv(orders.knee_tok) <= 3 * study.seed_cv_knee_tok
      - long2short.knee_tok >= short2long.knee_tok
  P3:
    p: 0.7
    origin: transcribed
    says: Every order codes who comes first rather than who acts, and about equally.
    claim:
      - cv(orders.surf_x) <= 2 * study.seed_cv_surf_x
      - max(orders.role_x_flip) < 0.45
  P4:
    p: 0.65
    origin: transcribed
    says: The two shuffles share their operators only up to a rotation.
    claim:
      - pair(random_a, random_b).raw_cosine < 0.5
      - pair(random_a, random_b).aligned_cosine >= 0.75
  P5:
    p: 0.6
    origin: transcribed
    says: The two shuffles differ by no more than seeds do.
    claim: # the sample CV of two values is their gap over sqrt(2), over their mean
      - pair(random_a, random_b).val_f1_gap / sqrt(2) / mean(shuffles.val_f1) <= study.seed_cv_val_f1
      - pair(random_a, random_b).knee_tok_gap / sqrt(2) / mean(shuffles.knee_tok) <= study.seed_cv_knee_tok
      - pair(random_a, random_b).surf_x_gap / sqrt(2) / mean(shuffles.surf_x) <= study.seed_cv_surf_x
  P6:
    p: 0.55
    origin: transcribed
    says: At least three of reconstruction, knee, word-order code and operators ignore the order.
    claim: >-
      at_least(3,
      cv(orders.val_f1) <= 2 * study.seed_cv_val_f1,
      cv(orders.knee_tok) <= 2 * study.seed_cv_knee_tok,
      cv(orders.surf_x) <= 2 * study.seed_cv_surf_x,
      pair(random_a, random_b).aligned_cosine >= study.seed_aligned_cosine)
  N1:
    p: 0.8
    author: model-written
    says: long2short forgets. Its F1 on the longest bin ends at least 0.1 below its own peak.
    claim: max(long2short.f1_long_path) - long2short.f1_long >= 0.1
  N2:
    p: 0.85
    author: model-written
    says: short2long forgets. Its F1 on the shortest bin ends at least 0.1 below its own peak.
    claim: max(short2long.f1_short_path) - short2long.f1_short >= 0.1
  N3:
    p: 0.45
    author: model-written
    says: The word-order code holds. In each curriculum surfX ends within 0.05 of its own peak.
    claim:
      - max(short2long.surf_x_path) - short2long.surf_x <= 0.05
      - max(long2short.surf_x_path) - long2short.surf_x <= 0.05
      - max(common2rare.surf_x_path) - common2rare.surf_x <= 0.05
  N4:
    p: 0.55
    author: model-written
    says: Interleaving wins back at least three quarters of the val_f1 that long2short loses.
    claim:
      - long2short.val_f1 < min(shuffles.val_f1)
      - interleaved.val_f1 - long2short.val_f1 >= 0.75 * (mean(shuffles.val_f1) - long2short.val_f1)
  N5:
    p: 0.6
    author: model-written
    says: A balanced final phase wins back at least three quarters of it.
    claim:
      - long2short.val_f1 < min(shuffles.val_f1)
      - balanced_final.val_f1 - long2short.val_f1 >= 0.75 * (mean(shuffles.val_f1) - long2short.val_f1)
  N6:
    p: 0.12
    author: model-written
    says: A balanced final phase leaves no trace. It ends no more than two seed bands below the shuffles.
    claim: balanced_final.val_f1 >= mean(shuffles.val_f1) * (1 - 2 * study.seed_cv_val_f1)

pilots:
  - >-
    Twelve runs, one of them repeated, chose the settings, all on shuffled orders.
    No curriculum or remedy was trained with
    this model beyond the smoke scale before freezing.
  - >-
    Five runs of 500 steps chose the model. A readout tied to small initial embeddings raised val_f1
    from 0.22 to 0.30, and SwiGLU layers to 0.32.
  - >-
    Three runs chose the data. Repeated passes over lines of up to 40 or 48 tokens reached 0.63 and
    0.58, and about one pass over lines of up to 64 reached 0.50. We kept the last, as published.
  - >-
    Three runs chose the size and the schedule. At width 160, the published cosine schedule reached
    0.521, and a constant rate (2e-3) with a final decay 0.573. Width 128 with such a schedule
    reached 0.544 in three quarters of the time, and was kept.
  - >-
    These settings gave 0.544 on random_a with seed 0, and 0.548 on another shuffle with seed 7,
    which centres P1's window. Their wrong-z floors were 0.115 and 0.116, their knees 21.9 and 20.4,
    their surfX 0.67 and 0.71, and their aligned cosine 0.65. The published length bins and G4
    threshold needed no change.
  - >-
    Before this model existed, a pilot with a smaller one and no noise ran all five orders, and found
    each length curriculum poor at the end it saw first. N1 to N6 were written knowing that and the
    published table. That pilot had no checkpoints and no remedies.

card:
  terms:
    z: The one vector that the encoder makes of a sentence, and the decoder rebuilds it from.
    F1, chrF: The overlap of a rebuilt sentence with the original, in tokens and in characters.
    Knee: The sentence length at which F1 has fallen to four fifths of its peak.
    surfX, roleXflip: >-
      How well a probe on z reads which noun comes first, and which acts. Chance is 0.5.
    Operator: The mean change in z under one grammatical edit, such as negation.
    Seed band: A result's coefficient of variation (CV) over seeds, on one shuffle.
  beside: published
  budget: tokens
  columns:
    val_f1: {label: Validation F1, digits: 3}
    best_val_f1: {label: Best on the way, digits: 3}
    knee_tok: {label: Knee (tokens), digits: 1}
    f1_short: {label: "F1, shortest bin", digits: 3}
    f1_long: {label: "F1, longest bin", digits: 3}
    chrf_long: {label: "chrF, longest bin", digits: 1}
    surf_x: {label: surfX, digits: 3}
    role_x_flip: {label: roleXflip, digits: 3}
    z_norm: {label: Norm of z, digits: 2}
  labels:
    f1: Token F1
    chrf: chrF
    cv: Coefficient of variation
    length: Length (tokens)
    loss: Training loss (nats)
    val_loss: Validation loss (nats)
    seed_cv_val_f1: CV of validation F1 over seeds
    seed_cv_knee_tok: CV of the knee over seeds
    seed_cv_surf_x: CV of surfX over seeds
    seed_raw_cosine: Raw cosine between seeds
    seed_aligned_cosine: Aligned cosine between seeds
    untrained_aligned_cosine: Aligned cosine between untrained seeds
    val_f1_gap: Gap in validation F1
    knee_tok_gap: Gap in the knee
    surf_x_gap: Gap in surfX
    wrong_z_f1: F1 from another sentence's z
    untrained_surf_x: surfX before training
    raw_cosine: Raw cosine
    aligned_cosine: Aligned cosine
    chance_cosine: Chance (95th percentile)
  floors:
    Decoding from another sentence's z: mean(shuffles.wrong_z_f1)
  figures:
    f1_by_length:
      kind: lines
      title: F1 by length
      note: >-
        The same held-out sentences, cut to each length. Chance is what decoding another sentence
        scores.
      table: by_length
      x: length
      y: f1
      chance: wrong_z_f1
      on_model_cards: true
    variation:
      kind: bars
      title: Orders against seeds
      note: >-
        How much each result varies over the five orders, and over seeds on one shuffle.
      table: variation
      x: result
      y: cv
      series: across
      log_y: true
    f1_over_training:
      kind: heatmap
      title: F1 by length over training
      note: >-
        Read a row from left to right. One that rises and then falls was learned and forgotten.
        One that never rises was never learned.
      table: over_training
      x: step
      y: length
      value: f1
      panels: arm
      on_model_cards: true
    training:
      kind: curves
      title: Validation during training
      note: A curriculum may raise the validation loss on the way. That never stops a run.
      y: [val_f1, val_loss]
      panels: measure
      on_model_cards: true
    word_order:
      kind: curves
      title: The word-order code over training
      note: >-
        surfX above 0.5 means that a probe reads which noun comes first, whoever acts. Step 0 is the
        untrained encoder, whose position embeddings already give it some of that.
      y: surf_x
      marks: {chance: 0.5}
    operators:
      kind: bars
      title: Agreement of the offset operators with random_a's
      note: >-
        The median cosine over five grammatical edits, before and after the best rotation, and what
        a rotation fitted on mismatched sentences reaches. The first group compares the band's
        seeds with each other. The operators of an arm that G4 flags say little.
      table: operators
      x: against
      y: [raw_cosine, aligned_cosine, chance_cosine]
      series: measure
      y_label: Cosine
    samples:
      kind: table
      title: Sample reconstructions
      note: The same three validation sentences for every arm, chosen by length alone.
      table: samples
      columns: [arm, source, output, f1]
      rows: 3
      on_model_cards: true
  limits:
    - >-
      Each order has one seed. The band is from three other seeds on one shuffle, so ratios to it
      are rough.
    - >-
      Order is confounded with the schedule: the last sentences are seen at the lowest learning
      rate.
    - surfX and roleXflip sum to 1 here, so they are one measurement, and a noisy one.
    - The claims about operators read the two shuffles only.
    - >-
      A knee is relative to the arm's own peak, so a late knee on a collapsed arm is not more
      capacity.
    - The source defines few of its measures, and gives neither its architecture nor its corpus.
  citation: >-
    "076 curriculum-path: is ladder-TAE anatomy PATH-DEPENDENT?", an unsigned result note. Its code
    was not found.
  model:
    summary: >-
      Does the order of its training sentences change what an autoencoder learns? These denoising
      Transformers squeeze a sentence into one vector, and differ only in that order.
    intended_use: >-
      For studying how the order of data shapes a representation. It is not a general sentence
      embedder, its reconstructions change the meaning, and some arms collapse by design.
    data: >-
      Distinct sentences from the State of the Union addresses (public domain, collected by the
      American Presidency Project), read once. Validation sentences come from other speeches.
    dataset: State of the Union addresses
    equation: z = W \, \frac{1}{n} \sum_{i=1}^{n} h_i(\tilde{x}) + b, \qquad \mathcal{L} = -\sum_t \log p(x_t \mid x_{<t}, z)
    sections:
      Architecture: >-
        The encoder reads a copy of the sentence with tokens deleted and masked. Its states are
        averaged and mapped to z. The causal decoder sees the sentence only through a linear map of
        z, added in each layer.
    license: apache-2.0
    language: en
    tags: [autoencoder, curriculum-learning, sentence-embeddings]

scales:
  smoke:
    config:
      pool: sotu-smoke
      model: {width: 16, heads: 2, hidden: 16, code_size: 16, context: 32}
      train: {batch: 16, lr: 1e-2, evaluations: 2}
      anatomy: {validation_lines: 24, lengths: [8, 16, 24], bin_lines: 8, alignment_lines: 64, checkpoints: 2}
    streams:
      random_a: &smoke {max_tokens: 32, subset: 300}
      random_b: *smoke
      short2long: *smoke
      long2short: *smoke
      common2rare: *smoke
      interleaved: *smoke
      balanced_final: *smoke
    pilots: []
    card: {headline: "A test of the machinery: these models are too small to learn, so the outcomes mean nothing."}

  laptop:
    card:
      headline: >-
        **A sorted curriculum damages reconstruction, because what is read last crowds out what came
        first.** Longest-first order scores ${long2short.val_f1 | .2f} against
        ${mean(shuffles.val_f1) | .2f} for a shuffle, and ${balanced_final.val_f1 | .2f} if its last
        fifth is shuffled. Each order has one seed, so the sizes are rough.
    interpretation: >-
      **What replicated.** All six published predictions come out as in the source. Each length
      curriculum is poor at the end that it saw first. The orders spread far wider than the seeds
      (CV ${cv(orders.val_f1) | .2f} against ${study.seed_cv_val_f1 | .3f}), though three seeds fix
      that band only loosely.


      **What is new.** It is forgetting as well as never learning: long2short reached
      ${max(long2short.f1_long_path) | .2f} on long sentences before falling to
      ${long2short.f1_long | .2f}, but never matched the shuffles' ${mean(shuffles.f1_long) | .2f}.
      In one run each, a balanced final phase won back most of the loss and interleaving about half.


      **What this size cannot tell.** Whether the word-order code is stable. surfX varies as much
      over seeds as over orders, and the untrained encoder already scores
      ${random_a.untrained_surf_x | .2f}.


      **Two traps in the source.** Its script dropped the arms that failed the health gate G4, which
      were the three curricula, and so turned a Brier score of 0.340 into 0.173 and reversed the
      verdict. And a watchdog on validation loss killed a valid run, since a curriculum raises that
      loss by design. Here a gate only flags, and only a non-finite loss stops a run.


      **Worth running next.** Several seeds for each order, and a constant learning rate, to part
      recency from the schedule.

  standard:
    seeds: [10, 11, 12]
    arms: {band: null}
    seed_band: {val_f1: 0.01}
    pooled_noise: {val_f1: linear}
    gates:
      G3: {voids: [P1, P2, P3, P4, P5, P6, S1, S2, S3, S4, S5, S6, S7]}
    predictions:
      N1: null
      N2: null
      N3: null
      N4: null
      N5: null
      N6: null
      S1:
        p: 0.99
        says: Longest-first order reconstructs worse than a shuffle.
        claim: significant(long2short.val_f1 < random_a.val_f1)
        effect: 0.22
        author: model-written
      S2:
        p: 0.99
        says: So does shortest-first order.
        claim: significant(short2long.val_f1 < random_a.val_f1)
        effect: 0.16
        author: model-written
      S3:
        p: 0.97
        says: So does rising rarity.
        claim: significant(common2rare.val_f1 < random_a.val_f1)
        effect: 0.1
        author: model-written
      S4:
        p: 0.8
        says: Two shuffles differ by less than 0.04.
        claim: significant(-0.04 < random_b.val_f1 - random_a.val_f1 < 0.04)
        author: model-written
      S5:
        p: 0.96
        says: Interleaving repairs some of longest-first order's damage.
        claim: significant(interleaved.val_f1 > long2short.val_f1)
        effect: 0.12
        author: model-written
      S6:
        p: 0.6
        says: With a balanced last fifth, it ends within 0.04 of a shuffle.
        claim: significant(-0.04 < balanced_final.val_f1 - random_a.val_f1 < 0.04)
        author: model-written
      S7:
        p: 0.9
        says: Longest-first order forgets. Its F1 on the longest bin ends at least 0.1 below its peak.
        claim: max(long2short.f1_long_path) - long2short.f1_long >= 0.1
        author: model-written
    families: {main: [S1, S2, S3, S4, S5, S6]}
    pilots:
      - >-
        The `laptop` scale is the pilot: the same settings and orders, with one other seed. Its
        results were known, and gave the seed band, effects and margins. Its own twelve pilots chose
        the settings and P1's window, on shuffled orders.
      - >-
        There surfX had a deviation of 0.06 over seeds, so three seeds cannot test it, and no
        statistical claim reads it.
    card:
      headline: >-
        **A sorted curriculum damages reconstruction, because what is read last crowds out what came
        first.** Longest-first order scores ${long2short.val_f1 | .2f} against
        ${random_a.val_f1 | .2f} for a shuffle. Shuffling only its last fifth brings that back to
        ${balanced_final.val_f1 | .2f}.
      limits:
        - >-
          The last sentences are read at the lowest learning rate, so order is confounded with the
          schedule. The seeds vary the first weights, and not the order.
        - A seed band from three seeds is rough. It is half of `laptop`'s, which turns P3 and P5.
        - surfX and roleXflip are one noisy measurement, and the untrained encoder has much of it.
        - A knee is relative to the arm's own peak, so a late one on a collapsed arm is not capacity.
        - The source defines few of its measures, and gives neither its architecture nor its corpus.
    interpretation: >-
      **The end of training decides.** All three curricula lose to a shuffle, after correction, while
      two shuffles agree within 0.04. It is partly forgetting: long2short reached
      ${max(long2short.f1_long_path) | .2f} on long sentences and fell to
      ${long2short.f1_long | .2f}. Interleaving repairs some of the loss and a balanced ending most.
      Whether that ending matches a shuffle is open: S6's interval just crosses its margin.


      **Two traps in the source.** Its script dropped the arms that failed the health gate, which
      were the curricula, and so turned a Brier score of 0.340 into 0.173. And a watchdog on
      validation loss killed a valid run, though a curriculum raises that loss by design. Here a gate
      only flags, and only a non-finite loss stops a run.


      **Worth running next.** A constant learning rate, to part recency from the schedule.

  paper: # the source's code size, rate, schedule, batch, line length and line count
    config:
      pool: openwebtext
      model: {width: 256, layers: 4, heads: 4, hidden: 688, code_size: 256}
      train: {batch: 512, lr: 5e-4, schedule: cosine, evaluations: 20}
      anatomy: {validation_lines: 2000, bin_lines: 500, alignment_lines: 4096, checkpoints: 20}
    streams:
      random_a: &paper {subset: 19900000}
      random_b: *paper
      short2long: *paper
      long2short: *paper
      common2rare: *paper
      interleaved: *paper
      balanced_final: *paper
    references: &published_window {val_f1_low: 0.63, val_f1_high: 0.67}
    pilots: []
    card:
      model: {data: "Sentences from OpenWebText, read once. Validation sentences come from other documents.", dataset: OpenWebText}

  published:
    source: 'Result note "076 curriculum-path: is ladder-TAE anatomy PATH-DEPENDENT?"'
    arms: {interleaved: null, balanced_final: null, band: null}
    results:
      [val_f1, knee_tok, f1_short, f1_long, chrf_long, surf_x, role_x_flip, z_norm,
       input_digest, target_digest, lines]
    gaps: [] # each order against the first shuffle
    curves: []
    files: []
    study_results: [seed_cv_val_f1, seed_cv_knee_tok, seed_cv_surf_x, seed_aligned_cosine]
    pair_results: [raw_cosine, aligned_cosine, val_f1_gap, knee_tok_gap, surf_x_gap]
    references: *published_window
    gates:
      G3: {voids: [P1, P2, P3, P4, P5, P6]}
      G5: null
    predictions: {N1: null, N2: null, N3: null, N4: null, N5: null, N6: null}
    pilots: []
    card:
      headline: >-
        **Reconstruction depends on the order, and the code for word order does not.** A sorted
        curriculum ends on one kind of sentence and forgets the rest, so validation F1 runs from
        ${min(orders.val_f1) | .2f} to ${max(orders.val_f1) | .2f} over five orders of the same
        data.
      beside: null
      budget: lines
      floors: null
      columns: {best_val_f1: null}
      figures:
        variation: null
        f1_by_length: null
        f1_over_training: null
        training: null
        word_order: null
        operators: null
        samples: null
        ends:
          kind: bars
          title: Each length curriculum is poor at the end that it saw first
          y: [f1_short, f1_long]
          y_label: Token F1
      limits:
        - One seed and one architecture. The seed band comes from an earlier study by the same authors.
        - The claims about operators read the two shuffles only, and come without a chance level.
        - The source prints only the first eight digits of each digest.
    interpretation: >-
      The CV of validation F1 over the orders is ${cv(orders.val_f1) | .3f}, against a seed band of
      ${study.seed_cv_val_f1 | .4f}. For the knee it is ${cv(orders.knee_tok) | .3f} against
      ${study.seed_cv_knee_tok}, and for surfX ${cv(orders.surf_x) | .3f} against
      ${study.seed_cv_surf_x}. P5 holds narrowly, and only on the gaps that the note states
      (${pair(random_a, random_b).knee_tok_gap} tokens in the knee), not on its rounded table.


      **The gate.** G4 flags the three curricula, and they stay in every claim. The authors' own
      script dropped them. That left two shuffles that agree, a Brier score of 0.173 in place of
      0.340, and the opposite verdict, which their note corrects by hand.


      **The watchdog.** A rule that stopped training on a rising validation loss killed the first
      long2short run at 59% of its budget. A curriculum raises that loss by design. The authors
      removed the rule and ran the arm again, and these are the second run's figures.
