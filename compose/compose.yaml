# A whole line on one machine.
name: spectraline-${LINE:-eggs}
include: [server.yaml]

# They stop before the nodes that they depend on, so every item is graded and archived.
services:
  instrument:
    extends: { file: edge.yaml, service: instrument }
    depends_on: [sorter]
  sorter:
    extends: { file: edge.yaml, service: sorter }
    depends_on: [preprocess, selector, classifier, archiver]

secrets:
  instrument: { file: "secrets/${LINE:-eggs}.instrument.${LANE:-1}.password" }
  sorter: { file: "secrets/${LINE:-eggs}.sorter.${LANE:-1}.password" }
