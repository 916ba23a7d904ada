"""The convolution and the gated scan of one sequence, forward and backward, in numba.

Shapes: T positions, D channels (a multiple of LANES), N states a channel, K convolution taps.
"""

from prespec.lab.cpu.lanes import (
    LANES,
    LOG2_E,
    Array,
    add,
    aligned,
    exp2,
    kernel,
    load,
    sigmoid,
    softplus,
    store,
    total,
)

SPAN = 8  # positions between saved states; one span's states stay in the L1 cache


@kernel
def convolve(x: Array, taps: Array, bias: Array, out: Array) -> None:
    """out = silu(causal convolution of x). x, out: [T, D]; taps: [K, D]."""
    last = len(taps) - 1
    for t in range(len(x)):
        for d in range(0, len(bias), LANES):
            v = load(bias, (d,))
            for lag in range(min(last, t) + 1):
                v += load(taps, (last - lag, d)) * load(x, (t - lag, d))
            store(out, (t, d), v * sigmoid(v))


@kernel
def convolve_backward(
    x: Array, taps: Array, bias: Array, d_out: Array, d_x: Array, d_taps: Array, d_bias: Array
) -> None:
    d_taps[:] = 0
    d_bias[:] = 0
    last = len(taps) - 1
    for t in range(len(x)):
        d_x[t] = 0
        for d in range(0, len(bias), LANES):
            v = load(bias, (d,))
            for lag in range(min(last, t) + 1):
                v += load(taps, (last - lag, d)) * load(x, (t - lag, d))
            s = sigmoid(v)
            d_v = load(d_out, (t, d)) * s * (1.0 + v * (1.0 - s))
            add(d_bias, (d,), d_v)
            for lag in range(min(last, t) + 1):
                tap, source = (last - lag, d), (t - lag, d)
                add(d_taps, tap, d_v * load(x, source))
                add(d_x, source, d_v * load(taps, tap))


@kernel
def scan(
    x: Array, dt: Array, bc: Array, z: Array, a: Array, skip: Array, saved: Array, out: Array
) -> None:
    """Write the gated output, and the state at the start of each span.

    x, dt (before its softplus), z, out: [T, D]; bc: [T, 2N]; a: [D / LANES, N, LANES];
    saved: [ceil(T / SPAN), D / LANES, N, LANES].
    """
    tiles, states, _ = a.shape
    state = aligned(tiles, states)
    for start in range(0, len(x), SPAN):
        for tile in range(tiles):
            d = tile * LANES
            for n in range(states):
                store(saved, (start // SPAN, tile, n, 0), load(state, (tile, n, 0)))
            for t in range(start, min(start + SPAN, len(x))):
                step, x_t, z_t = softplus(load(dt, (t, d))), load(x, (t, d)), load(z, (t, d))
                drive, step2, y = step * x_t, step * LOG2_E, load(skip, (d,)) * x_t
                for n in range(states):
                    at = (tile, n, 0)
                    h = exp2(step2 * load(a, at)) * load(state, at) + drive * bc[t, n]
                    store(state, at, h)
                    y += h * bc[t, states + n]
                store(out, (t, d), y * z_t * sigmoid(z_t))


@kernel
def scan_backward(
    x: Array,
    dt: Array,
    bc: Array,
    z: Array,
    a: Array,
    skip: Array,
    saved: Array,
    d_out: Array,
    d_x: Array,
    d_dt: Array,
    d_bc: Array,
    d_z: Array,
    d_a: Array,
    d_skip: Array,
) -> None:
    """Replay each span from its saved state, then walk it backwards."""
    d_a[:] = 0
    d_skip[:] = 0
    tiles, states, _ = a.shape
    d_state = aligned(tiles, states)
    history, decays = aligned(SPAN + 1, states), aligned(SPAN, states)
    kept = aligned(SPAN, 2)  # each position's step, and the gradient of its ungated output
    d_bc_lanes = aligned(SPAN, 2 * states)
    for span in range(len(saved) - 1, -1, -1):
        start = span * SPAN
        length = min(SPAN, len(x) - start)
        d_bc_lanes[:] = 0
        for tile in range(tiles):
            d = tile * LANES
            for n in range(states):
                store(history, (0, n, 0), load(saved, (span, tile, n, 0)))
            for i in range(length):
                t = start + i
                step, x_t, z_t = softplus(load(dt, (t, d))), load(x, (t, d)), load(z, (t, d))
                drive, step2, y = step * x_t, step * LOG2_E, load(skip, (d,)) * x_t
                s, d_gated = sigmoid(z_t), load(d_out, (t, d))
                d_y = d_gated * z_t * s
                for n in range(states):
                    decay = exp2(step2 * load(a, (tile, n, 0)))
                    h = decay * load(history, (i, n, 0)) + drive * bc[t, n]
                    store(decays, (i, n, 0), decay)
                    store(history, (i + 1, n, 0), h)
                    y += h * bc[t, states + n]
                    add(d_bc_lanes, (i, states + n, 0), d_y * h)
                store(kept, (i, 0, 0), step)
                store(kept, (i, 1, 0), d_y)
                store(d_z, (t, d), d_gated * y * s * (1.0 + z_t * (1.0 - s)))
            for i in range(length - 1, -1, -1):
                t = start + i
                step, d_y, x_t = load(kept, (i, 0, 0)), load(kept, (i, 1, 0)), load(x, (t, d))
                drive = step * x_t
                d_drive = d_step = step * 0.0
                for n in range(states):
                    at, b = (tile, n, 0), (i, n, 0)
                    d_h = load(d_state, at) + d_y * bc[t, states + n]
                    d_drive += d_h * bc[t, n]
                    add(d_bc_lanes, b, d_h * drive)
                    d_before = d_h * load(decays, b)
                    store(d_state, at, d_before)
                    d_log_decay = d_before * load(history, b)
                    d_step += d_log_decay * load(a, at)
                    add(d_a, at, d_log_decay * step)
                store(d_dt, (t, d), (d_step + d_drive * x_t) * sigmoid(load(dt, (t, d))))
                store(d_x, (t, d), d_drive * step + d_y * load(skip, (d,)))
                add(d_skip, (d,), d_y * x_t)
        for i in range(length):
            for n in range(2 * states):
                d_bc[start + i, n] = total(load(d_bc_lanes, (i, n, 0)))
