"""The Fock model as published, in plain PyTorch: the reference for our model's values and speed.

It follows the published equations one by one, and takes the forces of the pair potential and the
conservative exchange field by autograd, as the published runs did. It shares no code with the
model under test: only its settings and its weights, which it reads by name.
"""

import math

import torch
import torch.nn.functional as F
from torch import nn

LAPTOP = {
    "context": 64,
    "width": 48,
    "channel_key_width": 8,
    "wells": 4,
    "well_rank": 2,
    "exact_modes": 4,
    "sources": 4,
    "router_hidden": 8,
    "pair_heads": 4,
    "type_width": 8,
    "angle_width": 8,
    "pair_hidden": 8,
    "exchange_heads": 4,
    "exchange_head_width": 12,
    "registers": 4,
    "register_key_width": 8,
    "destruction_hidden": 8,
}


def ln(x):
    return F.layer_norm(x, x.shape[-1:])


def sinc(x):
    return torch.where(x < 1e-3, 1 - x**2 / 6, torch.sin(x) / x)


def times(matrix, vector):
    return (matrix @ vector[..., None])[..., 0]


def minus_gradient(potential, h):
    """-∂ potential / ∂h, where `potential` reads h through its argument alone."""
    training = torch.is_grad_enabled()
    with torch.enable_grad():
        query = h.view_as(h) if h.requires_grad else h.detach().requires_grad_()
        return -torch.autograd.grad(potential(query).sum(), query, create_graph=training)[0]


