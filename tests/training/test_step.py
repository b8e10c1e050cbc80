import math

import pytest
import torch

from syntax_models.training.recipe import Recipe
from syntax_models.training.step import TrainingStep, learning_rate_at
from tests.charts.test_threads import needs_openmp
from tests.training.toy import ToyConfig, ToyModel

BATCH = {
    "input_ids": torch.tensor([[1, 2], [2, 3]]),
    "attention_mask": torch.ones(2, 2, dtype=torch.long),
    "labels": torch.tensor([[2, 3], [1, -100]]),
}


def build():
    torch.manual_seed(0)
    return ToyModel(ToyConfig(noise=0.0))


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_steps_equal_plain_torch(optimizer):
    settings = {"lr": 0.1, "weight_decay": 0.01}
    recipe = Recipe(optimizer=optimizer, betas=(0.75, 0.9), weight_decay=0.01, max_grad_norm=0.03)
    model, twin = build(), build()
    step = TrainingStep(model, recipe)
    plain = {
        "adam": torch.optim.Adam(twin.parameters(), betas=recipe.betas, **settings),
        "sgd": torch.optim.SGD(twin.parameters(), **settings),
    }[optimizer]
    for _ in range(4):
        result = step(BATCH, learning_rate=0.1)
        plain.zero_grad()
        loss = twin(**BATCH).loss
        loss.backward()
        for group in twin.clipping_groups():
            torch.nn.utils.clip_grad_norm_(group, 0.03)
        plain.step()
        assert (result.loss, result.underivable) == (pytest.approx(loss.item(), rel=1e-4), 1)
    torch.testing.assert_close(model.state_dict(), twin.state_dict())


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_bad_gradient_changes_nothing(bad):
    model, twin = build(), build()
    model.clipping_groups = list  # Parameters outside every group are checked too.
    step = TrainingStep(model, Recipe())
    hook = model.output.bias.register_hook(lambda gradient: gradient * bad)
    assert not step(BATCH).applied
    hook.remove()
    assert step(BATCH).applied and TrainingStep(twin, Recipe())(BATCH).applied
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), rtol=0, atol=0)


@needs_openmp
@pytest.mark.parametrize(("gradient", "moment"), [(1e-36, 1e-37), (1e-37, 0.0)])
def test_a_step_keeps_no_subnormal_moment(gradient, moment):
    model = build()
    step = TrainingStep(model, Recipe(betas=(0.9, 0.9)))
    model.output.bias.register_hook(lambda own: torch.full_like(own, gradient))
    step(BATCH)
    found = step.optimizer.state[model.output.bias]["exp_avg"][0].item()
    assert found == pytest.approx(moment, rel=1e-3, abs=0)


def test_mixed_precision_keeps_float32_weights():
    model, types = build(), []
    model.output.register_forward_hook(lambda _, __, output: types.append(output.dtype))
    assert TrainingStep(model, Recipe(mixed_precision="bf16"))(BATCH).applied
    assert (types, model.dtype) == ([torch.bfloat16], torch.float32)


def test_schedules():
    def rates(**settings):
        recipe = Recipe(learning_rate=4.0, **settings)
        return [learning_rate_at(recipe, step, 8) for step in range(1, 9)]

    assert rates() == [4] * 8
    assert rates(schedule="decay_second_half", warmup_steps=2) == [2, 4, 4, 4, 4, 3, 2, 1]
