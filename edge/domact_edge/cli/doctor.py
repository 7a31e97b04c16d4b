import typer

from domact_edge.cli import settings
from domact_edge.config import DISCOVERY_PREFIX, LOCAL_BROKER


def doctor(
    context: typer.Context,
    device: settings.Device = "default",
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
    config: settings.Config = None,
) -> None:
    """Check the board, service, home, model, microphone and broker, and say how to mend each."""
    import json
    from dataclasses import asdict

    from domact_edge.diagnostics.doctor import DoctorSettings, examine
    from domact_edge.mqtt.broker import has_password, parse_broker
    from domact_edge.mqtt.identity import names_from
    from domact_edge.storage.layout import default_folder

    secret_files = [mqtt_password_file] if mqtt_password_file else []
    in_config = context.default_map or {}
    if "mqtt_password" in in_config or has_password(in_config.get("mqtt", "")):
        secret_files.append(context.meta[settings.CONFIG_FILE])
    chosen = DoctorSettings(
        state_dir or default_folder(),
        device,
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
        line = f"{'ok' if finding.ok else 'FAILED':<7}{finding.check:<13}{finding.message}"
        print(json.dumps(asdict(finding)) if as_json else line, flush=True)
    raise typer.Exit(int(not healthy))
