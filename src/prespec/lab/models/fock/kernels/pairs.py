"""The pair potential and its slope in the traits. Each lane is a token; its sources take turns.

A token's traits are F numbers: A * Y of type, A * H of angle, then its place. `layers` is [B, A,
4, H] and holds c's input weight, bias and output weight and Θ's output weight; `biases` is [B, A,
2] and holds their output biases. The shape [B, A, Y] of `types` is all that is read of it.
"""

from typing import Any

from prespec.lab.cpu.lanes import (
    LANES,
    Array,
    add,
    aligned,
    inlined,
    kernel,
    load,
    sigmoid,
    softplus,
    splat,
    sqrt,
    store,
    total,
)
from prespec.lab.models.fock.kernels.activations import exp, gelu, tanh
from prespec.lab.models.fock.kernels.tiles import dot, read, tile, write

SOFTENING = 0.1


@kernel
def _meet(own: Array, theirs: Array, source: Array, b: int, start: int, p: int, gap: Array) -> None:
    """gap = the tokens' traits plus those of their p-th sources."""
    for lane in range(LANES):
        row = theirs[b, source[b, min(start + lane, source.shape[1] - 1), p]]
        for f in range(len(gap)):
            gap[f, lane] = row[f]
    for f in range(len(gap)):
        add(gap, (f, 0), load(own, (f, 0)))


@kernel
def _head(
    gap: Array, layers: Array, biases: Array, b: int, a: int, Y: int, acts: Array, kept: Array
) -> None:
    """Keep D, c, sigmoid(raw c), raw c's slope, Φ and Θ, and both networks' GELUs in acts."""
    _, A, _, H = layers.shape
    distance = dot(gap, gap, a * Y, a * Y + Y)
    raw, raw_slope, turn = splat(biases[b, a, 0]), splat(0), splat(biases[b, a, 1])
    for i in range(H):
        ranges = gelu(distance * layers[b, a, 0, i] + layers[b, a, 1, i])
        angles = gelu(load(gap, (A * Y + a * H + i, 0)))
        raw += ranges[0] * layers[b, a, 2, i]
        raw_slope += ranges[1] * (layers[b, a, 0, i] * layers[b, a, 2, i])
        turn += angles[0] * layers[b, a, 3, i]
        for j, act in enumerate(ranges + angles):
            store(acts, (i, j, 0), act)
    rate = softplus(raw)
    gate = exp(0.0 - rate * distance)
    for j, value in enumerate((distance, rate, sigmoid(raw), raw_slope, gate, tanh(turn))):
        store(kept, (j, 0), value)


@kernel
def forward(
    mine: Array,
    theirs: Array,
    weight: Array,
    layers: Array,
    biases: Array,
    source: Array,
    types: Array,
    potential: Array,
    slope: Array,
) -> None:
    (B, T, F), P, (_, A, _, H), Y = mine.shape, source.shape[2], layers.shape, types.shape[2]
    own, gap, slopes = tile(F), tile(F), tile(F)
    weights, potentials, acts, kept = tile(P), tile(P), aligned(H, 6), tile(6)
    for b in range(B):
        for start in range(0, T, LANES):
            read(mine, b, start, own, 0)
            read(weight, b, start, weights, 0)
            slopes.fill(0)
            for p in range(P):
                _meet(own, theirs, source, b, start, p, gap)
                nearness = 1.0 / sqrt(dot(gap, gap, A * (Y + H), F) + SOFTENING**2)
                reach, charge = load(weights, (p, 0)) * nearness, splat(0)
                for a in range(A):
                    _head(gap, layers, biases, b, a, Y, acts, kept)
                    distance, rate, gate = (
                        load(kept, (0, 0)),
                        load(kept, (1, 0)),
                        load(kept, (4, 0)),
                    )
                    sign, rate_slope = load(kept, (5, 0)), load(kept, (2, 0)) * load(kept, (3, 0))
                    charge += sign * gate
                    by_type = 2.0 * reach * gate * sign * (rate + distance * rate_slope)
                    by_angle = reach * gate * (sign * sign - 1.0)
                    for f in range(a * Y, a * Y + Y):
                        add(slopes, (f, 0), by_type * load(gap, (f, 0)))
                    for i in range(H):
                        turned = by_angle * layers[b, a, 3, i] * load(acts, (i, 4, 0))
                        add(slopes, (A * Y + a * H + i, 0), turned)
                store(potentials, (p, 0), 0.0 - charge * nearness)
                by_place = reach * charge * nearness * nearness
                for f in range(A * (Y + H), F):
                    add(slopes, (f, 0), by_place * load(gap, (f, 0)))
            write(potentials, potential, b, start, 0)
            write(slopes, slope, b, start, 0)


