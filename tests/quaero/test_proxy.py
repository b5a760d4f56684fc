"""Setting `public_url` is all that it takes to work behind a TLS proxy."""

import re
import subprocess

import pytest
import requests
import trustme

from tests.support import programs
from tests.support.waiting import wait_until

CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.2:{port} ssl;
    ssl_certificate site.pem; ssl_certificate_key site.pem;
    location / {{ proxy_pass {upstream}; }}
    # The same again, with the headers that proxies often add.
    location /queue/ {{
      proxy_pass {upstream};
      proxy_set_header Host $host;
      proxy_set_header X-Forwarded-Proto $scheme;
    }}
  }}
}}
"""


@pytest.fixture
def proxied(install, tmp_path):
    program, port = programs.find("nginx"), programs.free_port("127.0.0.2")
    public = f"https://127.0.0.2:{port}"
    server = install.serve(QUAERO_PUBLIC_URL=public)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate = authority.issue_cert("127.0.0.2").private_key_and_cert_chain_pem
    certificate.write_to_path(tmp_path / "site.pem")
    (tmp_path / "nginx.conf").write_text(CONFIG.format(port=port, upstream=server.url))
    nginx = subprocess.Popen([program, "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"])
    try:
        wait_until(lambda: (tmp_path / "nginx.pid").exists())
        with requests.Session() as session:
            session.trust_env, session.verify = False, str(tmp_path / "ca.pem")
            yield session, public, server
    finally:
        nginx.terminate()
        nginx.wait()


def test_signing_in_and_pressing_buttons_through_nginx(install, proxied):
    session, public, server = proxied
    home = session.get(server.signin_link)
    assert (home.url, home.status_code) == (f"{public}/", 200)
    assert "max-age" in home.headers["Strict-Transport-Security"]
    assert [cookie.secure for cookie in session.cookies] == [True, True]
    assert session.get(f"{public}/static/quaero/style.css").ok

    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', home.text)[1]

    def press(path, origin=public):
        headers = {"Origin": origin, "Referer": f"{origin}/jobs/?q=a"}
        form = {"csrfmiddlewaretoken": token, "verb": "pause"}
        return session.post(public + path, form, headers=headers)

    assert press("/queue/control", "https://other.example").status_code == 403
    assert "The queue is paused" in press("/queue/control").text
    assert press("/jobs/bulk").url == f"{public}/jobs/?q=a"

    plain = {"headers": {"X-Forwarded-Proto": "http"}, "allow_redirects": False}
    assert session.get(f"{server.url}/jobs/", **plain).headers["Location"] == f"{public}/jobs/"
    install.run("check", "--deploy", "--fail-level", "WARNING", QUAERO_PUBLIC_URL=public)
