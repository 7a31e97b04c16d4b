# One service is one room. Its settings are in a file beside this one; see docs/container.md.
x-room: &room
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {core: 0}  # a core dump would hold audio

services:
  kitchen:
    <<: *room
    env_file: kitchen.env
    volumes: ["kitchen:/var/lib/domact"]

volumes:
  kitchen:
