"""Renders what `bench` measured, for people."""

from typing import Any

MATCH = {
    True: "outputs match the bundle's reference",
    False: "OUTPUTS DIFFER from the bundle's reference: use the other --runtime",
    None: "",
}


def render_bench(result: dict[str, Any]) -> str:
    lines = ["{board}; {microphones} microphones, a hop of {hop_s:g} s, {model}".format(**result)]
    sections = dict(result["runtimes"])
    if peer := result["yamnet"]:
        sections["YAMNet, one microphone"] = peer
    for name, each in sections.items():
        lines += ["", f"{name} ({each['ran_on']})", f"  {'':<12} median ms    p99 ms  of a core"]
        row = "  {0:<12}{median_ms:>10.2f}{p99_ms:>10.2f}{core_share:>11.3%}"
        lines += [row.format(stage, **times) for stage, times in each["stages"].items()]
        costs = "  starts in {start_up_s} s; {peak_memory_mb} MB at the peak".format(**each)
        lines.append("; ".join(filter(None, [costs, MATCH[each["matches_reference"]]])))
    temperature, throttling = result["temperature_c"], result["throttling"]
    lines += [
        "",
        f"temperature: {'unknown' if temperature is None else f'{temperature:.0f} C'}; "
        f"throttling: {'unknown' if throttling is None else ', '.join(throttling) or 'none'}",
    ]
    if peer:
        ratio = result["stages"]["window"]["cpu_ms"] / peer["stages"]["window"]["cpu_ms"]
        lines.append(f"A window costs {ratio:.2f} of YAMNet's CPU time.")
    verdict = "keeps up" if result["keeps_up"] else "is too slow: raise --hop"
    return "\n".join([*lines, f"On {result['runtime']}, this board {verdict}."])
