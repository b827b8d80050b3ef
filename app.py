"""The forecause app. Start it with `forecause` or `streamlit run app.py`.

Streamlit imports this file once, to find the web server, and then runs it for each page view.
"""

import streamlit as st

if __name__ == "__main__":
    from pages.ui import shell

    shell.run()
else:
    from pages.ui import server

    app = st.App(__file__, **server.options())
