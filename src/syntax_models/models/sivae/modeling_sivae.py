"""SIVAE (Zhang et al., 2019): a sentence and its tree, each with a latent of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig

from syntax_models.errors import InputError
from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentences import Ids, tidy
from syntax_models.models.common.sentences.generation import (
    SentenceOutput,
    draw_keys,
    draws_and_ranks,
)
from syntax_models.models.common.sentences.latents import Distribution, Latent, Vector
from syntax_models.models.common.sentences.layers import SequenceDecoder, SequenceEncoder
from syntax_models.models.common.sentences.modeling import (
    Inference,
    Noise,
    VariationalModel,
    evaluating,
)
from syntax_models.models.sivae.adversary import TemplateAdversary, template_keys
from syntax_models.models.sivae.bag import blend
from syntax_models.models.sivae.bag.decoder import BagDecoder
from syntax_models.models.sivae.bag.reader import Reading, likeliest_templates
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig
from syntax_models.models.sivae.generation_sivae import SIVAEGenerationSettings, Writer
from syntax_models.models.sivae.sentence_decoder import SentenceContext, SentenceDecoder
from syntax_models.models.sivae.trees import check_balanced, templates_of

_TREES_AT_ONCE = 1000


class SIVAEForConditionalGeneration(VariationalModel):
    config: SIVAEConfig
    generation_settings = SIVAEGenerationSettings

    def __init__(self, config: SIVAEConfig) -> None:
        super().__init__(config)
        encoding, conditional = 2 * config.encoder_size, config.prior == "conditional"
        self.sentence_encoder = SequenceEncoder(config.embedding_size, config.encoder_size)
        self.sentence_head = config.latent_head(encoding, config.latent_size)
        self.sentence_decoder = BagDecoder(config) if config.bag else SentenceDecoder(config)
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
        if tree_ids is None or not self.training:
            return self.objective(inference)
        penalty: torch.Tensor | float = 0.0
        if self.adversary is not None:
            latent = inference.latents["sentence"].value[:, 0]
            classifier_loss, information = self.adversary(latent, tidy(tree_ids))
            # The classifier's loss adds its gradient but not its value, which is not the model's.
            penalty = classifier_loss - classifier_loss.detach()
            penalty = penalty + self.config.independence_weight * information
        if isinstance(self.sentence_decoder, BagDecoder):
            words = tidy(input_ids, attention_mask) if labels is None else tidy(labels)
            penalty = penalty + self.sentence_decoder.reader_loss(words, tidy(tree_ids))
        return self.objective(inference, penalty)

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
        words, trees = (
            self.checked_words(input_ids, attention_mask),
            self._given_trees(tree_ids, len(input_ids)),
        )
        if trees is None or tree_ids is None:
            raise InputError("SIVAE scores a sentence with its tree: pass trees= to the tokenizer")
        targets = words if labels is None else self.checked_words(labels)
        sizes = [self.config.latent_size, self.config.tree_latent_size]
        sentence_noise, tree_noise = noise.split(sizes, 2)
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
        if isinstance(self.sentence_decoder, BagDecoder):
            whole = tidy(tree_ids).repeat_interleave(shape[1], 0)
            scores = self.sentence_decoder(targets, context, whole)
        else:
            scores = self.sentence_decoder(targets, context)
        return Inference(
            {"sentence": sentence, "tree": tree},
            {"sentence": scores.view(shape), "tree": tree_scores.view(shape)},
        )

    def generate(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        tree_ids: Ids | None = None,
        *,
        generation_config: GenerationConfig | None = None,
        num_return_sequences: int = 1,
        return_dict_in_generate: bool = False,
        **given: Any,
    ) -> Ids | SentenceOutput:
        """Rewrite each sentence, in the syntax of `tree_ids` or else of a z_y from the prior."""
        settings = self.resolve_generation(generation_config, given)
        draws, ranks = draws_and_ranks(settings, num_return_sequences)
        words = self.checked_words(input_ids, attention_mask)
        trees = self._given_trees(tree_ids, len(words))
        writer = Writer(self, settings, self.randomness(settings, draw_keys(words, draws)))
        words = words.repeat_interleave(draws, 0)
        trees = None if trees is None else trees.repeat_interleave(draws, 0)
        temperature = settings.latent_temperature or 0
        with evaluating(self):
            latent = self.sentence_latent(words, temperature, writer.randomness)
            tree_latent = writer.tree_latent(latent, trees, temperature)
            output = writer.write(latent, tree_latent, trees, words, ranks)
        return output if return_dict_in_generate else output["sequences"]

    def sample(self, count: int, **given: Any) -> SentenceOutput:
        """Sentences and their trees from the prior."""
        searches = ("do_sample", "num_beams", "generation_config")
        if self.config.bag and all(given.get(name) is None for name in searches):
            # The latents of such a model carry nothing, so a search would find one sentence.
            given |= {"do_sample": True}
        writer = Writer(self, *self.numbered_rows(count, given))
        temperature = writer.settings.prior_temperature
        with evaluating(self):
            latent = self.sentence_latent(None, temperature, writer.randomness)
            return writer.write(latent, writer.tree_latent(latent, None, temperature))

    def interpolate(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        tree_ids: Ids | None = None,
        *,
        steps: int = 5,
        **given: Any,
    ) -> SentenceOutput:
        """`steps` sentences along a line between the latents of two, both ends included."""
        words = self.checked_words(input_ids, attention_mask)
        settings, randomness = self.path_settings(words, steps, given)
        trees, temperature = self._given_trees(tree_ids, 2), settings.latent_temperature or 0
        ends = Writer(self, settings, self.randomness(settings, draw_keys(words, 1)))
        with evaluating(self):
            latents = self.sentence_latent(words, temperature, ends.randomness)
            tree_latents = ends.tree_latent(latents, trees, temperature)
            path = self.sentence_head.path(latents, steps), self.tree_head.path(tree_latents, steps)
            if not self.config.bag:
                return Writer(self, settings, randomness).write(*path)
            nearer = (2 * torch.arange(steps, device=words.device) >= steps).long()
            writer = Writer(self, replace(settings, min_score=None), randomness)
            return writer.write(
                *path, None if trees is None else trees[nearer], blend(words, steps)
            )

    def read_templates(self, input_ids: Ids, attention_mask: Ids | None = None) -> Ids:
        """Each sentence's template, as the bag decoder's reader sees it."""
        words = self.checked_words(input_ids, attention_mask)
        return likeliest_templates(self.read(words).marks, words)

    def read(self, words: Ids) -> Reading:
        """What the bag decoder's reader makes of each sentence."""
        if not isinstance(self.sentence_decoder, BagDecoder):
            raise InputError("only a model with a bag can read a sentence's template")
        with evaluating(self):
            return self.sentence_decoder.read(words)

    def resolve_generation(self, config: GenerationConfig | None, given: dict[str, Any]) -> Any:
        """A call that asks for sampling sets aside the saved beam width."""
        if given.get("do_sample") and given.get("num_beams") is None and config is None:
            given = given | {"num_beams": 1}
        return super().resolve_generation(config, given)

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """With `storage: float16` the file has 16-bit weights, which load as 32-bit ones."""
        if self.config.storage == "float16":
            weights = kwargs.get("state_dict") or self.state_dict()
            kwargs["state_dict"] = {
                name: value.half() if value.dtype == torch.float32 else value
                for name, value in weights.items()
            }
        super().save_pretrained(save_directory, *args, **kwargs)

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

    def checked_trees(self, tree_ids: Ids) -> Ids:
        """The trees as this model sees them: whole, or cut to their templates."""
        trees, limit = tidy(tree_ids), self.config.max_tree_length
        if trees.shape[1] > limit:
            raise InputError(
                f"a tree has {trees.shape[1]:,} symbols, over the limit of {limit:,} "
                "(max_tree_length)"
            )
        check_balanced(trees)
        return templates_of(trees) if self.config.syntax == "template" else trees

    def _given_trees(self, tree_ids: Ids | None, rows: int) -> Ids | None:
        if tree_ids is not None and len(tree_ids) != rows:
            raise InputError(f"got {rows} sentences but {len(tree_ids)} trees")
        return None if tree_ids is None else self.checked_trees(tree_ids)

    def observe_training_data(self, examples: Sequence[Mapping[str, Any]]) -> None:
        if self.adversary is None:
            return
        keys = []
        for start in range(0, len(examples), _TREES_AT_ONCE):
            rows = [
                torch.tensor(row["tree_ids"]) for row in examples[start : start + _TREES_AT_ONCE]
            ]
            keys += template_keys(pad_sequence(rows, batch_first=True)).tolist()
        self.adversary.observe(keys)

    def clipping_groups(self) -> list[list[nn.Parameter]]:
        """The adversary's gradient is clipped apart from the rest."""
        return [] if self.adversary is None else [list(self.adversary.parameters())]
