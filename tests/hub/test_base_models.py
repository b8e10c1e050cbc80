"""Other people's models, fetched into an empty cache as on a user's first run."""

import pytest
from huggingface_hub import HfApi
from transformers import AutoTokenizer

from syntax_models import InputError
from syntax_models.models.common.hub import pretrained
from tests.tiny import tiny_encoder, tiny_t5

MAKERS = [lambda folder: tiny_encoder(folder, ["jump"]), tiny_t5]


@pytest.mark.parametrize("make", MAKERS)
def test_a_tokenizer_is_fetched_though_its_models_config_is_cached(hub, tmp_path, make):
    folder = make(tmp_path / "base")
    HfApi().create_repo("tester/base")
    HfApi().upload_folder(repo_id="tester/base", folder_path=folder)
    tokenizer = pretrained.load(AutoTokenizer, *pretrained.pin("tester/base"))
    assert tokenizer.get_vocab() == AutoTokenizer.from_pretrained(folder).get_vocab()


@pytest.mark.parametrize("make", MAKERS)
def test_a_folder_with_no_tokenizer_is_refused(tmp_path, make):
    folder = make(tmp_path / "base")
    for path in (tmp_path / "base").glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match="no tokenizer files"):
        pretrained.load(AutoTokenizer, *pretrained.pin(folder))
