"""Says how many requests of a JSON file the verifier of Standard Webhooks accepts under each secret."""

import json
import sys
from pathlib import Path

from standardwebhooks import Webhook, WebhookVerificationError


def is_accepted(secret: str, body: str, headers: dict[str, str]) -> bool:
    try:
        Webhook(secret).verify(body, headers)
    except WebhookVerificationError:
        return False
    return True


path, *secrets = sys.argv[1:]
requests = json.loads(Path(path).read_text(encoding="utf-8"))
for secret in secrets:
    print(sum(is_accepted(secret, request["body"], request["headers"]) for request in requests))
