from types import SimpleNamespace

import pandas as pd
import pyreadstat
import pytest

import forecause_core as fc


def test_a_catalogue_labels_the_columns_that_name_its_formats(tmp_path, monkeypatch):
    """No library writes a catalogue, so its reader is stood in for."""
    frame, path = pd.DataFrame({"arm": [1.0, 2.0, 1.0], "age": [1.0, 2.0, 2.0]}), tmp_path / "a.xpt"
    pyreadstat.write_xport(frame, path, variable_format={"arm": "ARMS"})
    found = SimpleNamespace(value_labels={"ARMS": {1.0: "Drug", 2.0: "Placebo"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, found))
    table = fc.read_table(path, catalog=b"")
    assert table.frame.to_dict("list") == {"arm": ["Drug", "Placebo", "Drug"], "age": [1, 2, 2]}
    found.value_labels = {"OTHER": {1.0: "Drug"}}
    assert "holds no labels" in fc.read_table(path, catalog=b"").notes[0]


def test_a_catalogue_is_refused_for_other_files():
    with pytest.raises(fc.ForecauseError, match="for a SAS file"):
        fc.read_table(b"a,b\n1,2\n", catalog=b"")
