"""Small Fock models and inputs for the tests."""

import torch

from prespec.lab.models.fock.model import Fock

ARMS = {
    "attention": {"exchange": "attention"},
    "attention_potential": {"exchange": "attention_potential"},
    "none": {"exchange": "none"},
    "none-norc": {"exchange": "none", "reverse_channel": False},
}
SMALL = {  # unequal widths, so that a swapped axis cannot pass
    "context": 200,
    "width": 16,
    "decays": [0.5, 0.9, 0.99],
    "channel_key_width": 5,
    "wells": 3,
    "well_rank": 2,
    "exact_modes": 4,
    "sources": 4,
    "router_hidden": 7,
    "pair_heads": 2,
    "type_width": 3,
    "angle_width": 5,
    "pair_hidden": 6,
    "exchange_heads": 2,
    "exchange_head_width": 9,
    "registers": 5,
    "register_key_width": 6,
    "destruction_hidden": 7,
}


@torch.no_grad()
def stirred(dtype=torch.float64, **settings):
    """A model in which every term is large enough for a mistake in it to show."""
    torch.manual_seed(0)
    model = Fock(30, **SMALL | settings)
    model.init_from_counts(torch.arange(30) ** 2)
    model.open_paths()
    for name, weight in model.named_parameters():
        weight += torch.randn_like(weight) * (0.05 if name.startswith("wells") else 0.2)
    model.pairs.scale += 3
    return model.to(dtype)


def tokens(windows, length):
    return torch.randint(30, (windows, length), generator=torch.Generator().manual_seed(0))
