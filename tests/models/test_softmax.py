import pytest
import torch

from syntax_models.models.common.sentences.layers import OutputLayer


@pytest.mark.parametrize("shortlist", [None, 4, 20])
@pytest.mark.parametrize("scale", [1, 3000])  # The second makes most probabilities underflow.
def test_scores_and_gradients_equal_those_of_the_whole_distribution(shortlist, scale):
    torch.manual_seed(0)
    layer = OutputLayer(4, 40, shortlist).double()
    states = (scale * torch.randn(40, 4).double()).requires_grad_()
    targets, weights = torch.randperm(40), torch.randn(40).double()
    ours, plain = layer(states, targets), layer.log_probabilities(states)[range(40), targets]
    torch.testing.assert_close(ours, plain)
    inputs = [states, *layer.parameters()]
    torch.testing.assert_close(*(torch.autograd.grad(x, inputs, weights) for x in (ours, plain)))