class Oracle(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.s = model.settings
        self.w = {
            name: nn.Parameter(weight.detach().clone()) for name, weight in model.named_parameters()
        }
        self.weights = nn.ParameterList(self.w.values())
        self.w |= {name: buffer.clone() for name, buffer in model.named_buffers()}
        self.train(model.training)

    def forward(self, tokens):
        """The logits and the auxiliary loss."""
        s, w = self.s, self.w
        B, T = tokens.shape
        h = F.embedding(tokens, w["embedding"]) + w["position"][:T]
        v = torch.zeros_like(h)
        m = F.softplus(w["mass_bias"] + F.softplus(w["mass_slope"]) * w["surprisal"][tokens])
        m = m[..., None] + 1e-3
        r = w["creation.vacuum"].expand(B, T, -1, -1)
        salience = h.new_ones(B, T, s.registers)
        repulsion = 0
        for layer in range(s.layers):
            r, salience = self.create(h, r, salience)
            active = salience > 0.005
            repulsion = repulsion + self.repulsion(r[:, -1], active[:, -1]) / s.layers
            h, v = self.integrate(h, v, m, layer)
            h = ln(h)
            if s.reverse_channel:
                gate = torch.tanh(w["reverse.gate"][layer]) * w["reverse.ramp"]
                moved = ln(h + s.dt**2 / m * gate * self.reverse(h, r, active))
                h, v = moved, v + (moved - h) / s.dt
            salience = salience * (1 - active * self.destroy(r, layer))
        potential = -self.depths(self.wells(self.xi(h.detach()), s.layers - 1), h).sum(-1)
        penalty = (
            s.potential_penalty * potential.square().mean()
            - s.decay_barrier * torch.log(torch.sigmoid(w["channels.decay_logit"]) + 1e-6).sum()
            + s.repulsion * repulsion
        )
        return F.linear(h, w["readout"], w["readout_bias"]), penalty

    def stop(self, h):
        return h.detach() if self.s.gradients == "detached" else h

    def xi(self, h):
        s, w = self.s, self.w
        B, T, _ = h.shape
        q = F.linear(h, w["channels.query"]).view(B, T, len(s.decays), -1).transpose(1, 2)
        k = F.linear(h, w["channels.key"]).view(B, T, len(s.decays), -1).transpose(1, 2)
        alpha = torch.sigmoid(w["channels.decay_logit"]).clamp(1e-6, 1 - 1e-6)
        lag = torch.arange(T)[:, None] - torch.arange(T)
        score = lag * alpha.log()[:, None, None] + q @ k.mT / math.sqrt(s.channel_key_width)
        weights = score.masked_fill(lag < 0, -math.inf).softmax(-1)
        return torch.einsum("bcts,bsd->btcd", weights, h)

    def wells(self, xi, layer):
        s, w = self.s, self.w
        K, R, D = s.wells, s.well_rank, s.width
        z = (xi + w["wells.depth_code"][layer]).flatten(2)
        sizes = [K * D, K * D, K * R * D]
        maps = zip(w["wells.shape"].split(sizes), w["wells.shape_bias"].split(sizes), strict=True)
        mu, a, factor = (F.linear(z, *linear) for linear in maps)
        weight = F.linear(z, w["wells.weight"], w["wells.weight_bias"])
        a = (F.softplus(a) + 1e-4).clamp(max=2 / D)
        factor = factor.unflatten(-1, (K, R, D))
        norm = torch.linalg.matrix_norm(factor, keepdim=True).clamp(min=1e-12)
        factor = factor * (torch.tanh(norm) / norm)
        return mu.unflatten(-1, (K, D)), a.unflatten(-1, (K, D)), factor, weight.softmax(-1)

    def depths(self, wells, h):
        mu, a, factor, weight = wells
        delta = h[:, :, None] - mu
        q = (a * delta**2).sum(-1) + (times(factor, delta) ** 2).sum(-1)
        return weight * torch.exp(-q / 2)

    def well_force(self, wells, h):
        mu, a, factor, _ = wells
        delta = h[:, :, None] - mu
        slope = a * delta + times(factor.mT, times(factor, delta))
        return -(self.depths(wells, h)[..., None] * slope).sum(2)

    def integrate(self, h, v, m, layer):
        s = self.s
        wells = mu, _, factor, _ = self.wells(self.xi(self.stop(h)), layer)
        root = self.depths(wells, h).clamp(min=1e-30).sqrt()
        G = (root[..., None, None] * factor).flatten(2, 3).mT
        b = (root[..., None] * times(factor, mu)).flatten(2)
        with torch.no_grad():
            kappa, e = torch.linalg.eigh((G.mT @ G).double())
            kappa, e = kappa[..., -s.exact_modes :].to(h), e[..., -s.exact_modes :].to(h)
            U = torch.where(kappa[..., None, :] > 1e-10, G @ e / kappa[..., None, :].sqrt(), 0)
            kappa = torch.where(kappa > 1e-10, kappa, 0)
        tau = s.dt / 2
        angle = (kappa / m).clamp(min=1e-12).sqrt() * tau

        def spring(x):
            return times(G, b - times(G.mT, x))

        def drift(h, v):
            p, f = times(U.mT, v), times(U.mT, spring(h))
            shift = tau * (sinc(angle) - 1) * p + tau**2 / (2 * m) * sinc(angle / 2) ** 2 * f
            boost = (torch.cos(angle) - 1) * p + tau / m * sinc(angle) * f
            return h + tau * v + times(U, shift), v + times(U, boost)

        h, v = drift(h, v)
        force = self.well_force(wells, h) - times(U, times(U.mT, spring(h)))
        force = force + minus_gradient(lambda x: self.pair_potential(x, self.stop(h), layer), h)
        if s.exchange == "attention":
            force = force + self.attention(h)
        if s.exchange == "attention_potential":
            force = force + minus_gradient(lambda x: self.exchange_potential(x, self.stop(h)), h)
        return drift(h, math.exp(-s.damping * s.dt) * (v + s.dt / m * force))

    def route(self, h, sources):
        """The chosen sources and their straight-through weights, [B, T, k] each."""
        s, w = self.s, self.w
        B, T, _ = h.shape
        mine = F.linear(h, w["router.query"] + w["router.difference"], w["router.bias"])
        theirs = F.linear(sources, w["router.source"] - w["router.difference"])
        hidden = F.gelu(mine[:, :, None] + theirs[:, None])
        z = F.linear(hidden, w["router.out"], w["router.out_bias"])[..., 0]
        if self.training:
            z = z - torch.log(-torch.log(torch.rand(B, T, T, dtype=z.dtype).clamp(min=1e-9)))
        earlier = torch.ones(T, T, dtype=torch.bool).tril(-1)
        z = z.masked_fill(~earlier, -1e9)
        chosen = z.topk(min(s.sources, T)).indices
        y = z.softmax(-1).gather(-1, chosen)
        weight = (1 - s.sources * y).detach() + s.sources * y
        return chosen, weight * earlier.expand(B, T, T).gather(-1, chosen)

    def pair_potential(self, h, sources, layer, route=None):
        """U_t [B, T]"""
        chosen, weight = route or self.route(h, sources)
        w = {name.removeprefix("pairs."): value for name, value in self.w.items()}
        window = torch.arange(len(h))[:, None, None]

        def both(f):
            return f(h)[:, :, None], f(sources)[window, chosen]

        n_t, n_s = both(ln)
        rho = torch.sqrt(((n_t - n_s) ** 2).sum(-1) + 0.1**2)
        type_t, type_s = both(lambda x: torch.einsum("btd,ayd->btay", x, w["type_map"]))
        D = ((type_t - type_s) ** 2).sum(-1)
        hidden = F.gelu(D[..., None] * w["range_in"] + w["range_bias"].view_as(w["range_in"]))
        c = F.softplus((hidden * w["range_out"]).sum(-1) + w["range_out_bias"])
        theta_t, theta_s = both(lambda x: torch.einsum("btd,awd->btaw", x, w["angle_map"]))
        p = (
            torch.einsum("btkaw,ahw->btkah", theta_t, w["angle_query"] + w["angle_difference"])
            + torch.einsum("btkaw,ahw->btkah", theta_s, w["angle_source"] - w["angle_difference"])
            + w["angle_bias"].view_as(w["angle_out"])
        )
        Theta = torch.tanh((F.gelu(p) * w["angle_out"]).sum(-1) + w["angle_out_bias"])
        V = -(Theta * torch.exp(-c * D)).sum(-1) / rho
        return F.softplus(w["scale"][layer]) * (weight * V).sum(-1)

    def heads(self, x, weight):
        return F.linear(x, weight).unflatten(-1, (self.s.exchange_heads, -1)).transpose(1, 2)

    def attention(self, h):
        q, k, v = (self.heads(h, self.w[f"exchange.{x}"]) for x in ("query", "key", "value"))
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return F.linear(mixed.transpose(1, 2).flatten(2), self.w["exchange.out"])

    def exchange_potential(self, h, sources):
        """V_x [B, T]"""
        T, scale = h.shape[1], math.sqrt(self.s.exchange_head_width)
        q, k, v = (self.heads(sources, self.w[f"exchange.{x}"]) for x in ("query", "key", "value"))
        earlier = torch.ones(T, T, dtype=torch.bool).tril(-1)
        A = (q @ k.mT / scale).masked_fill(~earlier, -1e9).softmax(-1) * earlier
        return -(A * (self.heads(h, self.w["exchange.out"].T) @ v.mT)).sum((1, 3)) / scale

    def create(self, h, r, salience):
        w = self.w
        q = F.normalize(torch.einsum("btjd,jkd->btjk", r, w["creation.query"]), dim=-1)
        k = F.normalize(torch.einsum("btd,jkd->btjk", h, w["creation.key"]), dim=-1)
        z = w["creation.log_scale"].exp().clamp(max=100) * (q * k).sum(-1)
        e = torch.exp(z.clamp(max=40) - 40)
        Z = e.cumsum(1).clamp(min=1e-30)
        c = (e[..., None] * F.linear(h, w["creation.value"])[:, :, None]).cumsum(1) / Z[..., None]
        r = salience[..., None] * r + (1 - salience[..., None]) * c
        return r, (salience + e.cummax(1).values / Z) / 2

    def repulsion(self, r, active):
        cosine = F.normalize(r, dim=-1) @ F.normalize(r, dim=-1).mT
        pairs = active[:, :, None] & active[:, None] & ~torch.eye(r.shape[1], dtype=torch.bool)
        return (cosine**2 * pairs).sum() / pairs.sum().clamp(min=1)

    def reverse(self, h, r, active):
        w = {name.removeprefix("reverse."): value for name, value in self.w.items()}
        h = F.layer_norm(h, h.shape[-1:], w["token_norm.weight"], w["token_norm.bias"])
        r = F.layer_norm(r, h.shape[-1:], w["register_norm.weight"], w["register_norm.bias"])
        q, k = (F.normalize(F.linear(x, w[n]), dim=-1) for x, n in ((h, "query"), (r, "key")))
        score = w["log_scale"].exp().clamp(max=100) * times(k, q)
        A = score.masked_fill(~active, -1e9).softmax(-1) * active
        Q = F.linear(times(r.mT, A), w["value"])
        return Q / torch.sqrt((Q**2).mean(-1, keepdim=True) + 1)

    def destroy(self, r, layer):
        hidden, bias, out, out_bias = (
            self.w[f"destruction.{layer}.{name}"] for name in ("hidden", "bias", "out", "out_bias")
        )
        return torch.sigmoid(F.linear(F.gelu(F.linear(r, hidden, bias)), out, out_bias))[..., 0]
