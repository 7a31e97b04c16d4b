# For x86-64 and arm64. docs/container.md says how to run it.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM $BASE AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libportaudio2 python3 tzdata \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev portaudio19-dev python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/domact && /opt/domact/bin/pip install --no-cache-dir /source

FROM base
COPY --from=build /opt/domact /opt/domact
RUN useradd --system --uid 2718 --user-group domact \
    && install -d -o domact -g domact -m 2770 /var/lib/domact
ENV PATH=/opt/domact/bin:$PATH ORT_DISABLE_TELEMETRY=1
USER domact
VOLUME /var/lib/domact
HEALTHCHECK --interval=1m --timeout=20s --start-period=1m CMD ["domact-edge", "health"]
ENTRYPOINT ["domact-edge"]
# Events in the container's log would be out of the reach of `forget`.
CMD ["run", "--quiet"]
