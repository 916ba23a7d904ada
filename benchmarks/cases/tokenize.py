"""Text to stored tokens with GPT-2's vocabulary, against `datasets.map` with a fast tokenizer.

Ours is the whole of `build_pool`: cleaning, sentence splitting, finding repeats and hashing too.
The peer is handed its paragraphs ready in memory, and only tokenises and stores them.
"""

import shutil
from pathlib import Path

from prespec.lab.data.corpus import sources
from prespec.lab.data.pool import build_pool
from prespec.lab.data.recipe import PoolRecipe

RECIPE = {"corpus": "sotu", "tokenizer": "openai-community/gpt2"}


def local_tokenizer():
    """Fetched once, so that no turn waits for the network."""
    from huggingface_hub import hf_hub_download

    return hf_hub_download(RECIPE["tokenizer"], "tokenizer.json")


def ours():
    recipe = RECIPE | {"tokenizer": local_tokenizer()}

    def work():
        contents = build_pool(recipe, Path("pools/pool"), Path())["contents"]
        shutil.rmtree("pools")
        return sum(contents["train"]["tokens"] + contents["validation"]["tokens"])

    return work


def datasets_map():
    import datasets
    import pyarrow.compute as pc
    from transformers import PreTrainedTokenizerFast

    datasets.disable_progress_bars()
    files = sources(PoolRecipe.parse(RECIPE), Path())
    texts = [text for file in files for text in file.path.read_text("utf-8").split("\n\n")]
    rows = datasets.Dataset.from_dict({"text": texts})
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=local_tokenizer())

    def work():
        stored = rows.map(
            lambda batch: tokenizer(batch["text"], return_attention_mask=False),
            batched=True,
            remove_columns="text",
            cache_file_name=str(Path("tokens.arrow").resolve()),
            load_from_cache_file=False,
            new_fingerprint="tokens",
        )
        return pc.sum(pc.list_value_length(stored.data["input_ids"])).as_py()

    return work


UNIT, TARGET = "tokens", 3.0
PEERS = {"datasets.map": datasets_map}
