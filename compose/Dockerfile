# Two images, for amd64 and arm64. Build them from the project's root:
#   docker build -f compose/Dockerfile --target edge -t spectraline-edge .
#   docker build -f compose/Dockerfile --target full -t spectraline-full .

FROM python:3.14-slim AS base
ENV PATH=/opt/spectraline/bin:$PATH PIP_NO_CACHE_DIR=1
RUN apt-get update \
    && apt-get install -y --no-install-recommends libusb-1.0-0 libusb-0.1-4 \
    && rm -rf /var/lib/apt/lists/*

# seabreeze has no wheel for arm64, so pip compiles it there.
FROM base AS edge-build
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ libusb-dev pkg-config
RUN python -m venv --without-pip /opt/spectraline
WORKDIR /source
COPY pyproject.toml ./
RUN pip --python /opt/spectraline install --group edge
COPY README.md LICENSE ./
COPY cli cli
COPY data data
COPY models models
COPY nodes nodes
COPY schemas schemas
RUN pip wheel --no-deps --wheel-dir /wheel . \
    && pip --python /opt/spectraline install --no-deps /wheel/*.whl

FROM edge-build AS full-build
RUN pip --python /opt/spectraline install "$(echo /wheel/*.whl)[dask]"

# Compose runs a container as the owner of the secrets, so any user may write to these folders.
FROM base AS runtime
RUN useradd --uid 1000 spectraline \
    && install -d -m 1777 /line /line/.spectraline /line/archive
ENV HOME=/tmp USER=spectraline
USER 1000
WORKDIR /line
ENTRYPOINT ["spectraline"]

# The instrument, the middle nodes and the sorter.
FROM runtime AS edge
COPY --from=edge-build /opt/spectraline /opt/spectraline

# Every node and every command.
FROM runtime AS full
COPY --from=full-build /opt/spectraline /opt/spectraline
