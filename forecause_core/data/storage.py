"""A study as bytes and back, exactly, and with nothing that could run code when it is read."""

import io
import json
import zipfile
from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow as pa

from forecause_core.data import limits
from forecause_core.data.audit import Audit
from forecause_core.data.study import Role, Study
from forecause_core.errors import ForecauseError

_VERSION = 1


def study_to_bytes(study: Study) -> bytes:
    """A zip of Arrow tables and one JSON description. Equal studies give equal bytes."""
    index = study.covariates.index
    about = {
        "version": _VERSION,
        "treatment": asdict(study.treatment),
        "outcome": asdict(study.outcome),
        "label": study.label,
        "audit": study.audit.to_dict(),
        "index_names": list(index.names),
        "range": [index.start, index.stop, index.step]
        if isinstance(index, pd.RangeIndex)
        else None,
    }
    levels = (
        {}
        if about["range"]
        else {str(j): _storable(index.get_level_values(j)) for j in range(index.nlevels)}
    )
    parts = {
        "study.json": json.dumps(about, default=str).encode(),
        "roles": _pack(pd.DataFrame({"treated": study.treated, "response": study.response})),
        "index": _pack(pd.DataFrame(levels)),
        "covariates": _pack(study.covariates),
        "others": _pack(study.others),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def study_from_bytes(blob: bytes) -> Study:
    try:
        with zipfile.ZipFile(io.BytesIO(blob)) as archive:
            limits.check_bytes(sum(f.file_size for f in archive.infolist()) // 2, "The saved study")
            about = json.loads(archive.read("study.json"))
            if about["version"] != _VERSION:
                raise ValueError(f"it has format {about['version']}, not {_VERSION}")
            roles, levels, covariates, others = (
                _unpack(archive.read(name)) for name in ("roles", "index", "covariates", "others")
            )
        if about["range"]:
            index = pd.RangeIndex(*about["range"])
        else:
            index = (
                pd.MultiIndex.from_frame(levels) if levels.shape[1] > 1 else pd.Index(levels["0"])
            )
        index = index.set_names(about["index_names"])
        return Study(
            Role(**about["treatment"]),
            Role(**about["outcome"]),
            np.array(roles["treated"], dtype=bool),
            np.array(roles["response"], dtype=float),
            _on(index, covariates),
            _on(index, others),
            about["label"],
            Audit.from_dict(about["audit"]),
        )
    except (
        zipfile.BadZipFile,
        pa.ArrowException,
        OSError,
        KeyError,
        TypeError,
        ValueError,
    ) as error:
        raise ForecauseError(
            f"The saved study cannot be read ({error}). Set it up again from the data."
        ) from error


def _storable(values: pd.Index) -> pd.Index:
    """Index labels as they are, unless they mix types; Arrow holds those as text."""
    try:
        pa.array(values)
    except pa.ArrowException:
        return values.map(str)
    return values


def _pack(frame: pd.DataFrame) -> bytes:
    table = pa.Table.from_pandas(frame, preserve_index=False).combine_chunks()
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _unpack(data: bytes) -> pd.DataFrame:
    table = pa.ipc.open_stream(data).read_all()
    table.validate(full=True)
    return table.to_pandas()


def _on(index: pd.Index, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(index) if frame.shape[1] else pd.DataFrame({}, index=index)
