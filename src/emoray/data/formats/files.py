"""Opening a file of any format. Its content decides, since extensions are often wrong."""

from emoray.data.formats.arrow import read_arrow_stream, read_parquet
from emoray.data.formats.decoding import choose_encoding
from emoray.data.formats.delimited import read_delimited
from emoray.data.formats.grids import read_spreadsheet
from emoray.data.formats.json_records import JSON_LINES_SUFFIXES, read_json, starts_like_json
from emoray.data.formats.table import Table
from emoray.data.options import ReadOptions
from emoray.data.storage import Location
from emoray.errors import UserError

_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TABLES = {
    (b"%PDF",): "a PDF document",
    (b"\x89PNG", b"\xff\xd8\xff"): "an image",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle",
    (b"SQLite format",): "a database",
    (b"ARROW1",): "a Feather file",
    (b"\x28\xb5\x2f\xfd",): "compressed with Zstandard",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "a web page or XML",
    (b"version https://git-lfs",): "a Git LFS pointer (run `git lfs pull`)",
}


def open_table(location: Location, options: ReadOptions, *, labelled: bool = True) -> Table:
    """Open a file. One that need not be `labelled` may be plain lines."""
    with location.open() as stream:
        head = stream.read(32)
    if head.startswith(b"PAR1"):
        return read_parquet(location)
    if head.startswith(b"\xff\xff\xff\xff"):
        return read_arrow_stream(location)
    if head.startswith(_SPREADSHEETS):
        return read_spreadsheet(location, options)
    for magic, what in _NOT_TABLES.items():
        if head.startswith(magic):
            raise UserError(f"{location.name} is {what}. Give a CSV, xlsx, JSON or Parquet file.")
    encoding = choose_encoding(location, options.encoding)
    if location.suffix in (".json", *JSON_LINES_SUFFIXES) or starts_like_json(location, encoding):
        return read_json(location, encoding)
    return read_delimited(location, encoding, options, labelled=labelled)
