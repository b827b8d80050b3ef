"""The forecause app. Start it with `forecause` or `streamlit run app.py`."""

from pages.ui import shell

shell.run()
