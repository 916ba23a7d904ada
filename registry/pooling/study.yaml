title: What does mean pooling keep of word order?
question: >-
  An average over positions is unchanged by permuting the things averaged, so order can reach a
  pooled vector only through the states themselves. The study permutes a fixed bag of tokens and
  asks how much order survives, in how many dimensions, and whether one direction reads it for
  all content.
entry: prespec.studies.pooling.toy:run
threads: 1

config:
  encoder:
    type: toy
    vocabulary: 40
    width: 64
    heads: 4
    sweeps: {heads: [1, 2, 4, 8, 16], mu: [0, 0.1, 0.2, 0.4], weak_mu: 0.1}
  states: {type: static}
  protocol: {positions: 6, bags: 10, examples: 2000, penalty: 0.015, floor: 1e-6}

factor: [states]
arms:
  static:
    about: The embeddings themselves, with no attention.
  ctx_content:
    about: Attention on content alone, with no bias for position.
    parent: static
    states: {type: attention, decay: 0, mu: 0}
  ctx_symm:
    about: Adds a bias that knows distance but not direction.
    parent: ctx_content
    states: {type: attention, decay: 0.8}
  contextual:
    about: Adds the antisymmetric bias, which knows direction.
    parent: ctx_symm
    states: {type: attention, mu: 0.9}
  poscontrol:
    about: Embeddings scaled by their position, to show that the probes have power.
    parent: static
    states: {type: scaled}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
results:
  [before, adjacent, firsthalf, dispersion, rank, within_bag, cross_context, cross_pair,
   cross_pair_sorted, rank_by_heads, before_by_mu, weak_adjacent, weak_firsthalf]

# The source gives the first threshold and states the others in words. Their values are ours.
references:
  rounding: 1e-6
  clear_dispersion: 0.01
  margin: 0.2
  lost: 0.6
  survives: 0.65
  powerful: 0.9
  low_rank: 8

gates:
  G1:
    says: The static pool is blind to order.
    check: static.dispersion < ref.rounding
  G2:
    says: The contextual pool moves when its bag is shuffled, and gives order away.
    check: >-
      contextual.dispersion > ref.clear_dispersion
      and contextual.before - static.before >= ref.margin
  G3:
    says: Attention that cannot see position is blind to order.
    check: ctx_content.dispersion < ref.rounding and ctx_content.before < ref.lost
  G4:
    says: The probes read order where it is plainly there, so their nulls mean something.
    check: min([poscontrol.before, poscontrol.firsthalf]) > ref.powerful
    voids: [P4]

predictions:
  P1:
    p: 0.97
    says: The static pool is blind to order, to machine precision.
    claim: static.dispersion < ref.rounding
    origin: transcribed
  P2:
    p: 0.9
    says: The contextual pool reads order far above the static one.
    claim: contextual.before - static.before >= ref.margin
    origin: transcribed
  P3:
    p: 0.65
    says: Within a bag, relative order is read much better than absolute position.
    claim: contextual.adjacent - contextual.firsthalf >= ref.margin
    origin: transcribed
  P4:
    p: 0.6
    says: Direction needs the antisymmetric bias, and adjacency survives without it.
    claim:
      - ctx_symm.before < ref.lost
      - contextual.before > ref.survives
      - ctx_symm.adjacent > ref.survives
    origin: transcribed
  P5:
    p: 0.6
    says: The rank is low, it grows with the number of heads, and recovery rises with mu.
    claim:
      - contextual.rank <= ref.low_rank
      - contextual.rank_by_heads[-1] - contextual.rank_by_heads[0] >= 1
      - increasing(contextual.before_by_mu)
    half_credit: true
    origin: transcribed

pilots:
  - >-
    The source gives no decay, weight scale or penalty. A reference calculation chose them to match
    the published figures, so agreement on the fragile ones (adjacent, dispersion, rank,
    cross-context) is not independent evidence.
  - >-
    This code was first run at the full size on seeds 100 to 109, and then on the planned seeds in a
    scratch workspace and in its tests. No setting changed as a result.

