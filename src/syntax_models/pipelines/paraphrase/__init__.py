"""`pipeline("paraphrase")`: rewrite raw text in another syntax, with any kind of paraphraser."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from syntax_models.errors import InputError
from syntax_models.models.common.sentences.modeling import VariationalModel
from syntax_models.pipelines.base import BatchPipeline, is_many
from syntax_models.pipelines.batches import map_by_length
from syntax_models.pipelines.paraphrase.bag import BagParaphraser
from syntax_models.pipelines.paraphrase.base import Paraphraser, Result, read_patterns
from syntax_models.pipelines.paraphrase.pretrained import PretrainedParaphraser
from syntax_models.pipelines.paraphrase.treebank import TreebankParaphraser


def paraphraser_for(model: Any, tokenizer: Any) -> Paraphraser[Any]:
    """The one place where the kind is chosen. A language model's can only `sample`."""
    if getattr(tokenizer, "syntax_names", None):
        return PretrainedParaphraser(model, tokenizer)
    kind = BagParaphraser if getattr(model.config, "bag", False) else TreebankParaphraser
    return kind(model, tokenizer)


def check_paraphraser(model: Any) -> None:
    if not isinstance(model, VariationalModel):
        raise InputError(
            f"a {model.config.model_type} model has no latent to rewrite a sentence from; "
            "train one with the recipe sivae/paraphrase"
        )


class NoBareModel:
    """What `AutoModel` finds, and so `pipeline("feature-extraction")`, which splits no raw text."""

    @classmethod
    def from_pretrained(cls, *_: Any, **__: Any) -> None:
        raise InputError(
            'for latents, call pipeline("paraphrase", model=...).encode(texts); for the model '
            "itself, use AutoModelForSeq2SeqLM"
        )

    _from_config = from_pretrained


class ParaphrasePipeline(BatchPipeline):
    """Rewrites sentences with SIVAE, or with the plain VAE, which takes no template."""

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        check_paraphraser(model)
        super().__init__(model, *args, **kwargs)

    def __call__(  # type: ignore[override]
        self,
        inputs: str | Iterable[str],
        template: str | Iterable[str] | None = None,
        *,
        batch_size: int | None = None,
        **generation: Any,
    ) -> Any:
        """Up to `num_return_sequences` distinct `{"generated_text", "template", "score"}`.

        `template` is a name such as "passive", a template, a full tree, an example sentence or
        "auto"; without it the model picks the syntax. What the regular expressions `keep` match
        comes out as it is.
        With several, each sentence gets the results of each in turn, best first.
        One that does not suit the sentence gives a warning, and a result marked `doubtful` or none.
        One string gives a list of results, a list gives a list of such lists, and a generator gives
        a generator of them. Other keywords go to the model's `generate`.
        """
        generation = {**self._forward_params, **generation}
        default = generation.pop("template", None)
        paraphraser = paraphraser_for(self.model, self.tokenizer)
        call = {
            "paraphraser": paraphraser,
            "templates": paraphraser.read_templates(default if template is None else template),
            "keep": read_patterns(generation.pop("keep", None)),
            "batch_size": self._size(batch_size),
            "generation": generation,
        }
        numbered = enumerate(inputs if is_many(inputs) else [inputs], 1)
        if isinstance(inputs, Iterator):
            return self._stream(numbered, call)
        results = self.run_single(numbered, call, call, {})
        paraphraser.notes.warn()
        return results[0] if isinstance(inputs, str) else results

    def templates(self, top: int | None = None) -> list[dict[str, Any]]:
        """`{"template", "count", "share"}` for the training data's templates, commonest first."""
        return paraphraser_for(self.model, self.tokenizer).templates(top)

    def sample(self, count: int = 1, **generation: Any) -> list[Result]:
        """Sentences drawn from the prior."""
        return paraphraser_for(self.model, self.tokenizer).sample(count, generation)

    def interpolate(
        self,
        first: str,
        second: str,
        steps: int = 5,
        template: str | None = None,
        **generation: Any,
    ) -> list[Result]:
        """`steps` results on the way from one sentence's latent to the other's, ends included."""
        paraphraser = paraphraser_for(self.model, self.tokenizer)
        return paraphraser.interpolate((first, second), steps, template, generation)

    def encode(self, texts: str | Iterable[str], *, batch_size: int | None = None) -> np.ndarray:
        """Posterior means of the latent: a row for each sentence, or a vector for one string."""
        paraphraser = paraphraser_for(self.model, self.tokenizer)
        numbered = enumerate(texts if is_many(texts) else [texts], 1)
        sources = [
            paraphraser.requests(text, [None], f"input {n}")[0].source for n, text in numbered
        ]
        rows = map_by_length(paraphraser.latents, sources, len, self._size(batch_size))
        paraphraser.notes.warn()
        means = np.array(rows, np.float32).reshape(len(rows), self.model.config.latent_size)
        return means[0] if isinstance(texts, str) else means

    def preprocess(self, input_: Iterable[tuple[int, str]], **call: Any) -> Any:
        paraphraser, templates = call["paraphraser"], call["templates"]
        keep = call["keep"]
        return [paraphraser.requests(text, templates, f"input {n}", keep) for n, text in input_]

    def _forward(self, input_tensors: Any, **call: Any) -> Any:
        return call["paraphraser"].paraphrase(input_tensors, call["batch_size"], call["generation"])

    def postprocess(self, model_outputs: Any, **_: Any) -> list[list[Result]]:
        return model_outputs  # A paraphraser has to decode its outputs to check them.

    def _stream(self, numbered: Iterator[tuple[int, Any]], call: dict[str, Any]) -> Iterator[Any]:
        while batch := list(islice(numbered, call["batch_size"])):
            yield from self.run_single(batch, call, call, {})
        call["paraphraser"].notes.warn()
