"""Keeps a password that was typed on the command line out of `ps`."""

import os
import sys

ADDRESS, FLAG, VARIABLE = "--mqtt", "--mqtt-password", "DOMACT_MQTT_PASSWORD"


def without_password(arguments: list[str]) -> tuple[list[str], str | None]:
    kept: list[str] = []
    in_flag = in_address = None
    for argument in arguments:
        flag, _, value = argument.partition("=")
        if kept[-1:] in ([FLAG], [ADDRESS]):
            flag, value = kept.pop(), argument
        elif flag == argument or flag not in (FLAG, ADDRESS):
            kept.append(argument)
            continue
        if flag == FLAG:
            in_flag = value
            continue
        from domact_edge.mqtt.broker import without_login  # slow, and seldom needed

        address, user, in_address = without_login(value)
        kept += [f"{ADDRESS}={address}", *([f"--mqtt-user={user}"] if user else [])]
    return kept, in_flag or in_address


def hide_password() -> None:
    """Start again with the password in the environment, which other users cannot read."""
    arguments, password = without_password(sys.argv[1:])
    if password:
        interpreter = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]
        os.execve(sys.executable, [*interpreter, *arguments], {**os.environ, VARIABLE: password})
