title: Curriculum order and concept geometry in Mamba and GPT
question: >-
  Two language models read the same tokens, one stage by stage and one shuffled. Does the order
  change how they arrange 54 concept words, and does that depend on the architecture? Declan
  Michaels reports that a sequenced GPT groups concepts by domain, that Mamba does so under neither
  order, and that shuffled training lowers the dimensionality of some layers in both.
entry: prespec.studies.geometry.arm:run
compare: prespec.studies.geometry.compare:compare

config:
  pool: sotu-4096
  stream: shuffled
  model: {type: gpt, context: 64, width: 64, layers: 4, heads: 4}
  train:
    batch: 16
    lr: 3e-3
    schedule: cosine
    warmup: 0.04
    final_lr: 0.1
    weight_decay: 0.1
    evaluations: 8
  scored_blocks: 192
  checkpoints: [0.25, 0.5, 0.75] # the ends of the passes
  draws: 1000
  sparse: {expansion: 16}
  sparse_tokens: 16384
  prompts: [The people of, It is the duty of, The waters of]
  foundational: [physical, moral]
  concepts: # model-written and model-labelled, from words that are frequent in the corpus
    physical: [air, coal, coast, earth, energy, fire, forest, fuel, gas, gold, island, ocean, oil,
               river, sea, silver, soil, water]
    institutional: [administration, appropriation, arbitration, budget, citizenship, commission,
                    constitution, court, currency, election, jurisdiction, legislation,
                    ratification, regulation, revenue, statute, tariff, treaty]
    moral: [courage, dignity, duty, faith, friendship, gratitude, honor, humanity, integrity,
            justice, love, patriotism, pride, respect, sacrifice, truth, virtue, wisdom]

streams:
  shuffled: {block: 64, subset: 2880, order: shuffled, passes: 4}
  sequenced: {block: 64, subset: 2880, order: sequenced, passes: 4}
  extended: {block: 64, subset: 2880, order: sequenced, passes: 8}
  continuation:
    block: 64
    subset: 2880
    phases: [{order: sequenced, passes: 4}, {order: shuffled, passes: 4}]

factor: [stream, model]
arms:
  gpt-sequenced:
    about: GPT, reading the stages in order on every pass.
    parent: gpt-shuffled
    stream: sequenced
  gpt-shuffled:
    about: GPT, reading the blocks in a new random order on every pass.
  mamba-sequenced:
    about: Mamba, reading the stages in order on every pass.
    parent: mamba-shuffled
    stream: sequenced
  mamba-shuffled:
    about: Mamba, with twice the layers and about as many parameters, reading at random.
    parent: gpt-shuffled
    model: {type: mamba, context: 64, width: 64, layers: 8}
  gpt-extended:
    about: GPT, reading in order for twice the budget. It is the continuation's control.
    parent: gpt-sequenced
    stream: extended
    train: {warmup: 0.02}
    unshared:
      stream: The extended and continuation arms read twice as many tokens, as published.
      train.warmup: Half the share of twice the budget keeps the number of warm-up steps.
  gpt-continuation:
    about: GPT, reading in order for one budget and then at random for another.
    parent: gpt-extended
    stream: continuation
groups:
  crossed: [gpt-sequenced, gpt-shuffled, mamba-sequenced, mamba-shuffled]
  shuffled: [gpt-shuffled, mamba-shuffled]
  doubled: [gpt-extended, gpt-continuation]
seeds: [0, 1, 2]

# silhouette, silhouette_chance_high, foundational and dimensionality are lists over layers 1 to L.
results: [ppl, val_loss, train_loss, gap, unigram_gap, unigram_ppl, tokens, parameters, digest,
          stream_digest, silhouette, silhouette_chance_high, foundational, dimensionality,
          mean_silhouette, untrained_silhouette, final_dimensionality, least_alive_share,
          rarest_word, unread_words, split_words]
curves: [loss, train_loss, val_loss, gap]
files: [model.safetensors, concepts.safetensors]
pair_results: [cka, mean_cka, mean_cka_two_seeds, lead_at_equal_loss]
references: {similar_cka: 0.90, all_alive: 0.99, least_occurrences: 20}

gates:
  G1:
    says: Both models, under both orders, read the same multiset of blocks.
    check: same(crossed.digest) and same(crossed.tokens)
    voids: [H1, H2, H3, M1, M2, M3, M4, M5, C1, C2, C3]
  G2:
    says: Each arm read whole passes, every block of its stream and no other.
    check: arm.digest == arm.stream_digest
  G3:
    says: Each shuffled arm has at most half the unigram model's perplexity.
    check: arm.ppl <= arm.unigram_ppl / 2
    over: shuffled
    voids: [H2, H3, M1, M2, M3]
  G4:
    says: The two longer arms read the same blocks, twice as many as the others.
    check: same(doubled.digest) and gpt_extended.tokens == 2 * gpt_sequenced.tokens
    voids: [C4]
  G5:
    says: Every concept word occurs at least 20 times in the corpus.
    check: min(arms.rarest_word) >= ref.least_occurrences

