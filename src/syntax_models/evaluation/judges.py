"""Pretrained models that judge paraphrases. Nothing that generates or reranks may import them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from syntax_models.errors import InputError
from syntax_models.evaluation import FLUENCY_JUDGE, SIMILARITY_JUDGE
from syntax_models.evaluation.sentences import sorted_batches

_BATCH_TOKENS = 512


class _Judge:
    auto_class: Any
    default: str

    def __init__(self, name: str | None = None) -> None:
        name = self.default if name is None else name
        options: dict[str, Any] = {
            "trust_remote_code": False,
            "local_files_only": Path(name).exists(),
        }
        try:
            self.model = self.auto_class.from_pretrained(name, use_safetensors=True, **options)
            self.tokenizer: Any = AutoTokenizer.from_pretrained(name, **options)
        except Exception as error:  # Each library has its own errors for a missing file.
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise InputError(f"{name}: cannot load this judge: {cause}") from error
        self.limit = self.model.config.max_position_embeddings

    def _batches(self, texts: Sequence[list[int]]) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
        """Ids past the judge's own limit are left out."""
        kept = (ids[: self.limit] for ids in texts)
        # The mask is given, since the padding id may be a word in a judge's vocabulary.
        rows = [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in kept]
        return sorted_batches(rows, self.model.device, _BATCH_TOKENS)


class FluencyJudge(_Judge):
    auto_class = AutoModelForCausalLM
    default = FLUENCY_JUDGE

    @torch.inference_mode()
    def perplexities(self, texts: Sequence[str]) -> list[float]:
        """exp of the mean loss over all of a text's tokens, which follow the start token."""
        start = self.tokenizer.bos_token_id
        start = self.tokenizer.eos_token_id if start is None else start
        encoded = [[start, *self.tokenizer.encode(t, add_special_tokens=False)] for t in texts]
        losses = torch.empty(len(texts))
        for places, batch in self._batches(encoded):
            logits = self.model(**batch).logits[:, :-1].float().flatten(0, 1)
            ids, mask = batch["input_ids"][:, 1:], batch["attention_mask"][:, 1:]
            loss = functional.cross_entropy(logits, ids.flatten(), reduction="none")
            losses[places] = (loss.view_as(ids) * mask).sum(1) / mask.sum(1)
        return losses.exp().tolist()


class SimilarityJudge(_Judge):
    auto_class = AutoModel
    default = SIMILARITY_JUDGE

    def similarities(self, first: Sequence[str], second: Sequence[str]) -> list[float]:
        """The cosine between the mean-pooled last layers of each two texts."""
        return functional.cosine_similarity(self.embed(first), self.embed(second)).tolist()

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Float[Tensor, "texts hidden"]:
        vectors = torch.empty(len(texts), self.model.config.hidden_size)
        for places, batch in self._batches([self.tokenizer.encode(text) for text in texts]):
            states, mask = self.model(**batch).last_hidden_state.float(), batch["attention_mask"]
            vectors[places] = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return vectors
