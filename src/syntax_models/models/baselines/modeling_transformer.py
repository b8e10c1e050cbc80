"""A Transformer (Vaswani et al., 2017), made of the library's Pegasus encoder and decoder.

Those are the plain pre-norm layers with sinusoidal positions. No pretrained weights are used.
"""

from torch import nn
from transformers import Cache, PegasusConfig
from transformers.models.pegasus.modeling_pegasus import PegasusDecoder, PegasusEncoder

from syntax_models.models.baselines.configuration_seq2seq import TransformerSeq2SeqConfig
from syntax_models.models.baselines.modeling_seq2seq import (
    Mask,
    Memory,
    Rows,
    Seq2SeqModel,
    States,
)
from syntax_models.models.common.hub.pretrained import cache_name
from syntax_models.models.common.sentences import Ids
from syntax_models.models.common.tokenization.vocabulary import PAD

FEED_FORWARD_RATIO = 4
_CACHE = cache_name(PegasusDecoder)


class TransformerSeq2SeqForConditionalGeneration(Seq2SeqModel):
    config: TransformerSeq2SeqConfig
    _supports_sdpa = True

    def __init__(self, config: TransformerSeq2SeqConfig) -> None:
        super().__init__(config)
        self.encoder = PegasusEncoder(
            _half(config, config.source_vocab_size, config.max_source_length)
        )
        self.decoder = PegasusDecoder(
            _half(config, config.target_vocab_size, config.max_target_length + 1)
        )
        self.post_init()

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.embed_tokens

    def embed_source(self, input_ids: Ids) -> States:
        return self.encoder.embed_tokens(input_ids) * self.encoder.embed_scale

    def encode(self, embedded: States, present: Mask) -> States:
        return self.encoder(inputs_embeds=embedded, attention_mask=present).last_hidden_state

    def decode(
        self, tokens: Ids, memory: Memory, past: Cache | None, keep: bool
    ) -> tuple[States, Cache | None]:
        output = self.decoder(
            input_ids=tokens,
            encoder_hidden_states=memory.states,
            encoder_attention_mask=memory.present,
            use_cache=keep,
            **{_CACHE: past},
        )
        return output.last_hidden_state, output.get(_CACHE)

    def select_past(self, past: Cache, rows: Rows) -> Cache:
        past.reorder_cache(rows)  # type: ignore[arg-type]
        return past


def _half(config: TransformerSeq2SeqConfig, vocabulary: int, positions: int) -> PegasusConfig:
    return PegasusConfig(
        vocab_size=vocabulary,
        max_position_embeddings=positions,
        d_model=config.hidden_size,
        encoder_layers=config.layers,
        decoder_layers=config.layers,
        encoder_attention_heads=config.attention_heads,
        decoder_attention_heads=config.attention_heads,
        encoder_ffn_dim=FEED_FORWARD_RATIO * config.hidden_size,
        decoder_ffn_dim=FEED_FORWARD_RATIO * config.hidden_size,
        dropout=config.dropout,
        activation_function="relu",
        scale_embedding=True,
        init_std=0.5 * config.hidden_size**-0.5,
        pad_token_id=PAD,
    )
