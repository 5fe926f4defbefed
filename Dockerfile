# docker build -t waypost .
# docker run -p 127.0.0.1:8123:8123 -v waypost-data:/data waypost
#
# That serves the example graphs on the embedded Postgres, and prints an API key on the first start.
# To serve your own project, mount or copy it to /app. To use your own Postgres, set WAYPOST_DATABASE_URL.
ARG PYTHON_VERSION=3.13

FROM python:${PYTHON_VERSION}-slim AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/waypost \
    && /opt/waypost/bin/pip install --constraint constraints.txt ".[otel]"

FROM python:${PYTHON_VERSION}-slim
RUN useradd --uid 10001 --user-group --create-home waypost \
    && install --directory --owner waypost --group waypost /app /data
COPY --from=build /opt/waypost /opt/waypost
ENV PATH=/opt/waypost/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    WAYPOST_DATA_DIR=/data
# By number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /app
EXPOSE 8123
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-I", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8123/ok')"]
CMD ["waypost", "serve", "--host", "0.0.0.0", "--port", "8123"]