scales:
  smoke:
    config: {protocol: {bags: 2, examples: 400}}
    seeds: [0]
    pilots: []
  laptop:
    card:
      headline: >-
        **A mean keeps word order only if position has already changed the states.** A sum is blind
        to the order of its terms, so plain embeddings give nothing away. Attention lets a probe
        read which token came first, but only with a bias that tells left from right: without it, a
        line and its reversal pool to the same vector.
      beside: published
    interpretation: >-
      **The symmetry argument.** Averaging over positions keeps exactly what every shuffle leaves
      unchanged. Attention on content alone shuffles its outputs along with its inputs, so its mean
      is blind too, and moves only by rounding error (${ctx_content.dispersion | .0e}). A bias for
      distance breaks that symmetry and reveals neighbours, but still treats a line like its
      reversal, so direction stays at chance (${ctx_symm.before | .3f}). The antisymmetric bias
      breaks the last symmetry (${contextual.before | .3f}).


      **No axis for order.** The direction that reads “a before b” is made of a and b themselves.
      One probe for all pairs is at chance (${contextual.cross_pair | .2f}), as it must be: swapping
      the two names flips the label and leaves the vector alone.


      **What is no replication.** The source omits three constants, and we chose them to match its
      figures. So the agreement on rank (${contextual.rank | .1f}), dispersion, adjacency,
      cross-context transfer and the sweep over mu is built in. Only the results at chance and at 1
      are independent of that choice. Six positions cap the rank at five for any number of heads, as
      long as position alone sets the attention.


      **Worth running next.** Trained encoders and real sentences. The scale `encoder` is a first
      step.

  standard:
    seeds: [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39]
    arms:
      ctx_symm-steep:
        about: The same with twice the decay, a constant that the source omits and we chose.
        parent: ctx_symm
        states: {type: attention, decay: 1.6}
    seed_band: {before: 0.026, adjacent: 0.057, cross_pair: 0.027, rank: 0.12}
    gates:
      G4: {voids: [P4, S1, S2, S3]}
    predictions:
      S1:
        p: 0.95
        says: Without the antisymmetric bias, direction is within 0.04 of chance.
        claim: significant(0.46 < ctx_symm.before < 0.54)
        author: model-written
      S2:
        p: 0.95
        says: It stays there at twice the decay, since symmetry decides it.
        claim: significant(0.46 < ctx_symm_steep.before < 0.54)
        author: model-written
      S3:
        p: 0.9
        says: One probe for all pairs is within 0.04 of chance.
        claim: significant(0.46 < contextual.cross_pair < 0.54)
        author: model-written
      S4:
        p: 0.99
        says: A bias for distance alone reveals neighbours.
        claim: significant(ctx_symm.adjacent > 0.6)
        effect: 0.16
        author: model-written
      S5:
        p: 0.3
        says: The rank does not depend on our decay. Doubling it moves the rank by less than 0.2.
        claim: significant(-0.2 < ctx_symm_steep.rank - ctx_symm.rank < 0.2)
        author: model-written
      S6:
        p: 0.25
        says: Nor does adjacency, which moves by less than 0.1.
        claim: significant(-0.1 < ctx_symm_steep.adjacent - ctx_symm.adjacent < 0.1)
        author: model-written
    families: {main: [S1, S2, S3, S4, S5, S6]}
    pilots:
      - >-
        The source gives no decay, weight scale or penalty. A reference calculation chose them to
        match the published figures, and found that other constants give other ranks and adjacencies.
      - >-
        The `laptop` scale ran every arm but `ctx_symm-steep` on ten other seeds. Its results were
        known, and gave the seed bands. We had not run that arm.
    card:
      headline: >-
        **A mean keeps word order only if position has already changed the states.** A sum is blind
        to the order of its terms. Attention reveals which token came first only with a bias that
        tells left from right: without it, a line and its reversal pool to the same vector.
      beside: published
    interpretation: >-
      **The symmetry argument.** A mean keeps exactly what every shuffle leaves unchanged. Attention
      on content alone shuffles its outputs with its inputs, so its mean is blind. A bias for
      distance reveals neighbours, but treats a line like its reversal, so direction stays at chance.
      The antisymmetric bias breaks that last symmetry.


      **Which figures are independent of our constants.** The source omits three, and we chose them
      to match its figures. The results at chance are forced by symmetry: direction is
      ${ctx_symm.before | .2f} at our decay and ${ctx_symm_steep.before | .2f} at twice it. The others
      are no replication. That one change moves adjacency from ${ctx_symm.adjacent | .2f} to
      ${ctx_symm_steep.adjacent | .2f}, dispersion from ${ctx_symm.dispersion | .3f} to
      ${ctx_symm_steep.dispersion | .3f}, and the rank from ${ctx_symm.rank | .2f} to
      ${ctx_symm_steep.rank | .2f}. Six positions cap the rank at five.


      **Worth running next.** Trained encoders and real sentences. The scale `encoder` is a first
      step.

  encoder:
    title: What does a real encoder's mean keep of word order?
    question: >-
      The same measures on a pretrained sentence encoder, with bags of six nouns. Does order survive
      its mean, in which layers does it arise, and does a probe that seems to read who did what
      read anything more than which noun came first?
    entry: prespec.studies.pooling.pretrained:run
    config:
      protocol: {bags: 2, examples: 1000, penalty: 0.005, floor: 1e-4}
      encoder:
        type: pretrained
        name: sentence-transformers/all-MiniLM-L6-v2
        vocabulary: 40
        nouns:
          [dog, house, river, book, car, tree, city, water, table, door, horse, road, music, money,
           school, window, garden, ship, stone, fire, king, child, bird, bread, mountain, letter,
           church, island, paper, train, moon, doctor, forest, glass, market, bridge, army, milk,
           clock, field, village, wall, star, chair, ocean, hand, gold, night, game, film, bank,
           food, land, light, room, box, bed, sun, fish, boat]
      roles:
        pairs: 4
        nouns: [doctor, teacher, farmer, lawyer, soldier, artist, king, child, driver, nurse]
        verbs:
          [helped, followed, watched, called, pushed, thanked, visited, blamed, warned, praised,
           attacked, stopped, loved, hated, trusted, chased, hired, saved, ignored, greeted]
        constructions:
          active: the {agent} {verb} the {patient}
          cleft: it was the {agent} who {verb} the {patient}
          passive: the {patient} was {verb} by the {agent}
          object cleft: it was the {patient} who the {agent} {verb}
    arms:
      static: {about: The input embeddings themselves., seeds: [0, 1]}
      ctx_content:
        about: The whole encoder, with every token given the same position.
        states: {type: positionless}
        seeds: [0, 1]
      ctx_symm: null
      contextual: {about: The whole encoder., parent: ctx_content, states: {type: encoded}}
      poscontrol: {seeds: [0, 1]}
    seeds: [0, 1, 2, 3, 4]
    results:
      [before, adjacent, firsthalf, dispersion, rank, within_bag, cross_context, cross_pair,
       cross_pair_sorted, odd_part, even_part, dispersion_by_layer, cross_context_by_layer,
       role_within, role_same_order, role_flipped_order]
    references: {rounding: 1e-5}  # the encoder computes in single precision
    gates:
      G4: {voids: [E2, E3]}
      G5:
        says: The role probe works within the construction that it was fitted on.
        check: contextual.role_within > ref.powerful
        voids: [E2, E3]
    predictions:
      P1: null
      P2: null
      P3: null
      P4: null
      P5: null
      E1:
        p: 0.85
        says: The part of the vector that flips under reversal reads order better than the whole.
        claim: contextual.odd_part > contextual.cross_context
        author: model-written
      E2:
        p: 0.8
        says: The role probe is below chance in a construction that turns the two nouns round.
        claim: contextual.role_flipped_order < 0.4
        author: model-written
      E3:
        p: 0.8
        says: The role probe transfers to a construction that keeps the two nouns in their order.
        claim: contextual.role_same_order > 0.8
        author: model-written
      E4:
        p: 0.4
        says: A shuffle moves the pooled vector most in the last layer.
        claim: contextual.dispersion_by_layer[-1] >= max(contextual.dispersion_by_layer)
        author: model-written
      E5:
        p: 0.45
        says: Order is easier to read after the last block than after the first.
        claim: contextual.cross_context_by_layer[-1] > contextual.cross_context_by_layer[1]
        author: model-written
    pilots:
      - >-
        A reference calculation on this encoder had already given the last layer's dispersion
        (0.19), rank (12.5) and within-bag, cross-context and cross-pair AUCs (1.00, 0.97, 0.49),
        and chose the penalty. None of these is predicted here.
      - >-
        The predictions were written and committed before any run of this code. It was then run on
        seed 100, and once in full in a scratch workspace to time it, so the outcomes were seen
        before this lock. No prediction or setting changed as a result.
    card:
      headline: >-
        **A real encoder's mean keeps word order, and a probe for who did what mostly reads that.**
        Position enters the states before they are averaged, so order survives. The role probe
        follows the first noun: its AUC is ${contextual.role_same_order | .2f} in a new construction
        that keeps the nouns in order, and ${contextual.role_flipped_order | .2f} in one that turns
        them round.
      figures:
        mu: null
        heads: null
        layers:
          kind: lines
          title: Order, layer by layer
          note: Layer 0 is the input to the first block.
          table: layers
          arms: contextual
          x: layer
          y: [dispersion, cross_context, rank]
          panels: measure
        roles:
          kind: heatmap
          title: Who did it, across constructions
          note: >-
            A probe for role would score near 1 everywhere. A probe for which noun comes first
            scores near 0 wherever one construction puts the agent first and the other does not.
          table: roles
          arms: contextual
          x: tested
          y: fitted
          value: auc
        reversal:
          kind: bars
          title: The parts that flip and stay under reversal
          note: The part that stays is at chance by symmetry, so it is a check on the probe.
          arms: contextual
          x: measure
          y: [cross_context, odd_part, even_part]
          marks: {chance: 0.5}
      sections:
        The published follow-up: >-
          The source reports these figures for SONAR, a larger encoder, without its protocol: static
          dispersion 5e-7 (here ${static.dispersion}); within-bag AUC 0.997
          (${contextual.within_bag | .3f}) against cross-pair 0.52 (${contextual.cross_pair | .2f});
          about 23 components of 1,024 (${contextual.rank | .1f}); 0.85 for the reversal-odd part
          (${contextual.odd_part | .2f}) and 0.50 for the even part (${contextual.even_part | .2f});
          role transfer across constructions of 0.26 to 0.35
          (${contextual.role_flipped_order | .2f}); and a signal that grows in the last layers.
      limits:
        - One encoder, and bags of nouns that are not sentences. The seeds vary the samples only.
        - These runs did not record the encoder's revision on the hub. New runs pin and record it.
        - The cross-pair probe is at chance for any encoder, so it cannot show a missing order axis.
        - The rank grows with the number of orderings sampled; all 720 are used here.
    interpretation: >-
      With every token at the same position the encoder's mean is blind to order, as symmetry
      demands. With positions, a shuffle moves it by ${contextual.dispersion | .2f} of its length,
      in about ${contextual.rank | .0f} dimensions. Order is as readable after the first block
      (${contextual.cross_context_by_layer[1] | .3f}) as after the last
      (${contextual.cross_context_by_layer[-1] | .3f}), so E5's outcome says nothing. The role probe
      scores ${contextual.role_within | .2f} in its own construction, where role and position
      coincide.


      **Worth running next.** Other encoders, and a role probe fitted on both orders of the nouns at
      once.

  published:
    source: 'Result note "097 pooling-symmetrization"'
    seeds: [0]
    pilots: []
    card:
      headline: >-
        **Order reaches a mean only through a bias for position.** In the authors' own figures a
        probe reads it at an AUC of ${contextual.before | .3f} from states with such a bias, and
        ${static.before | .3f}, which is chance, from plain embeddings.
      figures: {mu: null, heads: null}
      limits:
        - The note reports one run, and says only that the rank is "about 4.1" at each head count.
        - The rank of 1 for `ctx_content` counts rounding error. Measured scales report 0.
        - The note words its thresholds loosely. The values in the claims are this project's.

