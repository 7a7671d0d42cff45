# Build from the repository's root. --build-arg EXTRAS=server,ml adds fine-tuned encoders.
FROM python:3.11-slim AS build
ARG EXTRAS=server
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY schemas schemas
COPY libs libs
COPY services services
RUN python -m venv /opt/flakeband && /opt/flakeband/bin/pip install --no-cache-dir ".[$EXTRAS]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home flakeband && install -d -o flakeband /data /models
COPY --from=build /opt/flakeband /opt/flakeband
ENV PATH=/opt/flakeband/bin:$PATH FLAKEBAND_DATA=/data FLAKEBAND_HOST=0.0.0.0 FLAKEBAND_MODELS=/models
USER 10001
WORKDIR /data
EXPOSE 8420
HEALTHCHECK --interval=15s --start-period=60s \
  CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8420/healthz')"]
CMD ["flakeband", "serve"]
