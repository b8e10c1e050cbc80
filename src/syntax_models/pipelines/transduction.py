"""`pipeline("transduction")`: generate, score and align with a model of pairs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import torch

from syntax_models.data.units import Side
from syntax_models.errors import InputError
from syntax_models.models.common.sentences.modeling import SentenceModel
from syntax_models.models.qcfg.target_grammar import Derivation
from syntax_models.pipelines import batches
from syntax_models.pipelines.base import BatchPipeline, UnknownWords, is_many
from syntax_models.pipelines.batches import Result, encode, on_device
from syntax_models.pipelines.confidence import Calibration
from syntax_models.trees.alignment import RULE, Alignment
from syntax_models.trees.spans import Node, SpanTree
from syntax_models.validation import Probability, checked

Text = str | Mapping[str, Any]
Texts = Text | Iterable[Text]


class TransductionPipeline(BatchPipeline):
    """Turns source sentences into target sentences."""

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(model, SentenceModel):
            raise InputError(
                f"a {model.config.model_type} model is not trained on pairs; "
                'a VAE takes the task "paraphrase"'
            )
        super().__init__(model, *args, **kwargs)

    def __call__(  # type: ignore[override]
        self, inputs: Texts, *, batch_size: int | None = None, **generation: Any
    ) -> Any:
        """Up to `num_return_sequences` distinct `{"generated_text", "score", "confidence"}`.

        One string gives a list of results, best first, and empty if the model finds none that has
        `min_confidence`. A list, tuple or data set column gives a list of such lists, and a
        generator gives a generator of them. Other keywords go to the model's `generate`. Here and
        in `score` and `align`, a source may be a dictionary: `source`, and any of `emphasis`,
        `tree` and `features`.
        """
        size = self._size(batch_size)
        if isinstance(inputs, Iterator):
            return self._stream(inputs, size, generation)
        sources = self._read(inputs, "source")
        self._warn((source, "") for source in sources)
        results = self._generate(sources, size, generation)
        return results[0] if isinstance(inputs, str | Mapping) else results

    def score(self, source: Texts, target: Texts, *, batch_size: int | None = None) -> Any:
        """log p(target | source), or `-inf` if impossible: a float for strings, else a list.

        One source may be scored against a list of targets. The paper's grammar uses its best tree.
        """
        pairs = self._read_pairs(source, target)
        self._warn(pairs)
        score = partial(batches.score_batch, self.model, self.tokenizer)
        scores = batches.map_by_length(
            score, pairs, batches.target_length(self.tokenizer), self._size(batch_size)
        )
        return scores[0] if isinstance(target, str) else scores

    def align(
        self,
        source: Texts,
        target: Texts | None = None,
        *,
        batch_size: int | None = None,
        **generation: Any,
    ) -> Any:
        """Both trees and their links, for `target` or else for the model's best output.

        One pair gives an `Alignment`, or an `InputError` if the grammar cannot derive it. Lists
        give a list, with None for each such pair.
        """
        if not hasattr(self.model, "align"):
            raise InputError(f"a {self.model.config.model_type} model has no trees to align")
        size = self._size(batch_size)
        if target is None:
            sources = self._read(source, "source")
            self._warn((text, "") for text in sources)
            outputs = map(batches.best_text, self._generate(sources, size, generation))
            pairs = list(zip(sources, outputs, strict=True))
        elif generation:
            raise InputError(f"{', '.join(generation)} has no effect when the target is given")
        else:
            pairs = self._read_pairs(source, target)
            self._warn(pairs)
        align = partial(align_batch, self.model, self.tokenizer)
        alignments = batches.map_by_length(
            align, pairs, batches.target_length(self.tokenizer), size
        )
        if isinstance(source if target is None else target, str | Mapping):
            return _require(alignments[0], *pairs[0], generated=target is None)
        return alignments

    def preprocess(self, input_: Sequence[str], **_: Any) -> dict[str, Any]:
        return {"batch": batches.encode(self.tokenizer, input_), "sources": input_}

    def _forward(self, input_tensors: dict[str, Any], **generation: Any) -> Any:
        model: Any = self.model
        output = model.generate(
            **input_tensors["batch"], **generation, return_dict_in_generate=True
        )
        return {"generated": dict(output), "sources": input_tensors["sources"]}

    def postprocess(self, model_outputs: Any, **_: Any) -> list[list[Result]]:
        return batches.decode(
            self.tokenizer, **model_outputs, calibration=Calibration.of(self.model)
        )

    def _generate(
        self, sources: list[str], batch_size: int, generation: dict[str, Any]
    ) -> list[list[Result]]:
        settings = {**self._forward_params, **generation}
        tokenizer: Any = self.tokenizer
        least = checked("min_confidence", settings.pop("min_confidence", 0.0), Probability)
        found = batches.map_by_length(
            lambda batch: self.run_single(batch, {}, settings, {}),
            sources,
            tokenizer.units.source.count,
            batch_size,
        )
        return [batches.confident(results, least) for results in found]

    def _stream(
        self, inputs: Iterator[Any], batch_size: int, generation: dict[str, Any]
    ) -> Iterator[list[Result]]:
        done = 0
        while sources := self._read(list(islice(inputs, batch_size)), "source", offset=done):
            self._warn((source, "") for source in sources)
            yield from self._generate(sources, batch_size, generation)
            done += len(sources)

    def _read(self, texts: Any, side: Side, offset: int = 0) -> list[str]:
        items = list(texts) if is_many(texts) else [texts]
        tokenizer: Any = self.tokenizer
        for place, text in enumerate(items):
            origin = f"input {offset + place + 1}"
            if side == "source":
                items[place] = tokenizer.read_source(text, origin)
            elif not isinstance(text, str):
                raise InputError(f"{origin}: a target is a string, not {type(text).__name__}")
            batches.check_length(self.model, tokenizer, items[place], side, origin)
        return items

    def _read_pairs(self, source: Texts, target: Texts) -> list[tuple[str, str]]:
        sources, targets = self._read(source, "source"), self._read(target, "target")
        if isinstance(source, str | Mapping):
            sources *= len(targets)
        elif isinstance(target, str):
            raise InputError("a list of sources needs a list of targets")
        if len(sources) != len(targets):
            raise InputError(f"there are {len(sources)} sources but {len(targets)} targets")
        return list(zip(sources, targets, strict=True))

    def _warn(self, pairs: Iterable[tuple[str, str]]) -> None:
        unknown = UnknownWords(self.tokenizer)
        for source, target in pairs:
            unknown.add(source, target)
        unknown.warn()


def _require(
    alignment: Alignment | None, source: str, target: str, *, generated: bool
) -> Alignment:
    if alignment is not None:
        return alignment
    if generated and not target:
        raise InputError(f"the model finds no output for {source!r}")
    raise InputError(f"the grammar cannot derive {target!r} from {source!r}")


@torch.no_grad()
def align_batch(
    model: Any, tokenizer: Any, pairs: Sequence[tuple[str, str]]
) -> list[Alignment | None]:
    """The best derivation of each pair; None where there is none."""
    sources, targets = zip(*pairs, strict=True)
    derivations = model.align(**on_device(model, encode(tokenizer, sources, targets)))
    return [
        derivation
        and to_alignment(derivation, tokenizer.split(source), tokenizer.split(target, True))
        for derivation, (source, target) in zip(derivations, pairs, strict=True)
    ]


def to_alignment(
    derivation: Derivation, source_words: Sequence[str], target_words: Sequence[str]
) -> Alignment:
    """Source nodes are labelled by their index in pre-order, target nodes by kind and state."""
    spans = sorted(derivation.source, key=lambda span: (span[0], -span[1]))
    index_of = {span: index for index, span in enumerate(spans)}
    source_nodes = (Node(start, end, f"[{index}]") for (start, end), index in index_of.items())
    kinds = (RULE, "W") if derivation.induced else ("N{}", "P{}")
    target_nodes = (
        Node(part.start, part.end, kinds[part.preterminal].format(part.state))
        for part in derivation.target
    )
    return Alignment(
        source=SpanTree(tuple(source_words), tuple(source_nodes)),
        target=SpanTree(tuple(target_words), tuple(target_nodes)),
        links=tuple(index_of[derivation.source[part.node]] for part in derivation.target),
        copied=frozenset(index for index, part in enumerate(derivation.target) if part.copied),
    )
