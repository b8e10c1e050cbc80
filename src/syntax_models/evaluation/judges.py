"""Pretrained models that judge paraphrases. Nothing that generates or reranks may import them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from syntax_models.errors import InputError
from syntax_models.evaluation import FLUENCY_JUDGE, SIMILARITY_JUDGE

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

    def _batches(
        self, texts: Sequence[Sequence[int]]
    ) -> Iterator[tuple[list[int], Int[Tensor, "batch length"], Int[Tensor, "batch length"]]]:
        """Places, ids and mask, longest first. Ids past the judge's own limit are left out."""
        order = sorted(range(len(texts)), key=lambda place: -len(texts[place]))
        while order:
            size = max(1, _BATCH_TOKENS // len(texts[order[0]]))
            places, order = order[:size], order[size:]
            rows = [torch.tensor(texts[place][: self.limit]) for place in places]
            ids = pad_sequence(rows, batch_first=True, padding_value=-1)
            yield places, ids.clamp(min=0), (ids >= 0).long()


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
        for places, ids, mask in self._batches(encoded):
            logits = self.model(input_ids=ids, attention_mask=mask).logits[:, :-1].float()
            loss = functional.cross_entropy(
                logits.flatten(0, 1), ids[:, 1:].flatten(), reduction="none"
            )
            losses[places] = (loss.view(len(ids), -1) * mask[:, 1:]).sum(1) / mask[:, 1:].sum(1)
        return losses.exp().tolist()


class SimilarityJudge(_Judge):
    auto_class = AutoModel
    default = SIMILARITY_JUDGE

    def similarities(self, first: Sequence[str], second: Sequence[str]) -> list[float]:
        """The cosine between the mean-pooled last layers of each two texts."""
        return functional.cosine_similarity(self._embed(first), self._embed(second)).tolist()

    @torch.inference_mode()
    def _embed(self, texts: Sequence[str]) -> Float[Tensor, "texts hidden"]:
        vectors = torch.empty(len(texts), self.model.config.hidden_size)
        for places, ids, mask in self._batches([self.tokenizer.encode(text) for text in texts]):
            states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state.float()
            vectors[places] = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return vectors
