import pytest
import torch

from syntax_models.models.qcfg import layers


@pytest.mark.parametrize("nodes", [2, layers.ONEDNN_SIZE])
def test_a_residual_network_is_the_plain_one_at_any_size(nodes):
    torch.manual_seed(0)
    network = layers.ResidualMLP(layers.ONEDNN_SIZE, 2)
    network.initialise()
    network.biases.data.normal_()
    parts = [torch.randn(rows, layers.ONEDNN_SIZE, requires_grad=True) for rows in (nodes, 3)]
    plain = network.first((parts[0][:, None] + parts[1]).flatten(0, 1))
    for (u, v), (c, d) in zip(network.weights.split(2), network.biases.split(2), strict=True):
        plain = plain + ((plain @ u + c).relu() @ v + d).relu()
    ours, weights = network.of_sums(parts), torch.randn_like(plain)
    weights[-3:] = 0  # As for a baseline tree's node.
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-4)
    inputs = [*parts, *network.parameters()]
    gradients = (torch.autograd.grad(each, inputs, weights) for each in (ours, plain))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)
