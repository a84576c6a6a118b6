# From the repository's root: docker build -f deploy/Dockerfile -t arena:0.1.0 .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/arena \
    && /opt/arena/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
# libgomp1 is for llama.cpp, which runs the local models.
# Debian keeps only the newest build of a package, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data arena
COPY --from=build /opt/arena /opt/arena
ENV PATH=/opt/arena/bin:$PATH \
    HOME=/data \
    ARENA_HOME=/data \
    ARENA_LOG_JSON=1 \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 7860
ENTRYPOINT ["arena"]
CMD ["serve", "--host", "0.0.0.0"]
