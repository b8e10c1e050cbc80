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
from syntax_models.models.common.sentences import Ids, modeling, tidy
from syntax_models.models.common.sentences.generation import Search, SentenceOutput
from syntax_models.models.common.sentences.latents import Distribution, Latent, Vector
from syntax_models.models.common.sentences.layers import SequenceDecoder, SequenceEncoder
from syntax_models.models.common.sentences.modeling import Inference, Noise, VariationalModel
from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.models.sivae.adversary import TemplateAdversary, template_keys
from syntax_models.models.sivae.bag.search import GuidedBagDecoder
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig, SIVAEGenerationSettings
from syntax_models.models.sivae.pretrained import Encoding, PretrainedSentences, reading_loss
from syntax_models.models.sivae.sentence_decoder import SentenceContext, SentenceDecoder
from syntax_models.models.sivae.trees import (
    are_outlines,
    check_balanced,
    choose_trees,
    templates_of,
)

_TREES_AT_ONCE = 1000


class SIVAEForConditionalGeneration(VariationalModel):
    config: SIVAEConfig
    generation_settings = SIVAEGenerationSettings

    def __init__(self, config: SIVAEConfig) -> None:
        super().__init__(config)
        encoding, conditional = 2 * config.encoder_size, config.prior == "conditional"
        self.pretrained = PretrainedSentences(config) if config.pretrained_model else None
        if self.pretrained is None:
            self.sentence_encoder = SequenceEncoder(config.embedding_size, config.encoder_size)
            self.sentence_head = config.latent_head(encoding, config.latent_size)
            self.sentence_decoder = (GuidedBagDecoder if config.bag else SentenceDecoder)(config)
        width = config.tree_encoder_size or config.encoder_size
        self.tree_encoder = SequenceEncoder(config.tree_embedding_size, width)
        self.tree_head = config.latent_head(
            2 * width + conditional * config.message_size, config.tree_latent_size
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
                nn.Linear(config.message_size, config.prior_hidden_size),
                nn.ReLU(),
                config.latent_head(config.prior_hidden_size, config.tree_latent_size),
            )
        if config.independence_weight:
            self.adversary = TemplateAdversary(config.latent_size)
        self.post_init()

    @property
    def noise_size(self) -> int:
        return self.config.latent_size + self.config.tree_latent_size

    def get_input_embeddings(self) -> nn.Module:
        if self.pretrained is not None:
            return super().get_input_embeddings()
        return self.sentence_decoder.embedding

    def fixed_vocabulary(self) -> str | None:
        return "it spells words in pieces" if self.pretrained else super().fixed_vocabulary()

    def forward(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        tree_ids: Ids | None = None,
        labels: Ids | None = None,
        readings: Ids | None = None,
    ) -> LikelihoodOutput:
        """The loss, and each row's ELBO from one draw. `labels` default to `input_ids`.

        A pretrained model gives log p(labels | sentence, syntax) instead; see `reading_loss` for
        its `readings`.
        """
        if self.pretrained is not None:
            words = self.checked_words(input_ids, attention_mask)
            targets = words if labels is None else self.checked_words(labels)
            return self._rewriting(self.pretrained, words, tree_ids, targets, readings)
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
        words = tidy(input_ids, attention_mask) if labels is None else tidy(labels)
        penalty = penalty + self.sentence_decoder.extra_loss(words, tidy(tree_ids))
        return self.objective(inference, penalty)

    def _rewriting(
        self,
        sentences: PretrainedSentences,
        words: Ids,
        tree_ids: Ids | None,
        targets: Ids,
        readings: Ids | None,
    ) -> LikelihoodOutput:
        """z_x has no prior, so its KL is no part of the loss. An empty target scores 0."""
        trees, encoding = self._needed_trees(tree_ids, len(words)), sentences.encode(words)
        posterior = self.tree_posterior(trees, encoding.vectors)
        noise = self.noise_for(len(words))[..., : self.config.tree_latent_size]
        tree = Latent(posterior.draw(noise, self.training), posterior, self.tree_prior(noise))
        z_y, rows = tree.value[:, 0], (targets != PAD).any(1)
        scores = z_y.new_zeros(len(words), dtype=torch.float32)
        if rows.any():
            own = Encoding(encoding.vectors[rows], encoding.present[rows])
            scores = scores.masked_scatter(rows, sentences.score(own, z_y[rows], targets[rows]))
        elbo = self.tree_decoder(trees, z_y)[0] - self.kl_weight() * tree.kl().sum((1, 2))
        loss = -(scores + elbo).mean()
        if readings is not None:
            loss = loss + reading_loss(sentences.reader(encoding), readings)
        return LikelihoodOutput(loss=loss, log_likelihood=scores.detach())

    def _needed_trees(self, tree_ids: Ids | None, rows: int) -> Ids:
        if (trees := self._given_trees(tree_ids, rows)) is None:
            raise InputError("SIVAE scores a sentence with its tree: pass trees= to the tokenizer")
        return trees

    def _refuse_if_pretrained(self, use: str) -> None:
        if self.pretrained is not None:
            raise InputError(
                f"this model cannot {use}: it has a vector for each piece of a sentence, and no "
                "prior over those. Use a SIVAE with no pretrained_model"
            )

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
        self._refuse_if_pretrained("give a sentence's probability")
        words = self.checked_words(input_ids, attention_mask)
        trees = self._needed_trees(tree_ids, len(words))
        assert tree_ids is not None
        targets = words if labels is None else self.checked_words(labels)
        sizes = [self.config.latent_size, self.config.tree_latent_size]
        sentence_noise, tree_noise = noise.split(sizes, 2)
        sentence, message = self.infer_sentence(words, sentence_noise)
        posterior = self.tree_posterior(trees, message)
        tree = Latent(posterior.draw(tree_noise), posterior, self.tree_prior(message))

        shape = noise.shape[:2]
        rows = words, trees, targets, tidy(tree_ids)
        words, trees, targets, full_trees = (x.repeat_interleave(shape[1], 0) for x in rows)
        tree_scores, states = self.tree_decoder(trees, tree.value.flatten(0, 1))
        context = SentenceContext(message.flatten(0, 1), trees, states, words, full_trees)
        scores = self.sentence_decoder(targets, context)
        return Inference(
            {"sentence": sentence, "tree": tree},
            {"sentence": scores.view(shape), "tree": tree_scores.view(shape)},
        )

    def sample(self, count: int, **given: Any) -> SentenceOutput:
        """Sentences and their trees from the prior."""
        self._refuse_if_pretrained("sample")
        searches = ("do_sample", "num_beams", "generation_config")
        if self.sentence_decoder.copies and all(given.get(name) is None for name in searches):
            # The latents of such a model carry nothing, so a search would find one sentence.
            given |= {"do_sample": True}
        return super().sample(count, **given)

    def _generate(self, words: Ids | None, trees: Ids | None, search: Search) -> SentenceOutput:
        if self.pretrained is None or words is None:
            return super()._generate(words, trees, search)
        if trees is None:
            raise InputError(
                "pass trees= to the tokenizer, such as '(passive)'; the pipeline can choose them"
            )
        return self._rewrite(words, trees, search)

    def rewrite(
        self,
        words: Ids,
        trees: Ids,
        stock: Ids | None,
        settings: Any,
        count: int = 1,
        openings: int = 1,
    ) -> SentenceOutput:
        """A pretrained model's `generate`, which may be held to each row's `stock` of pieces."""
        search = self.search_for(self.checked_words(words), settings, count)
        if search.ranks > 1:
            search = replace(search, openings=openings)
        words, trees = (each.repeat_interleave(search.draws, 0) for each in (words, trees))
        stock = None if stock is None else stock.repeat_interleave(search.draws, 0)
        with modeling.evaluating(self):
            return self._rewrite(words, self._needed_trees(trees, len(words)), search, stock)

    def _rewrite(
        self, words: Ids, trees: Ids, search: Search, stock: Ids | None = None
    ) -> SentenceOutput:
        assert self.pretrained is not None
        distinct, places = words.unique(dim=0, return_inverse=True)
        encoding = Encoding(*(part[places] for part in self.pretrained.encode(distinct)))
        noise = search.randomness.normal(self.config.tree_latent_size)[:, None]
        z_y = self.tree_posterior(trees, noise).draw(noise, search.settings.latent_temperature or 0)
        written = self.pretrained.write(encoding, z_y[:, 0], search, stock)
        return SentenceOutput(*written, trees.repeat_interleave(search.ranks, 0))

    def _write_path(
        self, path: list[Vector], words: Ids, trees: Ids | None, search: Search
    ) -> SentenceOutput:
        steps = len(path[0])
        if self.config.varies_noise and trees is None:  # So that each step's tree suits its words.
            path = [path[0], self.tree_prior(path[0]).mean.expand_as(path[1])]
        if (sources := self.sentence_decoder.blend(words, steps)) is None:
            return self._write(path, None, None, search)
        nearer = (2 * torch.arange(steps, device=words.device) >= steps).long()
        search = replace(search, settings=replace(search.settings, min_score=None))
        return self._write(path, sources, None if trees is None else trees[nearer], search)

    def _latents(self, words: Ids | None, trees: Ids | None, search: Search) -> list[Vector]:
        self._refuse_if_pretrained("interpolate")
        settings, [z_x] = search.settings, super()._latents(words, trees, search)
        scale = settings.prior_temperature if words is None else settings.latent_temperature or 0
        noise = search.randomness.normal(self.config.tree_latent_size)[:, None]
        z_y = self.tree_prior(z_x).draw(noise, scale)
        if trees is not None:
            encoded = self.tree_posterior(trees, z_x).draw(noise, scale)
            z_y = z_y.where(are_outlines(self.config, trees)[:, None, None], encoded)
        return [z_x, z_y]

    def _write(
        self, latents: list[Vector], words: Ids | None, trees: Ids | None, search: Search
    ) -> SentenceOutput:
        """The tree and then the sentence, from z_x and z_y, each shaped (rows, 1, size)."""
        z_x, z_y = (latent[:, 0] for latent in latents)
        trees = choose_trees(self.config, self.tree_decoder, z_y, trees, search)
        context = SentenceContext(z_x, trees, self.tree_decoder.read(trees, z_y), words)
        written = self.sentence_decoder.write(context, search)
        return SentenceOutput(*written, trees.repeat_interleave(search.ranks, 0))

    def read_templates(self, input_ids: Ids, attention_mask: Ids | None = None) -> Ids:
        """Each sentence's template, as the bag decoder's reader sees it."""
        words = self.checked_words(input_ids, attention_mask)
        return self.read(words).templates(words)

    def read(self, words: Ids) -> Any:
        """The `Reading` of each sentence, by a bag decoder or a pretrained encoder."""
        with modeling.evaluating(self):
            if self.pretrained is not None:
                return self.pretrained.reader(self.pretrained.encode(words))
            return self.sentence_decoder.read(words)

    def look_up(self, words: Ids) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """From the bag decoder's lexicon: each word's stem, and masks of content and kept words."""
        return self.sentence_decoder.look_up(words)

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
        self._refuse_if_pretrained("give one latent for a sentence")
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
            part = examples[start : start + _TREES_AT_ONCE]
            trees = pad_sequence([torch.tensor(row["tree_ids"]) for row in part], batch_first=True)
            keys += template_keys(trees).tolist()
        self.adversary.observe(keys)

    def clipping_groups(self) -> list[list[nn.Parameter]]:
        """The adversary's gradient is clipped apart from the rest."""
        return [] if self.adversary is None else [list(self.adversary.parameters())]
