import csv
import json
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from corpora import documents, pool_of

from prespec.errors import BadInput, PrespecError
from prespec.lab.data import classics
from prespec.lab.data.folder import sha256

BOOKS = {"1-fables/a.txt": "latin-1", "2-logic/b.txt": "utf-8-sig"}


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    """Two books, laid out both as a mirror serves them and as a user's folder holds them."""
    shelf = tmp_path / "mirror/owner/books/c0ffee"
    rows = ["file\trepository\tcommit\tpath\tencoding\tsha256"]
    for seed, (name, encoding) in enumerate(BOOKS.items()):
        (shelf / name).parent.mkdir(parents=True)
        (shelf / name).write_text("\n\n".join(map(" ".join, documents(8, seed=seed))), encoding)
        rows.append(f"{name}\towner/books\tc0ffee\t{name}\t{encoding}\t{sha256(shelf / name)}")
    (tmp_path / "books.tsv").write_text("\n".join(rows))
    monkeypatch.setattr(classics, "BOOKS", tmp_path / "books.tsv")
    monkeypatch.setattr(classics, "user_cache_path", lambda name: tmp_path / "cache")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(classics.LOCATION, f"http://127.0.0.1:{server.server_port}")
        yield shelf
        server.shutdown()


def test_a_download_and_a_folder_give_the_same_manifest(tmp_path, shelf, monkeypatch):
    downloaded = pool_of(tmp_path, "downloaded", corpus="classics")
    monkeypatch.setenv(classics.LOCATION, str(shelf))
    assert pool_of(tmp_path, corpus="classics").manifest == downloaded.manifest
    assert downloaded.stages == ["1-fables", "2-logic"]
    assert not re.search("mirror|127.0", json.dumps(downloaded.manifest))


def test_a_changed_book_is_refused_and_not_kept(tmp_path, shelf, monkeypatch):
    (shelf / "2-logic/b.txt").write_text("Another book.")
    with pytest.raises(PrespecError, match="b.txt has SHA-256"):
        classics.books()
    assert [path.name for path in (tmp_path / "cache").rglob("*.*")] == ["a.txt"]
    monkeypatch.setenv(classics.LOCATION, str(shelf))
    with pytest.raises(BadInput, match="b.txt has other contents"):
        classics.books()


def test_a_failed_download_goes_on_from_the_books_already_fetched(shelf):
    (shelf / "2-logic").rename(shelf / "away")
    with pytest.raises(PrespecError, match="cannot download .*b.txt.*404"):
        classics.books()
    (shelf / "away").rename(shelf / "2-logic")
    (shelf / "1-fables/a.txt").unlink()
    assert [book.name for book in classics.books()] == list(BOOKS)


def test_every_listed_book_is_pinned():
    rows = list(csv.DictReader(classics.BOOKS.read_text("utf-8").splitlines(), delimiter="\t"))
    assert len(rows) == 34
    assert all(re.fullmatch("[0-9a-f]{104}", row["commit"] + row["sha256"]) for row in rows)
    stages = [row["file"].split("/")[0] for row in rows]
    assert stages == sorted(stages) and len(set(stages)) == 6