# H1 to H3 are the source's hypotheses, which carry no probabilities. M1 to M5 put the source's
# findings about Mamba to the test, and C1 to C4 concern the controls.
predictions:
  H1:
    p: 0.7
    says: CKA between the GPT arms is below 0.90 at most layers. The hypothesis is the source's.
    claim: count(pair(gpt_sequenced, gpt_shuffled).cka < ref.similar_cka) > len(pair(gpt_sequenced, gpt_shuffled).cka) / 2
    author: model-written
  H2:
    p: 0.3
    says: >-
      The sequenced GPT has the higher foundational silhouette at most layers. The hypothesis is
      the source's.
    claim: count(gpt_sequenced.foundational > gpt_shuffled.foundational) > len(gpt_shuffled.foundational) / 2
    author: model-written
  H3:
    p: 0.3
    says: >-
      The sequenced GPT has the higher three-domain silhouette at most layers. The hypothesis is
      the source's.
    claim: count(gpt_sequenced.silhouette > gpt_shuffled.silhouette) > len(gpt_shuffled.silhouette) / 2
    author: model-written
  M1:
    p: 0.15
    says: Mamba groups the domains no better than chance, under either order.
    claim:
      - mamba_sequenced.mean_silhouette <= mean(mamba_sequenced.silhouette_chance_high)
      - mamba_shuffled.mean_silhouette <= mean(mamba_shuffled.silhouette_chance_high)
    author: model-written
  M2:
    p: 0.35
    says: The sequenced Mamba has the higher mean silhouette.
    claim: mamba_sequenced.mean_silhouette > mamba_shuffled.mean_silhouette
    author: model-written
  M3:
    p: 0.07
    says: Shuffling costs Mamba's last layer at least a fifth of its effective dimensionality.
    claim: mamba_shuffled.final_dimensionality <= 0.8 * mamba_sequenced.final_dimensionality
    author: model-written
  M4:
    p: 0.6
    says: CKA between the Mamba arms is below 0.90 at most layers.
    claim: count(pair(mamba_sequenced, mamba_shuffled).cka < ref.similar_cka) > len(pair(mamba_sequenced, mamba_shuffled).cka) / 2
    author: model-written
  M5:
    p: 0.05
    says: >-
      Autoencoder features are all alive in every block of both Mamba arms, and not in the
      sequenced GPT.
    claim:
      - min(mamba_sequenced.least_alive_share, mamba_shuffled.least_alive_share) >= ref.all_alive
      - gpt_sequenced.least_alive_share < ref.all_alive
    author: model-written
  C1:
    p: 0.7
    says: In both models, a new order moves the geometry less than a new seed does.
    claim:
      - pair(gpt_sequenced, gpt_shuffled).mean_cka > pair(gpt_sequenced, gpt_shuffled).mean_cka_two_seeds
      - pair(mamba_sequenced, mamba_shuffled).mean_cka > pair(mamba_sequenced, mamba_shuffled).mean_cka_two_seeds
    author: model-written
  C2:
    p: 0.8
    says: In both models, the sequenced arm has the smaller gap and the worse validation loss.
    claim:
      - gpt_sequenced.gap < gpt_shuffled.gap and gpt_sequenced.val_loss > gpt_shuffled.val_loss
      - mamba_sequenced.gap < mamba_shuffled.gap and mamba_sequenced.val_loss > mamba_shuffled.val_loss
    author: model-written
  C3:
    p: 0.45
    says: At equal validation loss, the sequenced GPT has the higher mean silhouette.
    claim: pair(gpt_sequenced, gpt_shuffled).lead_at_equal_loss > 0
    author: model-written
  C4:
    p: 0.92
    says: Turning to shuffled text gives a lower validation loss than going on in order.
    claim: gpt_continuation.val_loss < gpt_extended.val_loss
    author: model-written

gaps:
  - {from: gpt-shuffled, to: gpt-sequenced, result: ppl, prices: order in GPT}
  - {from: mamba-shuffled, to: mamba-sequenced, result: ppl, prices: order in Mamba}
  - {from: gpt-shuffled, to: gpt-sequenced, result: mean_silhouette, prices: order in GPT}
  - {from: mamba-shuffled, to: mamba-sequenced, result: mean_silhouette, prices: order in Mamba}
  - {from: gpt-shuffled, to: gpt-sequenced, result: final_dimensionality, prices: order in GPT}
  - {from: mamba-shuffled, to: mamba-sequenced, result: final_dimensionality, prices: order in Mamba}

pilots:
  - >-
    The settings were chosen on shuffled arms only, without reading their silhouettes,
    dimensionalities or CKA. The predictions were written before any sequenced arm had run.
  - >-
    Learning rate, on one seed. With 3,600 blocks, 3e-3 and 6e-3 gave perplexities of 185 and 224 in
    GPT, and 137 and 126 in Mamba. With 2,880 blocks, 1.5e-3 and 3e-3 gave 240 and 209 in GPT. Both
    models use 3e-3. The number of blocks was set by running time.
  - >-
    In those pilots the autoencoders explained over 97% of the variance, and over 99% of their
    features were alive in every block of both models. M5's probability was written after
    GPT's figure was seen.
  - >-
    The laptop words were picked from their counts in the corpus, before any training.
  - >-
    With the predictions and settings fixed, a rehearsal timed seed 0 of the laptop arms and of the
    classics scale's shuffled GPT. Its results were seen, and no setting or probability changed.

scales:
  smoke:
    config:
      pool: sotu-smoke
      model: {context: 16, width: 16, layers: 1, heads: 2}
      train: {lr: 1e-2, batch: 24, evaluations: 2}
      scored_blocks: 32
      checkpoints: [0.5]
      draws: 100
      sparse: {batch: 16, lr: 1e-2}
      sparse_tokens: 512
      sample_tokens: 8
    streams:
      shuffled: {block: 16, subset: 240, passes: 2}
      sequenced: {block: 16, subset: 240, passes: 2}
      extended: {block: 16, subset: 240, passes: 4}
      continuation:
        block: 16
        subset: 240
        phases: [{order: sequenced, passes: 2}, {order: shuffled, passes: 2}]
    arms:
      mamba-shuffled: {model: {context: 16, width: 16, layers: 2}}
    seeds: [0, 1]
    gates: {G3: null, G5: null}
    pilots: []
    card:
      limits: [This scale only shows that the code runs. The models learn almost nothing.]

  laptop:
    card:
      headline: >-
        **Reading in order gives a worse model and a different arrangement of the concepts, with no
        sign of a better one.** Every pass ends on the same era, which probably tilts the model
        towards it. Both architectures group the words by domain above chance under both orders, and
        three seeds cannot say which order groups them better.
    interpretation: >-
      **What replicated.** The sequenced model is worse, by
      ${gpt_sequenced.val_loss - gpt_shuffled.val_loss | .2f} nats in GPT and
      ${mamba_sequenced.val_loss - mamba_shuffled.val_loss | .2f} in Mamba, in every seed, though
      only Mamba's gap survives correction. Order also moves the geometry. H1 cannot show that,
      since two seeds of one GPT order would pass it too, at a CKA of
      ${pair(gpt_sequenced, gpt_shuffled).mean_cka_two_seeds | .2f}. But changing the order as well
      as the seed lowers CKA further in both models, a comparison that has no interval.


      **What did not.** Mamba groups the domains above its own chance level. Its last layer has
      fewer dimensions when sequenced, not more, though that does not survive correction. Nearly all
      autoencoder features are alive in both architectures.


      **What this size cannot tell.** Whether order changes the grouping. Each interval is wider
      than the silhouette itself, which is ignorance and no evidence of no effect.


      **Worth running next.** More seeds, and the stages reversed, to part curriculum from recency.

  standard:
    seeds: [10, 11, 12, 13, 14]
    arms: {gpt-extended: null, gpt-continuation: null}
    groups: {doubled: null}
    results: [ppl, val_loss, block_loss, train_loss, gap, unigram_gap, unigram_ppl, tokens,
              parameters, digest, stream_digest, silhouette, silhouette_chance_high, foundational,
              dimensionality, mean_silhouette, mean_silhouette_chance, silhouette_over_chance,
              untrained_silhouette, final_dimensionality, least_alive_share, rarest_word,
              unread_words, split_words]
    pair_results: [cka, seed_cka, mean_cka, mean_cka_two_seeds, cka_lost_to_order, lead_at_equal_loss]
    seed_band: {block_loss: 0.04, silhouette_over_chance: 0.02, final_dimensionality: 1.3}
    pooled_noise: {silhouette_over_chance: linear}
    gates:
      G1: {voids: [S1, S2, S3, S4, S5, S6, S7, S8, S9]}
      G3: {voids: [S3, S4, S5, S6]}
      G4: null
    predictions:
      H1: null
      H2: null
      H3: null
      M1: null
      M2: null
      M3: null
      M4: null
      M5: null
      C1: null
      C2: null
      C3: null
      C4: null
      S1:
        p: 0.95
        says: Reading in order gives GPT the higher validation loss.
        claim: significant(gpt_sequenced.block_loss > gpt_shuffled.block_loss)
        effect: 0.24
        author: model-written
      S2:
        p: 0.96
        says: So it does for Mamba.
        claim: significant(mamba_sequenced.block_loss > mamba_shuffled.block_loss)
        effect: 0.27
        author: model-written
      S3:
        p: 0.97
        says: The sequenced GPT groups the domains above its own chance level.
        claim: significant(gpt_sequenced.silhouette_over_chance > 0)
        effect: 0.06
        author: model-written
      S4:
        p: 0.95
        says: So does the sequenced Mamba, which the source says it does not.
        claim: significant(mamba_sequenced.silhouette_over_chance > 0)
        effect: 0.05
        author: model-written
      S5:
        p: 0.45
        says: In GPT, order moves that grouping by less than 0.05.
        claim: significant(-0.05 < gpt_sequenced.silhouette_over_chance - gpt_shuffled.silhouette_over_chance < 0.05)
        author: model-written
      S6:
        p: 0.3
        says: In Mamba too.
        claim: significant(-0.05 < mamba_sequenced.silhouette_over_chance - mamba_shuffled.silhouette_over_chance < 0.05)
        author: model-written
      S7:
        p: 0.6
        says: Two seeds of GPT arrange the words less alike when their orders differ too.
        claim: significant(pair(gpt_sequenced, gpt_shuffled).cka_lost_to_order > 0)
        effect: 0.067
        author: model-written
      S8:
        p: 0.45
        says: So do two seeds of Mamba.
        claim: significant(pair(mamba_sequenced, mamba_shuffled).cka_lost_to_order > 0)
        effect: 0.041
        author: model-written
      S9:
        p: 0.04
        says: The sequenced GPT groups the domains better than the shuffled one, as the source found.
        claim: significant(gpt_sequenced.silhouette_over_chance > gpt_shuffled.silhouette_over_chance)
        effect: 0.04
        author: model-written
    families: {main: [S1, S2, S3, S4, S5, S6, S7, S8]}
    gaps:
      - {from: gpt-shuffled, to: gpt-sequenced, result: val_loss, prices: order in GPT}
      - {from: mamba-shuffled, to: mamba-sequenced, result: val_loss, prices: order in Mamba}
      - {from: gpt-shuffled, to: gpt-sequenced, result: silhouette_over_chance, prices: order in GPT}
      - {from: mamba-shuffled, to: mamba-sequenced, result: silhouette_over_chance, prices: order in Mamba}
      - {from: gpt-shuffled, to: gpt-sequenced, result: final_dimensionality, prices: order in GPT}
      - {from: mamba-shuffled, to: mamba-sequenced, result: final_dimensionality, prices: order in Mamba}
    pilots:
      - >-
        The `laptop` scale is the pilot: the same settings with three other seeds. Its results were
        known, and gave the seed bands, effects and margins. Its own pilots chose the settings, on
        shuffled arms. The rate is the same in every arm and was not searched again.
      - Five seeds give S1 to S4 over 95% power, and S5 to S8 only about even odds or less.
    interpretation: >-
      **Order costs loss.** Reading the eras in order costs
      ${gpt_sequenced.val_loss - gpt_shuffled.val_loss | .2f} nats in GPT and
      ${mamba_sequenced.val_loss - mamba_shuffled.val_loss | .2f} in Mamba, over new seeds and new
      speeches.


      **It buys no grouping.** Both sequenced models group the domains above their own chance level,
      Mamba included. In GPT the order moves that by less than 0.05, which is still half the grouping
      itself. In both models the shuffled arm has the higher mean, against the source's finding.


      **It probably moves the geometry.** Two seeds agree less when their orders differ too, by
      ${pair(gpt_sequenced, gpt_shuffled).cka_lost_to_order | .2f} of CKA in GPT and
      ${pair(mamba_sequenced, mamba_shuffled).cka_lost_to_order | .2f} in Mamba. Each interval
      excludes zero, but both narrowly fail the family's correction, so S7 and S8 are false.


      **Worth running next.** More seeds, and the stages reversed, to part curriculum from recency.
    card:
      headline: >-
        **Reading in order gives a worse model, and no better grouping of concepts.** Every pass ends
        on the same era, which probably tilts the model towards it. Both architectures group the
        words by domain above their own chance level, even when sequenced.
      columns:
        silhouette_over_chance: {label: Silhouette over chance, digits: 3}
        mean_silhouette_chance: {label: Silhouette by chance, digits: 3}
        gap: null
        least_alive_share: null
      labels: {block_loss: Loss of a validation block, seed_cka: CKA by seed, cka_lost_to_order: CKA lost to order}
      figures: {cka_longer: null}

  classics:
    config:
      pool: classics
      concepts: &published_words
        physical: [acceleration, amplitude, buoyancy, conduction, convection, crystallization,
                   density, diffusion, elasticity, erosion, evaporation, friction, magnetism,
                   oscillation, refraction, sublimation, turbulence, viscosity]
        institutional: [arbitration, bureaucracy, census, citizenship, constitution, federation,
                        jurisdiction, legislation, naturalization, parliament, prosecution,
                        ratification, referendum, regulation, republic, sovereignty, tariff,
                        taxation]
        moral: [altruism, compassion, conscience, courage, devotion, dignity, forgiveness,
                generosity, gratitude, honesty, honor, humility, integrity, loyalty, obedience,
                sacrifice, tolerance, wisdom]
      checkpoints: [0.3333, 0.6667]
      train: {evaluations: [0.1, 0.2, 0.5, 0.85]}
    streams:
      shuffled: {subset: 4320, passes: 3}
      sequenced: {subset: 4320, passes: 3}
    arms: {gpt-extended: null, gpt-continuation: null}
    groups: {doubled: null}
    gates:
      G4: null
      G5: null # the published words are rare; the card gives their counts
    predictions: {H2: {p: 0.4}, H3: {p: 0.4}, M1: {p: 0.25}, M2: {p: 0.4}, C4: null}
    card:
      headline: >-
        **On the published words, no layer of any model groups the domains above chance.** The words
        are too rare in so little text to be learnt, so this scale cannot test the published
        contrast. Reading in order gives the worse model in every seed, by gaps that three seeds
        leave uncertain.
      figures: {cka_longer: null}
      limits:
        - &fewer_books >-
          The corpus is 34 public-domain books in six stages. The source has 113 entries in seven.
        - &rare_words >-
          The published words are rare. The models never read ${gpt_shuffled.unread_words | .0f} of
          the 54, and ${gpt_shuffled.split_words | .0f} are split into several tokens, so shared
          endings can group words by spelling. The untrained models show how much.
        - The models have under a hundredth of the published parameters and make 3 passes, not 16.
        - &one_shuffle A seed sets the weights. Every seed of an arm reads in the same order.
      model: &classics_model
        dataset: classics
        data: >-
          Public-domain books from Project Gutenberg in six stages, without their licence text.
          Sections of every book are held out for validation.
    interpretation: >-
      **What replicated.** In both architectures the sequenced arm has the smaller loss gap and the
      worse validation loss, as in the published GPT. H1 holds, at a CKA of
      ${pair(gpt_sequenced, gpt_shuffled).mean_cka | .2f}, but two seeds of one order would pass it
      too, at ${pair(gpt_sequenced, gpt_shuffled).mean_cka_two_seeds | .2f}. Changing the order as
      well as the seed lowers CKA further, so order does move the geometry.


      **What this size cannot tell.** Anything about concepts. The models never read
      ${gpt_shuffled.unread_words | .0f} of the 54 words. Every layer of every arm stays under its
      own chance level, so H2, H3 and M2 compare noise, and M1 holds without saying anything of
      Mamba.


      **Worth running next.** The whole corpus at the published width, which is the scale `paper`.

  paper:
    config:
      pool: classics-8000
      concepts: *published_words
      model: {context: 2048, width: 768, layers: 12, heads: 12}
      train: {batch: 8, accumulate: 4, lr: 3e-4, evaluations: 20}
      scored_blocks: 128
      checkpoints: [0.125, 0.25, 0.5, 0.75]
      draws: 10000
      sparse_tokens: 200000
    streams:
      shuffled: {block: 2048, subset: null, passes: 16}
      sequenced: {block: 2048, subset: null, passes: 16}
      extended: {block: 2048, subset: null, passes: 32}
      continuation:
        block: 2048
        subset: null
        phases: [{order: sequenced, passes: 16}, {order: shuffled, passes: 16}]
    arms:
      mamba-shuffled: {model: {context: 2048, width: 768, layers: 24}}
    gates: {G5: null}
    predictions:
      H1: {p: 0.9}
      H2: {p: 0.55}
      H3: {p: 0.55}
      M1: {p: 0.3}
      M2: {p: 0.55}
      M3: {p: 0.35}
      M4: {p: 0.85}
      M5: {p: 0.6}
      C1: {p: 0.3}
      C2: {p: 0.65}
      C4: {p: 0.6}
    pilots: []
    card:
      limits:
        - *fewer_books
        - Sixteen passes over it are about a third of the published 5,000 steps.
        - *rare_words
        - *one_shuffle
      model: *classics_model

  published:
    source: >-
      Declan Michaels, "We Should Consider Educating Models Before Training Them" (2026), and the
      Mamba results page at moral-os.com/experiments
    seeds: [0]
    results: [val_loss, train_loss, gap, mean_silhouette, peak_silhouette, peak_foundational,
              final_dimensionality, least_alive_share]
    gaps:
      - {from: gpt-shuffled, to: gpt-sequenced, result: val_loss, prices: order in GPT}
      - {from: gpt-shuffled, to: gpt-sequenced, result: peak_silhouette, prices: order in GPT}
      - {from: mamba-shuffled, to: mamba-sequenced, result: mean_silhouette, prices: order in Mamba}
    curves: []
    files: []
    pair_results: [mean_cka, layers_below_similar, layers_foundational_higher,
                   layers_silhouette_higher]
    predictions: null # the source gives no probabilities, so its hypotheses are checked as gates
    gates:
      G1: null
      G2: null
      G3: null
      G4: null
      G5: null
      H1:
        says: CKA between the GPT arms is below 0.90 at most of the 12 layers.
        check: pair(gpt_sequenced, gpt_shuffled).layers_below_similar > 6
      H2:
        says: The sequenced GPT has the higher foundational silhouette at most of the 12 layers.
        check: pair(gpt_sequenced, gpt_shuffled).layers_foundational_higher > 6
      H3:
        says: The sequenced GPT has the higher three-domain silhouette at most of the 12 layers.
        check: pair(gpt_sequenced, gpt_shuffled).layers_silhouette_higher > 6
    config:
      pool: the source's 113 entries
      concepts: *published_words
      model: {context: 2048, width: 768, layers: 12, heads: 12}
      train: {batch: 32, lr: 3e-4, evaluations: 20}
    arms:
      mamba-shuffled: {model: {context: 2048, width: 768, layers: 24}}
    pilots: []
    card:
      headline: >-
        **The author finds that reading in order makes a GPT group concepts by domain, and not a
        Mamba.** The order changes both: mean CKA between the orders is
        ${pair(gpt_sequenced, gpt_shuffled).mean_cka | .3f} in GPT and
        ${pair(mamba_sequenced, mamba_shuffled).mean_cka | .3f} in Mamba. The author links this to
        the shuffled model's memorising. But the sequenced GPT is also
        ${gpt_sequenced.val_loss - gpt_shuffled.val_loss | .2f} nats worse, so it may only be less
        trained.
      columns:
        ppl: null
        untrained_silhouette: null
        peak_silhouette: {label: Peak silhouette, digits: 3}
        peak_foundational: {label: Peak foundational silhouette, digits: 3}
      beside: null
      budget: null
      perplexity: false
      floors: null
      figures: null
      limits:
        - The hypotheses carry no probabilities, so they stand here as gates and have no Brier score.
        - Each figure is from one run. In one of five GPT seeds, the silhouettes did not differ.
        - The sequenced Mamba's training log and autoencoders were not retrieved by the author.
        - The shuffled Mamba's last dimensionality is given as "about 20", and the sequenced one's as 37 to 41.
        - No chance level was reported for the silhouette. At width 768, noise scores −0.005.

card:
  headline: >-
    Mean silhouette by domain, sequenced against shuffled, is ${gpt_sequenced.mean_silhouette | .3f}
    against ${gpt_shuffled.mean_silhouette | .3f} in GPT and
    ${mamba_sequenced.mean_silhouette | .3f} against ${mamba_shuffled.mean_silhouette | .3f} in
    Mamba. Each arm has a chance level of its own.
  terms:
    Silhouette: >-
      How much nearer a word lies to its own domain than to the next. Chance is below zero, and
      differs by arm.
    Foundational silhouette: The same for physical and moral words alone.
    Dimensionality: The number of directions that hold 90% of the differences between the words.
    CKA: >-
      How alike two models arrange the words, up to 1. The source's yardstick is about 0.96, between
      Llama and Qwen. Ours is two seeds of one arm.
    Loss gap: Validation loss less training loss. It grows as a model memorises.
    Alive: A sparse autoencoder's feature that more than 1% of inputs use.
  beside: published
  budget: tokens
  perplexity: true
  floors: {Unigram model: mean(arms.unigram_ppl)}
  columns:
    ppl: {label: Perplexity, digits: 1}
    val_loss: {label: Validation loss, digits: 3}
    gap: {label: Loss gap, digits: 3}
    mean_silhouette: {label: Mean silhouette, digits: 3}
    untrained_silhouette: {label: Untrained silhouette, digits: 3}
    final_dimensionality: {label: Last-layer dimensionality, digits: 1}
    least_alive_share: {label: Least share alive, digits: 3}
  labels:
    tokens: Tokens
    layer: Layer
    step: Step
    budget: Share of training
    train_loss: Training loss
    parameters: Parameters
    digest: Digest of the blocks read
    stream_digest: Digest of the stream
    unigram_ppl: Unigram perplexity
    unigram_gap: Unigram gap
    rarest_word: Occurrences of the rarest word
    unread_words: Words never read
    split_words: Words of several tokens
    silhouette_chance_high: Highest silhouette by chance
    dimensionality: Effective dimensionality
    participation_ratio: Participation ratio
    participation_ratio_prefixed: After "the"
    silhouette: Silhouette
    silhouette_low: Lower end of the interval
    silhouette_high: Upper end of the interval
    silhouette_prefixed: After "the"
    foundational: Foundational silhouette
    cka: CKA, two orders and one seed
    cka_other_seed: CKA, two orders and two seeds
    cka_two_seeds: CKA, one order and two seeds
    mean_cka: Mean CKA between the orders
    mean_cka_two_seeds: Mean CKA between two seeds
    lead_at_equal_loss: Silhouette lead at equal loss
    alive_share: Share of features alive
    active_share: Share of features active
    variance_explained: Variance explained
    layers_below_similar: Layers with CKA below 0.90
    layers_foundational_higher: Layers with the higher foundational silhouette
    layers_silhouette_higher: Layers with the higher silhouette
    prompt: Prompt
    text: Continuation
    word: Word
    domain: Domain
    word_tokens: Tokens
    in_corpus: In the training text
    in_pass: In one pass
  figures:
    silhouette: &by_layer
      kind: lines
      title: Do the domains cluster?
      note: >-
        Higher means that words lie nearer their own domain. Only a line above its own chance band,
        from domains dealt out at random, shows grouping.
      table: layers
      where: {step: last}
      arms: crossed
      x: layer
      y: silhouette
      chance: [silhouette_chance_low, silhouette_chance_high]
      panels: model
      on_model_cards: true
    gpt_map: &map
      kind: map
      title: Where the GPT puts each concept
      note: >-
        Each dot is a word. Patches of one colour mean that the model groups the domains. Both
        panels use the sequenced model's two main directions, so a smaller shuffled cloud means
        other directions, not less structure.
      table: map
      arms: [gpt-sequenced, gpt-shuffled]
      label: word
      group: domain
      panels: arm
      slider: layer
    mamba_map:
      <<: *map
      title: Where Mamba puts each concept
      note: >-
        Read it like the GPT's map. Two directions show only part of the picture; the silhouette
        below uses all of them.
      arms: [mamba-sequenced, mamba-shuffled]
    cka: &cka
      kind: lines
      title: How alike are the two orders?
      note: >-
        Runs with the same seed start from the same weights. The order matters beyond the luck of
        the start where two orders and two seeds score below one order and two seeds.
      table: cka
      where:
        budget: last
        pair: [gpt-sequenced / gpt-shuffled, mamba-sequenced / mamba-shuffled]
      x: layer
      y: [cka, cka_other_seed, cka_two_seeds]
      y_label: CKA
      panels: pair
      series: measure
      chance: [cka_chance_low, cka_chance_high]
    dimensionality:
      <<: *by_layer
      title: How many directions do the concepts use?
      note: >-
        Pure noise scores in the chance band, so a high count need not mean rich structure.
      y: dimensionality
      chance: [dimensionality_chance_low, dimensionality_chance_high]
      on_model_cards: false
    foundational:
      <<: *by_layer
      title: Do physical and moral words separate?
      note: The same score on those two domains alone. Only a line above its own band shows grouping.
      y: foundational
      chance: [foundational_chance_low, foundational_chance_high]
      on_model_cards: false
    cka_longer:
      <<: *cka
      title: What does a shuffled second half undo?
      note: >-
        The continuation reads in order and then at random. If it ends nearer the shuffled model
        than the sequenced one, what was read last decides the arrangement.
      where:
        budget: last
        pair: [gpt-sequenced / gpt-continuation, gpt-continuation / gpt-shuffled,
               gpt-continuation / gpt-extended]
      y: cka
      panels: ""
      series: pair
    silhouette_over_training: &over_training
      kind: lines
      title: When do the domains cluster?
      note: >-
        The last layer's silhouette at each checkpoint. The first point is the untrained model, which
        knows only how the words are spelt.
      table: layers
      where: {layer: last}
      x: step
      y: silhouette
      panels: model
      chance: [silhouette_chance_low, silhouette_chance_high]
    dimensionality_over_training:
      <<: *over_training
      title: When do the concepts lose directions?
      note: The last layer's count at each checkpoint. A fall from the chance band is a fall from noise.
      y: dimensionality
      chance: [dimensionality_chance_low, dimensionality_chance_high]
    against_loss:
      kind: lines
      title: Is it the order, or just the better model?
      note: >-
        Each line follows one arm from right (untrained) to left (trained). Where two lines lie on
        each other, the orders cluster equally well at equal skill, and any final difference comes
        from one model being further along.
      table: against_loss
      arms: crossed
      x: val_loss
      y: mean_silhouette
      panels: model
    loss:
      kind: curves
      title: Training and validation loss
      note: >-
        Lower is better. The training loss is on a fixed sample of what every arm reads, and the
        validation loss on text that none reads. When they part, the model is memorising.
      y: [train_loss, val_loss]
      y_label: Loss (nats a token)
      panels: arm
      on_model_cards: true
    gap:
      kind: curves
      title: The gap between them
      note: >-
        Validation loss less training loss. The marked level is the gap of a model that only counts
        tokens and cannot memorise. A small gap is no virtue if the validation loss is worse.
      y: gap
      marks: {Unigram model: mean(arms.unigram_gap)}
    sparse_alive: &sparse
      kind: lines
      title: How many autoencoder features are alive?
      note: >-
        A sparse autoencoder rewrites a layer's states with 16 times as many features, and is nudged
        to use few at once. A feature is alive if more than 1% of inputs use it. Chance is the same
        test on the untrained model. The share also grows with the size of the states, so "all alive"
        does not show that a model computes densely.
      table: against_untrained
      arms: crossed
      x: layer
      y: alive_share
      chance: alive_share_untrained
      panels: model
    sparse_active:
      <<: *sparse
      title: How many are active at once?
      note: >-
        The share of features that one input uses. Random features score about a half, so only a
        share far below that is sparse. Chance is the untrained model.
      y: active_share
      chance: active_share_untrained
    sparse_explained:
      <<: *sparse
      title: How well does the autoencoder copy the states?
      note: >-
        1 is a perfect copy. Where this is low, the two counts above describe a failed autoencoder
        and not the model. Chance is the untrained model.
      y: variance_explained
      chance: variance_explained_untrained
    silhouette_checks:
      kind: lines
      title: How firm is the silhouette?
      note: >-
        The interval holds 95% of the scores when the words are drawn again. The last line feeds
        "the" before each word, since a model may treat its very first token oddly.
      table: layers
      where: {step: last}
      arms: crossed
      x: layer
      y: [silhouette, silhouette_low, silhouette_high, silhouette_prefixed]
      y_label: Silhouette
      panels: arm
      chance: [silhouette_chance_low, silhouette_chance_high]
    participation:
      <<: *by_layer
      title: Does one direction dominate?
      note: >-
        The participation ratio is near 1 when a single direction holds almost all the differences.
        If it rises after "the", that direction belongs to the first position and not to the
        concepts. Chance is noise.
      y: [participation_ratio, participation_ratio_prefixed]
      y_label: Participation ratio
      panels: arm
      chance: [participation_ratio_chance_low, participation_ratio_chance_high]
      on_model_cards: false
    samples:
      kind: table
      title: What the models write
      note: >-
        The source's H4, that the sequenced model writes more coherent text, has no metric and is not
        scored. These are the first seed's continuations, sampled once and not picked. All arms
        use the same random draws, so their texts can begin alike.
      table: samples
      columns: [arm, prompt, text]
      rows: 2
      on_model_cards: true
    words:
      kind: table
      title: The concept words
      note: >-
        A word that the model seldom read, or that is cut into several tokens, is placed more by its
        spelling than by its meaning.
      table: words
      arms: gpt-shuffled
      columns: [word, domain, word_tokens, in_corpus, in_pass]
      rows: 54
  limits:
    - >-
      The stages are eras of State of the Union addresses, an order in time and no curriculum. The
      scale `classics` uses staged books.
    - The 54 words are model-written and model-labelled, and commoner than the published ones.
    - >-
      The models have under a hundredth of the published parameters and make 4 passes, not 16, so
      they memorise far less.
    - Every sequenced pass ends on the last stage, so an effect of order may be one of recency.
    - *one_shuffle
    - The autoencoders take 80 steps each, against about 980 as published.
  citation: >-
    Declan Michaels, "We Should Consider Educating Models Before Training Them" (2026).
    Pre-registration: osf.io/2vcq6. Code: github.com/DeclanMichaels/Pre-Training-Curriculum-Ordering.
    Mamba results: moral-os.com/experiments.
  model:
    summary: >-
      Does the order of its text change how a language model arranges concepts? These small models
      read the same text, either stage by stage (sequenced) or shuffled.
    intended_use: >-
      For studying how the order of training text shapes hidden states. It is not fit to write or
      judge text.
    dataset: sotu
    data: >-
      State of the Union addresses from the American Presidency Project (public domain), in a subset
      that is balanced over six eras. Whole speeches are held out for validation.
    license: apache-2.0
    language: en
    tags: [curriculum-learning, interpretability]
