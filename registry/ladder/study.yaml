# The keys above `scales` hold the published design. Each scale says how it differs.
title: What does each mechanism of a Fock language model buy?
question: >-
  A Fock model treats each token as a particle and each layer as one step of its damped motion.
  The ladder removes one mechanism at a time and trains every arm on the same tokens, so that each
  gap in perplexity prices one mechanism. Do the prices stand above the noise between seeds, and do
  they survive letting gradients reach earlier tokens?
entry: prespec.studies.ladder:run
threads: 1

config:
  pool: openwebtext
  stream: shuffled
  model: {type: fock, exchange: attention, reverse_channel: true, gradients: detached}
  train:
    tokens: 532480000
    batch: 16
    accumulate: 2
    lr: 1.2e-3
    schedule: wsd
    clip: groups
    evaluations: 65
    mixed_precision: false
  validation_blocks: 640
  audits: [0.25, 0.5, 0.75]
streams:
  shuffled: {block: 512, order: shuffled, seed: 1}

factor: [model.exchange, model.reverse_channel, model.gradients]
seeds: [0, 1, 2]
arms:
  gpt2-matched:
    about: Removes nothing. It is the reference, a GPT-2 of the same width on the same tokens.
    model: {type: gpt, context: 512, width: 384, layers: 8, heads: 6}
    train: {clip: 1.0}
    unshared:
      model: It is another architecture, matched in width but not in depth or parameters.
      train.lr: Each architecture has its own learning rate.
      train.clip: The clipping groups name parts of the Fock model.
  attention:
    about: Removes the transformer. It is the whole Fock model, with attention as its exchange field.
  attention_potential:
    about: Removes the non-conservative form of the exchange field, and keeps a conservative one.
    parent: attention
    model: {exchange: attention_potential}
  none:
    about: Removes the exchange field.
    parent: attention_potential
    model: {exchange: none}
  none-norc:
    about: Removes the reverse channel, the path from the registers to the tokens.
    parent: none
    model: {reverse_channel: false}
  attention-live:
    about: Removes the gradient stops of attention, so that later tokens can teach earlier ones.
    parent: attention
    model: {gradients: live}
  attention_potential-live:
    about: Removes the gradient stops of attention_potential, so that later tokens can teach earlier ones.
    parent: attention_potential
    model: {gradients: live}
  none-live:
    about: Removes the gradient stops of none, so that later tokens can teach earlier ones.
    parent: none
    model: {gradients: live}
  none-norc-live:
    about: Removes the gradient stops of none-norc, so that later tokens can teach earlier ones.
    parent: none-norc
    model: {gradients: live}

results:
  [ppl, final_ppl, best_ppl, parameters, tokens, audit, unigram_ppl, bigram_ppl, digest, validation_digest]
files: [model.safetensors, config.json, tokenizer.json, validation.safetensors]
curves: [loss, val_loss, val_ppl]

gates:
  G1:
    says: Every run trained on the same blocks, equally often, and was scored on the same ones.
    check: same(arms.tokens) and same(arms.digest) and same(arms.validation_digest)
    voids: &published_claims [F1, F2, F3, F4]
  G2:
    says: No prediction of any model depended on a later token, during training or after it.
    check: arm.audit == "CLEAN"
    voids: *published_claims

forecasts:
  F1: {of: gpt2_matched.ppl, point: 49.5, band: [49.0, 50.0], origin: transcribed}
  F2: {of: attention.ppl, point: 63, band: [59, 68], origin: transcribed}
  F3:
    of: attention_potential.ppl
    point: 66
    band: [62, 72]
    says: It replaced 78 (75 to 82) before the published run.
    origin: transcribed
  F4: {of: none_norc.ppl, point: 105, band: [85, 140], origin: transcribed}

