"""The upload, the roles and the audit, driven as a user would."""

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from pages.ui import preview, roles


def page():
    import streamlit as st

    from pages.ui.roles import choose_study
    from pages.ui.upload import choose_table

    if not st.session_state.get("elsewhere"):
        table = choose_table()
        st.session_state["study"] = table and choose_study(table.frame)


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": range(400),
            "drug": random.choice(["Yes", "No"], 400),
            "arm": random.choice(["A", "B"], 400),
            "dose": random.choice([0, 5, 10], 400),
            "died": random.integers(0, 2, 400),
            "<b>cost</b> ($)": random.normal(size=400).round(4),
        }
    )


def opened(data):
    app = AppTest.from_function(page, default_timeout=60).run()
    return send(app, data)


def send(app, data):
    data = data if isinstance(data, bytes) else data.to_csv(index=False).encode()
    return app.file_uploader[0].set_value(("study.csv", data, "text/csv")).run()


def widget(app, kind, label):
    assert not app.exception
    (found,) = (w for w in getattr(app, kind) if label in w.label)
    return found


def choose(app, treatment, outcome):
    widget(app, "selectbox", "Treatment").set_value(treatment)
    return widget(app, "selectbox", "Outcome").set_value(outcome).run()


def confirm(app):
    assert app.session_state["study"] is None
    return widget(app, "checkbox", "fixed before treatment").check().run().session_state["study"]


def said(app):
    assert not app.exception
    return " ".join(element.proto.body for element in app.get("html"))


def test_the_audit_is_shown_before_the_confirmation(frame):
    app = choose(opened(frame), "drug", "died")
    assert "All 400 rows are used" in said(app)
    assert "&lt;b&gt;cost&lt;/b&gt; ($)" in said(app)
    assert '"id" numbers the rows' in app.text[0].value
    assert confirm(app).treatment.active == "Yes"


def test_putting_a_column_back_needs_a_new_confirmation(frame):
    app = choose(opened(frame), "drug", "died")
    assert "id" not in confirm(app).covariates
    widget(app, "multiselect", "Put back").select("id").run()
    assert "id" in confirm(app).covariates


def test_an_unclear_level_is_asked_for(frame):
    app = choose(opened(frame), "arm", "died")
    assert not app.checkbox
    widget(app, "selectbox", "counts as treated").set_value("B").run()
    np.testing.assert_array_equal(confirm(app).treated, frame["arm"] == "B")


def test_levels_of_a_dose_and_a_threshold_for_the_outcome(frame):
    app = choose(opened(frame.drop(columns="died")), "dose", "<b>cost</b> ($)")
    widget(app, "multiselect", "counts as treated").set_value(["10"])
    widget(app, "multiselect", "Compared with").set_value(["0"]).run()
    assert confirm(app).continuous
    widget(app, "radio", "cost").set_value("Cut at a threshold").run()
    assert app.session_state["study"] is None
    study = widget(app, "number_input", "above").set_value(0.0).run().session_state["study"]
    np.testing.assert_array_equal(study.response, frame.query("dose != 5").iloc[:, -1] > 0)


def test_a_possible_leak_holds_the_fit_until_answered(frame):
    app = choose(opened(frame.assign(later=frame["died"] | frame["id"] % 2)), "drug", "died")
    assert not app.checkbox
    widget(app, "radio", "later").set_value("Came later: leave out").run()
    assert "later" not in confirm(app).covariates
    widget(app, "radio", "later").set_value("Fixed before treatment: adjust").run()
    assert "later" in confirm(app).covariates


def test_an_ambiguous_file_can_be_corrected():
    app = opened(b"t;x\n1;1.234\n0;2.345\n")
    assert "could be 1234 or 1.234" in said(app)
    widget(app, "selectbox", "Decimal mark").set_value(",").run()
    assert app.dataframe[0].value["x"].tolist() == [1234, 2345]


def test_choices_survive_a_bad_file_and_a_bad_role(frame):
    app = choose(opened(frame), "drug", "died")
    assert "empty" in said(send(app, b"\n"))
    assert "only the level" in said(send(app, frame.assign(died=1)))
    assert confirm(send(app, frame)).outcome.column == "died"


def test_another_file_does_not_inherit_columns_that_it_lacks(frame):
    app = choose(opened(frame), "drug", "died")
    widget(app, "multiselect", "Leave out").select("arm").run()
    send(app, frame.drop(columns="arm"))
    assert confirm(app).rows == 400
    send(app, frame.drop(columns="drug"))
    assert widget(app, "selectbox", "Treatment").value is None


def test_leaving_and_returning_keeps_everything_and_repeats_no_work(frame, monkeypatch):
    app = choose(opened(frame), "arm", "died")
    widget(app, "selectbox", "counts as treated").set_value("A").run()
    widget(app, "multiselect", "Leave out").select("dose").run()
    study = confirm(app)
    monkeypatch.setattr(preview, "read_table", None)
    monkeypatch.setattr(roles, "prepare_study", None)
    for elsewhere in (True, False):
        app.session_state["elsewhere"] = elsewhere
        app.session_state["study"] = None
        app.run()
    assert not app.exception
    assert app.session_state["study"] is study
    assert not widget(app, "button", "Remove").click().run().selectbox
