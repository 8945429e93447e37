# From the project's root: docker build -f deploy/Dockerfile -t bayes-streamer .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY streamer streamer
RUN python -m venv /opt/streamer && /opt/streamer/bin/pip install --no-cache-dir .

FROM python:3.11-slim
COPY --from=build /opt/streamer /opt/streamer
# The embedded service's state, and the detectors once they are compiled, go here. Nothing else is written.
RUN useradd --uid 10001 --no-create-home --home-dir /data streamer && install -d -o streamer -g streamer /data
ENV PATH=/opt/streamer/bin:$PATH XDG_CACHE_HOME=/data/cache
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 9464
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz')"]
ENTRYPOINT ["streamer"]
CMD ["run", "/etc/streamer/config.yaml", "--listen", "0.0.0.0:9464"]
