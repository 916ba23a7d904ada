"""A pool holds the text that was given, in the documents and splits that its files mean."""

import csv
import io
import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from prespec.errors import BadInput
from prespec.lab.data import cleaning, readers, tokenizer
from prespec.lab.data.pool import Pool, build_pool
from prespec.lab.data.sentences import sentences
from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history

PROJECT = Path(__file__).parents[3]
ROWS = [f"Row {n} is here." for n in range(24)]
PIECES = [
    *("Call torch.Tensor or self._step.", "We moved to .NET", "Dr. Lee left.", 'It is 9" wide.'),
    *("雪が降る。道は白い。", "他来了！你呢？", "ฝนตก", "बारिश हुई।", "هل أنت هنا؟", "Привет."),
    *("안녕.", "שלום.", "e\u0301", "👩‍🔬", "«Oui.»", "(a. B", "“So.”", "<|endoftext|>", "\x1b[0m"),
    *(" ", "  ", "\t", "\n", "\n\n", "\r\n", "\n    ", "\u00a0", "\u3000", "\u2028", "\ufeff"),
]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)


def built(root, files, **recipe):
    for name, text in files.items():
        (root / "c" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "c" / name).write_bytes(text.encode())
    size = {} if "tokenizer" in recipe else {"vocab_size": 300}
    build_pool({"corpus": "c"} | size | recipe, root / "pool", root)
    return Pool(root / "pool")


def documents(pool, *splits):
    splits = splits or (pool.train, pool.validation)
    return sorted(pool.decode(each) for split in splits for each in split.documents(pool.eos_id))


def lines(texts, key="text"):
    return "".join(json.dumps({key: text}) + "\n" for text in texts)


def dropped(pool):
    return pool.manifest["contents"]["dropped"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(TEXT, max_size=12))
def test_documents_decode_to_their_text_and_have_the_tokenizers_own_tokens(tmp_path_factory, texts):
    texts += ROWS[:2]
    pool = built(tmp_path_factory.mktemp("text"), {"c.jsonl": lines(texts)})
    assert documents(pool) == sorted(filter(str.strip, texts))
    assert sum(dropped(pool).values()) == sum(not text.strip() for text in texts)
    for split in (pool.train, pool.validation):
        parts = list(split.sentences(range(len(split.spans))))
        whole = "".join(map(pool.decode, split.documents(pool.eos_id)))
        assert "".join(map(pool.decode, parts)) == whole
        for part in parts:
            assert part.tolist() == pool.tokenizer.encode(pool.decode(part)).ids


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(TEXT, max_size=4), st.sampled_from(["en", "ja", "hi", "ar"]))
def test_sentences_are_spans_however_the_text_arrives_or_is_cut(chunks, language):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cleaning, "LONGEST_PARAGRAPH_CHARS", 40)
        found = [each for run in sentences(chunks, language) for each in run]
    whole = "".join(chunks)
    assert "".join(found) == (whole if whole.strip() else "")
    assert all(map(str.strip, found))


@pytest.mark.parametrize(
    "expected",
    [
        ["Use torch.Tensor and .NET now.", " Then stop."],
        ["雪が降る。", "道は白い。"],
        ['A 9" nail.', "\nIt bent.", '\nA 3" nail held.\n'],
        ["He wrote (badly.", "\nIt rained.", "\nSo it goes :)"],
        ["A line that\nwraps at Dr.\nLee's door.", "\n\nA title", "\n\n  Indented."],
        ['She said "Go. Now." to him.', '\n"We left\nat once."', " Fine."],
    ],
)
def test_where_sentences_end(expected):
    assert [each for run in sentences(["".join(expected)], "en") for each in run] == expected


def test_source_files_decode_to_themselves(tmp_path):
    names = ["train.py", "test.py", "test/unit.py", *(f"m{n}.py" for n in range(20))]
    files = {name: f'\n# {name}\r\nif x:\n\tend  = "<|endoftext|>"\n\n\n' for name in names}
    assert documents(built(tmp_path, files)) == sorted(files.values())


@pytest.mark.parametrize("between", ["<|endoftext|>\n", "<|endoftext|>"])
def test_a_separator_ends_a_document_of_any_length(tmp_path, monkeypatch, between):
    monkeypatch.setattr(readers, "CHUNK_CHARS", 3100)
    tales = [f"Tale {n} goes on. " * (170 + n) + "\n" * between.count("\n") for n in range(40)]
    pool = built(tmp_path, {"c.txt": between.join(tales) + between})
    assert documents(pool) == sorted(tales) and dropped(pool) == {"separators": 40}
    kept = built(tmp_path, {}, separator=None)
    assert "".join(documents(kept)).count("<|endoftext|>") == 40


@pytest.mark.parametrize(
    "names",
    [
        ("train.jsonl", "validation.jsonl", "test.jsonl"),
        ("data/train-00000-of-00001.jsonl", "data/dev-00000-of-00001.jsonl", "data/test-0.jsonl"),
        ("wiki.train.jsonl", "wiki.valid.jsonl", "wiki.test.jsonl"),
        ("Train/a.jsonl", "val/a.jsonl", "test/a.jsonl"),
    ],
)
def test_files_named_as_splits_are_those_splits(tmp_path, names):
    parts = ROWS[:12], ROWS[12:20], ROWS[20:]
    pool = built(tmp_path, dict(zip(names, map(lines, parts), strict=True)))
    assert documents(pool, pool.train) == sorted(parts[0]) and len(pool.stages) == 1
    assert documents(pool, pool.validation) == sorted(parts[1])
    assert dropped(pool) == {"test_files": 1, "test_documents": 4}
    assert documents(built(tmp_path, {}, named_splits=False)) == sorted(ROWS)


