import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import forecause_core as fc
from forecause_core.storage import links, saved
from tests.saved_fits import REFERENCE
from tests.study.cohorts import HEALTH, followed, rated

# Each file's effect under ``effect`` below, as the release that wrote the file gave it.
PINNED = {
    "v1_yes_no": (0.07549966686710127, -0.11949184017533124, 0.23720898511068433),
    "v1_normal": (0.6702200815414734, 0.161377590475594, 1.047284252177787),
    "v1_two_part": (0.6725868310288254, -0.38298798443657783, 1.9268198861213328),
    "v1_probabilities": (0.14324547872888332, 0.09479758736370557, 0.18098481373082487),
}


def reference(name):
    return (REFERENCE / f"{name}.forecause").read_bytes()


def effect(fit):
    if fit.study and fit.study.continuous:
        return fc.solve(fit, fc.Selection.throughout(fit, 0.02)).mean_difference
    return fc.solve(fit, fc.Normal(0.5)).risk_difference


def edited(blob, part, change, compression=zipfile.ZIP_STORED):
    old, buffer = zipfile.ZipFile(io.BytesIO(blob)), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return buffer.getvalue()


def in_json(change):
    def apply(text):
        change(about := json.loads(text))
        return json.dumps(about)

    return apply


def first_value(value):
    return lambda data: np.float32(value).tobytes() + data[4:]


def in_study(part, change):
    return "study.zip", lambda blob: edited(blob, part, change)


def arrow(columns, **options):
    table, sink = pa.table(columns), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
        out.write_table(table)
    return lambda _: sink.getvalue()


@pytest.mark.parametrize("name", PINNED)
def test_a_file_of_each_format_and_kind_keeps_its_numbers(name):
    fit = fc.load(reference(name))
    # The solver works in single precision, whose rounding differs between processors.
    assert tuple(effect(fit).to_dict().values()) == pytest.approx(PINNED[name], rel=1e-4)
    if fit.study:
        assert list(fit.study.covariates.site.cat.categories) == ["north", "south", "é"]
        assert (fit.study.others.name.iloc[7], fit.study.covariates.age.isna().sum()) == ("r7", 1)
        assert (fit.settings.trees, fit.study.audit.rows_used) == (5, 90)
    else:
        assert (fit.index[7], fit.monotone) == ("r7", "increasing")


@pytest.mark.parametrize("name", PINNED)
def test_a_round_trip_changes_no_bit_and_keeps_no_token(name):
    fit = fc.load(reference(name)).select(np.arange(3, 30))
    choices = {"sd": "0.5", "analysis": "owner-secret", "share": "link-secret"}
    saved.write(saved.Saved(fit, "A survey", "name", choices), file := io.BytesIO())
    back = saved.read(file)
    assert b"secret" not in file.getvalue()
    assert (back.source, back.truth, back.choices) == ("A survey", "name", {"sd": "0.5"})
    assert (back.fit.settings, back.fit.monotone) == (fit.settings, fit.monotone)
    assert back.fit.index.equals(fit.index)
    for part, array in fit.arrays.items():
        np.testing.assert_array_equal(back.fit.arrays[part], array, strict=True)
    assert effect(back.fit) == effect(fit)


