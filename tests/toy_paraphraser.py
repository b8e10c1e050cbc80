"""A tiny SIVAE that has learnt two sentences by heart, each under two templates."""

from functools import cache

import torch

from syntax_models import SIVAEConfig, SIVAEForConditionalGeneration, SIVAETokenizer

PLAIN = "(S (NP) (VP) (.))"
FRONTED = "(S (NP) (,) (NP) (VP) (.))"
SENTENCES = [
    ("I ca n't see Tom today .", PLAIN),
    ("Today , I ca n't see Tom .", FRONTED),
    ("Tom left today .", PLAIN),
    ("Today , Tom left .", FRONTED),
]


@cache
def toy_paraphraser():
    texts, trees = map(list, zip(*SENTENCES, strict=True))
    tokenizer = SIVAETokenizer.from_trees([*texts, texts[0]], [*trees, PLAIN], lowercase=True)
    sizes = dict.fromkeys(["embedding", "hidden", "encoder", "tree_embedding", "tree_hidden"], 16)
    config = SIVAEConfig(
        vocab_size=tokenizer.vocab_size,
        tree_vocab_size=tokenizer.tree_vocab_size,
        **{f"{name}_size": size for name, size in sizes.items()},
        latent_size=4,
        tree_latent_size=4,
        prior="independent",
        syntax="template",
        kl_weight=0.0,
        max_sentence_length=30,
    )
    # Each sentence is decoded from itself and from its other form.
    sources = [texts[row] for row in (0, 1, 2, 3, 1, 0, 3, 2)]
    batch = tokenizer(sources, trees=trees * 2, padding=True, return_tensors="pt")
    labels = batch["input_ids"][:4].repeat(2, 1)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = SIVAEForConditionalGeneration(config)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
        for _ in range(150):
            optimizer.zero_grad()
            model(**batch, labels=labels).loss.backward()
            optimizer.step()
    return model.eval(), tokenizer


def save_toy_paraphraser(folder):
    for part in toy_paraphraser():
        part.save_pretrained(folder)
    return folder