@kernel
def backward(
    mine: Array,
    theirs: Array,
    weight: Array,
    layers: Array,
    biases: Array,
    source: Array,
    types: Array,
    d_potential: Array,
    d_slope: Array,
    d_mine: Array,
    d_theirs: Array,
    d_weight: Array,
    d_layers: Array,
    d_biases: Array,
) -> None:
    (B, T, F), P, (_, A, _, H), Y = mine.shape, source.shape[2], layers.shape, types.shape[2]
    own, gap, d_own, d_gap, d_slopes = tile(F), tile(F), tile(F), tile(F), tile(F)
    weights, d_weights, d_potentials = tile(P), tile(P), tile(P)
    acts, kept, d_nets = aligned(H, 6), tile(6), aligned(A, 4 * H + 2)
    d_theirs.fill(0)
    for b in range(B):
        d_nets.fill(0)
        for start in range(0, T, LANES):
            read(mine, b, start, own, 0)
            read(weight, b, start, weights, 0)
            read(d_slope, b, start, d_slopes, 0)
            read(d_potential, b, start, d_potentials, 0)
            d_own.fill(0)
            for p in range(P):
                _meet(own, theirs, source, b, start, p, gap)
                nearness = 1.0 / sqrt(dot(gap, gap, A * (Y + H), F) + SOFTENING**2)
                square = nearness * nearness
                reach, d_value = load(weights, (p, 0)) * nearness, load(d_potentials, (p, 0))
                d_by_place = dot(d_slopes, gap, A * (Y + H), F)
                d_charge = d_by_place * reach * square - d_value * nearness
                charge, d_reach = splat(0), splat(0)
                for a in range(A):
                    _head(gap, layers, biases, b, a, Y, acts, kept)
                    charge += load(kept, (4, 0)) * load(kept, (5, 0))
                    d_reach += _head_backward(
                        gap, layers, b, a, Y, acts, kept, reach, d_charge, d_slopes, d_gap, d_nets
                    )
                d_reach += d_by_place * charge * square
                store(d_weights, (p, 0), d_reach * nearness)
                d_nearness = charge * (2.0 * d_by_place * reach * nearness - d_value)
                outward = (d_nearness * nearness + d_reach * reach) * square
                by_place = reach * charge * square
                for f in range(A * (Y + H), F):
                    d_place = by_place * load(d_slopes, (f, 0)) - outward * load(gap, (f, 0))
                    store(d_gap, (f, 0), d_place)
                for f in range(F):
                    add(d_own, (f, 0), load(d_gap, (f, 0)))
                for lane in range(min(LANES, T - start)):
                    row = d_theirs[b, source[b, start + lane, p]]
                    for f in range(F):
                        row[f] += d_gap[f, lane]
            write(d_own, d_mine, b, start, 0)
            write(d_weights, d_weight, b, start, 0)
        for a in range(A):
            for j in range(4 * H):
                d_layers[b, a, j % 4, j // 4] = total(load(d_nets, (a, j, 0)))
            for j in range(2):
                d_biases[b, a, j] = total(load(d_nets, (a, 4 * H + j, 0)))


@inlined
def _head_backward(
    gap: Array,
    layers: Array,
    b: int,
    a: int,
    Y: int,
    acts: Array,
    kept: Array,
    reach: Any,
    d_charge: Any,
    d_slopes: Array,
    d_gap: Array,
    d_nets: Array,
) -> Any:
    """Write this head's rows of d_gap and add to d_nets. Returns its share of reach's gradient."""
    _, A, _, H = layers.shape
    first = A * Y + a * H
    distance, rate, lift = load(kept, (0, 0)), load(kept, (1, 0)), load(kept, (2, 0))
    raw_slope, gate, sign = load(kept, (3, 0)), load(kept, (4, 0)), load(kept, (5, 0))
    steepness, flat, strength = rate + distance * lift * raw_slope, 1.0 - sign * sign, reach * gate

    d_by_type, d_by_angle = dot(d_slopes, gap, a * Y, a * Y + Y), splat(0)
    for i in range(H):
        d_by_angle += load(d_slopes, (first + i, 0)) * load(acts, (i, 4, 0)) * layers[b, a, 3, i]
    d_strength = 2.0 * d_by_type * sign * steepness - d_by_angle * flat
    d_turn = (d_charge * gate + 2.0 * strength * (d_by_type * steepness + d_by_angle * sign)) * flat
    d_log_gate = (d_charge * sign + d_strength * reach) * gate
    d_steepness = 2.0 * d_by_type * strength * sign
    d_raw_slope = d_steepness * distance * lift
    d_raw = (d_steepness - d_log_gate * distance) * lift + d_raw_slope * raw_slope * (1.0 - lift)
    d_distance = d_steepness * lift * raw_slope - d_log_gate * rate

    for i in range(H):
        into, out = layers[b, a, 0, i], layers[b, a, 2, i]
        slope = load(acts, (i, 1, 0))
        d_hidden = (d_raw * slope + d_raw_slope * into * load(acts, (i, 2, 0))) * out
        d_distance += d_hidden * into
        add(d_nets, (a, 4 * i, 0), d_hidden * distance + d_raw_slope * slope * out)
        add(d_nets, (a, 4 * i + 1, 0), d_hidden)
        add(d_nets, (a, 4 * i + 2, 0), d_raw * load(acts, (i, 0, 0)) + d_raw_slope * slope * into)
        slope, bent = load(acts, (i, 4, 0)), strength * flat * load(d_slopes, (first + i, 0))
        d_angle = (d_turn * slope - bent * load(acts, (i, 5, 0))) * layers[b, a, 3, i]
        store(d_gap, (first + i, 0), d_angle)
        add(d_nets, (a, 4 * i + 3, 0), d_turn * load(acts, (i, 3, 0)) - bent * slope)
    add(d_nets, (a, 4 * H, 0), d_raw)
    add(d_nets, (a, 4 * H + 1, 0), d_turn)
    by_type = 2.0 * strength * sign * steepness
    for f in range(a * Y, a * Y + Y):
        store(
            d_gap, (f, 0), by_type * load(d_slopes, (f, 0)) + 2.0 * d_distance * load(gap, (f, 0))
        )
    return d_strength * gate
