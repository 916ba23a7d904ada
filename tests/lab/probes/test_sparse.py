import pytest
import torch
from sklearn.metrics import r2_score

from prespec.errors import BadInput
from prespec.lab.probes import sparse
from prespec.lab.probes.sparse import SparseSettings


def states(count=600, width=32):
    return torch.randn(count, width, generator=torch.Generator().manual_seed(0))


def test_training_matches_autograd_on_the_written_loss():
    x, settings = states(), SparseSettings(penalty=0.5, epochs=2)
    torch.manual_seed(3)
    encoder, decoder = torch.nn.Linear(32, 512), torch.nn.Linear(512, 32)
    parameters = [*encoder.parameters(), *decoder.parameters()]
    optimizer = torch.optim.Adam(parameters, 1e-3)
    for _ in range(2):
        for batch in x[torch.randperm(600)].split(256):
            f = encoder(batch).relu()
            optimizer.zero_grad()
            ((decoder(f) - batch).square().mean() + 0.5 * f.mean()).backward()
            optimizer.step()

    fitted = sparse.fit(x, settings, seed=3)
    for found, expected in zip(fitted.parameters(), parameters, strict=True):
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
        torch.testing.assert_close(found.grad, expected.grad, atol=1e-5, rtol=0)
    f, found = encoder(x).relu().detach(), sparse.measure(fitted, x)
    assert found.active == pytest.approx((f > 0).sum().item() / 600, rel=1e-3)
    assert found.variance_explained == pytest.approx(
        r2_score(x, decoder(f).detach(), multioutput="variance_weighted"), abs=1e-4
    )


def test_a_feature_is_alive_above_one_input_in_a_hundred():
    autoencoder = sparse.SparseAutoencoder(1, 4)
    autoencoder.encoder.weight.data.fill_(1)
    autoencoder.encoder.bias.data = -torch.tensor([300, 297, 296, 0.0])  # on 0, 3, 4 and 300
    found = sparse.measure(autoencoder, torch.arange(1.0, 301)[:, None])
    assert (found.features, found.alive, found.active) == (4, 2, 307 / 300)


def test_a_stronger_penalty_gives_fewer_active_features():
    x = states(width=4)
    weak, strong = (
        sparse.measure(
            sparse.fit(x, SparseSettings(expansion=64, lr=0.02, epochs=20, penalty=penalty)), x
        )
        for penalty in (0, 10)
    )
    assert weak.features == 256
    assert strong.active < weak.active / 2


def test_fitting_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    sparse.fit(states(8, 2), SparseSettings())
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("inputs", [states(1), states() * torch.nan, torch.zeros(2, 2, 2)])
def test_bad_inputs_are_refused(inputs):
    with pytest.raises(BadInput, match="at least 2 finite inputs"):
        sparse.fit(inputs, SparseSettings())