def test_a_file_with_a_design_keeps_it():
    fit = fc.load(reference("v2_design"))
    sampling, rows = fit.study.sampling, np.arange(120)
    np.testing.assert_array_equal(sampling.weights, 1 + rows % 3)
    np.testing.assert_array_equal(sampling.units, rows // 6)
    np.testing.assert_array_equal(sampling.unit_strata, np.arange(20) // 10)
    np.testing.assert_array_equal(fit.study.within, rows // 30)
    assert fit.study.design_columns == ["w", "school", "region", "wave"]
    assert fit.probits.mean(dtype=float) == pytest.approx(0.149224860)
    assert fc.data_hash(fit.study).startswith("722f3e589d67686b")
    assert effect(fit).lower < effect(fit).estimate < effect(fit).upper


def test_a_setting_that_the_file_lacks_takes_its_default():
    older = in_json(lambda about: about["settings"].pop("effort"))
    assert fc.load(edited(reference("v1_yes_no"), "analysis.json", older)).settings.effort == 1


def described(**changes):
    return "analysis.json", in_json(lambda about: about.update(changes))


ZEROS, LEVELS = np.zeros(90), pa.array(["a"] * 90).dictionary_encode()
FAULTS = [
    ("yes_no", *described(version=3), "newer forecause.*format 3"),
    ("yes_no", *described(settings={"prior": 1}), "newer forecause.*prior"),
    ("yes_no", *described(settings={"chains": 3, "draws": 60}), "match its chains"),
    ("yes_no", *described(choices={"sd": 1}), "str.*choices"),
    ("yes_no", *described(source=[]), "source"),
    ("yes_no", *described(arrays={"probits": [3, 45, 40]}), "match its rows"),
    ("yes_no", *described(arrays={"probits": [1, 90, 60]}), "wrong shape"),
    ("yes_no", *described(arrays={"probits": [3, 10**6, 10**6]}), "damaged"),
    ("yes_no", "probits.f32", first_value(6.5), "out of range"),
    ("yes_no", "probits.f32", first_value(np.nan), "out of range"),
    ("normal", *described(origin=float("inf")), "origin"),
    ("normal", "packed.f32", first_value(0), "out of range"),
    ("two_part", "locations.f32", first_value(1e3), "out of range"),
    ("two_part", "corrections.f32", first_value(-1), "out of range"),
    ("yes_no", *in_study("study.json", in_json(lambda a: a.update(range=[0, 9, 1]))), "match"),
    (
        "yes_no",
        *in_study("study.json", in_json(lambda a: a["audit"].update(rows_used=""))),
        "int.*rows_used",
    ),
    (
        "yes_no",
        *in_study("study.json", in_json(lambda a: a["audit"]["treated"].update(mean=np.nan))),
        "damaged",
    ),
    ("yes_no", *in_study("study.json", in_json(lambda a: a["outcome"].update(column=1))), "column"),
    ("yes_no", *described(sweeps=-1), "sweeps"),
    ("yes_no", *in_study("roles", arrow({"treated": ZEROS, "response": ZEROS + 2})), "0 or 1"),
    ("yes_no", *in_study("covariates", arrow({"x": ZEROS + np.inf})), '"x"'),
    ("yes_no", *in_study("covariates", arrow({"x": [[1.0]] * 90})), "nested"),
    ("yes_no", *in_study("covariates", arrow({"x": pa.nulls(10**6)})), "larger than"),
    ("yes_no", *in_study("covariates", arrow({"x": ZEROS}, compression="zstd")), "compressed"),
    ("yes_no", *in_study("covariates", arrow({"x": LEVELS}, compression="lz4")), "compressed"),
]


@pytest.mark.parametrize(("kind", "part", "change", "cause"), FAULTS, ids=lambda x: "")
def test_a_faulty_file_is_refused_with_its_cause(kind, part, change, cause):
    with pytest.raises(fc.ForecauseError, match=cause):
        fc.load(edited(reference(f"v1_{kind}"), part, change))


def test_a_compressed_file_is_never_unpacked():
    with pytest.raises(fc.ForecauseError, match="compressed"):
        fc.load(edited(reference("v1_yes_no"), "", None, zipfile.ZIP_DEFLATED))


def test_a_cut_or_flipped_byte_never_gives_other_numbers():
    whole = reference("v1_normal")
    expected = effect(fc.load(whole))
    for place in np.random.default_rng(0).integers(0, len(whole), 60):
        with pytest.raises(fc.ForecauseError, match="damaged"):
            fc.load(whole[:place])
        try:
            fit = fc.load(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        except fc.ForecauseError:
            continue
        assert effect(fit) == expected


@pytest.mark.parametrize(
    "index",
    [
        pd.MultiIndex.from_product([["a", "b"], range(150)], names=["site", None]),
        pd.date_range("2020-01-01", periods=300, tz="UTC"),
        pd.period_range("2020-01", periods=300, freq="M"),
    ],
)
def test_the_index_of_another_classifiers_fit_survives(plain_fit, tmp_path, index):
    fc.save(replace(plain_fit, index=index), tmp_path / "a")
    pd.testing.assert_index_equal(fc.load(tmp_path / "a").index, index, check_order=False)


def test_a_failed_save_leaves_the_old_file_and_no_other(plain_fit, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.forecause").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(fc.ForecauseError, match="No space left"):
        fc.save(plain_fit, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
    with pytest.raises(fc.ForecauseError, match="Check its path"):
        fc.load(tmp_path / "absent.forecause")


@pytest.mark.parametrize("kind", ["time", "levels"])
def test_times_and_levels_reopen_from_a_link_without_rows(kind):
    timed = {"time": "days", "event": "relapse", "competing": "died", "horizon": 300}
    frame, set_up = (followed(200), timed) if kind == "time" else (rated(), {"order": HEALTH})
    fit = fc.fit(frame, "t", "y", trees=5, draws=20, chains=2, cores=1, **set_up)
    saved.write(saved.Saved(links.anonymous(fit)), file := io.BytesIO())
    back = fc.load(file)
    assert json.loads(zipfile.ZipFile(file).read("analysis.json"))["version"] == 2
    assert (fc.data_hash(back.study), back.study.levels) == (
        fc.data_hash(fit.study),
        fit.study.levels,
    )
    assert back.study.others.shape[1] == 0
    assert kind == "levels" or back.study.follow_up.horizon == 300
    pd.testing.assert_frame_equal(*(fc.solve(f, fc.Normal(0.5)).to_frame() for f in (back, fit)))
