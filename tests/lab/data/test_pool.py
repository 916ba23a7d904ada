import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from corpora import documents, pool_of, texts, write
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from prespec.errors import BadInput, PrespecError
from prespec.lab.data import folder, pool_writer, progress, spill, tokenizer
from prespec.lab.data.pool import Pool, build_pool

DOCS = documents()
RECIPE = {"corpus": "text", "clean": "prose", "validation": 0.2, "vocab_size": 320}


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "text", DOCS)
    return tmp_path


def contents(pool):
    return {path.name: path.read_bytes() for path in pool.path.iterdir()}


def in_new_process(root, **environment):
    code = (
        "import sys, pathlib; from prespec.lab.data.pool import build_pool;"
        "from prespec.lab.data.stream import build_stream; root = pathlib.Path();"
        f"print(build_pool({RECIPE}, root / 'pools/pool', root)['digest']);"
        "build_stream({}, root / 'pools/pool', root / 'streams/s', root); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code]
    return subprocess.check_output(
        command, cwd=root, env=os.environ | environment, text=True
    ).split()


def test_every_document_is_whole_in_one_split_and_ends_with_the_end_token(root):
    pool = pool_of(root)
    found = []
    for split in (pool.train, pool.validation):
        *pieces, rest = np.split(split.tokens, np.flatnonzero(split.tokens == pool.eos_id) + 1)
        assert len(rest) == 0
        found += map(pool.decode, pieces)
    assert sorted(found) == sorted(map(" ".join, DOCS))
    assert sorted(texts(pool)) == sorted(sum(DOCS, []))
    assert pool.manifest["contents"]["validation"]["documents"] == [5]


def test_blocks_predict_each_token_once_and_unigram_counts_them(root):
    pool = pool_of(root)
    count = pool.train.block_count(16)
    rows = pool.train.blocks(np.arange(count), 16)
    assert np.array_equal(rows[:, 1:].ravel(), pool.train.tokens[1 : count * 16 + 1])
    assert np.array_equal(rows[1:, 0], rows[:-1, -1])
    assert np.array_equal(pool.unigram, np.bincount(pool.train.tokens, minlength=pool.vocab_size))


def test_a_word_is_counted_whole(root):
    pool = pool_of(root)
    text = " ".join(texts(pool, pool.train))
    for word in ("honor", "honorable", "note", "café", "zebra"):
        assert pool.count(word) == len(re.findall(rf"\b{word}\b", text, re.I))
    assert pool.count("honor") > 0


def test_the_tokenizer_never_sees_validation_text(root):
    (root / "text/001.txt").write_text("Zzz " + "qxqx " * 2000)
    pool = pool_of(root)
    assert "qxqx" in " ".join(texts(pool, pool.validation))
    assert not [token for token in pool.tokenizer.get_vocab() if "qx" in token]


def test_the_digest_depends_on_neither_batches_nor_threads_nor_place(root, monkeypatch):
    whole = pool_of(root, "whole")
    assert str(root) not in json.dumps(pool_of(root, corpus=str(root / "text")).manifest)
    for threads in "13":
        shutil.rmtree(root / "pools/pool")
        assert in_new_process(root, RAYON_NUM_THREADS=threads)[0] == whole.digest
    monkeypatch.setattr(spill, "BATCH_CHARS", 700)
    monkeypatch.setattr(tokenizer, "REMEMBERED_WORDS", 40)
    assert contents(pool_of(root, "pieces")) == contents(whole)


def test_checking_a_current_pool_and_stream_imports_nothing_heavy(root):
    heavy = {"tokenizers", "pyarrow", "sentencex", "scipy", "torch", "numba", "filelock"}
    assert heavy & set(in_new_process(root))
    assert not heavy & set(in_new_process(root))


def test_only_a_changed_corpus_or_recipe_rebuilds(root, monkeypatch):
    monkeypatch.setattr(folder, "SETTLED_SECONDS", 0)
    first = pool_of(root)
    built = first.path.stat().st_ino
    file = root / "text/000.txt"
    file.touch()
    assert pool_of(root).path.stat().st_ino == built
    stat = file.stat()
    file.write_bytes(file.read_bytes().replace(b"Note", b"Nope"))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    edited = pool_of(root).digest
    write(root / "text/more", documents(1, seed=1))
    digests = {first.digest, edited, pool_of(root).digest, pool_of(root, vocab_size=300).digest}
    assert len(digests) == 4


def test_a_pool_copied_to_a_clone_without_the_corpus_is_accepted(root):
    pool, clone = pool_of(root), root / "clone"
    shutil.copytree(pool.path, clone / "pools/pool")
    assert pool_of(clone).digest == pool.digest
    with pytest.raises(BadInput, match="found no file at 'text'"):
        pool_of(clone, vocab_size=300)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("train.tokens.bin", lambda data: data[:-2]),
        ("train.tokens.bin", lambda data: bytes([data[0] ^ 1]) + data[1:]),
        ("tokenizer.json", None),
        ("manifest.json", lambda data: data[:50]),
        ("manifest.json", lambda data: data.replace(b'"eos_id": 0', b'"eos_id": 1')),
    ],
)
def test_a_damaged_pool_is_refused_by_name_and_then_rebuilt(root, name, damage):
    pool = pool_of(root)
    intact = contents(pool)
    (pool.path / name).unlink()
    if damage:
        (pool.path / name).write_bytes(damage(intact[name]))
    with pytest.raises(PrespecError, match=name):
        Pool(pool.path)
    assert contents(pool_of(root)) == intact


