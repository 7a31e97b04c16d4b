"""Runs under Home Assistant's own Python: its core and MQTT integration, and nothing else.

It reads a JSON line for each thing to do, and answers with every entity's state.
"""

import asyncio
import json
import sys
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import parse_yaml


async def start(folder, port):
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.add("http")  # marked as loaded, so that no web server starts
    hass.config.components.add("file_upload")
    await hass.async_start()
    flows = hass.config_entries.flow
    flow = await flows.async_init("mqtt", context={"source": "user"})
    other = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
    await flows.async_configure(
        flow["flow_id"], {"broker": "127.0.0.1", "port": port, "other_settings": other}
    )
    return hass


async def main(folder, port):
    hass = await start(folder, int(port))
    calls, skipped_s, real_time = [], 0, hass.loop.time
    hass.loop.time = lambda: real_time() + skipped_s  # so that no test waits out a `for:`

    @core.callback
    def note(call):
        calls.append(call.data.get("message") or f"{call.domain}.{call.service}")

    for service in ("light.turn_on", "light.turn_off", "fan.turn_on", "notify.notify"):
        hass.services.async_register(*service.split("."), note)
    while line := await asyncio.to_thread(sys.stdin.readline):
        order = json.loads(line)
        if "automations" in order:
            await async_setup_component(
                hass, "automation", {"automation": parse_yaml(order["automations"])}
            )
        if "service" in order:
            await hass.services.async_call(
                *order["service"].split("."), order["data"], blocking=True
            )
        if "skip_s" in order:
            skipped_s += order["skip_s"]
            await asyncio.sleep(0.1)
        await hass.async_block_till_done()
        entities = entity_registry.async_get(hass).entities.values()
        answer = {
            "states": {state.entity_id: state.state for state in hass.states.async_all()},
            "attributes": {
                each: dict(hass.states.get(each).attributes) for each in order.get("attributes", [])
            },
            "disabled": [entity.entity_id for entity in entities if entity.disabled],
            "devices": len(device_registry.async_get(hass).devices),
            "calls": calls,
        }
        print(json.dumps(answer), flush=True)
    await hass.async_stop()


asyncio.run(main(*sys.argv[1:]))
