"""Someone else's program, in a new process: it loads models by id, and prints what it finds."""

import json
import sys

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

way, *repo_ids = sys.argv[1:]
options, found = {}, {}
if way == "import":
    import syntax_models  # noqa: F401
else:
    options["trust_remote_code"] = True
    sys.modules["syntax_models"] = None  # As if it were not installed.
    try:
        AutoModelForSeq2SeqLM.from_pretrained(repo_ids[0], **options)
    except ImportError as error:
        found["without the package"] = str(error)
    del sys.modules["syntax_models"]

if way == "pipeline":
    found["output"] = pipeline("transduction", model=repo_ids[0], **options)("walk twice")
for repo_id in repo_ids:
    tokenizer = AutoTokenizer.from_pretrained(repo_id, **options)
    model = AutoModelForSeq2SeqLM.from_pretrained(repo_id, **options)
    total = sum(weight.double().sum().item() for weight in model.state_dict().values())
    found[repo_id] = [type(model).__name__, type(tokenizer).__name__, total]
found.setdefault("output", pipeline("transduction", model=repo_ids[0], **options)("walk twice"))
print(json.dumps(found))
