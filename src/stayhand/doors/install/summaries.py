"""The one line that `install` adds to the config: without it, every command in the log reads "Bash"."""

import os
from contextlib import suppress

import tomlkit

from stayhand.core import places
from stayhand.core.config import FILE_NAME
from stayhand.core.errors import InputError
from stayhand.doors.install.clients import OWN_SERVER, servers_path
from stayhand.doors.install.files import SettingsFile
from stayhand.hosts import HOSTS
from stayhand.hosts.host import Host

_MARK = "set by `stayhand install`"


class Summaries:
    """The setting of the project that serves a folder."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._path = os.path.join(root if places.is_root(root) else places.default_root(), FILE_NAME)
        self.files: list[SettingsFile] = []

    def turn_on(self) -> None:
        self.files = [config := SettingsFile(self._path)]
        config.table("log").setdefault("summaries", tomlkit.item(True).comment(_MARK))

    def take_back(self, client: Host) -> None:
        """Unless a person set it, or another client is still installed. A broken file must not stop `uninstall`."""
        with suppress(InputError):
            config = SettingsFile(self._path)
            others = (host for host in HOSTS.values() if host is not client)
            if f"true # {_MARK}" in config.text and not any(map(self._is_installed, others)):
                self.files = [config]
                config.remove("log", "summaries")

    def _is_installed(self, host: Host) -> bool:
        return SettingsFile(servers_path(host, self._root)).get(host.servers_key, OWN_SERVER) is not None
