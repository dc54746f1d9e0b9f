"""Opens the formats that a table comes in, within limits of size. Imports no Numba."""

import csv
import gzip
import io
import sys
import warnings
import zipfile
from typing import Any

import polars as pl

from tutee.errors import InputError

MAX_BYTES = 100_000_000
MAX_ROWS = 200_000
MAX_CELLS = 5_000_000
# Among all that chardet knows, a few accented letters are too little to choose by.
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"


def check_size(rows: int = 0, cells: int = 0, size: float = 0) -> None:
    """Raises InputError past a limit. `size` is in bytes."""
    if rows > MAX_ROWS or cells > MAX_CELLS or size > MAX_BYTES:
        raise InputError(
            f"the limits are {MAX_ROWS:,} rows, {MAX_CELLS:,} cells and {MAX_BYTES // 10**6} MB "
            "unpacked; use part of the table"
        )


def unpack(content: bytes) -> pl.DataFrame | dict[str, str]:
    """Tells the format by the first bytes, and returns the content as text.

    Parquet gives a frame of strings. A workbook gives CSV for each sheet, by the sheet's name,
    and a text file its text under the name "".
    """
    check_size(size=len(content))
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
            check_size(size=len(content))
        if content.startswith(b"PAR1") and b"\0" in content:
            return _parquet(content)
        if content.startswith(b"PK\x03\x04"):
            return _workbook(content)
        return {"": _text(content)}
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # each library has its own
        raise InputError(
            f"this is not a whole CSV, Parquet or .xlsx file ({error}); save it as 'CSV UTF-8'"
        ) from None


def _text(content: bytes) -> str:
    import chardet

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    if not found["encoding"]:
        raise ValueError("it is not text")
    return content.decode(found["encoding"]).removeprefix("\ufeff")


def _parquet(content: bytes) -> pl.DataFrame:
    scan = pl.scan_parquet(io.BytesIO(content))
    rows, schema = scan.select(pl.len()).collect().item(), scan.collect_schema()
    check_size(rows, rows * len(schema))
    # Lists and the like have no text. They count as missing, so task.ignore can leave them out.
    frame = scan.select(
        pl.nth(at).cast(pl.String)
        if not (kind.is_nested() or kind in (pl.Binary, pl.Duration))
        else pl.repeat("", rows).alias(name)
        for at, (name, kind) in enumerate(schema.items())
    ).collect()
    check_size(size=sum(int(it.str.len_bytes().cast(pl.Int64).sum()) for it in frame))
    return frame.fill_null("")


def _workbook(content: bytes) -> dict[str, str]:
    import openpyxl

    check_size(size=sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist))
    sheets, cells, size = {}, 0, 0
    with warnings.catch_warnings(action="ignore"):  # they concern styles, which are not used
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
            sheet.reset_dimensions()  # some programs misstate them
            writer = csv.writer(text := io.StringIO())
            for row in sheet.iter_rows():
                cells += len(row) or 1
                size += writer.writerow(map(_shown, row))
                check_size(cells=cells, size=size)
            sheets[sheet.title] = text.getvalue()
    return sheets


def _shown(cell: Any) -> Any:
    """A cell's value. A percentage is given as the spreadsheet shows it and saves it in CSV."""
    if isinstance(cell.value, int | float) and cell.number_format.endswith("%"):
        return f"{cell.value * 100:.15g}%"
    return cell.value


def is_frame(value: object) -> bool:
    """Whether a value is a Polars or pandas frame."""
    pandas = sys.modules.get("pandas")
    return isinstance(value, pl.DataFrame | pl.LazyFrame) or bool(
        pandas and isinstance(value, pandas.DataFrame)
    )


def parquet_of(frame: Any) -> bytes:
    """Returns a Polars or pandas frame as a Parquet file. A pandas index is kept if it is named."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.head(MAX_ROWS + 1).collect()
    check_size(frame.shape[0], frame.shape[0] * frame.shape[1])
    try:
        if not isinstance(frame, pl.DataFrame):
            named = [name for name in frame.index.names if name and name not in frame.columns]
            # Polars' own conversion needs pyarrow for any column of text.
            columns = (frame.reset_index(named) if named else frame).items()
            frame = pl.DataFrame([_strings(str(name), column) for name, column in columns])
        frame.rechunk().write_parquet(file := io.BytesIO())
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot use the frame as a table: {error}") from None
    return file.getvalue()


def _strings(name: str, column: Any) -> pl.Series:
    cells = zip(column.array, column.isna(), strict=True)
    return pl.Series(name, [None if gap else str(value) for value, gap in cells], pl.String)
