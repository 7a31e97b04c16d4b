"""What arrays and their drivers do in the field, played through ALSA and PortAudio."""

import fcntl
import os
import signal
import time

import numpy as np
import pytest

from rig import House, children, demo_sound, wait_until


@pytest.mark.parametrize("condition", ["unplugged", "stalled"])
def test_a_lost_microphone_is_a_fault_until_it_is_back(quick_house, condition):
    house, heard = quick_house, quick_house.heard
    wait_until(lambda: heard.events("activity_started"))

    house.device.marker(condition).touch()
    wait_until(lambda: heard.latest("health", "microphone") == "fault", 10)
    assert heard.events("activity_ended")[0]["reason"] == "fault"
    assert heard.latest("state", "activity") is None and heard.latest("state", "occupied") is None
    wait_until(lambda: not children(house.process))  # so nothing is left to spin

    house.device.marker(condition).unlink()
    wait_until(lambda: heard.latest("health", "microphone") == "ok", 15)
    wait_until(lambda: len(heard.events("activity_started")) == 2)
    assert len(house.process.log.read_text().splitlines()) < 10


def test_sigterm_ends_it_during_a_stall(quick_house):
    quick_house.wait_windows(1)
    quick_house.device.marker("stalled").touch()
    time.sleep(0.5)
    quick_house.process.terminate()
    assert quick_house.process.wait(3) == 0
    assert quick_house.device.is_free()


def test_a_busy_device_is_waited_for(microphone, mosquitto, daemon):
    device = microphone(demo_sound("working"))
    with device.file.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        house = House(device, mosquitto, daemon)
        assert "busy" in house.heard.latest("health", "reason")
    house.wait_for("state", "activity", "working")
    assert house.process.log.read_text().count("busy") == 1


def test_an_overrun_is_counted_and_hearing_goes_on(quick_house):
    quick_house.wait_windows(1)
    quick_house.device.marker("overrun").touch()
    wait_until(lambda: quick_house.heard.latest("health", "dropped_s") > 0)
    quick_house.wait_windows(1)
    assert not quick_house.heard.events("activity_ended")


def test_an_overrun_in_any_piece_of_a_block_is_counted(microphone, mosquitto, daemon):
    """At 48 kHz a block spans three of the device's periods."""
    device = microphone(demo_sound("working"), rate=48_000, speed=1)
    house = House(device, mosquitto, daemon)
    (capture,) = children(house.process)
    time.sleep(1.1)
    for count in (1, 2, 3):
        os.kill(capture, signal.SIGSTOP)
        device.marker("overrun").touch()
        time.sleep(0.6)
        os.kill(capture, signal.SIGCONT)
        wait_until(lambda least=count: house.heard.latest("health", "dropped_s") >= least)


def test_capture_never_waits_for_a_slow_daemon(microphone, mosquitto, daemon):
    house = House(microphone(demo_sound("working"), speed=40), mosquitto, daemon)
    house.wait_windows(1)
    os.kill(house.process.pid, signal.SIGSTOP)
    time.sleep(2.5)  # 100 s of sound, of which the queue holds 30
    os.kill(house.process.pid, signal.SIGCONT)
    wait_until(lambda: house.heard.latest("health", "dropped_s") > 5)
    assert {window["activity"] for window in house.heard.on("window")} == {"working"}


@pytest.mark.parametrize("level", [0, 0.5])
def test_a_dead_or_roaring_channel_is_left_out(microphone, mosquitto, daemon, level):
    sound = demo_sound("working")
    sound[:, 2] = np.random.default_rng(0).uniform(-level, level, len(sound))
    house = House(microphone(sound), mosquitto, daemon)
    house.wait_for("state", "activity", "working")
    house.wait_for("health", "channels", 3)
    assert "[2]" in house.heard.latest("health", "reason")


def test_zeros_on_every_channel_are_a_fault(microphone, mosquitto, daemon):
    house = House(microphone(np.zeros((16_000, 4))), mosquitto, daemon)
    house.wait_for("health", "microphone", "fault")
    assert house.heard.latest("window", "activity") is None and not house.heard.on("event")


def test_mono_firmware_runs_and_says_what_is_lost(microphone, mosquitto, daemon):
    heard = mosquitto.start().subscribe()
    device = microphone(demo_sound("working", microphones=1), name="ArrayUAC10")
    process = daemon(device, "--mqtt", mosquitto.url, name="ArrayUAC10")
    wait_until(lambda: heard.latest("state", "activity") == "working")
    assert "6-channel firmware" in process.log.read_text()
