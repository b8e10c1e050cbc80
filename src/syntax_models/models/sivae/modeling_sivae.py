"""SIVAE (Zhang et al., 2019): a sentence and its tree, each with a latent of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from syntax_models.errors import InputError
from syntax_models.models.common.latents import Distribution, Latent, Vector
from syntax_models.models.common.lstm_layers import SequenceDecoder, SequenceEncoder
from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentence_model import Inference, Noise, VariationalModel
from syntax_models.models.common.sequences import Ids, tidy
from syntax_models.models.sivae.adversary import TemplateAdversary, template_keys
from syntax_models.models.sivae.brackets import check_balanced, templates_of
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig
from syntax_models.models.sivae.sentence_decoder import SentenceContext, SentenceDecoder

_TREES_AT_ONCE = 1000


class SIVAEForConditionalGeneration(VariationalModel):
    config: SIVAEConfig

    def __init__(self, config: SIVAEConfig) -> None:
        super().__init__(config)
        encoding, conditional = 2 * config.encoder_size, config.prior == "conditional"
        self.sentence_encoder = SequenceEncoder(config.embedding_size, config.encoder_size)
        self.sentence_head = config.latent_head(encoding, config.latent_size)
        self.sentence_decoder = SentenceDecoder(config)
        self.tree_encoder = SequenceEncoder(config.tree_embedding_size, config.encoder_size)
        self.tree_head = config.latent_head(
            encoding + conditional * config.latent_size, config.tree_latent_size
        )
        self.tree_decoder = SequenceDecoder(
            vocab_size=config.tree_vocab_size,
            embedding_size=config.tree_embedding_size,
            context_size=config.tree_latent_size,
            hidden_size=config.tree_hidden_size,
            inputless=config.inputless,
        )
        self.prior_network = self.adversary = None
        if conditional:
            self.prior_network = nn.Sequential(
                nn.Linear(config.latent_size, config.prior_hidden_size),
                nn.ReLU(),
                config.latent_head(config.prior_hidden_size, config.tree_latent_size),
            )
        if config.independence_weight:
            self.adversary = TemplateAdversary(config.latent_size)
        self.post_init()

    @property
    def noise_size(self) -> int:
        return self.config.latent_size + self.config.tree_latent_size

    def forward(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        tree_ids: Ids | None = None,
        labels: Ids | None = None,
    ) -> LikelihoodOutput:
        """The loss, and each row's ELBO from one draw. `labels` default to `input_ids`."""
        noise = self.noise_for(len(input_ids))
        inference = self.infer(input_ids, attention_mask, tree_ids, labels, noise=noise)
        if self.adversary is None or not self.training:
            return self.objective(inference)
        latent = inference.latents["sentence"].value[:, 0]
        classifier_loss, information = self.adversary(latent, self.checked_trees(tree_ids))
        # The classifier's loss adds its gradient but not its value, which is not the model's.
        penalty = classifier_loss - classifier_loss.detach()
        return self.objective(inference, penalty + self.config.independence_weight * information)

    def infer(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        tree_ids: Ids | None = None,
        labels: Ids | None = None,
        *,
        noise: Noise,
    ) -> Inference:
        """Encode once, and decode under each draw of z_x and then z_y."""
        words, trees = self.checked_words(input_ids, attention_mask), self.checked_trees(tree_ids)
        targets = words if labels is None else self.checked_words(labels)
        sentence_noise, tree_noise = self.split_noise(noise)
        posterior = self.sentence_posterior(words)
        sentence = Latent(
            posterior.draw(sentence_noise), posterior, self.sentence_head.standard_prior()
        )
        posterior = self.tree_posterior(trees, sentence.value)
        tree = Latent(posterior.draw(tree_noise), posterior, self.tree_prior(sentence.value))

        shape = noise.shape[:2]
        words, trees, targets = (x.repeat_interleave(shape[1], 0) for x in (words, trees, targets))
        tree_scores, states = self.tree_decoder(trees, tree.value.flatten(0, 1))
        context = SentenceContext(sentence.value.flatten(0, 1), trees, states, words)
        scores = self.sentence_decoder(targets, context)
        return Inference(
            {"sentence": sentence, "tree": tree},
            {"sentence": scores.view(shape), "tree": tree_scores.view(shape)},
        )

    def sentence_posterior(self, words: Ids) -> Distribution:
        """q(z_x | x), shaped (batch, 1, latent)."""
        encoding = self.sentence_encoder(words, self.sentence_decoder.embedding)
        return self.sentence_head(encoding[:, None])

    def tree_posterior(self, trees: Ids, sentence_latent: Vector) -> Distribution:
        """q(z_y | y), or under the conditional prior q(z_y | y, z_x)."""
        features = self.tree_encoder(trees, self.tree_decoder.embedding)[:, None]
        if self.prior_network is not None:
            repeated = features.expand(-1, sentence_latent.shape[1], -1)
            features = torch.cat([repeated, sentence_latent], 2)
        return self.tree_head(features)

    def tree_prior(self, sentence_latent: Vector) -> Distribution:
        """p(z_y), or under the conditional prior p(z_y | z_x)."""
        if self.prior_network is None:
            return self.tree_head.standard_prior()
        return self.prior_network(sentence_latent)

    def split_noise(self, noise: Noise) -> Sequence[Noise]:
        return noise.split([self.config.latent_size, self.config.tree_latent_size], 2)

    def checked_trees(self, tree_ids: Ids | None) -> Ids:
        """The trees as this model sees them: whole, or cut to their templates."""
        if tree_ids is None:
            raise InputError("SIVAE scores a sentence with its tree: pass trees= to the tokenizer")
        trees, limit = tidy(tree_ids), self.config.max_tree_length
        if trees.shape[1] > limit:
            raise InputError(
                f"a tree has {trees.shape[1]:,} symbols, over the limit of {limit:,} "
                "(max_tree_length)"
            )
        check_balanced(trees)
        return templates_of(trees) if self.config.syntax == "template" else trees

    def observe_training_data(self, examples: Sequence[Mapping[str, Any]]) -> None:
        if self.adversary is None:
            return
        keys = []
        for start in range(0, len(examples), _TREES_AT_ONCE):
            rows = [torch.tensor(row["tree_ids"]) for row in examples[start:][:_TREES_AT_ONCE]]
            keys += template_keys(pad_sequence(rows, batch_first=True)).tolist()
        self.adversary.observe(keys)

    def clipping_groups(self) -> list[list[nn.Parameter]]:
        """The adversary's gradient is clipped apart from the rest."""
        return [] if self.adversary is None else [list(self.adversary.parameters())]
