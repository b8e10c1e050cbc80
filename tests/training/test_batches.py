import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntax_models.errors import InputError
from syntax_models.training.batches import BatchPlan, process_share
from syntax_models.training.recipe import Recipe


def all_batches(plan):
    return [plan.batch(step) for step in range(1, plan.total_steps + 1)]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 130), st.integers(1, 9), st.integers(1, 300), st.booleans())
def test_epochs_hold_each_example_once_and_counts_are_exact(size, batch_size, budget, grouped):
    recipe = Recipe(batch_size=batch_size, max_examples=budget, group_by_length=grouped)
    lengths = np.random.default_rng(0).integers(1, 20, size)
    plan, seen = BatchPlan(lengths, recipe), []
    for step, batch in enumerate(all_batches(plan), start=1):
        seen += batch
        assert 1 <= len(batch) <= batch_size
        assert plan.examples_seen(step) == len(seen)
    assert len(seen) == budget
    for start in range(0, budget, size):
        epoch = seen[start : start + size]
        assert len(set(epoch)) == len(epoch)
    assert BatchPlan(lengths, recipe).batch(plan.total_steps) == batch


def test_order_changes_with_seed_and_epoch():
    first, second = all_batches(BatchPlan([1] * 20, Recipe(batch_size=20, epochs=2)))
    assert first != second
    assert first != BatchPlan([1] * 20, Recipe(batch_size=20, epochs=2, seed=2)).batch(1)


def test_grouping_removes_padding_but_not_the_shuffle():
    lengths = np.random.default_rng(0).integers(1, 50, 2000)
    plan = BatchPlan(lengths, Recipe(epochs=1, group_by_length=True))
    widths = [lengths[batch].max() for batch in all_batches(plan)]
    assert 16 * sum(widths) < 1.05 * lengths.sum()
    assert widths[:20] != sorted(widths[:20])


def test_the_first_limit_ends_the_run():
    limits = {"epochs": 3, "max_steps": 7, "max_examples": 100}
    for change, steps in ({}, 7), ({"epochs": 2}, 6), ({"max_examples": 14}, 4):
        assert BatchPlan([1] * 10, Recipe(batch_size=4, **limits | change)).total_steps == steps
    with pytest.raises(InputError, match="never ends"):
        BatchPlan([1], Recipe())


def test_shares_of_a_batch():
    assert [process_share([7, 8, 9], i, 2) for i in (0, 1)] == [([7, 9], 2 / 3), ([8], 1 / 3)]
    assert [process_share([7], i, 2) for i in (0, 1)] == [([7], 1), ([7], 0)]
