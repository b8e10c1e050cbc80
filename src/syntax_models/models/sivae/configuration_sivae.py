"""SIVAE's settings; see docs/sivae.md. The default sizes are the paper's."""

from typing import Any, Literal

from syntax_models.models.common.sentence_config import VariationalConfig


class SIVAEConfig(VariationalConfig):
    model_type = "sivae"

    prior: Literal["conditional", "independent"] = "conditional"
    syntax: Literal["tree", "template"] = "tree"
    tree_vocab_size: int = 32
    max_tree_length: int = 1500
    tree_embedding_size: int = 300
    tree_hidden_size: int = 600
    tree_latent_size: int = 150
    prior_hidden_size: int = 400
    independence_weight: float = 0.0

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.require_positive(
            "max_tree_length", "tree_embedding_size", "tree_hidden_size", "prior_hidden_size"
        )
        self.require_latent_size("tree_latent_size")
        self.require_choice("prior", "conditional", "independent")
        self.require_choice("syntax", "tree", "template")
        self.require_not_negative("independence_weight")
