"""A pretrained encoder-decoder, such as T5, fine-tuned whole. Its folder needs no other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from transformers import AutoConfig, AutoModelForSeq2SeqLM, Cache

from syntax_models.errors import InputError
from syntax_models.models.baselines.configuration_seq2seq import PretrainedSeq2SeqConfig
from syntax_models.models.baselines.modeling_seq2seq import (
    BeamSearchModel,
    BeamSettings,
    Mask,
    Memory,
    Rows,
)
from syntax_models.models.common.hub import pretrained
from syntax_models.models.common.hub.pretrained import cache_name
from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentences import Ids, keep_only, with_end
from syntax_models.models.common.tokenization.vocabulary import EOS, FIRST_WORD, PAD, UNK
from syntax_models.validation import Beams, Count


@dataclass(frozen=True, kw_only=True)
class GreedySettings(BeamSettings):
    num_beams: Beams = 1
    max_length: Count = 256


def load_network(name: str, revision: str | None) -> Any:
    options: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32}
    network, report = pretrained.load(
        AutoModelForSeq2SeqLM, name, revision, output_loading_info=True, **options
    )
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"cannot load the pretrained model {name}: its weights lack {missing[0]}")
    return network


def describe_network(name: str) -> dict[str, Any]:
    """The fields of `PretrainedSeq2SeqConfig` that come from the pretrained model."""
    name, revision = pretrained.pin(name)
    network = load_network(name, revision)
    own = network.config
    if getattr(own, "decoder_start_token_id", None) is None:
        raise InputError(f"{name}: cannot be fine-tuned here: it has no decoder_start_token_id")
    left_out = ("_name_or_path", "dtype", "task_specific_params", "transformers_version")
    settings = {key: value for key, value in own.to_diff_dict().items() if key not in left_out}
    # T5's config says that they are tied even where, as in Flan-T5, the weights differ.
    tied = network.get_output_embeddings().weight is network.get_input_embeddings().weight
    return {
        "pretrained_revision": revision,
        "pretrained_config": settings | {"tie_word_embeddings": tied},
        "hidden_size": network.get_input_embeddings().embedding_dim,
        "layers": getattr(own, "num_hidden_layers", 1),
    }


class PretrainedSeq2SeqForConditionalGeneration(BeamSearchModel):
    """A new model's weights are random until `load_pretrained`, with which a run starts."""

    config: PretrainedSeq2SeqConfig
    generation_settings = GreedySettings
    one_beam_is_greedy = True
    _supports_sdpa = True

    def __init__(self, config: PretrainedSeq2SeqConfig) -> None:
        super().__init__(config)
        if config.pretrained_config is None or config.base_ids is None:
            raise InputError("this config lacks its network: train baselines/pairs-pretrained")
        self._base = config.base_ids
        own = AutoConfig.for_model(**config.pretrained_config)
        own.vocab_size = config.target_vocab_size - FIRST_WORD
        own.tie_word_embeddings = config.pretrained_config["tie_word_embeddings"]
        self._start = [own.decoder_start_token_id, *self._base["target"]]
        self._positions = getattr(own, "max_position_embeddings", torch.inf)
        self.network = AutoModelForSeq2SeqLM.from_config(own)
        self._cache = cache_name(type(self.network))
        self.post_init()
        self._keep_in_fp32_modules = set()  # As in the other models, `dtype` is every weight's.

    def get_input_embeddings(self) -> nn.Module:
        raise NotImplementedError(
            "this model has no table that its tokenizer's ids index: use "
            f"model.network.get_input_embeddings(), where an id's row is the id minus {FIRST_WORD}"
        )

    def fixed_vocabulary(self) -> str | None:
        return "it spells new words in pieces"

    def observe_training_data(self, examples: Sequence[Mapping[str, Any]]) -> None:
        self.load_pretrained()

    @torch.no_grad()
    def load_pretrained(self) -> None:
        name, known = self.config.pretrained_model, self._base["size"]
        loaded = load_network(name, self.config.pretrained_revision)
        loaded.config.tie_word_embeddings = self.network.config.tie_word_embeddings
        loaded.resize_token_embeddings(self.network.config.vocab_size, mean_resizing=False)
        # Added pieces start as far apart as the others. T5's embeddings are so large that rows
        # which started together, as the library's do, would hardly part in a short run.
        for layer in loaded.get_input_embeddings(), loaded.get_output_embeddings():
            spread, mean = torch.std_mean(layer.weight[:known], 0)
            layer.weight[known:] = mean + spread * torch.randn_like(layer.weight[known:])
        self.network.load_state_dict(loaded.state_dict())

    def forward(
        self, input_ids: Ids, attention_mask: Ids | None = None, labels: Ids | None = None
    ) -> LikelihoodOutput:
        """log p(target's pieces, then the end | source). An empty source or target scores -inf."""
        if labels is None:
            raise InputError("this model scores whole targets: pass labels, or call generate()")
        memory, empty = self._read(input_ids, attention_mask, None, None)
        written = labels > PAD
        wanted = with_end(keep_only(labels, written))
        pieces = self._base_ids(wanted)
        fed = torch.cat([self._starts(len(pieces)), pieces[:, :-1]], 1)
        self._check_positions("target", fed)
        logits = self._decode(fed, memory, None, False).logits[:, len(self._start) - 1 :]
        losses = cross_entropy(logits.float().flatten(0, 1), pieces.flatten(), reduction="none")
        scores = -losses.view_as(pieces).masked_fill(wanted == PAD, 0.0).sum(1)
        impossible = empty | ~written.any(1)
        return LikelihoodOutput(
            loss=-scores.masked_fill(impossible, 0.0).mean(),
            log_likelihood=scores.detach().masked_fill(impossible, -torch.inf),
        )

    @property
    def longest_output(self) -> float:
        return self._positions - len(self._start)

    def next_word(
        self, tokens: Rows, memory: Memory, past: Cache | None
    ) -> tuple[Float[Tensor, "rows ids"], Cache]:
        fed = self._starts(len(tokens)) if past is None else self._base_ids(tokens[:, None])
        output = self._decode(fed, memory, past, True)
        pieces = output.logits[:, -1].float().log_softmax(1)
        scores = pad(pieces, (FIRST_WORD, 0), value=-torch.inf)
        scores[:, EOS] = pieces[:, self._base["end"]]
        scores[:, FIRST_WORD:][:, self._base["reserved"]] = -torch.inf
        return scores, output[self._cache]

    def select_past(self, past: Cache, rows: Rows) -> Cache:
        past.reorder_cache(rows)  # type: ignore[arg-type]
        return past

    def _read(
        self, input_ids: Ids, mask: Ids | None, copy_ids: Ids | None, marks: Ids | None
    ) -> tuple[Memory, Bool[Tensor, " batch"]]:
        present = input_ids != PAD if mask is None else mask.bool()
        lengths, (before, after) = present.sum(1, keepdim=True), self._base["source"]
        ids = self._base_ids(pad(keep_only(input_ids, present), (len(before), len(after))))
        ids[:, : len(before)] = ids.new_tensor(before)
        for place, piece in enumerate(after, len(before)):
            ids.scatter_(1, lengths + place, piece)
        self._check_positions("source", ids)
        places = torch.arange(ids.shape[1], device=ids.device)
        seen: Mask = places < lengths + len(before) + len(after)
        states = self.network.get_encoder()(input_ids=ids, attention_mask=seen.long())[0]
        return Memory(states, seen, torch.zeros_like(ids)), lengths[:, 0] == 0

    def _decode(self, fed: Ids, memory: Memory, past: Cache | None, keep: bool) -> Any:
        return self.network(
            encoder_outputs=(memory.states,),
            attention_mask=memory.present.long(),
            decoder_input_ids=fed,
            use_cache=keep,
            **{self._cache: past},
        )

    def _base_ids(self, ids: Ids) -> Ids:
        """Padding becomes the end token too, and is masked wherever it stands."""
        pieces = (ids - FIRST_WORD).masked_fill(ids < FIRST_WORD, self._base["end"])
        return pieces.masked_fill(ids == UNK, self._base["unknown"])

    def _starts(self, rows: int) -> Int[Tensor, "rows start"]:
        return torch.tensor([self._start], device=self.device).expand(rows, -1)

    def _check_positions(self, side: str, ids: Ids) -> None:
        if ids.shape[1] > self._positions:
            raise InputError(
                f"a {side} has {ids.shape[1]:,} pieces, and {self.config.pretrained_model} "
                f"takes {self._positions:,}"
            )
