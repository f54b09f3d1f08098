"""The process that delivers notices through each channel. `notices.send` feeds it."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

from stayhand.core.ids import iso, now_ms
from stayhand.core.places import make_folder
from stayhand.inbox.channels import CHANNELS, DeliveryError, Job

LOG_FILE = "notices.log"
_MAX_LOG_BYTES = 256 * 1024


def _deliver(channel: str, job: Job) -> None:
    try:
        import_module(f"stayhand.inbox.channels.{channel}").deliver(job)
    except Exception as error:
        why = str(error) if isinstance(error, DeliveryError) else type(error).__name__
        path = os.path.join(job["home"], LOG_FILE)
        make_folder(job["home"])
        full = os.path.exists(path) and os.path.getsize(path) > _MAX_LOG_BYTES
        with open(path, "w" if full else "a", encoding="utf-8") as log:
            log.write(f"{iso(now_ms())} {channel} failed for {job['notice']['id']}: {why}\n")


def main() -> None:
    # A lane for each channel keeps its notices in order, and a slow channel from holding up the others.
    lanes = {channel: ThreadPoolExecutor(1) for channel in CHANNELS}
    for line in sys.stdin.buffer:
        with suppress(ValueError):
            job = json.loads(line)
            for channel, lane in lanes.items():
                if job["settings"].get(channel):
                    lane.submit(_deliver, channel, job)
    for lane in lanes.values():
        lane.shutdown()


if __name__ == "__main__":
    main()