def test_a_failed_build_leaves_the_old_pool(root):
    digest = pool_of(root).digest
    (root / "text/999.txt").write_bytes(b"caf\xe9")
    with pytest.raises(BadInput):
        pool_of(root)
    assert Pool(root / "pools/pool").digest == digest
    assert not (root / "pools/.build/pool.work").exists()


def test_a_killed_build_leaves_the_old_pool_and_does_not_block_the_next(root):
    digest = pool_of(root).digest
    code = (
        "import os, pathlib; from prespec.lab.data import pool, pool_writer;"
        "pool_writer.SplitWriter.finish = lambda self: os._exit(9);"
        "pool.build_pool({'corpus': 'text'}, pathlib.Path('pools/pool'), pathlib.Path())"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=root).returncode == 9
    assert Pool(root / "pools/pool").digest == digest
    assert pool_of(root, vocab_size=300).vocab_size == 300


@pytest.mark.parametrize("terminal", [False, True])
def test_a_build_shows_progress(root, capsys, monkeypatch, terminal):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    pool_of(root)
    assert "Tokenising" in capsys.readouterr().err


def test_a_folder_of_other_files_is_never_replaced(root):
    with pytest.raises(PrespecError, match="Move them away"):
        build_pool(RECIPE, root / "text", root)
    assert len(list((root / "text").iterdir())) == len(DOCS)


def test_builders_that_race_build_once(root, monkeypatch):
    calls, real = [], pool_writer.write_pool
    monkeypatch.setattr(pool_writer, "write_pool", lambda *args: calls.append(1) or real(*args))
    with ThreadPoolExecutor(4) as threads:
        digests = set(threads.map(lambda _: pool_of(root).digest, range(4)))
    assert len(digests) == len(calls) == 1


def test_shared_text_is_reported_and_duplicates_stay_in_training(root):
    write(root / "text", [DOCS[0], DOCS[1] + [DOCS[2][0]], DOCS[2] + [DOCS[0][0]]])
    kept, dropped = pool_of(root, "kept"), pool_of(root, drop_duplicates=True)
    shared = "validation_sentences_also_in_training"
    assert kept.manifest["contents"][shared] == {"found": 1, "kept": 1}
    assert dropped.manifest["contents"][shared] == {"found": 1, "kept": 0}
    assert dropped.manifest["contents"]["dropped"] == {"duplicate_sentences": 2}
    assert sorted(texts(dropped)) == sorted(sum(DOCS, []))
    assert DOCS[2][0] in texts(dropped, dropped.train)


def test_the_default_corpus_has_eras_and_no_stage_directions(tmp_path):
    pool = pool_of(tmp_path, corpus="sotu", keep_every=24)
    assert pool.stages[0] == "from-1790" and pool.stages[-1] == "from-1981"
    assert pool.manifest["contents"]["dropped"]["stage_directions"] > 0
    assert not re.search(r"\[(laughter|applause)", " ".join(texts(pool)), re.I)


BPE = tokenizer.train((" " + text + " it's 12 ..." for text in sum(DOCS, [])), 400)
WORD = st.text("ab'st.1é語🙂<|>", min_size=1, max_size=6) | st.just("<|endoftext|>")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(WORD, min_size=1).map(" ".join), min_size=1))
def test_encoding_by_word_equals_encoding_whole_sentences(sentences):
    encode = tokenizer.Encoder(BPE)
    assert encode.by_word
    encode.prose(pa.array(sentences[::2]))
    lines = encode.prose(pa.array(sentences))
    assert [line.tolist() for line in lines] == [BPE.encode(" " + s).ids for s in sentences]
    assert 0 not in lines.tokens


def test_another_kind_of_tokenizer_is_used_as_it_is_and_gains_an_end_token(root):
    words = Tokenizer(models.WordLevel({"?": 0, "Note": 1, "the": 70_000}, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.enable_truncation(3)
    words.save(str(root / "words.json"))
    pool = pool_of(root, tokenizer="words.json")
    words.no_truncation()
    assert pool.train.sentences([0])[0].tolist() == words.encode(DOCS[0][0]).ids
    assert pool.eos_id not in words.get_vocab().values()
    assert pool.train.tokens.max() >= 70_000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vocab": 300}, "pools.pool: unknown key 'vocab'. Did you mean 'vocab_size'"),
        ({"vocab_size": 10}, "vocab_size: .* 257; found 10"),
        ({"validation": "5%"}, "validation: .*found '5%'"),
        ({"encoding": "klingon"}, "encoding: expected the name"),
        ({"tokenizer": "x", "vocab_size": 300}, "not both"),
        ({"tokenizer": "text/000.txt"}, "tokenizer: cannot load"),
    ],
)
def test_a_bad_recipe_names_its_field(root, change, message):
    with pytest.raises(BadInput, match=message):
        pool_of(root, **change)
