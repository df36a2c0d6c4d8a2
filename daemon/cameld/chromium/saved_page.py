"""Reads a saved page: HTML or MHTML, gzipped or not."""

import codecs
import gzip
import hashlib
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from cameld.errors import UserError

MAX_BYTES = 64 << 20  # in base64 it must fit one DevTools message, which holds 100 MB

_MIME_HEADERS = re.compile(
    rb"^(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?content-type:\s*multipart/related", re.I | re.M
)
_BINARY_PART = re.compile(rb"^content-transfer-encoding:\s*binary", re.I | re.M)
_HTML_PART = re.compile(rb"^content-type:\s*(?:text/html|application/xhtml)", re.I | re.M)
_HTML_NAME = re.compile(r"\.x?html?(\.gz)?$", re.I)
_DOCUMENT = re.compile(rb"(?:^|>)[ \t]*<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.M)
_FRAGMENT = re.compile(
    rb"(?:<!--.*?-->\s*)*+<(?:a|article|aside|b|base|br|canvas|center|details|div|font|form|h[1-6]"
    rb"|header|iframe|img|link|main|meta|nav|ol|p|pre|script|section|span|style|table|title|ul)"
    rb"[\s/>]",
    re.I | re.S,
)
_OTHER_FORMAT = re.compile(rb"%PDF|[\[{]\s*[\[{\"]|(?:<\?xml.*?>\s*)?<(?:svg|rss|feed)\b", re.I)
_OPENING_BYTES = 65536


@dataclass(frozen=True)
class SavedPage:
    path: Path
    body: bytes
    content_type: str

    @property
    def digest(self) -> str:
        """The same for any copy of the page, whatever it is called and gzipped or not."""
        return hashlib.sha256(self.body).hexdigest()[:16]


def read_page(path: Path) -> SavedPage:
    body = _unpacked(path)
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        body = body.decode("utf-16", errors="replace").encode()
    text = body.removeprefix(codecs.BOM_UTF8).lstrip()
    if not text.startswith(b"<") and (headers := _MIME_HEADERS.search(text[:8192])):
        text = text[headers.start() :]
        if not _HTML_PART.search(text):
            raise UserError(f"{path} is MHTML with no page in it. Save the page again.")
        # Chromium shows a blank page unless lines end in CRLF. Raw pictures must stay as they are.
        if not _BINARY_PART.search(text):
            text = text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        return SavedPage(path, text, "multipart/related")
    if not _is_html(text[:_OPENING_BYTES], path.name):
        raise UserError(
            f"{path} is neither HTML nor MHTML. Save the page from a browser as either."
        )
    try:
        body.decode()
    except UnicodeDecodeError:
        return SavedPage(path, body, "text/html")  # the browser finds the encoding
    return SavedPage(path, body, "text/html; charset=utf-8")


def _is_html(opening: bytes, name: str) -> bool:
    if b"\0" in opening[:512] or _OTHER_FORMAT.match(opening):
        return False
    # Programs and notes quote HTML too, so only a page's name excuses text before the markup.
    if not (opening.startswith((b"<", b"HTTP/")) or _HTML_NAME.search(name)):
        return False
    return bool(_FRAGMENT.match(opening) or _DOCUMENT.search(opening))


def _unpacked(path: Path) -> bytes:
    with path.open("rb") as file:
        try:
            source = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
            body = source.read(MAX_BYTES + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{path} is a damaged gzip file ({error}). Save it again.") from error
    if len(body) > MAX_BYTES:
        raise UserError(f"{path} holds more than {MAX_BYTES >> 20} MB, the limit for a page.")
    return body
