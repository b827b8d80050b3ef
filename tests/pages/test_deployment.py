"""The files in deploy/: real nginx under a sub-path, with sign-in at a mock provider."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from operator import attrgetter

import oidc_provider_mock
import pytest
from authlib.oauth2 import OAuth2Request
from playwright.sync_api import expect

from forecause_core.runs.analyses import StoredStudy, remember
from pages.ui.shell import PAGES
from tests import browser as ui
from tests import visitor as light

STREAMLIT = [sys.executable, "-m", "streamlit", "run", "app.py"]


@contextmanager
def nginx(folder, port, upstream):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        pytest.skip("nginx is not installed")
    location = (ui.ROOT / "deploy" / "nginx.conf").read_text().replace("8501", str(upstream))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port};\n{location} }} }}"
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            yield f"http://127.0.0.1:{port}/forecause"
        finally:
            process.kill()


@pytest.fixture
def provider(monkeypatch):
    """oidc-provider-mock 0.3.4, given back the parts of Authlib that 1.10 removed."""
    for name in ("redirect_uri", "data"):
        moved = property(attrgetter(f"payload.{name}"))
        monkeypatch.setattr(OAuth2Request, name, moved, raising=False)
    from_config = {
        "resolve_client_private_key": lambda self, client: self.get_jwt_config(None)["key"],
        "get_client_claims": lambda self, client: {
            "iss": self.get_jwt_config(None)["iss"],
            "aud": [client.get_client_id()],
        },
    }
    for name, method in from_config.items():
        monkeypatch.setattr(oidc_provider_mock._app.OpenIDCode, name, method, raising=False)
    with oidc_provider_mock.run_server_in_thread() as running:
        yield running


def test_sign_in_and_a_deep_link_through_nginx(browser, provider, home, tutorial_fit, tmp_path):
    token = remember(StoredStudy(tutorial_fit.study, tutorial_fit.settings))
    inner, secrets = ui.free_port(), tmp_path / "secrets.toml"
    with nginx(tmp_path, ui.free_port(), inner) as url:
        secrets.write_text(
            (ui.ROOT / "deploy" / "secrets.example.toml")
            .read_text()
            .replace("https://example.org/forecause", url)
            .replace("https://login.example.org", f"http://127.0.0.1:{provider.server_port}")
            .replace('""', f'"{"x" * 40}"')
        )
        command = [*STREAMLIT, f"--secrets.files={secrets}", "--server.port"]
        env = {"STREAMLIT_SERVER_BASE_URL_PATH": "forecause"}
        with ui.serve(home, command, port=inner, env=env) as server:
            # Deep links first, which a fresh server runs without app.py.
            for name in [*list(PAGES)[1:], ""]:
                with light.visit(server, name, "/forecause", analysis=token) as stranger:
                    answer = stranger.load()
                assert light.said(answer).count("<p") == 1
                assert "Sign in to use" in light.said(answer)
                assert not light.charts(answer)

            page = ui.new_page(browser)
            page.route("https://**", lambda route: route.abort())  # The provider's stylesheet.
            page.goto(f"{url}/explore?analysis={token}&sd=0.3")
            page.get_by_role("button", name="Sign in").click()
            page.get_by_role("textbox", name="sub").fill("ann")
            page.get_by_role("button", name="Authorize").click()
            expect(ui.headline(page)).to_contain_text("SD 0.3")
            ui.set_slider(page, "Spread (SD)", 0.7)
            expect(ui.headline(page)).to_contain_text("SD 0.7")
            assert ui.chart_data(page, "The average effect")

            ui.go(page, "Share")
            page.get_by_role("button", name="Create link").click()
            expect(page.get_by_text(f"{url}/explore?share=")).to_be_visible()
            ui.go(page, "Data")
            csv = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"a,b\n" + b"1,2\n" * 400_000}
            page.locator("input[type=file]").set_input_files(csv)
            expect(page.get_by_text("400,000 rows")).to_be_visible()
            page.get_by_role("button", name="Sign out").click()
            page.wait_for_url(lambda address: "analysis=" not in address)
            page.goto(f"{url}/explore?analysis={token}")
            expect(page.get_by_text("Sign in to use")).to_be_visible()
            page.context.close()


@pytest.mark.parametrize(
    ("secrets", "shown"), [("[auth\n", "cannot be read"), (None, "See how far a causal claim")]
)
def test_broken_secrets_admit_no_one_and_the_first_screen_is_light(tmp_path, secrets, shown):
    if secrets:
        (tmp_path / "secrets.toml").write_text(secrets)
    code = f"""
import sys
from streamlit import config
from streamlit.testing.v1 import AppTest
from pages.ui import shell
config.set_option("secrets.files", [{str(tmp_path / "secrets.toml")!r}])
shell._warm_up = lambda: None
app = AppTest.from_file({str(ui.ROOT / "app.py")!r}, default_timeout=90).run()
print([element.proto.body for element in app.get("html")], len(app.button) > 0)
print({{"pandas", "numpy", "scipy"}} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=ui.ROOT, text=True)
    assert shown in output
    assert output.endswith(f"{secrets is None}\nset()\n")
