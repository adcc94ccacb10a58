# Beside the belt: one lane's instrument and sorter. Their spools outlast any outage of the server.
name: spectraline-${LINE:-eggs}-${LANE:-1}

services:
  instrument:
    extends: { file: common.yaml, service: node }
    command: [node, instrument, line.toml, --lane, "${LANE:-1}"]
    healthcheck:
      test: [CMD, spectraline, status, line.toml, --node, instrument, --lane, "${LANE:-1}"]
    environment:
      SPECTRALINE_BROKER_USERNAME: ${LINE:-eggs}.instrument.${LANE:-1}
    secrets: [ca, { source: instrument, target: password }]
    # The whole bus, since a spectrometer gets a new device file each time it is plugged in.
    volumes:
      - state:/line/.spectraline
      - /dev/bus/usb:/dev/bus/usb
    device_cgroup_rules: ["c 189:* rw"]
    group_add: ["${USB_GROUP:-46}"]

  sorter:
    extends: { file: common.yaml, service: node }
    command: [node, sorter, line.toml, --lane, "${LANE:-1}"]
    healthcheck:
      test: [CMD, spectraline, status, line.toml, --node, sorter, --lane, "${LANE:-1}"]
    environment:
      SPECTRALINE_BROKER_USERNAME: ${LINE:-eggs}.sorter.${LANE:-1}
    secrets: [ca, { source: sorter, target: password }]
    volumes:
      - state:/line/.spectraline

volumes:
  state:

secrets:
  ca: { file: secrets/ca.crt }
  instrument: { file: "secrets/${LINE:-eggs}.instrument.${LANE:-1}.password" }
  sorter: { file: "secrets/${LINE:-eggs}.sorter.${LANE:-1}.password" }