def test_without_a_validation_file_it_comes_from_training(tmp_path):
    pool = built(tmp_path, {"train.jsonl": lines(ROWS[:20]), "test.jsonl": lines(ROWS[20:])})
    assert documents(pool) == sorted(ROWS[:20]) and documents(pool, pool.validation)


def test_titles_that_hold_a_splits_name_are_no_splits(tmp_path):
    files = {"the-last-train.txt": ROWS[0], "test-of-courage.txt": ROWS[1], "emma.txt": ROWS[2]}
    assert documents(built(tmp_path, files)) == ROWS[:3]


def quoted(texts, first=False, **dialect):
    out = io.StringIO()
    rows = [(text, n) if first else (n, text) for n, text in enumerate(["text", *texts])]
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    "odd",
    [
        ['"We open here.', "Between.", 'We close here."'],
        ['"Wait," said she.'],
        ['"All of it."', '"Open.'],
        ['A 9" nail.', '"Open.'],
        ["  Indented."],
        ["Two\nlines.", 'A "word".'],
        ["A\ttab."],
    ],
)
@pytest.mark.parametrize("first", [False, True])
def test_rows_are_kept_whether_or_not_a_table_quotes_its_cells(tmp_path, odd, first):
    texts = [ROWS[0], *odd, *ROWS[1:4]]
    files = [("c.tsv", quoted(texts, first, delimiter="\t")), ("c.csv", quoted(texts, first))]
    files.append(("c.tsv", quoted(texts, first, delimiter="\t", quoting=csv.QUOTE_ALL)))
    if not {"\n", "\t"} & set("".join(odd)):
        raw = quoted(texts, first, delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None)
        files.append(("c.tsv", raw))
    for number, (name, text) in enumerate(files):
        assert documents(built(tmp_path / str(number), {name: text})) == sorted(texts), text


def test_one_column_with_an_open_quote_is_ambiguous(tmp_path):
    files = {"c.tsv": 'text\nOne.\n"Two.\nThree."\n'}
    with pytest.raises(BadInput, match="Two.*Set `quoted: false`"):
        built(tmp_path, files)
    assert documents(built(tmp_path, files, quoted=False)) == ['"Two.', "One.", 'Three."']
    assert documents(built(tmp_path, files, quoted=True)) == ["One.", "Two.\nThree."]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "value",
    [
        ROWS,
        [{"text": row} for row in ROWS],
        {"version": 1, "data": [{"text": row} for row in ROWS]},
        {"text": dict(enumerate(ROWS))},
        {"text": ROWS},
    ],
)
def test_json_that_is_one_value(tmp_path, value, indent):
    assert documents(built(tmp_path, {"c.json": json.dumps(value, indent=indent)})) == sorted(ROWS)


def test_a_conversation_is_one_document(tmp_path):
    chats = [
        [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": " Yes?\nGo on."}],
        [{"from": "human", "value": "Two."}],
        [{"role": "user", "content": [{"type": "text", "text": "Parts."}]}],
    ]
    pool = built(tmp_path, {"c.jsonl": lines(chats, "messages")}, column="messages")
    expected = ["human: Two.", "user: Hi.\nassistant:  Yes?\nGo on.", "user: Parts."]
    assert documents(pool) == expected


@pytest.mark.parametrize("lowercase", [False, True])
def test_another_tokenizer_sees_whole_documents_and_what_it_alters_is_counted(tmp_path, lowercase):
    texts = ["雪が降る。道は白い。", "one. Two.\nthree", "a b."]
    other = Tokenizer(models.BPE())
    other.pre_tokenizer, other.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    other.normalizer = normalizers.Lowercase() if lowercase else normalizers.NFC()
    other.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=1, show_progress=False))
    other.save(str(tmp_path / "other.json"))
    assert not tokenizer.Encoder(other).by_word
    pool = built(tmp_path, {"c.jsonl": lines(texts)}, tokenizer="other.json")
    assert documents(pool) == sorted(text.lower() if lowercase else text for text in texts)
    assert dropped(pool) == ({"documents_that_the_tokenizer_alters": 1} if lowercase else {})
    assert "道は白い。" in map(pool.decode, pool.train.sentences(range(len(pool.train.spans))))


def test_a_tokenizer_from_the_hub_is_recorded_with_its_commit(tmp_path):
    name = Workspace(PROJECT).params.pools["openwebtext"]["tokenizer"]
    code = ["def f():\n    return  1\n", "It's here.\n\nAnd there."]
    pool = built(tmp_path, {"c.jsonl": lines(code)}, tokenizer=name)
    assert pool.manifest["revisions"] == {"tokenizer": name.partition("@")[2]}
    assert pool.train.tokens[:-1].tolist() == pool.tokenizer.encode(code[0]).ids


CLASSICS = pytest.mark.skipif("PRESPEC_CLASSICS" not in os.environ, reason="it needs the books")


@pytest.mark.parametrize(
    ("study", "scale"),
    [
        ("ladder", "laptop"),
        ("geometry", "laptop"),
        pytest.param("geometry", "classics", marks=[pytest.mark.slow, CLASSICS]),
    ],
)
def test_the_shipped_recipes_rebuild_to_the_digests_in_their_locks(tmp_path, study, scale):
    from prespec.running.data import build_data

    lock = load_history(Workspace(PROJECT), study, scale).lock
    plan = Workspace(PROJECT).study(study, scale).plan
    assert build_data(Workspace(tmp_path), plan) == lock.data
