import gzip

import pytest

from camel_lab.common.pages import find_pages, one_per_site, registrable_domain
from cameld.chromium import saved_page
from cameld.chromium.saved_page import read_page
from cameld.errors import UserError

HTML = "<!doctype html><p>café".encode()
MHTML = (
    b"From: <Saved by Blink>\nSnapshot-Content-Location: https://news.example.co.uk/a\n"
    b'Content-Type: multipart/related;\n\tboundary="b"\n\n--b\nContent-Type: text/html\n\n<p>\n'
)


def read(tmp_path, data):
    (tmp_path / "page").write_bytes(data)
    return read_page(tmp_path / "page")


def test_a_gzipped_copy_is_the_same_page(tmp_path):
    assert read(tmp_path, gzip.compress(HTML)) == read(tmp_path, HTML)


@pytest.mark.parametrize(
    "data", [MHTML, MHTML.replace(b"\n", b"\r\n"), b"\xef\xbb\xbfA banner\n\n" + MHTML]
)
def test_mhtml_gets_the_line_ends_that_chromium_needs(tmp_path, data):
    page = read(tmp_path, data)
    assert (page.content_type, page.body) == ("multipart/related", MHTML.replace(b"\n", b"\r\n"))


def test_raw_pictures_in_mhtml_are_left_alone(tmp_path):
    data = MHTML.replace(b"\n", b"\r\n") + b"Content-Transfer-Encoding: binary\r\n\r\n\x89PNG\n\0"
    assert read(tmp_path, data).body == data


@pytest.mark.parametrize(
    "data", [b"HTTP/2 200\r\n\r\n" + HTML, b"<!-- saved --> <p>a", b'<?xml version="1.0"?><html>']
)
def test_html_is_known_behind_a_banner(tmp_path, data):
    assert read(tmp_path, data).body == data


def test_a_file_named_as_a_page_may_open_with_stray_text(tmp_path):
    (tmp_path / "a.HTML").write_bytes(data := b"Warning: no database\n" + HTML)
    assert read_page(tmp_path / "a.HTML").body == data


def test_utf16_is_read(tmp_path):
    assert read(tmp_path, HTML.decode().encode("utf-16")).body == HTML


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "neither HTML nor MHTML"),
        (b"\x89PNG\r\n\0<p>", "neither HTML nor MHTML"),
        (b"# Notes\n\nUse <b>bold</b> and `<html>`.", "neither HTML nor MHTML"),
        (b'{"body": "<p><html> "}', "neither HTML nor MHTML"),
        (b'<?xml version="1.0"?>\n<svg><a href="x"/></svg>', "neither HTML nor MHTML"),
        (b"<project><name>x</name></project>", "neither HTML nor MHTML"),
        (b'PAGE = """\n<html><body>a</body></html>"""', "neither HTML nor MHTML"),
        (MHTML.replace(b"text/html", b"image/png"), "no page in it"),
        (b"%PDF-1.4\n<html>", "neither HTML nor MHTML"),
        (gzip.compress(HTML)[:-9], "damaged gzip"),
        (gzip.compress(HTML * 100), "the limit"),
    ],
)
def test_what_is_no_page_is_refused(tmp_path, monkeypatch, data, cause):
    monkeypatch.setattr(saved_page, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match=cause):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("en.wikipedia.org", "wikipedia.org"),
        ("wikipedia.org", "wikipedia.org"),
        ("News.BBC.co.uk", "bbc.co.uk"),
        ("intranet", "intranet"),
    ],
)
def test_a_site_is_a_registrable_domain(host, site):
    assert registrable_domain(host) == site


def test_the_site_comes_from_the_index_then_the_page_then_the_name(tmp_path):
    for name, data in {"a.html": HTML, "a.MHTML": MHTML, "c.htm": HTML, "c-2.html": HTML}.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "README.md").write_text("<p>")
    (tmp_path / "index.tsv").write_bytes(
        b"\xef\xbb\xbfName\tSite\r\n\r\na.html\ten.example.org\r\n"
    )
    pages = find_pages(tmp_path)
    sites = {"a.html": "example.org", "a.MHTML": "example.co.uk", "c": "c", "c-2": "c"}
    assert {page.name: page.site for page in pages} == sites
    assert sorted(page.site for page in one_per_site(pages, 9)) == sorted(set(sites.values()))


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds no pages"):
        find_pages(tmp_path)