ranking: {result: ppl, order: [gpt2-matched, attention, attention_potential, none, none-norc]}
gaps:
  - &transformer
    {from: gpt2-matched, to: attention, result: ppl, prices: what a transformer has beyond this architecture}
  - &conservativity {from: attention, to: attention_potential, result: ppl, prices: conservativity}
  - &potential {from: attention_potential, to: none, result: ppl, prices: the conservative exchange field}
  - &registers {from: none, to: none-norc, result: ppl, prices: the register mechanism}
  - &exchange {from: attention, to: none, result: ppl, prices: the non-conservative exchange field}
  - {from: attention-live, to: attention_potential-live, result: ppl, prices: "conservativity, with live gradients"}
  - &potential_live
    {from: attention_potential-live, to: none-live, result: ppl, prices: "the conservative exchange field, with live gradients"}
  - &registers_live
    {from: none-live, to: none-norc-live, result: ppl, prices: "the register mechanism, with live gradients"}
  - {from: attention-live, to: attention, result: ppl, prices: live gradients in the whole model}
  - &live_potential
    {from: attention_potential-live, to: attention_potential, result: ppl, prices: live gradients with a conservative field}
  - &live_none {from: none-live, to: none, result: ppl, prices: live gradients with no exchange field}
  - &live_norc
    {from: none-norc-live, to: none-norc, result: ppl, prices: live gradients with no field and no reverse channel}
ablations:
  reverse_channel: {arm: none, result: final_ppl, without: none-norc}
  exchange_field: {arm: attention, result: final_ppl, without: none}

card:
  terms:
    Fock model: A language model whose layers move each token like a particle under forces.
    Exchange field: The force that passes content between tokens, much as attention does.
    Registers: A few memory vectors. They act on the tokens through the *reverse channel*.
    Conservativity: >-
      A force is conservative if it is the slope of an energy. If all are, a token follows a damped
      geodesic, which geometry can predict and explain. The ladder asks what that costs.
    Detached, live: >-
      Detached arms stop gradients at the earlier tokens that a force comes from. Live arms let them
      through, with the same forward pass.
    Settled perplexity: The mean of the last three evaluations. Lower is better.
  columns:
    ppl: {label: Settled perplexity, digits: 2}
    final_ppl: {label: Final perplexity, digits: 2}
    best_ppl: {label: Best perplexity, digits: 2}
    parameters: {label: Parameters, digits: 0}
    audit: Leak audit
  labels:
    loss: Training loss (nats)
    val_loss: Validation loss (nats)
    val_ppl: Validation perplexity
    tokens: Training tokens
    steps: Optimiser steps
    skipped_steps: Steps skipped for a non-finite gradient
    unigram_ppl: Unigram perplexity
    bigram_ppl: Bigram perplexity
    digest: Digest of the training blocks
    validation_digest: Digest of the validation blocks
  beside: published
  perplexity: true
  budget: tokens
  floors: &floors
    Unigram model: mean(arms.unigram_ppl)
    Bigram model: mean(arms.bigram_ppl)
  figures:
    ladder:
      kind: bars
      title: Settled perplexity
      note: >-
        Lower is better. The line is a Kneser-Ney bigram model, counted from the whole training
        split.
      y: ppl
      marks: {Bigram model: mean(arms.bigram_ppl)}
    loss:
      kind: curves
      title: Loss during training
      note: Cross-entropy alone, without the Fock model's penalties.
      y: [loss, val_loss]
      panels: measure
      on_model_cards: true
  limits:
    - >-
      The Fock arms have two layers, and GPT-2 is matched to them in width only. Their ratio is for
      orientation and is no claim about efficiency.
    - One corpus. How the mechanisms share the work may be a property of the text.
  citation: |
    @techreport{Gueorguiev2026SemanticSimulation,
      author = {Gueorguiev, Dimitar P.},
      title  = {Semantic Simulation: A Prescriptive Lagrangian Framework for Semantic Inference},
      year   = {2026}
    }
  model:
    summary: >-
      Does each mechanism of a Fock language model, in which tokens move like particles, earn its
      place? These models differ by one mechanism each and read the same tokens. In those named
      `-live`, gradients also reach earlier tokens.
    intended_use: >-
      Research on what each mechanism contributes. The models are small and repeat the biases of
      their text, so do not use their output as information.
    data: OpenWebText, split by document and tokenised with GPT-2's tokenizer.
    equation: >-
      m\,\ddot h = -\nabla V_\theta(h) + F_\phi(h) + F_x(h) + F_{\mathrm{rc}}(h, r) - \gamma m\,\dot h
    sections:
      What the ladder measures: >-
        In a Fock arm a layer is one step of this equation, for a token's state h and its mass m.
        The terms are wells placed by the context, a pair force from a few earlier tokens, the
        exchange field, the reverse channel from the registers r, and friction. The reverse channel
        is the slope of no energy, so only the `none-norc` arms count as conservative throughout.
    caveats:
      - >-
        Every Fock arm reads its context through attention with a distance bias, so `none` is not
        free of attention.
    license: apache-2.0
    language: en
    tags: [fock-parflm, mechanism-ladder, pre-registered]

