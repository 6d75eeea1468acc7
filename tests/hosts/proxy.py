"""serve/nginx.conf on this machine, with a certificate of its own making."""

import ssl
import subprocess
from contextlib import contextmanager

from tests.hosts.machines import OWN_ADDRESS, ROOT

URL = f"https://{OWN_ADDRESS}/emoray"
_BUFFERS = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"


@contextmanager
def tls_proxy(head, folder):
    """Give a client's context that trusts it."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -keyout {key} -out {certificate}"
    names = "-addext", f"subjectAltName=IP:{OWN_ADDRESS}"
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    site = (ROOT / "serve/nginx.conf").read_text()
    for name, value in {
        "YOUR_NAME": OWN_ADDRESS,
        "YOUR_CERTIFICATE": certificate,
        "YOUR_PRIVATE_KEY": key,
        "YOUR_HEAD_IP": head.address,
    }.items():
        site = site.replace(name, str(value))
    buffers = "".join(f"{name}_temp_path {folder}/{name};" for name in _BUFFERS)
    (config := folder / "nginx.conf").write_text(
        f"user root; pid {folder}/pid; events {{}} http {{ access_log off; {buffers}\n{site} }}"
    )
    nginx = ["nginx", "-e", folder / "errors.log", "-c", config]
    subprocess.run(nginx, check=True)
    try:
        yield ssl.create_default_context(cafile=certificate)
    finally:
        subprocess.run([*nginx, "-s", "stop"], check=True)
