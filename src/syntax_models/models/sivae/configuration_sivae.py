"""SIVAE's settings; see docs/sivae.md. The default sizes are the paper's."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from annotated_types import Interval

from syntax_models.errors import InputError
from syntax_models.models.common.sentences.configuration import VariationalConfig
from syntax_models.models.common.sentences.generation import LatentGenerationSettings
from syntax_models.validation import Count, NotNegative, Probability

BAG_HEADS = 4
Weight = Annotated[float, Interval(ge=0, le=10)]
BAG_WEIGHTS = ("meaning_weight", "order_weight", "fit_weight", "fluency_weight")


class SIVAEConfig(VariationalConfig):
    model_type = "sivae"

    prior: Literal["conditional", "independent"] = "conditional"
    syntax: Literal["tree", "template"] = "tree"
    tree_vocab_size: int = 32
    max_tree_length: Count = 1500
    tree_embedding_size: Count = 300
    tree_encoder_size: Count | None = None
    tree_hidden_size: Count = 600
    tree_latent_size: Count = 150
    prior_hidden_size: Count = 400
    independence_weight: NotNegative = 0.0
    storage: Literal["float32", "float16"] = "float32"

    # The bag decoder; see docs/sivae.md.
    bag: bool = False
    bag_noise: Probability = 0.35
    reader_size: Count = 128
    verb_tags: str = ""
    irregular_verbs: str = ""
    pronoun_tags: str = ""
    kept_tags: str = ""
    negations: str = ""
    lexicon: str | None = None

    # A pretrained sentence encoder and decoder; see docs/paraphrasing.md.
    pretrained_model: str | None = None
    adapter_rank: Count = 32
    sentence_noise: NotNegative = 0.01
    # Filled in when a model is first built.
    pretrained_revision: str | None = None
    pretrained_config: dict | None = None
    syntax_count: Count = 1
    template_count: Count = 1

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.check_latent_size("tree_latent_size")
        if not (self.bag or self.pretrained_model):
            return
        option = "bag" if self.bag else "pretrained_model"
        if (self.prior, self.syntax) != ("independent", "template"):
            raise InputError(f"{option} needs prior: independent and syntax: template")
        if self.inputless or self.word_dropout:
            raise InputError(f"{option} goes with neither inputless nor word_dropout")
        if self.varies_noise or self.shared_embeddings:
            raise InputError(f"{option} goes with neither least_noise nor shared_embeddings")
        if self.pretrained_model and (self.bag or self.independence_weight):
            raise InputError("pretrained_model goes with neither bag nor independence_weight")
        if self.bag and self.embedding_size % BAG_HEADS:
            raise InputError(f"with bag, embedding_size must be a multiple of {BAG_HEADS}")


@dataclass(frozen=True, kw_only=True)
class SIVAEGenerationSettings(LatentGenerationSettings):
    decode_tree: bool = False
    """Decode the tree from z_y even when it is given, as the paper does."""
    meaning_weight: Weight = 0.0
    order_weight: Weight = 0.0
    fit_weight: Weight = 0.0
    fluency_weight: Weight = 0.0
    min_score: float | None = None
    """These five are for a model with a bag; see `bag.search`."""
    good_score: float | None = None
    """The pipeline marks a result as doubtful if it scores under this, or has a plain flaw."""
    decline: bool = True
    """With a pretrained model: whether the pipeline leaves out results that it would so mark."""