scales:
  laptop:
    config:
      pool: sotu
      model: &small_fock
        context: 64
        width: 48
        channel_key_width: 8
        wells: 4
        well_rank: 2
        exact_modes: 4
        sources: 4
        router_hidden: 8
        type_width: 8
        angle_width: 8
        pair_hidden: 8
        exchange_heads: 4
        exchange_head_width: 12
        registers: 4
        register_key_width: 8
        destruction_hidden: 8
      train:
        tokens: 737280
        accumulate: 1
        lr: 1.2e-2
        evaluations: [0.1, 0.2, 0.4, 0.6, 0.8, 0.97, 0.985, 1]
      validation_blocks: 256
      audits: [0.5]
    streams:
      shuffled: {block: 64}
    arms:
      gpt2-matched:
        model: {context: 64, width: 48, layers: 4, heads: 4}
        train: {lr: 3e-3}
    groups:
      detached: [attention, attention_potential, none, none-norc]
      live: [attention-live, attention_potential-live, none-live, none-norc-live]
    seed_band: {ppl: 0.5}
    gates:
      G1: {voids: &own_claims [P1, P2, P3, P4, P5, P6, P7, P8, P9]}
      G2: {voids: *own_claims}
      G3:
        says: The whole Fock model learned, reaching a quarter of the unigram perplexity.
        check: attention.ppl < attention.unigram_ppl / 4
    forecasts: &no_forecasts {F1: null, F2: null, F3: null, F4: null}
    predictions:
      P1:
        p: 0.15
        says: GPT-2, at its own best rate, beats the whole Fock model, as it did when published.
        claim: gpt2_matched.ppl < attention.ppl
        author: &model model-written
      P2:
        p: 0.72
        says: The four detached Fock arms lie within 3% of each other.
        claim: max(detached.ppl) < 1.03 * min(detached.ppl)
        author: *model
      P3:
        p: 0.72
        says: Removing the non-conservative exchange field raises perplexity.
        claim: none.ppl > attention.ppl
        author: *model
      P4:
        p: 0.45
        says: The published inversion returns, and a conservative field is worse than no field.
        claim: attention_potential.ppl > none.ppl
        author: *model
      P5:
        p: 0.08
        says: The register mechanism is worth more than 5%.
        claim: none_norc.ppl > 1.05 * none.ppl
        author: *model
      P6:
        p: 0.62
        says: Live gradients lower the perplexity of all four Fock arms.
        claim: all(live.ppl < detached.ppl)
        author: *model
      P7:
        p: 0.55
        says: Live gradients lower the price of the register mechanism.
        claim: none_norc_live.ppl / none_live.ppl < none_norc.ppl / none.ppl
        author: *model
      P8:
        p: 0.55
        says: On average, the gradient convention matters more than the two mechanisms together.
        claim: abs(mean(detached.ppl) - mean(live.ppl)) > abs(none_norc.ppl - attention.ppl)
        author: *model
      P9:
        p: 0.2
        says: The best Fock arm beats a bigram model that was counted from the whole training split.
        claim: min(min(detached.ppl), min(live.ppl)) < mean(arms.bigram_ppl)
        author: *model
    pilots:
      - >-
        The predictions were written before any pilot below. Their author knew the published results
        and one earlier pilot of a plain implementation at this size (614,400 tokens, one seed, rate
        6e-3), in which the four detached Fock arms reached 73.1 to 73.8 and an untuned GPT-2 163.
      - >-
        Rate search for `gpt2-matched`: five runs of 307,200 tokens with seed 100, at 1.5e-3, 3e-3,
        6e-3, 1.2e-2 and 2.4e-2, settled at 243.6, 230.2, 266.4, 270.9 and 299.4. It chose 3e-3.
      - >-
        The same five runs for `attention` settled at 145.4, 104.5, 87.6, 83.1 and 90.8. They chose
        1.2e-2 for all Fock arms. Both searches were scored on the study's own validation blocks.
      - >-
        One run each of `attention` and `gpt2-matched` on 819,200 tokens, with seed 100, settled at
        65.8 and 116.0. Every arm was also run for under 25 steps, to time it and to test the
        wiring. The times set the budget, and no prediction was changed.
    card:
      headline: >-
        **How gradients flow matters more here than any mechanism.** Letting them reach earlier
        tokens, which can then learn to be useful to later ones, lowers perplexity by
        ${1 - mean(live.ppl) / mean(detached.ppl) | .0%}. No mechanism has a price that three seeds
        can tell from zero. GPT-2 trails because it is a crippled baseline, so its gap ranks
        nothing.
      floors:
        Bigram model: null
        Bigram model, on 4.2 times the tokens: mean(arms.bigram_ppl)
      figures:
        ladder:
          note: Lower is better. The bigram model was counted on 4.2 times the tokens that an arm reads.
      limits:
        - >-
          **GPT-2 is not a fair baseline.** It has twice the layers but half the parameters, and
          lacks the Fock arms' start from the unigram counts. In a one-seed pilot a modern
          transformer with both was about 3% better than `attention`, and 11% at twice the budget:
          the published sign.
        - >-
          **The bigram floor saw more text.** On equal tokens it scores 71.7, which every Fock arm
          beats. A trigram scores 42.9 and beats them all.
        - >-
          The models have an eighth of the published width and under a five-hundredth of the tokens.
          They use little distant context, so long-range mechanisms have no room to pay.
        - The rate was searched for `gpt2-matched` and `attention` only, on the scored blocks.
      model:
        data: &sotu >-
          State of the Union addresses (public domain, from the American Presidency Project), without
          stage directions or duplicate sentences, split by speech. The tokenizer is a BPE trained on
          the training split.
    interpretation: >-
      **What replicated.** The author's later finding, which withdrew two published prices: the
      gradient convention outweighs any mechanism. All four live arms gain, by
      ${mean(detached.ppl) - mean(live.ppl) | .1f} on average, and each gain survives the correction
      for twelve gaps.


      **What did not.** The published prices. Conservativity costs
      ${attention_potential.ppl - attention.ppl | .2f}, and the conservative field is
      ${attention_potential.ppl - none.ppl | .2f} worse than none, so P4 holds on the means. Neither
      difference survives correction, and in the replication on another processor they shrink to
      0.15 and 0.23. Switching the exchange field off in a trained model does cost perplexity, which
      shows reliance and not worth.


      **Worth running next.** A fair transformer with an equal search, and a task that needs memory,
      such as associative recall.

  standard:
    question: >-
      A Fock model treats each token as a particle and each layer as one step of its damped motion.
      The ladder removes one mechanism at a time. What does each buy in perplexity, with and without
      gradients to earlier tokens, and does the whole beat a fair transformer?
    config:
      pool: sotu
      model: *small_fock
      train: {tokens: 1474560, accumulate: 1, evaluations: [0.2, 0.5, 0.97, 0.985, 1]}
      validation_blocks: 1024
      audits: []
      floors: seen
    streams:
      shuffled: {block: 64}
    seeds: [10, 11, 12]
    arms:
      transformer: &fair_transformer
        about: The reference, a modern transformer with the Fock arms' size and unigram start.
        model: {type: transformer, context: 64, width: 72, layers: 2, heads: 6, hidden: 179}
        train: {clip: 1.0}
        unshared:
          model: It is another architecture, matched in parameters.
          train.clip: The clipping groups name parts of the Fock model.
      gpt2-matched:
        about: A GPT-2 of the same width, with half the parameters and no unigram start.
        model: {context: 64, width: 48, layers: 4, heads: 4}
        unshared: {train.lr: null}
    groups:
      detached: [attention, attention_potential, none, none-norc]
      live: [attention-live, attention_potential-live, none-live, none-norc-live]
      fock: [attention, attention_potential, none, none-norc,
             attention-live, attention_potential-live, none-live, none-norc-live]
    tune:
      over: {train.lr: [6e-3, 1.2e-2, 2.4e-2]}
      ranges:
        transformer: {train.lr: [4e-3, 8e-3, 1.6e-2]}
        gpt2-matched: {train.lr: [1.5e-3, 3e-3, 6e-3]}
      shared: [fock]
      by: min(tuning_ppl)
      seeds: [101]
      config: {train: {tokens: 737280, evaluations: 3}, tuning_blocks: 512}
    results:
      [ppl, block_loss, final_ppl, best_ppl, parameters, tokens, audit, unigram_ppl, bigram_ppl,
       trigram_ppl, digest, validation_digest]
    seed_band: {ppl: 0.35, block_loss: 0.006}
    pooled_noise: {ppl: log}
    gates:
      G1: {voids: &standard_claims [S1, S2, S3, S4, S5, S6, S7, S8]}
      G2: {voids: *standard_claims}
    forecasts: *no_forecasts
    predictions:
      S1:
        p: 0.88
        says: The fair transformer beats the whole Fock model, as GPT-2 did when published.
        claim: significant(log(transformer.ppl) < log(attention.ppl))
        effect: 0.08
        author: *model
      S2:
        p: 0.98
        says: Live gradients lower perplexity, over the four Fock designs.
        claim: significant(mean(log(live.ppl)) < mean(log(detached.ppl)))
        effect: 0.08
        author: *model
      S3:
        p: 0.55
        says: With live gradients, the model is better without its exchange field.
        claim: significant(log(none_live.ppl) < log(attention_live.ppl))
        effect: 0.026
        author: *model
      S4:
        p: 0.55
        says: Conservativity moves perplexity by less than about 2.5%.
        claim: significant(-0.025 < log(attention_potential.ppl) - log(attention.ppl) < 0.025)
        author: *model
      S5:
        p: 0.65
        says: The register mechanism moves perplexity by less than about 2.5%.
        claim: significant(-0.025 < log(none_norc.ppl) - log(none.ppl) < 0.025)
        author: *model
      S6:
        p: 0.3
        says: The transformer also beats the whole Fock model with live gradients, on new text too.
        claim: significant(transformer.block_loss < attention_live.block_loss)
        effect: 0.03
        author: *model
      S7:
        p: 0.97
        says: Every Fock arm beats a bigram model that read the same tokens.
        claim: max(fock.ppl) < mean(arms.bigram_ppl)
        author: *model
      S8:
        p: 0.95
        says: A trigram model that read the same tokens beats every arm.
        claim: mean(arms.trigram_ppl) < min(arms.ppl)
        author: *model
    families: {main: [S1, S2, S3, S4, S5]}
    ranking: {result: ppl, order: [transformer, attention, attention_potential, none, none-norc]}
    gaps:
      - {from: transformer, to: attention, result: ppl, prices: what a transformer has beyond this architecture}
      - {from: transformer, to: gpt2-matched, result: ppl, prices: a fair baseline}
      - *conservativity
      - *registers
      - *exchange
      - {from: attention-live, to: attention_potential-live, result: ppl, prices: "conservativity, live"}
      - {from: none-live, to: none-norc-live, result: ppl, prices: "the register mechanism, live"}
      - {from: attention-live, to: none-live, result: ppl, prices: "the exchange field, live"}
      - {from: attention-live, to: attention, result: ppl, prices: live gradients in the whole model}
    pilots:
      - The `laptop` scale and its pilots were known. They gave the seed band, the effects and the middle rates.
      - >-
        One-seed pilots, scored on the first 256 of these validation blocks, took GPT-2 from 120.2 to
        a transformer of this shape at 65.7, on 737,280 tokens. On this budget it reached 50.3,
        `attention` 55.9, a bigram model 67.2 and a trigram 37.2.
      - >-
        Twelve runs of `transformer` on under 500,000 tokens, for a speed benchmark on those blocks,
        favoured 8e-3 over lower rates. Runs of a few steps tested the wiring.
    card:
      headline: >-
        **How gradients flow matters more than any mechanism, and decides who wins.** A fair
        transformer beats the Fock model by ${1 - transformer.ppl / attention.ppl | .0%}, the
        published sign. Letting gradients reach earlier tokens, which then learn to serve later ones,
        gains ${1 - mean(live.ppl) / mean(detached.ppl) | .0%} and reverses that. A trigram beats
        every arm.
      limits:
        - The models are tiny and use little distant context, so long-range mechanisms cannot pay.
        - Each search tried three rates at half the budget. The Fock arms share `attention`'s.
        - Noise is pooled over the arms, and GPT-2's widens every interval.
      floors:
        Trigram model: mean(arms.trigram_ppl)
      figures:
        ladder:
          note: Lower is better. The counting models read the same tokens as the arms.
          marks: {Trigram model: mean(arms.trigram_ppl)}
      labels: {trigram_ppl: Trigram perplexity, block_loss: Loss of a validation block, tuning_ppl: Tuning perplexity}
      model: {data: *sotu}
    interpretation: >-
      **The published sign returns, with detached gradients.** GPT-2 is far behind, but a transformer
      with the Fock model's size and unigram start is ahead. With live gradients the Fock model is
      ahead in turn, the opposite of S6.


      **No mechanism earns its place on this text.** With live gradients the model is
      ${1 - none_live.ppl / attention_live.ppl | .1%} better without its exchange field. That holds
      in the frozen family of five tests, though not among the nine gaps.


      **Conservativity matters because it would let geometry explain a token's path.** Its price here
      is ${attention_potential.ppl / attention.ppl - 1 | .1%}, far below the published one. But the
      interval reaches past 2.5%, so we have not shown that it is free, nor that the registers are.


      **Worth running next.** Longer text, and a search for each arm. The scale `recall` tries a task
      that needs memory.

  recall:
    title: What does each mechanism of a Fock model buy on a task that needs memory?
    question: >-
      A model reads four pairs of a key and a value, then the keys again, and must give their values.
      Accuracy saturates, so we ask how soon each arm learns. Does the published ordering of the
      mechanisms appear here, and do live gradients withdraw it?
    entry: prespec.studies.recall:run
    config:
      pool: null
      stream: null
      validation_blocks: null
      audits: null
      model: {<<: *small_fock, context: 16}
      recall: {keys: 16, values: 16, pairs: 4, validation_rows: 256}
      train: {tokens: 153600, batch: 32, accumulate: 1, evaluations: 48}
    streams: null
    seeds: [10, 11, 12, 13, 14]
    arms:
      gpt2-matched: null
      attention_potential: null
      attention_potential-live: null
      none: {parent: attention}
      transformer:
        <<: *fair_transformer
        about: The reference, a modern transformer with as many parameters.
        model: {type: transformer, context: 16, width: 96, layers: 2, heads: 6, hidden: 236}
    groups:
      fock: [attention, none, none-norc, attention-live, none-live, none-norc-live]
    tune:
      over: {train.lr: [3e-3, 6e-3, 1.2e-2]}
      ranges:
        transformer: {train.lr: [1e-3, 3e-3, 9e-3]}
      shared: [fock]
      by: min(mean_val_loss)
      seeds: [101]
    results: [steps_to_learn, accuracy, learnt, val_loss, parameters, tokens, digest]
    files: []
    curves: [loss, val_loss, accuracy]
    seed_band: {steps_to_learn: 130}
    gates:
      G1:
        says: Every run trained on the same rows.
        check: same(arms.tokens) and same(arms.digest)
        voids: [R1, R2, R3, R4, R5]
      G2: null
    forecasts: *no_forecasts
    predictions:
      R1:
        p: 0.85
        says: Detached, the whole model learns sooner than one with no field and no reverse channel.
        claim: significant(attention.steps_to_learn < none_norc.steps_to_learn)
        effect: 500
        author: *model
      R2:
        p: 0.45
        says: Detached, the exchange field alone makes learning sooner.
        claim: significant(attention.steps_to_learn < none.steps_to_learn)
        effect: 300
        author: *model
      R3:
        p: 0.45
        says: Live gradients make the model with neither mechanism learn sooner.
        claim: significant(none_norc_live.steps_to_learn < none_norc.steps_to_learn)
        effect: 300
        author: *model
      R4:
        p: 0.15
        says: Live gradients lower the price of the two mechanisms.
        claim: >-
          significant(none_norc_live.steps_to_learn - attention_live.steps_to_learn
          < none_norc.steps_to_learn - attention.steps_to_learn)
        effect: 300
        author: *model
      R5:
        p: 0.7
        says: The whole Fock model learns sooner than the transformer.
        claim: significant(attention.steps_to_learn < transformer.steps_to_learn)
        effect: 500
        author: *model
    families: {main: [R1, R2, R3, R5]}
    ranking: {result: steps_to_learn, order: [attention, none, none-norc]}
    gaps:
      - {from: attention, to: transformer, result: steps_to_learn, prices: the architecture}
      - {from: attention, to: none, result: steps_to_learn, prices: the exchange field}
      - {from: none, to: none-norc, result: steps_to_learn, prices: the register mechanism}
      - {from: attention-live, to: none-live, result: steps_to_learn, prices: "the exchange field, live"}
      - {from: none-live, to: none-norc-live, result: steps_to_learn, prices: "the register mechanism, live"}
      - {from: attention-live, to: attention, result: steps_to_learn, prices: live gradients in the whole model}
      - {from: none-norc-live, to: none-norc, result: steps_to_learn, prices: live gradients with neither mechanism}
    ablations: null
    pilots:
      - >-
        A one-seed pilot at rate 6e-3 chose the task and the 1,200 steps. `attention` reached an
        accuracy of 1.00 detached and live, `none-live` 1.00, and `none-norc` 0.56 detached and 0.96
        live. At 600 steps `none-norc-live` had 0.44 and a GPT 0.25. It did not time the onset, so
        the seed band and the effects are guesses. On those guesses five seeds give R1 and R5 enough
        power, and R2 to R4 about even odds or less.
      - >-
        One run of a transformer of width 48 ended at 0.51. Runs on smaller tasks, and of a few
        steps, tested the wiring.
    interpretation: >-
      **The pilot did not replicate.** It had `attention` at full accuracy. Here no detached run
      learnt the task, so R1 and R2 compare equal budgets and stay unresolved, and the mechanisms have
      no price.


      **Most Fock runs stall near 0.55.** That is what guessing among the values not yet given
      scores, which needs no link from key to value. Each key is asked for once here. The pilot was
      other code, and may not have allowed this shortcut.


      **The only Fock runs that learnt were live and had no exchange field,** five of ten. That echoes
      the scale `standard`, but no test here supports it.


      **Worth running next.** Keys asked for with replacement, a longer budget, and lower rates. We
      changed none of these after seeing the runs.
    card:
      headline: >-
        **The transformer learns recall quickly, and the Fock model mostly does not.** It takes
        ${transformer.steps_to_learn | .0f} steps. No detached Fock run gets there in 1,200: most stall
        at the score of a shortcut, guessing among the values not yet given. So this scale prices no
        mechanism.
      limits:
        - A run that never learns is charged 1,200 steps, so differences are understated or lost.
        - The Fock arms share `attention`'s rate, chosen among three runs that all learnt poorly.
        - A synthetic task of 15 tokens.
      terms:
        Conservativity: null
        Settled perplexity: null
        Steps to learn: The first evaluation at 90% accuracy. A run that never gets there is charged all 1,200.
      columns:
        ppl: null
        final_ppl: null
        best_ppl: null
        audit: null
        steps_to_learn: {label: Steps to learn, digits: 0}
        learnt: {label: Share that learnt, digits: 1}
        accuracy: {label: Final accuracy, digits: 3}
      labels: {tokens: Answers trained on, digest: Digest of the training rows}
      beside: ""
      perplexity: false
      floors: null
      figures:
        ladder: {title: Steps to 90% accuracy, note: Lower is better. The budget is 1200., y: steps_to_learn, marks: null}
        loss: {title: Accuracy during training, note: Guessing among the values not yet given scores about 0.55., y: [accuracy]}
      model: {data: Generated rows of 4 pairs from 16 keys and 16 values. No row is read twice.}

  smoke:
    config:
      pool: sotu-smoke
      model: {<<: *small_fock, width: 24}
      train: {tokens: 3072, batch: 8, accumulate: 1, lr: 6e-3, evaluations: 3}
      validation_blocks: 16
      audits: []
    streams:
      shuffled: {block: 16}
    seeds: [0]
    arms:
      gpt2-matched: {model: {context: 64, width: 24, layers: 2, heads: 4}}
      attention-live: null
      attention_potential-live: null
      none-live: null
      none-norc-live: null
    gates: {G1: {voids: []}, G2: {voids: []}}
    forecasts: *no_forecasts
    gaps: [*transformer, *conservativity, *potential, *registers, *exchange]
    card:
      limits: [This scale tests the wiring in seconds. Its figures mean nothing.]
      model: {data: *sotu}

  paper:
    arms:
      gpt2-matched:
        train: {lr: 6e-4, schedule: cosine, warmup: 0.061538, final_lr: 0.1, weight_decay: 0.1}
        unshared:
          train.schedule: &recipe The published GPT-2 arm kept the usual GPT-2 recipe.
          train.warmup: *recipe
          train.final_lr: *recipe
          train.weight_decay: *recipe

  published:
    source: >-
      D. P. Gueorguiev, the model cards of the SemSimula mechanism ladder (OpenWebText, d=384, L=2),
      2026-09-27. The live arms are from the later notes in github.com/dimitarpg13/semsimula-paper.
    seeds: [0]
    results: [ppl]
    files: []
    curves: []
    arms:
      gpt2-matched:
        train: {lr: 6e-4, schedule: cosine}
        unshared: {train.schedule: *recipe}
      attention-live: null
    gates: {G1: null, G2: null}
    gaps:
      [*transformer, *conservativity, *potential, *registers, *exchange,
       *potential_live, *registers_live, *live_potential, *live_none, *live_norc]
    ablations:
      reverse_channel:
        result: ppl
        says: >-
          The author scored the ablation on other batches, where the intact model read 66.22, so the
          published factor of 3.75 is a little above the one derived here.
      exchange_field: null
    card:
      headline: >-
        **The first published prices came mostly from stopped gradients.** With earlier tokens
        unable to learn from later ones, conservativity cost
        ${attention_potential.ppl / attention.ppl - 1 | .1%} in perplexity and losing the registers
        ${none_norc.ppl / none.ppl - 1 | .1%}. With gradients let through, the conservative field
        beats the first non-conservative one and the registers are worth
        ${none_norc_live.ppl / none_live.ppl - 1 | .1%}. The author withdrew both prices.
      beside: ""
      columns: {audit: null}
      floors: null
      figures: {ladder: {marks: null, note: Lower is better. Each arm is one run.}, loss: null}
      limits:
        - Each arm is one seed, and every evaluation drew new validation windows.
        - No live `attention` arm was reported, so conservativity has no one-switch price with live gradients.
        - The Fock arms have two layers and GPT-2 has eight. They are matched in width only.
        - >-
          The parameter counts of `gpt2-matched` and `none-norc` are derived from the architecture;
          the author rounds them.