card:
  terms:
    Bag: Six tokens, read in many orders. Two of them are marked a and b.
    AUC: >-
      How well a linear probe on the pooled vector answers a question. Chance is 0.5, and 1 is
      perfect.
    Dispersion: How far a shuffle moves the pooled vector, as a share of its length.
    Rank: The number of components that hold 90% of that movement.
    Within bag, cross-context, cross-pair: >-
      The probe for “a before b”, tested on new orderings, on new neighbours, and on a new a and b.
  columns:
    before: {label: a before b, digits: 3}
    adjacent: {label: a next to b, digits: 3}
    firsthalf: {label: a in first half, digits: 3}
    dispersion: Dispersion
    rank: {label: Components to 90%, digits: 2}
    within_bag: {label: Within bag, digits: 3}
    cross_context: {label: Cross-context, digits: 3}
    cross_pair: {label: Cross-pair, digits: 3}
  labels:
    auc: AUC
    cross_pair_sorted: Cross-pair, pairs named in a fixed order
    rank_by_heads: Components at 1, 2, 4, 8 and 16 heads
    before_by_mu: a before b at mu of 0, 0.1, 0.2 and 0.4
    weak_adjacent: a next to b at mu 0.1
    weak_firsthalf: a in first half at mu 0.1
    odd_part: Flips under reversal
    even_part: Stays under reversal
  figures:
    probes:
      kind: bars
      title: What a linear probe reads from the pooled vector
      note: The bag never changes, so anything above chance came through the states.
      y: [before, adjacent, firsthalf]
      y_label: AUC
      marks: {chance: 0.5}
    transfer:
      kind: bars
      title: How far one probe for "a before b" carries
      y: [within_bag, cross_context, cross_pair]
      y_label: AUC
      marks: {chance: 0.5}
    mu:
      kind: lines
      title: The strength of the antisymmetric bias
      table: mu
      arms: contextual
      x: mu
      y: auc
      series: probe
      marks: {chance: 0.5}
    heads:
      kind: lines
      title: Rank against the number of heads
      table: heads
      arms: contextual
      x: heads
      y: rank
      log_x: true
      marks: {positions - 1: 5}
  limits:
    - One untrained layer with tiny content logits. At logits of order 1 the rank grows with heads.
    - The cross-pair probe is at chance for any encoder, so it cannot show a missing order axis.
    - >-
      The three probes draw orderings with replacement, so they test on orderings that they have
      seen. The within-bag probe does not.
  citation: 'Result note "097 pooling-symmetrization".'
