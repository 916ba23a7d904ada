import bz2
import csv
import gzip
import io
import json
import lzma
import textwrap
import unicodedata

import pyarrow as pa
import pytest
from corpora import documents, pool_of, texts, write
from pyarrow import parquet

from prespec.errors import BadInput
from prespec.lab.data import cleaning, readers
from prespec.lab.data.pool import build_pool

DOCS = documents()
DOCS[0].append('She wrote "yes, no; maybe" on it.')
TEXTS = list(map(" ".join, DOCS))
JSONL = "".join(json.dumps({"id": 1, "text": text}) + "\n" for text in TEXTS).encode()


def table(delimiter=",", header="text"):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("id", header), *enumerate(TEXTS)])
    return out.getvalue().encode()


def as_parquet():
    out = io.BytesIO()
    parquet.write_table(pa.table({"text": TEXTS}), out)
    return out.getvalue()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    root = tmp_path_factory.mktemp("clean")
    write(root / "text", DOCS)
    return pool_of(root).digest


FILES = {
    "a.jsonl": JSONL,
    "blank-lines.jsonl": b"\xef\xbb\xbf" + JSONL.replace(b"\n", b"\r\n\r\n"),
    "a.jsonl.gz": gzip.compress(JSONL, mtime=0),
    "a.jsonl.bz2": bz2.compress(JSONL),
    "a.jsonl.xz": lzma.compress(JSONL),
    "a.jsonl.zst": pa.compress(JSONL, "zstd", asbytes=True),
    "a.csv": table(),
    "A.CSV.GZ": gzip.compress(table(), mtime=0),
    "a.tsv": table("\t"),
    "saved.csv": b"\xef\xbb\xbfMy texts;\r\n;\r\n" + table(";", " Text ") + b";\r\n",
    "a.parquet": as_parquet(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_pool(tmp_path, clean, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert pool_of(tmp_path, corpus=name).digest == clean


@pytest.mark.parametrize(
    ("save", "recipe"),
    [
        (lambda text: textwrap.fill(text, 40, break_on_hyphens=False).encode(), {}),
        (lambda text: text.replace(" so. ", " so.\r\n\r\n").encode("utf-8-sig"), {}),
        (lambda text: unicodedata.normalize("NFD", text.replace(" ", "\u00a0 ")).encode(), {}),
        (lambda text: text.encode("cp1252"), {"encoding": "cp1252"}),
        (lambda text: text.encode("utf-16"), {"encoding": "utf-16"}),
        (str.encode, {"corpus": "t*/*.txt"}),
    ],
)
def test_how_text_was_saved_does_not_matter(tmp_path, clean, save, recipe):
    (tmp_path / "text").mkdir()
    (tmp_path / "text/.DS_Store").write_bytes(b"\0\xff")
    for number, text in enumerate(TEXTS):
        (tmp_path / f"text/{number}.txt").write_bytes(save(text))
    assert pool_of(tmp_path, **recipe).digest == clean


def test_a_line_can_be_a_document(tmp_path, clean):
    (tmp_path / "text").write_text("\n".join(TEXTS), encoding="utf-8")
    assert pool_of(tmp_path, document="line").digest == clean


def test_a_hugging_face_data_set_is_streamed(tmp_path, clean):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/train.jsonl").write_bytes(JSONL + b'{"id": 1, "text": "Left out."}\n')
    assert pool_of(tmp_path, corpus="hf:set", max_documents=len(DOCS)).digest == clean
    with pytest.raises(BadInput, match="unknown column 'body'"):
        pool_of(tmp_path, corpus="hf:set", column="body")


def test_one_file_is_cut_into_sections_and_loses_nothing_between_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "CHUNK_CHARS", 1000)
    monkeypatch.setattr(cleaning, "LONGEST_PARAGRAPH_CHARS", 1500)
    (tmp_path / "text").write_text(" ".join(TEXTS), encoding="utf-8")
    pool = pool_of(tmp_path)
    assert sorted(texts(pool)) == sorted(sum(DOCS, []))
    assert pool.manifest["contents"]["train"]["documents"][0] > 5


def test_subfolders_are_stages_in_natural_order(tmp_path):
    write(tmp_path / "text/10-late", documents(10, seed=1))
    write(tmp_path / "text/2-early", documents(12, seed=2))
    pool = pool_of(tmp_path)
    assert pool.stages == ["2-early", "10-late"]
    stages = pool.train.stage_of_token(pool.train.spans[:, 0])
    assert stages.tolist() == [int(text.startswith("Note 1")) for text in texts(pool, pool.train)]


def test_a_corpus_in_the_data_folder_does_not_take_in_its_own_pool(tmp_path, clean):
    write(tmp_path / "data", DOCS)
    recipe = {"corpus": "data", "clean": "prose", "validation": 0.2, "vocab_size": 320}
    for _ in range(2):
        assert build_pool(recipe, tmp_path / "data/pools/mine", tmp_path)["digest"] == clean


def test_other_scripts_are_split_and_unwrapped(tmp_path):
    sentences = ["今日は晴れです。", "明日は雨が降ります。", "Это дом.", "यह घर है।", "هذا بيت."]
    saved = "今日は晴れ\nです。明日は雨が降ります。\n\nЭто\nдом.\n\nयह घर है। هذا بيت."
    write(tmp_path / "text", [[saved]] * 20)
    assert texts(pool_of(tmp_path)) == sentences * 20


def test_control_codes_are_dropped_and_counted(tmp_path):
    write(tmp_path / "text", [["\x1b[32mAll \x07 is\x1b[0m well 👩\u200d🔬."]] * 20)
    pool = pool_of(tmp_path)
    assert set(texts(pool)) == {"All is well 👩\u200d🔬."}
    assert pool.manifest["contents"]["dropped"] == {"control_codes": 60}


def test_gutenberg_licences_and_empty_documents_are_dropped_and_counted(tmp_path):
    header = "Free of cost.\n\n*** START OF THIS PROJECT GUTENBERG EBOOK A\nBOOK ***\n"
    header += "\nProduced by\nvolunteers\n"
    footer = (
        "End of Project Gutenberg's Book\n\n*** END OF THIS PROJECT GUTENBERG EBOOK ***\nTerms."
    )
    write(tmp_path / "text", [[f"{header}\n{TEXTS[0]}\n{footer}"], *DOCS[1:], [" "]])
    pool = pool_of(tmp_path)
    assert sorted(texts(pool)) == sorted(sum(DOCS, []))
    dropped = {"empty_documents": 1, "licence_characters": len(header + footer) + 1}
    assert pool.manifest["contents"]["dropped"] == dropped


REFUSED = [
    ("a.txt", "café".encode("cp1252"), r"a.txt is not utf-8 text.*`encoding: cp1252`"),
    ("b.txt", "plain".encode("utf-16-le"), r"b.txt is not utf-8 text.*`encoding"),
    ("c.txt", b" \n\n", "holds no text"),
    ("d.txt", b"One sentence.", "too small to split"),
    ("a.txt.gz", gzip.compress(JSONL, mtime=0)[:200], "a.txt.gz cannot be read"),
    ("a.jsonl", b'{"text": "A."}\n{"text": ', "a.jsonl, line 2: expected one JSON object"),
    ("b.jsonl", b'{"body": "A."}', "line 1: unknown column 'text'.*body.*Set `column`"),
    (
        "c.jsonl",
        b'{"text": ["A."]}',
        "line 1: expected text or a conversation in 'text', found list",
    ),
    ("a.csv", b"id,body\n1,A.", "unknown column 'text'.*id, body"),
    ("b.csv", b"id,text\n1,A.\n2,Yes, no.", "line 3: expected 2 cells, found 3"),
    ("c.csv", b'id,text\n1,"A.\n2,B.', "c.csv, line 3"),
    ("a.parquet", b"PAR1", "cannot be read as Parquet"),
]


@pytest.mark.parametrize(("name", "data", "message"), REFUSED, ids=[row[0] for row in REFUSED])
def test_a_bad_corpus_is_refused_with_its_cause(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(BadInput, match=message):
        pool_of(tmp_path, corpus=name)
    assert not (tmp_path / "pools/pool").exists()
