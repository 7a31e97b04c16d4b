"""Keeps a broker's or a camera's password that was typed on the command line out of `ps`."""

import sys

from domact_edge.audio.stream_address import is_stream
from domact_edge.cli.program import start_again

BROKER, PASSWORD, DEVICE = "--mqtt", "--mqtt-password", "--device"


def without_password(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """Return the arguments that hold no secret, and the variables that stand for the others."""
    kept: list[str] = []
    variables = {}
    for argument in arguments:
        flag, _, value = argument.partition("=")
        if kept[-1:] in ([PASSWORD], [BROKER], [DEVICE]):
            flag, value = kept.pop(), argument
        elif flag == argument or flag not in (PASSWORD, BROKER, DEVICE):
            kept.append(argument)
            continue
        if flag == PASSWORD:
            variables["DOMACT_MQTT_PASSWORD"] = value
        elif flag == DEVICE and is_stream(value):
            variables["DOMACT_DEVICE"] = value
        elif flag == DEVICE:
            kept.append(f"{DEVICE}={value}")
        else:
            from domact_edge.mqtt.broker import without_login  # slow, and seldom needed

            address, user, password = without_login(value)
            kept += [f"{BROKER}={address}", *([f"--mqtt-user={user}"] if user else [])]
            variables = {"DOMACT_MQTT_PASSWORD": password or ""} | variables
    return kept, {name: value for name, value in variables.items() if value}


def hide_password() -> None:
    """Start again with any secrets in the environment, which other users cannot read."""
    arguments, variables = without_password(sys.argv[1:])
    if variables:
        start_again(arguments, variables)
