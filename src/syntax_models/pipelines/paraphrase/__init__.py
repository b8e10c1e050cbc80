"""`pipeline("paraphrase")`: rewrite raw text in another syntax."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from syntax_models.errors import InputError
from syntax_models.pipelines.base import BatchPipeline, is_many
from syntax_models.pipelines.paraphrase import batches
from syntax_models.pipelines.paraphrase.syntax import known_templates
from syntax_models.pipelines.paraphrase.text import Request, RequestReader, Result

Syntaxes = Sequence[Sequence[str] | None]


class ParaphrasePipeline(BatchPipeline):
    """Rewrites sentences with SIVAE, or with the plain VAE, which takes no template."""

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        batches.check_paraphraser(model)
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

        `template` is a template, a full tree, an example sentence or "auto"; without it the model
        picks the syntax. With several, each sentence gets the results of each in turn, best first.
        One that does not suit the sentence gives a warning, and a result marked `doubtful` or none.
        One string gives a list of results, a list gives a list of such lists, and a generator gives
        a generator of them. Other keywords go to the model's `generate`.
        """
        settings = {**self._forward_params, **generation}
        default = settings.pop("template", None)
        reader = RequestReader(self.model, self.tokenizer)
        syntaxes = _read_templates(reader, default if template is None else template)
        size = self._size(batch_size)
        texts = enumerate(inputs if is_many(inputs) else [inputs], 1)
        named = ((text, f"input {number}") for number, text in texts)
        sentences = (Request(reader.words(text, name), origin=name) for text, name in named)
        if isinstance(inputs, Iterator):
            return self._stream(reader, sentences, syntaxes, size, settings)
        results = self._rewrite(reader, list(sentences), syntaxes, size, settings)
        reader.warn()
        return results[0] if isinstance(inputs, str) else results

    def templates(self, top: int | None = None) -> list[dict[str, Any]]:
        """`{"template", "count", "share"}` for the training data's templates, commonest first."""
        return known_templates(self.tokenizer, top)

    def sample(self, count: int = 1, **generation: Any) -> list[Result]:
        """Sentences drawn from the prior."""
        return batches.sample_sentences(self.model, self.tokenizer, count, **generation)

    def interpolate(
        self,
        first: str,
        second: str,
        steps: int = 5,
        template: str | None = None,
        **generation: Any,
    ) -> list[Result]:
        """`steps` results on the way from one sentence's latent to the other's, ends included."""
        return batches.interpolate_sentences(
            self.model, self.tokenizer, (first, second), steps, template, **generation
        )

    def preprocess(self, input_: Sequence[Request], **_: Any) -> dict[str, Any]:
        return {"batch": batches.encode(self.model, self.tokenizer, input_), "requests": input_}

    def _forward(self, input_tensors: dict[str, Any], **generation: Any) -> Any:
        generated = batches.generate(self.model, input_tensors["batch"], generation)
        return {"generated": generated, "requests": input_tensors["requests"]}

    def postprocess(self, model_outputs: Any, **_: Any) -> list[list[Result]]:
        return batches.best_distinct(self.model, self.tokenizer, **model_outputs)

    def _rewrite(
        self,
        reader: RequestReader,
        sentences: list[Request],
        syntaxes: Syntaxes,
        size: int,
        settings: dict[str, Any],
    ) -> list[list[Result]]:
        groups = [[replace(each, syntax=syntax) for syntax in syntaxes] for each in sentences]

        def rewrite(batch: Sequence[Request], given: Mapping[str, Any]) -> list[list[Result]]:
            return self.run_single(batch, {}, given, {})

        run = batches.choosing_runner(self.model, self.tokenizer, rewrite, settings)
        return batches.paraphrase_groups(run, groups, size, reader)

    def _stream(
        self,
        reader: RequestReader,
        sentences: Iterator[Request],
        syntaxes: Syntaxes,
        size: int,
        settings: dict[str, Any],
    ) -> Iterator[list[Result]]:
        while batch := list(islice(sentences, size)):
            yield from self._rewrite(reader, batch, syntaxes, size, settings)
        reader.warn()


def _read_templates(reader: RequestReader, template: Any) -> Syntaxes:
    if template is None:
        return [None]
    syntaxes = [reader.syntax(text) for text in (template if is_many(template) else [template])]
    if not syntaxes:
        raise InputError("the list of templates is empty")
    return list(dict.fromkeys(syntaxes))
