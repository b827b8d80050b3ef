"""Small files that describe huge tables are read, or refused, in little memory."""

import io
import re
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tests.browser import ROOT
from tests.reading.test_workbooks import ROWS, ods, xls, xlsx
from tests.storage.test_saved import edited, in_study, reference

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

# The cap protects the machine. It is well above the bound that is asserted, which it would mask.
SCRIPT = """
import re, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
import forecause_core as fc
from forecause_core.study.setup import prepare_study
try:
    if b"study.zip" in (data := sys.stdin.buffer.read()):
        fc.load(data)
    print(prepare_study(fc.read_table(data).frame, "t", "y").rows, "rows")
except fc.ForecauseError as error:
    print(error)
own = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) // 1024)
"""
DELTA = {"use_dictionary": False, "column_encoding": {"s": "DELTA_BYTE_ARRAY"}}
STUDY = pd.DataFrame({"t": [0, 1] * 3000, "y": [0, 0, 1] * 2000})


def stray(cell, value="x"):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for j, (name, column) in enumerate(STUDY[:60].items()):
            sheet.write_column(0, j, [name, *column])
        sheet.write(cell, value, book.add_format({"bold": True}))
    return file.getvalue()


def stray_ods():
    far = (
        b'<table:table-row table:number-rows-repeated="1000000"><table:table-cell/>'
        b'</table:table-row><table:table-row><table:table-cell table:number-columns-repeated="80"/>'
        b'<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    end = b"</table:table>"
    return edited(ods({"a": ROWS}), "content.xml", lambda xml: xml.replace(end, far + end))


def long_parquet(**options):
    text = pa.chunked_array([pa.array(["a" * 100_000] * 20)] * 300)
    table = pa.Table.from_pandas(STUDY).append_column("s", text)
    pq.write_table(table, file := io.BytesIO(), compression="zstd", **options)
    return file.getvalue()


def long_sequence():
    """R saves 1:n as its two ends."""
    symbols = "2 1 262153 14 compact_intseq 2 1 262153 4 base 2 13 1 13 254"
    return f"A 3 262914 197888 5 UTF-8 238 {symbols} 14 3 4e8 1 1 254 ".replace(" ", "\n").encode()


def many_rows():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"0,1\n" * 10**7)
    return file.getvalue()


def inflating_analysis(**options):
    """A saved analysis whose covariates would unpack to 1.6 GB."""
    table = pa.table(dict.fromkeys(map(str, range(200)), pa.repeat(0.0, 10**6)))
    options = pa.ipc.IpcWriteOptions(compression="zstd", **options)
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema, options=options) as stream:
        stream.write_table(table)
    part, change = in_study("covariates", lambda _: sink.getvalue())
    return edited(reference("v1_yes_no"), part, change)


CASES = {
    "near stray cell": (lambda: stray("Z5000"), "60 rows"),
    "far formatting": (lambda: stray("XFD1048576", None), "60 rows"),
    "far stray cell": (lambda: stray("CL1048576"), "stray value"),
    "last cell": (lambda: stray("XFD1048576"), "stray value"),
    "stray cell in xls": (lambda: xls({"a": ROWS + [[]] * 65000 + [[None] * 255 + [1]]}), "stray"),
    "stray cell in ods": (stray_ods, "stray value"),
    "shared string": (lambda: xlsx({"a": [["a" * 30_000] * 20] * 4000}), "more memory"),
    "repeated text": (long_parquet, "6000 rows"),
    "repeated prefixes": (lambda: long_parquet(**DELTA), "more memory"),
    "R sequence": (long_sequence, "more memory"),
    "saved analysis": (inflating_analysis, "compressed"),
    "older Arrow": (lambda: inflating_analysis(metadata_version=pa.MetadataVersion.V4), "damaged"),
    "zip": (many_rows, "limit is 5,000,000"),
}


@pytest.mark.parametrize("case", CASES)
def test_cost_follows_what_is_in_the_file(case):
    make, expected = CASES[case]
    command = [sys.executable, "-c", SCRIPT]
    output = subprocess.run(command, input=make(), cwd=ROOT, capture_output=True, check=True)
    said, megabytes = output.stdout.decode().splitlines()
    assert re.search(expected, said)
    assert int(megabytes) < 600
