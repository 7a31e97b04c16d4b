"""The command line's way to a home: through its daemon if one runs, else directly."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from domact_edge.control.channel import ask_daemon
from domact_edge.core.errors import DomactError
from domact_edge.home.folder import DATABASE, default_folder, no_permission

if TYPE_CHECKING:
    from domact_edge.control.desk import Desk
    from domact_edge.home.home import Home


class Client:
    def __init__(
        self, folder: Path | None, model: Path | None = None, runtime: str = "auto"
    ) -> None:
        self.folder, self._model, self._runtime = folder or default_folder(), model, runtime
        self._desk: Desk | None = None

    @property
    def has_home(self) -> bool:
        try:
            return (self.folder / DATABASE).exists()
        except PermissionError as error:
            raise no_permission(self.folder) from error

    def require_home(self) -> "Client":
        """For commands that would otherwise make an empty home out of a mistyped folder."""
        if not self.has_home:
            raise DomactError(f"there is no home in {self.folder} yet; check --state-dir")
        return self

    def ask(self, op: str, **arguments: Any) -> dict[str, Any]:
        request = {"op": op, **arguments}
        if self._desk is None:
            if (reply := ask_daemon(self.folder, request)) is not None:
                return reply
            from domact_edge.control.desk import Desk  # slow, and not needed beside a daemon
            from domact_edge.home.home import Home

            self._desk = Desk(Home(self.folder, self._model, True, self._runtime))
        return self._desk.handle(request)

    def ask_daemon(self, op: str, **arguments: Any) -> dict[str, Any]:
        """For what needs the microphone."""
        if (reply := ask_daemon(self.folder, {"op": op, **arguments})) is None:
            raise DomactError(
                f"no daemon is using the home in {self.folder}; start `domact-edge run`, or give "
                "the --state-dir that it has"
            )
        return reply

    def read_home(self) -> "Home":
        """The home, up to date and under the bundle that its writer uses."""
        from domact_edge.home.home import Home

        self.ask("sync")
        if self._desk is not None:
            return self._desk.home
        writer = self.ask("model")
        return Home(
            self.folder, writer["copy"] and self.folder / writer["copy"], False, writer["runtime"]
        )
