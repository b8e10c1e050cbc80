"""The one training loop. It has no branch on the kind of model or data."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from statistics import fmean
from typing import Any

from syntax_models.errors import InputError
from syntax_models.training.batches import BatchPlan, process_share, seed_step, shortest_first
from syntax_models.training.memory import check_fits
from syntax_models.training.recipe import Recipe
from syntax_models.training.runs import CHECKPOINT, RunFolder, checkpoints
from syntax_models.training.runs.processes import Processes
from syntax_models.training.runs.resources import CostMeter
from syntax_models.training.runs.results import describe_metrics
from syntax_models.training.runs.tracking import Tracker
from syntax_models.training.start import Start
from syntax_models.training.step import TrainingStep, learning_rate_at
from syntax_models.training.tasks import Metrics, Task

MAX_SKIPPED_IN_A_ROW = 20
# So many examples can take minutes to encode, which would look like a hang.
MANY_EXAMPLES = 20_000


class TrainingLoop:
    """Builds a model for the training examples, and trains it as the recipe says."""

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        train: Sequence[Any],
        validation: Sequence[Any],
        folder: RunFolder,
        processes: Processes,
        start: Start | None = None,
    ) -> None:
        self._task, self._recipe, self._validation = task, recipe, validation
        self._folder, self._processes = folder, processes
        self._tracker = Tracker(recipe, folder, processes.is_main_process)

        self._start = start
        if len(train) > MANY_EXAMPLES:
            processes.say(f"Preparing {len(train):,} training examples.")
        if start is None:
            self.tokenizer = task.build_tokenizer(train, recipe)
            self._encoded = task.encode(self.tokenizer, train)
        else:
            self.tokenizer, self._encoded = start.tokenizer, start.prepare(task, recipe, train)
        self.state = checkpoints.TrainingState()
        # Only validation data can choose among attempts.
        self._attempts = recipe.attempts if validation else 1
        self.plan = self._build_plan()
        self.model = self._build_model()
        self._step = TrainingStep(self.model, recipe, processes)
        self._best: checkpoints.Weights = {}

    def describe_length(self) -> str:
        """With the number that the progress bar counts to, which is one attempt's."""
        steps, most = self.plan.total_steps, self._recipe.max_steps or math.inf
        if self._attempts == 1 or most <= steps:
            return f"up to {steps:,} steps"
        limit = f" or {most:,} steps" if most < steps * self._attempts else ""
        return f"up to {steps:,} steps an attempt, and at most {self._attempts} attempts{limit}"

    @property
    def examples_seen(self) -> int:
        return self.state.examples_before_attempt + self.plan.examples_seen(self._attempt_step)

    @property
    def kept_step(self) -> int:
        """The step whose weights the finished model has."""
        return self.state.best_step if self._best and self.state.best_step else self.state.step

    def resume(self) -> None:
        path = self._folder.path / CHECKPOINT
        self._best, self.state = checkpoints.load_checkpoint(path, self.model, self._step.optimizer)
        self.plan = self._build_plan()
        self._processes.on_main(self._folder.rewind_log, self.state.log_bytes)
        self._processes.say(f"Resuming from step {self.state.step}")

    def run(self) -> None:
        """Train to the end, and leave the model with the weights that the recipe keeps."""
        recipe, state = self._recipe, self.state
        if self._attempts < recipe.attempts:
            self._processes.say("With no validation data to compare attempts, one is made.")
        validate_every = recipe.validate_every or self.plan.steps_per_epoch
        meter, loss = CostMeter(), ""
        with (
            self._processes.deferred_stop() as asked_to_stop,
            self._tracker.running(),
            self._processes.bar("Training") as update,
        ):
            while not self._done():
                if self._attempt_ended():
                    self._start_next_attempt()
                self._take_step()
                due = self._attempt_step % validate_every == 0
                if self._validation and (due or self._attempt_ended()):
                    self._validate()
                due = state.step % recipe.log_every == 0
                if (due or self._attempt_ended()) and state.recent_losses:
                    loss = f", loss {self._log_losses():.3f}"
                done, total = self._attempt_step, self.plan.total_steps
                attempt = f"attempt {state.attempt + 1}, " if state.attempt else ""
                update(done / total, f"{attempt}step {done:,} of {total:,}{loss}")
                stop = asked_to_stop()
                # The last step is saved too, so that a kill during evaluation loses no training.
                if state.step % recipe.checkpoint_every == 0 or self._done() or stop:
                    meter.charge(state)
                    self._processes.on_main(self._save_checkpoint)
                    if stop or not self._done():
                        self._processes.on_main(self._tracker.draw, bool(stop))
                if stop:
                    self._processes.say(f"Stopped at step {state.step}; the same command resumes.")
                    raise stop
        self._processes.on_main(lambda: self._tracker.draw(final=True))
        if self._attempt_step < self.plan.total_steps:
            self._processes.say(
                f"Stopped early at step {state.step:,}: no gain in {recipe.patience} validations."
            )
        if self._best:
            self.model.load_state_dict(self._best)
        self.model.eval()

    @property
    def _attempt_step(self) -> int:
        return self.state.step - self.state.steps_before_attempt

    def _attempt_ended(self) -> bool:
        out_of_patience = self.state.validations_since_best >= (self._recipe.patience or math.inf)
        return self._attempt_step >= self.plan.total_steps or out_of_patience

    def _done(self) -> bool:
        state = self.state
        last = state.attempt + 1 == self._attempts or state.step == self._recipe.max_steps
        return self._attempt_ended() and (last or state.good_enough)

    def _build_plan(self) -> BatchPlan:
        recipe, attempt = self._recipe, self.state.attempt
        if recipe.max_steps is not None:
            recipe = replace(recipe, max_steps=recipe.max_steps - self.state.steps_before_attempt)
        shortest = shortest_first(self._encoded, recipe.seed, attempt) if recipe.short_first else []
        return BatchPlan(list(map(self._task.length, self._encoded)), recipe, attempt, shortest)

    def _build_model(self) -> Any:
        seed_step(self._recipe.seed, 0, self.state.attempt)
        if self._start is None:
            config = self._task.build_config(self.tokenizer, self._recipe)
            check_fits(self._task.model_class, config)
            model = self._task.model_class(config)
            model.observe_training_data(self._encoded)
        else:
            model = self._start.build_model()
        for name, value in self._recipe.generation.items():
            setattr(model.generation_config, name, value)
        return model

    def _start_next_attempt(self) -> None:
        state = self.state
        state.examples_before_attempt, state.steps_before_attempt = self.examples_seen, state.step
        state.attempt += 1
        state.attempt_best_rank, state.validations_since_best, state.skipped_in_a_row = None, 0, 0
        self.plan = self._build_plan()
        # In place, since the optimiser and the other processes hold these very parameters.
        self.model.load_state_dict(self._build_model().state_dict())
        self._step.optimizer.state.clear()
        origin = "fresh weights" if self._start is None else self._start.name
        self._processes.say(f"Attempt {state.attempt + 1} of {self._attempts}, from {origin}.")

    def _take_step(self) -> None:
        state, processes = self.state, self._processes
        self.model.set_training_progress(self._attempt_step / self.plan.total_steps)
        state.step += 1
        seed_step(self._recipe.seed, state.step)
        whole = self.plan.batch(self._attempt_step)
        indices, share = process_share(whole, processes.process_index, processes.num_processes)
        batch = self._task.collate([self._encoded[index] for index in indices])
        with self._start.slowing_old_weights(self.model) if self._start else nullcontext():
            result = self._step(batch, self._learning_rate(), share)

        if result.underivable and not state.underivable:
            self._processes.say(
                f"Step {state.step:,}: the model cannot derive some training examples, and learns "
                "nothing from them. They are counted as `underivable` in the log."
            )
        state.underivable += result.underivable
        if result.applied:
            state.recent_losses.append(result.loss)
            state.skipped_in_a_row = 0
            return
        state.skipped_steps += 1
        state.skipped_in_a_row += 1
        if state.skipped_in_a_row >= min(MAX_SKIPPED_IN_A_ROW, self.plan.total_steps):
            raise self._diverged(f"{state.skipped_in_a_row} steps in a row were not finite")

    def _diverged(self, sign: str) -> InputError:
        step = self.state.step
        return InputError(f"training diverged by step {step:,}: {sign}; lower learning_rate")

    def _validate(self) -> None:
        self.model.eval()
        metrics = self._processes.on_main(
            self._task.validate, self.model, self.tokenizer, self._validation, self._recipe
        )
        self.model.train()
        state, recipe, rank = self.state, self._recipe, self._rank(metrics)
        if state.attempt_best_rank is None or rank < state.attempt_best_rank:
            state.attempt_best_rank, state.validations_since_best = rank, 0
        else:
            state.validations_since_best += 1
        if recipe.good_enough is not None:
            bar = self._rank(metrics | {recipe.validation_metric: recipe.good_enough})
            state.good_enough = rank <= bar and not metrics.get("underivable")
        # With `keep: last`, the attempts compete by their last weights.
        several = self._attempts > 1
        competes = recipe.keep == "best" or not several or self._attempt_ended()
        improved = competes and (state.best_rank is None or rank < state.best_rank)
        if improved:
            state.best_step, state.best_rank = state.step, rank
            if recipe.keep == "best" or several:
                self._best = checkpoints.copy_weights(self.model)
        self._log("validation", metrics=metrics, best=improved)
        self._processes.say(
            f"Step {state.step:,}: validation {describe_metrics(metrics)}"
            + (" (best)" if improved else "")
        )

    def _rank(self, metrics: Metrics) -> list[float]:
        # NaN compares false with everything, so an early one would stay the best for ever.
        return [math.inf if math.isnan(x) else x for x in self._task.rank(metrics, self._recipe)]

    def _log_losses(self) -> float:
        loss = fmean(self.state.recent_losses)
        self.state.recent_losses.clear()
        self._log(
            "train",
            loss=loss,
            learning_rate=self._learning_rate(),
            underivable=self.state.underivable,
            skipped_steps=self.state.skipped_steps,
        )
        return loss

    def _log(self, event: str, **values: Any) -> None:
        record = {
            "event": event,
            "step": self.state.step,
            "attempt": self.state.attempt + 1,
            "epoch": round(self.plan.epoch(self._attempt_step), 4),
            "examples_seen": self.examples_seen,
            **values,
        }
        self.state.log_bytes = self._processes.on_main(self._tracker.log, record)

    def _learning_rate(self) -> float:
        return learning_rate_at(self._recipe, self._attempt_step, self.plan.total_steps)

    def _save_checkpoint(self) -> None:
        # A finite gradient can still make a weight overflow.
        if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            raise self._diverged("a weight overflowed")
        with self._folder.writing() as staging:
            path, optimizer = staging / CHECKPOINT, self._step.optimizer
            checkpoints.save_checkpoint(path, self.model, optimizer, self._best, self.state)
