FROM debian:bookworm-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates chromium-headless-shell python3-venv tini \
    && rm -rf /var/lib/apt/lists/*

# The dependencies come first, so that a change to the source does not install them again.
COPY requirements.txt /src/
RUN python3 -m venv /opt/quaero \
    && /opt/quaero/bin/pip install --no-cache-dir -r /src/requirements.txt
COPY . /src/
# The compiler is there only while pip builds Quaero's compiled modules.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev python3-dev \
    && /opt/quaero/bin/pip install --no-cache-dir -c /src/requirements.txt "/src[postgres,redis]" \
    && apt-get purge -y --auto-remove gcc libc6-dev python3-dev \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --uid 999 quaero \
    && install -d -o quaero -g quaero -m 700 /data

ENV PATH=/opt/quaero/bin:$PATH QUAERO_DATA_DIR=/data LANG=C.UTF-8
USER quaero
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD python -c "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/healthz', timeout=5)"

# tini reaps the processes that a killed worker or browser leaves behind.
ENTRYPOINT ["tini", "--", "quaero"]
CMD ["serve", "--host", "0.0.0.0"]
