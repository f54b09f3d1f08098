"""A signed notice posted to a URL."""

import hmac
import html
import json
import os
import time

import httpx

from stayhand.core.places import write_private
from stayhand.inbox.channels import DeliveryError, Job, headline, link

SIGNATURE_HEADER = "X-Stayhand-Signature"
SECRET_FILE = "webhook-secret"
WEBHOOK_SECONDS = 10
_RETRY_AFTER_SECONDS = (1, 4)


def deliver(job: Job) -> None:
    # Slack reads `text`, in which only these three characters can make a mention or a disguised link.
    text = f"{html.escape(headline(job['notice']), quote=False)} <{link(job)}|Open in Stayhand>"
    body = json.dumps({**job["notice"], "text": text, "link": link(job)}).encode()
    signature = hmac.new(_secret(job), body, "sha256").hexdigest()
    headers = {"Content-Type": "application/json", SIGNATURE_HEADER: f"sha256={signature}"}
    for pause in (*_RETRY_AFTER_SECONDS, None):
        try:
            with httpx.stream(
                "POST", job["settings"]["webhook"], content=body, headers=headers, timeout=WEBHOOK_SECONDS
            ) as reply:
                if reply.is_success:
                    return
                why, transient = (
                    f"HTTP {reply.status_code}",
                    reply.is_server_error or reply.status_code == 429,
                )
        except httpx.TransportError as error:
            why, transient = type(error).__name__, True
        if pause is None or not transient:
            raise DeliveryError(why)
        time.sleep(pause)


def _secret(job: Job) -> bytes:
    """The secret from the environment, or else one that is made once for this machine."""
    if job["secret"]:
        return os.fsencode(job["secret"])
    path = os.path.join(job["home"], SECRET_FILE)
    if not os.path.exists(path):
        write_private(path, os.urandom(32).hex().encode())
    with open(path, "rb") as file:
        return file.read().strip()
