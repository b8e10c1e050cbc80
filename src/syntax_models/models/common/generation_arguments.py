"""The arguments of `generate`: a model's own settings, and the stock ones that people pass."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor
from transformers import GenerationConfig

from syntax_models.errors import InputError
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, PAD
from syntax_models.validation import Beams, Results, checked, field_types

_OUTPUT_FORM = {"num_return_sequences": Results, "return_dict_in_generate": bool}

# No value of these could change a result. Seq2SeqTrainer passes the first two.
_HARMLESS = ("labels", "synced_gpus", "use_cache")
# For a model that has no such setting: the values that ask for what it does anyway.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "num_beams": (1,),
    "do_sample": (False,),
    "temperature": (1,),
    "top_p": (1,),
    "repetition_penalty": (1,),
    "length_penalty": (1,),
    "no_repeat_ngram_size": (0,),
    "min_length": (0,),
    "min_new_tokens": (0,),
    "early_stopping": (False, True),
    # `pad_token_id=tokenizer.eos_token_id` is a habit, and decoding skips either.
    "pad_token_id": (PAD, EOS),
    "bos_token_id": (BOS,),
    # The Trainer saves it as a list.
    "eos_token_id": (EOS, [EOS]),
}


def with_stock_arguments(generate: Callable[..., Any]) -> Callable[..., Any]:
    """Let a model's `generate` take `inputs=`, and its output's form from a generation config."""

    @functools.wraps(generate)
    def wrapper(model: Any, *args: Any, **given: Any) -> Any:
        if (inputs := given.pop("inputs", None)) is not None:
            if args or given.get("input_ids") is not None:
                raise InputError("pass inputs or input_ids, not both")
            given["input_ids"] = inputs
        ids = args[0] if args else given.get("input_ids")
        if not isinstance(ids, Tensor) or ids.dim() != 2:
            raise InputError(
                "input_ids must be a 2-D tensor: "
                'call generate(**tokenizer(texts, padding=True, return_tensors="pt"))'
            )
        if not isinstance(given.get("generation_config"), GenerationConfig | None):
            raise InputError("generation_config must be a GenerationConfig")
        for name, kind in _OUTPUT_FORM.items():
            value = first_given(model, given, name)
            given.pop(name, None)
            if value is not None:
                given[name] = checked(name, value, kind)
        return generate(model, *args, **given)

    return wrapper


def beam_width(num_beams: int, count: int) -> int:
    """A beam search needs a beam for each result."""
    return max(num_beams, checked("in a beam search, num_return_sequences", count, Beams))


def first_given(model: Any, given: Mapping[str, Any], name: str, default: Any = None) -> Any:
    """A stock setting, from a call's keywords, then its generation config, then the model's."""
    configs = given.get("generation_config"), model.generation_config
    values = given.get(name), *(getattr(config, name, None) for config in configs)
    return next((value for value in values if value is not None), default)


def resolve_settings(model: Any, config: GenerationConfig | None, given: Mapping[str, Any]) -> Any:
    """The model's settings class, filled from `given`, then `config`, then its saved defaults."""
    types, title = field_types(model.generation_settings), type(model).__name__
    neutral = _NEUTRAL | ({"do_sample": (False, True)} if "seed" in types else {})
    known = {*types, *neutral, *_HARMLESS, "max_new_tokens"}
    for name, value in given.items():
        if name not in known and value is not None:
            raise InputError(
                f"{title} has no generation setting {name!r}; it takes {', '.join(types)}"
            )
    values: dict[str, Any] = {}
    for layer in (vars(model.generation_config), vars(config) if config else {}, given):
        values |= {name: layer[name] for name in known if layer.get(name) is not None}
        if "max_new_tokens" in values:
            values["max_length"] = checked("max_new_tokens", values.pop("max_new_tokens"), int)
    for name, allowed in neutral.items():
        if name in values and name not in types and values[name] not in allowed:
            raise InputError(
                f"{title} has no generation setting {name!r}, so it can only be {allowed[0]}; "
                f"it takes {', '.join(types)}"
            )
    own = {name: checked(name, values[name], types[name]) for name in types if name in values}
    return model.generation_settings(**own)
