import typer

from domact_edge.cli import settings
from domact_edge.config import DISCOVERY_PREFIX, LOCAL_BROKER


def doctor(
    context: typer.Context,
    device: settings.Device = "default",
    stream_ca: settings.StreamCa = None,
    array: settings.Array = None,
    mqtt: settings.Mqtt = LOCAL_BROKER,
    mqtt_user: settings.MqttUser = None,
    mqtt_password: settings.MqttPassword = None,
    mqtt_password_file: settings.MqttPasswordFile = None,
    mqtt_ca: settings.MqttCa = None,
    node: settings.Node = None,
    home_assistant: settings.HomeAssistant = DISCOVERY_PREFIX,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    sound_model: settings.SoundModel = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Check the board, service, home, model, microphone and broker, and say how to mend each."""
    import json
    from dataclasses import asdict

    from domact_edge.diagnostics.doctor import DoctorSettings, examine
    from domact_edge.mqtt.broker import holds_a_password, parse_broker
    from domact_edge.mqtt.identity import names_from
    from domact_edge.storage.rooms import home_folder

    secret_files = [mqtt_password_file] if mqtt_password_file else []
    if holds_a_password(context.default_map or {}):
        secret_files.append(context.meta[settings.CONFIG_FILE])
    chosen = DoctorSettings(
        home_folder(state_dir),
        device,
        stream_ca,
        array,
        model,
        runtime,
        sound_model,
        lambda: parse_broker(mqtt, mqtt_user, mqtt_password, mqtt_password_file, mqtt_ca),
        names_from(node, None, home_assistant),
        secret_files,
    )
    healthy = True
    for finding in examine(chosen):
        healthy &= finding.ok
        verdict = "warn" if finding.warning else "ok" if finding.ok else "FAILED"
        line = f"{verdict:<7}{finding.check:<13}{finding.message}"
        print(json.dumps(asdict(finding)) if as_json else line, flush=True)
    raise typer.Exit(int(not healthy))
